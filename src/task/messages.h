/* messages.h: what a task and its workers say to each other, as sealed JSON (base/sealed.h).
 *
 *     order      job, inputs, phase, first, end; the body is the phase's input
 *     dismissal  nothing
 *     answer     device, seconds, rollbacks, failed_checks, peak_vram; the body is the saved state
 *     waiting    waiting; while there is no memory for its part
 *     refusal    error, code
 */
#pragma once

#include "base/sealed.h"
#include "task/run_options.h"

/* Takes `header`. `body` may be NULL. */
void qn_message_send(const QnLink *link, json_t *header, GBytes *body);

/* Leaves message->header NULL if none has come. Fails as qn_unseal does. */
gboolean qn_message_receive(const QnLink *link, QnSealed *message, GError **error);

/* Sleeps between two looks at the links. */
void qn_message_wait(void);

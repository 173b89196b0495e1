/* part_worker.h: a thread or an MPI rank that does parts of a divided job. It checks each part and
 * writes no file. It reports a failure to the task, which gives the part to another worker.
 *
 * A task and its workers exchange these messages, as sealed JSON (base/sealed.h):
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
#include "task/workload.h"

/* Does the parts that are ordered; or refuses with `why`. Both return on a dismissal. */
void qn_part_worker_serve(const QnLink *link, const QnJob *job, QnDevice *device,
                          const QnRunOptions *run_options);
void qn_part_worker_decline(const QnLink *link, const GError *why);

/* Call it with the task's end of the link. */
void qn_part_worker_dismiss(const QnLink *link);

/* Takes `header`. `body` may be NULL. */
void qn_message_send(const QnLink *link, json_t *header, GBytes *body);

/* Leaves message->header NULL if none has come. Fails as qn_unseal does. */
gboolean qn_message_receive(const QnLink *link, QnSealed *message, GError **error);

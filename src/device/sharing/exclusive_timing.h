/* exclusive_timing.h: gives one task the card to itself for a moment, to time its kernels. Beside
 * other work, such times are wrong by up to 500 times. The tasks of all quern processes pause for
 * it, and none for long, since it may have been suspended. */
#pragma once

#include "device/stream.h"

typedef enum {
    QN_HUSH_ALONE,   /* There is no other task. */
    QN_HUSH_GRANTED, /* One that was busy on the host may still send a batch before it pauses. */
    QN_HUSH_REFUSED, /* Another has kept the card. */
} QnHush;

/* Waits for any other task's hush, and for their work to end. Fails only with QN_ERROR_STOPPED. */
gboolean qn_hush_begin(QnQueue *queue, QnHush *hush, GError **error);
void qn_hush_end(QnQueue *queue);

/* Pauses during another task's hush, or until a stop. TRUE if it did. */
gboolean qn_hush_heed(QnQueue *queue);

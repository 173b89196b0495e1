/* exclusive_timing.h: gives one task the card to itself for a moment, to time its kernels. Beside
 * other work, such times are wrong by up to 500 times. The tasks of all quern processes pause for
 * it, and none for long, since it may have been suspended. */
#pragma once

#include "device/stream.h"

typedef enum {
    QN_EXCLUSIVE_ALONE,   /* There is no other task. */
    QN_EXCLUSIVE_GRANTED, /* One that was busy on the host may still send a batch before it pauses.
                           */
    QN_EXCLUSIVE_REFUSED, /* Another has kept the card. */
} QnExclusiveTiming;

/* Waits for any other task's hush, and for their work to end. Fails only with QN_ERROR_STOPPED. */
gboolean qn_exclusive_timing_begin(QnStream *stream, QnExclusiveTiming *exclusive, GError **error);
void qn_exclusive_timing_end(QnStream *stream);

/* Pauses during another task's hush, or until a stop. TRUE if it did. */
gboolean qn_exclusive_timing_heed(QnStream *stream);

/* recurrence.h: tells whether an event in the sum over all channels comes back at even intervals,
 * as a pulse of a pulsar does. */
#pragma once

#include "workloads/radio/clean/surroundings.h"

enum {
    QN_RECURRENCES = 3, /* So many other pulses must be seen. */
};

typedef struct QnRecurrence QnRecurrence;

/* `sigma` is the white noise's, in the sum over all channels. */
QnRecurrence *qn_recurrence_new(const QnSurroundings *around, double sigma);
void qn_recurrence_free(QnRecurrence *recurrence); /* Accepts NULL. */

/* The S/N that the other pulses reach, or 0 if the event at the times [first, end) of the
 * surroundings has none that reach `least`. */
double qn_recurring_snr(const QnRecurrence *recurrence, int64_t first, int64_t end, double least);

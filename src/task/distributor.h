/* distributor.h: deals the units of a phase to a crew's workers as they become free, and merges
 * what they send back. Parts are dealt in order, so that all but the last seconds of work form one
 * run from the start: that is an ordinary checkpoint, which any number of workers can resume. */
#pragma once

#include "task/stepper.h"

typedef struct QnDealer QnDealer;

/* Borrows `stepper`, which stays closed: it lends its phase and crew, and takes the counts of
 * rollbacks and memory. */
QnDealer *qn_dealer_new(QnStepper *stepper);
void qn_dealer_free(QnDealer *dealer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnDealer, qn_dealer_free)

/* Starts on the stepper's phase, from its `done` and the state `saved`, which may be NULL. */
void qn_dealer_begin(QnDealer *dealer, GBytes *saved, uint64_t end);

/* Works for about `seconds`, or to the end. Fails on a stop, or when no worker is left. Either way,
 * it sets the stepper's `done`. */
gboolean qn_dealer_run(QnDealer *dealer, double seconds, GError **error);

/* The state at that `done`. Borrowed. */
GBytes *qn_dealer_state(const QnDealer *dealer);

/* For each worker: name, device and units. */
json_t *qn_dealer_usage(const QnDealer *dealer);

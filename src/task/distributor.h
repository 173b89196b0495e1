/* distributor.h: deals the units of a phase to a crew's workers as they become free, and merges
 * what they send back. Parts are dealt in order, so that all but the last seconds of work form one
 * run from the start: that is an ordinary checkpoint, which any number of workers can resume. */
#pragma once

#include "task/stepper.h"

typedef struct QnDistributor QnDistributor;

/* Borrows `stepper`, which stays closed: it lends its phase and crew, and takes the counts of
 * rollbacks and memory. */
QnDistributor *qn_distributor_new(QnStepper *stepper);
void qn_distributor_free(QnDistributor *distributor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnDistributor, qn_distributor_free)

/* Starts on the stepper's phase, from its `done` and the state `saved`, which may be NULL. */
void qn_distributor_begin(QnDistributor *distributor, GBytes *saved, uint64_t end);

/* Works for about `seconds`, or to the end. Fails on a stop, or when no worker is left. Either way,
 * it sets the stepper's `done`. */
gboolean qn_distributor_run(QnDistributor *distributor, double seconds, GError **error);

/* The state at that `done`. Borrowed. */
GBytes *qn_distributor_state(const QnDistributor *distributor);

/* For each worker: name, device and units. */
json_t *qn_distributor_usage(const QnDistributor *distributor);

/* distributor.h: hands out the units of a phase, in parts, to part workers as they become free, and
 * merges the states that they send back. Parts go out in order, so all but the last seconds of work
 * form one range from unit 0. The state of that range is an ordinary checkpoint, which any number
 * of workers can resume. */
#pragma once

#include "task/stepper.h"

typedef struct QnDistributor QnDistributor;

/* Borrows `stepper`, which stays closed: it supplies the phase and the links to the workers, and
 * collects the workers' counts of rollbacks and memory. */
QnDistributor *qn_distributor_new(QnStepper *stepper);
void qn_distributor_free(QnDistributor *distributor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnDistributor, qn_distributor_free)

/* Starts on the stepper's phase, from its `done` and the state `saved`, which may be NULL. */
void qn_distributor_begin(QnDistributor *distributor, GBytes *saved, uint64_t end);

/* Works for about `seconds`, or to the end. Fails on a stop, or when no worker is left. Even then,
 * it sets the stepper's `done`. */
gboolean qn_distributor_run(QnDistributor *distributor, double seconds, GError **error);

/* The merged state up to the stepper's `done`. Borrowed. */
GBytes *qn_distributor_state(const QnDistributor *distributor);

/* An array with each worker's name, device and units. */
json_t *qn_distributor_usage(const QnDistributor *distributor);

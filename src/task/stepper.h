/* stepper.h: one phase, open on one device, taken from one checked state to the next. The loop
 * and the part workers both work through it. */
#pragma once

#include "task/grant.h"
#include "task/pace.h"

typedef struct {
    const QnRunOptions *run_options;
    QnDevice *device;
    QnPhaseContext ctx;
    const QnPhase *phase;
    QnPlan plan;
    QnPace pace;
    QnRate rate;         /* Starts anew when the phase is opened. */
    QnGrant *grant;      /* Held from a phase's first opening until the next phase. */
    gboolean must_move;  /* The phase is to be closed and opened again, with a new grant. */
    gboolean owes_check; /* The last check left work unsaved, so a stop waits for one more. */
    void *state;         /* NULL unless the phase is open. */
    uint64_t done;
    unsigned failures; /* The count since the last check that passed. */
    uint64_t rollbacks;
    uint64_t peak_vram;
} QnStepper;

/* Borrows all but `side_prefix`. */
QnStepper qn_stepper_new(const QnJob *job, QnDevice *device, const QnRunOptions *run_options,
                         char *side_prefix);
void qn_stepper_clear(QnStepper *stepper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnStepper, qn_stepper_clear)

/* Closes the previous phase, and forgets its pace, notes and grant. */
void qn_stepper_begin(QnStepper *stepper, const QnPhase *phase);
gboolean qn_stepper_plan(QnStepper *stepper, GError **error);
/* Takes the plan's grant and opens the phase, for the caller to load or split. */
gboolean qn_stepper_open(QnStepper *stepper, GError **error);
void qn_stepper_close(QnStepper *stepper);

/* Steps toward `end` until a check is due or the grant changes, and then checks at the next cheap
 * point. *stepping_s leaves out the check's time. */
gboolean qn_stepper_advance(QnStepper *stepper, uint64_t end, QnChecked *checked,
                            double *stepping_s, GError **error);

QnProgress qn_stepper_progress(const QnStepper *stepper, uint64_t end);

/* Counts a failure of the closed phase. FALSE if no retry can mend this kind of failure. */
gboolean qn_stepper_count_failure(QnStepper *stepper, const GError *failure);

/* Call it after a counted failure, with `done` set back. TRUE if the phase gets another try. */
gboolean qn_stepper_may_retry(QnStepper *stepper, const GError *failure, GError **error);

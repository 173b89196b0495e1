/* stepper.h: one phase, open on one device, taken from one checked state to the next. The loop
 * and a crew's workers both work through it. */
#pragma once

#include "task/grant.h"
#include "task/pace.h"
#include "task/rate.h"

typedef struct {
    const QnRunOptions *run_options;
    QnDevice *device;
    QnPhaseContext ctx;
    const QnPhase *phase;
    QnPlan plan;
    QnPace pace;
    QnRate rate;         /* Since the phase was opened. */
    QnGrant *grant;      /* From the first opening of a phase to the next phase. */
    gboolean must_move;  /* The phase is to be closed and opened again, with a new grant. */
    gboolean owes_check; /* The last left work unsaved, and came before any wish to stop. */
    void *state;         /* While the phase is open. */
    uint64_t done;
    unsigned failures; /* In a row, just now. */
    uint64_t rollbacks;
    uint64_t peak_vram;
} QnStepper;

/* Borrows all but `side_prefix`. */
QnStepper qn_stepper_new(const QnJob *job, QnDevice *device, const QnRunOptions *run_options,
                         char *side_prefix);
void qn_stepper_clear(QnStepper *stepper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnStepper, qn_stepper_clear)

/* Closes the phase before, and forgets its pace, notes and grant. */
void qn_stepper_begin(QnStepper *stepper, const QnPhase *phase);
gboolean qn_stepper_plan(QnStepper *stepper, GError **error);
/* Takes the plan's grant and opens the phase, for the caller to load or split. */
gboolean qn_stepper_open(QnStepper *stepper, GError **error);
void qn_stepper_close(QnStepper *stepper);

/* Steps toward `end` until a check is due or it must move, and checks where that is cheap.
 * *stepping_s leaves that out. */
gboolean qn_stepper_stretch(QnStepper *stepper, uint64_t end, QnChecked *checked,
                            double *stepping_s, GError **error);

QnProgress qn_stepper_progress(const QnStepper *stepper, uint64_t end);

/* Counts a failure of the closed phase. FALSE if it is of a kind that no new try can mend. */
gboolean qn_stepper_count_failure(QnStepper *stepper, const GError *failure);

/* After a counted failure, and with `done` set back: TRUE if the phase is to be tried again. */
gboolean qn_stepper_may_retry(QnStepper *stepper, const GError *failure, GError **error);

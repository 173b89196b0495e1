/* pace.h: sizes steps and spaces checks by the clock. Time is passed in, so this is pure. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    double slice_s, checkpoint_s;
    double check_after_s;
    gboolean failed;
    double last_check_s, last_step_s;
    double units, seconds; /* Sums over recent steps, which fade. */
    uint64_t step_units;
} QnPace;

QnPace qn_pace_new(double slice_s, double checkpoint_s);

/* Call when stepping begins or resumes: time spent on anything else is not the steps'. */
void qn_pace_resume(QnPace *pace, double now_s);
void qn_pace_stepped(QnPace *pace, uint64_t units, double now_s);
void qn_pace_passed(QnPace *pace);
void qn_pace_failed(QnPace *pace);

gboolean qn_pace_check_is_due(const QnPace *pace, double now_s);
double qn_pace_unit_s(const QnPace *pace); /* 0 until it has been measured. */

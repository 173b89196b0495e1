/* pace.h: what a task decides by the clock. Time is passed in, so these functions are pure. */
#pragma once

#include "device/sharing/reservation.h"

/* Sizes steps and spaces checks. */
typedef struct {
    double slice_s, checkpoint_s;
    double check_after_s;
    gboolean failed;
    double last_check_s, last_step_s;
    double units, seconds; /* Sums over the steps, in which older steps weigh less. */
    uint64_t step_units;
} QnPace;

QnPace qn_pace_new(double slice_s, double checkpoint_s);

/* Call when stepping begins or resumes: time spent on anything else must not count. */
void qn_pace_resume(QnPace *pace, double now_s);
void qn_pace_stepped(QnPace *pace, uint64_t units, double now_s);
void qn_pace_passed(QnPace *pace);
void qn_pace_failed(QnPace *pace);

gboolean qn_pace_check_is_due(const QnPace *pace, double now_s);
double qn_pace_unit_s(const QnPace *pace); /* 0 until it has been measured. */

/* Notices that a task has fallen far below its own rate. A card that spills to the host's memory
 * reports no error and looks fully busy, so only the rate shows it. Start with `patience_s` set. */
typedef struct {
    double patience_s;                 /* How long a slowdown must last to count. */
    double units, seconds;             /* Sums over the present window of steps. */
    double usual_units, usual_seconds; /* Sums over all windows that were not slow. */
    uint64_t usual_foreign;            /* Other programs' least memory in those windows. */
    double slow_s;
    double slowdown; /* How many times slower the task is, once a slowdown counts; else 0. */
} QnRate;

/* Adds a step. TRUE if the window is now full, and is to be judged. */
gboolean qn_rate_add(QnRate *rate, uint64_t units, double seconds);
/* TRUE when a slowdown begins that has no known reason. Known reasons are other tasks, another
 * program that has come to a card with room for it, and a host with no core to spare. */
gboolean qn_rate_judge(QnRate *rate, const QnCardUsage *card_usage, gboolean host_overloaded);
double qn_rate_usual_unit_s(const QnRate *rate);

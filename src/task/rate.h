/* rate.h: notices that a task has fallen far below its own rate. A card that spills to the host's
 * memory reports no error and looks fully busy, so nothing else shows that. This is pure. */
#pragma once

#include "device/sharing/reservation.h"

typedef struct {
    double patience_s;
    double units, seconds;             /* Of the window that is being filled. */
    double usual_units, usual_seconds; /* Of all that were not slow. */
    uint64_t usual_foreign;
    double slow_s;
    double slowdown; /* How many times slower it is, once that has lasted; else 0. */
} QnRate;

QnRate qn_rate_new(double patience_s);

/* Adds a step. TRUE if that has filled a window, which is then to be judged. */
gboolean qn_rate_add(QnRate *rate, uint64_t units, double seconds);

/* The known reasons to be slow are other tasks, another program that has come to a card with room
 * for it, and a host with no core to spare. TRUE when a slowdown begins. */
gboolean qn_rate_judge(QnRate *rate, const QnCardUsage *card_usage, gboolean host_overloaded);

double qn_rate_usual_unit_s(const QnRate *rate);

#include "workloads/radio/tones.h"

#include <glib.h>
#include <math.h>

enum {
    ROUNDS = 5,
};

double complex qn_turned(double turns)
{
    const double angle = 2 * G_PI * (turns - round(turns));
    return cos(angle) + I * sin(angle);
}

double complex qn_tone_sum(const QnTones *tones, uint32_t tone, QnOffset offset, int moment)
{
    double complex sum = 0;
    for (uint32_t part = 0; part < tones->parts; part++) {
        const double place = tones->places[part];
        const double weight = moment == 0 ? 1 : moment == 1 ? place : place * place;
        sum += weight * tones->values[tone][part] * qn_turned(-qn_offset_turns(offset, place));
    }
    return sum;
}

double qn_tones_power(const QnTones *tones, QnOffset offset)
{
    double complex sums[QN_MOST_TONES] = {0};
    for (uint32_t part = 0; part < tones->parts; part++) {
        const double complex step = qn_turned(-qn_offset_turns(offset, tones->places[part]));
        double complex turn = step;
        for (uint32_t tone = 0; tone < tones->count; tone++, turn *= step)
            sums[tone] += tones->values[tone][part] * turn;
    }
    double power = 0;
    for (uint32_t tone = 0; tone < tones->count; tone++)
        power += qn_power_of(sums[tone]);
    return power;
}

/* Moves `value`, which is a member of `at`, by a step, or else to the top of a parabola. */
static void climb_along(const QnTones *tones, QnOffset *at, double *value, double *step)
{
    const double start = *value;
    double powers[3];
    for (int i = 0; i < 3; i++) {
        *value = start + (i - 1) * *step;
        powers[i] = qn_tones_power(tones, *at);
    }
    const double rise = powers[2] - powers[0];
    const double bend = 2 * powers[1] - powers[0] - powers[2];
    const gboolean is_inside = fabs(rise) < bend;
    *value = start + *step * (is_inside ? rise / bend / 2 : rise > 0 ? 1 : rise < 0 ? -1 : 0);
    *step /= is_inside ? 2 : 1;
}

QnOffset qn_tones_climb(const QnTones *tones, QnOffset start, QnOffset step)
{
    for (int round = 0; round < ROUNDS; round++) {
        climb_along(tones, &start, &start.r, &step.r);
        if (step.z > 0)
            climb_along(tones, &start, &start.z, &step.z);
    }
    return start;
}

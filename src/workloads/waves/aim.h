/* aim.h: where a source is, in the sky's patch and in its orbit, and when it sent what an SFT has.
 * Times are in seconds from the reference time, on the barycentre's scale. */
#pragma once

#include "workloads/waves/data.h"

typedef struct {
    double of[QN_AIMS];
} QnAim;

/* From the values on axes of which the first lies `sky_angle` north of east. */
QnAim qn_aim_at_place(double sky_angle, const double place[QN_AIMS]);

/* When the wave at an SFT's middle was sent, and that time's derivative by the detector's. */
typedef struct {
    double time_s, rate;
} QnEmission;

/* The frequency that a signal has at the detector. */
static inline double qn_received_hz(const QnSpin *spin, QnEmission emission)
{
    return qn_spin_freq(spin, emission.time_s) * emission.rate;
}

QnEmission qn_emission(const QnWavesBox *box, const QnAim *aim, const QnSft *sft);
QnEmission *qn_emissions_new(const QnWavesData *data, const QnWavesBox *box, const QnAim *aim);

/* The right ascension and the declination. */
void qn_aim_position(const QnWavesBox *box, const QnAim *aim, double position[2]);

/* By how much any aim of the box can change an SFT's time, its rate, and the rate's derivative. */
typedef struct {
    double time_s, rate, acceleration;
} QnReach;

QnReach qn_reach_of(const QnWavesBox *box);

#include "workloads/waves/aim.h"

#include <math.h>

static const double FARTHEST_S = 510; /* A detector from the barycentre. */

enum {
    MOST_ROUNDS = 50,
};

QnAim qn_aim_at_place(double sky_angle, const double place[QN_AIMS])
{
    QnAim aim;
    memcpy(aim.of, place, sizeof aim.of);
    aim.of[QN_EAST] = place[0] * cos(sky_angle) - place[1] * sin(sky_angle);
    aim.of[QN_NORTH] = place[0] * sin(sky_angle) + place[1] * cos(sky_angle);
    return aim;
}

/* The aim's direction less that of the patch's centre. */
static void find_offset(const QnFrame *centre, const QnAim *aim, double offset[3])
{
    const double east = aim->of[QN_EAST];
    const double north = aim->of[QN_NORTH];
    const double square = east * east + north * north;
    const double sink = square / (1 + sqrt(1 - square));
    for (int i = 0; i < 3; i++)
        offset[i] = east * centre->east[i] + north * centre->north[i] - sink * centre->out[i];
}

void qn_aim_position(const QnWavesBox *box, const QnAim *aim, double position[2])
{
    position[0] = box->ra;
    position[1] = box->dec;
    if (box->radius == 0)
        return;
    double to[3];
    find_offset(&box->centre, aim, to);
    for (int i = 0; i < 3; i++)
        to[i] += box->centre.out[i];
    position[0] = fmod(atan2(to[1], to[0]) + 2 * G_PI, 2 * G_PI);
    position[1] = atan2(to[2], hypot(to[0], to[1]));
}

/* Solves Kepler's equation together with the light's way across the orbit, by Newton's method. */
static void cross_orbit(const double *orbit, double since_periapsis_s, QnEmission *emission)
{
    const double e = orbit[QN_ECC];
    const double turning = 2 * G_PI / orbit[QN_PERIOD];
    const double a = orbit[QN_ASINI] * sin(orbit[QN_ARGP]);
    const double b = orbit[QN_ASINI] * cos(orbit[QN_ARGP]) * sqrt(1 - e * e);
    const double mean = turning * remainder(since_periapsis_s, orbit[QN_PERIOD]);
    double anomaly = mean + copysign(0.85 * e, mean);
    double delay_s = 0;
    double slowing = 0;
    double step = 1;
    for (int round = 0; round < MOST_ROUNDS && fabs(step) > 1e-13; round++) {
        const double cosine = cos(anomaly);
        const double sine = sin(anomaly);
        const double distance = 1 - e * cosine;
        delay_s = a * (cosine - e) + b * sine;
        slowing = 1 + turning * (b * cosine - a * sine) / distance;
        step = (anomaly - e * sine + turning * delay_s - mean) / (distance * slowing);
        anomaly -= step;
    }
    emission->time_s -= delay_s;
    emission->rate /= slowing;
}

static void find_emissions(const QnWavesBox *box, const QnAim *aim, const QnSft *sfts, size_t count,
                           QnEmission *emissions)
{
    double offset[3];
    find_offset(&box->centre, aim, offset);
    for (size_t i = 0; i < count; i++) {
        QnEmission *emission = &emissions[i];
        *emission = (QnEmission){sfts[i].time_s, sfts[i].rate};
        if (box->radius > 0) {
            emission->time_s += qn_dot(offset, sfts[i].place);
            emission->rate += qn_dot(offset, sfts[i].velocity);
        }
        if (qn_has_orbit(box))
            cross_orbit(aim->of, emission->time_s + (box->reference_gps_s - aim->of[QN_TP]),
                        emission);
    }
}

QnEmission qn_emission(const QnWavesBox *box, const QnAim *aim, const QnSft *sft)
{
    QnEmission emission;
    find_emissions(box, aim, sft, 1, &emission);
    return emission;
}

QnEmission *qn_emissions_new(const QnWavesData *data, const QnWavesBox *box, const QnAim *aim)
{
    QnEmission *emissions = g_new(QnEmission, data->count);
    find_emissions(box, aim, data->sfts, data->count, emissions);
    return emissions;
}

QnReach qn_reach_of(const QnWavesBox *box)
{
    const double corner = G_SQRT2 * box->radius;
    QnReach reach = {corner * FARTHEST_S, corner * QN_LARGEST_DOPPLER, 0};
    if (qn_has_orbit(box)) {
        const double asini = box->aims[QN_ASINI].high;
        const double e = box->aims[QN_ECC].high;
        const double turning = 2 * G_PI / box->aims[QN_PERIOD].low;
        const double speed = asini * turning * sqrt((1 + e) / (1 - e));
        reach.time_s += asini * (1 + e);
        reach.rate += speed * (1 + 2 * speed + QN_LARGEST_DOPPLER);
        reach.acceleration = asini * pow(turning / (1 - e), 2);
    }
    return reach;
}

#include "workloads/gamma/model.h"

#include <math.h>

#include "astro/turns.h"

double qn_model_delay(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                      size_t index)
{
    const QnPhoton *photon = &photons->list[index];
    if (photons->are_barycentred)
        return 0;
    const double east = model->motion[0] * (photon->time_s - model->position_s);
    const double north = model->motion[1] * (photon->time_s - model->position_s);
    const double shrink = 1 - (east * east + north * north) / 2;
    double direction[3];
    for (int i = 0; i < 3; i++)
        direction[i] = shrink * frame->out[i] + east * frame->east[i] + north * frame->north[i];
    return qn_barycentre_delay(&photon->observer, direction);
}

static double complex orbit_phasor(const QnModel *model, double time_s)
{
    return qn_phasor(model->of[QN_ORBIT_HZ] * (time_s - model->of[QN_TASC]));
}

/* The delay depends on the time of emission, which depends on the delay, so it is iterated. */
static double orbit_delay(const QnModel *model, double time_s)
{
    double delay_s = 0;
    for (int round = 0; round < 3; round++) {
        const double complex once = orbit_phasor(model, time_s - delay_s);
        const double cosine = creal(once);
        const double sine = cimag(once);
        delay_s = model->of[QN_A1] * (sine + model->eps2 * sine * cosine -
                                      model->eps1 * (cosine * cosine - sine * sine) / 2);
    }
    return delay_s;
}

double *qn_model_phases(const QnModel *model, const QnPhotons *photons)
{
    double *phases = g_new(double, photons->count);
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    int terms = G_N_ELEMENTS(model->higher);
    while (terms > 0 && model->higher[terms - 1] == 0)
        terms--;
    for (size_t i = 0; i < photons->count; i++) {
        double t = photons->list[i].time_s + qn_model_delay(model, &frame, photons, i);
        t -= model->of[QN_A1] != 0 ? orbit_delay(model, t) : 0;
        double rest = 0;
        for (int k = terms; k-- > 0;)
            rest = (rest + model->higher[k]) * t / (k + 3);
        const double phase =
            model->phase + t * (model->of[QN_FREQ] + t / 2 * (model->of[QN_F1DOT] + rest));
        phases[i] = phase - floor(phase);
    }
    return phases;
}

gboolean qn_model_is_precise(const QnModel *model, const QnPhotons *photons)
{
    const double t =
        2e4 + fmax(fabs(photons->list[0].time_s), fabs(photons->list[photons->count - 1].time_s));
    double rest = 0;
    for (int k = G_N_ELEMENTS(model->higher); k-- > 0;)
        rest = (rest + fabs(model->higher[k])) * t / (k + 3);
    return t * (fabs(model->of[QN_FREQ]) + t / 2 * (fabs(model->of[QN_F1DOT]) + rest)) < 1e13;
}

void qn_model_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t index, double slopes[QN_PARAMETERS])
{
    const double freq = model->of[QN_FREQ];
    const double *place = photons->list[index].observer.place;
    const double t = photons->list[index].time_s + qn_model_delay(model, frame, photons, index);
    const double complex orbit = orbit_phasor(model, t);
    const double by_orbit_phase = -2 * G_PI * freq * model->of[QN_A1] * creal(orbit);
    slopes[QN_FREQ] = t;
    slopes[QN_F1DOT] = t * t / 2;
    slopes[QN_RA] = freq * qn_dot(place, frame->east) * frame->north[2];
    slopes[QN_DEC] = freq * qn_dot(place, frame->north);
    slopes[QN_A1] = -freq * cimag(orbit);
    slopes[QN_TASC] = -by_orbit_phase * model->of[QN_ORBIT_HZ];
    slopes[QN_ORBIT_HZ] = by_orbit_phase * (t - model->of[QN_TASC]);
}

QnModel qn_model_scaled(QnModel model, double factor)
{
    model.of[QN_FREQ] *= factor;
    model.of[QN_F1DOT] *= factor;
    return model;
}

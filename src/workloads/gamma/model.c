#include "workloads/gamma/model.h"

#include <math.h>

#include "astro/turns.h"
#include "base/parallel.h"

QnModel qn_model_of_timing(const QnTiming *timing, double epoch_mjd)
{
    return (QnModel){.of = {[QN_FREQ] = qn_timing_spin(timing, epoch_mjd, 0),
                            [QN_F1DOT] = qn_timing_spin(timing, epoch_mjd, 1)},
                     .timing = timing};
}

double qn_model_delay(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                      size_t index)
{
    const QnArrival arrival = qn_photon_arrival(photons, index);
    if (model->timing)
        return qn_timing_delay(model->timing, &arrival);
    return arrival.observer ? qn_barycentre_delay(arrival.observer, frame->out) : 0;
}

static double complex orbit_phasor(const QnModel *model, double time_s)
{
    return qn_phasor(model->of[QN_ORBIT_HZ] * (time_s - model->of[QN_TASC]));
}

/* The delay depends on the time of emission, which depends on the delay, so it is iterated. */
static double orbit_delay(const QnModel *model, double time_s)
{
    double delay_s = 0;
    for (int round = 0; round < 3; round++)
        delay_s = model->of[QN_A1] * cimag(orbit_phasor(model, time_s - delay_s));
    return delay_s;
}

typedef struct {
    const QnTiming *timing;
    const QnPhotons *photons;
    double *phases;
} Folding;

static void fold_photon(void *data, size_t index)
{
    const Folding *folding = data;
    const QnArrival arrival = qn_photon_arrival(folding->photons, index);
    folding->phases[index] = qn_timing_phase(folding->timing, &arrival);
}

gboolean qn_model_fold(const QnRuntime *rt, const QnTiming *timing, const QnPhotons *photons,
                       double *phases, GError **error)
{
    return qn_parallel_until_stopped(rt, photons->count, fold_photon,
                                     &(Folding){timing, photons, phases}, error);
}

double *qn_model_phases(const QnModel *model, const QnPhotons *photons)
{
    double *phases = g_new(double, photons->count);
    if (model->timing) {
        qn_parallel_for(photons->count, fold_photon, &(Folding){model->timing, photons, phases});
        return phases;
    }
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
    model.higher[0] *= factor;
    return model;
}

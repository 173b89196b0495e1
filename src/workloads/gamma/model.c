#include "workloads/gamma/model.h"

#include <math.h>

#include "astro/turns.h"

QnModel qn_model_of_fold(const QnFolded *folded)
{
    const double epoch_mjd = folded->photons->epoch_mjd;
    return (QnModel){.of = {[QN_FREQ] = qn_timing_spin(&folded->timing, epoch_mjd, 0),
                            [QN_F1DOT] = qn_timing_spin(&folded->timing, epoch_mjd, 1)},
                     .folded = folded};
}

static gboolean has_passages(const QnModel *model, const QnPhotons *photons)
{
    const QnPhotonColumns *columns = &photons->columns;
    return columns->times_s && (photons->are_barycentred || (model->of[QN_RA] == columns->ra &&
                                                             model->of[QN_DEC] == columns->dec));
}

double qn_model_passage_s(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                          size_t index)
{
    return has_passages(model, photons) ? photons->columns.times_s[index]
                                        : qn_photon_passage_s(photons, index, frame->out);
}

/* The orbit's delay depends on the time of emission, which depends on the delay, so it is iterated.
 */
static void cross_orbit(const QnModel *model, double times_s[QN_BLOCK])
{
    const double *of = model->of;
    QnPhasors orbit = {0};
    for (int round = 0; round < 3; round++) {
        double cycles[QN_BLOCK];
        for (int i = 0; i < QN_BLOCK; i++)
            cycles[i] = of[QN_ORBIT_HZ] * (times_s[i] - of[QN_A1] * orbit.imag[i] - of[QN_TASC]);
        qn_phasors(cycles, &orbit);
    }
    for (int i = 0; i < QN_BLOCK; i++)
        times_s[i] -= of[QN_A1] * orbit.imag[i];
}

/* Turns times of emission into phases. */
QN_WIDE static void spin(const QnModel *restrict model, double *restrict times_s)
{
    int terms = G_N_ELEMENTS(model->higher);
    while (terms > 0 && model->higher[terms - 1] == 0)
        terms--;
    double rest[QN_BLOCK] = {0};
    for (int k = terms; k-- > 0;) {
        const double share = 1.0 / (k + 3);
        for (int i = 0; i < QN_BLOCK; i++)
            rest[i] = (rest[i] + model->higher[k]) * times_s[i] * share;
    }
    for (int i = 0; i < QN_BLOCK; i++) {
        const double t = times_s[i];
        times_s[i] =
            model->phase + t * (model->of[QN_FREQ] + t / 2 * (model->of[QN_F1DOT] + rest[i]));
    }
}

static double folded_phase(const QnFolded *folded, const QnPhotons *photons, size_t index)
{
    if (photons == folded->photons)
        return folded->phases[index];
    const QnArrival arrival = qn_photon_arrival(photons, index);
    return qn_timing_phase(&folded->timing, &arrival);
}

void qn_model_cycles(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t block, double cycles[QN_BLOCK])
{
    const size_t first = block * QN_BLOCK;
    if (has_passages(model, photons) && !model->folded) {
        memcpy(cycles, photons->columns.times_s + first, QN_BLOCK * sizeof *cycles);
    } else {
        memset(cycles, 0, QN_BLOCK * sizeof *cycles);
        for (size_t i = first; i < MIN(first + QN_BLOCK, photons->count); i++)
            cycles[i - first] = model->folded ? folded_phase(model->folded, photons, i)
                                              : qn_photon_passage_s(photons, i, frame->out);
    }
    if (model->of[QN_A1] != 0)
        cross_orbit(model, cycles);
    if (!model->folded)
        spin(model, cycles);
}

double *qn_model_phases(const QnModel *model, const QnPhotons *photons)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    double *phases = g_new(double, qn_photon_blocks(photons) * QN_BLOCK);
    for (size_t block = 0; block < qn_photon_blocks(photons); block++)
        qn_model_cycles(model, &frame, photons, block, phases + block * QN_BLOCK);
    for (size_t i = 0; i < photons->count; i++)
        phases[i] -= floor(phases[i]);
    return phases;
}

void qn_model_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t index, double slopes[QN_PARAMETERS])
{
    const double freq = model->of[QN_FREQ];
    const double *place = photons->list[photons->are_barycentred ? 0 : index].observer.place;
    const double t = qn_model_passage_s(model, frame, photons, index);
    const double orbit_hz = model->of[QN_ORBIT_HZ];
    const double complex orbit = orbit_hz != 0 ? qn_phasor(orbit_hz * (t - model->of[QN_TASC])) : 1;
    const double by_orbit_phase = -2 * G_PI * freq * model->of[QN_A1] * creal(orbit);
    slopes[QN_FREQ] = t;
    slopes[QN_F1DOT] = t * t / 2;
    slopes[QN_RA] = freq * qn_dot(place, frame->east) * frame->north[2];
    slopes[QN_DEC] = freq * qn_dot(place, frame->north);
    slopes[QN_A1] = -freq * cimag(orbit);
    slopes[QN_TASC] = -by_orbit_phase * orbit_hz;
    slopes[QN_ORBIT_HZ] = by_orbit_phase * (t - model->of[QN_TASC]);
}

QnModel qn_model_scaled(QnModel model, double factor)
{
    model.of[QN_FREQ] *= factor;
    model.of[QN_F1DOT] *= factor;
    model.higher[0] *= factor;
    return model;
}

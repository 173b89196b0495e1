#include "workloads/radio/fold/rotation.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/epoch.h"

gboolean qn_pulsar_model_read(QnPulsarModel *model, QnSources *sources, QnFrameRequest *frame,
                              GChecksum *hash, GError **error)
{
    qn_sources_add(sources, model->path, FALSE);
    if (model->ephemeris_path)
        qn_sources_add(sources, model->ephemeris_path, FALSE);
    if (!(model->par = qn_par_read(model->path, model->skipped_keys, hash, error)) ||
        (model->ephemeris_path && !(model->spk = qn_spk_open(model->ephemeris_path, error))))
        return FALSE;
    if (model->spk)
        qn_spk_hash(model->spk, hash);
    model->timing = qn_timing_of(model->par);
    frame->choice = QN_BARYCENTRIC;
    if (model->timing.has_position && !frame->has_position) {
        double towards[3];
        qn_timing_direction(&model->timing, (QnTime){qn_par_value(model->par, QN_PAR_PEPOCH), 0},
                            towards);
        frame->ra = fmod(atan2(towards[1], towards[0]) + 2 * G_PI, 2 * G_PI);
        frame->dec = atan2(towards[2], hypot(towards[0], towards[1]));
        frame->has_position = TRUE;
    }
    return TRUE;
}

static long double turns_at(const QnRotation *rotation, const QnObservation *observation,
                            double samples)
{
    const QnRecording *head = observation->head;
    const QnMotion *motion = observation->motion;
    const double seconds = samples * head->sample_s;
    if (!rotation->model) {
        const long double elapsed_s = qn_motion_elapsed_s(motion, seconds);
        return (rotation->freq + rotation->fdot * elapsed_s / 2) * elapsed_s;
    }
    const double mhz = qn_epoch_mhz(observation);
    QnArrival arrival = {
        {head->mjd_day, head->mjd_fraction * QN_DAY_S + seconds}, NULL, isnan(mhz) ? 0 : mhz};
    QnObserver observer;
    if (motion) {
        arrival.time = (QnTime){motion->start_tt.mjd, motion->start_tt.seconds + seconds};
        const QnEarth earth = qn_ephemeris_at(rotation->model->ephemeris, arrival.time.seconds);
        observer = qn_observer_fixed_to(&earth, arrival.time, motion->site_m);
        arrival.observer = &observer;
    }
    return qn_timing_turns(&rotation->model->timing, &arrival);
}

gboolean qn_pulsar_model_apply(QnPulsarModel *model, const QnObservation *observation,
                               QnRotation *rotation, GError **error)
{
    const QnMotion *motion = observation->motion;
    const double samples = (double)qn_trial_samples(observation, 0);
    const double length_s = samples * observation->head->sample_s;
    const QnBarycentring data = {observation->head->path, model->spk, !motion, 0};
    if (!(qn_epoch_mjd(observation, 0) >= QN_FIRST_MJD &&
          qn_epoch_mjd(observation, 0) < QN_LAST_MJD))
        return qn_fail(error, QN_ERROR_INPUT, "--par needs the start of %s, which gives none",
                       observation->head->path);
    if (!qn_timing_anchor(observation->rt, &model->timing, &data, error) ||
        (motion &&
         !(model->ephemeris = qn_spk_ephemeris(
               observation->rt, model->spk, motion->start_tt.mjd, motion->start_tt.seconds,
               motion->start_tt.seconds + 2 * length_s, SIZE_MAX, error))))
        return FALSE;
    *rotation = (QnRotation){.model = model};
    const long double first = turns_at(rotation, observation, 0);
    rotation->freq = (double)(turns_at(rotation, observation, samples) - first) /
                     qn_motion_elapsed_s(motion, length_s);
    return (rotation->freq > 0 && fabsl(first) < 1e15L) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s gives no phase at MJD %.0f; check its epochs, F0 and the derivatives",
                   model->path, qn_epoch_mjd(observation, 0));
}

void qn_pulsar_model_clear(QnPulsarModel *model)
{
    g_free(model->path);
    g_free(model->ephemeris_path);
    g_free(model->skipped_keys);
    qn_par_free(model->par);
    qn_spk_free(model->spk);
    g_free(model->ephemeris);
}

static uint64_t fixed(long double turns)
{
    return 2 * (uint64_t)llroundl(ldexpl(turns - roundl(turns), 63));
}

QnTurns qn_rotation_span(const QnRotation *rotation, const QnObservation *observation,
                         uint64_t first, uint64_t count)
{
    const double length = (double)count;
    long double turns[3];
    for (int i = 0; i < 3; i++)
        turns[i] = turns_at(rotation, observation, (double)first + 0.5 + i * length / 2);
    const long double bend = 2 * (turns[2] - 2 * turns[1] + turns[0]) / length / length;
    return (QnTurns){fixed(turns[0]), fixed((turns[2] - turns[0]) / length - bend * length),
                     fixed(bend)};
}

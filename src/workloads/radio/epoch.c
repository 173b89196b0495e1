#include "workloads/radio/epoch.h"

#include <math.h>

/* From the UTC of the first sample to the moment, in the frame. */
static double days_to(const QnObservation *observation, double seconds)
{
    const QnMotion *motion = observation->motion;
    return ((motion ? motion->start_delay_s : 0) + qn_motion_elapsed_s(motion, seconds)) / QN_DAY_S;
}

double qn_epoch_mjd(const QnObservation *observation, double seconds)
{
    const QnRecording *head = observation->head;
    return head->mjd_day + head->mjd_fraction == 0
               ? NAN
               : head->mjd_day + (head->mjd_fraction + days_to(observation, seconds));
}

double qn_epoch_mhz(const QnObservation *observation)
{
    const QnRecording *head = observation->head;
    const double mhz = qn_recording_top_mhz(head) * qn_motion_doppler(observation->motion);
    return mhz > 0 && !(head->kind == QN_SERIES && head->barycentric) ? mhz : NAN;
}

gboolean qn_epoch_is_barycentric(const QnObservation *observation)
{
    return observation->head->barycentric || observation->motion;
}

const char *qn_epoch_frame(const QnObservation *observation)
{
    return qn_epoch_is_barycentric(observation) ? "barycentric" : "topocentric";
}

QnRecording qn_epoch_of_series(const QnObservation *observation, uint32_t trial)
{
    QnRecording header = *qn_trial_recording(observation, trial);
    const double mhz = qn_epoch_mhz(observation);
    if (!observation->motion)
        return header;
    const double dispersed_s =
        isnan(mhz) ? 0 : QN_DISPERSION * qn_trial_dm(observation, trial) / (mhz * mhz);
    const double days = header.mjd_fraction + days_to(observation, 0) - dispersed_s / QN_DAY_S;
    header.mjd_day += floor(days);
    header.mjd_fraction = days - floor(days);
    header.barycentric = TRUE;
    return header;
}

void qn_epoch_add(const QnObservation *observation, json_t *result)
{
    json_object_update_new(result,
                           qn_json_pack("{sf sf ss}", "start_mjd", qn_epoch_mjd(observation, 0),
                                        "reference_mhz", qn_epoch_mhz(observation), "frame",
                                        qn_epoch_frame(observation)));
}

void qn_epoch_log(const QnObservation *observation)
{
    const double mjd = qn_epoch_mjd(observation, 0);
    const double mhz = qn_epoch_mhz(observation);
    g_autofree char *start = g_strdup_printf("MJD %.11f", mjd);
    g_autofree char *frequency = g_strdup_printf("%.12g MHz", mhz);
    qn_log(observation->rt, QN_LOG_INFO, "times are %s, from %s, at %s",
           qn_epoch_frame(observation), isnan(mjd) ? "an unknown MJD" : start,
           isnan(mhz) ? "an unknown frequency" : frequency);
}

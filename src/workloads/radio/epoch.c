#include "workloads/radio/epoch.h"

#include <math.h>

static const double DAY_S = 86400;

double qn_epoch_mjd(const QnObservation *observation, double seconds)
{
    const QnRecording *head = observation->head;
    return head->mjd_day + head->mjd_fraction == 0
               ? NAN
               : head->mjd_day + (head->mjd_fraction + seconds / DAY_S);
}

double qn_epoch_mhz(const QnObservation *observation)
{
    const QnRecording *head = observation->head;
    const double mhz = qn_recording_top_mhz(head);
    return mhz > 0 && !(head->kind == QN_SERIES && head->barycentric) ? mhz : NAN;
}

static const char *frame_of(const QnObservation *observation)
{
    return observation->head->barycentric ? "barycentric" : "topocentric";
}

void qn_epoch_add(const QnObservation *observation, json_t *result)
{
    json_object_update_new(result,
                           qn_json_pack("{sf sf ss}", "start_mjd", qn_epoch_mjd(observation, 0),
                                        "reference_mhz", qn_epoch_mhz(observation), "frame",
                                        frame_of(observation)));
}

void qn_epoch_log(const QnObservation *observation)
{
    const double mjd = qn_epoch_mjd(observation, 0);
    const double mhz = qn_epoch_mhz(observation);
    g_autofree char *start = g_strdup_printf("MJD %.11f", mjd);
    g_autofree char *frequency = g_strdup_printf("%.12g MHz", mhz);
    qn_log(observation->rt, QN_LOG_INFO, "times are %s, from %s, at %s", frame_of(observation),
           isnan(mjd) ? "an unknown MJD" : start, isnan(mhz) ? "an unknown frequency" : frequency);
}

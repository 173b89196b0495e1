#include "workloads/radio/fourier/accel.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "io/output.h"
#include "search/tails.h"
#include "task/outputs.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/fourier/measure.h"
#include "workloads/radio/fourier/sift.h"

enum {
    LIST,
    CAND,
    INF,
    FILES,
};

enum {
    START_BYTES = 1 << 16,
};

static const char HEADING[] = "               Summed     Coherent    Num   Period           "
                              "Frequency        FFT 'r'          "
                              "Freq Deriv    FFT 'z'    Accel\n"
                              "Cand  Sigma    Power      Power       Harm  (ms)             (Hz)   "
                              "          (bin)            "
                              "(Hz/s)        (bins)     (m/s^2)\n"
                              "------\n";

/* A record of a .cand file. */
typedef struct {
    double r;
    float r_error, unused_1;
    double z;
    float z_error, unused_2;
    double w;
    float w_error, power, power_error, sigma, raw_power, phase, phase_error, centroid,
        centroid_error, purity, purity_error, local_power;
} Record;

G_STATIC_ASSERT(sizeof(Record) == 88);

static char *path_of(const QnSearch *search, const char *folder, uint32_t trial, int decimals,
                     int file)
{
    g_autofree char *name = g_path_get_basename(search->observation->head->path);
    char *ending = strrchr(name, '.');
    if (ending && ending > name)
        *ending = '\0';
    char *dm = g_strrstr(name, "_DM");
    if (dm && dm[3] && strspn(dm + 3, "0123456789.") == strlen(dm + 3))
        *dm = '\0';
    g_autofree char *rest = file == INF
                                ? g_strdup(".inf")
                                : g_strdup_printf("_ACCEL_%u%s", search->fourier->request.zmax,
                                                  file == CAND ? ".cand" : "");
    g_autofree char *whole = g_strdup_printf("%s_DM%.*f%s", name, decimals,
                                             qn_trial_dm(search->observation, trial), rest);
    return g_build_filename(folder, whole, NULL);
}

static gboolean spares_the_series(const QnObservation *observation, uint32_t trial, const char *inf,
                                  GError **error)
{
    const char *series = qn_trial_recording(observation, trial)->path;
    g_autofree char *own = qn_presto_is_dat(series) ? qn_presto_inf_path(series) : NULL;
    g_autofree char *beside = g_strdup_printf("%.*sdat", (int)strlen(inf) - 3, inf);
    return !((own && qn_output_is_same(own, inf)) || qn_file_info(beside).kind) ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "--accel would overwrite %s, which describes a time series; choose another folder",
               inf);
}

static gboolean mentions(const char *path, const char *text)
{
    size_t bytes = 0;
    g_autoptr(GBytes) start = qn_file_info(path).kind == QN_FILE_PLAIN
                                  ? qn_file_read_start(path, START_BYTES, &bytes, NULL)
                                  : NULL;
    return start && g_bytes_get_size(start) > 0 &&
           g_strstr_len(g_bytes_get_data(start, NULL), (gssize)g_bytes_get_size(start), text);
}

/* The names are accelsearch's own. A .cand file has no mark, and so goes with its list. */
static gboolean may_be_replaced(char *const *paths, GError **error)
{
    for (int file = 0; file < FILES; file++) {
        if (qn_file_info(paths[file]).kind &&
            !(file == INF ? mentions(paths[INF], "=  quern\n") : mentions(paths[LIST], HEADING)))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--accel: %s has the name of one of its files, but quern did not write "
                           "it; move it, or choose another folder",
                           paths[file]);
    }
    return TRUE;
}

static gboolean spares_the_outputs(char *const *paths, char *const *others, size_t n_others,
                                   GError **error)
{
    for (size_t i = 0; i < n_others * FILES; i++) {
        if (others[i / FILES] && qn_output_is_same(paths[i % FILES], others[i / FILES]))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--accel would overwrite %s, which this command also writes",
                           others[i / FILES]);
    }
    return TRUE;
}

gboolean qn_accel_prepare(const QnJob *job, const QnSearch *search, const char *folder,
                          char *const *others, size_t n_others, GError **error)
{
    const QnObservation *observation = search->observation;
    if (!folder || job->is_copy)
        return TRUE;
    const int decimals = qn_dm_decimals(observation);
    for (guint trial = 1; trial < observation->dms->len; trial++) {
        if (qn_trial_dm(observation, trial) == qn_trial_dm(observation, trial - 1))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--accel names its files by DM, and two series have DM %g",
                           qn_trial_dm(observation, trial));
    }
    if (!qn_outputs_make_folder(observation->rt, "accel", folder, error))
        return FALSE;
    for (guint trial = 0; trial < observation->dms->len; trial++) {
        char *paths[FILES];
        for (int file = 0; file < FILES; file++)
            paths[file] = path_of(search, folder, trial, decimals, file);
        const gboolean is_free = spares_the_series(observation, trial, paths[INF], error) &&
                                 spares_the_outputs(paths, others, n_others, error) &&
                                 may_be_replaced(paths, error) &&
                                 qn_outputs_check(job, observation->rt, paths, FILES, error);
        qn_outputs_clear(paths, FILES);
        if (!is_free)
            return FALSE;
    }
    return TRUE;
}

/* The list of one DM */

typedef struct {
    const QnFourierPlan *plan;
    double duration_s;
    GString *sums, *harmonics;
    GByteArray *records;
} Lists;

/* The errors are those of Ransom, Eikenberry and Middleditch (2002), for a steady signal. */
static Record record_of(const QnMeasurement *measurement, uint32_t index, double r, double z)
{
    const float power = fmaxf(measurement->powers[index], 1e-6F);
    const float share = 1 / sqrtf(power);
    return (Record){.r = r,
                    .r_error = 0.3898F * share,
                    .z = z,
                    .z_error = 3.020F * share,
                    .power = power,
                    .power_error = sqrtf(2 * power),
                    .sigma = (float)qn_sigma_with_tail(-power),
                    .raw_power = power,
                    .phase = measurement->phases[index],
                    .phase_error = 0.7071F * share,
                    .centroid = measurement->centroids[index],
                    .centroid_error = 0.2041F * share,
                    .purity = measurement->purities[index],
                    .purity_error = 0.3162F * share,
                    .local_power = 1};
}

/* The power of the harmonics' sum, if all have the phase that a narrow pulse would give them. */
static double coherent_power(const QnMeasurement *measurement, uint32_t harmonics)
{
    double complex sum = 0;
    for (uint32_t i = 0; i < harmonics; i++) {
        const double angle = measurement->phases[i] - (i + 1.0) * measurement->phases[0];
        sum += sqrtf(measurement->powers[i]) * qn_turned(angle / (2 * G_PI));
    }
    return qn_power_of(sum);
}

static void add_candidate(Lists *lists, const QnCandidate *candidate,
                          const QnMeasurement *measurement)
{
    const guint number = lists->records->len / (guint)sizeof(Record) + 1;
    const double r = lists->duration_s / candidate->period_s;
    const double z = candidate->fdot * lists->duration_s * lists->duration_s;
    Record whole = record_of(measurement, 0, r, z);
    whole.r_error = 0.5F / (float)candidate->harmonics;
    whole.z_error = 2.0F / (float)candidate->harmonics;
    whole.power = (float)candidate->power;
    whole.sigma = (float)qn_candidate_sigma(candidate);
    g_byte_array_append(lists->records, (const guint8 *)&whole, sizeof whole);
    g_string_append_printf(
        lists->sums,
        "%-4u  %-7.2f  %-9.2f  %-10.2f  %-4u  %-15.9f  %-15.8f  %-15.4f  %-12.4e  %-9.3f  %.5g\n",
        number, whole.sigma, candidate->power, coherent_power(measurement, candidate->harmonics),
        candidate->harmonics, 1e3 * candidate->period_s, 1 / candidate->period_s, r,
        candidate->fdot, z, qn_candidate_acceleration(candidate));
    for (uint32_t i = 0; i < candidate->harmonics; i++) {
        const Record own = record_of(measurement, i, (i + 1) * r, (i + 1) * z);
        g_string_append_printf(lists->harmonics, i ? "%6.0u" : " %-5u", i ? 0 : number);
        g_string_append_printf(lists->harmonics,
                               " %-4u  %-7.2f  %-10.2f  %-10.2f  %-14.3f  %-14.3f  %-9.2f  %-9.2f  "
                               "%-6.3f  %-8.3f  %.3f\n",
                               i + 1, own.sigma, own.power, own.raw_power, own.r, own.r, own.z,
                               own.z, own.phase, own.centroid, own.purity);
    }
}

static void add_files(const QnDetections *detections, const GArray *hits, char *const *paths,
                      QnOutcome *outcome)
{
    const QnSearch *search = detections->search;
    const uint32_t trial = g_array_index(hits, QnCandidate, 0).best.trial;
    g_autoptr(GString) harmonics =
        g_string_new("\n\n                      Power /     Raw         FFT 'r'         Pred 'r'   "
                     "     FFT 'z'    Pred 'z'   Phase   Centroid  Purity\n"
                     "Cand   Harm  Sigma    Loc Pow     Power       (bin)           (bin)          "
                     " (bins)     (bins)     (rad)   (0-1)     <p> = 1\n"
                     "------\n");
    Lists lists = {search->fourier, qn_search_duration_s(search), g_string_new(HEADING), harmonics,
                   g_byte_array_new()};
    for (guint i = 0; i < hits->len; i++) {
        const QnCandidate *hit = &g_array_index(hits, QnCandidate, i);
        add_candidate(&lists, hit,
                      &g_array_index(detections->measured, QnMeasurement, hit->target));
    }
    QnRecording header = qn_epoch_of_series(search->observation, trial);
    header.sample_s = search->fourier->sample_s;
    header.stretches = NULL;
    const uint64_t samples = search->fourier->samples;
    GBytes *inf = qn_presto_inf(&header, paths[INF],
                                (QnSeriesShape){qn_trial_dm(search->observation, trial), samples,
                                                samples, 0, search->resampling});
    g_string_append_printf(lists.sums, "%s\n\n%.*s", harmonics->str, (int)g_bytes_get_size(inf),
                           (const char *)g_bytes_get_data(inf, NULL));
    qn_outcome_add(outcome, paths[LIST], g_string_free_to_bytes(lists.sums));
    qn_outcome_add(outcome, paths[CAND], g_byte_array_free_to_bytes(lists.records));
    qn_outcome_add(outcome, paths[INF], inf);
}

gboolean qn_accel_add(const QnDetections *detections, const GArray *candidates, const char *folder,
                      QnOutcome *outcome, GError **error)
{
    const QnSearch *search = detections->search;
    if (!folder)
        return TRUE;
    g_auto(QnTargets) targets = qn_targets_of(detections);
    g_autofree gboolean *is_listed = g_new0(gboolean, targets.signals->len + 1);
    for (guint i = 0; i < candidates->len; i++) {
        const QnCandidate *candidate = &g_array_index(candidates, QnCandidate, i);
        is_listed[candidate->best.zone] = candidate->numerator == 0;
    }
    const int decimals = qn_dm_decimals(search->observation);
    gboolean ok = qn_folder_make(search->observation->rt, folder, error);
    for (guint trial = 0, at = 0; ok && trial < search->observation->dms->len; trial++) {
        g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
        const QnDetection *list = (const QnDetection *)targets.list->data;
        for (; at < targets.list->len && list[at].trial == trial; at++) {
            const QnMeasurement *measurement =
                &g_array_index(detections->measured, QnMeasurement, at);
            QnCandidate hit = qn_fourier_candidate(search->fourier, &list[at],
                                                   (QnOffset){measurement->r, measurement->z},
                                                   measurement->power);
            hit.target = at;
            if (is_listed[list[at].zone] && list[at].score > 0)
                g_array_append_val(hits, hit);
        }
        g_array_sort(hits, qn_detection_compare);
        char *paths[FILES];
        for (int file = 0; file < FILES; file++)
            paths[file] = path_of(search, folder, trial, decimals, file);
        if (hits->len > 0)
            add_files(detections, hits, paths, outcome);
        ok = may_be_replaced(paths, error);
        for (int file = CAND; ok && hits->len == 0 && file >= LIST; file--)
            ok = qn_file_remove_unsynced(search->observation->rt, paths[file], error);
        qn_outputs_clear(paths, FILES);
    }
    return ok;
}

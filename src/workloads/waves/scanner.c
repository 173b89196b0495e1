/* scanner.c: the search as a QnScanner, with the host's side of its check. */
#include <math.h>

#include "base/error.h"
#include "workloads/waves/engine.h"
#include "workloads/waves/waves.h"

enum {
    RESCORED_TERMS = 1 << 19, /* SFTs times finds, at a check. */
    LEAST_RESCORED = 16,
};

static const QnWavesParams *params_of(const QnScan *scan)
{
    return (const QnWavesParams *)scan;
}

/* Errors add to the root of 2F, which is an amplitude. */
static double discrepancy(const QnDetection *detection, double two_f)
{
    return fabs(sqrt(fmax(detection->score, 0)) - sqrt(fmax(two_f, 0))) -
           3e-3 * sqrt(fmax(two_f, 0));
}

/* Resampling differs from demodulation, and more so beside a loud line. So the find that differs
 * most is held to the host's own resampling. */
static gboolean rescore(const QnScan *scan, const GArray *detections, GError **error)
{
    const QnWavesGrid *grid = &params_of(scan)->grid;
    const QnWavesData *data = grid->data;
    const QnDetection *worst = NULL;
    double two_f = 0;
    for (guint i = 0; i < MIN(detections->len, LEAST_RESCORED + RESCORED_TERMS / data->count);
         i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        const double own = qn_two_f_as_scanned(grid, detection->place, detection->trial);
        if (!worst || discrepancy(detection, own) > discrepancy(worst, two_f)) {
            worst = detection;
            two_f = own;
        }
    }
    if (!worst)
        return TRUE;
    if (grid->method == QN_RESAMPLING)
        two_f = qn_two_f_resampled(grid, worst->place, worst->trial);
    return discrepancy(worst, two_f) < 0.02 + 3e-4 * data->loudest * sqrt((double)data->count) ||
           qn_fail(error, QN_ERROR_CHECK, "it gives 2F = %.6g at %.9g Hz, and the host %.6g",
                   worst->score, qn_waves_template(grid, worst->place, worst->trial).of[0], two_f);
}

static void refine(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record)
{
    (void)rt;
    const QnSpin spin =
        qn_waves_template(&params_of(scan)->grid, detection->place, detection->trial);
    *(QnWavesCandidate *)record =
        (QnWavesCandidate){qn_two_f(&params_of(scan)->data, &spin), spin, detection->score};
}

static double score_again(const QnScan *scan, const void *record)
{
    return qn_two_f(&params_of(scan)->data, &((const QnWavesCandidate *)record)->spin).joint;
}

static uint32_t bins_in(const QnScan *scan, uint64_t row)
{
    return qn_waves_bins_in(&params_of(scan)->grid, row);
}

static const QnEncoding CANDIDATE_ENCODING =
    QN_ENCODING(QnWavesCandidate, QN_MEMBER(QnWavesCandidate, two_f.joint, 8),
                QN_MEMBER(QnWavesCandidate, two_f.of_detector, 24),
                QN_MEMBER(QnWavesCandidate, spin.of, 24), QN_MEMBER(QnWavesCandidate, scanned, 8));

const QnScanner qn_waves_scanner = {
    .bins_in = bins_in,
    .bytes_for = qn_waves_bytes_for,
    .useful_lines = qn_waves_useful_lines,
    .open = qn_waves_open,
    .run = qn_waves_run,
    .close = qn_waves_close,
    .find_planted = qn_waves_find_planted,
    .rescore = rescore,
    .record = &CANDIDATE_ENCODING,
    .refine = refine,
    .score_again = score_again,
    .report = qn_waves_report,
};

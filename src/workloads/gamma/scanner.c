/* scanner.c: the blind search as a QnScanner, with the host's side of its check. */
#include <math.h>

#include "base/error.h"
#include "workloads/gamma/encodings.h"
#include "workloads/gamma/engine.h"
#include "workloads/gamma/follow.h"
#include "workloads/gamma/gamma.h"

enum {
    RESCORED = 8, /* Of the best new finds at a check, and as many others. */
};

/* Fermi's orbit gives a pulsar sidebands at multiples of 1.75e-4 Hz. */
static const double SIDEBANDS_HZ = 6e-4;

static const QnGammaParams *params_of(const QnScan *scan)
{
    return (const QnGammaParams *)scan;
}

static QnModel template_of(const QnScan *scan, const QnDetection *detection)
{
    return qn_gamma_template(&params_of(scan)->grid, detection->place, detection->trial);
}

static gboolean rescore(const QnScan *scan, const GArray *detections, GError **error)
{
    const QnPhotonPairs *pairs = params_of(scan)->grid.pairs;
    for (guint i = 0; i < MIN(detections->len, 2 * RESCORED); i++) {
        const QnDetection *detection = &g_array_index(
            detections, QnDetection, i < RESCORED ? i : g_random_int() % detections->len);
        const QnModel model = template_of(scan, detection);
        const double exact = qn_semicoherent(pairs, &model);
        /* The spreading's error grows with the power at 0 Hz. */
        if (!(fabs(detection->score - exact) <=
              0.05 + 0.005 * fabs(exact) + 1e-3 * pairs->greatest))
            return qn_fail(error, QN_ERROR_CHECK, "it gives S = %.4g at %.9g Hz, and the host %.4g",
                           detection->score, model.of[QN_FREQ], exact);
    }
    return TRUE;
}

static gboolean may_share_a_pulsar(double freq, double other, double step)
{
    for (int harmonic = 1; harmonic <= QN_HARMONICS; harmonic++) {
        if (fabs(remainder(freq, other / harmonic)) < 2 * step * (1 + freq / other))
            return TRUE;
    }
    return FALSE;
}

/* The best that are no sideband of a better one. A sharp pulsar has harmonics enough to take every
 * place, so a find that may be one is followed as a spare. */
static void choose(const QnScan *scan, GArray *detections)
{
    const QnGammaParams *params = params_of(scan);
    const double step = params->grid.freq.step;
    QnDetection *list = (QnDetection *)detections->data;
    guint chosen = 0;
    guint spares = 0;
    for (guint i = 0; i < detections->len && chosen - spares < params->followed; i++) {
        const double freq = template_of(scan, &list[i]).of[QN_FREQ];
        gboolean is_sideband = FALSE;
        gboolean is_spare = FALSE;
        for (guint better = 0; better < chosen && !is_sideband; better++) {
            const double other = template_of(scan, &list[better]).of[QN_FREQ];
            is_sideband = fabs(other - freq) <= fmax(SIDEBANDS_HZ, 4 * step);
            is_spare =
                is_spare || (spares < QN_GAMMA_SPARES && may_share_a_pulsar(freq, other, step));
        }
        if (!is_sideband) {
            list[chosen++] = list[i];
            spares += is_spare;
        }
    }
    g_array_set_size(detections, chosen);
}

static void refine(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record)
{
    const QnGammaParams *params = params_of(scan);
    *(QnPulsar *)record =
        qn_follow_up(&params->grid, &params->box, template_of(scan, detection), rt);
}

static double score_again(const QnScan *scan, const void *record)
{
    return qn_pulsation_of(&((const QnPulsar *)record)->model, &params_of(scan)->photons).h;
}

static uint32_t bins_in(const QnScan *scan, uint64_t row)
{
    return qn_gamma_bins_in(&params_of(scan)->grid, row);
}

const QnScanner qn_gamma_scanner = {
    .bins_in = bins_in,
    .bytes_for = qn_gamma_bytes_for,
    .useful_lines = qn_gamma_useful_lines,
    .open = qn_gamma_open,
    .run = qn_gamma_run,
    .close = qn_gamma_close,
    .find_planted = qn_gamma_find_planted,
    .rescore = rescore,
    .choose = choose,
    .record = &qn_pulsar_encoding,
    .refine = refine,
    .score_again = score_again,
    .report = qn_gamma_report,
};

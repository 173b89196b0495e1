#include "workloads/radio/fourier/checks.h"

#include <math.h>

#include "base/error.h"
#include "base/host_fft.h"
#include "workloads/radio/fourier/reference.h"
#include "workloads/radio/planted.h"

/* A planted pulsar of fewer turns may be taken for red noise. */
static const double FEWEST_TURNS = 100;
/* The share of its power that the grid and the knee leave it at the least. */
static const double SURE_SHARE = 0.2;

/* The planted pulsar is in the middle of the highest stage that has any column. */
static QnFourierPoint planted_point(const QnFourierPlan *plan)
{
    uint32_t stage = plan->n_stages - 1;
    while (plan->stages[stage].first == plan->stages[stage].end)
        stage--;
    const uint32_t column = (plan->stages[stage].first + plan->stages[stage].end - 1) / 2;
    return (QnFourierPoint){column, 0, stage, 1U << stage, 1};
}

gboolean qn_fourier_plant(const QnFourier *fourier, QnRow room, double snr, QnDetection *best,
                          GError **error)
{
    const QnFourierPlan *plan = fourier->plan;
    const QnFourierPoint point = planted_point(plan);
    const double period = plan->length / qn_fourier_fundamental(point).r;
    const double share = 0.5 / point.harmonics;
    const QnRecipe recipe = qn_planted_pulses(
        period, share * period, snr * QN_PLANTED_NOISE / sqrt(share * (1 - share) * plan->samples));
    const uint32_t stratum = point.column / QN_FOURIER_STRATUM;
    *best = (QnDetection){0};
    return qn_tools_make(fourier->tools, &recipe, 0, plan->samples, room, error) &&
           qn_spectrum_make(fourier->spectrum, room, error) &&
           qn_plane_search(fourier->plane, fourier->spectrum, stratum, stratum + 1, 0, error) &&
           qn_plane_collect(fourier->plane, 1, 0, &(QnSink){qn_keep_best, best, 0}, error);
}

gboolean qn_fourier_finds_planted(const QnFourier *fourier, QnRow room, GError **error)
{
    const QnFourierPoint point = planted_point(fourier->plan);
    const double turns = qn_fourier_fundamental(point).r;
    QnDetection best;
    if (!qn_fourier_plant(fourier, room, QN_PLANTED_SNR, &best, error) ||
        (best.score > 0 && !qn_fourier_rescore(fourier, &best, error)))
        return FALSE;
    const double sure_power = SURE_SHARE * QN_PLANTED_SNR * QN_PLANTED_SNR / 2 + point.harmonics;
    return turns < FEWEST_TURNS || fourier->plan->stages[point.stage].threshold > sure_power ||
           (best.score > 0 &&
            fabs(qn_fourier_fundamental(qn_fourier_point(&best)).r - turns) < 2) ||
           qn_fail(error, QN_ERROR_CHECK, "it missed a planted pulsar");
}

gboolean qn_fourier_rescore(const QnFourier *fourier, const QnDetection *detection, GError **error)
{
    const QnFourierPlan *plan = fourier->plan;
    const QnFourierPoint point = qn_fourier_point(detection);
    QnBins blocks[QN_FOURIER_MOST_HARMONICS];
    for (uint32_t i = 0; i < point.harmonics; i++) {
        const uint32_t block = (uint32_t)qn_fourier_harmonic(point, i + 1).r / plan->step;
        blocks[i] = (QnBins){(int32_t)(block * plan->step - plan->margin), QN_FOURIER_BLOCK};
    }
    g_autofree float complex *bins =
        qn_spectrum_read(fourier->spectrum, blocks, point.harmonics, error);
    if (!bins)
        return FALSE;
    g_autofree double complex *roots = qn_host_fft_roots(QN_FOURIER_BLOCK);
    double power = 0;
    for (size_t i = 0; i < point.harmonics; i++) {
        QnOffset at = qn_fourier_harmonic(point, (uint32_t)i + 1);
        at.r -= blocks[i].first;
        power += qn_block_power(bins + i * QN_FOURIER_BLOCK, at, roots);
    }
    const double snr = qn_fourier_snr(point.harmonics, power);
    const double score = qn_fourier_score(plan, point.stage, power);
    return (fabs(detection->snr - snr) <= 0.01 * snr &&
            fabs(detection->score - score) <= 0.01 * power) ||
           qn_fail(error, QN_ERROR_CHECK, "%.9g Hz has an S/N of %.3f, and %.3f on the host",
                   qn_fourier_hz(plan, qn_fourier_fundamental(point)), detection->snr, snr);
}

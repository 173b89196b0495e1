#include "workloads/radio/fourier/plan.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "search/tails.h"

static const double USUAL_TOP_HZ = 10000;
static const double Z_A_TRIAL = 6.95; /* Templates so far apart count as independent. */

enum {
    FEWEST_SAMPLES = 1024,
    MOST_SAMPLES = 1 << 28,
    MOST_ODD_PART = 4096, /* Of a length. The transform is quick if the rest is a power of two. */
    LOWEST_BIN = 8,
    TAIL = 24, /* The bins by which a margin exceeds half of the largest z. */
    NARROWEST = 8,
    LEAST_WIDEST = 2048,
    WIDTHS_OF_Z = 10, /* So a signal fills at most a tenth of a stretch. */
    KEPT_IN_ALL = 8192,
    LEAST_KEPT = 8,
    MOST_KEPT = 64,
};

uint64_t qn_smooth_length(uint64_t samples, uint64_t unit)
{
    uint64_t best = UINT64_MAX;
    for (uint64_t sevens = unit; sevens < best; sevens *= 7) {
        for (uint64_t fives = sevens; fives < best; fives *= 5) {
            for (uint64_t threes = fives; threes < best; threes *= 3) {
                uint64_t length = threes;
                while (length < samples)
                    length *= 2;
                best = MIN(best, length);
            }
        }
    }
    return best;
}

double qn_fourier_top_hz(const QnFourierRequest *request)
{
    return fmin(request->high_hz * request->harmonics, fmax(USUAL_TOP_HZ, request->high_hz));
}

static double padded_s(const QnFourierPlan *plan)
{
    return plan->length * plan->sample_s;
}

/* Stretches grow by half, as red noise is steep, until they are as wide as is useful. */
static GArray *edges_of(const QnFourierPlan *plan)
{
    const uint32_t widest = MAX(LEAST_WIDEST, WIDTHS_OF_Z * 2 * plan->rows);
    const uint32_t bins = plan->length / 2;
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t edge = QN_FOURIER_FIRST_BIN, width = NARROWEST; edge + width / 2 < bins;
         edge += width) {
        g_array_append_val(edges, edge);
        width = CLAMP(edge / 2, NARROWEST, widest);
    }
    return g_array_append_val(edges, bins);
}

/* The count of trials is PRESTO's, times the DMs. */
static QnFourierStage stage_of(const QnFourierPlan *plan, uint32_t harmonics, uint32_t dms)
{
    const QnFourierRequest *request = &plan->request;
    const double low = fmax(request->low_hz * padded_s(plan), LOWEST_BIN) * harmonics;
    const double high = fmin(request->high_hz * harmonics, qn_fourier_top_hz(request));
    const double end = fmin(floor(2 * high * padded_s(plan)) + 1, plan->length - 1);
    const double first = fmin(ceil(2 * low), end);
    const double of_z = plan->rows > 1 ? 2 * plan->rows * 2 / Z_A_TRIAL : 1;
    const double log_trials = log(fmax((end - first) / 2 / harmonics, 1) * fmax(of_z, 1) * dms);
    const double threshold =
        qn_power_with_tail(harmonics, qn_log_normal_tail(request->least_sigma) - log_trials);
    return (QnFourierStage){(uint32_t)first, (uint32_t)end, (float)threshold, (float)log_trials};
}

QnFourierPlan *qn_fourier_plan_new(const QnFourierRequest *request, uint64_t samples,
                                   double sample_s, uint32_t dms, GError **error)
{
    if (samples < FEWEST_SAMPLES || samples > MOST_SAMPLES) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "the series have %" PRIu64 " samples, and a Fourier search takes %d to %d",
                     samples, FEWEST_SAMPLES, MOST_SAMPLES);
        return NULL;
    }
    uint64_t unit = 2;
    while (unit * MOST_ODD_PART < samples)
        unit *= 2;
    g_autoptr(QnFourierPlan) plan = g_new(QnFourierPlan, 1);
    *plan = (QnFourierPlan){*request, sample_s, (uint32_t)samples,
                            .length = (uint32_t)qn_smooth_length(samples, unit)};
    plan->rows =
        (uint32_t)ceil(request->zmax * pow((double)plan->length / plan->samples, 2) / 2) + 1;
    plan->margin = (uint32_t)qn_round_up(plan->rows - 1 + TAIL, 16);
    plan->step = QN_FOURIER_BLOCK - 2 * plan->margin;
    plan->edges = edges_of(plan);
    for (; 1U << plan->n_stages <= request->harmonics; plan->n_stages++) {
        plan->stages[plan->n_stages] = stage_of(plan, 1U << plan->n_stages, dms);
        plan->columns = MAX(plan->columns, plan->stages[plan->n_stages].end);
    }
    plan->strata = (plan->columns + QN_FOURIER_STRATUM - 1) / QN_FOURIER_STRATUM;
    plan->kept = CLAMP(KEPT_IN_ALL / MAX(plan->strata, 1), LEAST_KEPT, MOST_KEPT);
    if (plan->stages[0].first < plan->stages[0].end)
        return g_steal_pointer(&plan);
    qn_error_set(error, QN_ERROR_INPUT,
                 "--freq: the search from %g to %g Hz is empty; these series hold %.4g to %.6g Hz",
                 request->low_hz, request->high_hz, LOWEST_BIN / padded_s(plan), 0.5 / sample_s);
    return NULL;
}

void qn_fourier_plan_free(QnFourierPlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->edges);
    g_free(plan);
}

QnFourierPoint qn_fourier_point(const QnDetection *detection)
{
    const uint32_t stage = detection->detail % 8;
    return (QnFourierPoint){(uint32_t)detection->place, detection->detail / 16U, stage, 1U << stage,
                            detection->detail & 8 ? -1 : 1};
}

gboolean qn_fourier_has(const QnFourierPlan *plan, const QnDetection *detection)
{
    const QnFourierPoint point = qn_fourier_point(detection);
    return point.stage < plan->n_stages && point.row < plan->rows &&
           detection->place >= plan->stages[point.stage].first &&
           detection->place < plan->stages[point.stage].end;
}

QnOffset qn_fourier_fundamental(QnFourierPoint point)
{
    return (QnOffset){point.column / 2.0 / point.harmonics,
                      point.sign * 2.0 * point.row / point.harmonics};
}

QnOffset qn_fourier_harmonic(QnFourierPoint point, uint32_t h)
{
    return (QnOffset){qn_fourier_fraction(point.column, h, point.harmonics) / 2.0,
                      point.sign * 2.0 * qn_fourier_fraction(point.row, h, point.harmonics)};
}

double qn_fourier_score(const QnFourierPlan *plan, uint32_t stage, double power)
{
    return -qn_log_power_tail(1U << stage, power) - plan->stages[stage].log_trials;
}

double qn_fourier_snr(uint32_t harmonics, double power)
{
    return sqrt(2 * fmax(power - harmonics, 0));
}

double qn_fourier_hz(const QnFourierPlan *plan, QnOffset at)
{
    return (at.r + at.z * ((double)plan->samples / plan->length - 1) / 2) / padded_s(plan);
}

double qn_fourier_fdot(const QnFourierPlan *plan, QnOffset at)
{
    return at.z / padded_s(plan) / padded_s(plan);
}

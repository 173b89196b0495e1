#include "workloads/radio/boxcar_plan.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"

/* As kernels/radio_boxcars.cl has them. */
static const double CLIPPED_SIGMA = 0.9866;
static const double CANCELLED = 1e-6;
static const double DROPOUT = 1e-3;
static const double FADED = 0.7;
static const double LEAST_NOISE = 0.8;
static const double CHANCE = 7;
static const double WIDE_PULSE = 3.5;
static const double CLIPPED_PULSE = 4;

enum {
    MOST_SUMS = 256,
    LEAST_SUMS = 8,
    WARY_ROUNDS = 3,
    RUNS = 320, /* Wide pulses are looked for in so many runs of 16 samples. */
};

void qn_boxcar_plan_settle(QnBoxcarPlan *plan, const QnObservation *observation)
{
    const gboolean is_power = observation->head->kind == QN_VOLTAGES;
    plan->order = observation->power_order;
    plan->typical_power = observation->typical_power;
    plan->block = is_power && observation->head->channels == 1
                      ? 1 << 16
                      : MAX(4096, 8U << g_bit_storage(MAX(plan->widest, 1) - 1));
    plan->cell = is_power ? 256 : 64;
    plan->kept = is_power ? 4 : 64;
    plan->is_wary = observation->cleaning.is_auto && !is_power;
}

QnWindow qn_boxcar_window(const QnBoxcarPlan *plan, uint64_t start, uint64_t samples)
{
    const uint64_t length = plan->block + plan->widest;
    const uint64_t end = MIN(start / plan->block * plan->block + length, samples);
    return (QnWindow){end - MIN(end, length), MIN(end, length)};
}

static double from_middle(size_t index, size_t count)
{
    const size_t middle = count / 2;
    return (double)index - (double)middle;
}

static double rest_at(const QnBaseline *line, const float *window, size_t count, size_t index)
{
    return window[index] - line->level - line->slope * from_middle(index, count);
}

static gboolean is_in_run(const float *window, size_t count, size_t index)
{
    return window[index] == window[MAX(index, 1) - 1] &&
           window[index] == window[MIN(index + 1, count - 1)];
}

/* In deviations of a sample. */
static double sum_from(const QnBoxcarPlan *plan, const QnBaseline *line, const float *window,
                       size_t count, size_t start, size_t width)
{
    double sum = 0;
    for (size_t i = start; i < MIN(start + width, count); i++) {
        const double height = rest_at(line, window, count, i) * line->scale;
        sum += plan->is_wary && is_in_run(window, count, i) && height < CLIPPED_PULSE ? 0 : height;
    }
    return sum;
}

/* The excess counts in full once it is twice what chance could explain. */
static double redness(const QnBoxcarPlan *plan, const QnBaseline *line, const float *window,
                      QnWindow place, size_t width)
{
    const size_t before = plan->prelude - MIN(plan->prelude, place.first);
    const size_t early = 8 * before <= 7 * place.count ? before : 0;
    float sums[MOST_SUMS];
    size_t taken = 0;
    for (size_t i = (early + width - 1) / width; i < MIN(place.count, 16 * MOST_SUMS) / width;
         i++) {
        sums[taken] = (float)sum_from(plan, line, window, place.count, i * width, width);
        taken += sums[taken] != 0 ? 1 : 0;
    }
    const double excess = pow(qn_robust_sigma(sums, taken, 0), 2) / (double)width - 1;
    return taken < LEAST_SUMS ? 0
                              : fmax(fmin(excess, 2 * (excess - CHANCE / sqrt((double)taken))), 0);
}

/* Marks the runs that lie in a wide pulse. Returns whether there are any. */
static gboolean mark_pulses(const QnBoxcarPlan *plan, const QnBaseline *line, const float *window,
                            size_t count, gboolean *is_in_pulse)
{
    gboolean has_any = FALSE;
    for (size_t run = 0; run < RUNS; run++) {
        if (fabs(sum_from(plan, line, window, count, 16 * run, 16)) >
                WIDE_PULSE * 4 * sqrt(1 + line->red_16) ||
            fabs(sum_from(plan, line, window, count, run / 4 * 64, 64)) >
                WIDE_PULSE * 8 * sqrt(1 + fmax(line->red_16, line->red_64)))
            has_any = is_in_pulse[run] = TRUE;
    }
    return has_any;
}

/* One round of a fit to the samples near the line. Returns their deviation. */
static double fit(const QnBoxcarPlan *plan, QnBaseline *line, const float *window, size_t count,
                  const gboolean *is_in_pulse, int round, double sigma)
{
    double sums[6] = {0};
    for (size_t i = 0; i < count; i++) {
        const double u = from_middle(i, count);
        const double rest = rest_at(line, window, count, i);
        const double terms[] = {1, rest, u, u * u, u * rest, rest * rest};
        const gboolean is_left_out =
            plan->order ? window[i] <= DROPOUT * plan->typical_power
                        : is_in_run(window, count, i) || (i / 16 < RUNS && is_in_pulse[i / 16]);
        for (size_t k = 0; !is_left_out && fabs(rest) <= (plan->order ? 12 : 3) * sigma && k < 6;
             k++)
            sums[k] += terms[k];
    }
    const double n = fmax(sums[0], 1);
    const double mean = sums[1] / n;
    const double mean_u = sums[2] / n;
    const double spread = sums[3] / n - mean_u * mean_u;
    const double joint = sums[4] / n - mean_u * mean;
    const double tilt = round > 0 && spread > 0 && 2 * n > (double)count ? joint / spread : 0;
    line->level += mean - tilt * mean_u;
    line->slope += tilt;
    if (8 * n <= (double)count)
        return 0;
    return plan->order
               ? line->level / sqrt(plan->order)
               : sqrt(fmax(sums[5] / n - mean * mean - tilt * joint, CANCELLED * sums[5] / n)) /
                     (round ? CLIPPED_SIGMA : 1);
}

static double scale_of(const QnBoxcarPlan *plan, const QnBaseline *line, double sigma)
{
    return sigma > 1e-6 * fabs(line->level) + 1e-18
               ? 1 / fmax(sigma, LEAST_NOISE * plan->known_sigma)
               : 0;
}

QnBaseline qn_baseline_fit(const QnBoxcarPlan *plan, const float *window, QnWindow place)
{
    const size_t count = place.count;
    QnBaseline line = {.level = window[0]};
    gboolean is_in_pulse[RUNS] = {0};
    double sigma = INFINITY;
    for (int round = 0; round < (plan->order ? 2 : plan->is_wary ? 2 * WARY_ROUNDS : 5); round++) {
        sigma = fit(plan, &line, window, count, is_in_pulse, round, sigma);
        if (plan->is_wary && round % WARY_ROUNDS == WARY_ROUNDS - 1) {
            line.scale = scale_of(plan, &line, sigma);
            line.red_16 = redness(plan, &line, window, place, 16);
            line.red_64 = redness(plan, &line, window, place, 64);
            if (!mark_pulses(plan, &line, window, count, is_in_pulse))
                break;
        }
    }
    const double drop = fabs(line.slope * from_middle(0, count));
    if (plan->typical_power > 0 &&
        (sigma <= 0 || line.level - drop < FADED * plan->typical_power)) {
        line.level = fmax(line.level + drop, plan->typical_power);
        line.slope = 0;
        sigma = plan->order ? line.level / sqrt(plan->order) : fmax(sigma, plan->known_sigma);
    }
    if (plan->is_wary && sigma <= 0 && plan->known_sigma > 0) {
        line = (QnBaseline){0};
        sigma = plan->known_sigma;
    }
    line.scale = scale_of(plan, &line, sigma);
    line.rounding = 3e-7 * fabs(line.level) * line.scale;
    for (size_t i = 0; i < count; i++)
        line.rounding += 3e-6 * fabs(rest_at(&line, window, count, i)) * line.scale;
    return line;
}

/* Red noise grows with the width as a random walk's does. */
double qn_boxcar_snr(const QnBoxcarPlan *plan, const QnBaseline *line, const float *window,
                     size_t count, size_t start, uint32_t width)
{
    const double excess =
        width < 16 ? line->red_16 * width / 16
                   : line->red_16 + fmax(line->red_64 - line->red_16, 0) * (width - 16) / 48;
    return sum_from(plan, line, window, count, start, width) / sqrt(width * (1 + excess));
}

double qn_boxcar_significance(const QnBoxcarPlan *plan, double snr, uint32_t width)
{
    const double order = plan->order * width;
    return plan->order ? sqrt(2 * order * (snr / sqrt(order) - log1p(snr / sqrt(order)))) +
                             1 / (3 * sqrt(order))
                       : snr;
}

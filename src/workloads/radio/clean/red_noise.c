/* red_noise.c: finds and follows a slow drift that all channels share, or those of a band. */
#include <math.h>

#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/surroundings.h"

static const double RED = 2.5; /* The least variance of a change, in units of the white noise's. */
static const double MEDIAN_NOISE = 1.4; /* A part is a median, with so much more variance. */
static const double SHORTEST_TIME = 2;

enum {
    SHORT_LAG = 4, /* These three count parts. */
    LONG_LAG = 12,
    LONGEST_LAG = 48,
    LEAST_PAIRS = 12,
    MOST_RUNS = 32, /* The rough baseline has at most so many medians in a stretch. */
    CELLS = 16,     /* A median of the rough baseline is taken over so many means. */
};

/* The robust variance of the change over `lag` parts; infinite if it cannot be told. */
static double change_over(const float *parts, size_t count, size_t lag, float *scratch)
{
    size_t pairs = 0;
    for (size_t i = lag; i < count; i++) {
        scratch[pairs] = parts[i] - parts[i - lag];
        pairs += isnan(scratch[pairs]) ? 0 : 1;
    }
    const double sigma = qn_robust_sigma(scratch, pairs, 0);
    return pairs >= LEAST_PAIRS ? sigma * sigma : INFINITY;
}

/* A bright pulsar also changes the level, but comes back to it after a period. So a walk must show
 * at every long lag. */
double qn_red_noise_time(const float *parts, size_t count, size_t run, double sigma)
{
    g_autofree float *scratch = g_new(float, count);
    const double white = 2 * MEDIAN_NOISE * sigma * sigma / (double)run;
    double least = INFINITY;
    for (size_t lag = LONG_LAG; lag <= LONGEST_LAG && least > RED * white; lag++)
        least = fmin(least, change_over(parts, count, lag, scratch));
    if (!(least > RED * white) || isinf(least))
        return 0;
    /* Drifts with more power at short times than a walk has need the shorter time. */
    const double rise = fmax((least - white) / LONG_LAG,
                             (change_over(parts, count, SHORT_LAG, scratch) - white) / SHORT_LAG);
    return isinf(rise) ? 0 : fmax(sigma * sqrt((double)run / rise), SHORTEST_TIME);
}

static size_t power_of_two_below(double limit, size_t most)
{
    size_t power = 1;
    while (2 * (double)power <= limit && power < most)
        power *= 2;
    return power;
}

/* Draws lines through the `levels` at the middles of the runs. */
static void interpolate(QnSurroundings *around, const double *levels, size_t run)
{
    const size_t runs = around->length / run;
    const double each = 1 / (double)run;
    for (size_t i = 0; i < runs; i++) {
        const double before = levels[i] - levels[MAX(i, 1) - 1];
        const double after = levels[MIN(i + 1, runs - 1)] - levels[i];
        for (size_t k = 0; k < run; k++) {
            const double u = ((double)k + 0.5) * each - 0.5;
            around->baseline[i * run + k] = (float)(levels[i] + u * (u < 0 ? before : after));
        }
    }
}

void qn_red_noise_guess(QnSurroundings *around, double time)
{
    const double wanted = fmax(4 * time, (double)around->plan->stretch / MOST_RUNS);
    const size_t cell = power_of_two_below(wanted / CELLS, around->plan->stretch / CELLS);
    const size_t runs = around->length / (CELLS * cell);
    g_autofree double *levels = g_new(double, runs);
    for (size_t run = 0; run < runs; run++) {
        float means[CELLS];
        size_t count = 0;
        for (size_t i = 0; i < CELLS; i++) {
            double sum = 0;
            const double present =
                qn_surroundings_add_up(around, (run * CELLS + i) * cell, cell, NULL, &sum);
            if (present > 0)
                means[count++] = (float)(sum / present);
        }
        levels[run] = count ? qn_middle_value(means, count) : NAN;
    }
    /* A run with no data takes a neighbour's level, so that it does not bend that one's line. */
    for (size_t run = 1; run < runs; run++)
        levels[run] = isnan(levels[run]) ? levels[run - 1] : levels[run];
    for (size_t run = runs; run-- > 0;)
        levels[run] = !isnan(levels[run]) ? levels[run] : run + 1 < runs ? levels[run + 1] : 0;
    interpolate(around, levels, CELLS * cell);
}

/* Whittaker's smoother, on runs of samples: it minimises the squared distances from the data plus
 * `stiffness` times the squared steps. Its equations are tridiagonal. */
void qn_red_noise_fit(QnSurroundings *around, double time, const uint8_t *is_event)
{
    const size_t run = power_of_two_below(time / 2, around->plan->stretch);
    const size_t runs = around->length / run;
    const double stiffness = time * time / (double)run * around->rows;
    g_autofree double *levels = g_new(double, runs);
    g_autofree double *pulls = g_new(double, runs);
    for (size_t i = 0; i < runs; i++) {
        double sum = 0;
        double weight =
            1e-9 * stiffness + qn_surroundings_add_up(around, i * run, run, is_event, &sum);
        weight += i > 0 ? stiffness * (1 - pulls[i - 1]) : 0;
        weight += i + 1 < runs ? stiffness : 0;
        pulls[i] = stiffness / weight;
        levels[i] = (sum + (i > 0 ? stiffness * levels[i - 1] : 0)) / weight;
    }
    for (size_t i = runs; i-- > 1;)
        levels[i - 1] += pulls[i - 1] * levels[i];
    interpolate(around, levels, run);
}

void qn_red_noise_fit_bands(QnSurroundings *around, const uint8_t *is_event, float *common)
{
    const QnCleanPlan *plan = around->plan;
    for (uint32_t band = 0; band < plan->bands; band++) {
        const double time = around->history->drift_times[band];
        if (time == 0)
            continue;
        g_autofree float *of_times = g_new(float, 3 * around->length);
        QnSurroundings own = {plan,
                              .length = around->length,
                              .rows = qn_band_start(plan, band + 1) - qn_band_start(plan, band),
                              .counts = of_times,
                              .excess = of_times + around->length,
                              .baseline = of_times + 2 * around->length};
        qn_surroundings_band(around, band, 0, own.length, own.counts, own.excess);
        qn_red_noise_fit(&own, time, is_event);
        for (size_t t = plan->stretch; t < 2 * (size_t)plan->stretch; t++) {
            common[(size_t)band * plan->stretch + t - plan->stretch] += own.baseline[t];
            around->excess[t] -= own.baseline[t] * own.counts[t];
        }
    }
}

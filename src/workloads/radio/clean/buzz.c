/* buzz.c: strong mains or a radar's pulses fill so much of the time that they pass for noise. So do
 * the pulses of a bright pulsar, but those come at other times in each band. */
#include <math.h>

#include "base/random.h"
#include "workloads/radio/clean/surroundings.h"

/* The noise of sums outside the events, in units of white noise, from which some of the mean is
 * taken, and from which all of it is. With no ramp, stretches near the limit would take turns, and
 * the pulses of one would stand out beside the next. Many events leave less of the noise. */
static const double BUZZING[2][2] = {{1.25, 1.7}, {1.05, 1.15}};
static const double SHARED = 0.7; /* What one profile must explain of the bands' excess power. */

enum {
    LEAST_SUMS = 32,
    MANY_EVENTS = 16, /* In a stretch. */
};

/* Returns the noise of the noisiest width of sums, as that of one sample. */
static double loudest_noise(const QnSurroundings *around, const uint8_t *is_event, size_t *found)
{
    const size_t stretch = around->plan->stretch;
    g_autofree float *sums = g_new0(float, stretch);
    double free_times = 0;
    for (size_t t = stretch; t < 2 * stretch; t++) {
        sums[t - stretch] =
            is_event[t] ? 0 : around->excess[t] - around->baseline[t] * around->counts[t];
        free_times += is_event[t] ? 0 : 1;
    }
    double loudest = 0;
    for (size_t width = 2; stretch / width >= LEAST_SUMS; width *= 2) {
        double squares = 0;
        for (size_t i = 0; i < stretch / width; i++) {
            sums[i] = sums[2 * i] + sums[2 * i + 1];
            squares += sums[i] * sums[i];
        }
        *found = squares > loudest ? width : *found;
        loudest = fmax(loudest, squares);
    }
    return sqrt(loudest / fmax(free_times, 1));
}

/* Fills sums[band][run] with the sums of `width` times about the band's mean, and the last row with
 * their totals. */
static void sum_bands(const QnSurroundings *around, const uint8_t *is_event, size_t width,
                      double *sums, double *present)
{
    const QnCleanPlan *plan = around->plan;
    const size_t runs = plan->stretch / width;
    g_autofree float *counts = g_new(float, 2 * (size_t)plan->stretch);
    float *excess = counts + plan->stretch;
    for (uint32_t band = 0; band < plan->bands; band++) {
        qn_surroundings_band(around, band, plan->stretch, plan->stretch, counts, excess);
        for (size_t t = 0; t < plan->stretch; t++) {
            const gboolean is_free = !is_event[plan->stretch + t];
            sums[band * runs + t / width] += is_free ? excess[t] : 0;
            present[band] += is_free ? counts[t] : 0;
        }
        double mean = 0;
        for (size_t run = 0; run < runs; run++)
            mean += sums[band * runs + run] / (double)runs;
        for (size_t run = 0; run < runs; run++)
            sums[plan->bands * runs + run] += sums[band * runs + run] -= mean;
    }
}

static double dot(const double *left, const double *right, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

/* Each band's sums are fitted with the total's. Returns whether that explains them. */
static gboolean find_spectrum(const QnSurroundings *around, const uint8_t *is_event, size_t width,
                              double *spectrum)
{
    const QnCleanPlan *plan = around->plan;
    const size_t runs = plan->stretch / width;
    g_autofree double *sums = g_new0(double, (plan->bands + 1) * runs);
    const double *total = sums + plan->bands * runs;
    double present[QN_MOST_BANDS] = {0};
    sum_bands(around, is_event, width, sums, present);
    double explained = 0;
    double excess = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        const double white = QN_CLEAN_SIGMA * QN_CLEAN_SIGMA * present[band];
        spectrum[band] = dot(sums + band * runs, total, runs);
        explained += pow(spectrum[band], 2) / dot(total, total, runs) - white / plan->bands;
        excess += dot(sums + band * runs, sums + band * runs, runs) - white;
    }
    qn_spectrum_scale(plan, present, spectrum);
    return explained > SHARED * excess;
}

/* The first pass counted the pulses towards the level, so the bands that had them lie low once they
 * are taken. This takes what is left of each band's mean in each block. */
static void level_bands(const QnSurroundings *around, const uint8_t *is_event, float *common)
{
    const QnCleanPlan *plan = around->plan;
    g_autofree float *counts = g_new(float, 2 * (size_t)plan->block);
    float *excess = counts + plan->block;
    for (uint32_t band = 0; band < plan->bands; band++) {
        for (size_t first = plan->stretch; first < 2 * (size_t)plan->stretch;
             first += plan->block) {
            qn_surroundings_band(around, band, first, plan->block, counts, excess);
            double left = 0;
            double present = 0;
            for (size_t t = 0; t < plan->block; t++) {
                if (!is_event[first + t]) {
                    left += excess[t] + (around->baseline[first + t] - common[t]) * counts[t];
                    present += counts[t];
                }
            }
            for (size_t t = 0; t < plan->block; t++)
                *common++ += (float)(left / fmax(present, 1));
        }
    }
}

/* Noise with a variance of 1, which depends only on the place of a time of the stretch in the file.
 */
static double white_at(const QnSurroundings *around, size_t time)
{
    const uint64_t block = around->blocks[time / around->plan->block]->index;
    return sqrt(3) * (0x1p-63 * (double)qn_splitmix(block, time) - 1);
}

/* Taking the mean takes its white noise too, and a burst would then seem brightest at DM 0. So as
 * much noise is put back. */
void qn_buzz_take(const QnSurroundings *around, double sigma, const uint8_t *is_event,
                  size_t events, float *common)
{
    const size_t stretch = around->plan->stretch;
    const gboolean has_many = events >= MANY_EVENTS;
    const double *ramp = BUZZING[has_many];
    size_t width = 1;
    const double noise = loudest_noise(around, is_event, &width) / sigma;
    const double share = fmin((noise - ramp[0]) / (ramp[1] - ramp[0]), 1);
    double spectrum[QN_MOST_BANDS];
    const gboolean buzzes = share > 0 && find_spectrum(around, is_event, width, spectrum);
    for (size_t t = stretch; buzzes && t < 2 * stretch; t++) {
        if (is_event[t] || around->counts[t] == 0)
            continue;
        const double taken =
            share * qn_height_at(around, t) + sqrt(share * (2 - share)) * white_at(around, t) *
                                                  QN_CLEAN_SIGMA / sqrtf(around->counts[t]);
        for (uint32_t band = 0; band < around->plan->bands; band++)
            common[band * stretch + t - stretch] += (float)(spectrum[band] * taken);
    }
    if (buzzes || has_many)
        level_bands(around, is_event, common);
}

/* surroundings.h: a stretch of equalised data between the stretches before and after it, as sums
 * over bands. Values are in the units of a cleaned sample. */
#pragma once

#include "workloads/radio/clean/history.h"

typedef struct {
    const QnCleanPlan *plan;
    const QnHistory *history;                   /* It ends with these blocks. */
    size_t length;                              /* Three stretches. */
    uint32_t rows;                              /* The rows that `counts` and `excess` add up. */
    const QnBlock *blocks[3 * QN_MOST_STRETCH]; /* NULL before the file's start. */
    uint32_t lost[3 * QN_MOST_STRETCH];         /* For each block, the bands that are masked. */
    /* [block][band]: what a sample gets back of its cell's mean. */
    float offsets[3 * QN_MOST_STRETCH * QN_MOST_BANDS];
    /* These three have a value for each time. `excess` includes the offsets, and `baseline` is the
     * red noise in one sample. */
    float *counts, *excess, *baseline;
} QnSurroundings;

static inline gboolean qn_band_is_lost(const QnSurroundings *around, uint32_t band, size_t block)
{
    return !around->blocks[block] || around->lost[block] >> band & 1;
}

static inline uint32_t qn_band_sum(const QnSurroundings *around, uint32_t band, size_t block,
                                   size_t time)
{
    return qn_band_is_lost(around, band, block)
               ? 0
               : around->blocks[block]->sums[(size_t)band * around->plan->block + time];
}

/* Writes how many samples a band has at each time, and their excess above the baseline. */
void qn_surroundings_band(const QnSurroundings *around, uint32_t band, size_t first, size_t count,
                          float *counts, float *excess);

/* The excess of one sample above the baseline. */
static inline double qn_height_at(const QnSurroundings *around, size_t time)
{
    return around->counts[time] > 0
               ? around->excess[time] / around->counts[time] - around->baseline[time]
               : 0;
}

/* Returns how many samples the times have outside events, and sets *sum to their excess. `is_event`
 * may be NULL. */
double qn_surroundings_add_up(const QnSurroundings *around, size_t first, size_t count,
                              const uint8_t *is_event, double *sum);

/* Turns the excess of each band, which has `present` samples, into the factors by which the mean
 * over all bands is taken from each. */
void qn_spectrum_scale(const QnCleanPlan *plan, const double *present, double *spectrum);

/* red_noise.c. Red noise is taken as a random walk. */

/* The samples in which the walk grows as large as the white noise of the mean over the channels;
 * 0 if there is no walk. `parts` has `count` such means, each over `run` samples, or NaN. */
double qn_red_noise_time(const float *parts, size_t count, size_t run, double sigma);
/* A rough baseline, which events shorter than `time` do not move. */
void qn_red_noise_guess(QnSurroundings *around, double time);
/* The likeliest baseline, given the samples that are not `is_event`. */
void qn_red_noise_fit(QnSurroundings *around, double time, const uint8_t *is_event);
/* In the middle stretch, moves the drift of each band that has one of its own from `excess` to
 * common[band][time]. */
void qn_red_noise_fit_bands(QnSurroundings *around, const uint8_t *is_event, float *common);

/* buzz.c */

/* Adds each spectrum's whole mean to common[band][time] of the middle stretch, outside its
 * `events`, if undispersed pulses are too many to be told from noise. `sigma` is qn_white_sigma's.
 */
void qn_buzz_take(const QnSurroundings *around, double sigma, const uint8_t *is_event,
                  size_t events, float *common);

/* undispersed.c */

/* The deviation of the white noise in `excess`. */
double qn_white_sigma(const QnSurroundings *around);
/* Fills common[band][time] of the middle stretch with what to take from each sample of the band:
 * red noise, and events that are not dispersed. NaN masks the samples. */
void qn_undispersed_find(QnSurroundings *around, double sigma, double red_time, float *common);

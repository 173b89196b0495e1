/* surroundings.h: a stretch of equalised data between the stretches before and after it, as sums
 * over bands. Values are in the units of a cleaned sample. */
#pragma once

#include "workloads/radio/clean/plan.h"

typedef struct {
    const QnCleanPlan *plan;
    size_t length;                /* Three stretches. */
    const QnBlock *const *blocks; /* NULL before the file's start. */
    const float *offsets;         /* [block][band]: what a sample gets back of its cell's mean. */
    /* These three have a value for each time. `excess` includes the offsets, and `baseline` is the
     * red noise in one sample. */
    float *counts, *excess, *baseline;
} QnSurroundings;

static inline uint32_t qn_band_sum(const QnSurroundings *around, uint32_t band, size_t block,
                                   size_t time)
{
    const QnBlock *held = around->blocks[block];
    return held ? held->sums[(size_t)band * around->plan->block + time] : 0;
}

/* red_noise.c. Red noise is taken as a random walk that all channels share. */

/* Returns how many samples the times have outside events, and sets *sum to their excess. `is_event`
 * may be NULL. */
double qn_surroundings_add_up(const QnSurroundings *around, size_t first, size_t count,
                              const uint8_t *is_event, double *sum);

/* The samples in which the walk grows as large as the white noise of the mean over the channels;
 * 0 if there is no walk. `parts` has `count` such means, each over `run` samples, or NaN. */
double qn_red_noise_time(const float *parts, size_t count, size_t run, double sigma);
/* A rough baseline, which events shorter than `time` do not move. */
void qn_red_noise_guess(QnSurroundings *around, double time);
/* The likeliest baseline, given the samples that are not `is_event`. */
void qn_red_noise_fit(QnSurroundings *around, double time, const uint8_t *is_event);

/* undispersed.c */

/* The deviation of the white noise in `excess`. */
double qn_white_sigma(const QnSurroundings *around);
/* Fills common[band][time] of the middle stretch with what to take from each sample of the band:
 * red noise, and events that are not dispersed. NaN masks the samples. */
void qn_undispersed_find(QnSurroundings *around, double sigma, double red_time, float *common);

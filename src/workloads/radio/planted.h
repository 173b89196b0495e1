/* planted.h: the made-up signals that the searches' checks must find. */
#pragma once

#include <math.h>

#include "search/top.h"
#include "workloads/radio/files/recording.h"

#define QN_PLANTED_NOISE 209.02 /* The deviation of a made-up series. */
#define QN_PLANTED_SNR 25.0
#define QN_PLANTED_LEAST 6.0 /* The threshold of a search for a planted signal. */
#define QN_DAMAGING_SNR 1e6

/* The period and the width are in samples. */
static inline QnRecipe qn_planted_pulses(double period, double width, double amplitude)
{
    const double step = round(ldexp(1, 32) / period);
    return (QnRecipe){.seed = 1,
                      .step = (uint32_t)step,
                      .width = (uint32_t)(step * width),
                      .amplitude = (float)amplitude};
}

static inline float *qn_planted_on_host(const QnRecipe *recipe, uint64_t first, size_t count)
{
    g_autoptr(QnRecording) recording = qn_synthetic_series(first + count, 1, *recipe);
    float *series = g_new(float, count);
    qn_synthetic_bytes(recording, sizeof *series * first, sizeof *series * count, series);
    return series;
}

/* A sink's function, whose data is the best QnDetection so far. */
static inline void qn_keep_best(void *best, QnDetection detection)
{
    if (qn_detection_compare(&detection, best) < 0)
        *(QnDetection *)best = detection;
}

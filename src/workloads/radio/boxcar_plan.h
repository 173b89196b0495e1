/* boxcar_plan.h: the rule of the search for single pulses, and its plain C form.
 *
 * A series is cut into blocks. A line and a deviation are fitted to each and to the `widest`
 * samples after it, without outliers and runs of equal samples; at the end of the series that
 * window moves back. A boxcar's S/N is its sum above the line of the block in which it starts, over
 * the deviation of such a sum. Its significance is the same, unless the noise is the power of
 * voltages: then it is the normal deviate that is as unlikely. That hardly depends on a bright
 * pulse's width, so the score by which boxcars are ranked is at least a fifth of the S/N. */
#pragma once

#include "workloads/radio/observation.h"

enum {
    QN_MAX_WIDTHS = 32,
    QN_WIDEST_BOXCAR = 2048,
};

typedef struct {
    uint32_t widths[QN_MAX_WIDTHS]; /* Rising. */
    uint32_t n_widths;              /* 0 for the usual ones, until it is settled. */
    double least;                   /* Significance. */
    uint32_t widest, block;
    uint32_t cell;        /* Only the best boxcar that starts in each is kept, */
    uint32_t kept;        /* and of 256 cells only so many. */
    uint32_t order;       /* Of the noise's gamma distribution; 0 if it is normal. */
    double typical_power; /* Of voltages. It stands in where they have dropped out. */
} QnBoxcarPlan;

void qn_boxcar_plan_settle(QnBoxcarPlan *plan, const QnRecording *recording);

typedef struct {
    uint64_t first;
    size_t count;
} QnWindow;

/* That of a boxcar from `start` in a series of so many samples. */
QnWindow qn_boxcar_window(const QnBoxcarPlan *plan, uint64_t start, uint64_t samples);

typedef struct {
    double level, slope, scale; /* At the window's middle; 1 / sigma or 0. */
    double rounding;            /* What single precision may cost the S/N of a boxcar of 1. */
} QnBaseline;

QnBaseline qn_baseline_fit(const QnBoxcarPlan *plan, const float *window, size_t count);
/* `start` counts from the window's. */
double qn_boxcar_snr(const QnBaseline *line, const float *window, size_t count, size_t start,
                     uint32_t width);
double qn_boxcar_significance(const QnBoxcarPlan *plan, double snr, uint32_t width);

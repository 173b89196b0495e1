/* boxcar_plan.h: the rule of the search for single pulses, and its plain C form.
 *
 * A series is cut into blocks. A line and a deviation are fitted to each block and to the
 * `widest` samples after it, without outliers and runs of equal samples; at the end of the series
 * that window moves back. A boxcar's S/N is its sum above the line of the block in which it starts,
 * over the deviation of a sum of that width. Its significance is the same, unless the noise is the
 * power of voltages: then it is the normal deviate that is as unlikely. The deviate hardly depends
 * on a bright pulse's width, so the score by which boxcars are ranked is at least a fifth of the
 * S/N.
 *
 * A wary search also gives runs of equal samples no weight, leaves wide pulses out of the fit, and
 * measures the noise of sums of 16 and of 64 samples. Where that is clearly above white noise, wide
 * boxcars get a larger deviation. The prelude has few channels and so looks whiter than the file;
 * it is left out of that measure, unless it fills nearly all of the window.
 *
 * Cleaned channels add up to a level of 0 and a known deviation, which stand in where a window has
 * too few samples for a fit. No deviation is taken as far less than that: a series can be far
 * quieter, as at DM 0 once the spectra have lost their means, and what stands out there is no
 * burst.
 */
#pragma once

#include "workloads/radio/observation.h"

enum {
    QN_MAX_WIDTHS = 32, /* So many may be asked for; the usual widths can be more. */
    QN_WIDTHS_ROOM = 40,
    QN_WIDEST_BOXCAR = 2048,
    /* Boxcars of up to QN_NARROW_BOXCAR samples are a class apart from the wider ones. Each class
     * is thinned out on its own, so that a swell of the baseline cannot displace a narrow burst. */
    QN_NARROW_BOXCAR = 16,
    QN_BOXCAR_CLASSES = 2,
};

typedef struct {
    uint32_t widths[QN_WIDTHS_ROOM]; /* Rising. */
    uint32_t n_widths;               /* 0 asks for the usual widths, until the plan is settled. */
    double least;                    /* The least significance that is listed. */
    uint32_t widest, block;
    uint32_t cell;        /* Only the best boxcar that starts in each cell is kept. */
    uint32_t kept;        /* The most boxcars that are kept from 256 cells. */
    uint32_t order;       /* The order of the noise's gamma distribution; 0 for normal noise. */
    double typical_power; /* The power that stands in where voltages have dropped out. */
    double known_sigma;   /* Of cleaned channels, or of sums of voltages' power; else 0. */
    uint32_t prelude;     /* The samples of the series that lie before the file's start. */
    gboolean is_wary;
} QnBoxcarPlan;

/* Sets all that follows from the widths and the data. */
void qn_boxcar_plan_settle(QnBoxcarPlan *plan, const QnObservation *observation);

typedef struct {
    uint64_t first;
    size_t count;
} QnWindow;

/* The window of a boxcar from `start`, in a series of length `samples`. */
QnWindow qn_boxcar_window(const QnBoxcarPlan *plan, uint64_t start, uint64_t samples);

typedef struct {
    double level, slope, scale; /* `level` is at the window's middle. `scale` is 1 / sigma or 0. */
    double rounding;            /* What single precision may cost the S/N of a boxcar of 1. */
    double red_16, red_64;      /* By what share the variance of such sums exceeds white noise. */
} QnBaseline;

QnBaseline qn_baseline_fit(const QnBoxcarPlan *plan, const float *window, QnWindow place);
/* `start` counts from the window's start. */
double qn_boxcar_snr(const QnBoxcarPlan *plan, const QnBaseline *line, const float *window,
                     size_t count, size_t start, uint32_t width);
double qn_boxcar_significance(const QnBoxcarPlan *plan, double snr, uint32_t width);

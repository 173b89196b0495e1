/* plan.h: the trial periods of a search by fast folding, on riptide's grid (Morello et al. 2020).
 *
 * A range of periods is covered in steps, each a downsampling of the series. A step has a fold for
 * each whole number of bins, whose rows are the trials between that period and the next. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    QN_FFA_USUAL_MEDIAN_S = 4,
    QN_FFA_LEAST_BINS = 5,
    QN_FFA_MOST_BINS = 4096,
    QN_FFA_MOST_WIDTHS = 24,
    QN_FFA_MOST_SAMPLES = 1 << 28,
};

/* A range with no bins gets a bin for each sample, so its series is not downsampled. */
typedef struct {
    double min_s, max_s;
    uint32_t min_bins, max_bins;
} QnPeriodRange;

/* A running median of `window` means of `run` samples. */
typedef struct {
    uint32_t run, window;
} QnFfaMedian;

static inline gboolean qn_ffa_median_equal(QnFfaMedian a, QnFfaMedian b)
{
    return a.run == b.run && a.window == b.window;
}

typedef struct {
    double factor;
    uint32_t samples;
    QnFfaMedian median; /* No later step of the plan has a shorter run. */
} QnFfaStep;

typedef struct {
    uint32_t step, bins, rows;
    uint32_t kept; /* The first `kept` rows are trials. */
    uint32_t first_trial;
} QnFfaFold;

typedef struct {
    QnPeriodRange range;
    GArray *steps, *folds;
    uint32_t trials;
    uint32_t widths[QN_FFA_MOST_WIDTHS], n_widths;
} QnFfaRange;

typedef struct {
    uint32_t samples;
    double sample_s;
    double median_s, widest_share;
    gboolean measures_redness; /* Whether red noise raises the least S/N of a peak. */
    GArray *ranges;            /* An array of QnFfaRange, by rising period. */
} QnFfaPlan;

/* `ranges` are QnPeriodRange. If `median_s` is 0, each step gets a running median that spares the
 * widest pulse of its periods. Fails with QN_ERROR_INPUT. */
QnFfaPlan *qn_ffa_plan_new(const GArray *ranges, uint64_t samples, double sample_s, double median_s,
                           double widest_share, GError **error);
void qn_ffa_plan_free(QnFfaPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFfaPlan, qn_ffa_plan_free)

double qn_ffa_duration_s(const QnFfaPlan *plan);
/* The whole samples in a period, whatever rounding has done to either time. */
double qn_ffa_whole_samples(double period_s, double sample_s);

/* A trial's place has its range's number in the high half. */
typedef struct {
    const QnFfaRange *range;
    const QnFfaFold *fold;
    const QnFfaStep *step;
    uint32_t row;
    double period_s;
} QnFfaTrial;

uint64_t qn_ffa_place(uint32_t range, uint32_t trial);
gboolean qn_ffa_has(const QnFfaPlan *plan, uint64_t place, uint32_t width);
QnFfaTrial qn_ffa_trial(const QnFfaPlan *plan, uint64_t place);

/* The factor that gives each bin of the fold a variance of 1. */
double qn_ffa_scale(const QnFfaRange *range, const QnFfaFold *fold);

/* history.h: the blocks from which a stretch's correction learns the levels of the rows, and how
 * they move. */
#pragma once

#include "workloads/radio/clean/plateaus.h"

typedef struct {
    const QnCleanPlan *plan;
    const QnBlock *const *blocks;
    size_t count;
    float *levels;     /* Each row's mean over the blocks. */
    QnLevelMap map;    /* How far the blocks lie from those levels. */
    uint32_t *lost;    /* For each block, the bands that plateaus.h has it lose. */
    uint32_t unsteady; /* The bands that any block loses. */
    /* As qn_red_noise_time gives it, for each band's distance from the mean over all rows. */
    double drift_times[QN_MOST_BANDS];
    float *scratch;
} QnHistory;

/* Borrows its arguments. */
QnHistory qn_history_new(const QnCleanPlan *plan, const QnBlock *const *blocks, size_t count);
void qn_history_clear(QnHistory *history);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnHistory, qn_history_clear)

/* What the last `count` blocks get back of the means that the first pass took:
 * restored[block][row], and offsets[block][band] for the mean of that over a band. */
void qn_history_restore(const QnHistory *history, size_t count, float *restored, float *offsets);

/* As qn_red_noise_time, of the mean over all rows, whose white noise is `sigma`. */
double qn_history_red_time(const QnHistory *history, double sigma);

/* schedule.h: the pairs of blocks that are near enough to need counting, in a fixed order.
 *
 * Each block pair is worth a number of units that follows its cost, at about 16,000 pairs a unit,
 * so that steps of equal length take equal times. A block pair is done in the step that covers its
 * first unit. Checkpoints rely on this order: a change needs a new QN_SCHEDULE_VERSION. */
#pragma once

#include "workloads/pairs/survey.h"

enum {
    QN_UNIT_PAIRS = 1 << 14, /* About what even the smallest block pair costs. */
    QN_SCHEDULE_VERSION = 1,
};

typedef struct {
    uint64_t unit; /* The block pair's first unit. */
    uint32_t term;
    uint32_t a, b; /* Blocks of the survey. */
} QnBlockPair;

typedef struct {
    const QnSurvey *survey;
    GArray *bands;
    uint64_t units;
    uint64_t block_pairs;
    uint64_t pruned[QN_MAX_TERMS]; /* For each term, the pairs of blocks too far apart. */
} QnPairsSchedule;

/* Borrows `survey`. */
QnPairsSchedule *qn_schedule_new(const QnSurvey *survey);
void qn_schedule_free(QnPairsSchedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPairsSchedule, qn_schedule_free)

typedef struct {
    const QnPairsSchedule *schedule;
    uint32_t band;
    uint64_t index; /* In the band. */
    uint64_t unit;
} QnPairsCursor;

/* A cursor before the first block pair that starts at `unit` or later. */
QnPairsCursor qn_schedule_seek(const QnPairsSchedule *schedule, uint64_t unit);

/* FALSE at the end. */
gboolean qn_cursor_next(QnPairsCursor *cursor, QnBlockPair *block_pair);

/* Whether a tile of `a` may have a pair in range with some tile of `b`. */
gboolean qn_tile_reaches(const QnSurvey *survey, const QnBlockPair *block_pair, uint32_t tile);

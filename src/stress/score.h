/* score.h: the errors that the stress test's kernels find. */
#pragma once

#include "device/stream.h"

enum {
    QN_SCORE_KEPT = 16,
    QN_TILE_BYTES = 16 << 10,
};

extern const QnSource qn_cl_stress_score;

/* As kernels/stress_score.cl has it. A place is a tile of memory, or a work-group. */
typedef struct {
    uint32_t groups, wrong, bits;
    uint32_t first_place, last_place;
    struct {
        uint32_t place, word, expected, found; /* Unused if the last two are equal. */
    } records[QN_SCORE_KEPT];
} QnScore;

typedef struct {
    QnBuffer *buffer;
    uint32_t groups; /* Launched since the score was last read. */
} QnScoreKeeper;

gboolean qn_score_open(QnScoreKeeper *keeper, QnStream *stream, GError **error);

/* Waits for the device, and starts afresh. Fails with QN_ERROR_CHECK if a group has not run. */
gboolean qn_score_take(QnScoreKeeper *keeper, QnScore *score, GError **error);

/* arithmetic.h: work that keeps a device's multipliers full, and whose every result is checked. */
#pragma once

#include "stress/score.h"

typedef struct QnChains QnChains;

typedef enum {
    QN_CHAINS_FP32,
    QN_CHAINS_FP64,
    QN_CHAINS_INTEGER,
} QnChainKind;

/* Borrows `stream` and `score`. Each chain takes 8 `laps` steps, from numbers that `seed` picks. */
QnChains *qn_chains_new(QnStream *stream, QnScoreKeeper *score, QnChainKind kind, uint32_t laps,
                        uint32_t seed, GError **error);
void qn_chains_free(QnChains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnChains, qn_chains_free)

/* Queues one launch, and adds its operations. A multiply-add counts as two. */
gboolean qn_chains_launch(QnChains *chains, uint32_t groups, double *operations, GError **error);

/* Flips one bit of a chain's start. */
gboolean qn_chains_damage(QnChains *chains, GError **error);

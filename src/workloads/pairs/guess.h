/* guess.h: a formula that takes a squared separation to an edge next to it in a few instructions,
 * so that one comparison finds the bin. It is fitted to the edges and then proved on them. */
#pragma once

#include "workloads/pairs/rule.h"

/* The values are the same as for GUESS in pair_slots.cl. */
typedef enum {
    QN_GUESS_NONE, /* The edges are too irregular: search them. */
    QN_GUESS_ROOT, /* x = sqrt(q) */
    QN_GUESS_LOG,  /* x = log2(q) */
    QN_GUESS_ARC,  /* x = sqrt(q) - sqrt(4 - q), which stays smooth up to 180 degrees. */
} QnPairsGuessKind;

enum {
    QN_GUESS_MAX_DEGREE = 5,
};

/* With t = x * scale + offset, clamped to [0, 1], the edge is the sum of terms[i] * t^(i + 1),
 * rounded. */
typedef struct {
    QnPairsGuessKind kind;
    int degree;
    float scale, offset;
    float terms[QN_GUESS_MAX_DEGREE];
    /* Every other edge is further from q than `margin`, and than the guessed one over `spread`. */
    float margin, spread;
} QnPairsGuess;

/* The thresholds of the first axis as the kernel holds them. Free with g_free. */
float *qn_guess_edges(const QnPairsRule *rule);

QnPairsGuess qn_guess_fit(const QnPairsRule *rule);

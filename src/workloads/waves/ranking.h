/* ranking.h: from the rescored templates to the list of candidates. */
#pragma once

#include "workloads/waves/climb.h"
#include "workloads/waves/odds.h"

/* A template as the host has rescored it. */
typedef struct {
    QnTwoF two_f;
    QnSpin spin;
    double scanned; /* The 2F that the device gave. */
    uint64_t aim;
} QnWavesCandidate;

typedef struct {
    QnTemplate at;
    QnTwoF two_f;
    double scanned;
    double on_grid; /* Its 2F before any climb, by which it is judged. */
    double log_bsgl;
    double h0;           /* NaN unless it has been climbed. */
    int line;            /* As qn_line_in gives it. */
    gboolean stands_out; /* It reaches the threshold, and is no line. */
} QnVerdict;

/* Returns a QnVerdict for each QnWavesCandidate, in the same order. */
GArray *qn_verdicts_new(const QnWavesGrid *grid, const QnOdds *odds, const GArray *candidates);

/* Returns at most `most` verdicts, the best first. None is a side peak of a better one, and the
 * first few have been climbed. The side peaks of signals among `verdicts` cease to be lines. */
GArray *qn_rank(const QnWavesGrid *grid, const QnOdds *odds, GArray *verdicts, uint32_t most);

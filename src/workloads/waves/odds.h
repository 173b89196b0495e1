/* odds.h: whether a template's 2F is noise, an instrumental line or a signal. */
#pragma once

#include "search/significance.h"
#include "workloads/waves/fstat.h"

typedef struct {
    const QnWavesData *data;
    uint32_t detectors;
    double shares[QN_DETECTORS]; /* Of a signal's power, on average. */
    /* The least power that the other detectors have of a signal, over this detector's. */
    double least_of_others[QN_DETECTORS];
    double trials;
    double threshold; /* The least 2F that is significant. */
    double f_star;    /* The F above which a line is likelier than noise. */
} QnOdds;

QnOdds qn_odds_of(const QnWavesGrid *grid); /* Borrows the grid's data. */

/* The false alarms are the trials, times the chance that noise reaches this 2F in one. */
double qn_log10_false_alarms(const QnOdds *odds, double two_f);
/* The line-robust statistic of Keitel et al. (2014), as log10. NaN for one detector. */
double qn_log_bsgl(const QnOdds *odds, const QnTwoF *two_f);
/* The detector that has a line there, or -1. */
int qn_line_in(const QnOdds *odds, const QnTwoF *two_f);
/* Whether the other detectors add enough to the loudest to tell a signal from a line. */
gboolean qn_can_tell_line(const QnOdds *odds, const QnTwoF *two_f);

/* The 2F that one template exceeds in half of all noise. */
double qn_median_two_f(const QnWavesData *data);
/* The chance that a signal which adds `power` to the mean of 2F reaches `two_f`. */
double qn_chance_of_reaching(const QnWavesData *data, double power, double two_f);

/* rule.h: which slot of the histogram a pair belongs in. This plain C is the definition; every
 * kernel must agree with it on every pair. It only adds, multiplies and compares doubles, so it
 * gives the same answer on any machine. */
#pragma once

#include <stdint.h>

#include "astro/angles.h"

typedef enum {
    QN_PAIRS_THETA,
    QN_PAIRS_R,
    QN_PAIRS_SMU,
    QN_PAIRS_RPPI,
} QnPairsMode;

extern const char *const qn_pairs_modes[]; /* The modes' names, and then NULL. */

/* Slot 0 is for pairs below the first edge, and the last for all others that are in no bin. Between
 * them lie n_bins runs of n_sight. */
typedef struct {
    QnPairsMode mode;
    uint32_t n_bins;
    double *edges;    /* n_bins + 1, as the user gave them. */
    QnAngleUnit unit; /* The unit of the edges, for theta. */
    uint32_t n_sight; /* Equal bins of mu or pi from 0; 1 for the other modes. */
    double sight_max; /* The top edge of mu or pi. */
    double box[3];    /* The periods, or zeros. */

    /* Set by qn_rule_prepare. */
    double *thresholds; /* Squared: the n_bins + 1 edges, then the n_sight + 1. */
    double limit;       /* Points further apart belong in the last slot. */
} QnPairsRule;

void qn_rule_prepare(QnPairsRule *rule);
void qn_rule_clear(QnPairsRule *rule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPairsRule, qn_rule_clear)

gboolean qn_rule_has_sight(const QnPairsRule *rule);
gboolean qn_rule_is_periodic(const QnPairsRule *rule);
/* Points that are further apart lie beyond the first `bins` bins. */
double qn_rule_limit(const QnPairsRule *rule, uint32_t bins);
uint32_t qn_rule_slots(const QnPairsRule *rule);
double qn_rule_sight_edge(const QnPairsRule *rule, uint32_t index);

uint32_t qn_rule_slot(const QnPairsRule *rule, const double a[3], const double b[3]);

/* tally.h: the histograms, as integers. Each term has a row for all its pairs, and then one for
 * each patch, of the pairs with a point in it. If the survey keeps patches apart, a patch's row
 * lacks the pairs with both points in it: those have inner rows, which follow all the terms. A row
 * has a cell for each slot of the rule. */
#pragma once

#include "workloads/pairs/schedule.h"

typedef struct {
    const QnSurvey *survey;
    size_t n_words;
    /* For each cell its count, and in a weighted survey the low and high half of its sum of
     * qn_weight_product, and then of its separations if the rule has means. The first and last slot
     * have no sums. */
    uint64_t *words;
} QnTally;

/* Returns a tally of zeros. Borrows `survey`. */
QnTally *qn_tally_new(const QnSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTally, g_free)

/* NULL bytes give zeros. Fails with QN_ERROR_DAMAGED. */
QnTally *qn_tally_from_bytes(const QnSurvey *survey, GBytes *bytes, GError **error);
GBytes *qn_tally_to_bytes(const QnTally *tally);

size_t qn_tally_bytes(const QnSurvey *survey);
uint32_t qn_tally_rows(const QnSurvey *survey);
uint32_t qn_tally_total_row(const QnSurvey *survey, uint32_t term);
uint32_t qn_tally_patch_row(const QnSurvey *survey, uint32_t term, uint32_t patch);
uint32_t qn_tally_inner_row(const QnSurvey *survey, uint32_t term, uint32_t patch);
uint32_t qn_tally_term_of_row(const QnSurvey *survey, uint32_t row);

typedef struct {
    uint32_t count;
    uint32_t rows[3];
} QnPairsRows;

/* The rows that a block pair's counts are added to. */
QnPairsRows qn_block_pair_rows(const QnSurvey *survey, const QnBlockPair *block_pair);

typedef struct {
    uint64_t count;
    QnInt128 sum;
    /* The sum of each pair's weight times its qn_rule_separation, in the units of `sum`. The mean
     * separation is separations / sum times the top edge. */
    QnInt128 separations;
} QnPairsCount;

QnPairsCount qn_tally_get(const QnTally *tally, uint32_t row, uint32_t slot);
void qn_tally_add(QnTally *tally, uint32_t row, uint32_t slot, QnPairsCount more);
void qn_tally_merge(QnTally *tally, const QnTally *other);
/* Fills in the terms that mirror another term. */
void qn_tally_add_mirrors(QnTally *tally);
uint64_t qn_tally_row_pairs(const QnTally *tally, uint32_t row);

/* surveys.h: awkward catalogues for the pair counter, and their counts by brute force. Random
 * choices come from GTest's seed. */
#pragma once

#include "workloads/pairs/tally.h"

typedef enum {
    SPREAD,     /* Uniform over all the space. */
    CLUMPS,     /* Of very different sizes, with outliers. */
    POLES,      /* In 3-D: along one line of sight, through the observer. */
    WRAP,       /* Across RA 0, or a box's corner. */
    DUPLICATES, /* Few places. */
    LATTICE,    /* Decimal steps, so that many pairs lie exactly on an edge. */
    LAYOUTS,
} Layout;

/* `options` is NAME=VALUE settings of `quern pairs`, with blanks between. Add points, and arrange.
 */
QnSurvey *survey_with_rule(const char *bins, const char *options);

/* Weights have both signs and a wide range. Patches are a few labels, one of them rare. */
void add_points(QnSurvey *survey, QnPairsRole role, Layout layout, size_t count, gboolean weighted);

/* Some points get no bits, some all, and the others a few or many. */
void add_bits(QnCatalogue *catalogue, uint32_t words);

/* Every pair through the rule, with no tiles and no schedule. */
QnTally *brute_force(const QnSurvey *survey);

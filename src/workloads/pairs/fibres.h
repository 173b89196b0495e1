/* fibres.h: the options of `quern pairs` that make up for fibre collisions, and the normalisation
 * that one of them needs. factors.h defines what they do to a pair. */
#pragma once

#include "workloads/pairs/counts.h"
#include "workloads/pairs/pairs.h"

/* Reads --bits, --bits2, --pip and the angular weights. The origins and the rule must be set. */
gboolean qn_fibres_parse(const QnArgs *args, QnPairsParams *params, GError **error);

/* The angular weights that turn the counts of the fibred targets into those of all targets. Fails
 * with QN_ERROR_INPUT. */
GArray *qn_fibres_nodes(const QnCounts *parent, const QnCounts *fibred, GError **error);

/* A hash of which bits lie in which block. The sort cannot tell apart points that differ only in
 * their bits, so a checkpoint holds only while this hash is the same. */
uint32_t qn_fibres_layout(const QnSurvey *survey);

/* Sets the `norms` of DD to those of the rule `total`: the weight that all pairs would have if the
 * points' bits were independent. */
void qn_fibres_total_norms(const QnSurvey *survey, QnCounts *counts);

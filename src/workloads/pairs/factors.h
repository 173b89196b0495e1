/* factors.h: the weights of a pair that are no product of its points' weights, which make up for
 * fibre collisions: pairwise inverse probabilities (PIP), and angular upweighting. This plain C is
 * their definition, as rule.c is that of the bins. See docs/pair-choices.md. */
#pragma once

#include "base/json.h"
#include "workloads/pairs/points.h"

/* The values are the same as in pair_data.cl. */
typedef enum {
    QN_BY_BITS = 1,
    QN_BY_ANGLE_DD = 2,
    QN_BY_ANGLE_DR = 4,
} QnFactorKinds;

/* Whether the expected PIP weight of independent points divides each pair, or the total. */
typedef enum {
    QN_PIP_COUNTER,
    QN_PIP_TOTAL,
} QnPipRule;

extern const char *const qn_pip_rules[]; /* The names, and then NULL. */

/* A function of the angle that is linear in its cosine between nodes, and 1 outside them. */
typedef struct {
    uint32_t n_nodes; /* 0, or at least 2. */
    double *table;    /* The nodes as squared chords, then their values, then the slopes. */
} QnAngularWeights;

typedef struct {
    QnPipRule pip;
    QnAngularWeights by_angle[2]; /* For DD and for DR. */
    /* Set by qn_factors_prepare. With N = qn_factors_runs, `by_bits` has N + 1 rows of N: the first
     * by the bits that a pair shares, and the others by the bits of each point. */
    uint32_t bit_words;
    double *by_bits;
    double *expected; /* N rows of N: see qn_factors_expected. */
} QnPairFactors;

void qn_factors_clear(QnPairFactors *factors);

typedef struct {
    double theta, weight; /* The angle is in degrees. */
} QnAngularNode;

/* Each of the `count` rows has a node for DD and one for DR. Fails with QN_ERROR_INPUT. */
gboolean qn_factors_set_angular(QnPairFactors *factors, const QnAngularNode (*rows)[2],
                                size_t count, GError **error);

/* Reads the columns theta_dd, a_dd, theta_dr and a_dr, with angles in degrees. */
gboolean qn_factors_read_angular(GHashTable *inputs, const char *path, QnPairFactors *factors,
                                 GError **error);

/* Makes the tables for the bits of the data, and multiplies the weight of each point that has bits
 * by its own inverse probability. `second` is the data again, unless two are correlated. Fails with
 * QN_ERROR_INPUT. */
gboolean qn_factors_prepare(QnPairFactors *factors, QnCatalogue *first, QnCatalogue *second,
                            GError **error);

/* The runs of the fibre assignment: one for each bit, and the real one. */
uint32_t qn_factors_runs(const QnPairFactors *factors);
uint32_t qn_bits_set(const QnCatalogue *catalogue, const QnPoint *point);

/* The mean factor of independent points with so many bits set. It is 1 by the rule `counter`. */
double qn_factors_expected(const QnPairFactors *factors, uint32_t first, uint32_t second);

/* The product of the QnFactorKinds for a pair, whose points are in these catalogues. */
double qn_factors_of(const QnPairFactors *factors, uint32_t kinds, const QnCatalogue *first,
                     const QnPoint *a, const QnCatalogue *second, const QnPoint *b);

/* All of the factors that counts depend on; NULL if there are none. */
json_t *qn_factors_to_json(const QnPairFactors *factors);

/* counts.h: finished pair counts, apart from the catalogues and the device that they came from.
 * Rebinning and adding regions act on counts; the correlation is formed last (estimate.h). */
#pragma once

#include "base/json.h"
#include "workloads/pairs/rule.h"

/* The setting `bin_units` of lengths whose unit neither a file nor an option states. */
#define QN_UNSTATED_UNIT "as in the catalogues"

/* D stands for data, R for randoms and S for shifted randoms. */
typedef enum {
    QN_DD,
    QN_DR,
    QN_RD,
    QN_RR,
    QN_DS,
    QN_SD,
    QN_SS,
    QN_PAIR_KINDS,
} QnPairKind;

extern const char *const qn_pair_kinds[]; /* The kinds' names, and then NULL. */

/* How much of a pair with one point in a patch a jackknife leaves out with the patch. */
typedef enum {
    QN_CROSS_MATCH,
    QN_CROSS_MEAN,
    QN_CROSS_SIMPLE,
} QnCrossPatch;

extern const char *const qn_cross_patch_rules[]; /* The rules' names, and then NULL. */

/* A cell is a bin of separation and a bin along the line of sight, which varies faster. Row 0 has
 * all pairs. For each patch there is then a row of the pairs with no point in it and, if patches
 * are kept apart, a row of the pairs with exactly one point in it. */
typedef struct {
    gboolean present;
    gboolean analytic;     /* The weights are those expected in a box, and `pairs` are zeros. */
    gboolean is_auto;      /* The pairs are of one catalogue, and each counts once. */
    uint64_t below, above; /* The pairs that are in no cell. */
    uint64_t *pairs;       /* For each cell. */
    double *weights;       /* For each row and cell, the sum of the pairs' weights. */
    double *norms;         /* For each row and bin, what the weights are divided by. */
    double *separations;   /* For each cell, the sum of weight times separation; or NULL. */
} QnKindCounts;

typedef struct {
    QnPairsMode mode;
    uint32_t n_bins, n_sight, n_patches;
    gboolean weighted;
    gboolean has_means;   /* Each kind has its `separations`. */
    gboolean both_orders; /* Each pair of the data counts from either of its points. */
    gboolean has_centres;
    gboolean patches_apart; /* If not, only QN_CROSS_SIMPLE can be applied. */
    QnCrossPatch cross_patch;
    /* Under GalaXYZ's convention the last bin is the overflow, and these are the pairs that were
     * counted in the other bins, before any doubling. */
    gboolean galaxyz;
    uint64_t galaxyz_pairs[QN_PAIR_KINDS];
    QnKindCounts kinds[QN_PAIR_KINDS];

    double *edges, *sight_edges; /* n_bins + 1 and n_sight + 1. */
    double *variances;           /* For each cell, Poisson's variance of the normalised DD. */
    double *least_variance;      /* One value: the variance of a cell with one pair. */
    int64_t *labels;             /* For each patch, ascending. */
    double *centres;             /* For each patch x, y and z; or NULL. */
    json_t *settings;            /* What the counts of two regions must have in common. */
    json_t *catalogues;          /* An object for each catalogue. */
} QnCounts;

/* Returns counts of zero, with the sizes, flags and totals of `model`, and copies of its JSON. */
QnCounts *qn_counts_new(const QnCounts *model);
void qn_counts_free(QnCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCounts, qn_counts_free)

size_t qn_counts_cells(const QnCounts *counts);
uint32_t qn_counts_rows(const QnCounts *counts);
uint32_t qn_counts_outside_row(uint32_t patch);
uint32_t qn_counts_across_row(const QnCounts *counts, uint32_t patch);
gboolean qn_counts_has_sight(const QnCounts *counts);
gboolean qn_counts_is_signed(const QnCounts *counts);
/* Whether pairs of this kind were counted, and not worked out for a box. */
gboolean qn_counts_has_counted(const QnCounts *counts, QnPairKind kind);

/* One of the arrays of some counts. Every element has 8 bytes. */
typedef struct {
    char name[16];
    const char *type; /* As NumPy names it. */
    uint32_t rank;
    size_t shape[3];
    size_t bytes;
    size_t offset; /* Where a QnCounts has the pointer to the array. */
} QnCountsArray;

/* A QnCountsArray for each array that the sizes and flags call for. */
GArray *qn_counts_list_arrays(const QnCounts *counts);
void *qn_counts_array(const QnCounts *counts, const QnCountsArray *array);

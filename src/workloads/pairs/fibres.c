#include "workloads/pairs/fibres.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "workloads/pairs/counts_file.h"

/* Angular weights from counts */

static gboolean are_alike(const QnCounts *parent, const QnCounts *fibred, QnAngleUnit *unit)
{
    const json_t *name = json_object_get(parent->settings, "bin_units");
    *unit = qn_angle_unit_named(json_string_value(name));
    return *unit != QN_ANGLE_UNKNOWN && parent->n_bins == fibred->n_bins &&
           json_equal(name, json_object_get(fibred->settings, "bin_units")) &&
           memcmp(parent->edges, fibred->edges, (parent->n_bins + 1) * sizeof(double)) == 0;
}

/* The node is at the mean angle of the parent's pairs. A bin with no fibred pair has the weight 1.
 */
static QnAngularNode node_of(const QnKindCounts *all, const QnKindCounts *fibred,
                             const double *edges, size_t bin)
{
    const double weight = all->weights[bin];
    return (QnAngularNode){
        weight != 0 ? all->separations[bin] / weight : (edges[bin] + edges[bin + 1]) / 2,
        fibred->weights[bin] != 0
            ? weight / all->norms[bin] / (fibred->weights[bin] / fibred->norms[bin])
            : 1,
    };
}

GArray *qn_fibres_nodes(const QnCounts *parent, const QnCounts *fibred, GError **error)
{
    QnAngleUnit unit = QN_ANGLE_UNKNOWN;
    const char *lack = NULL;
    if (parent->mode != QN_PAIRS_THETA || fibred->mode != QN_PAIRS_THETA)
        lack = "both must be counted in --mode theta";
    else if (!are_alike(parent, fibred, &unit))
        lack = "both must have the same --bins and --bin-units";
    else if (!parent->kinds[QN_DR].present || !fibred->kinds[QN_DR].present)
        lack = "both must be counted with randoms";
    else if (parent->kinds[QN_RD].present || fibred->kinds[QN_RD].present)
        lack = "both must be counted without --data2";
    else if (!parent->has_means)
        lack = "the parent must be counted with --mean-separations";
    if (lack) {
        qn_error_set(error, QN_ERROR_INPUT, "%s", lack);
        return NULL;
    }
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(QnAngularNode));
    for (size_t bin = 0; bin < parent->n_bins; bin++) {
        for (QnPairKind kind = QN_DD; kind <= QN_DR; kind++) {
            QnAngularNode node =
                node_of(&parent->kinds[kind], &fibred->kinds[kind], parent->edges, bin);
            node.theta = qn_angle_to_degrees(node.theta, unit);
            g_array_append_val(nodes, node);
        }
    }
    return nodes;
}

static gboolean derive_angular(const QnArgs *args, QnPairFactors *factors, GError **error)
{
    g_autoptr(QnCounts) parent =
        qn_counts_load(args->inputs, qn_args_get(args, "parent-counts"), error);
    g_autoptr(QnCounts) fibred =
        parent ? qn_counts_load(args->inputs, qn_args_get(args, "fibred-counts"), error) : NULL;
    g_autoptr(GArray) nodes = fibred ? qn_fibres_nodes(parent, fibred, error) : NULL;
    if (nodes && qn_factors_set_angular(factors, (const void *)nodes->data, parent->n_bins, error))
        return TRUE;
    g_prefix_error(error, "--parent-counts and --fibred-counts: ");
    return FALSE;
}

/* Options */

gboolean qn_fibres_parse(const QnArgs *args, QnPairsParams *params, GError **error)
{
    QnPairFactors *factors = &params->survey->factors;
    QnPairsOrigin *origins = params->origins;
    const char *table = qn_args_get(args, "angular-weights");
    const gboolean derived = qn_args_has(args, "parent-counts");
    const char *second = qn_args_get(args, qn_args_has(args, "bits2") ? "bits2" : "bits");
    origins[QN_DATA].bits = g_strdup(qn_args_get(args, "bits"));
    if (origins[QN_DATA2].path && second && g_ascii_strcasecmp(second, "none") != 0)
        origins[QN_DATA2].bits = g_strdup(second);
    factors->pip = (QnPipRule)qn_args_count(args, "pip");
    if (params->galaxyz && (origins[QN_DATA].bits || table || derived))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--convention galaxyz is for plain angular counts, with no weights");
    if (table && derived)
        return qn_fail(error, QN_ERROR_INPUT,
                       "give either --angular-weights, or --parent-counts and --fibred-counts");
    if ((table || derived) && qn_rule_is_periodic(&params->survey->rule))
        return qn_fail(error, QN_ERROR_INPUT,
                       "a periodic box has no observer, and so takes no angular weights");
    if (table && !qn_factors_read_angular(args->inputs, table, factors, error)) {
        g_prefix_error(error, "--angular-weights: ");
        return FALSE;
    }
    return !derived || derive_angular(args, factors, error);
}

uint32_t qn_fibres_layout(const QnSurvey *survey)
{
    uint64_t sum = 0;
    for (guint index = 0; index < survey->blocks->len; index++) {
        const QnPairsBlock *block = qn_survey_block(survey, index);
        const uint32_t words = block->catalogue->bit_words;
        for (uint32_t i = 0; i < block->count && words > 0; i++) {
            uint64_t hash = qn_point_hash(&block->points[i], index);
            for (uint32_t word = 0; word < words; word++)
                hash = qn_mix(hash + qn_point_bits(block->catalogue, &block->points[i])[word]);
            sum += hash;
        }
    }
    return (uint32_t)sum;
}

/* The normalisation `total`. Weights are summed by the number of bits set, in integers, so that the
 * order of the points does not matter. */

typedef struct {
    QnInt128 sum, squares;
} Moments;

/* A row of `runs` for all the points, and then one for each patch. */
static Moments *moments_by_bits(const QnSurvey *survey, QnPairsRole role)
{
    const QnPairsMember *member = &survey->members[role];
    const size_t runs = qn_factors_runs(&survey->factors);
    Moments *moments = g_new0(Moments, (MAX(survey->labels->len, 1) + 1) * runs);
    for (uint32_t i = 0; i < member->n_blocks; i++) {
        const QnPairsBlock *block = qn_survey_block(survey, member->first_block + i);
        for (uint32_t j = 0; j < block->count; j++) {
            const QnPairsWeight weight = qn_weight_of(&block->points[j], block->weight_scale);
            Moments *all = moments + qn_bits_set(&member->catalogue, &block->points[j]);
            Moments *const both[] = {all, all + (1 + block->patch) * runs};
            for (size_t k = 0; k < G_N_ELEMENTS(both); k++) {
                both[k]->sum += qn_weight_value(weight);
                both[k]->squares += qn_weight_product(weight, weight);
            }
        }
    }
    return moments;
}

/* The expected weight of the ordered pairs between two sets, in the squared units of the integer
 * weights. If the sets are the `same`, no point pairs with itself. */
static double weight_between(const QnPairFactors *factors, const Moments *first,
                             const Moments *second, gboolean same)
{
    const uint32_t runs = qn_factors_runs(factors);
    double total = 0;
    for (uint32_t a = 0; a < runs; a++) {
        double partners = 0;
        for (uint32_t b = 0; b < runs && first[a].sum != 0; b++)
            partners += qn_factors_expected(factors, a, b) * (double)second[b].sum;
        const double own = same ? ldexp((double)first[a].squares, QN_WEIGHT_BITS) : 0;
        total += (double)first[a].sum * partners - own * qn_factors_expected(factors, a, a);
    }
    return total;
}

static void set_norms(QnCounts *counts, size_t row, double norm)
{
    for (size_t bin = 0; bin < counts->n_bins; bin++)
        counts->kinds[QN_DD].norms[row * counts->n_bins + bin] = norm;
}

void qn_fibres_total_norms(const QnSurvey *survey, QnCounts *counts)
{
    const QnPairFactors *factors = &survey->factors;
    const QnPairsTerm *dd = &survey->terms[0];
    const gboolean same = dd->first == dd->second;
    const size_t runs = qn_factors_runs(factors);
    g_autofree Moments *first = moments_by_bits(survey, dd->first);
    g_autofree Moments *second = moments_by_bits(survey, dd->second);
    const double unit = qn_term_orders(survey, dd) / (same ? 2.0 : 1.0) /
                        qn_catalogue_weight_scale(&survey->members[dd->first].catalogue) /
                        qn_catalogue_weight_scale(&survey->members[dd->second].catalogue);
    set_norms(counts, 0, unit * weight_between(factors, first, second, same));
    g_autofree Moments *rest = g_new0(Moments, 2 * runs);
    for (uint32_t patch = 0; patch < counts->n_patches; patch++) {
        const Moments *const wholes[] = {first, second};
        const Moments *const inner[] = {first + (1 + patch) * runs, second + (1 + patch) * runs};
        for (size_t at = 0; at < 2 * runs; at++) {
            const Moments all = wholes[at / runs][at % runs];
            const Moments out = inner[at / runs][at % runs];
            rest[at] = (Moments){all.sum - out.sum, all.squares - out.squares};
        }
        set_norms(counts, qn_counts_outside_row(patch),
                  unit * weight_between(factors, rest, rest + runs, same));
        if (counts->patches_apart)
            set_norms(counts, qn_counts_across_row(counts, patch),
                      unit * (weight_between(factors, inner[0], rest + runs, FALSE) +
                              weight_between(factors, rest, inner[1], FALSE)));
    }
}

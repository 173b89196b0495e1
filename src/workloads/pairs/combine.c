#include "workloads/pairs/combine.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "workloads/pairs/patches.h"

static const double SAME_EDGE = 1e-9; /* As a share of the narrowest bin beside the edge. */

gboolean qn_counts_set_cross_patch(QnCounts *counts, QnCrossPatch rule, GError **error)
{
    if (counts->n_patches == 0)
        return qn_fail(error, QN_ERROR_INPUT, "it has no patches; count again with --jackknife K");
    if (!counts->patches_apart && rule != QN_CROSS_SIMPLE)
        return qn_fail(error, QN_ERROR_INPUT,
                       "it was counted with --cross-patch simple, and serves no other rule");
    counts->cross_patch = rule;
    return TRUE;
}

/* Rebinning */

/* For each new edge, the index of the old one. */
static uint32_t *match_edges(QnBinning old, QnBinning wanted, const char *axis, GError **error)
{
    g_autofree uint32_t *indices = g_new0(uint32_t, (size_t)wanted.n_bins + 1);
    uint32_t at = 0;
    for (uint32_t k = 0; k <= wanted.n_bins; k++) {
        const double edge = wanted.edges[k];
        while (at < old.n_bins && fabs(old.edges[at + 1] - edge) < fabs(old.edges[at] - edge))
            at++;
        const double *bin = old.edges + MIN(at, old.n_bins - 1);
        if (!(fabs(old.edges[at] - edge) <= SAME_EDGE * (bin[1] - bin[0])) ||
            (k > 0 && at == indices[k - 1])) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%.15g is not an edge of its %u bins of %s, which run from %g to %g; the "
                         "nearest edge is %.15g",
                         edge, old.n_bins, axis, old.edges[0], old.edges[old.n_bins],
                         old.edges[at]);
            return NULL;
        }
        indices[k] = at;
    }
    return g_steal_pointer(&indices);
}

typedef struct {
    const QnCounts *old;
    QnCounts *merged;
    const uint32_t *bins, *columns; /* The index of each new edge among the old. */
} Merger;

/* Adds the old cells of one old bin to their cells in the new bin, times `scale`. */
static void merge_line(const Merger *merger, const double *old, double scale, double *merged)
{
    for (uint32_t column = 0; column < merger->merged->n_sight; column++) {
        for (uint32_t from = merger->columns[column]; from < merger->columns[column + 1]; from++)
            merged[column] += scale * old[from];
    }
}

/* Split randoms give bins different normalisations. A merged bin takes that of its first. */
static void merge_weights(const Merger *merger, const QnKindCounts *from, QnKindCounts *to)
{
    const QnCounts *old = merger->old;
    const QnCounts *merged = merger->merged;
    for (size_t row = 0; row < qn_counts_rows(old); row++) {
        const double *norms = from->norms + row * old->n_bins;
        for (size_t bin = 0; bin < merged->n_bins; bin++) {
            const size_t line = row * merged->n_bins + bin;
            const double norm = to->norms[line] = norms[merger->bins[bin]];
            for (size_t part = merger->bins[bin]; part < merger->bins[bin + 1]; part++) {
                const double scale = norms[part] == 0 ? 1 : norm / norms[part];
                merge_line(merger, from->weights + (row * old->n_bins + part) * old->n_sight, scale,
                           to->weights + line * merged->n_sight);
                if (row == 0 && old->has_means)
                    merge_line(merger, from->separations + part * old->n_sight, scale,
                               to->separations + line * merged->n_sight);
            }
        }
    }
}

/* The index of the new bin that has the old bin `at`: -1 below them all, and `count` above. */
static int64_t bin_with(const uint32_t *edges, uint32_t count, size_t at)
{
    int64_t bin = -1;
    while (bin < count && edges[bin + 1] <= at)
        bin++;
    return bin;
}

static void merge_pairs(const Merger *merger, const QnKindCounts *from, QnKindCounts *to)
{
    const QnCounts *old = merger->old;
    const QnCounts *merged = merger->merged;
    for (size_t part = 0; part < old->n_bins; part++) {
        const int64_t bin = bin_with(merger->bins, merged->n_bins, part);
        const uint64_t *line = from->pairs + part * old->n_sight;
        for (size_t at = 0; at < old->n_sight; at++) {
            const int64_t column = bin_with(merger->columns, merged->n_sight, at);
            if (bin == merged->n_bins || column < 0 || column == merged->n_sight)
                to->above += line[at];
            else if (bin < 0)
                to->below += line[at];
            else
                to->pairs[bin * merged->n_sight + column] += line[at];
        }
    }
}

QnCounts *qn_counts_rebin(const QnCounts *counts, QnBinning bins, QnBinning sight, GError **error)
{
    const QnBinning old_bins = {counts->edges, counts->n_bins};
    const QnBinning old_sight = {counts->sight_edges, counts->n_sight};
    bins = bins.edges ? bins : old_bins;
    sight = sight.edges ? sight : old_sight;
    g_autofree uint32_t *rows = match_edges(old_bins, bins, "separation", error);
    g_autofree uint32_t *columns =
        rows ? match_edges(old_sight, sight, counts->mode == QN_PAIRS_SMU ? "mu" : "pi", error)
             : NULL;
    if (!columns)
        return NULL;
    QnCounts model = *counts;
    model.n_bins = bins.n_bins;
    model.n_sight = sight.n_bins;
    QnCounts *merged = qn_counts_new(&model);
    const Merger merger = {counts, merged, rows, columns};
    for (size_t edge = 0; edge <= bins.n_bins; edge++)
        merged->edges[edge] = counts->edges[rows[edge]];
    for (size_t edge = 0; edge <= sight.n_bins; edge++)
        merged->sight_edges[edge] = counts->sight_edges[columns[edge]];
    for (size_t bin = 0; bin < bins.n_bins; bin++) {
        for (size_t part = rows[bin]; part < rows[bin + 1]; part++)
            merge_line(&merger, counts->variances + part * counts->n_sight, 1,
                       merged->variances + bin * sight.n_bins);
    }
    *merged->least_variance = *counts->least_variance;
    if (merged->labels)
        memcpy(merged->labels, counts->labels, sizeof(int64_t) * counts->n_patches);
    if (merged->centres)
        memcpy(merged->centres, counts->centres, 3 * sizeof(double) * counts->n_patches);
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (!counts->kinds[kind].present)
            continue;
        merge_weights(&merger, &counts->kinds[kind], &merged->kinds[kind]);
        merge_pairs(&merger, &counts->kinds[kind], &merged->kinds[kind]);
    }
    return merged;
}

/* Whether regions go together */

static gboolean same_edges(const double *a, uint32_t n_a, const double *b, uint32_t n_b)
{
    for (uint32_t edge = 0; edge <= n_a && n_a == n_b; edge++) {
        const double *bin = a + MIN(edge, n_a - 1);
        if (fabs(a[edge] - b[edge]) > SAME_EDGE * (bin[1] - bin[0]))
            return FALSE;
    }
    return n_a == n_b;
}

static gboolean is_unstated(const json_t *setting)
{
    return g_strcmp0(json_string_value(setting), QN_UNSTATED_UNIT) == 0;
}

/* Refuses a setting that `a` has, unless `b` has the same. An unstated unit goes with any. */
static gboolean check_settings(const QnCounts *a, const QnCounts *b, GError **error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(a->settings, key, value)
    {
        const json_t *other = json_object_get(b->settings, key);
        if (json_equal(value, other) || is_unstated(value) || is_unstated(other))
            continue;
        g_autoptr(json_t) both = qn_json_pack("[OO?]", value, other);
        g_autofree char *line = qn_json_line(both);
        return qn_fail(error, QN_ERROR_INPUT, "they differ in %.40s: %.200s", key, line);
    }
    return TRUE;
}

/* Whether some data of `a` are also data of `b`. */
static gboolean share_data(const QnCounts *a, const QnCounts *b)
{
    const char *keys[2] = {NULL};
    json_t *values[2] = {NULL};
    json_object_foreach(a->catalogues, keys[0], values[0])
    {
        json_object_foreach(b->catalogues, keys[1], values[1])
        {
            if (g_str_has_prefix(keys[0], "data") && g_str_has_prefix(keys[1], "data") &&
                json_equal(json_object_get(values[0], "fingerprint"),
                           json_object_get(values[1], "fingerprint")))
                return TRUE;
        }
    }
    return FALSE;
}

static gboolean check_pair(const QnCounts *a, const QnCounts *b, GError **error)
{
    if (a->mode != b->mode)
        return qn_fail(error, QN_ERROR_INPUT, "their modes are %s and %s", qn_pairs_modes[a->mode],
                       qn_pairs_modes[b->mode]);
    if (!check_settings(a, b, error) || !check_settings(b, a, error))
        return FALSE;
    if (!same_edges(a->edges, a->n_bins, b->edges, b->n_bins) ||
        !same_edges(a->sight_edges, a->n_sight, b->sight_edges, b->n_sight))
        return qn_fail(error, QN_ERROR_INPUT,
                       "their bins differ (%u by %u, and %u by %u); choose edges that both have",
                       a->n_bins, a->n_sight, b->n_bins, b->n_sight);
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (qn_counts_has_counted(a, kind) != qn_counts_has_counted(b, kind))
            return qn_fail(error, QN_ERROR_INPUT, "only one has %s pairs", qn_pair_kinds[kind]);
    }
    if ((a->n_patches == 0) != (b->n_patches == 0))
        return qn_fail(error, QN_ERROR_INPUT, "only one has the patches of a jackknife");
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (a->kinds[kind].present != b->kinds[kind].present)
            return qn_fail(error, QN_ERROR_INPUT, "only one has %s", qn_pair_kinds[kind]);
    }
    if (a->kinds[QN_DD].is_auto != b->kinds[QN_DD].is_auto || a->both_orders != b->both_orders)
        return qn_fail(error, QN_ERROR_INPUT, "only one is a cross correlation");
    if (a->n_patches > 0 && a->cross_patch != b->cross_patch)
        return qn_fail(error, QN_ERROR_INPUT,
                       "their jackknives are %s and %s; choose one with --cross-patch",
                       qn_cross_patch_rules[a->cross_patch], qn_cross_patch_rules[b->cross_patch]);
    return !share_data(a, b) ||
           qn_fail(error, QN_ERROR_INPUT, "they have the same data, which would count twice");
}

static gboolean check_norms(const QnCounts *counts, const char *name, GError **error)
{
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        for (uint32_t bin = 0; bin < counts->n_bins && counts->kinds[kind].present; bin++) {
            if (!(counts->kinds[kind].norms[bin] > 0))
                return qn_fail(error, QN_ERROR_INPUT,
                               "%s has no %s pairs to normalise by; leave the region out", name,
                               qn_pair_kinds[kind]);
        }
    }
    return TRUE;
}

static gboolean check_regions(const QnCounts *const *regions, const char *const *names,
                              size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (check_pair(regions[j], regions[i], error))
                continue;
            g_prefix_error(error, "%s and %s do not go together: ", names[j], names[i]);
            return FALSE;
        }
        if (!check_norms(regions[i], names[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Adding regions */

static int compare_labels(const void *a, const void *b)
{
    return QN_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* The row of a region that goes into a row of the sum, or -1 for none. All of a region lies outside
 * a patch that it does not have. */
static int64_t row_for(const QnCounts *region, const QnCounts *sum, uint32_t row)
{
    if (row == 0)
        return 0;
    const uint32_t patch = (row - 1) % sum->n_patches;
    const gboolean is_outside = row == qn_counts_outside_row(patch);
    const int64_t *label = bsearch(&sum->labels[patch], region->labels, region->n_patches,
                                   sizeof *label, compare_labels);
    if (!label)
        return is_outside ? 0 : -1;
    const uint32_t own = (uint32_t)(label - region->labels);
    return is_outside ? qn_counts_outside_row(own) : qn_counts_across_row(region, own);
}

/* The region's randoms are scaled to weigh as much as its data. */
static void add_kind(const QnCounts *region, QnPairKind name, QnCounts *sum)
{
    const QnKindCounts *from = &region->kinds[name];
    QnKindCounts *to = &sum->kinds[name];
    const size_t cells = qn_counts_cells(sum);
    const double wanted =
        *region->kinds[QN_DD].norms * (sum->kinds[QN_DD].is_auto ? 2 : 1) / (to->is_auto ? 2 : 1);
    for (uint32_t row = 0; row < qn_counts_rows(sum); row++) {
        const int64_t own = row_for(region, sum, row);
        for (size_t bin = 0; bin < sum->n_bins && own >= 0; bin++) {
            const double scale = wanted / from->norms[bin];
            to->norms[(size_t)row * sum->n_bins + bin] +=
                own == 0 ? wanted : scale * from->norms[own * sum->n_bins + bin];
            for (size_t cell = bin * sum->n_sight; cell < (bin + 1) * sum->n_sight; cell++) {
                to->weights[row * cells + cell] += scale * from->weights[own * cells + cell];
                if (row == 0 && sum->has_means)
                    to->separations[cell] += scale * from->separations[cell];
            }
        }
    }
    for (size_t cell = 0; cell < cells; cell++)
        to->pairs[cell] += from->pairs[cell];
    to->below += from->below;
    to->above += from->above;
}

/* A catalogue's key gets the number of its region. */
static void add_region(const QnCounts *region, size_t number, double all_norms, QnCounts *sum)
{
    const double share = *region->kinds[QN_DD].norms / all_norms;
    for (size_t cell = 0; cell < qn_counts_cells(sum); cell++)
        sum->variances[cell] += share * share * region->variances[cell];
    *sum->least_variance += share * share * share * *region->least_variance;
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (sum->kinds[kind].present)
            add_kind(region, kind, sum);
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(region->catalogues, key, value)
    {
        g_autofree char *numbered = g_strdup_printf("%s.%zu", key, number);
        json_object_set_new(sum->catalogues, numbered, json_deep_copy(value));
    }
}

/* The ascending labels that some region has. */
static GArray *labels_of(const QnCounts *const *regions, size_t count)
{
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(labels, regions[i]->labels, regions[i]->n_patches);
    g_array_sort(labels, compare_labels);
    int64_t *sorted = (int64_t *)(void *)labels->data;
    guint kept = 0;
    for (guint i = 0; i < labels->len; i++) {
        if (kept == 0 || sorted[i] != sorted[kept - 1])
            sorted[kept++] = sorted[i];
    }
    return g_array_set_size(labels, kept);
}

QnCounts *qn_counts_combine(const QnCounts *const *regions, const char *const *names, size_t count,
                            GError **error)
{
    if (count == 1)
        return qn_counts_rebin(regions[0], (QnBinning){0}, (QnBinning){0}, error);
    if (!check_regions(regions, names, count, error))
        return NULL;
    g_autoptr(GArray) labels = labels_of(regions, count);
    if (labels->len > QN_MAX_PATCHES) {
        qn_error_set(error, QN_ERROR_INPUT, "the regions have %u patches, and the limit is %d",
                     labels->len, QN_MAX_PATCHES);
        return NULL;
    }
    QnCounts model = *regions[0];
    model.n_patches = labels->len;
    model.has_centres = FALSE;
    model.weighted = TRUE; /* The scaled sums are no longer the numbers of pairs. */
    model.catalogues = NULL;
    double all_norms = 0;
    for (size_t i = 0; i < count; i++) {
        model.has_means &= regions[i]->has_means;
        model.patches_apart &= regions[i]->patches_apart;
        all_norms += *regions[i]->kinds[QN_DD].norms;
    }
    for (QnPairKind kind = 0; kind < QN_PAIR_KINDS; kind++)
        model.kinds[kind].below = model.kinds[kind].above = 0;
    QnCounts *sum = qn_counts_new(&model);
    memcpy(sum->edges, model.edges, (model.n_bins + 1) * sizeof(double));
    memcpy(sum->sight_edges, model.sight_edges, (model.n_sight + 1) * sizeof(double));
    if (sum->labels)
        memcpy(sum->labels, labels->data, labels->len * sizeof(int64_t));
    for (size_t i = 0; i < count; i++)
        add_region(regions[i], i + 1, all_norms, sum);
    return sum;
}

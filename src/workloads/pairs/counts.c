#include "workloads/pairs/counts.h"

const char *const qn_pair_kinds[] = {"dd", "dr", "rd", "rr", "ds", "sd", "ss", NULL};
const char *const qn_cross_patch_rules[] = {"match", "mean", "simple", NULL};

size_t qn_counts_cells(const QnCounts *counts)
{
    return (size_t)counts->n_bins * counts->n_sight;
}

uint32_t qn_counts_rows(const QnCounts *counts)
{
    return 1 + counts->n_patches * (counts->patches_apart ? 2 : 1);
}

uint32_t qn_counts_outside_row(uint32_t patch)
{
    return 1 + patch;
}

uint32_t qn_counts_across_row(const QnCounts *counts, uint32_t patch)
{
    return 1 + counts->n_patches + patch;
}

gboolean qn_counts_has_sight(const QnCounts *counts)
{
    return counts->mode == QN_PAIRS_SMU || counts->mode == QN_PAIRS_RPPI;
}

gboolean qn_counts_is_signed(const QnCounts *counts)
{
    return counts->sight_edges[0] < 0;
}

gboolean qn_counts_has_counted(const QnCounts *counts, QnPairKind kind)
{
    return counts->kinds[kind].present && !counts->kinds[kind].analytic;
}

/* The name is `prefix` and `name`, and the shape ends at its first 0. */
static void list(GArray *arrays, const char *prefix, const char *name, const char *type,
                 size_t offset, const size_t shape[3])
{
    QnCountsArray array = {.type = type, .bytes = sizeof(double), .offset = offset};
    g_snprintf(array.name, sizeof array.name, "%s%s", prefix, name);
    for (; array.rank < 3 && shape[array.rank] > 0; array.rank++) {
        array.shape[array.rank] = shape[array.rank];
        array.bytes *= shape[array.rank];
    }
    g_array_append_val(arrays, array);
}

#define LIST(member, type, ...)                                                                    \
    list(arrays, "", #member, type, offsetof(QnCounts, member), (size_t[3]){__VA_ARGS__})
#define LIST_OF_KIND(member, type, ...)                                                            \
    list(arrays, qn_pair_kinds[kind], "_" #member, type,                                           \
         offsetof(QnCounts, kinds) + kind * sizeof(QnKindCounts) + offsetof(QnKindCounts, member), \
         (size_t[3]){__VA_ARGS__})

GArray *qn_counts_list_arrays(const QnCounts *counts)
{
    GArray *arrays = g_array_new(FALSE, FALSE, sizeof(QnCountsArray));
    const size_t rows = qn_counts_rows(counts);
    const size_t bins = counts->n_bins;
    const size_t sight = counts->n_sight;
    LIST(edges, "<f8", bins + 1);
    LIST(sight_edges, "<f8", sight + 1);
    LIST(variances, "<f8", bins, sight);
    LIST(least_variance, "<f8", 1);
    if (counts->n_patches > 0)
        LIST(labels, "<i8", counts->n_patches);
    if (counts->n_patches > 0 && counts->has_centres)
        LIST(centres, "<f8", counts->n_patches, 3);
    for (size_t kind = 0; kind < QN_PAIR_KINDS; kind++) {
        if (!counts->kinds[kind].present)
            continue;
        LIST_OF_KIND(pairs, "<u8", bins, sight);
        LIST_OF_KIND(weights, "<f8", rows, bins, sight);
        LIST_OF_KIND(norms, "<f8", rows, bins);
        if (counts->has_means)
            LIST_OF_KIND(separations, "<f8", bins, sight);
    }
    return arrays;
}

void *qn_counts_array(const QnCounts *counts, const QnCountsArray *array)
{
    void *data = NULL;
    memcpy((void *)&data, (const char *)counts + array->offset, sizeof data);
    return data;
}

QnCounts *qn_counts_new(const QnCounts *model)
{
    QnCounts *counts = g_memdup2(model, sizeof *model);
    counts->labels = NULL;
    counts->centres = NULL;
    for (size_t kind = 0; kind < QN_PAIR_KINDS; kind++)
        counts->kinds[kind].separations = NULL;
    g_autoptr(GArray) arrays = qn_counts_list_arrays(counts);
    for (guint i = 0; i < arrays->len; i++) {
        const QnCountsArray *array = &g_array_index(arrays, QnCountsArray, i);
        void *data = g_malloc0(array->bytes);
        memcpy((char *)counts + array->offset, (const void *)&data, sizeof data);
    }
    counts->settings = model->settings ? json_deep_copy(model->settings) : json_object();
    counts->catalogues = model->catalogues ? json_deep_copy(model->catalogues) : json_object();
    return counts;
}

void qn_counts_free(QnCounts *counts)
{
    if (!counts)
        return;
    g_autoptr(GArray) arrays = qn_counts_list_arrays(counts);
    for (guint i = 0; i < arrays->len; i++)
        g_free(qn_counts_array(counts, &g_array_index(arrays, QnCountsArray, i)));
    json_decref(counts->settings);
    json_decref(counts->catalogues);
    g_free(counts);
}

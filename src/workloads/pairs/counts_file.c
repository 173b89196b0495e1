#include "workloads/pairs/counts_file.h"

#include <math.h>

#include "base/error.h"
#include "table/input.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/patches.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* The arrays are stored as they are. */

static const QnSealFormat FORMAT = {"counts", 1};

static json_t *arrays_to_json(const GArray *arrays)
{
    json_t *list = json_array();
    for (guint i = 0; i < arrays->len; i++) {
        const QnCountsArray *array = &g_array_index(arrays, QnCountsArray, i);
        json_t *shape = json_array();
        for (uint32_t axis = 0; axis < array->rank; axis++)
            json_array_append_new(shape, json_integer((json_int_t)array->shape[axis]));
        json_array_append_new(list, qn_json_pack("{ss ss so}", "name", array->name, "type",
                                                 array->type, "shape", shape));
    }
    return list;
}

GBytes *qn_counts_save(const QnCounts *counts)
{
    json_t *kinds = json_object();
    for (QnPairKind name = 0; name < QN_PAIR_KINDS; name++) {
        const QnKindCounts *kind = &counts->kinds[name];
        if (kind->present)
            json_object_set_new(kinds, qn_pair_kinds[name],
                                qn_json_pack("{sb sb sI sI}", "analytic", kind->analytic, "auto",
                                             kind->is_auto, "below", (json_int_t)kind->below,
                                             "above", (json_int_t)kind->above));
    }
    g_autoptr(GArray) arrays = qn_counts_list_arrays(counts);
    g_autoptr(json_t) header = qn_json_pack(
        "{ss si si si sb sb sb sb sb ss sO sO so so}", "mode", qn_pairs_modes[counts->mode], "bins",
        counts->n_bins, "sight_bins", counts->n_sight, "patches", counts->n_patches, "weighted",
        counts->weighted, "means", counts->has_means, "both_orders", counts->both_orders, "centres",
        counts->has_centres, "patches_apart", counts->patches_apart, "cross_patch",
        qn_cross_patch_rules[counts->cross_patch], "settings", counts->settings, "catalogues",
        counts->catalogues, "kinds", kinds, "arrays", arrays_to_json(arrays));
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < arrays->len; i++) {
        const QnCountsArray *array = &g_array_index(arrays, QnCountsArray, i);
        g_ptr_array_add(parts, g_bytes_new_static(qn_counts_array(counts, array), array->bytes));
    }
    return qn_seal(&FORMAT, header, (GBytes *const *)parts->pdata, parts->len);
}

/* The index of `name`, or -1. */
static int index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (g_str_equal(names[i], name))
            return i;
    }
    return -1;
}

static gboolean read_kinds(const json_t *kinds, QnCounts *model)
{
    for (QnPairKind name = 0; name < QN_PAIR_KINDS; name++) {
        json_t *entry = json_object_get(kinds, qn_pair_kinds[name]);
        QnKindCounts *kind = &model->kinds[name];
        json_int_t below = 0;
        json_int_t above = 0;
        if (entry && json_unpack(entry, "{sb sb sI sI}", "analytic", &kind->analytic, "auto",
                                 &kind->is_auto, "below", &below, "above", &above) != 0)
            return FALSE;
        kind->present = entry != NULL;
        kind->below = (uint64_t)below;
        kind->above = (uint64_t)above;
    }
    return qn_counts_has_counted(model, QN_DD);
}

/* The model borrows the header's objects. */
static gboolean read_header(json_t *header, QnCounts *model)
{
    const char *mode = NULL;
    const char *rule = NULL;
    json_int_t sizes[3] = {0};
    json_t *kinds = NULL;
    if (json_unpack(header, "{ss sI sI sI sb sb sb sb sb ss so so so}", "mode", &mode, "bins",
                    &sizes[0], "sight_bins", &sizes[1], "patches", &sizes[2], "weighted",
                    &model->weighted, "means", &model->has_means, "both_orders",
                    &model->both_orders, "centres", &model->has_centres, "patches_apart",
                    &model->patches_apart, "cross_patch", &rule, "settings", &model->settings,
                    "catalogues", &model->catalogues, "kinds", &kinds) != 0 ||
        index_of(qn_pairs_modes, mode) < 0 || index_of(qn_cross_patch_rules, rule) < 0 ||
        sizes[2] < 0 || sizes[2] > QN_MAX_PATCHES || sizes[0] < 1 ||
        sizes[0] > (sizes[2] ? QN_MAX_JACKKNIFE_BINS : QN_MAX_BINS) || sizes[1] < 1 ||
        sizes[1] > 2 * QN_MAX_SIGHT_BINS)
        return FALSE;
    model->mode = (QnPairsMode)index_of(qn_pairs_modes, mode);
    model->cross_patch = (QnCrossPatch)index_of(qn_cross_patch_rules, rule);
    model->n_bins = (uint32_t)sizes[0];
    model->n_sight = (uint32_t)sizes[1];
    model->n_patches = (uint32_t)sizes[2];
    return json_is_object(model->settings) && json_is_object(model->catalogues) &&
           (model->n_sight == 1 || qn_counts_has_sight(model)) &&
           (model->n_patches == 0 || model->patches_apart ||
            model->cross_patch == QN_CROSS_SIMPLE) &&
           read_kinds(kinds, model);
}

static gboolean rise(const double *edges, uint32_t bins)
{
    for (uint32_t bin = 0; bin < bins; bin++) {
        if (!(edges[bin] < edges[bin + 1] && fabs(edges[bin]) <= QN_LARGEST_EDGE &&
              edges[bin + 1] <= QN_LARGEST_EDGE))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_in_order(const QnCounts *counts)
{
    for (uint32_t patch = 1; patch < counts->n_patches; patch++) {
        if (counts->labels[patch - 1] >= counts->labels[patch])
            return FALSE;
    }
    return rise(counts->edges, counts->n_bins) && rise(counts->sight_edges, counts->n_sight);
}

/* Takes no memory until the body is known to have the size that the header claims. */
static QnCounts *read_counts(const QnSealed *file)
{
    QnCounts model = {0};
    if (!read_header(file->header, &model))
        return NULL;
    g_autoptr(GArray) arrays = qn_counts_list_arrays(&model);
    g_autoptr(json_t) listed = arrays_to_json(arrays);
    size_t bytes = 0;
    for (guint i = 0; i < arrays->len; i++)
        bytes += g_array_index(arrays, QnCountsArray, i).bytes;
    if (bytes != g_bytes_get_size(file->body) ||
        !json_equal(listed, json_object_get(file->header, "arrays")))
        return NULL;
    g_autoptr(QnCounts) counts = qn_counts_new(&model);
    const char *at = g_bytes_get_data(file->body, NULL);
    for (guint i = 0; i < arrays->len; i++) {
        const QnCountsArray *array = &g_array_index(arrays, QnCountsArray, i);
        memcpy(qn_counts_array(counts, array), at, array->bytes);
        at += array->bytes;
    }
    return is_in_order(counts) ? g_steal_pointer(&counts) : NULL;
}

QnCounts *qn_counts_load(GHashTable *inputs, const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_auto(QnSealed) file = {0};
    QnCounts *counts =
        qn_input_unseal(inputs, &FORMAT, path, &file, &failure) ? read_counts(&file) : NULL;
    if (!counts)
        qn_error_set(error, QN_ERROR_INPUT,
                     "cannot use %s: %s; give a file that `quern pairs --save-counts` wrote", path,
                     failure ? failure->message : "its header does not describe its counts");
    return counts;
}

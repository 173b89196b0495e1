#include "table/input.h"

#include "base/error.h"

static void array_clear(void *data)
{
    QnInputArray *array = data;
    g_free(array->name);
    g_free(array->unit);
}

QnInput *qn_input_new(void)
{
    QnInput *input = g_new0(QnInput, 1);
    input->arrays = g_array_new(FALSE, FALSE, sizeof(QnInputArray));
    g_array_set_clear_func(input->arrays, array_clear);
    input->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&input->lock);
    return input;
}

void qn_input_free(QnInput *input)
{
    if (input->kept)
        input->free_kept(input->kept);
    g_mutex_clear(&input->lock);
    g_array_unref(input->arrays);
    g_hash_table_unref(input->keys);
    g_free(input);
}

static gboolean read_type(const char *type, QnNpyField *field)
{
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8",
                                        "u1", "u2", "u4", "u8", "b1", NULL};
    if (!*type || !strchr("<>|", *type) || !g_strv_contains(known, type + 1))
        return FALSE;
    *field = (QnNpyField){type[1], (size_t)(type[2] - '0'), .big_endian = *type == '>'};
    return TRUE;
}

gboolean qn_input_add_array(QnInput *input, QnInputArray array, const char *type, GError **error)
{
    if (!read_type(type, &array.field))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has the type '%s'; give integers or reals of at most 8 bytes, as '<f8'",
                       array.name, type);
    if (array.columns == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no columns", array.name);
    if (!array.data && array.rows > 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s has %zu rows, and its data are NULL", array.name,
                       array.rows);
    array.name = g_strdup(array.name);
    array.unit = g_strdup(array.unit);
    g_array_append_val(input->arrays, array);
    return TRUE;
}

gboolean qn_input_add_key(QnInput *input, const char *text, GError **error)
{
    const char *mark = strchr(text, '=');
    if (!mark)
        return qn_fail(error, QN_ERROR_INPUT, "'%.60s' is not KEY=VALUE", text);
    g_hash_table_insert(input->keys, g_ascii_strdown(text, mark - text), g_strdup(mark + 1));
    return TRUE;
}

QnInput *qn_input_named(GHashTable *inputs, const char *path)
{
    return inputs && path ? g_hash_table_lookup(inputs, path) : NULL;
}

const QnInputArray *qn_input_array(const QnInput *input, const char *name)
{
    for (guint i = 0; i < input->arrays->len; i++) {
        const QnInputArray *array = &g_array_index(input->arrays, QnInputArray, i);
        if (g_ascii_strcasecmp(array->name, name) == 0)
            return array;
    }
    return NULL;
}

gboolean qn_input_unseal(GHashTable *inputs, const QnSealFormat *format, const char *path,
                         QnSealed *sealed, GError **error)
{
    const QnInput *input = qn_input_named(inputs, path);
    if (!input)
        return qn_unseal_file(format, path, sealed, error);
    const QnInputArray *array = qn_input_array(input, "bytes");
    if (!array || array->field.bytes != 1 || array->columns != 1 || array->row_stride != 1)
        return qn_fail(error, QN_ERROR_INPUT, "it has no contiguous array named 'bytes'");
    g_autoptr(GBytes) file = g_bytes_new_static(array->data, array->rows);
    return qn_unseal(format, file, sealed, error);
}

#include "task/args.h"

#include "base/number.h"

const char *qn_args_get(const QnArgs *args, const char *name)
{
    return args->options ? g_hash_table_lookup(args->options, name) : NULL;
}

GPtrArray *qn_args_get_all(const QnArgs *args, const char *name)
{
    GPtrArray *values = g_ptr_array_new();
    for (guint i = 0; args->history && i < args->history->len; i += 2) {
        if (g_str_equal(args->history->pdata[i], name))
            g_ptr_array_add(values, args->history->pdata[i + 1]);
    }
    return values;
}

gboolean qn_args_number(const QnArgs *args, const char *option, double min, double max,
                        double *value, GError **error)
{
    const char *text = qn_args_get(args, option + 2);
    return !text || qn_parse_number(option, text, min, max, value, error);
}

gboolean qn_args_count(const QnArgs *args, const char *option, uint32_t min, uint32_t max,
                       uint32_t *count, GError **error)
{
    const char *text = qn_args_get(args, option + 2);
    uint64_t value = *count;
    const gboolean ok = !text || qn_parse_uint(option, text, min, max, &value, error);
    *count = (uint32_t)value;
    return ok;
}

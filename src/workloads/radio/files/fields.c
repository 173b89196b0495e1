/* fields.c: text headers of names and values. */
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "io/text.h"
#include "workloads/radio/files/formats.h"

typedef struct {
    GHashTable *fields;
    char separator;
} Reading;

static gboolean take_field(void *user, char *line, GError **error)
{
    (void)error;
    const Reading *reading = user;
    const char *mark = strchr(line, reading->separator);
    if (!mark)
        return TRUE;
    /* Older .inf files explain a flag as (1=yes, 0=no). */
    const char *bracket = strchr(mark, ')');
    if (reading->separator == '=' && g_ascii_isalpha(mark[1]) && bracket && strchr(bracket, '='))
        mark = strchr(bracket, '=');
    g_autofree char *name = g_strstrip(g_ascii_strdown(line, mark - line));
    if (!g_hash_table_contains(reading->fields, name))
        g_hash_table_insert(reading->fields, g_steal_pointer(&name),
                            g_strstrip(g_strdup(mark + 1)));
    return TRUE;
}

GHashTable *qn_fields_read(GBytes *text, const char *path, char separator, GError **error)
{
    g_autoptr(GHashTable) fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return qn_lines_parse(text, path, separator == ' ' ? "#" : "", take_field,
                          &(Reading){fields, separator}, error)
               ? g_steal_pointer(&fields)
               : NULL;
}

const char *qn_fields_text(GHashTable *fields, const char *name)
{
    g_autofree char *wanted = g_ascii_strdown(name, -1);
    const char *found = g_hash_table_lookup(fields, wanted);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, fields);
    for (void *key = NULL, *value = NULL; !found && g_hash_table_iter_next(&iter, &key, &value);) {
        if (g_str_has_prefix(key, wanted) && ((const char *)key)[strlen(wanted)] == ' ')
            found = value;
    }
    return found ? found : "";
}

gboolean qn_fields_number(GHashTable *fields, const char *name, double min, double max,
                          double *value, GError **error)
{
    const char *text = qn_fields_text(fields, name);
    if (*text)
        return qn_parse_number(name, text, min, max, value, error);
    return !isnan(*value) || qn_fail(error, QN_ERROR_INPUT, "it does not give '%s'", name);
}

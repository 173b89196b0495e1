#include "workloads/radio/files/fields.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

GHashTable *qn_fields_read(GBytes *text, const char *path, char separator, GError **error)
{
    g_autoptr(QnText) lines = qn_text_new(text, path, error);
    if (!lines)
        return NULL;
    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = qn_text_lines(lines); i-- > 0;) {
        g_autofree char *line = g_strdelimit(g_strdup(qn_text_line(lines, i)), "\t", ' ');
        line[strcspn(line, separator == ' ' ? "#" : "")] = '\0';
        char *mark = strchr(line, separator);
        if (!mark)
            continue;
        /* Older .inf files explain a flag as (1=yes, 0=no). */
        const char *bracket = strchr(mark, ')');
        if (separator == '=' && g_ascii_isalpha(mark[1]) && bracket && strchr(bracket, '='))
            mark = strchr(bracket, '=');
        g_hash_table_replace(fields, g_strstrip(g_ascii_strdown(line, mark - line)),
                             g_strstrip(g_strdup(mark + 1)));
    }
    return fields;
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

#include "base/json.h"

static int append(const char *text, size_t size, void *line)
{
    g_string_append_len(line, text, (gssize)size);
    return 0;
}

char *qn_json_line(const json_t *value)
{
    GString *line = g_string_new(NULL);
    const int failed = json_dump_callback(value, append, line, JSON_REAL_PRECISION(15));
    g_assert(!failed);
    return g_string_free(line, FALSE);
}

json_t *qn_json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

const char *qn_json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double qn_json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

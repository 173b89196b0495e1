#include "base/json.h"

#include <float.h>
#include <math.h>

enum {
    MAX_FORMAT_DEPTH = 8,
};

/* Jansson leaves DEL and U+0080 to U+009F unescaped, and a terminal would obey them. Jansson passes
 * whole characters to this function. */
static int append(const char *text, size_t size, void *line)
{
    const guchar *end = (const guchar *)text + size;
    for (const guchar *at = (const guchar *)text; at < end; at++) {
        if (at + 1 < end && at[0] == 0xC2 && at[1] < 0xA0)
            g_string_append_printf(line, "\\u%04X", *++at);
        else if (*at == 0x7F)
            g_string_append(line, "\\u007F");
        else
            g_string_append_c(line, (char)*at);
    }
    return 0;
}

static char *line_of(const json_t *value, unsigned digits)
{
    GString *line = g_string_new(NULL);
    const int failed = json_dump_callback(value, append, line, JSON_REAL_PRECISION(digits));
    g_assert(!failed);
    return g_string_free(line, FALSE);
}

char *qn_json_line(const json_t *value)
{
    return line_of(value, DBL_DIG);
}

char *qn_json_exact_line(const json_t *value)
{
    return line_of(value, DBL_DECIMAL_DIG);
}

json_t *qn_json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return json_string_nocheck(valid);
}

static json_t *real_or_null(double real)
{
    return isfinite(real) ? json_real(real) : json_null();
}

/* Takes the argument for one letter of a format. An object or an array starts empty. */
static json_t *take_value(char letter, va_list *args)
{
    switch (letter) {
    case '{':
        return json_object();
    case '[':
        return json_array();
    case 's':
        return qn_json_text(va_arg(*args, const char *));
    case 'o':
        return va_arg(*args, json_t *);
    case 'O':
        return json_incref(va_arg(*args, json_t *));
    case 'b':
        return json_boolean(va_arg(*args, int));
    case 'f':
        return real_or_null(va_arg(*args, double));
    default:
        g_assert(letter == 'i' || letter == 'I');
        return json_integer(letter == 'i' ? va_arg(*args, int) : va_arg(*args, json_int_t));
    }
}

json_t *qn_json_pack(const char *format, ...)
{
    g_autoptr(json_t) holder = json_array();
    json_t *open[MAX_FORMAT_DEPTH] = {holder};
    size_t depth = 0;
    gboolean failed = FALSE; /* The other arguments are still taken, so that they are freed. */
    va_list args;
    va_start(args, format);
    for (const char *at = format; *(at += strspn(at, " ,?*")); at++) {
        if (*at == '}' || *at == ']') {
            g_assert(depth > 0);
            depth--;
            continue;
        }
        const char *key = NULL;
        if (json_is_object(open[depth])) {
            key = va_arg(args, const char *);
            at += 1 + strspn(at + 1, " :");
        }
        json_t *value = take_value(*at, &args);
        if (!value && at[1] == '?')
            value = json_null();
        if ((value || at[1] != '*') && (key ? json_object_set_new(open[depth], key, value)
                                            : json_array_append_new(open[depth], value)) != 0)
            failed = TRUE;
        if (*at == '{' || *at == '[') {
            g_assert(depth + 1 < MAX_FORMAT_DEPTH);
            open[++depth] = value;
        }
    }
    va_end(args);
    return failed ? NULL : json_incref(json_array_get(holder, 0));
}

const char *qn_json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double qn_json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

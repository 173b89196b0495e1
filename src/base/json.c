#include "base/json.h"

#include <math.h>

/* Jansson leaves DEL and U+0080 to U+009F as they are, and a terminal would obey them. Its pieces
 * are of whole characters. */
static int append(const char *text, size_t size, void *line)
{
    const guchar *end = (const guchar *)text + size;
    for (const guchar *at = (const guchar *)text; at < end; at++) {
        const gboolean is_c1 = at + 1 < end && at[0] == 0xC2 && at[1] < 0xA0;
        at += is_c1;
        if (is_c1 || *at == 0x7F)
            g_string_append_printf(line, "\\u%04X", *at);
        else
            g_string_append_c(line, (char)*at);
    }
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
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return json_string_nocheck(valid);
}

typedef struct {
    const char *format;
    va_list args;
    gboolean failed; /* By a NULL that may not be one. The rest is still taken, to be freed. */
} Packing;

static char peek(Packing *packing)
{
    packing->format += strspn(packing->format, " ,:");
    return *packing->format;
}

static gboolean takes(Packing *packing, char letter)
{
    const gboolean is_next = peek(packing) == letter;
    packing->format += is_next;
    return is_next;
}

static json_t *pack_optional(Packing *packing, json_t *value)
{
    if (takes(packing, '?'))
        return value ? value : json_null();
    packing->failed |= !takes(packing, '*') && !value;
    return value;
}

/* The depth is the format's, and the analyser does not follow a va_list into a struct.
 * NOLINTBEGIN(misc-no-recursion, clang-analyzer-valist.Uninitialized) */
static json_t *pack_value(Packing *packing);

static json_t *pack_members(Packing *packing, json_t *container, char end)
{
    while (!takes(packing, end)) {
        const char *key =
            end == '}' && takes(packing, 's') ? va_arg(packing->args, const char *) : NULL;
        json_t *value = pack_value(packing);
        if (value)
            packing->failed |= (end == '}' ? json_object_set_new(container, key, value)
                                           : json_array_append_new(container, value)) != 0;
    }
    return container;
}

static json_t *pack_value(Packing *packing)
{
    if (takes(packing, '{'))
        return pack_members(packing, json_object(), '}');
    if (takes(packing, '['))
        return pack_members(packing, json_array(), ']');
    if (takes(packing, 's'))
        return pack_optional(packing, qn_json_text(va_arg(packing->args, const char *)));
    if (takes(packing, 'o'))
        return pack_optional(packing, va_arg(packing->args, json_t *));
    if (takes(packing, 'O'))
        return pack_optional(packing, json_incref(va_arg(packing->args, json_t *)));
    if (takes(packing, 'b'))
        return json_boolean(va_arg(packing->args, int));
    if (takes(packing, 'i'))
        return json_integer(va_arg(packing->args, int));
    if (takes(packing, 'I'))
        return json_integer(va_arg(packing->args, json_int_t));
    if (!takes(packing, 'f'))
        g_assert_not_reached();
    const double real = va_arg(packing->args, double);
    return isfinite(real) ? json_real(real) : json_null();
}
/* NOLINTEND(misc-no-recursion, clang-analyzer-valist.Uninitialized) */

json_t *qn_json_pack(const char *format, ...)
{
    Packing packing = {.format = format};
    va_start(packing.args, format);
    g_autoptr(json_t) value = pack_value(&packing);
    va_end(packing.args);
    g_assert(!peek(&packing));
    return packing.failed ? NULL : g_steal_pointer(&value);
}

const char *qn_json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double qn_json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

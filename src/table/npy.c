/* The header is a Python dict of literals. It is matched as text, and never evaluated. */
#include "table/npy.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

enum {
    MOST_COLUMNS = 1024,
    /* An array of few rows and many columns is a list of coordinates, as pycorr takes them. */
    FEW_ROWS = 8,
    MANY_COLUMNS = 16,
};

#define QUOTED "(?|u?'([^'\\\\]*+)'|u?\"([^\"\\\\]*+)\")"
#define TUPLE "\\(([0-9L, ]*+)\\)"

/* The groups that `pattern` captures, from 1; or NULL. */
static char **captures(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static gboolean refuse_damage(GError **error)
{
    return qn_fail(error, QN_ERROR_INPUT,
                   "the header is not as numpy.save writes it; the file may be damaged");
}

/* Returns how many sizes the inside of a tuple has, or -1, and stores the first two. */
static int read_shape(const char *text, uint64_t sizes[2])
{
    g_auto(GStrv) words = g_strsplit_set(text, ", L", -1);
    int count = 0;
    for (char **word = words; *word; word++) {
        guint64 size = 0;
        if (!**word)
            continue;
        if (!g_ascii_string_to_unsigned(*word, 10, 0, G_MAXINT64, &size, NULL))
            return -1;
        if (count < 2)
            sizes[count] = size;
        count++;
    }
    return count;
}

/* Reads a type such as "<f8". */
static gboolean read_type(const char *text, QnNpyField *field, GError **error)
{
    if (strchr(text, 'O'))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it holds pickled Python objects, which are never read; save an array of "
                       "numbers, with allow_pickle=False");
    g_auto(GStrv) parts = captures("^([<>|])([biufcSUVMm])([0-9]{1,6})(\\[\\w+\\])?$", text);
    if (!parts)
        return refuse_damage(error);
    field->big_endian = *parts[1] == '>';
    field->kind = *parts[2];
    field->bytes = g_ascii_strtoull(parts[3], NULL, 10) * (field->kind == 'U' ? 4 : 1);
    return TRUE;
}

static gboolean is_readable(const QnNpyField *field)
{
    const size_t bytes = field->bytes;
    return (strchr("iuf", field->kind) && (bytes == 2 || bytes == 4 || bytes == 8)) ||
           (strchr("iub", field->kind) && bytes == 1);
}

/* A field with an empty name is padding. */
static gboolean add_field(QnNpy *npy, GArray *columns, const char *name, QnNpyField field,
                          uint64_t repeat, GError **error)
{
    field.offset = npy->row_bytes;
    npy->row_bytes += field.bytes * MIN(repeat, QN_NPY_MOST_ROW_BYTES + 1);
    if (npy->row_bytes > QN_NPY_MOST_ROW_BYTES || columns->len == MOST_COLUMNS)
        return qn_fail(error, QN_ERROR_INPUT, "a row may have at most %d fields and 1 MiB",
                       MOST_COLUMNS);
    if (name && !*name)
        return TRUE;
    const QnColumn column = {
        .name = name ? g_utf8_make_valid(name, -1) : NULL,
        .numeric = is_readable(&field) && repeat == 1,
        .vector = is_readable(&field) && repeat > 1 ? repeat : 0,
        .of_words = strchr("iu", field.kind) && field.bytes == sizeof(uint64_t),
        .of_floats = field.kind == 'f' && field.bytes == sizeof(float),
        .of_text = strchr("SU", field.kind) && repeat == 1,
    };
    g_array_append_val(columns, column);
    g_array_append_val(npy->fields, field);
    return TRUE;
}

/* `list` follows the bracket of [('ra', '<f8'), ('pos', '<f4', (3,))]. */
static gboolean read_fields(const char *list, QnNpy *npy, GArray *columns, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "\\G *\\( *" QUOTED " *, *" QUOTED " *(?:, *" TUPLE " *)?\\) *,? *", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    for (g_regex_match(regex, list, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        g_match_info_fetch_pos(match, 0, NULL, &end);
        QnNpyField field = {0};
        uint64_t sizes[2] = {1, 1};
        const int axes = parts[3] ? read_shape(parts[3], sizes) : 0;
        if (axes < 0 || axes > 2)
            break;
        const uint64_t repeat = MIN(sizes[0], G_MAXINT32) * MIN(sizes[1], G_MAXINT32);
        if (!read_type(parts[2], &field, error) ||
            !add_field(npy, columns, parts[1], field, repeat, error))
            return FALSE;
    }
    return (!g_match_info_matches(match) && list[end] == ']' && columns->len > 0) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "its fields are nested or damaged; save a flat structured array");
}

static gboolean read_plain(const char *type, uint64_t width, QnNpy *npy, GArray *columns,
                           GError **error)
{
    QnNpyField field = {0};
    if (!read_type(type, &field, error))
        return FALSE;
    if (!is_readable(&field))
        return qn_fail(error, QN_ERROR_INPUT, "its type '%s' cannot be read; save it as float64",
                       type);
    if (width == 0 || width > MOST_COLUMNS ||
        (width > MANY_COLUMNS && npy->rows > 1 && npy->rows <= FEW_ROWS))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its shape is (%" PRIu64 ", %" PRIu64
                       "), and each point must be a row; save its transpose, array.T",
                       npy->rows, width);
    gboolean ok = TRUE;
    for (uint64_t i = 0; i < width && ok; i++)
        ok = add_field(npy, columns, NULL, field, 1, error);
    return ok;
}

static gboolean read_header(const char *header, QnNpy *npy, GArray *columns, GError **error)
{
    g_auto(GStrv) shape = captures("['\"]shape['\"] *: *" TUPLE, header);
    g_auto(GStrv) order = captures("['\"]fortran_order['\"] *: *(True|False)", header);
    g_auto(GStrv) type = captures("['\"]descr['\"] *: *" QUOTED, header);
    g_auto(GStrv) list = captures("['\"]descr['\"] *: *\\[(.+)", header);
    uint64_t sizes[2] = {1, 1};
    const int axes = shape ? read_shape(shape[1], sizes) : -1;
    if (axes < 0 || !order || !type == !list)
        return refuse_damage(error);
    npy->rows = sizes[0];
    npy->by_column = type && *order[1] == 'T';
    if (type ? !read_plain(type[1], axes == 2 ? sizes[1] : 1, npy, columns, error)
             : !read_fields(list[1], npy, columns, error))
        return FALSE;
    return axes == 1 || (axes == 2 && type) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "its shape is (%.60s); a table is a 2-D array, or a 1-D structured array",
                   shape[1]);
}

gboolean qn_npy_parse(const char *head, size_t size, QnNpy *npy, GArray *columns, GError **error)
{
    *npy = (QnNpy){.fields = g_array_new(FALSE, FALSE, sizeof(QnNpyField))};
    const size_t version_at = strlen(QN_NPY_MAGIC);
    const size_t length_at = version_at + 2;
    if (size < length_at + sizeof(uint32_t) || head[version_at] < 1 || head[version_at] > 3)
        return refuse_damage(error);
    const QnNpyField length = {.kind = 'u', .bytes = head[version_at] == 1 ? 2 : 4};
    const size_t header_at = length_at + length.bytes;
    npy->start = header_at + qn_npy_word(&length, head + length_at);
    if (npy->start > size)
        return refuse_damage(error);
    g_autofree char *header = g_strndup(head + header_at, npy->start - header_at);
    return read_header(header, npy, columns, error) && (npy->row_bytes > 0 || refuse_damage(error));
}

/* Numbers */

uint64_t qn_npy_word(const QnNpyField *field, const void *at)
{
    uint64_t word = 0;
    if (field->bytes == sizeof(uint64_t)) /* A copy of a fixed size is one instruction. */
        memcpy(&word, at, sizeof(uint64_t));
    else if (field->bytes == sizeof(uint32_t))
        memcpy(&word, at, sizeof(uint32_t));
    else
        memcpy(&word, at, field->bytes);
    return field->big_endian ? GUINT64_FROM_BE(word) >> (64 - 8 * field->bytes)
                             : GUINT64_FROM_LE(word);
}

static double half_float(uint64_t word)
{
    const int exponent = (int)(word >> 10 & 31);
    const double fraction = (double)(word & 1023);
    const double size = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return word >> 15 ? -size : size;
}

double qn_npy_number(const QnNpyField *field, const void *at)
{
    const uint64_t word = qn_npy_word(field, at);
    const size_t spare = 64 - 8 * field->bytes;
    if (field->kind != 'f')
        return field->kind == 'i' ? (double)((int64_t)(word << spare) >> spare) : (double)word;
    if (field->bytes == 2)
        return half_float(word);
    const union {
        uint32_t bits;
        float number;
    } single = {(uint32_t)word};
    const union {
        uint64_t bits;
        double number;
    } full = {word};
    return field->bytes == sizeof(float) ? single.number : full.number;
}

/* Texts */

gboolean qn_npy_holds_text(const QnNpyField *field, const char *at, const char *text)
{
    const QnNpyField letter = {'u', field->kind == 'U' ? sizeof(gunichar) : 1,
                               .big_endian = field->big_endian};
    g_autoptr(GString) held = g_string_sized_new(field->bytes);
    for (const char *end = at + field->bytes; at < end; at += letter.bytes) {
        if (field->kind == 'U')
            g_string_append_unichar(held, (gunichar)qn_npy_word(&letter, at));
        else
            g_string_append_c(held, *at);
    }
    return g_str_equal(g_strstrip(held->str), text);
}

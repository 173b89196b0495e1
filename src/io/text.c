#include "io/text.h"

#include "base/error.h"

enum {
    MAX_BYTES = 1 << 30, /* Tidying may triple it, and places have 32 bits. */
};

typedef struct {
    guint32 start, ending, end; /* In the file. */
    guint32 text;               /* Where it starts among the texts. */
} Line;

struct QnText {
    GBytes *file;
    GArray *lines;
    GString *texts;
};

typedef struct {
    const char *mark;
    const char *charset; /* NULL for UTF-8. */
    size_t width;        /* Bytes in a code unit. */
    size_t low_byte;     /* Which of them an ASCII character is in. */
} Encoding;

static const Encoding ENCODINGS[] = {
    {"\xEF\xBB\xBF", NULL, 1, 0},
    {"\xFF\xFE", "UTF-16LE", 2, 0},
    {"\xFE\xFF", "UTF-16BE", 2, 1},
    {"", NULL, 1, 0},
};

static const Encoding *encoding_of(const char *data, size_t size)
{
    const Encoding *encoding = ENCODINGS;
    while (*encoding->mark && (size < strlen(encoding->mark) ||
                               memcmp(data, encoding->mark, strlen(encoding->mark)) != 0))
        encoding++;
    return encoding;
}

const char *qn_text_charset(const char *data, size_t size, size_t *mark_bytes)
{
    const Encoding *encoding = encoding_of(data, size);
    *mark_bytes = strlen(encoding->mark);
    return encoding->charset;
}

static gboolean unit_is(const Encoding *encoding, const char *unit, const char *end, char ascii)
{
    return unit + encoding->width <= end && unit[encoding->low_byte] == ascii &&
           (encoding->width == 1 || unit[1 - encoding->low_byte] == 0);
}

static gunichar plain_form(gunichar c)
{
    const gunichar minus_sign = 0x2212;
    if (c == minus_sign || g_unichar_type(c) == G_UNICODE_DASH_PUNCTUATION)
        return '-';
    return g_unichar_isspace(c) && c != '\t' ? ' ' : c;
}

/* Byte order marks in mid-file come from joining files; Ctrl-Z ends those that DOS tools wrote. */
char *qn_text_tidy(const char *utf8, size_t size)
{
    size_t plain = 0;
    while (plain < size && (g_ascii_isprint(utf8[plain]) || utf8[plain] == '\t'))
        plain++;
    if (plain == size)
        return g_strndup(size ? utf8 : "", size);
    g_autofree char *valid = g_utf8_make_valid(utf8, (gssize)size);
    GString *line = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (g_unichar_type(c) != G_UNICODE_FORMAT && c != 0x1A)
            g_string_append_unichar(line, plain_form(c));
    }
    return g_string_free(line, FALSE);
}

static char *decode_line(const Encoding *encoding, const char *data, size_t size)
{
    if (!encoding->charset)
        return qn_text_tidy(data, size);
    gsize length = 0;
    g_autofree char *utf8 =
        g_convert(data, (gssize)size, "UTF-8", encoding->charset, NULL, &length, NULL);
    return utf8 ? qn_text_tidy(utf8, length) : NULL;
}

QnText *qn_text_new(GBytes *file, const char *name, GError **error)
{
    g_autoptr(QnText) text = g_new0(QnText, 1);
    text->file = g_bytes_ref(file);
    text->lines = g_array_new(FALSE, FALSE, sizeof(Line));
    text->texts = g_string_new(NULL);
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    if (size == 0)
        return g_steal_pointer(&text);
    g_assert(size <= MAX_BYTES);
    const char *end = data + size;
    const Encoding *encoding = encoding_of(data, size);
    for (const char *at = data + strlen(encoding->mark); at < end;) {
        const char *start = at;
        while (at < end && !unit_is(encoding, at, end, '\r') && !unit_is(encoding, at, end, '\n'))
            at += MIN(encoding->width, (size_t)(end - at));
        g_autofree char *decoded = decode_line(encoding, start, (size_t)(at - start));
        if (!decoded) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s:%u: this is not valid %s; save the file as UTF-8", name,
                         text->lines->len + 1, encoding->charset);
            return NULL;
        }
        const guint32 ending = (guint32)(at - data);
        at += unit_is(encoding, at, end, '\r') ? encoding->width : 0;
        at += unit_is(encoding, at, end, '\n') ? encoding->width : 0;
        const Line line = {(guint32)(start - data), ending, (guint32)(at - data),
                           (guint32)text->texts->len};
        g_string_append(text->texts, g_strstrip(g_strdelimit(decoded, "\t", ' ')));
        g_string_append_c(text->texts, '\0');
        g_array_append_val(text->lines, line);
    }
    return g_steal_pointer(&text);
}

void qn_text_free(QnText *text)
{
    if (!text)
        return;
    g_bytes_unref(text->file);
    g_array_unref(text->lines);
    g_string_free(text->texts, TRUE);
    g_free(text);
}

size_t qn_text_lines(const QnText *text)
{
    return text->lines->len;
}

const char *qn_text_line(const QnText *text, size_t index)
{
    g_assert(index < text->lines->len);
    return text->texts->str + g_array_index(text->lines, Line, index).text;
}

/* In the file's encoding, and cut to `most` bytes. Only tidying a comment can have made it longer.
 */
static GBytes *encode(const QnText *text, const char *line, size_t most)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(text->file, &size);
    const char *charset = encoding_of(data, size)->charset;
    char *encoded = g_convert(line, -1, charset ? charset : "UTF-8", "UTF-8", NULL, &size, NULL);
    return g_bytes_new_take(encoded, MIN(size, most));
}

static void append_bytes(GString *file, GBytes *bytes)
{
    g_string_append_len(file, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

QnEdit qn_text_edit_line(const QnText *text, size_t index, const char *line, const char *stand_in)
{
    g_assert(index < text->lines->len);
    const Line *lines = (const Line *)(const void *)text->lines->data;
    const Line *old = &lines[index];
    gsize size = 0;
    const char *data = g_bytes_get_data(text->file, &size);
    g_autoptr(GBytes) fresh = encode(text, line ? line : stand_in, old->ending - old->start);
    GBytes *space = encode(text, " ", SIZE_MAX);

    GString *same_size = g_string_new_len(data, old->start);
    for (append_bytes(same_size, fresh); same_size->len < old->ending;)
        append_bytes(same_size, space);
    g_string_truncate(same_size, old->ending);
    g_string_append_len(same_size, data + old->ending, (gssize)(size - old->ending));

    GString *compact = g_string_new_len(data, lines[0].start);
    for (size_t i = 0; i < text->lines->len; i++) {
        if (i == index ? !line : g_str_equal(qn_text_line(text, i), stand_in))
            continue;
        if (i == index)
            append_bytes(compact, fresh);
        const guint32 from = i == index ? lines[i].ending : lines[i].start;
        g_string_append_len(compact, data + from, lines[i].end - from);
    }
    return (QnEdit){g_bytes_ref(text->file), g_string_free_to_bytes(compact),
                    g_string_free_to_bytes(same_size), space};
}

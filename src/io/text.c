#include "io/text.h"

#include "base/error.h"

enum {
    MAX_BYTES = 1 << 30, /* Tidying may triple the size, and offsets have 32 bits. */
};

typedef struct {
    guint32 start, ending, end; /* Offsets in the decoded file. */
    char *text;                 /* Tidied; NULL until it is first asked for. */
} Line;

struct QnText {
    GBytes *file, *decoded;
    const char *utf8; /* The data of `decoded`. */
    GArray *lines;
};

const char *qn_text_charset(const char *data, size_t size, size_t *mark_bytes)
{
    static const char *const marks[][2] = {
        {"\xEF\xBB\xBF", NULL}, {"\xFF\xFE", "UTF-16LE"}, {"\xFE\xFF", "UTF-16BE"}};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        *mark_bytes = strlen(marks[i][0]);
        if (size >= *mark_bytes && memcmp(data, marks[i][0], *mark_bytes) == 0)
            return marks[i][1];
    }
    *mark_bytes = 0;
    return NULL;
}

char *qn_text_convert(const char *charset, const char *data, size_t size, size_t *used,
                      size_t *length)
{
    return g_convert(data, (gssize)size, "UTF-8", charset, used, length, NULL);
}

GBytes *qn_text_decode(GBytes *file, const char *name, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    size_t mark = 0;
    const char *charset = qn_text_charset(data, size, &mark);
    if (!charset)
        return g_bytes_new_from_bytes(file, mark, size - mark);
    size_t used = 0;
    size_t length = 0;
    g_autofree char *utf8 = qn_text_convert(charset, data + mark, size - mark, &used, &length);
    if (utf8 && mark + used == size)
        return g_bytes_new_take(g_steal_pointer(&utf8), length);
    g_autofree char *before_fault = qn_text_convert(charset, data + mark, used, &used, &length);
    qn_error_set(error, QN_ERROR_INPUT, "%s:%u: this is not valid %s; save the file as UTF-8", name,
                 1 + qn_text_count_endings(before_fault, length), charset);
    return NULL;
}

unsigned qn_text_count_endings(const char *utf8, size_t size)
{
    unsigned count = 0;
    for (size_t i = 0; i < size; i++) {
        if (utf8[i] == '\r' || (utf8[i] == '\n' && (i == 0 || utf8[i - 1] != '\r')))
            count++;
    }
    return count;
}

static gunichar plain_form(gunichar c)
{
    const gunichar minus_sign = 0x2212;
    if (c == minus_sign || g_unichar_type(c) == G_UNICODE_DASH_PUNCTUATION)
        return '-';
    return g_unichar_isspace(c) && c != '\t' ? ' ' : c;
}

/* Byte order marks in mid-file come from joining files; Ctrl-Z ends a file from DOS. */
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

QnText *qn_text_new(GBytes *file, const char *name, GError **error)
{
    g_assert(g_bytes_get_size(file) <= MAX_BYTES);
    GBytes *decoded = qn_text_decode(file, name, error);
    if (!decoded)
        return NULL;
    QnText *text = g_new(QnText, 1);
    *text = (QnText){g_bytes_ref(file), decoded, g_bytes_get_data(decoded, NULL),
                     g_array_new(FALSE, FALSE, sizeof(Line))};
    gsize size = 0;
    const char *data = g_bytes_get_data(decoded, &size);
    for (guint32 at = 0; at < size;) {
        Line line = {.start = at};
        while (at < size && data[at] != '\r' && data[at] != '\n')
            at++;
        line.ending = at;
        if (at < size && data[at] == '\r')
            at++;
        if (at < size && data[at] == '\n')
            at++;
        line.end = at;
        g_array_append_val(text->lines, line);
    }
    return text;
}

void qn_text_free(QnText *text)
{
    if (!text)
        return;
    g_bytes_unref(text->file);
    g_bytes_unref(text->decoded);
    for (guint i = 0; i < text->lines->len; i++)
        g_free(g_array_index(text->lines, Line, i).text);
    g_array_unref(text->lines);
    g_free(text);
}

size_t qn_text_lines(const QnText *text)
{
    return text->lines->len;
}

const char *qn_text_line(const QnText *text, size_t index)
{
    g_assert(index < text->lines->len);
    Line *line = &g_array_index(text->lines, Line, index);
    if (g_once_init_enter(&line->text)) {
        char *tidy = qn_text_tidy(text->utf8 + line->start, line->ending - line->start);
        g_once_init_leave(&line->text, g_strstrip(g_strdelimit(tidy, "\t", ' ')));
    }
    return line->text;
}

GBytes *qn_text_file(const QnText *text)
{
    return text->file;
}

gboolean qn_text_same_line(const QnText *a, size_t in_a, const QnText *b, size_t in_b)
{
    const Line *x = &g_array_index(a->lines, Line, in_a);
    const Line *y = &g_array_index(b->lines, Line, in_b);
    return x->ending - x->start == y->ending - y->start &&
           memcmp(a->utf8 + x->start, b->utf8 + y->start, x->ending - x->start) == 0;
}

/* Appends UTF-8 to a file in `charset`, which is NULL for UTF-8. Returns the file. */
static GString *append_encoded(GString *file, const char *charset, const char *utf8, gsize size)
{
    g_autofree char *encoded =
        charset ? g_convert(utf8, (gssize)size, charset, "UTF-8", NULL, &size, NULL) : NULL;
    return g_string_append_len(file, charset ? encoded : utf8, (gssize)size);
}

QnEdit qn_text_edit_line(const QnText *text, size_t index, const char *line, const char *stand_in)
{
    g_assert(index < text->lines->len);
    const Line *lines = (const Line *)(const void *)text->lines->data;
    const Line *old = &lines[index];
    const char *utf8 = text->utf8;
    gsize size = 0;
    const char *data = g_bytes_get_data(text->file, &size);
    size_t mark = 0;
    const char *charset = qn_text_charset(data, size, &mark);

    GString *same_size =
        append_encoded(g_string_new_len(data, (gssize)mark), charset, utf8, old->start);
    const size_t start = same_size->len;
    const size_t ending =
        append_encoded(same_size, charset, utf8 + old->start, old->ending - old->start)->len;
    const char *fresh = line ? line : stand_in;
    append_encoded(g_string_truncate(same_size, start), charset, fresh, strlen(fresh));
    /* Tidying can have made a comment longer than the old line. It is then cut. */
    const size_t fresh_bytes = MIN(same_size->len, ending) - start;
    while (same_size->len < ending)
        append_encoded(same_size, charset, " ", 1);
    g_string_truncate(same_size, ending);
    g_string_append_len(same_size, data + ending, (gssize)(size - ending));

    GString *compact = g_string_new_len(data, (gssize)mark);
    for (size_t i = 0; i < text->lines->len; i++) {
        const gboolean may_stand_in =
            lines[i].ending > lines[i].start && utf8[lines[i].start] == *stand_in;
        if (i == index ? !line : may_stand_in && g_str_equal(qn_text_line(text, i), stand_in))
            continue;
        if (i == index)
            g_string_append_len(compact, same_size->str + start, (gssize)fresh_bytes);
        const guint32 from = i == index ? lines[i].ending : lines[i].start;
        append_encoded(compact, charset, utf8 + from, lines[i].end - from);
    }
    return (QnEdit){g_bytes_ref(text->file), g_string_free_to_bytes(compact),
                    g_string_free_to_bytes(same_size),
                    g_string_free_to_bytes(append_encoded(g_string_new(NULL), charset, " ", 1))};
}

gboolean qn_lines_parse(GBytes *file, const char *name, const char *comment_marks, QnLineTaker take,
                        void *user, GError **error)
{
    g_autoptr(GBytes) utf8 = qn_text_decode(file, name, error);
    if (!utf8)
        return FALSE;
    if (qn_text_count_endings(g_bytes_get_data(utf8, NULL), g_bytes_get_size(utf8)) > QN_MOST_LINES)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has over %d lines, which is too many for such a file", name,
                       QN_MOST_LINES);
    g_autoptr(QnText) text = qn_text_new(file, name, error);
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        const char *whole = qn_text_line(text, i);
        g_autofree char *line = g_strndup(whole, strcspn(whole, comment_marks));
        if (*g_strchomp(line) && !take(user, line, error)) {
            g_prefix_error(error, "%s:%zu: ", name, i + 1);
            return FALSE;
        }
    }
    return text != NULL;
}

/* lists.c: lists of channels or frequencies, on the command line or in a file. */
#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "workloads/radio/radio.h"

enum {
    MAX_FILE_BYTES = 4 << 20,
};

static gboolean add_item(const char *what, char *item, double radius, GArray *spans, GError **error)
{
    char *mark = strpbrk(item + 1, ":-");
    while (mark && g_ascii_tolower(mark[-1]) == 'e')
        mark = strpbrk(mark + 1, ":-");
    if (mark)
        *mark = '\0';
    double ends[2];
    if (!qn_parse_number(what, item, 0, 1e9, &ends[0], error) ||
        !qn_parse_number(what, mark ? mark + 1 : item, 0, 1e9, &ends[1], error))
        return FALSE;
    const double margin = mark ? 0 : radius * ends[0];
    g_array_append_vals(
        spans, &(QnSpan){MIN(ends[0], ends[1]) - margin, MAX(ends[0], ends[1]) + margin}, 1);
    return TRUE;
}

static gboolean add_line(const char *what, const char *line, double radius, GArray *spans,
                         GError **error)
{
    g_autofree char *plain = g_strndup(line, strcspn(line, "#"));
    g_autoptr(GRegex) loose = g_regex_new("\\s*([-:])\\s*", G_REGEX_RAW, 0, NULL);
    g_autofree char *tight = g_regex_replace(loose, plain, -1, 0, "\\1", 0, NULL);
    g_auto(GStrv) items = g_strsplit_set(tight, ",; \t\"", -1);
    for (char **item = items; *item; item++) {
        if (**item && !add_item(what, *item, radius, spans, error))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_spans_parse(const char *option, const char *text, double radius, GArray **spans,
                        GError **error)
{
    if (!*spans)
        *spans = g_array_new(FALSE, FALSE, sizeof(QnSpan));
    if (!text[strspn(text, "0123456789.,:- eE")])
        return add_line(option, text, radius, *spans, error);
    g_autoptr(GBytes) file = qn_file_read(text, MAX_FILE_BYTES, error);
    g_autoptr(QnText) lines = file ? qn_text_new(file, text, error) : NULL;
    if (!lines)
        g_prefix_error(error, "%s takes a list such as 3,10-20, or a file of one: ", option);
    for (size_t i = 0; lines && i < qn_text_lines(lines); i++) {
        g_autofree char *what = g_strdup_printf("%s, line %zu", text, i + 1);
        if (!add_line(what, qn_text_line(lines, i), radius, *spans, error))
            return FALSE;
    }
    return lines != NULL;
}

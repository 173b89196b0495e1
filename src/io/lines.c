#include "io/lines.h"

#include "base/error.h"
#include "io/text.h"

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

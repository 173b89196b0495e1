#include "io/lines.h"

#include "base/error.h"
#include "io/text.h"

/* Before they are made, as each costs far more than its one byte. Any ending counts once. */
static size_t count_lines(GBytes *file)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    size_t count = 0;
    char before = '\0';
    for (size_t i = 0; i < size; i++) {
        count += data[i] == '\r' || (data[i] == '\n' && before != '\r');
        if (data[i]) /* UTF-16 has zeros between. */
            before = data[i];
    }
    return count;
}

gboolean qn_lines_parse(GBytes *file, const char *name, const char *comment_marks, QnLineTaker take,
                        void *user, GError **error)
{
    if (count_lines(file) > QN_MOST_LINES)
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

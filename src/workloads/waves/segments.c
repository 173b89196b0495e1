#include "workloads/waves/segments.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

static gboolean read_line(const char *line, GArray *stretches, GError **error)
{
    static const char between[] = " \t,;\"";
    g_autofree char *copy = g_strndup(line, strcspn(line, "#%"));
    char *rest = NULL;
    const char *start = strtok_r(copy, between, &rest);
    const char *end = strtok_r(NULL, between, &rest);
    QnStretch stretch = {0};
    if (!start)
        return TRUE;
    if (!qn_parse_number("the start", start, 0, INT32_MAX, &stretch.start_s, error) ||
        !qn_parse_number("the end", end ? end : "", 0, INT32_MAX, &stretch.end_s, error))
        return FALSE;
    g_array_append_val(stretches, stretch);
    return stretch.start_s < stretch.end_s ||
           qn_fail(error, QN_ERROR_INPUT, "the end, %s, must be a GPS time after the start", end);
}

static int compare_starts(const void *left, const void *right)
{
    const QnStretch *a = left;
    const QnStretch *b = right;
    return (a->start_s > b->start_s) - (a->start_s < b->start_s);
}

static gboolean put_in_order(GArray *stretches, const char *name, GError **error)
{
    g_array_sort(stretches, compare_starts);
    for (guint i = 1; i < stretches->len; i++) {
        const QnStretch *stretch = &g_array_index(stretches, QnStretch, i);
        if (stretch->start_s < stretch[-1].end_s)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: the segment from %.15g starts before the one from %.15g ends", name,
                           stretch->start_s, stretch[-1].start_s);
    }
    return stretches->len > 0 ||
           qn_fail(error, QN_ERROR_INPUT, "%s has no line with a segment's start and end", name);
}

GArray *qn_stretches_parse(GBytes *file, const char *name, GError **error)
{
    g_autoptr(QnText) text = qn_text_new(file, name, error);
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(QnStretch));
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        if (!read_line(qn_text_line(text, i), stretches, error)) {
            g_prefix_error(error, "%s:%zu: ", name, i + 1);
            return NULL;
        }
    }
    return text && put_in_order(stretches, name, error) ? g_steal_pointer(&stretches) : NULL;
}

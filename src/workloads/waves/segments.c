#include "workloads/waves/segments.h"

#include "base/error.h"
#include "base/number.h"
#include "base/order.h"
#include "io/text.h"

static gboolean read_line(void *stretches, char *line, GError **error)
{
    static const char between[] = " ,;\"";
    char *rest = NULL;
    const char *start = strtok_r(line, between, &rest);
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

static gboolean put_in_order(GArray *stretches, const char *name, GError **error)
{
    g_array_sort(stretches, qn_compare_doubles); /* By start_s. */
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
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(QnStretch));
    return qn_lines_parse(file, name, "#%", read_line, stretches, error) &&
                   put_in_order(stretches, name, error)
               ? g_steal_pointer(&stretches)
               : NULL;
}

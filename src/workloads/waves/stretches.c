#include "workloads/waves/stretches.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/order.h"
#include "io/text.h"

/* LIGO's lines have a number, the start, the end and the duration. */
static gboolean is_numbered(char *const *fields)
{
    double values[4];
    for (int i = 0; i < 4; i++) {
        if (!fields[i] || !qn_parse_number("", fields[i], 0, INT32_MAX, &values[i], NULL))
            return FALSE;
    }
    return values[3] > 0 && fabs(values[2] - values[1] - values[3]) < 1e-3;
}

static gboolean read_line(void *stretches, char *line, GError **error)
{
    char *fields[4];
    char *rest = NULL;
    for (int i = 0; i < 4; i++)
        fields[i] = strtok_r(i ? NULL : line, " ,;\"", &rest);
    if (!fields[0])
        return TRUE;
    char *const *ends = fields + (is_numbered(fields) ? 1 : 0);
    QnStretch stretch = {0};
    if (!qn_parse_number("the start", ends[0], 0, INT32_MAX, &stretch.start_s, error) ||
        !qn_parse_number("the end", ends[1] ? ends[1] : "", 0, INT32_MAX, &stretch.end_s, error))
        return FALSE;
    g_array_append_val(stretches, stretch);
    return stretch.start_s < stretch.end_s ||
           qn_fail(error, QN_ERROR_INPUT, "the end, %s, must be a GPS time after the start",
                   ends[1]);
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

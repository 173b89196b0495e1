#include "astro/axis.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

static const double MOST_COUNT = 0x1p53;

gboolean qn_args_range(const QnArgs *args, const char *option, double min, double max,
                       gboolean has_step, QnRange *range, GError **error)
{
    const char *given = qn_args_get(args, option + 2);
    if (!given)
        return TRUE;
    g_autofree char *text = qn_text_tidy(given, strlen(given));
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    const guint count = g_strv_length(parts);
    if (count == 0 || count > (has_step ? 3 : 2))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not %s", option, text,
                       has_step ? "a value, LO:HI or LO:HI:STEP"
                                : "a value or LO:HI; the step follows from --mismatch");
    *range = (QnRange){0};
    if (!qn_parse_number(option, parts[0], min, max, &range->low, error) ||
        !qn_parse_number(option, parts[count > 1], min, max, &range->high, error))
        return FALSE;
    if (range->high < range->low)
        return qn_fail(error, QN_ERROR_INPUT, "%s: the lower end comes first, as in %s:%s", option,
                       parts[1], parts[0]);
    g_autofree char *of_step = g_strconcat(option, "'s step", NULL);
    return count < 3 || qn_parse_number(of_step, parts[2], 1e-40, max - min, &range->step, error);
}

QnAxis qn_axis_over(QnRange range, double widest)
{
    const double width = range.high - range.low;
    if (range.step > 0) {
        const double rounding = 0x1p-50 * fmax(fabs(range.low), fabs(range.high));
        const double steps = floor((width + fmin(rounding, range.step / 2)) / range.step + 1e-9);
        return (QnAxis){range.low, range.step, (uint64_t)fmin(steps + 1, MOST_COUNT)};
    }
    const double parts = fmin(fmax(1, ceil(width / widest)), MOST_COUNT);
    return (QnAxis){range.low + width / parts / 2, width / parts, (uint64_t)parts};
}

uint64_t qn_axis_take(const QnAxis *axis, uint64_t *index)
{
    const uint64_t place = *index % axis->count;
    *index /= axis->count;
    return place;
}

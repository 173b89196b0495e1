#include "search/options.h"

#include "astro/angles.h"
#include "base/error.h"
#include "base/number.h"
#include "io/text.h"

gboolean qn_args_range(const QnArgs *args, const char *option, double min, double max,
                       double least_step, QnRange *range, GError **error)
{
    const char *given = qn_args_get(args, option + 2);
    if (!given)
        return TRUE;
    g_autofree char *text = qn_text_tidy(given, strlen(given));
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    const guint count = g_strv_length(parts);
    if (count > (least_step > 0 ? 3 : 2) ||
        (count < 2 && !qn_number_read(text, text + strlen(text), '.', &(double){0})))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not %s", option, text,
                       least_step > 0 ? "a number, LO:HI or LO:HI:STEP"
                       : count == 3   ? "a number or LO:HI; it takes no step"
                                      : "a number or LO:HI");
    *range = (QnRange){0};
    if (!qn_parse_number(option, parts[0], min, max, &range->low, error) ||
        !qn_parse_number(option, parts[count > 1], min, max, &range->high, error))
        return FALSE;
    if (range->high < range->low)
        return qn_fail(error, QN_ERROR_INPUT, "%s: the lower end comes first, as in %s:%s", option,
                       parts[1], parts[0]);
    g_autofree char *of_step = g_strconcat(option, "'s step", NULL);
    return count < 3 ||
           qn_parse_number(of_step, parts[2], least_step, max - min, &range->step, error);
}

gboolean qn_args_choice(const QnArgs *args, const char *option, const char *const *words,
                        int *index, GError **error)
{
    const char *given = qn_args_get(args, option + 2);
    g_autoptr(GString) known = g_string_new(NULL);
    for (int i = 0; given && words[i]; i++) {
        if (g_ascii_strcasecmp(given, words[i]) == 0) {
            *index = i;
            return TRUE;
        }
        g_string_append_printf(known, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    return !given ||
           qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not %s", option, given, known->str);
}

gboolean qn_args_position(const QnArgs *args, double *ra, double *dec, GError **error)
{
    if (!qn_args_get(args, "ra") || !qn_args_get(args, "dec"))
        return qn_fail(error, QN_ERROR_INPUT, "a position needs both --ra and --dec");
    return qn_parse_angle("--ra", qn_args_get(args, "ra"), QN_RIGHT_ASCENSION, ra, error) &&
           qn_parse_angle("--dec", qn_args_get(args, "dec"), QN_DECLINATION, dec, error);
}

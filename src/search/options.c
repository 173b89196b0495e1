#include "search/options.h"

#include "astro/angles.h"
#include "base/error.h"
#include "base/number.h"
#include "io/text.h"

gboolean qn_range_option(QnOptionValue *value, const char *what, GError **error)
{
    const QnOption *option = value->option;
    g_autofree char *text = qn_text_tidy(value->text, strlen(value->text));
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    const guint count = g_strv_length(parts);
    if (count > (option->least_step > 0 ? 3 : 2) ||
        (count < 2 && !qn_number_read(text, text + strlen(text), '.', &(double){0})))
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not %s", what, text,
                       option->least_step > 0 ? "a number, LO:HI or LO:HI:STEP"
                       : count == 3           ? "a number or LO:HI; it takes no step"
                                              : "a number or LO:HI");
    const char *high = count > 1 ? parts[1] : parts[0];
    if (!qn_parse_number(what, parts[0], option->min, option->max, &value->number, error) ||
        !qn_parse_number(what, high, option->min, option->max, &value->high, error))
        return FALSE;
    if (value->high < value->number)
        return qn_fail(error, QN_ERROR_INPUT, "%s: the lower end comes first, as in %s:%s", what,
                       high, parts[0]);
    g_autofree char *of_step = g_strconcat(what, "'s step", NULL);
    return count < 3 || qn_parse_number(of_step, parts[2], option->least_step,
                                        option->max - option->min, &value->step, error);
}

gboolean qn_right_ascension_option(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_angle(what, value->text, QN_RIGHT_ASCENSION, &value->number, error);
}

gboolean qn_declination_option(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_angle(what, value->text, QN_DECLINATION, &value->number, error);
}

QnRange qn_args_range(const QnArgs *args, const char *name)
{
    const QnOptionValue value = qn_args_value(args, name);
    return (QnRange){value.number, value.high, value.step};
}

gboolean qn_separation_option(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_angle(what, value->text, QN_SEPARATION, &value->number, error) &&
           (value->number * 180 / G_PI < value->option->max + 1e-9 ||
            qn_fail(error, QN_ERROR_INPUT, "%s: %s is more than %g degree%s", what, value->text,
                    value->option->max, value->option->max == 1 ? "" : "s"));
}

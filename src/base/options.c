#include "base/options.h"

#include "base/error.h"
#include "base/number.h"

gboolean qn_number_option(QnOptionValue *value, const char *what, GError **error)
{
    const QnOption *option = value->option;
    return qn_parse_number(what, value->text, option->min, option->max, &value->number, error);
}

gboolean qn_percent_option(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_percent(what, value->text, value->option->min, &value->number, error);
}

gboolean qn_count_option(QnOptionValue *value, const char *what, GError **error)
{
    const QnOption *option = value->option;
    const uint64_t max = option->max < 0x1p64 ? (uint64_t)option->max : UINT64_MAX;
    if (!qn_parse_uint(what, value->text, (uint64_t)option->min, max, &value->count, error))
        return FALSE;
    value->number = (double)value->count;
    return TRUE;
}

gboolean qn_size_option(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_size(what, value->text, &value->count, error);
}

gboolean qn_choice_option(QnOptionValue *value, const char *what, GError **error)
{
    const char *const *words = value->option->choices;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; words[i]; i++) {
        value->count = i;
        if (g_ascii_strcasecmp(value->text, words[i]) == 0)
            return TRUE;
        g_string_append_printf(known, "%s%s", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not %s", what, value->text, known->str);
}

const QnOption *qn_option_named(const QnOption *table, const char *name)
{
    for (const QnOption *option = table; option && option->name; option++) {
        if (g_str_equal(option->name, name))
            return option;
    }
    return NULL;
}

const QnOption *qn_options_find(const GPtrArray *options, const char *name)
{
    for (guint i = 0; i < options->len; i++) {
        if (g_str_equal(((const QnOption *)options->pdata[i])->name, name))
            return options->pdata[i];
    }
    return NULL;
}

void qn_options_add(GPtrArray *options, const QnOption *table)
{
    for (const QnOption *option = table; option && option->name; option++) {
        if (!qn_options_find(options, option->name))
            g_ptr_array_add(options, (void *)option);
    }
}

double qn_option_default(const QnOption *table, const char *name)
{
    return g_ascii_strtod(qn_option_named(table, name)->preset, NULL);
}

void qn_args_clear(QnArgs *args)
{
    g_clear_pointer(&args->values, g_array_unref);
}

static GArray *values_of(QnArgs *args)
{
    if (!args->values)
        args->values = g_array_new(FALSE, FALSE, sizeof(QnOptionValue));
    return args->values;
}

void qn_args_add(QnArgs *args, const QnOption *option, const char *text)
{
    g_array_append_vals(values_of(args), &(QnOptionValue){.option = option, .text = text}, 1);
}

void qn_args_inherit(QnArgs *args, const QnArgs *parent)
{
    if (parent->values)
        g_array_prepend_vals(values_of(args), parent->values->data, parent->values->len);
}

static QnOptionValue *last_value(const QnArgs *args, const char *name)
{
    for (guint i = args->values ? args->values->len : 0; i-- > 0;) {
        QnOptionValue *value = &g_array_index(args->values, QnOptionValue, i);
        if (g_str_equal(value->option->name, name))
            return value;
    }
    return NULL;
}

gboolean qn_args_parse(QnArgs *args, const GPtrArray *known, GError **error)
{
    for (guint i = 0; i < known->len; i++) {
        const QnOption *option = known->pdata[i];
        if (option->preset && !last_value(args, option->name))
            g_array_prepend_vals(
                values_of(args),
                &(QnOptionValue){.option = option, .text = option->preset, .is_preset = TRUE}, 1);
        QnOptionValue *value = last_value(args, option->name);
        if (!value)
            continue;
        g_autofree char *what = g_strconcat("--", option->name, NULL);
        if (option->needs && !value->is_preset && !qn_args_has(args, option->needs))
            return qn_fail(error, QN_ERROR_INPUT, "%s needs --%s", what, option->needs);
        if (value->option->parse && !value->option->parse(value, what, error))
            return FALSE;
    }
    return TRUE;
}

const char *qn_args_get(const QnArgs *args, const char *name)
{
    const QnOptionValue *value = last_value(args, name);
    return value && !value->is_preset ? value->text : NULL;
}

gboolean qn_args_has(const QnArgs *args, const char *name)
{
    return qn_args_get(args, name) != NULL;
}

GPtrArray *qn_args_get_all(const QnArgs *args, const char *name)
{
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; args->values && i < args->values->len; i++) {
        const QnOptionValue *value = &g_array_index(args->values, QnOptionValue, i);
        if (!value->is_preset && g_str_equal(value->option->name, name))
            g_ptr_array_add(texts, (void *)value->text);
    }
    return texts;
}

QnOptionValue qn_args_value(const QnArgs *args, const char *name)
{
    const QnOptionValue *value = last_value(args, name);
    return value ? *value : (QnOptionValue){0};
}

double qn_args_number(const QnArgs *args, const char *name)
{
    return qn_args_value(args, name).number;
}

uint32_t qn_args_count(const QnArgs *args, const char *name)
{
    return (uint32_t)qn_args_value(args, name).count;
}

uint64_t qn_args_size(const QnArgs *args, const char *name)
{
    return qn_args_value(args, name).count;
}

double qn_args_or(const QnArgs *args, const char *name, double otherwise)
{
    return qn_args_has(args, name) ? qn_args_number(args, name) : otherwise;
}

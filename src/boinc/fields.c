#include "boinc/fields.h"

#include <errno.h>
#include <math.h>

enum {
    MAX_TEXT_BYTES = 255,
};

const QnToken *qn_walk_peek(const QnWalk *walk)
{
    return walk->next < walk->tokens->len ? &g_array_index(walk->tokens, QnToken, walk->next)
                                          : NULL;
}

const QnToken *qn_walk_take(QnWalk *walk)
{
    const QnToken *token = qn_walk_peek(walk);
    walk->next += token != NULL;
    return token;
}

void qn_walk_unclosed(QnWalk *walk, const QnToken *start)
{
    if (!walk->end_explained)
        qn_app_config_warn(walk->config, start->line,
                           "BOINC finds no end to this <%.60s>, and ignores the whole file\fclose "
                           "it with </%.60s>",
                           start->text, start->text);
    walk->config->is_void = walk->end_explained = TRUE;
}

void qn_walk_skip(QnWalk *walk, const QnToken *start)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    if (!strchr(start->text, '/'))
        g_ptr_array_add(open, (void *)start);
    while (open->len > 0) {
        const QnToken *inmost = open->pdata[open->len - 1];
        const QnToken *token = qn_walk_take(walk);
        if (!token) {
            qn_walk_unclosed(walk, inmost);
            return;
        }
        if (qn_token_is(token, "/", inmost->text, ""))
            g_ptr_array_set_size(open, (int)open->len - 1);
        else if (token->is_tag && !strchr(token->text, '/'))
            g_ptr_array_add(open, (void *)token);
    }
}

static gboolean take_end(QnWalk *walk, const QnToken *start)
{
    if (qn_token_is(qn_walk_take(walk), "/", start->text, ""))
        return TRUE;
    qn_app_config_warn(walk->config, start->line,
                       "the value of <%s> is not followed by </%s>, so BOINC drops it\fwrite "
                       "<%s>VALUE</%s>",
                       start->text, start->text, start->text, start->text);
    return FALSE;
}

/* An empty text if a tag comes first. */
static QnToken take_value(QnWalk *walk)
{
    const QnToken *token = qn_walk_peek(walk);
    return token && !token->is_tag ? *qn_walk_take(walk) : (QnToken){.text = ""};
}

gboolean qn_walk_text(QnWalk *walk, const QnToken *start, char **text)
{
    const QnToken value = take_value(walk);
    if (value.bytes > MAX_TEXT_BYTES) {
        qn_app_config_warn(walk->config, start->line,
                           "<%s> holds %zu bytes, " QN_SILENTLY "\fshorten it to %d", start->text,
                           value.bytes, MAX_TEXT_BYTES);
        return FALSE;
    }
    if (!take_end(walk, start))
        return FALSE;
    g_free(*text);
    *text = *value.text ? g_strdup(value.text) : NULL;
    return TRUE;
}

/* Whole numbers are read as in C, where 010 is 8. */
static gboolean parse(const char *text, gboolean whole, double *value)
{
    char *end = NULL;
    errno = 0;
    *value = whole ? (int)g_ascii_strtoll(text, &end, 0) : g_ascii_strtod(text, &end);
    return errno == 0 && !*end;
}

static void refuse_number(QnWalk *walk, const QnToken *start, const char *text, gboolean whole)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(text), ",", '.');
    double value = 0;
    if (!whole && parse(dotted, FALSE, &value))
        qn_app_config_warn(walk->config, start->line,
                           "%s '%.60s' has a decimal comma, " QN_SILENTLY "\fwrite %.60s",
                           start->text, text, dotted);
    else
        qn_app_config_warn(walk->config, start->line,
                           "%s '%.60s' is not a %s, so BOINC drops it\fgive a number such as %s",
                           start->text, text, whole ? "plain whole number" : "number",
                           whole ? "2" : "1 or 0.5");
}

gboolean qn_walk_number(QnWalk *walk, const QnToken *start, gboolean whole, QnSetting *setting)
{
    const char *text = take_value(walk).text;
    double value = 0;
    if (!parse(text, whole, &value)) {
        refuse_number(walk, start, text, whole);
        return FALSE;
    }
    if (!take_end(walk, start))
        return FALSE;
    if (!isfinite(value)) {
        qn_app_config_warn(walk->config, start->line,
                           "%s '%.60s' is not finite; what BOINC makes of that is not modelled"
                           "\fgive a number such as 1 or 0.5",
                           start->text, text);
        return TRUE;
    }
    if (whole && value != g_ascii_strtod(text, NULL))
        qn_app_config_warn(walk->config, start->line,
                           "BOINC reads %s '%.60s' as %.0f\fwrite a small number with no leading 0",
                           start->text, text, value);
    *setting = (QnSetting){value, start->line};
    return TRUE;
}

gboolean qn_walk_flag(QnWalk *walk, const QnToken *start)
{
    const QnToken *token = qn_walk_take(walk);
    double value = 0;
    if (token && !token->is_tag && parse(token->text, TRUE, &value))
        return take_end(walk, start);
    qn_app_config_warn(walk->config, start->line,
                       "BOINC cannot read <%s> written in this way\fwrite <%s/> alone", start->text,
                       start->text);
    return FALSE;
}

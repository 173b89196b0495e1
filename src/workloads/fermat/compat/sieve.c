#include "workloads/fermat/compat/sieve.h"

#include <inttypes.h>

#include "base/error.h"

enum {
    NEWPGEN_PRIMORIAL = 0x40, /* A bit of NewPGen's mask. */
};

/* Far above any b, and so far below overflow that no list's steps can add up to one. */
static const int64_t LARGEST_VALUE = INT64_C(1) << 40;

/* Expressions */

/* Reads whole numbers, which may have signs. Returns their count, or 0 for any other text. */
static unsigned read_values(const char *text, int64_t values[QN_SIEVE_VARIABLES])
{
    static const char between[] = " ,;\"";
    unsigned count = 0;
    for (text += strspn(text, between); *text && !strchr("#/", *text);
         text += strspn(text, between)) {
        char *end = NULL;
        const int64_t value = g_ascii_strtoll(text, &end, 10);
        if (end == text || count == QN_SIEVE_VARIABLES || value > LARGEST_VALUE ||
            value < -LARGEST_VALUE)
            return 0;
        values[count++] = value;
        text = end;
    }
    return count;
}

/* A variable that follows a number or another variable, as in $a*$b^$c$d, brings its own sign. */
static gboolean evaluate(const QnSieveForm *form, unsigned count, QnModulus *number, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = form->expression; *at; at++) {
        if (*at != '$') {
            g_string_append_len(text, at, *at == ' ' ? 0 : 1);
            continue;
        }
        const unsigned variable = (unsigned)(g_ascii_tolower(*++at) - 'a');
        if (variable >= count)
            return qn_fail(error, QN_ERROR_INPUT, "the line has too few numbers for %.60s",
                           form->expression);
        const gboolean has_sign = text->len > 0 && g_ascii_isdigit(text->str[text->len - 1]);
        g_string_append_printf(text, has_sign ? "%+" PRId64 : "%" PRId64, form->values[variable]);
    }
    return qn_gfn_parse_line(text->str + (g_str_has_prefix(text->str, "1*") ? 2 : 0), NULL, number,
                             error);
}

static gboolean read_row(QnSieveForm *form, const char *line, QnModulus *number, GError **error)
{
    int64_t values[QN_SIEVE_VARIABLES];
    const unsigned count = read_values(line, values);
    if (count == 0)
        return qn_fail(error, QN_ERROR_INPUT, "'%.60s' is not the numbers for %.60s", line,
                       form->expression);
    for (unsigned i = 0; i < count; i++)
        form->values[i] = values[i] + (form->has_steps ? form->values[i] : 0);
    return evaluate(form, form->has_steps ? QN_SIEVE_VARIABLES : count, number, error);
}

/* Takes `expression`. */
static void set_expression(QnSieveForm *form, char *expression, gboolean has_steps)
{
    g_free(form->expression);
    *form = (QnSieveForm){.has_steps = has_steps, .has_begun = TRUE};
    form->expression = g_strstrip(expression);
}

/* Headings */

/* `rest` follows the word ABCD. The values in its brackets make the first candidate. */
static gboolean read_abcd(QnSieveForm *form, const char *rest, QnModulus *number, GError **error)
{
    const char *open = strchr(rest, '[');
    g_autofree char *first = open ? g_strndup(open + 1, strcspn(open + 1, "]")) : g_strdup("");
    set_expression(form, g_strndup(rest, strcspn(rest, "[/")), TRUE);
    const unsigned count = read_values(first, form->values);
    if (count == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "an ABCD heading needs its first values, as in ABCD $a^4096+1 [1534]");
    return evaluate(form, count, number, error);
}

/* LIMIT:TYPE:LENGTH:BASE:MASK. Each later line has the k and the n of k BASE^n + 1. */
static gboolean read_newpgen(QnSieveForm *form, const char *line, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", -1);
    if (!g_str_equal(fields[1], "P") ||
        (fields[4] && g_ascii_strtoull(fields[4], NULL, 10) & NEWPGEN_PRIMORIAL))
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%.60s' is NewPGen's heading for other numbers than b^n + 1", line);
    set_expression(form, g_strdup_printf("$a*%s^$b+1", fields[3]), FALSE);
    return TRUE;
}

/* Columns */

/* Empty cells count between commas or semicolons, but not between spaces. */
static GStrv split_cells(const char *line, const char *separators)
{
    g_autofree char *text = g_strdelimit(g_strndup(line, strcspn(line, "#")), "\"'", ' ');
    g_auto(GStrv) parts = g_strsplit_set(text, separators, -1);
    g_autoptr(GStrvBuilder) cells = g_strv_builder_new();
    for (char **part = parts; *part; part++) {
        if (*g_strstrip(*part) || *separators != ' ')
            g_strv_builder_add(cells, *part);
    }
    return g_strv_builder_end(cells);
}

static gboolean read_names(QnSieveForm *form, const char *line)
{
    QnSieveForm named = {.separators = strchr(line, ';')   ? ";"
                                       : strchr(line, ',') ? ","
                                                           : " ",
                         .has_begun = TRUE};
    g_auto(GStrv) names = split_cells(line, named.separators);
    for (; names[named.columns]; named.columns++) {
        const char *name = names[named.columns];
        if (!g_ascii_strcasecmp(name, "b") || !g_ascii_strcasecmp(name, "base"))
            named.b_column = named.columns + 1;
        else if (!g_ascii_strcasecmp(name, "n"))
            named.n_column = named.columns + 1;
    }
    if (named.b_column)
        *form = named;
    return named.b_column != 0;
}

/* The column n may have N or 2^N, whose ranges do not meet. */
static gboolean read_cells(const QnSieveForm *form, const char *line, const char *n,
                           QnModulus *number, GError **error)
{
    g_auto(GStrv) cells = split_cells(line, form->separators);
    unsigned count = g_strv_length(cells);
    while (count > form->columns && !*cells[count - 1])
        count--;
    if (count > form->columns || count < MAX(form->b_column, form->n_column) ||
        (*form->separators == ' ' && count < form->columns))
        return qn_fail(error, QN_ERROR_INPUT, "'%.60s' does not have the heading's %u columns",
                       line, form->columns);
    const char *b = cells[form->b_column - 1];
    if (!form->n_column && !n)
        return qn_fail(error, QN_ERROR_INPUT, "%.60s is B alone, so give -n too", b);
    const char *given = form->n_column ? cells[form->n_column - 1] : n;
    if (g_ascii_strtoull(given, NULL, 10) < 1U << QN_GFN_MIN_N)
        return qn_gfn_parse("n", given, "b", b, number, error);
    g_autofree char *power = g_strdup_printf("%s^%s+1", b, given);
    return qn_gfn_parse_line(power, NULL, number, error);
}

static gboolean starts_with_word(const char *line, const char *word)
{
    return g_ascii_strncasecmp(line, word, strlen(word)) == 0 &&
           !g_ascii_isalnum(line[strlen(word)]);
}

gboolean qn_sieve_read_line(QnSieveForm *form, const char *line, const char *n, QnModulus *number,
                            gboolean *is_candidate, GError **error)
{
    *is_candidate = FALSE;
    if (starts_with_word(line, "ABC")) {
        set_expression(form, g_strndup(line + 3, strcspn(line + 3, "/")), FALSE);
        return TRUE;
    }
    if (strchr(line, ':') && g_regex_match_simple("^\\d+:\\w:\\d+:\\d+(:\\d+)?$", line, 0, 0))
        return read_newpgen(form, line, error);
    if (!form->has_begun && read_names(form, line))
        return TRUE;
    form->has_begun = *is_candidate = TRUE;
    if (starts_with_word(line, "ABCD"))
        return read_abcd(form, line + 4, number, error);
    const gboolean is_spelt_out = strcspn(line, "^") < strcspn(line, "#/");
    if (form->expression && !is_spelt_out)
        return read_row(form, line, number, error);
    if (form->columns && (!is_spelt_out || form->columns > 2))
        return read_cells(form, line, n, number, error);
    if (!n && !line[strspn(line, G_CSET_DIGITS)])
        return qn_fail(error, QN_ERROR_INPUT, "%.60s is B alone, so give -n too", line);
    return qn_gfn_parse_line(line, n, number, error);
}

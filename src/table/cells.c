#include "table/cells.h"

static gboolean is_blank(char c, char delimiter)
{
    return c == ' ' || (c == '\t' && delimiter != '\t');
}

static const char *skip_blanks(const char *at, const char *end, char delimiter)
{
    while (at < end && is_blank(*at, delimiter))
        at++;
    return at;
}

/* A spreadsheet's #N/A, #VALUE!, #NAME? or ##### fills a whole cell, in whatever language. */
static gboolean is_error_value(const char *at, const char *end)
{
    const char *stop = at + 1;
    while (stop < end && *stop != '"' && !strchr(";\t|, ", *stop))
        stop++;
    const size_t length = (size_t)(stop - at);
    const char *next = skip_blanks(stop, end, '\t');
    if (length >= 3 && at[1] == '#' && stop[-1] == '#')
        return next < end && *next == *stop && strchr(";\t|,", *stop);
    if (length < 3 || length > 12 || g_ascii_islower(at[1]) || g_ascii_islower(at[2]))
        return FALSE;
    return strchr("!?", stop[-1]) || (at[1] == 'N' && length <= 4 && strchr("/V", at[2]));
}

static gboolean starts_remark(const char *at, const char *end)
{
    return *at == '#' && !is_error_value(at, end);
}

gboolean qn_line_is_rule(const char *line)
{
    return !line[strspn(line, "-=+" QN_CELL_FILLERS)] &&
           (strstr(line, "---") || strstr(line, "==="));
}

gboolean qn_line_is_comment(const char *start, const char *end)
{
    const char *at = skip_blanks(start, end, ' ');
    if (end - at > 1 && *at == '"' && at[1] == '#') /* A spreadsheet saves a comment in quotes. */
        at++;
    return at < end && starts_remark(at, end);
}

/* The quote that closes the quote at `at`, or NULL. Two quotes in a row stand for one. */
static const char *closing_quote(const char *at, const char *end)
{
    for (at++; (at = memchr(at, '"', (size_t)(end - at))); at += 2) {
        if (at + 1 == end || at[1] != '"')
            return at;
    }
    return NULL;
}

static const char *cell_end(const char *at, const char *end, char delimiter)
{
    if (delimiter == ' ') {
        while (at < end && *at != ' ' && *at != '\t')
            at++;
        return at;
    }
    while (at < end && *at != delimiter &&
           !(*at == ' ' && end - at > 2 && at[1] == '#' && at[2] == ' '))
        at++;
    return at;
}

static QnCell trimmed(const char *start, const char *end)
{
    start = skip_blanks(start, end, ' ');
    while (end > start && is_blank(end[-1], ' '))
        end--;
    return (QnCell){start, end};
}

void qn_cells_split(const char *start, const char *end, char delimiter, QnCells *row)
{
    row->count = row->filled = 0;
    if (delimiter == '\t' && !memchr(start, '\t', (size_t)(end - start)))
        delimiter = ' ';
    for (const char *at = start; row->count < QN_MAX_CELLS; at++) {
        at = skip_blanks(at, end, delimiter);
        if (delimiter == ' ' && (at == end || starts_remark(at, end)))
            return;
        const char *quote = at < end && *at == '"' ? closing_quote(at, end) : NULL;
        const char *stop =
            row->count == QN_MAX_CELLS - 1 ? end : cell_end(quote ? quote : at, end, delimiter);
        QnCell cell = trimmed(at, stop);
        if (quote && cell.end == quote + 1)
            cell = trimmed(at + 1, quote);
        row->cells[row->count++] = cell;
        row->filled = cell.end > cell.start ? row->count : row->filled;
        at = stop;
        if (at == end || (delimiter != ' ' && *at != delimiter))
            return;
    }
}

char *qn_cell_text(QnCell cell)
{
    return g_strndup(cell.start, (gsize)(cell.end - cell.start));
}

/* What stands above the first sound row is a header, a count or a title only if it cannot be a row,
 * since a faulty one must be refused and not skipped. */
#include "table/layout.h"

#include "base/error.h"
#include "base/units.h"
#include "table/names.h"
#include "table/sample.h"

static size_t width_of(const QnSample *sample)
{
    return sample->model ? strlen(sample->model) : 0;
}

/* How many of the model's numbers the line has too. */
static size_t shared_numbers(const QnSample *sample, const QnSampleLine *line)
{
    size_t count = 0;
    for (size_t k = 0; k < width_of(sample) && line->pattern[k]; k++)
        count += sample->model[k] == 'n' && line->pattern[k] == 'n';
    return count;
}

static gboolean is_sound_row(const QnSample *sample, const QnSampleLine *line)
{
    return sample->model && !line->comment &&
           shared_numbers(sample, line) == qn_pattern_count(sample->model, 'n');
}

/* Whether it has a number, a mangled one or a mark for a missing one wherever the model has a
 * number. */
static gboolean has_values(const QnSample *sample, const QnSampleLine *line)
{
    QnCells row;
    qn_sample_split(sample, line, &row);
    for (size_t k = 0; k < MIN(row.count, width_of(sample)); k++) {
        g_autofree char *text = qn_cell_text(row.cells[k]);
        if (sample->model[k] == 'n' &&
            !g_regex_match_simple("^([-+]?\\.?[0-9].*|#.*|n/?a|null|none|[-+]?(nan|inf)|[-?.*]*)$",
                                  text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return FALSE;
    }
    return row.count >= width_of(sample);
}

static gboolean is_like_a_row(const QnSample *sample, const QnSampleLine *line)
{
    const gboolean only_numbers =
        !line->text[strspn(line->text, "0123456789+-.eE" QN_CELL_FILLERS)];
    const gboolean as_wide = strlen(line->pattern) == width_of(sample);
    const gboolean little_text = !sample->model || qn_pattern_count(line->pattern, 't') <=
                                                       qn_pattern_count(sample->model, 't') + 1;
    return only_numbers || has_values(sample, line) ||
           (shared_numbers(sample, line) > 0 && (as_wide || little_text));
}

/* The likeliest header among the lines before `end`, or -1. A comment must prove itself. */
static int find_header(const QnSample *sample, size_t end, GArray *columns)
{
    int header = -1;
    int best = 0;
    for (size_t i = 0; i < end; i++) {
        const QnSampleLine *line = qn_sample_line(sample, i);
        qn_names_from_header(line->text, sample->delimiter, width_of(sample), columns);
        /* Prose may have one such word, and so may a row. */
        const gboolean known =
            qn_names_known(columns) >= (line->comment || strchr(line->pattern, 'n') ? 2 : 1);
        const gboolean fits = !sample->model || columns->len == width_of(sample);
        const gboolean plain = !line->comment && sample->model;
        const gboolean wordy = !strchr(line->pattern, 'n') && !is_like_a_row(sample, line);
        const int score = 2 * known + fits + plain;
        if (score < MAX(best, plain ? 2 : 3) || !((known && fits) || wordy) ||
            (!known &&
             (header >= 0 && qn_names_take_units(line->text, sample->delimiter, columns))) ||
            (line->comment && g_ascii_isdigit(line->text[strspn(line->text, " ")])))
            continue;
        header = (int)i;
        best = score;
    }
    g_array_set_size(columns, 0);
    if (header >= 0)
        qn_names_from_header(qn_sample_line(sample, (size_t)header)->text, sample->delimiter,
                             width_of(sample), columns);
    return header;
}

/* R writes each row's name before it, in quotes, and has no name for that column. */
static void allow_for_row_names(const QnSample *sample, size_t sound, GArray *columns)
{
    if (columns->len > 0 && columns->len + 1 == width_of(sample) &&
        *qn_sample_line(sample, sound)->text == '"')
        g_array_prepend_vals(columns, &(QnColumn){.name = g_strdup("")}, 1);
}

static void read_comments(const QnSample *sample, size_t end, GArray *columns)
{
    const gboolean named = columns->len > 0;
    g_array_set_size(columns, named ? columns->len : (guint)width_of(sample));
    for (size_t i = 0; i < end && columns->len > 0; i++) {
        if (qn_sample_line(sample, i)->comment)
            (named ? qn_names_take_ecsv : qn_names_take_numbered)(qn_sample_line(sample, i)->text,
                                                                  columns);
    }
    if (!named && qn_names_known(columns) == 0)
        g_array_set_size(g_array_set_size(columns, 0), (guint)width_of(sample));
    const gboolean any = named || qn_names_known(columns) > 0;
    for (guint k = 0; k < columns->len; k++) {
        QnColumn *column = &g_array_index(columns, QnColumn, k);
        column->name = column->name || !any ? column->name : g_strdup("");
        column->numeric = k < width_of(sample) && sample->model[k] == 'n';
    }
}

/* Below a header, "12," is a row that lacks a value. */
static gboolean take_count(const QnSample *sample, const QnSampleLine *line, gboolean below_header,
                           QnLayout *layout)
{
    if (layout->count_line || !g_str_equal(line->pattern, "n") ||
        (below_header && line->text[strspn(line->text, "0123456789 ")]))
        return FALSE;
    QnCells row;
    qn_sample_split(sample, line, &row);
    g_autofree char *digits = qn_cell_text(row.cells[0]);
    if (!qn_parse_uint("", digits, 0, UINT64_MAX, &layout->count, NULL))
        return FALSE;
    layout->count_line = line->index + 1;
    return TRUE;
}

/* The first line that has to be a row. IPAC's tables frame all the lines of their header in bars.
 */
static size_t find_body(const QnSample *sample, size_t sound, int header, QnLayout *layout,
                        GArray *columns)
{
    for (size_t i = 0; i < sound; i++) {
        const QnSampleLine *line = qn_sample_line(sample, i);
        const gboolean below_header = header >= 0 && (int)i > header;
        const gboolean framed = sample->delimiter == ' ' && *line->text == '|';
        if ((int)i == header ||
            (below_header && qn_names_take_units(line->text, sample->delimiter, columns)) ||
            line->comment || framed || qn_line_is_rule(line->text) ||
            take_count(sample, line, below_header, layout))
            continue;
        if (below_header || (header < 0 && is_like_a_row(sample, line)))
            return i;
    }
    return sound;
}

/* What pandas writes for columns with no names may as well be a point. */
static gboolean looks_like_column_numbers(const QnSample *sample, size_t sound)
{
    if (sound + 1 >= sample->lines->len || !strchr(qn_sample_line(sample, sound + 1)->text, '.'))
        return FALSE;
    return g_regex_match_simple("^,?0,1(,2(,3(,[0-9]+)*)?)? *$",
                                qn_sample_line(sample, sound)->text, G_REGEX_RAW, 0);
}

gboolean qn_layout_detect(const char *path, const char *text, size_t size, QnLayout *layout,
                          GArray *columns, GError **error)
{
    *layout = (QnLayout){0};
    if (memchr(text, '\0', MIN(size, 4096)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is neither text nor FITS; save it as CSV in UTF-8, plain or gzipped",
                       path);
    g_auto(QnSample) sample = qn_sample_of(text, size);
    if (sample.is_cut_short && !sample.model)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no row of two or more numbers within its first %d lines and %s; if "
                       "it is a table, delete what stands above the rows",
                       path, QN_SAMPLE_MOST_LINES, qn_format_size(QN_SAMPLE_MOST_BYTES).text);
    size_t sound = 0;
    while (sound < sample.lines->len && !is_sound_row(&sample, qn_sample_line(&sample, sound)))
        sound++;
    const int header = find_header(&sample, sound, columns);
    allow_for_row_names(&sample, sound, columns);
    read_comments(&sample, sound, columns);
    const size_t body = find_body(&sample, sound, header, layout, columns);
    const QnSampleLine *first =
        body < sample.lines->len ? qn_sample_line(&sample, body) : &sample.end;
    layout->delimiter = sample.delimiter;
    layout->mark = sample.mark;
    layout->most_cells = columns->len;
    /* Delimited rows may leave out empty cells at their end. Between blanks, a gap shifts all. */
    layout->least_cells = sample.delimiter == ' ' || !sample.model
                              ? columns->len
                              : MIN(width_of(&sample), columns->len);
    layout->header = header >= 0 ? g_strdup(qn_sample_line(&sample, (size_t)header)->text) : NULL;
    layout->body_line = first->index;
    layout->body_start = first->start;
    layout->doubtful_start = header < 0 && looks_like_column_numbers(&sample, body);
    if (columns->len > 0 || !first->text)
        return TRUE;
    return qn_fail(
        error, QN_ERROR_INPUT,
        "%s:%zu: '%.60s' is not a row of two or more decimal numbers, nor is any line after it%s",
        path, first->index + 1, first->text,
        strchr(first->text, ':') ? "; convert sexagesimal angles to degrees" : "");
}

/* What stands above the first sound row is a header, a count or a title only if it cannot be a row,
 * since a faulty row must be refused and not skipped. */
#include "table/layout.h"

#include "base/error.h"
#include "base/number.h"
#include "base/units.h"
#include "io/text.h"
#include "table/cells.h"
#include "table/names.h"

enum {
    SAMPLE_LINES = 200,        /* Not counting comments. */
    SAMPLE_MOST_LINES = 10000, /* Counting comments and empty lines. */
    SAMPLE_MOST_BYTES = 1 << 20,
};

typedef struct {
    size_t index, start; /* The line's index and offset in the file. */
    gboolean comment;
    char *text; /* A comment's text lacks its sign. */
    /* For each cell: 'n' for a number, 's' for several, 't' for text, '-' for none. */
    char *pattern;
} SampleLine;

typedef struct {
    GArray *lines;         /* Holds a SampleLine for each line that is not empty. */
    SampleLine end;        /* The place after the sampled lines. */
    gboolean is_cut_short; /* The sample has reached its limit on lines or bytes. */
    char delimiter;
    char mark;         /* The decimal mark. */
    const char *model; /* The commonest pattern with two numbers or more; or NULL. */
} Sample;

static void line_clear(void *data)
{
    SampleLine *line = data;
    g_free(line->text);
    g_free(line->pattern);
}

static SampleLine *sample_line(const Sample *sample, size_t index)
{
    return &g_array_index(sample->lines, SampleLine, index);
}

static void sample_split(const Sample *sample, const SampleLine *line, QnCells *row)
{
    qn_cells_split(line->text, line->text + strlen(line->text), sample->delimiter, row);
}

static gboolean is_number(QnCell cell, char mark)
{
    double value = 0;
    return qn_number_read(cell.start, cell.end, mark, &value);
}

static size_t pattern_count(const char *pattern, char kind)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern == kind ? 1 : 0;
    return count;
}

static void take_lines(Sample *sample, const char *text, size_t size)
{
    size_t rows = 0;
    size_t index = 0;
    for (const char *at = text; at < text + size && rows < SAMPLE_LINES; index++) {
        const char *end = memchr(at, '\n', (size_t)(text + size - at));
        sample->is_cut_short = index == SAMPLE_MOST_LINES || end - text > SAMPLE_MOST_BYTES;
        if (sample->is_cut_short)
            return;
        SampleLine line = {index, (size_t)(at - text), FALSE, qn_text_tidy(at, (size_t)(end - at)),
                           NULL};
        line.comment = qn_line_is_comment(line.text, line.text + strlen(line.text));
        for (char *sign = line.text; line.comment && *sign && strchr("\"# \t", *sign); sign++)
            *sign = *sign == '#' ? ' ' : *sign;
        if (line.text[strspn(line.text, QN_CELL_FILLERS)]) {
            g_array_append_val(sample->lines, line);
            if (!line.comment)
                rows++;
        } else {
            g_free(line.text);
        }
        at = end + 1;
        sample->end.index = index + 1;
        sample->end.start = (size_t)(at - text);
    }
}

static char kind_of(QnCell cell)
{
    if (cell.end == cell.start)
        return '-';
    if (is_number(cell, '.') || is_number(cell, ','))
        return 'n';
    for (const char *at = cell.start; at < cell.end; at++) {
        if (!strchr("0123456789+-.,eE \t", *at))
            return 't';
    }
    return memchr(cell.start, ' ', (size_t)(cell.end - cell.start)) ? 's' : 't';
}

/* Gives each line its pattern under the delimiter, and finds the decimal mark that goes with it. */
static void find_patterns(Sample *sample, char delimiter)
{
    int commas = 0;
    sample->delimiter = delimiter;
    for (guint i = 0; i < sample->lines->len; i++) {
        SampleLine *line = sample_line(sample, i);
        QnCells row;
        sample_split(sample, line, &row);
        g_free(line->pattern);
        line->pattern = g_strnfill(row.filled, '-');
        for (size_t k = 0; k < row.filled; k++) {
            const QnCell cell = row.cells[k];
            line->pattern[k] = kind_of(cell);
            const gboolean with_comma = is_number(cell, ',');
            if (!line->comment && with_comma != is_number(cell, '.'))
                commas += with_comma ? 1 : -1;
        }
    }
    sample->mark = commas > 0 ? ',' : '.';
}

typedef struct {
    guint lines, delimited; /* Lines with digits, and how many of them have the delimiter. */
    guint rows;             /* Lines with two numbers, and no cell of several numbers. */
    gboolean named;         /* A header proves the delimiter. */
    gboolean padded;        /* The delimiter is repeated only to line columns up. */
} Evidence;

static Evidence weigh(Sample *sample, char delimiter)
{
    Evidence evidence = {0};
    gboolean ragged = FALSE;
    gboolean gaps = FALSE;
    const char *last = NULL;
    g_autoptr(GArray) columns = qn_columns_new();
    find_patterns(sample, delimiter);
    for (guint i = 0; i < sample->lines->len; i++) {
        const SampleLine *line = sample_line(sample, i);
        const char *pattern = line->pattern;
        if (line->comment)
            continue;
        qn_names_from_header(strchr(pattern, 'n') ? "" : line->text, delimiter, 0, columns);
        const gboolean header = columns->len > 1 && qn_names_known(columns) > 0;
        const gboolean row = pattern_count(pattern, 'n') >= 2 && !strchr(pattern, 's');
        const gboolean has_digits = strpbrk(line->text, "0123456789") != NULL;
        evidence.lines += has_digits ? 1 : 0;
        evidence.delimited += has_digits && strchr(line->text, delimiter) ? 1 : 0;
        evidence.rows += row ? 1 : 0;
        evidence.named |= header && strchr(line->text, delimiter);
        if ((row || header) && last) {
            ragged |= strlen(pattern) != strlen(last);
            gaps |= strlen(pattern) - pattern_count(pattern, '-') !=
                    strlen(last) - pattern_count(last, '-');
        }
        last = row || header ? pattern : last;
    }
    evidence.padded = delimiter == '\t' && ragged && !gaps;
    return evidence;
}

/* Blanks come last, since they also stand inside names and sexagesimal angles. */
static void choose_delimiter(Sample *sample)
{
    const Evidence blanks = weigh(sample, ' ');
    const char *delimiter = ";\t|,";
    for (; *delimiter; delimiter++) {
        const Evidence evidence = weigh(sample, *delimiter);
        const gboolean common = 2 * evidence.delimited > evidence.lines;
        const gboolean telling = strchr(";|", *delimiter) || (evidence.named && !evidence.padded);
        const gboolean has_rows =
            evidence.delimited > 0 && 2 * evidence.rows > blanks.rows && !evidence.padded;
        if (has_rows || (blanks.rows == 0 && evidence.named) ||
            (common && telling && weigh(sample, ',').rows <= evidence.rows))
            break;
    }
    find_patterns(sample, (char)(*delimiter ? *delimiter : ' '));
}

/* The commonest pattern. A tie goes to the pattern with most numbers, and then to the last. */
static const char *find_model(const Sample *sample)
{
    const char *model = NULL;
    size_t best = 0;
    for (guint i = 0; i < sample->lines->len; i++) {
        const SampleLine *line = sample_line(sample, i);
        size_t score = pattern_count(line->pattern, 'n');
        if (line->comment || score < 2)
            continue;
        for (guint k = 0; k < sample->lines->len; k++) {
            const SampleLine *other = sample_line(sample, k);
            score +=
                !other->comment && g_str_equal(other->pattern, line->pattern) ? QN_MAX_CELLS : 0;
        }
        model = score >= best ? line->pattern : model;
        best = MAX(score, best);
    }
    return model;
}

/* `text` is whole lines. */
static Sample sample_of(const char *text, size_t size)
{
    Sample sample = {.lines = g_array_new(FALSE, FALSE, sizeof(SampleLine))};
    g_array_set_clear_func(sample.lines, line_clear);
    take_lines(&sample, text, size);
    choose_delimiter(&sample);
    sample.model = find_model(&sample);
    return sample;
}

static void sample_clear(Sample *sample)
{
    g_array_unref(sample->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static size_t width_of(const Sample *sample)
{
    return sample->model ? strlen(sample->model) : 0;
}

/* How many of the model's numbers the line has too. */
static size_t shared_numbers(const Sample *sample, const SampleLine *line)
{
    size_t count = 0;
    for (size_t k = 0; k < width_of(sample) && line->pattern[k]; k++) {
        if (sample->model[k] == 'n' && line->pattern[k] == 'n')
            count++;
    }
    return count;
}

static gboolean is_sound_row(const Sample *sample, const SampleLine *line)
{
    return sample->model && !line->comment &&
           shared_numbers(sample, line) == pattern_count(sample->model, 'n');
}

/* Whether the line has a number, a mangled number or a mark for a missing number wherever the
 * model has a number. */
static gboolean has_values(const Sample *sample, const SampleLine *line)
{
    QnCells row;
    sample_split(sample, line, &row);
    for (size_t k = 0; k < MIN(row.count, width_of(sample)); k++) {
        g_autofree char *text = qn_cell_text(row.cells[k]);
        if (sample->model[k] == 'n' &&
            !g_regex_match_simple("^([-+]?\\.?[0-9].*|#.*|n/?a|null|none|[-+]?(nan|inf)|[-?.*]*)$",
                                  text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return FALSE;
    }
    return row.count >= width_of(sample);
}

static gboolean is_like_a_row(const Sample *sample, const SampleLine *line)
{
    const gboolean only_numbers =
        !line->text[strspn(line->text, "0123456789+-.eE" QN_CELL_FILLERS)];
    const gboolean as_wide = strlen(line->pattern) == width_of(sample);
    const gboolean little_text = !sample->model || pattern_count(line->pattern, 't') <=
                                                       pattern_count(sample->model, 't') + 1;
    return only_numbers || has_values(sample, line) ||
           (shared_numbers(sample, line) > 0 && (as_wide || little_text));
}

/* The likeliest header among the lines before `end`, or -1. A comment must prove itself. */
static int find_header(const Sample *sample, size_t end, GArray *columns)
{
    int header = -1;
    int best = 0;
    for (size_t i = 0; i < end; i++) {
        const SampleLine *line = sample_line(sample, i);
        qn_names_from_header(line->text, sample->delimiter, width_of(sample), columns);
        /* Prose may have one known name among its words, and so may a row. */
        const gboolean known =
            qn_names_known(columns) >= (line->comment || strchr(line->pattern, 'n') ? 2 : 1);
        const gboolean fits = !sample->model || columns->len == width_of(sample);
        const gboolean plain = !line->comment && sample->model;
        const gboolean wordy = !strchr(line->pattern, 'n') && !is_like_a_row(sample, line);
        const int score = (known ? 2 : 0) + (fits ? 1 : 0) + (plain ? 1 : 0);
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
        qn_names_from_header(sample_line(sample, (size_t)header)->text, sample->delimiter,
                             width_of(sample), columns);
    return header;
}

/* R writes each row's name before it, in quotes, and has no name for that column. */
static void allow_for_row_names(const Sample *sample, size_t sound, GArray *columns)
{
    if (columns->len > 0 && columns->len + 1 == width_of(sample) &&
        *sample_line(sample, sound)->text == '"')
        g_array_prepend_vals(columns, &(QnColumn){.name = g_strdup("")}, 1);
}

static void read_comments(const Sample *sample, size_t end, GArray *columns)
{
    const gboolean named = columns->len > 0;
    g_array_set_size(columns, named ? columns->len : (guint)width_of(sample));
    for (size_t i = 0; i < end && columns->len > 0; i++) {
        if (sample_line(sample, i)->comment)
            (named ? qn_names_take_ecsv : qn_names_take_numbered)(sample_line(sample, i)->text,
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
static gboolean take_count(const Sample *sample, const SampleLine *line, gboolean below_header,
                           QnLayout *layout)
{
    if (layout->count_line || !g_str_equal(line->pattern, "n") ||
        (below_header && line->text[strspn(line->text, "0123456789 ")]))
        return FALSE;
    QnCells row;
    sample_split(sample, line, &row);
    g_autofree char *digits = qn_cell_text(row.cells[0]);
    if (!qn_parse_uint("", digits, 0, UINT64_MAX, &layout->count, NULL))
        return FALSE;
    layout->count_line = line->index + 1;
    return TRUE;
}

/* The first line that has to be a row. IPAC's tables frame their header lines in bars. */
static size_t find_body(const Sample *sample, size_t sound, int header, QnLayout *layout,
                        GArray *columns)
{
    for (size_t i = 0; i < sound; i++) {
        const SampleLine *line = sample_line(sample, i);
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
static gboolean looks_like_column_numbers(const Sample *sample, size_t sound)
{
    if (sound + 1 >= sample->lines->len || !strchr(sample_line(sample, sound + 1)->text, '.'))
        return FALSE;
    return g_regex_match_simple("^,?0,1(,2(,3(,[0-9]+)*)?)? *$", sample_line(sample, sound)->text,
                                G_REGEX_RAW, 0);
}

gboolean qn_layout_detect(const char *path, const char *text, size_t size, QnLayout *layout,
                          GArray *columns, GError **error)
{
    *layout = (QnLayout){0};
    if (memchr(text, '\0', MIN(size, 4096)))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s is neither text, FITS nor .npy; save it as one of them, such as CSV in UTF-8",
            path);
    g_auto(Sample) sample = sample_of(text, size);
    if (sample.is_cut_short && !sample.model)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no row of two or more numbers within its first %d lines and %s; if "
                       "it is a table, delete what stands above the rows",
                       path, SAMPLE_MOST_LINES, qn_format_size(SAMPLE_MOST_BYTES).text);
    size_t sound = 0;
    while (sound < sample.lines->len && !is_sound_row(&sample, sample_line(&sample, sound)))
        sound++;
    const int header = find_header(&sample, sound, columns);
    allow_for_row_names(&sample, sound, columns);
    read_comments(&sample, sound, columns);
    const size_t body = find_body(&sample, sound, header, layout, columns);
    const SampleLine *first = body < sample.lines->len ? sample_line(&sample, body) : &sample.end;
    layout->delimiter = sample.delimiter;
    layout->mark = sample.mark;
    layout->most_cells = columns->len;
    /* Delimited rows may leave out empty cells at their end. Between blanks, a gap shifts all. */
    layout->least_cells = sample.delimiter == ' ' || !sample.model
                              ? columns->len
                              : MIN(width_of(&sample), columns->len);
    layout->header = header >= 0 ? g_strdup(sample_line(&sample, (size_t)header)->text) : NULL;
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

#include "table/sample.h"

#include "base/number.h"
#include "io/text.h"
#include "table/names.h"

enum {
    SAMPLE_LINES = 200, /* Not counting comments. */
};

static void line_clear(void *data)
{
    QnSampleLine *line = data;
    g_free(line->text);
    g_free(line->pattern);
}

QnSampleLine *qn_sample_line(const QnSample *sample, size_t index)
{
    return &g_array_index(sample->lines, QnSampleLine, index);
}

void qn_sample_split(const QnSample *sample, const QnSampleLine *line, QnCells *row)
{
    qn_cells_split(line->text, line->text + strlen(line->text), sample->delimiter, row);
}

static gboolean is_number(QnCell cell, char mark)
{
    double value = 0;
    return qn_number_read(cell.start, cell.end, mark, &value);
}

size_t qn_pattern_count(const char *pattern, char kind)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern == kind;
    return count;
}

static void take_lines(QnSample *sample, const char *text, size_t size)
{
    size_t rows = 0;
    size_t index = 0;
    for (const char *at = text; at < text + size && rows < SAMPLE_LINES; index++) {
        const char *end = memchr(at, '\n', (size_t)(text + size - at));
        sample->is_cut_short = index == QN_SAMPLE_MOST_LINES || end - text > QN_SAMPLE_MOST_BYTES;
        if (sample->is_cut_short)
            return;
        QnSampleLine line = {index, (size_t)(at - text), FALSE,
                             qn_text_tidy(at, (size_t)(end - at)), NULL};
        line.comment = qn_line_is_comment(line.text, line.text + strlen(line.text));
        for (char *sign = line.text; line.comment && *sign && strchr("\"# \t", *sign); sign++)
            *sign = *sign == '#' ? ' ' : *sign;
        if (line.text[strspn(line.text, QN_CELL_FILLERS)]) {
            g_array_append_val(sample->lines, line);
            rows += !line.comment;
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
static void find_patterns(QnSample *sample, char delimiter)
{
    int commas = 0;
    sample->delimiter = delimiter;
    for (guint i = 0; i < sample->lines->len; i++) {
        QnSampleLine *line = qn_sample_line(sample, i);
        QnCells row;
        qn_sample_split(sample, line, &row);
        g_free(line->pattern);
        line->pattern = g_strnfill(row.filled, '-');
        for (size_t k = 0; k < row.filled; k++) {
            const QnCell cell = row.cells[k];
            line->pattern[k] = kind_of(cell);
            commas += line->comment ? 0 : is_number(cell, ',') - is_number(cell, '.');
        }
    }
    sample->mark = commas > 0 ? ',' : '.';
}

typedef struct {
    guint lines, delimited; /* With digits, and not comments. */
    guint rows;             /* With two numbers, and no cell of several. */
    gboolean named;         /* A header proves the delimiter. */
    gboolean padded;        /* It is repeated only to line columns up. */
} Evidence;

static Evidence weigh(QnSample *sample, char delimiter)
{
    Evidence evidence = {0};
    gboolean ragged = FALSE;
    gboolean gaps = FALSE;
    const char *last = NULL;
    g_autoptr(GArray) columns = qn_columns_new();
    find_patterns(sample, delimiter);
    for (guint i = 0; i < sample->lines->len; i++) {
        const QnSampleLine *line = qn_sample_line(sample, i);
        const char *pattern = line->pattern;
        if (line->comment)
            continue;
        qn_names_from_header(strchr(pattern, 'n') ? "" : line->text, delimiter, 0, columns);
        const gboolean header = columns->len > 1 && qn_names_known(columns) > 0;
        const gboolean row = qn_pattern_count(pattern, 'n') >= 2 && !strchr(pattern, 's');
        const gboolean has_digits = strpbrk(line->text, "0123456789") != NULL;
        evidence.lines += has_digits;
        evidence.delimited += has_digits && strchr(line->text, delimiter);
        evidence.rows += row;
        evidence.named |= header && strchr(line->text, delimiter);
        if ((row || header) && last) {
            ragged |= strlen(pattern) != strlen(last);
            gaps |= strlen(pattern) - qn_pattern_count(pattern, '-') !=
                    strlen(last) - qn_pattern_count(last, '-');
        }
        last = row || header ? pattern : last;
    }
    evidence.padded = delimiter == '\t' && ragged && !gaps;
    return evidence;
}

/* Blanks come last, since they also stand inside names and sexagesimal angles. */
static void choose_delimiter(QnSample *sample)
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

/* In a tie, the pattern with most numbers, and then the last. */
static const char *find_model(const QnSample *sample)
{
    const char *model = NULL;
    size_t best = 0;
    for (guint i = 0; i < sample->lines->len; i++) {
        const QnSampleLine *line = qn_sample_line(sample, i);
        size_t score = qn_pattern_count(line->pattern, 'n');
        if (line->comment || score < 2)
            continue;
        for (guint k = 0; k < sample->lines->len; k++) {
            const QnSampleLine *other = qn_sample_line(sample, k);
            score +=
                !other->comment && g_str_equal(other->pattern, line->pattern) ? QN_MAX_CELLS : 0;
        }
        model = score >= best ? line->pattern : model;
        best = MAX(score, best);
    }
    return model;
}

QnSample qn_sample_of(const char *text, size_t size)
{
    QnSample sample = {.lines = g_array_new(FALSE, FALSE, sizeof(QnSampleLine))};
    g_array_set_clear_func(sample.lines, line_clear);
    take_lines(&sample, text, size);
    choose_delimiter(&sample);
    sample.model = find_model(&sample);
    return sample;
}

void qn_sample_clear(QnSample *sample)
{
    g_array_unref(sample->lines);
}

/* The rows decide: their delimiter is one that yields numbers, and their commonest
 * pattern of numbers is the model. What stands above the first such row is a header, a count or a
 * title only if it cannot be a faulty row, since those must be refused and not skipped. */
#include "astro/layout.h"

#include "astro/angles.h"
#include "astro/cells.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

enum {
    SAMPLE_LINES = 200, /* Not counting comments. */
};

typedef struct {
    size_t index, start; /* In the file. */
    gboolean comment;
    char *text; /* Of a comment, without its sign. */
    char *
        pattern; /* For each cell: 'n' for a number, 's' for several, 't' for text, '-' for none. */
} Line;

typedef struct {
    GArray *lines; /* Those that are not empty. */
    QnLayout *layout;
    QnCells row;
    const char *model;
} Sample;

static void line_clear(void *data)
{
    Line *line = data;
    g_free(line->text);
    g_free(line->pattern);
}

static Line *line_at(const Sample *sample, size_t i)
{
    return &g_array_index(sample->lines, Line, i);
}

static void split(Sample *sample, const Line *line)
{
    qn_cells_split(line->text, line->text + strlen(line->text), sample->layout->delimiter,
                   &sample->row);
}

static gboolean is_number(QnCell cell, char mark)
{
    double value = 0;
    return qn_number_read(cell.start, cell.end, mark, &value);
}

static size_t count_of(const char *pattern, char kind)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern == kind;
    return count;
}

static void take_lines(Sample *sample, const char *text, size_t size)
{
    size_t rows = 0;
    size_t index = 0;
    for (const char *at = text; at < text + size && rows < SAMPLE_LINES; index++) {
        const char *end = memchr(at, '\n', (size_t)(text + size - at));
        Line line = {index, (size_t)(at - text), FALSE, qn_text_tidy(at, (size_t)(end - at)), NULL};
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
        sample->layout->body_line = index + 1;
        sample->layout->body_start = (size_t)(at - text);
    }
}

/* Takes "RA (deg)", "ra[deg]" and "ra_deg" apart. The last keeps its name. */
static QnColumn column_from(QnCell cell)
{
    QnColumn column = {g_strndup(cell.start, (gsize)(cell.end - cell.start)), NULL, FALSE};
    char *bracket = strpbrk(column.name, "([");
    const char *suffix = strrchr(column.name, '_');
    if (bracket && strchr(")]", cell.end[-1])) {
        column.unit = g_strstrip(g_strndup(bracket + 1, strlen(bracket) - 2));
        *bracket = '\0';
    } else if (suffix && qn_angle_unit_named(suffix + 1)) {
        column.unit = g_strdup(suffix + 1);
    }
    g_strstrip(g_strdelimit(column.name, "'", ' '));
    return column;
}

static void read_names(Sample *sample, const Line *line, GArray *columns)
{
    g_array_set_size(columns, 0);
    split(sample, line);
    for (size_t k = 0; k < sample->row.filled; k++) {
        QnCell cell = sample->row.cells[k];
        const QnCell *next = &sample->row.cells[k + 1];
        if (sample->layout->delimiter == ' ' && k + 1 < sample->row.filled &&
            next->end > next->start && strchr("([", *next->start)) {
            cell.end = next->end;
            k++;
        }
        const QnColumn column = column_from(cell);
        g_array_append_val(columns, column);
    }
}

static gboolean names_a_coordinate(const GArray *columns)
{
    for (guint k = 0; k < columns->len; k++) {
        if (g_regex_match_simple(
                "^_?(ra|de|dec|declination|lon|lat|alpha|delta|x|y|lo|hi)((j|_j?)2000|_.*)?$",
                g_array_index(columns, QnColumn, k).name, G_REGEX_CASELESS, 0))
            return TRUE;
    }
    return FALSE;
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
    sample->layout->delimiter = delimiter;
    for (guint i = 0; i < sample->lines->len; i++) {
        Line *line = line_at(sample, i);
        split(sample, line);
        g_free(line->pattern);
        line->pattern = g_strnfill(sample->row.filled, '-');
        for (size_t k = 0; k < sample->row.filled; k++) {
            const QnCell cell = sample->row.cells[k];
            line->pattern[k] = kind_of(cell);
            commas += line->comment ? 0 : is_number(cell, ',') - is_number(cell, '.');
        }
    }
    sample->layout->mark = commas > 0 ? ',' : '.';
}

typedef struct {
    guint lines, delimited; /* Not counting comments. */
    guint rows;             /* With two numbers, and no cell of several. */
    gboolean named;         /* A header proves the delimiter. */
    gboolean padded;        /* It is repeated only to line columns up. */
} Evidence;

static Evidence weigh(Sample *sample, char delimiter, GArray *columns)
{
    Evidence evidence = {0};
    gboolean ragged = FALSE;
    gboolean gaps = FALSE;
    const char *last = NULL;
    find_patterns(sample, delimiter);
    for (guint i = 0; i < sample->lines->len; i++) {
        const Line *line = line_at(sample, i);
        const char *pattern = line->pattern;
        if (line->comment)
            continue;
        read_names(sample, line, columns);
        const gboolean header =
            !strchr(pattern, 'n') && columns->len > 1 && names_a_coordinate(columns);
        const gboolean row = count_of(pattern, 'n') >= 2 && !strchr(pattern, 's');
        evidence.lines++;
        evidence.delimited += strchr(line->text, delimiter) != NULL;
        evidence.rows += row;
        evidence.named |= header && strchr(line->text, delimiter);
        if ((row || header) && last) {
            ragged |= strlen(pattern) != strlen(last);
            gaps |= strlen(pattern) - count_of(pattern, '-') != strlen(last) - count_of(last, '-');
        }
        last = row || header ? pattern : last;
    }
    evidence.padded = delimiter == '\t' && ragged && !gaps;
    return evidence;
}

/* Blanks come last, since they also stand inside names and sexagesimal angles. */
static void choose_delimiter(Sample *sample, GArray *columns)
{
    const Evidence blanks = weigh(sample, ' ', columns);
    const char *delimiter = ";\t|,";
    for (; *delimiter; delimiter++) {
        const Evidence evidence = weigh(sample, *delimiter, columns);
        const gboolean common = 2 * evidence.delimited > evidence.lines;
        const gboolean telling = strchr(";|", *delimiter) || (evidence.named && !evidence.padded);
        const gboolean has_rows =
            evidence.delimited > 0 && 2 * evidence.rows > blanks.rows && !evidence.padded;
        if (has_rows || (blanks.rows == 0 && evidence.named) ||
            (common && telling && weigh(sample, ',', columns).rows <= evidence.rows))
            break;
    }
    find_patterns(sample, (char)(*delimiter ? *delimiter : ' '));
}

/* The commonest pattern with two numbers or more; in a tie, the one with most numbers, then the
 * last. NULL if there is none. */
static const char *find_model(const Sample *sample)
{
    const char *model = NULL;
    size_t best = 0;
    for (guint i = 0; i < sample->lines->len; i++) {
        const Line *line = line_at(sample, i);
        size_t score = count_of(line->pattern, 'n');
        if (line->comment || score < 2)
            continue;
        for (guint k = 0; k < sample->lines->len; k++) {
            const Line *other = line_at(sample, k);
            score +=
                !other->comment && g_str_equal(other->pattern, line->pattern) ? QN_MAX_CELLS : 0;
        }
        model = score >= best ? line->pattern : model;
        best = MAX(score, best);
    }
    return model;
}

/* How many of the model's numbers the line has too. */
static size_t shared_numbers(const Sample *sample, const Line *line)
{
    size_t count = 0;
    for (size_t k = 0; sample->model[k] && line->pattern[k]; k++)
        count += sample->model[k] == 'n' && line->pattern[k] == 'n';
    return count;
}

/* A row of units or of dashes, as many catalogue servers put under the header. */
static gboolean is_underline(Sample *sample, const Line *line, GArray *columns)
{
    gboolean found = !line->text[strspn(line->text, "-=+" QN_CELL_FILLERS)];
    split(sample, line);
    for (size_t k = 0; k < sample->row.filled && !strchr(line->pattern, 'n'); k++) {
        const QnCell cell = sample->row.cells[k];
        g_autofree char *unit = g_strndup(cell.start, (gsize)(cell.end - cell.start));
        if (!qn_angle_unit_named(g_strstrip(g_strdelimit(unit, "()[]", ' '))))
            continue;
        found = TRUE;
        if (columns && k < columns->len && !g_array_index(columns, QnColumn, k).unit)
            g_array_index(columns, QnColumn, k).unit = g_steal_pointer(&unit);
    }
    return found;
}

/* Whether a line with no number is still a row: "NA NA", or numbers with something stuck to them.
 */
static gboolean marks_missing(Sample *sample, const Line *line)
{
    split(sample, line);
    for (size_t k = 0; k < sample->row.filled; k++) {
        const QnCell cell = sample->row.cells[k];
        g_autofree char *text = g_strndup(cell.start, (gsize)(cell.end - cell.start));
        if (!g_regex_match_simple("^([-+]?\\.?[0-9].*|#.*|n/?a|null|none|[-?.]*)$", text,
                                  G_REGEX_CASELESS, 0))
            return FALSE;
    }
    return strlen(line->pattern) > 1;
}

/* The likeliest header among the lines before `end`, or -1. A comment must prove itself. */
static int find_header(Sample *sample, size_t end, GArray *columns)
{
    int header = -1;
    int best = 0;
    for (size_t i = 0; i < end; i++) {
        const Line *line = line_at(sample, i);
        if (strchr(line->pattern, 'n'))
            continue;
        read_names(sample, line, columns);
        const gboolean known = names_a_coordinate(columns);
        const gboolean fits = !sample->model || columns->len == strlen(sample->model);
        const gboolean plain = !line->comment && sample->model;
        const int score = 2 * known + fits + plain;
        if (score >= MAX(best, line->comment || !sample->model ? 3 : 2) &&
            (known || (!is_underline(sample, line, NULL) && !marks_missing(sample, line)))) {
            header = (int)i;
            best = score;
        }
    }
    g_array_set_size(columns, 0);
    if (header >= 0)
        read_names(sample, line_at(sample, (size_t)header), columns);
    return header;
}

/* Below a header, "12," is a row that lacks a value. */
static gboolean take_count(Sample *sample, const Line *line, gboolean below_header)
{
    QnLayout *layout = sample->layout;
    if (layout->count_line || !g_str_equal(line->pattern, "n") ||
        (below_header && line->text[strspn(line->text, "0123456789 ")]))
        return FALSE;
    split(sample, line);
    const QnCell cell = sample->row.cells[0];
    g_autofree char *digits = g_strndup(cell.start, (gsize)(cell.end - cell.start));
    if (!qn_parse_uint("", digits, 0, UINT64_MAX, &layout->count, NULL))
        return FALSE;
    layout->count_line = line->index + 1;
    return TRUE;
}

/* The first line that has to be a row. */
static size_t find_body(Sample *sample, size_t first_sound, int header, GArray *columns)
{
    for (size_t i = 0; i < first_sound; i++) {
        const Line *line = line_at(sample, i);
        const gboolean below_header = header >= 0 && (int)i > header;
        if ((int)i == header || (below_header && is_underline(sample, line, columns)) ||
            line->comment || take_count(sample, line, below_header))
            continue;
        const gboolean like_a_row =
            !sample->model || marks_missing(sample, line) ||
            (shared_numbers(sample, line) > 0 &&
             count_of(line->pattern, 't') <= count_of(sample->model, 't') + 1);
        if (below_header || (header < 0 && like_a_row))
            return i;
    }
    return first_sound;
}

static void settle_columns(Sample *sample, GArray *columns)
{
    QnLayout *layout = sample->layout;
    const size_t width = sample->model ? strlen(sample->model) : 0;
    if (columns->len == 0)
        g_array_set_size(columns, (guint)width);
    for (guint k = 0; k < columns->len; k++)
        g_array_index(columns, QnColumn, k).numeric = k < width && sample->model[k] == 'n';
    layout->most_cells = columns->len;
    /* Delimited rows may leave out empty cells at their end. Between blanks, a gap shifts all. */
    layout->least_cells =
        layout->delimiter == ' ' || !width ? columns->len : MIN(width, columns->len);
}

static gboolean analyse(Sample *sample, const char *path, GArray *columns, GError **error)
{
    QnLayout *layout = sample->layout;
    choose_delimiter(sample, columns);
    sample->model = find_model(sample);
    size_t sound = 0;
    while (sound < sample->lines->len &&
           (!sample->model || line_at(sample, sound)->comment ||
            shared_numbers(sample, line_at(sample, sound)) < count_of(sample->model, 'n')))
        sound++;
    const int header = find_header(sample, sound, columns);
    layout->header = header >= 0 ? g_strdup(line_at(sample, (size_t)header)->text) : NULL;
    const size_t body = find_body(sample, sound, header, columns);
    settle_columns(sample, columns);
    if (body == sample->lines->len)
        return TRUE;
    const Line *first = line_at(sample, body);
    layout->body_line = first->index;
    layout->body_start = first->start;
    if (columns->len > 0)
        return TRUE;
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s:%zu: '%.60s' is not a row of two or more decimal numbers, nor is any line "
                   "after it%s",
                   path, first->index + 1, first->text,
                   strchr(first->text, ':') ? "; convert sexagesimal angles to degrees" : "");
}

gboolean qn_layout_detect(const char *path, const char *text, size_t size, QnLayout *layout,
                          GArray *columns, GError **error)
{
    *layout = (QnLayout){0};
    if (memchr(text, '\0', MIN(size, 4096)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is neither text nor FITS; save it as CSV in UTF-8, plain or gzipped",
                       path);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    Sample sample = {.lines = lines, .layout = layout};
    take_lines(&sample, text, size);
    return analyse(&sample, path, columns, error);
}

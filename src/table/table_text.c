/* table_text.c: the rows of a text table. Each run of lines is cut into pieces for the cores. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/parallel.h"
#include "io/text.h"
#include "table/cells.h"
#include "table/layout.h"
#include "table/table_private.h"

enum {
    PIECES = 64,
    LEAST_PIECE_BYTES = 32 << 10,
    SHOWN_CHARACTERS = 60,
    MOST_LINE_BYTES = 1 << 20,
};

typedef struct {
    QnLineReader *lines;
    QnLayout layout;
    const char *text; /* The first run of lines. */
    size_t size;
} Source;

typedef struct {
    const char *start, *end;
    size_t lines; /* After a failure, only the lines before the faulty one. */
    char *records;
    size_t rows[QN_ROW_UNDECIDED + 1]; /* By their QnRowFate. */
    GError *error;
} Piece;

typedef struct {
    const QnTable *table;
    const QnLayout *layout;
    const QnRowReader *reader;
    size_t first_uses[QN_TABLE_MAX_READ]; /* Where each column is first read as a number. */
    Piece pieces[PIECES];
    size_t n_pieces;
    size_t lines; /* The file's lines before these pieces. */
} Reading;

static void source_free(void *data)
{
    Source *source = data;
    qn_line_reader_free(source->lines);
    g_free(source->layout.header);
    g_free(source);
}

static int shown(const char *start, const char *end)
{
    return (int)MIN(end - start, SHOWN_CHARACTERS);
}

/* `index` is the place of the cell's column among the reader's. */
static gboolean refuse_cell(const Reading *reading, size_t index, QnCell cell, GError **error)
{
    const size_t column = reading->reader->columns[index];
    g_autofree char *label = qn_table_column_label(reading->table, column);
    const char mark = reading->layout->mark;
    const size_t length = (size_t)(cell.end - cell.start);
    if (length == 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s is empty; mend or remove the row", label);
    if (length > QN_NUMBER_MAX_LENGTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has %zu characters, and a number may have %d; mend or remove the row",
                       label, length, QN_NUMBER_MAX_LENGTH);
    g_autofree char *text = g_strndup(cell.start, length);
    const char *cure = "mend or remove the row, or make it a comment with #";
    if (g_regex_match_simple("^[-+]?[0-9]+[:hd ] ?[0-9]{1,2}[:m ]", text, G_REGEX_RAW, 0))
        cure = "convert sexagesimal angles to degrees";
    else if (g_regex_match_simple("^[-+]?[0-9][0-9.,' ]*$", text, G_REGEX_RAW, 0))
        cure = mark == '.' ? "this file has decimal points, and thousands must not be grouped"
                           : "this file has decimal commas, and thousands must not be grouped";
    else if (index < reading->reader->n_tested && !qn_table_column(reading->table, column)->numeric)
        cure = "compare a column of text with a text in quotes, as in TYPE == 'QSO'";
    return qn_fail(error, QN_ERROR_INPUT, "%s is '%.*s', which is not a number; %s", label,
                   shown(cell.start, cell.end), cell.start, cure);
}

static gboolean refuse_width(const QnLayout *layout, const char *start, const char *end,
                             const QnCells *row, GError **error)
{
    const gboolean is_short = row->filled <= layout->most_cells;
    const char *cause = is_short ? "a value is missing, or the file was cut short"
                        : layout->delimiter == ','
                            ? "it may have decimal commas, or an unquoted comma in some text"
                            : "two rows may have run together, or a column may lack a name";
    return qn_fail(error, QN_ERROR_INPUT, "the row '%.*s' is too %s, with %zu of %zu columns; %s",
                   shown(start, end), start, is_short ? "short" : "long",
                   is_short ? row->count : row->filled, layout->most_cells, cause);
}

/* Whether the cell is one of the words, in any case. */
static gboolean is_among(QnCell cell, const char *const *words)
{
    const size_t length = (size_t)(cell.end - cell.start);
    for (; *words; words++) {
        if (strlen(*words) == length && g_ascii_strncasecmp(cell.start, *words, length) == 0)
            return TRUE;
    }
    return FALSE;
}

static double holds_text(QnCell cell, const char *text)
{
    const size_t length = strlen(text);
    return (size_t)(cell.end - cell.start) == length && memcmp(cell.start, text, length) == 0;
}

/* A condition also takes truth values, and the usual marks of a missing value. */
static gboolean read_tested_cell(QnCell cell, char mark, double *value)
{
    static const char *const missing[] = {"",    "-",    "--",   "?",    "NA",
                                          "N/A", "#N/A", "null", "none", NULL};
    if (qn_number_read(cell.start, cell.end, mark, value))
        return TRUE;
    *value = is_among(cell, (const char *const[]){"true", "T", NULL})    ? 1
             : is_among(cell, (const char *const[]){"false", "F", NULL}) ? 0
                                                                         : NAN;
    return !isnan(*value) || is_among(cell, missing);
}

/* Text that is no mark of a missing value is refused, since it may be a mangled number. */
static gboolean test_row(const Reading *reading, const QnCells *row, double *values,
                         QnRowFate *fate, GError **error)
{
    static const char blank[] = "";
    const QnRowReader *reader = reading->reader;
    for (size_t i = 0; i < reader->n_tested; i++) {
        const size_t column = reader->columns[i];
        const QnCell cell = column < row->count ? row->cells[column] : (QnCell){blank, blank};
        if (reader->texts[i])
            values[i] = holds_text(cell, reader->texts[i]);
        else if (!read_tested_cell(cell, reading->layout->mark, &values[i]))
            return refuse_cell(reading, i, cell, error);
    }
    return qn_table_test(reader, values, fate, error);
}

/* Takes the value from the same column's earlier use, if that has read the cell as a number. */
static gboolean read_number(const Reading *reading, size_t index, QnCell cell, double *values)
{
    const size_t first = reading->first_uses[index];
    if (first == index || cell.end == cell.start || !g_ascii_isdigit(cell.end[-1]))
        return qn_number_read(cell.start, cell.end, reading->layout->mark, &values[index]);
    values[index] = values[first];
    return TRUE;
}

/* A negative number stands for its two's complement. */
static gboolean read_word(const Reading *reading, size_t column, QnCell cell, uint64_t *word,
                          GError **error)
{
    g_autofree char *text = qn_cell_text(cell);
    if (*text == '-' ? g_ascii_string_to_signed(text, 10, G_MININT64, 0, (gint64 *)word, NULL)
                     : g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, word, NULL))
        return TRUE;
    g_autofree char *label = qn_table_column_label(reading->table, column);
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s is '%.*s', which is not a 64-bit integer; bits are lost in a spreadsheet or "
                   "as floats, so write the column again as integers",
                   label, shown(cell.start, cell.end), cell.start);
}

static gboolean is_summary(const QnCells *row)
{
    static const char *const labels[] = {"total", "totals",  "total:",      "subtotal", "sum",
                                         "mean",  "average", "grand total", NULL};
    const QnCell first = row->cells[0];
    return first.end > first.start && !g_ascii_isdigit(first.end[-1]) && is_among(first, labels);
}

/* Adds the line to the piece's rows, unless it is one to skip. */
static gboolean read_line(const Reading *reading, const char *start, const char *end, Piece *piece,
                          GError **error)
{
    const QnLayout *layout = reading->layout;
    const QnRowReader *reader = reading->reader;
    QnCells row;
    qn_cells_split(start, end, layout->delimiter, &row);
    if (row.filled == 0 || qn_line_is_comment(start, end))
        return TRUE;
    if (row.count < layout->least_cells || row.filled > layout->most_cells)
        return refuse_width(layout, start, end, &row, error);
    double values[QN_TABLE_MAX_READ];
    uint64_t words[QN_TABLE_MAX_READ];
    QnRowFate fate = QN_ROW_KEPT;
    if (reader->where && !test_row(reading, &row, values, &fate, error))
        return FALSE;
    if (fate != QN_ROW_KEPT) {
        piece->rows[fate]++;
        return TRUE;
    }
    for (size_t i = reader->n_tested, n_words = 0; i < reader->n_columns; i++) {
        if (reader->columns[i] >= row.count)
            return refuse_width(layout, start, end, &row, error);
        const QnCell cell = row.cells[reader->columns[i]];
        if (qn_reader_takes_word(reader, i)) {
            if (!read_word(reading, reader->columns[i], cell, &words[n_words++], error))
                return FALSE;
        } else if (reader->texts[i]) {
            values[i] = holds_text(cell, reader->texts[i]);
        } else if (!read_number(reading, i, cell, values)) {
            return refuse_cell(reading, i, cell, error);
        }
    }
    if (is_summary(&row))
        return qn_fail(error, QN_ERROR_INPUT,
                       "the row '%.*s' sums up the others; remove it, or make it a comment with #",
                       shown(start, end), start);
    void *record = piece->records + piece->rows[QN_ROW_KEPT] * reader->record_bytes;
    if (!qn_table_convert(reading->table, reader, values, words, record, error))
        return FALSE;
    piece->rows[QN_ROW_KEPT]++;
    return TRUE;
}

/* Only a line that fails pays for a look at its characters. */
static gboolean read_odd_line(const Reading *reading, const char *start, const char *end,
                              Piece *piece)
{
    g_autofree char *tidy = qn_text_tidy(start, (size_t)(end - start));
    return !tidy[strspn(tidy, QN_CELL_FILLERS)] || qn_line_is_rule(tidy) ||
           g_strcmp0(tidy, reading->layout->header) == 0 ||
           read_line(reading, tidy, tidy + strlen(tidy), piece, &piece->error);
}

static void read_piece(void *data, size_t index)
{
    Reading *reading = data;
    Piece piece = reading->pieces[index]; /* A copy, so that threads share no cache line. */
    piece.lines = 0;
    for (const char *at = piece.start; at < piece.end; piece.lines++) {
        const char *end = memchr(at, '\n', (size_t)(piece.end - at));
        if (end - at > MOST_LINE_BYTES) {
            qn_error_set(&piece.error, QN_ERROR_INPUT,
                         "the line is over %s long; the file may be damaged",
                         qn_format_size(MOST_LINE_BYTES).text);
            break;
        }
        if (!read_line(reading, at, end, &piece, NULL) && !read_odd_line(reading, at, end, &piece))
            break;
        at = end + 1;
    }
    reading->pieces[index] = piece;
}

static void count_lines(void *data, size_t index)
{
    Piece *piece = &((Reading *)data)->pieces[index];
    size_t lines = 0;
    for (const char *at = piece->start; at < piece->end; lines++)
        at = (const char *)memchr(at, '\n', (size_t)(piece->end - at)) + 1;
    piece->lines = lines;
}

static void cut_pieces(Reading *reading, const char *text, size_t size)
{
    const size_t step = MAX(size / PIECES + 1, LEAST_PIECE_BYTES);
    const char *end = text + size;
    reading->n_pieces = 0;
    for (const char *at = text; at < end;) {
        const char *from = at + MIN(step, (size_t)(end - at)) - 1;
        const char *stop = (const char *)memchr(from, '\n', (size_t)(end - from)) + 1;
        reading->pieces[reading->n_pieces++] = (Piece){.start = at, .end = stop};
        at = stop;
    }
}

/* A piece writes where its rows would be if every line were a row. The gaps are then closed. */
static gboolean read_run(Reading *reading, const char *text, size_t size, QnRecords *records,
                         GError **error)
{
    const size_t bytes = reading->reader->record_bytes;
    cut_pieces(reading, text, size);
    qn_parallel_for(reading->n_pieces, count_lines, reading);
    size_t lines = 0;
    for (size_t i = 0; i < reading->n_pieces; i++)
        lines += reading->pieces[i].lines;
    if (!qn_records_reserve(reading->table, records, lines, bytes, error))
        return FALSE;
    for (size_t i = 0, at = records->count; i < reading->n_pieces; at += reading->pieces[i++].lines)
        reading->pieces[i].records = (char *)records->data + at * bytes;
    qn_parallel_for(reading->n_pieces, read_piece, reading);
    gboolean ok = TRUE;
    for (size_t i = 0; i < reading->n_pieces; i++) {
        Piece *piece = &reading->pieces[i];
        char *place = (char *)records->data + records->count * bytes;
        if (place != piece->records)
            memmove(place, piece->records, piece->rows[QN_ROW_KEPT] * bytes);
        records->count += piece->rows[QN_ROW_KEPT];
        records->left_out += piece->rows[QN_ROW_LEFT_OUT] + piece->rows[QN_ROW_UNDECIDED];
        records->undecided += piece->rows[QN_ROW_UNDECIDED];
        reading->lines += piece->lines;
        if (ok && piece->error)
            ok = qn_fail(error, QN_ERROR_INPUT, "%s:%zu: %s", reading->table->path,
                         reading->lines + 1, piece->error->message);
        g_clear_error(&piece->error);
    }
    return ok;
}

static gboolean read_rows(QnTable *table, const QnRuntime *rt, const QnRowReader *reader,
                          QnRecords *records, GError **error)
{
    Source *source = table->source;
    const QnLayout *layout = &source->layout;
    Reading reading = {table, layout, reader, .lines = layout->body_line};
    for (size_t i = 0; i < reader->n_columns; i++) {
        size_t *first = &reading.first_uses[i];
        while (*first < i &&
               (reader->columns[*first] != reader->columns[i] || reader->texts[*first]))
            ++*first;
    }
    if (layout->doubtful_start)
        qn_log(rt, QN_LOG_WARNING,
               "%s:%zu: taking this line as a row; delete it if it is a header of column numbers",
               table->path, layout->body_line + 1);
    if (layout->count_line && reader->most_rows && layout->count > reader->most_rows)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%zu: the count line says %" PRIu64 " rows, and the limit is %" PRIu64
                       "; mend or delete that line if it is wrong",
                       table->path, layout->count_line, layout->count, reader->most_rows);
    const char *text = source->text + layout->body_start;
    size_t size = source->size - layout->body_start;
    do {
        const size_t first = records->count;
        if (!qn_not_stopped(rt, error) || !read_run(&reading, text, size, records, error) ||
            !qn_table_may_hold(table, reader, records->count, error) ||
            !qn_records_review(reader, records, first, error) ||
            !qn_line_reader_next(source->lines, &text, &size, error))
            return FALSE;
    } while (size > 0);
    const size_t rows = qn_records_rows(records);
    if (layout->count_line && layout->count != rows)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%zu: the count line says %" PRIu64 " rows, and there are %zu; %s. Mend "
                       "or delete that line if the rows are right",
                       table->path, layout->count_line, layout->count, rows,
                       layout->count > rows ? "the file may have been cut short"
                                            : "rows may have been added since");
    return TRUE;
}

gboolean qn_table_open_text(QnTable *table, QnLineReader *lines, GError **error)
{
    Source *source = g_new0(Source, 1);
    source->lines = lines;
    table->source = source;
    table->free_source = source_free;
    table->read = read_rows;
    return qn_line_reader_next(lines, &source->text, &source->size, error) &&
           qn_layout_detect(table->path, source->text, source->size, &source->layout,
                            table->columns, error);
}

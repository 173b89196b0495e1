#include "table/names.h"

#include "base/lengths.h"
#include "base/units.h"
#include "table/cells.h"

/* The groups that `pattern` captures, from 1; or NULL. */
static char **captures(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static void column_clear(void *data)
{
    QnColumn *column = data;
    g_free(column->name);
    g_free(column->unit);
}

GArray *qn_columns_new(void)
{
    GArray *columns = g_array_new(FALSE, TRUE, sizeof(QnColumn));
    g_array_set_clear_func(columns, column_clear);
    return columns;
}

static QnColumn *column_at(const GArray *columns, size_t index)
{
    return &g_array_index(columns, QnColumn, index);
}

static void replace(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

static gboolean is_unit(const char *text)
{
    return qn_angle_unit_named(text) || qn_length_unit_named(text);
}

/* Where a known unit ends the name, as in "ra_deg" and "x/Mpc/h"; or NULL. */
static const char *unit_suffix(const char *name)
{
    const char *sign = strpbrk(name, "/_");
    while (sign && !is_unit(sign + 1))
        sign = strpbrk(sign + 1, "/_");
    return sign;
}

/* Takes "RA (deg)", "RA(J2000)[rad]", "x [Mpc/h]", "RA/rad" and "ra_deg" apart. "ra_deg" stays the
 * name. */
static QnColumn column_from(QnCell cell)
{
    QnColumn column = {.name = qn_cell_text(cell)};
    char *name = column.name;
    g_strstrip(g_strdelimit(name, "'", ' '));
    const char *last = name + strlen(name);
    while (last > name && !strchr("([", last[-1]))
        last--;
    const char *suffix = unit_suffix(name);
    if (suffix) {
        column.unit = g_strdup(suffix + 1);
        if (*suffix == '/')
            name[strcspn(name, "/")] = '\0';
    } else if (last > name + 1 && strpbrk(last, ")]")) {
        column.unit = g_strstrip(g_strndup(last, strcspn(last, ")]")));
        name[strcspn(name, "([")] = '\0';
    }
    g_strstrip(name);
    return column;
}

/* Bars may also frame the line, though the rows below it have none. */
static void split_line(const char *line, char delimiter, gboolean framed, QnCells *row)
{
    const char *start = line + strspn(line, " ");
    if (framed && *start == delimiter)
        start++;
    qn_cells_split(start, line + strlen(line), delimiter, row);
}

static void split_names(const char *line, char delimiter, gboolean framed, GArray *columns)
{
    QnCells row;
    split_line(line, delimiter, framed, &row);
    g_array_set_size(columns, 0);
    for (size_t k = 0; k < row.filled; k++) {
        QnCell cell = row.cells[k];
        if (delimiter == ' ' && k + 1 < row.filled && strchr("([", *row.cells[k + 1].start))
            cell.end = row.cells[++k].end;
        const QnColumn column = column_from(cell);
        g_array_append_val(columns, column);
    }
}

void qn_names_from_header(const char *line, char delimiter, size_t width, GArray *columns)
{
    const char *label_end = line + strspn(line, " ");
    label_end += strcspn(label_end, ": ,;|\t");
    if (*label_end == ':') /* "Columns: ra dec" */
        line = label_end + 1;
    split_names(line, delimiter, FALSE, columns);
    if (width == 0 || (columns->len == width && !(delimiter == ' ' && strpbrk(line, ",;|"))))
        return;
    for (const char *other = ",;| "; *other; other++) {
        split_names(line, *other, *other == '|', columns);
        if (columns->len == width)
            return;
    }
    split_names(line, delimiter, FALSE, columns);
}

unsigned qn_names_known(const GArray *columns)
{
    static const char KNOWN[] =
        "^((\\w*_)?(ra|de|dec|declination|alpha|delta)(_?(deg|j?2000)|_\\w*)?|"
        "g?lon|g?lat|x|y|lo|hi)$";
    g_autoptr(GRegex) regex = g_regex_new(KNOWN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    unsigned count = 0;
    for (guint k = 0; k < columns->len; k++) {
        const char *name = column_at(columns, k)->name;
        if (name && g_regex_match(regex, name, 0, NULL))
            count++;
    }
    return count;
}

static char *unit_in(QnCell cell)
{
    return g_strstrip(g_strdelimit(qn_cell_text(cell), "()[]", ' '));
}

/* One word such as "h" may be prose, so two words must be known units. */
gboolean qn_names_take_units(const char *line, char delimiter, GArray *columns)
{
    const gboolean framed = delimiter == ' ' && line[strspn(line, " ")] == '|';
    QnCells row;
    split_line(line, (char)(framed ? '|' : delimiter), framed, &row);
    size_t known = 0;
    for (size_t k = 0; k < row.filled; k++) {
        g_autofree char *unit = unit_in(row.cells[k]);
        if (is_unit(unit) || g_str_has_suffix(unit, ":m:s"))
            known++;
    }
    const gboolean aligned =
        delimiter == ' ' && !framed ? row.filled == columns->len : row.filled <= columns->len;
    for (size_t k = 0; k < row.filled && aligned && known >= 2; k++) {
        g_autofree char *unit = unit_in(row.cells[k]);
        replace(&column_at(columns, k)->unit, unit);
    }
    return aligned && known >= 2;
}

void qn_names_take_ecsv(const char *comment, GArray *columns)
{
    g_auto(GStrv) found = captures("^\\s*- \\{name: '?([^,']+)'?, unit: '?([^,'}]+)", comment);
    for (guint k = 0; found && k < columns->len; k++) {
        if (g_strcmp0(column_at(columns, k)->name, found[1]) == 0)
            replace(&column_at(columns, k)->unit, found[2]);
    }
}

void qn_names_take_numbered(const char *comment, GArray *columns)
{
    g_auto(GStrv) found = captures("^\\s*(?:col(?:umn)?\\s*)?([0-9]{1,4})[:.)]?\\s+([a-z_]\\w*)"
                                   "(?:.*\\[([\\w/]+)\\]\\s*$)?",
                                   comment);
    guint64 number = 0;
    if (!found || !g_ascii_string_to_unsigned(found[1], 10, 1, columns->len, &number, NULL))
        return;
    replace(&column_at(columns, number - 1)->name, found[2]);
    replace(&column_at(columns, number - 1)->unit, found[3]);
}

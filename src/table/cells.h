/* cells.h: one line of a text table, cut into cells. */
#pragma once

#include <glib.h>

/* A line of only these characters is an empty row. */
#define QN_CELL_FILLERS "\";\t|, "

enum {
    QN_MAX_CELLS = 1024,
};

typedef struct {
    const char *start, *end; /* Without quotes, or blanks at either end. */
} QnCell;

typedef struct {
    size_t count;  /* At most QN_MAX_CELLS: the last cell has the rest of a longer line. */
    size_t filled; /* The count of cells up to the last that is not empty. */
    QnCell cells[QN_MAX_CELLS];
} QnCells;

/* A copy of the cell's text, for the caller to free. */
char *qn_cell_text(QnCell cell);

/* A blank as `delimiter` stands for any run of blanks and tabs, and so does a tab in a line that
 * has no tab. A comment at the end is dropped. */
void qn_cells_split(const char *start, const char *end, char delimiter, QnCells *row);

/* Whether the line is drawn across the table, as in "-----+----". */
gboolean qn_line_is_rule(const char *line);

/* Whether the line is a comment. A spreadsheet's #N/A in the first cell is not a comment. */
gboolean qn_line_is_comment(const char *start, const char *end);

/* layout.h: works out from its first lines how a text table is written. */
#pragma once

#include "table/table.h"

typedef struct {
    char delimiter; /* As qn_cells_split takes it. */
    char mark;      /* The decimal mark. */
    size_t least_cells, most_cells;
    char *header;      /* The header line, or NULL. It recurs where files were joined. */
    size_t body_line;  /* The index of the first line that must be a row, a comment or empty. */
    size_t body_start; /* The offset of the line `body_line`. */
    size_t count_line; /* From 1, the line that states the number of rows; or 0. */
    uint64_t count;
    gboolean doubtful_start; /* The first row may be a header of column numbers. */
} QnLayout;

/* `text` is whole lines. Appends the table's columns to `columns`. Free layout->header. */
gboolean qn_layout_detect(const char *path, const char *text, size_t size, QnLayout *layout,
                          GArray *columns, GError **error);

/* layout.h: works out from its first lines how a text table is written. */
#pragma once

#include "table/table.h"

typedef struct {
    char delimiter; /* As qn_cells_split takes it. */
    char mark;      /* The decimal one. */
    size_t least_cells, most_cells;
    char *header;      /* Its line, which comes again where files were joined; or NULL. */
    size_t body_line;  /* The index of the first line that must be a row, a comment or empty. */
    size_t body_start; /* Its offset. */
    size_t count_line; /* From 1, the line that states the number of rows; or 0. */
    uint64_t count;
    gboolean doubtful_start; /* The first row may be a header of column numbers. */
} QnLayout;

/* `text` is whole lines. Appends a QnColumn to `columns` for each. Free layout->header. */
gboolean qn_layout_detect(const char *path, const char *text, size_t size, QnLayout *layout,
                          GArray *columns, GError **error);

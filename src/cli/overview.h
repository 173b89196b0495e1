/* overview.h: the object of queue/view.h as lines of text, for `quern status` and `quern top`. */
#pragma once

#include "base/json.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_RUNNING,
    STYLE_REMARK,
    STYLE_TROUBLE,
} Style;

typedef struct {
    char *text; /* Printable. */
    Style style;
    const json_t *job; /* The job of the view whose first row this is; or NULL. */
} Row;

typedef struct {
    GArray *rows;
    guint head; /* The number of rows before the first job. */
} Overview;

/* Remarks are wrapped to `width`, unless `width` is 0. Only the last few jobs that are over are
 * listed, unless `all` is set. */
Overview overview_new(const json_t *view, int width, gboolean all);
void overview_clear(Overview *overview);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Overview, overview_clear)

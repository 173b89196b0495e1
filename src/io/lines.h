/* lines.h: small text files with an item a line, such as timing models and lists. */
#pragma once

#include <glib.h>

enum {
    QN_LIST_BYTES = 1 << 20, /* The usual limit on the size of these files. */
    QN_MOST_LINES = 1 << 16,
};

/* Gets a line as qn_text_line gives it, and may change the line. */
typedef gboolean (*QnLineTaker)(void *user, char *line, GError **error);

/* Gives `take` each line that is not empty once it has been cut at the first of `comment_marks`.
 * Puts the name and the line's number before an error. Fails with QN_ERROR_INPUT. */
gboolean qn_lines_parse(GBytes *file, const char *name, const char *comment_marks, QnLineTaker take,
                        void *user, GError **error);

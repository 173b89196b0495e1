/* text.h: line-based text files as people save them: UTF-8 with or without a byte order mark,
 * or UTF-16 with one, and with any kind of line ending. */
#pragma once

#include "io/edit.h"

typedef struct QnText QnText;

/* `file` has at most 1 GiB, and `name` is for messages. The result takes 24 bytes a line,
 * beside the text. Fails with QN_ERROR_INPUT. */
QnText *qn_text_new(GBytes *file, const char *name, GError **error);
void qn_text_free(QnText *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnText, qn_text_free)

size_t qn_text_lines(const QnText *text);

/* Line `index`, from 0, as qn_text_tidy gives it, but with no tab and no space at either end. */
const char *qn_text_line(const QnText *text, size_t index);

/* The file that the text was made of. Borrowed. */
GBytes *qn_text_file(const QnText *text);
/* Whether two lines are the same before they are tidied, which is quicker to tell. */
gboolean qn_text_same_line(const QnText *a, size_t in_a, const QnText *b, size_t in_b);

/* The edit that replaces line `index` by `line`, which must not be longer; a NULL `line` removes
 * it. Where no byte may move, a removed line is overwritten with `stand_in`. Where bytes may move,
 * earlier stand-ins are removed too. Every other byte stays. Clear the edit with qn_edit_clear. */
QnEdit qn_text_edit_line(const QnText *text, size_t index, const char *line, const char *stand_in);

/* The charset that the byte order mark at `data` names: NULL for UTF-8, and if there is no mark. */
const char *qn_text_charset(const char *data, size_t size, size_t *mark_bytes);

/* Converts UTF-16 in `charset` to *length bytes of UTF-8, or returns NULL if it is not valid. *used
 * counts the bytes before a fault, or before a character that is cut off at the end. */
char *qn_text_convert(const char *charset, const char *data, size_t size, size_t *used,
                      size_t *length);

/* A whole file as UTF-8, which need not be valid, without its byte order mark. `name` is for
 * messages. Fails with QN_ERROR_INPUT. */
GBytes *qn_text_decode(GBytes *file, const char *name, GError **error);

/* Counts LF, CR and CR LF as one line ending each. */
unsigned qn_text_count_endings(const char *utf8, size_t size);

/* A line as valid UTF-8 with plain spaces and dashes, and no invisible marks. Tabs stay. */
char *qn_text_tidy(const char *utf8, size_t size);

/* Small files with an item a line, such as timing models and lists */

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

/* text.h: line-based text files as people save them: UTF-8 or UTF-16, with or without a byte order
 * mark, with any kind of line ending. */
#pragma once

#include "io/edit.h"

typedef struct QnText QnText;

/* `file` has at most 1 GiB, and `name` is for messages. It takes 16 bytes a line, beside the text.
 * Fails with QN_ERROR_INPUT. */
QnText *qn_text_new(GBytes *file, const char *name, GError **error);
void qn_text_free(QnText *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnText, qn_text_free)

size_t qn_text_lines(const QnText *text);

/* Line `index`, from 0, as valid UTF-8 with plain spaces and dashes, and no space at either end.
 */
const char *qn_text_line(const QnText *text, size_t index);

/* The edit that puts `line`, which is no longer, in that one's place; or for NULL takes it out. A
 * line that cannot be taken out is overwritten with `stand_in`, and an edit that can move bytes
 * takes out all such lines too. Every other byte is as it was. Clear it with qn_edit_clear. */
QnEdit qn_text_edit_line(const QnText *text, size_t index, const char *line, const char *stand_in);

/* What a file that starts with `data` is in, for iconv; NULL for UTF-8. */
const char *qn_text_charset(const char *data, size_t size, size_t *mark_bytes);

/* A line as valid UTF-8 with plain spaces and dashes, and no invisible marks. Tabs stay. */
char *qn_text_tidy(const char *utf8, size_t size);

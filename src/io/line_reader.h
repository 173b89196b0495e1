/* line_reader.h: a text file of any size, or a pipe, as runs of whole lines in fixed memory. The
 * file may be gzipped, and in any form that text.h takes. Functions fail with QN_ERROR_INPUT. */
#pragma once

#include <glib.h>

typedef struct QnLineReader QnLineReader;

/* Also fails with QN_ERROR_MISSING. */
QnLineReader *qn_line_reader_open(const char *path, GError **error);
void qn_line_reader_free(QnLineReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnLineReader, qn_line_reader_free)

/* Whether the content begins with `magic`. Ask before the first run. */
gboolean qn_line_reader_starts_with(const QnLineReader *reader, const char *magic);

gboolean qn_line_reader_is_gzipped(const QnLineReader *reader);

/* The whole content of a binary file. Call this instead of reading runs. Also fails with
 * QN_ERROR_NO_FIT. */
GBytes *qn_line_reader_whole(QnLineReader *reader, size_t max_bytes, GError **error);

/* The next lines, valid until the next call; *size is 0 at the end. Each line ends with '\n', and
 * carriage returns have become newlines or blanks. */
gboolean qn_line_reader_next(QnLineReader *reader, const char **lines, size_t *size,
                             GError **error);

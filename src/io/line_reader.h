/* line_reader.h: a text file of any size, or a pipe, as runs of whole lines in fixed memory. It may
 * be gzipped, and in any form that text.h takes. Functions fail with QN_ERROR_INPUT. */
#pragma once

#include <glib.h>

typedef struct QnStream QnStream;

/* Also fails with QN_ERROR_MISSING. */
QnStream *qn_stream_open(const char *path, GError **error);
void qn_stream_free(QnStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnStream, qn_stream_free)

/* Whether the content begins so. Ask before the first run. */
gboolean qn_stream_starts_with(const QnStream *stream, const char *magic);

gboolean qn_stream_is_gzipped(const QnStream *stream);

/* In the place of any run: all of a content that is no text. Also fails with QN_ERROR_NO_FIT. */
GBytes *qn_stream_whole(QnStream *stream, size_t max_bytes, GError **error);

/* The next lines, valid until the next call; *size is 0 at the end. Each line ends with '\n', and
 * carriage returns have become newlines or blanks. */
gboolean qn_stream_next(QnStream *stream, const char **lines, size_t *size, GError **error);

/* output.h: files that the user names for results. A plain file is replaced at one stroke or not at
 * all; a pipe, a device or a mount point is just written to. Functions fail with QN_ERROR_WRITE. */
#pragma once

#include "base/runtime.h"

/* Finds out before a long job what would keep its result from being written. */
gboolean qn_output_check(const char *path, GError **error);

/* Whether the path is "-", or the file that stdout already leads to. */
gboolean qn_output_is_stdout(const char *path);

/* Whether the path is stdout, a pipe or a device, which are written to and not replaced. */
gboolean qn_output_is_special(const char *path);

/* The path with its links followed, as far as it exists. */
char *qn_output_resolve(const char *path);

/* Whether the two paths lead to one plain file, which need not exist yet. */
gboolean qn_output_is_same(const char *path, const char *other);

/* Refuses stdout and any path of `taken` as the value of `option`, with QN_ERROR_INPUT. Then it
 * adds a copy of the path to `taken`. */
gboolean qn_output_claim(const char *option, const char *path, GPtrArray *taken, GError **error);

/* Puts the next piece into the empty `piece`, and returns whether there is more after it. */
typedef gboolean (*QnProducer)(void *user, GString *piece);

/* A NULL path stands for stdout. Also fails with QN_ERROR_STOPPED, between two pieces. */
gboolean qn_output_stream(QnRuntime *rt, const char *path, QnProducer produce, void *user,
                          GError **error);

gboolean qn_output_write(QnRuntime *rt, const char *path, GBytes *content, GError **error);

/* edit.h: changing a file that other programs append to, with no lock and perhaps for hours through
 * one open stream. No byte of theirs is lost, and a crash leaves the old text or the new. */
#pragma once

#include "base/runtime.h"

typedef struct {
    GBytes *old;       /* What the file began with when it was read. */
    GBytes *compact;   /* The text to take the place of `old`, and no longer than `old`. */
    GBytes *same_size; /* The text to take its place when no later byte may move. */
    GBytes *space;     /* One space, in the file's encoding. */
} QnEdit;

void qn_edit_clear(QnEdit *edit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnEdit, qn_edit_clear)

/* Counts as a write of QUERN_INJECT. Fails with QN_ERROR_WRITE; or with QN_ERROR_CHANGED if another
 * program has rewritten the file, which is then to be read again. */
gboolean qn_file_edit(QnRuntime *rt, const char *path, const QnEdit *edit, GError **error);

/* A file that could not be written was replaced, and another program may still have the old file
 * open. This function appends to the new file the whole lines that the old file has gained. A
 * failure leaves the lines for the next call. */
void qn_file_collect_late_lines(const char *path);

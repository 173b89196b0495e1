/* workfile.h: worktodo.txt, read and changed under AutoPrimeNet's lock. */
#pragma once

#include "base/text.h"
#include "task/folder.h"

/* The file as it is now; one that does not exist reads as empty. */
QnText *qn_workfile_read(const QnFolder *folder, GError **error);

/* Whether a line is neither blank, nor a comment, nor a [section] of Prime95's. */
gboolean qn_workfile_is_work(const char *line);

size_t qn_workfile_count(const QnText *file, const char *line);

/* Removes the first copy of `line` if there are still `copies` of it, so that doing it again after
 * a crash does not take a second copy. */
gboolean qn_workfile_retire(const QnFolder *folder, const char *line, size_t copies,
                            GError **error);

/* status_file.h: the file in which a `quern run` shows what changes too often for the store. The
 * file counts for as long as its maker holds its lock, so it also says whose jobs are still
 * running. */
#pragma once

#include "base/json.h"
#include "task/folder.h"

typedef struct {
    char *name, *path; /* NULL until the file is made. */
    QnFd fd;
} QnStatusFile;

/* Also removes the status files of runs that were killed. */
gboolean qn_status_file_make(QnStatusFile *status_file, const QnFolder *folder, GError **error);
void qn_status_file_clear(QnStatusFile *status_file); /* Removes the file. */

/* The file is written in place and never synced, which spares the disk and works when it is full.
 * `reasons` is JSON text, which may be long and seldom changes. */
void qn_status_file_write(QnStatusFile *status_file, const json_t *state, GBytes *reasons);

gboolean qn_status_file_is_live(const QnFolder *folder, const char *name);

/* Returns, by name, the state of each live status file, with its "reasons". */
json_t *qn_status_files_read(const QnFolder *folder);

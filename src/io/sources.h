/* sources.h: the input files of a job, so that its result belongs to one version of them.
 *
 * A file's stamp is its inode, its size and its times, and any edit or replacement changes the
 * stamp. A copy or a renaming changes it too, so a long job also sums its files in the background,
 * and a checkpoint fits a file that has either the same stamp or the same sum. One thread per
 * object. */
#pragma once

#include "base/json.h"
#include "base/runtime.h"

typedef struct QnSources QnSources;

QnSources *qn_sources_new(void);
void qn_sources_free(QnSources *sources);

/* Takes the file's stamp, so call it before the file is read. It ignores what is no plain file.
 * `is_streamed` says that the job goes on reading the file after it has been prepared. */
void qn_sources_add(QnSources *sources, const char *path, gboolean is_streamed);
/* Forgets the files that are not streamed. */
void qn_sources_keep_streamed(QnSources *sources);

/* Fails with QN_ERROR_CHANGED. */
gboolean qn_sources_are_unchanged(const QnSources *sources, GError **error);
/* For a failure that a changed file may have caused: if a file has changed, *error says so. */
void qn_sources_blame(const QnSources *sources, GError **error);

/* Starts the summing, once, if the files are small or the job has worked long enough to be worth
 * another reading of them. It gives small files a moment to be summed. */
void qn_sources_start_summing(QnSources *sources, double worked_s);

/* What a checkpoint keeps of the files; NULL if there are none. */
json_t *qn_sources_record(QnSources *sources);
/* Fails with QN_ERROR_DAMAGED unless each file is one of `record`. It may have to read them whole,
 * and so also fails with QN_ERROR_STOPPED. */
gboolean qn_sources_match(QnSources *sources, QnRuntime *rt, json_t *record, GError **error);

/* line_index.h: which jobs the lines of a work file stand for. Each job looks at its file several
 * times, and the file may have 50,000 lines. So the index keeps each file as it was last read, and
 * parses only the lines that have changed since. Threads may share an index. */
#pragma once

#include "io/text.h"
#include "task/workload.h"

QnLineIndex *qn_line_index_new(void);
void qn_line_index_free(QnLineIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnLineIndex, qn_line_index_free)

/* One version of a work file, which never changes. */
typedef struct {
    QnText *text;
    struct QnLineJobs *jobs; /* One element for each line. */
} QnIndexedFile;

/* Fails as qn_text_new does. */
QnIndexedFile *qn_line_index_read(QnLineIndex *index, const char *path, GBytes *content,
                                  GError **error);
void qn_indexed_file_unref(QnIndexedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnIndexedFile, qn_indexed_file_unref)

/* Returns how many lines stand for the job, as the line's own job or as its next. Sets *line
 * to the index of the first such line that equals `preferred`, or else of the first such line. */
size_t qn_indexed_file_find(const QnIndexedFile *file, const char *id, const char *preferred,
                            size_t *line);

/* What is left of a line when its own job is done and has not settled it; or NULL. */
char *qn_line_rest(const char *line);
/* The job of the line's rest, or NULL. `job` is the line's own job, and may be NULL. */
QnJob *qn_line_next_job(const QnJob *job, const char *line);

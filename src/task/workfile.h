/* workfile.h: worktodo.txt, read and changed under AutoPrimeNet's lock. */
#pragma once

#include "base/text.h"
#include "task/folder.h"

/* The file as it is now; one that does not exist reads as empty. */
QnText *qn_workfile_read(const QnFolder *folder, GError **error);
/* The same with no lock, for a reader that has it or that changes nothing. */
QnText *qn_workfile_peek(const QnFolder *folder, GError **error);

/* Whether a line is neither blank, nor a comment, nor a [section] of Prime95's. */
gboolean qn_workfile_is_work(const char *line);

gboolean qn_workfile_has_job(const QnFolder *folder, const QnText *file, const char *id);

/* A job's place in the work file. Lines are known by their job, since AutoPrimeNet may rewrite one
 * at any time, as it does to add an assignment ID. */
typedef struct {
    char *line;
    size_t job_lines;  /* How many lines stand for the job; 0 for none. */
    const char *token; /* Of the queue's entry for the job, if it has one. */
} QnWorkOrigin;

/* The line `preferred` if it is there, else the job's first. It takes no lock, so that it works on
 * a full disk. If the file cannot be read, it is taken to hold `preferred`, which may be NULL. */
QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred);

/* Removes that line, unless the job has fewer lines by now: doing it again after a crash must not
 * take a second one. */
gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error);

/* workfile.h: the work files, read and changed under AutoPrimeNet's locks. */
#pragma once

#include "task/folder.h"

/* The number of the first work file after `file` that exists, or 0 if there is none. */
unsigned qn_work_file_after(const QnFolder *folder, unsigned file);

typedef struct {
    unsigned file;
    size_t number; /* From 1; 0 for no line. */
    size_t turn;   /* How many work lines come before this one in its file. */
} QnLinePlace;

typedef struct {
    QnLinePlace place;
    char *text;
} QnWorkLine;

GArray *qn_work_lines_new(void);
/* Adds a file's work lines, read with no lock, and sorts all of `lines` by their turns. A file that
 * does not exist has no lines. */
gboolean qn_work_lines_add(const QnFolder *folder, unsigned file, GArray *lines, GError **error);
/* The work lines of all the files. */
GArray *qn_work_lines_peek(const QnFolder *folder, GError **error);

/* Sets *has to whether any work line stands for the job. It waits for each file's lock. */
gboolean qn_workfile_has_job(const QnFolder *folder, const char *id, gboolean *has, GError **error);

/* A job's place in the work files. Lines are known by their job, since AutoPrimeNet may rewrite a
 * line at any time, as it does to add an assignment ID. */
typedef struct {
    char *line;
    unsigned file;
    size_t job_lines;  /* How many lines of the file stand for the job; 0 for none. */
    gboolean goes_on;  /* The rest of the line is still wanted. */
    const char *token; /* The name of the receipt to leave, or NULL. */
} QnWorkOrigin;

/* Finds the line `preferred`, or else the job's first line. It takes no lock, so that it works on a
 * full disk. An unreadable file is taken to hold `preferred`, if no other file has the job. */
QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred);

/* Removes the origin's line, or leaves its rest, unless the job has fewer lines by now: doing it
 * again after a crash must not remove a second line. */
gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error);

/* Moves the work lines of another folder to the end of worktodo.txt. */
gboolean qn_workfile_take_lines(const QnFolder *folder, const QnFolder *from, GError **error);

/* An assignment's ID is all that it takes to report a result for it. So this closes a file or a
 * subfolder to the users who may not read the work files. */
void qn_workfile_shield(const QnFolder *folder, const char *name);
/* Shields the logs, the queue and the checkpoints. */
void qn_workfile_shield_all(const QnFolder *folder);

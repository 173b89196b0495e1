/* workfile.h: the work files, read and changed under AutoPrimeNet's locks. */
#pragma once

#include "task/folder.h"

/* The first file after that one which exists, or 0 if there is none. */
unsigned qn_work_file_after(const QnFolder *folder, unsigned file);

typedef struct {
    unsigned file;
    size_t number; /* From 1; 0 for no line. */
    size_t turn;   /* How many lines of work the file has before it. */
} QnLinePlace;

typedef struct {
    QnLinePlace place;
    char *text;
} QnWorkLine;

GArray *qn_work_lines_new(void);
/* Adds those of a file as it is now, with no lock, and sorts all by their turns.
 * One that does not exist has none. */
gboolean qn_work_lines_add(const QnFolder *folder, unsigned file, GArray *lines, GError **error);
/* Those of all the files. */
GArray *qn_work_lines_peek(const QnFolder *folder, GError **error);

/* It waits for each file's lock. */
gboolean qn_workfile_has_job(const QnFolder *folder, const char *id, gboolean *has, GError **error);

/* A job's place in the work files. Lines are known by their job, since AutoPrimeNet may rewrite one
 * at any time, as it does to add an assignment ID. */
typedef struct {
    char *line;
    unsigned file;
    size_t job_lines;  /* How many lines of that file stand for the job; 0 for none. */
    gboolean goes_on;  /* What else the line asks for is still wanted. */
    const char *token; /* Of the queue's entry for the job, if it has one. */
} QnWorkOrigin;

/* The line `preferred` if it is there, else the job's first. It takes no lock, so that it works on
 * a full disk. A file that cannot be read is taken to hold `preferred`, if no other has the job. */
QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred);

/* Removes that line, or leaves the rest of it, unless the job has fewer lines by now: doing it
 * again after a crash must not take a second one. */
gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error);

/* Moves the work lines of another folder to the end of worktodo.txt. */
gboolean qn_workfile_take_lines(const QnFolder *folder, const QnFolder *from, GError **error);

/* An assignment's ID is all that it takes to report a result for it. So these take away from a file
 * or a subfolder the rights of those who may not read the work files. The second does so for the
 * logs, the queue and the checkpoints. */
void qn_workfile_shield(const QnFolder *folder, const char *name);
void qn_workfile_shield_all(const QnFolder *folder);

/* folder.h: the work folder, and the locks that let several programs share it. */
#pragma once

#include "base/runtime.h"

#define QN_WORK_FILE "worktodo.txt"
#define QN_LOG_FILE "quern.log"
#define QN_STORE_FILE "queue.db"
#define QN_STATE_FOLDER "checkpoints"
#define QN_LOGS_FOLDER "logs"
#define QN_PROOF_FOLDER "proof"

typedef struct QnLineIndex QnLineIndex; /* See run/line_index.h. */

typedef struct {
    QnRuntime *rt;
    QnLineIndex *lines; /* Borrowed; NULL if no job of this folder will look for its work line. */
    char *path;
    char *state_path; /* The subfolder for checkpoints, journals and locks. */
} QnFolder;

typedef struct {
    char text[32];
} QnFileName;

/* File 0 is worktodo.txt. File N + 1 is worktodo-N.txt, which AutoPrimeNet keeps for worker N of
 * PRPLL. Each work file has its own results file. */
QnFileName qn_work_file_name(unsigned file);
QnFileName qn_results_file_name(unsigned file);

/* Whether a line is neither blank, nor a comment, nor a [section] of Prime95's. */
gboolean qn_line_is_work(const char *line);

/* Both borrow `rt`. qn_folder_at touches no file; qn_folder_new creates missing folders. */
QnFolder *qn_folder_at(QnRuntime *rt, const char *path, QnLineIndex *lines);
QnFolder *qn_folder_new(QnRuntime *rt, const char *path, QnLineIndex *lines, GError **error);
void qn_folder_free(QnFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFolder, qn_folder_free)

char *qn_folder_file(const QnFolder *folder, const char *name);
/* The path of ID.SUFFIX in the state folder. */
char *qn_folder_job_file(const QnFolder *folder, const char *id, const char *suffix);
/* The names in the state folder that have this prefix and this suffix. */
GPtrArray *qn_folder_list_state(const QnFolder *folder, const char *prefix, const char *suffix);
/* The ID of each ID.SUFFIX in the state folder. */
GPtrArray *qn_folder_list_stems(const QnFolder *folder, const char *suffix);

/* From now on, every quern of this folder also looks in `path` for tests that another program has
 * begun. */
gboolean qn_folder_add_former(const QnFolder *folder, const char *path, GError **error);
/* The paths to look in: the folder's own path, and then the added ones. */
GPtrArray *qn_folder_list_former(const QnFolder *folder);

/* Freeing a lock releases it; so does the death of its holder. */
typedef struct QnLock QnLock;
void qn_lock_free(QnLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnLock, qn_lock_free)

/* Takes the lock on a job's files. Fails with QN_ERROR_BUSY rather than wait. */
QnLock *qn_lock_job(const QnFolder *folder, const char *id, GError **error);

/* Takes a job's lock away from a holder that has been killed, but cannot end. */
void qn_lock_break(const QnFolder *folder, const char *id);

/* Takes AutoPrimeNet's lock on a file in the folder, by creating NAME.lck. It waits for another
 * program's lock until just after a stop, and clears a lock that a killed quern has left. */
QnLock *qn_lock_shared_file(const QnFolder *folder, const char *name, GError **error);
/* As qn_lock_shared_file, but fails with QN_ERROR_BUSY rather than wait. */
QnLock *qn_lock_shared_file_now(const QnFolder *folder, const char *name, GError **error);
/* Warns that a wait for NAME.lck is getting long. */
void qn_lock_warn_of_wait(const QnFolder *folder, const char *name);

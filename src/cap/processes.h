/* processes.h: what /proc says of other processes, and the ending of them. */
#pragma once

#include <sys/types.h>

#include "task/folder.h"

typedef struct {
    pid_t pid, parent;
    gboolean suspended, ended;
    uint64_t resident_bytes;
} QnProcess;

/* The file of that name in its folder, or NULL. `size` may be NULL. */
char *qn_process_file(pid_t pid, const char *name, gsize *size);

gboolean qn_process_read(pid_t pid, QnProcess *process);

/* The QnProcess of each living descendant of that process. */
GArray *qn_process_descendants(pid_t root);

/* A variable for the environment of a queued program, as NAME=VALUE. Its processes can be found by
 * that when all that knew them have been killed. */
char *qn_process_mark(const QnFolder *folder, const char *token);
void qn_process_kill_marked(const QnFolder *folder, const char *token);

/* Kills each process that is `chosen`, and all of its descendants. */
void qn_process_kill_all(gboolean (*chosen)(const QnProcess *process, const void *user),
                         const void *user);

/* How many processes the kernel has killed for lack of memory since it started. */
uint64_t qn_process_oom_kills(void);

/* For a child, before its exec: it dies with its parent, and has no signal blocked. */
void qn_process_follow_parent(void);

/* Buries every child that has ended. TRUE if `child` is among them. */
gboolean qn_process_reap(pid_t child, int *status);

/* Ends all descendants of this process, which must be their subreaper: by SIGTERM, and by SIGKILL
 * after some seconds or once `pause`, which waits a little, returns FALSE. */
void qn_process_end_family(gboolean (*pause)(void *user), void *user);

/* Of the queued job that this process belongs to, or 0. */
int64_t qn_process_job_id(void);

/* processes.h: what /proc says of other processes. */
#pragma once

#include "task/folder.h"

#include <sys/types.h>

typedef struct {
    pid_t pid, parent;
    gboolean suspended, ended;
    uint64_t resident_bytes;
} QnProcess;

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

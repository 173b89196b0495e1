/* exec_runner.h: a worker that runs one program for a supervisor. It holds the program's claim on
 * memory, reports on the program, and ends all its processes, even if the supervisor is killed. */
#pragma once

#include "queue/channel.h"

/* Takes one order, and returns when it has said how the job ended. */
void qn_exec_runner_run(QnChannel *channel, const QnFolder *folder, double stall_timeout_s);

/* Kills the processes of the queued program with this token, even if its exec runner is gone. */
void qn_process_kill_marked(const QnFolder *folder, const char *token);

/* The id of the queued job that this process belongs to, or 0. */
int64_t qn_process_job_id(void);

/* exec_runner.h: a worker that runs one program for a supervisor. It holds the program's claim on
 * memory, reports on it, and leaves none of its processes behind, even if the supervisor is killed.
 */
#pragma once

#include "queue/channel.h"

/* Takes one order, and returns when it has said how that ended. */
void qn_exec_runner_run(QnChannel *channel, const QnFolder *folder, double stall_timeout_s);

/* slot.h: being a task of a BOINC client, in its slot folder. See docs/boinc.md. This code knows no
 * workload. */
#pragma once

#include "device/info.h"
#include "task/run_options.h"

typedef struct QnBoinc QnBoinc;

/* Whether a client has set up the current folder for a task. If a client is `expected`, its
 * init_data.xml will do. */
gboolean qn_boinc_is_slot(gboolean expected);

/* Takes `path`. Returns its target if the file is one of BOINC's soft links, and else `path`. */
char *qn_boinc_resolve(char *path);

/* Reads init_data.xml. Fails with QN_ERROR_INPUT. */
QnBoinc *qn_boinc_new(QnRuntime *rt, GError **error);
void qn_boinc_free(QnBoinc *boinc);

double qn_boinc_checkpoint_s(const QnBoinc *boinc); /* 0 if the client gives none. */

/* The device that the client has given the task, never another. Fails with QN_ERROR_NO_DEVICE. */
const QnDeviceInfo *qn_boinc_device(const QnBoinc *boinc, const GPtrArray *devices, GError **error);

/* Starts the thread that reports to the client. It sends this process SIGTERM when the task is to
 * stop. */
void qn_boinc_start(QnBoinc *boinc);

void qn_boinc_progress(QnBoinc *boinc, const QnProgress *progress);

/* For a task that has stopped: waits while the client has it suspended. TRUE if it is to go on. */
gboolean qn_boinc_await_resume(QnBoinc *boinc);

/* Tells the client how the task has ended, given quern's status, and returns the exit status. */
int qn_boinc_conclude(QnBoinc *boinc, int status, const char *message);

/* Tells the client how a command that runs no task has ended. */
void qn_boinc_note_finish(int status);

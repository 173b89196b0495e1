/* session.h: the state of one start of the program. main.c sets it up from the common options and
 * the environment, and passes it to the command. */
#pragma once

#include "base/error.h"
#include "boinc/slot.h"
#include "cli/command.h"
#include "cli/console.h"
#include "run/cluster.h"
#include "task/loop.h"
#include "task/outputs.h"

struct Session {
    const Command *command; /* NULL if the command line names none. */
    const QnArgs *args;
    gboolean json;
    QnRuntime rt;
    Console console;
    QnRunOptions run_options;
    char *cache_dir;
    const char *former_dir; /* The folder of a PRPLL whose pool was this work folder, or NULL. */

    /* The guard's thread (guard.h) shares these members. */
    _Atomic int signal;             /* The signal that asked for a stop, or 0. */
    _Atomic unsigned hangups;       /* The count of SIGHUPs, if the command outlives them. */
    _Atomic gboolean has_child;     /* While TRUE, signals are for the child (cap.c). */
    _Atomic unsigned child_signals; /* A bit for each signal that is to be passed on. */
    gboolean was_interrupted;       /* The child has died of SIGINT, so this process must too. */

    QnLineIndex *lines;
    /* The functions below make these members when they are first asked for. */
    QnFolder *folder;
    GPtrArray *devices; /* The QnDeviceInfo of every device. */
    GPtrArray *opened;  /* Each QnDevice in use: one, or more under --device all. */
    QnDevice *device;   /* The first of `opened`. */

    gboolean divides;   /* The command can use several devices or ranks. */
    QnBoinc *boinc;     /* NULL unless a BOINC client has started this process. */
    QnCluster *cluster; /* NULL unless this process is one of several MPI ranks. */
    QnRank rank;

    json_t *output; /* The object that --json prints. */
    gboolean output_printed;
    QnStatus status; /* If not 0, overrides the exit status that the error, or its lack, implies. */
};

void session_init(Session *session, const CommandLine *line);
/* Reads the common options and the environment. */
gboolean session_configure(Session *session, GError **error);
/* Has a workload's command run as a task of BOINC's client. Call it after session_configure. */
gboolean session_join_boinc(Session *session, GError **error);
void session_clear(Session *session);

const char *session_dir(const Session *session);
/* Creates the work folder if need be, and starts the log in it. */
QnFolder *session_folder(Session *session, GError **error);
/* Returns the work folder only if it exists. The caller frees the result. */
QnFolder *session_old_folder(Session *session, GError **error);
/* The operands, as the int64_t ids of queued jobs. */
GArray *session_job_ids(const Session *session, gboolean needs_one, GError **error);
const GPtrArray *session_devices(Session *session, GError **error);
/* The device that --device names, or the best. A host's ranks take the matching devices in turn. */
QnDevice *session_device(Session *session, GError **error);

/* Refuses outputs that a waiting or running job of the queue will write. `task` is the name of the
 * job's checkpoints, or else the command's name. */
gboolean session_spare_queued_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                      GError **error);
/* Calls session_spare_queued_outputs, and then qn_outputs_claim. */
QnOutputLock *session_claim_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                    gboolean makes_proofs, GError **error);
/* Claims the one output of a command that has no job. `path` may be NULL. */
QnOutputLock *session_claim_output(Session *session, const char *path, GError **error);

/* Prints a job's summary, or under --json returns its object instead. */
json_t *session_show_report(Session *session, const QnReport *report);

/* Sets status 1, for a verdict of failure that has been printed as the result. */
void session_reject(Session *session, const char *verdict);

/* Prints `output`, under --json and only once. FALSE if stdout has failed at any time. */
gboolean session_print_json(Session *session);

/* Prints the error, if any, and the JSON object. Returns the exit status. */
int session_conclude(Session *session, const GError *error);

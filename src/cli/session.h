/* session.h: what the commands of one run of the program share, set up from the common options. */
#pragma once

#include "base/error.h"
#include "boinc/slot.h"
#include "cli/command.h"
#include "cli/console.h"
#include "queue/service.h"
#include "run/cluster.h"
#include "task/outputs.h"

struct Session {
    const Command *command; /* NULL if the command line names none. */
    const QnArgs *args;
    gboolean json;
    QnRuntime rt;
    Console console;
    QnRunOptions run_options;
    char *cache_dir;
    _Atomic int signal; /* The one that asked for a stop, or 0. */
    _Atomic unsigned hangups;
    _Atomic gboolean has_child; /* Signals are then no stop, but bits of the next (child.h). */
    _Atomic unsigned child_signals;
    gboolean was_interrupted; /* The child has died of SIGINT, and so must this. */

    const char
        *former_dir; /* The folder of a PRPLL that has shared this work folder as its pool. */

    QnLineIndex *lines;
    QnFolder *folder; /* These are made when first asked for. */
    GPtrArray *devices;
    GPtrArray *opened; /* Of QnDevice: one, or more under --device all. */
    QnDevice *device;  /* The first of them. */

    gboolean divides;   /* The command can use several devices or ranks. */
    QnBoinc *boinc;     /* If a BOINC client has started it. */
    QnService *service; /* If systemd waits to hear from it. */
    QnCluster *cluster;
    QnRank rank;

    json_t *output; /* The object that --json prints. */
    gboolean output_printed;
    QnStatus status; /* Of a command that fails, with no error or not as that stands for. */
};

void session_init(Session *session, const CommandLine *line);
/* Reads the common options and the environment. */
gboolean session_configure(Session *session, GError **error);
/* For a command that runs a task, after that: makes it one of BOINC's. */
gboolean session_join_boinc(Session *session, GError **error);
void session_clear(Session *session);

const char *session_dir(const Session *session);
/* Creates the work folder if need be, and starts the log in it. */
QnFolder *session_folder(Session *session, GError **error);
/* For a command that is not to create it. The caller frees this one. */
QnFolder *session_old_folder(Session *session, GError **error);
const GPtrArray *session_devices(Session *session, GError **error);
/* The one that --device names, or the best. The ranks of a host take those that match in turn. */
QnDevice *session_device(Session *session, GError **error);

/* Refuses outputs that a waiting or running job of the queue will write. `task` is the name of the
 * job's checkpoints, or else the command's name. */
gboolean session_spare_queued_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                      GError **error);
/* Also refuses quern's own files, and locks the outputs against other jobs. */
QnOutputLock *session_claim_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                    gboolean makes_proofs, GError **error);

/* The same for the one output of a command with no job. `path` may be NULL. */
QnOutputLock *session_claim_output(Session *session, const char *command, const char *path,
                                   GError **error);

/* Prints a job's summary, or under --json returns its object instead. */
json_t *session_show_report(Session *session, const QnReport *report);

/* For a verdict of failure that has been printed as the result. */
void session_reject(Session *session, const char *verdict);

/* Prints the object, under --json and only once. FALSE if stdout has failed at any time. */
gboolean session_print_json(Session *session);

/* Prints the error, if any, and the JSON object. Returns the exit status. */
int session_conclude(Session *session, const GError *error);

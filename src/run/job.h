/* job.h: the one path from a job's options to its result. The command, each job of a list, the
 * queue's worker and the library all take it, and differ only in what they put in a QnRun. */
#pragma once

#include "run/cluster.h"
#include "task/loop.h"

typedef struct QnRun QnRun;

/* What the caller does at points of the path, in this order. Each may be NULL. */
typedef struct {
    /* Sets run->folder, now that the options have proved to make a job. */
    gboolean (*choose_folder)(QnRun *run, const QnJob *job, GError **error);
    /* Sets run->devices, while another thread reads the job's inputs. */
    gboolean (*open_devices)(QnRun *run, GError **error);
    /* Sees the job once it has its name and its outputs, and may refuse the job. */
    gboolean (*admit)(QnRun *run, const QnJob *job, GError **error);
    /* Takes a product that has no path. */
    gboolean (*print)(QnRun *run, GBytes *content, GError **error);
    /* Sees a new result after its products are written, but before the journal has it. The
     * checkpoint is still there, and a failure may bring the same result here again. */
    gboolean (*publish)(QnRun *run, const QnJob *job, const QnReport *report, GError **error);
} QnRunHooks;

struct QnRun {
    QnRuntime *rt;
    const QnWorkload *workload; /* Makes the job of `args`, unless there is a `line`. */
    const char *line;           /* A line of the work file, or NULL. */
    const QnArgs *args;
    QnRunOptions options;
    /* With no folder, the job has no checkpoint and leaves no line in a file of results. */
    const QnFolder *folder;
    QnDevice *const *devices; /* If there are several, they divide the job. */
    size_t n_devices;
    QnCluster *cluster; /* If not NULL, its ranks that have the same job divide it too. */
    QnTeam team;        /* Those ranks, once the job is ready. */

    /* The name of a queued job's entry, or NULL. The job leaves a receipt of that name however it
     * ends, and is not run again if it has one. */
    const char *token;
    /* For BOINC, which may repeat a job; else NULL. A job that records a result leaves a receipt,
     * named with this prefix and the job's id, and is not run again if it has one. */
    const char *receipt_prefix;
    gboolean is_patient;         /* A result that cannot be recorded waits for room on the disk. */
    gboolean keeps_checkpoint;   /* Keep the checkpoint after the products are written. */
    gboolean has_started_driver; /* The devices open at once, so the inputs need no thread. */
    gboolean wants_arrays;       /* As in QnJob. */

    QnRunHooks hooks;
    void *user;

    gboolean is_jobs_fault; /* Set with an error that is neither the folder's nor the device's. */
};

/* Parses the job, reads its inputs, runs it from its checkpoint and records its result. It starts
 * anew if an input changes. `report` may come from an earlier run, and stays empty if a queued job
 * had nothing left to do. Clear `report` also after a failure. */
gboolean qn_run(QnRun *run, QnReport *report, GError **error);

/* One try of qn_run, for a parsed job. If parsing has failed, `job` is NULL and *error is set. */
gboolean qn_run_job(QnRun *run, QnJob *job, QnReport *report, GError **error);

/* For each rank but the first: does the parts that its team's leader sends. It writes no file, and
 * reports any error to the leader. FALSE if no lower rank has its job, which is then for qn_run. */
gboolean qn_run_parts(QnRun *run);

/* Called in a job's thread when the job is done. Returns an item for the results, or NULL. */
typedef json_t *(*QnBatchReporter)(void *user, const QnReport *report);

/* Runs the jobs of a workload's list in order, each with a copy of `run`, on the run's first
 * device. `most` run at once; for 0 the workload decides. The first failure stops the other jobs at
 * a checkpoint. `results` gets the items of the jobs that were done, in the list's order. A job's
 * QnDevice that has hung must not be freed, and is added to `hung`. */
gboolean qn_run_batch(const QnRun *run, const GArray *list, unsigned most, QnBatchReporter reporter,
                      json_t *results, GPtrArray *hung, GError **error);

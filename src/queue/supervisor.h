/* supervisor.h: drains the queue and the work file over the cards. See docs/queue.md.
 *
 * The supervisor does no work itself and makes no context, so nothing that a job or a card does can
 * hold it up. It may be killed at any moment: its workers end with it, and the next run goes on
 * from the store. */
#pragma once

#include "base/error.h"
#include "placement/placement.h"
#include "task/loop.h"

typedef struct {
    const QnFolder *folder;
    const QnArgs *args;              /* For the lines of the work file. */
    const char *const *worker_words; /* Options for each `quern worker`. Ends with NULL. */
    const char *devices;             /* As for --device; NULL for every GPU. */
    const GPtrArray *exclusions;     /* Each is DEVICE or DEVICE:APP. */
    QnMachine machine;               /* The limits of the command line. It has no cards. */
    double stall_timeout_s;
    const char *on_finish;           /* For the shell, after each job that is done or has failed. */
    gboolean watch;                  /* Wait for more jobs until stopped. */
    gboolean retune;                 /* The measured counts are forgotten. */
    const _Atomic unsigned *hangups; /* At each new hangup, the settings are read again. */

    /* `job` is 0 for a result that no queue was waiting for. */
    void (*done)(void *user, int64_t job, const QnReport *report);
    void (*line_left)(void *user, const char *file, size_t number, const char *line,
                      const char *reason);
    void (*progress)(void *user, const QnProgress *progress);
    void *user;
} QnSupervision;

typedef struct {
    unsigned done, failed;
    unsigned refused;  /* Lines that are bad input. */
    unsigned left;     /* Lines beyond this version, and jobs that wait for another quern or job. */
    unsigned unplaced; /* Jobs that none of the cards may take. */
    /* A device's status, if all failed jobs were lines with this status; else QN_STATUS_FAILED. */
    QnStatus failure;
} QnTotals;

/* A failed job is no error. Fails with QN_ERROR_STOPPED once the work is saved, with
 * QN_ERROR_DEVICE if jobs are left for which every card is set aside, and if the folder cannot be
 * used. */
gboolean qn_supervise(const QnSupervision *how, QnTotals *totals, GError **error);

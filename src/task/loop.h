/* loop.h: the one loop that runs every job: resume, step, check, roll back, save. */
#pragma once

#include "task/folder.h"
#include "task/run_options.h"
#include "task/workload.h"

/* A finished job. Most members are those of its last QnOutcome. */
typedef struct {
    json_t *result;
    json_t *usage; /* device, seconds, peak_vram_bytes and rollbacks. */
    char *summary;
    char *record;
    GArray *products;
    GArray *arrays;
    gboolean rejects;
    gboolean line_goes_on;
    gboolean is_saved;    /* A checkpoint file holds the work. */
    gboolean has_receipt; /* The job is a queued one, and the supervisor will report it. */
} QnReport;

void qn_report_clear(QnReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnReport, qn_report_clear)

/* The result and the usage together, as --json gives them. */
json_t *qn_report_object(const QnReport *report);

GArray *qn_reports_new(void); /* An array of QnReport that clears its elements. */

/* How an error's message goes on, if the job has a checkpoint. */
#define QN_RESUME_ADVICE "; the same command goes on from the checkpoint"

/* Runs the job from its checkpoint, if any, to its result. Hold the job's lock, and hand the report
 * to qn_journal_commit, or write its products and then delete the checkpoints. On any failure,
 * QN_ERROR_STOPPED included, the checkpoint is kept. With a NULL folder there is no checkpoint. */
gboolean qn_task_run(const QnFolder *folder, const QnJob *job, QnDevice *device,
                     const QnRunOptions *run_options, QnReport *report, GError **error);

/* driver.h: the one loop that runs every job: resume, step, check, roll back, save. */
#pragma once

#include "task/folder.h"
#include "task/workload.h"

typedef struct {
    const char *job;
    const char *phase;
    const char *unit;
    uint64_t done;
    uint64_t total;
    double unit_s; /* 0 until it has been measured. */
} QnProgress;

/* What the program that hosts a task decides for it. A stop comes through the QnRuntime. */
typedef struct {
    void (*progress)(void *user, const QnProgress *progress); /* After each step; may be NULL. */
    void *user;
    double checkpoint_s;
    double slice_s;
    double stall_timeout_s;
    uint64_t max_vram;         /* 0 for no limit but the device's. */
    const char *max_vram_name; /* The setting that it came from. */
} QnHost;

typedef struct {
    json_t *result;
    json_t *usage; /* device, seconds, peak_vram_bytes and rollbacks. */
    char *summary;
} QnReport;

void qn_report_clear(QnReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnReport, qn_report_clear)

GArray *qn_reports_new(void); /* Of QnReport, which it clears. */

/* Runs the job from its checkpoint, if any, to its result. Hold the job's lock, and hand the report
 * to qn_journal_commit. On any failure, QN_ERROR_STOPPED included, the checkpoint is kept. */
gboolean qn_task_run(const QnFolder *folder, const QnJob *job, QnDevice *device, const QnHost *host,
                     QnReport *report, GError **error);

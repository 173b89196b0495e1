/* radio.h: the workloads dedisperse, bursts, ffa and fold. See docs/radio.md. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/candidates.h"

extern const QnWorkload qn_dedisperse_workload, qn_bursts_workload, qn_ffa_workload,
    qn_fold_workload;
extern const QnPhase qn_dedisperse_phase, qn_search_phase, qn_sweep_phase, qn_fold_phase;

typedef enum {
    QN_RADIO_OUTPUT,
    QN_RADIO_PLOT,
    QN_RADIO_BURSTS_OUTPUT, /* This file and the next are for `ffa --bursts`. */
    QN_RADIO_BURSTS_PLOT,
    QN_RADIO_PLOTS, /* A folder, which comes after all files. */
    QN_RADIO_FILES,
} QnRadioFile;

typedef struct {
    GStrv paths;
    QnDmRequest dms;
    QnSearch search; /* For dedisperse and fold, it looks for nothing. */
    double period_s; /* `period_s` and `bins` are for a fold. */
    uint32_t bins;
    uint64_t length; /* Of each series that dedisperse writes; or 0, or QN_LENGTH_AUTO. */
    char *outputs[QN_RADIO_FILES]; /* NULL for a file that was not asked for. */
    QnRuntime quiet;               /* A benchmark's runtime, until it has a device. */
} QnRadioParams;

#define QN_LENGTH_AUTO UINT64_MAX

QnJob *qn_radio_job_new(const QnWorkload *workload);

/* options.c: reads no recording. */
extern const QnOption qn_dedisperse_options[], qn_bursts_options[], qn_ffa_options[],
    qn_fold_options[];
gboolean qn_radio_parse_options(const QnArgs *args, const QnWorkload *workload,
                                QnRadioParams *params, GError **error);

/* dedisperse_phase.c: settles the length, and does as qn_output_check for all its files. */
gboolean qn_dedisperse_settle_outputs(const QnJob *job, GError **error);

/* report.c */
gboolean qn_search_report(const QnRadioParams *params, const QnDetections *detections,
                          QnOutcome *outcome, GError **error);

/* bench.c */
QnJob *qn_radio_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error);
gboolean qn_radio_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                           GError **error);

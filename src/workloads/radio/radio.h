/* radio.h: the workloads dedisperse, bursts, ffa, fourier and fold. See docs/radio.md. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/plots/plots.h"

extern const QnWorkload qn_dedisperse_workload, qn_bursts_workload, qn_ffa_workload,
    qn_fourier_workload, qn_fold_workload;
extern const QnPhase qn_dedisperse_phase, qn_search_phase, qn_sweep_phase, qn_measure_phase,
    qn_candidates_phase, qn_fold_phase;

typedef enum {
    QN_RADIO_OUTPUT,
    QN_RADIO_PLOT,
    QN_RADIO_BURSTS_OUTPUT, /* This file and the next are for `ffa --bursts`. */
    QN_RADIO_BURSTS_PLOT,
    QN_RADIO_PLOTS, /* The two folders come after all files. */
    QN_RADIO_ACCEL,
    QN_RADIO_FILES,
} QnRadioFile;

typedef struct {
    GStrv paths;
    QnDmRequest dms;
    QnSearch search; /* For dedisperse and fold, it looks for nothing. */
    /* For a fold: the period as it was given, or a model, or a list of candidates. */
    double period_s;
    QnPulsarModel model;
    QnRotation rotation;
    char *list_path;
    GArray *listed, *listed_dms; /* As a QnList has them. */
    uint32_t bins;
    uint32_t folds; /* The most candidates that are folded. */
    gboolean writes_pfd, has_frame;
    uint64_t length; /* Of each series that dedisperse writes; or 0, or QN_LENGTH_AUTO. */
    char *outputs[QN_RADIO_FILES]; /* NULL for a file that was not asked for. */
    QnRuntime quiet;               /* A benchmark's runtime, until it has a device. */
} QnRadioParams;

#define QN_LENGTH_AUTO UINT64_MAX

QnJob *qn_radio_job_new(const QnWorkload *workload);

static inline QnPagesFolder qn_pages_folder_of(const QnRadioParams *params)
{
    return (QnPagesFolder){params->outputs[QN_RADIO_PLOTS], params->folds, params->writes_pfd};
}

/* option_tables.c */
extern const QnOption qn_dedisperse_options[], qn_bursts_options[], qn_ffa_options[],
    qn_fourier_options[], qn_fold_options[];

/* options.c: reads no recording. */
gboolean qn_radio_parse_options(const QnArgs *args, const QnWorkload *workload,
                                QnRadioParams *params, GError **error);

/* fold/prepare.c: the parts of a fold's preparation that come before its recording is opened, and
 * after its observation is settled. The first adds the files that it reads to `hash`. */
gboolean qn_fold_read_files(QnJob *job, QnRuntime *rt, GChecksum *hash, GError **error);
gboolean qn_fold_settle(QnRadioParams *params, GError **error);

/* dedisperse_phase.c: settles the length, and does as qn_output_check for all its files. */
gboolean qn_dedisperse_settle_outputs(const QnJob *job, GError **error);

/* report.c */
gboolean qn_search_report(const QnRadioParams *params, const QnDetections *detections,
                          const QnFolds *folds, QnOutcome *outcome, GError **error);
gboolean qn_list_report(const QnRadioParams *params, const QnFolds *folds, QnOutcome *outcome,
                        GError **error);

/* period_table.c: adds the table of periodic candidates to the outcome, and returns it as JSON. */
json_t *qn_period_table(const QnRadioParams *params, const GArray *list, const QnFolds *folds,
                        QnOutcome *outcome);

/* bench.c */
QnJob *qn_radio_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error);
gboolean qn_radio_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                           GError **error);

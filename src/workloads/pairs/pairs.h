/* pairs.h: the workload of pair counts and correlation functions. See docs/pairs.md. */
#pragma once

#include "task/workload.h"
#include "workloads/pairs/catalogue.h"
#include "workloads/pairs/program.h"
#include "workloads/pairs/result.h"
#include "workloads/pairs/tally.h"

extern const QnWorkload qn_pairs_workload;
extern const QnPhase qn_count_phase;

typedef struct {
    QnPairsOrigin origins[QN_ROLES]; /* No path for a role that is not given. */
    GStrv more_paths[QN_ROLES];      /* The files of randoms after the first; or NULL. */
    QnPairsGeometry geometry;
    const QnLengthUnit *_Atomic stated_unit; /* The geometry points to it. */
    uint32_t made_patches;                   /* --jackknife, or 0. */
    QnCrossPatch cross_patch;
    gboolean galaxyz;
    gboolean twice;
    gboolean has_shape;
    QnCountShape shape;
    char *outputs[QN_FILES]; /* NULL for a file that was not asked for. */
    char *rr_path;           /* The file of --load-rr, or NULL. */

    QnSurvey *survey;   /* Only the rule is set until the job is prepared. */
    gboolean has_twins; /* One catalogue has two roles, and a term between them is within it. */
    QnPairsSchedule *schedule;
    GBytes *labels;  /* The text of --patch-labels, which is made before the points are sorted. */
    char *simple_id; /* The job's name under the simple rule, until its checkpoint is sought. */
    QnTally *loaded; /* The counts of rr_path. */
} QnPairsParams;

QnJob *qn_pairs_job_new(const char *id);

/* options.c: reads no catalogue. */
extern const QnOption qn_pairs_options[], qn_pair_kernel_options[];
gboolean qn_pairs_parse_options(const QnArgs *args, QnPairsParams *params, GError **error);
void qn_pairs_read_kernel(const QnArgs *args, QnPairsParams *params);

/* report.c */
GBytes *qn_pairs_labels_to_text(const QnCatalogue *catalogue);
void qn_pairs_report(const QnJob *job, const QnTally *tally, QnOutcome *outcome);

/* bench.c: the shapes of the job's kernel. A unit of work is its first `units`. */
QnVariants qn_count_variants(const QnPairsParams *params, const QnDeviceInfo *device,
                             uint64_t units);

/* The jobs are W1, W2, W2-jackknife, W3 or small. */
QnJob *qn_pairs_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error);

/* waves.h: `quern waves`, which searches SFTs for a continuous gravitational wave. */
#pragma once

#include "search/scan.h"
#include "workloads/waves/fstat.h"

typedef enum {
    QN_WAVES_OUTPUT,
    QN_WAVES_PLOT,
    QN_WAVES_FILES,
} QnWavesFile;

typedef struct {
    QnScan scan;
    GStrv paths;
    char *segments_path; /* Or NULL. */
    char *outputs[QN_WAVES_FILES];
    uint32_t listed;
    QnWavesBox box;
    QnWavesData data;
    QnWavesGrid grid;
} QnWavesParams;

typedef struct {
    QnTwoF two_f;
    QnSpin spin;
    double scanned; /* The 2F that the device gave. */
} QnWavesCandidate;

extern const QnWorkload qn_waves_workload;
extern const QnOption qn_waves_options[];
extern const QnScanner qn_waves_scanner;

gboolean qn_waves_parse_options(const QnArgs *args, QnWavesParams *params, GError **error);

void qn_waves_report(const QnScan *scan, const GArray *candidates, QnOutcome *outcome);

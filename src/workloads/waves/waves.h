/* waves.h: `quern waves`, which searches SFTs or strain for a continuous gravitational wave. */
#pragma once

#include "search/scan.h"
#include "workloads/waves/cells.h"
#include "workloads/waves/ranking.h"

typedef enum {
    QN_WAVES_OUTPUT,
    QN_WAVES_PLOT,
    QN_WAVES_FILES,
} QnWavesFile;

typedef struct {
    QnScan scan;
    QnScanner scanner;
    GStrv paths;
    char *segments_path; /* Or NULL. */
    char *outputs[QN_WAVES_FILES];
    uint32_t listed;
    QnWavesBox box;
    QnWavesData data;
    QnWavesGrid grid;
    QnCells cells;
} QnWavesParams;

extern const QnWorkload qn_waves_workload;
extern const QnOption qn_waves_options[];
extern const QnScanner qn_waves_scanner;
/* The scanner's own record has no aim, and only H1, L1 and V1. */
extern const QnEncoding qn_waves_long_encoding;

/* The scan keeps more templates than a plain list has, as the exact 2F puts them in another order.
 */
static inline uint32_t qn_waves_plain_capacity(const QnWavesParams *params)
{
    return 4 * params->listed + 2000;
}

gboolean qn_waves_parse_options(const QnArgs *args, QnWavesParams *params, GError **error);

void qn_waves_report(const QnScan *scan, const GArray *candidates, QnOutcome *outcome);

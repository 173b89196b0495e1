/* engine.h: the scan on the device, as the functions of a QnScanner. */
#pragma once

#include "search/scan.h"
#include "workloads/gamma/statistics.h"

uint64_t qn_gamma_bytes_for(const QnScan *scan, uint32_t lines, uint64_t *largest);
uint32_t qn_gamma_useful_lines(const QnScan *scan, const QnDeviceInfo *device);

void *qn_gamma_open(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error);
gboolean qn_gamma_run(void *data, uint64_t first, uint64_t count, QnTop *top, GError **error);
gboolean qn_gamma_find_planted(void *data, uint64_t row, GError **error);
void qn_gamma_close(void *data);

/* The photons whose pairs one launch spreads, and the work-items for each. */
typedef struct {
    uint32_t first, count, team;
} QnPhotonRun;

/* They are cut by their pairs, as a flare may have most of those. */
GArray *qn_gamma_runs(const QnPhotonPairs *pairs, uint32_t lines);

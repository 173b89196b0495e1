/* engine.h: the scan on the device, as the functions of a QnScanner. */
#pragma once

#include "search/scan.h"

uint64_t qn_waves_bytes_for(const QnScan *scan, uint32_t lines, uint64_t *largest);
uint32_t qn_waves_useful_lines(const QnScan *scan, const QnDeviceInfo *device);

void *qn_waves_open(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error);
gboolean qn_waves_run(void *data, uint64_t first, uint64_t count, QnTop *top, GError **error);
gboolean qn_waves_find_planted(void *data, uint64_t row, GError **error);
void qn_waves_close(void *data);

/* scan.h: the two phases of a search over a grid of templates.
 *
 * In the scan, a unit is a row of the grid: one band of frequencies, with the other parameters
 * fixed. The device scores the row, and the best detections are kept. A detection's `place` is its
 * row, and its `trial` its bin there. Then the host refines each chosen detection into a record. */
#pragma once

#include "device/launch.h"
#include "search/top.h"
#include "task/workload.h"

typedef struct QnScan QnScan;

typedef struct {
    /* These two size the device's memory. `lines` is how many rows the engine takes at a time. */
    void (*need)(const QnScan *scan, uint32_t lines, QnNeed *need);
    uint32_t (*useful_lines)(const QnScan *scan, const QnDeviceInfo *device);

    /* What the engine leaves in `top` does not depend on how the rows were cut. */
    void *(*open)(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error);
    gboolean (*run)(void *engine, uint64_t first, uint64_t count, QnTop *top, GError **error);
    void (*close)(void *engine);

    /* The two checks fail with QN_ERROR_CHECK. The best detection comes first. */
    gboolean (*find_planted)(void *engine, uint64_t row, GError **error);
    gboolean (*rescore)(const QnScan *scan, const GArray *detections, GError **error);

    /* Optional: brings the saved detections of an earlier release up to date. Fails with
     * QN_ERROR_DAMAGED if the scan must start again. */
    gboolean (*convert)(const QnScan *scan, GArray *detections, GError **error);
    /* Optional: drops the detections that are not worth refining. */
    void (*choose)(const QnScan *scan, GArray *detections);
    /* A record starts with its score, as a double. `refine` and `score_again` are called on several
     * threads at once. `refine` gives up if qn_may_go_on fails. */
    const QnEncoding *record;
    void (*refine)(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record);
    double (*score_again)(const QnScan *scan, const void *record);
    /* The best record comes first. */
    void (*report)(const QnScan *scan, const GArray *records, QnOutcome *outcome);
} QnScanner;

/* The first member of the params of a job that scans. */
struct QnScan {
    const QnScanner *scanner;
    uint64_t rows; /* A job with no rows only reports. */
    uint64_t rows_in_band;
    uint64_t frequencies;
    uint32_t bins; /* The frequencies of a band; the last band may have fewer. */
    double templates;
    uint32_t zones, capacity; /* The sizes of the job's QnTop. */
    uint64_t host_bytes;
    double bench_rows; /* The rows in a unit of `quern bench`. */
};

static inline uint32_t qn_scan_bins_in(const QnScan *scan, uint64_t row)
{
    return (uint32_t)MIN(scan->bins, scan->frequencies - row / scan->rows_in_band * scan->bins);
}

extern const QnPhase qn_scan_phase, qn_refine_phase;

/* Sets the job's id, inputs and forecast. `size` is as in QnForecast. */
void qn_scan_name_job(QnJob *job, int version, GChecksum *hash, uint64_t size);

/* For QnWorkload.bench.variants. */
gboolean qn_scan_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                          GError **error);

/* A detection as a kernel writes it. Its row counts from a first row that the engine chooses. */
typedef struct {
    float score;
    uint32_t bin, row;
} QnScanDetection;

/* Fails with QN_ERROR_CHECK unless the detection has a score and is within `bins` and `rows`. */
gboolean qn_scan_detection_is_sound(const QnScanDetection *detection, uint64_t bins, uint64_t rows,
                                    GError **error);

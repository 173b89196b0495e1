#include "search/scan.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"

/* Kernels count the elements of a buffer in 32 bits. */
static const uint64_t LARGEST_BYTES = UINT64_C(4) << 30;

void qn_scan_name_job(QnJob *job, int version, GChecksum *hash, uint64_t size)
{
    const QnScan *scan = job->params;
    /* Another host's library might round a spacing the other way, and so make another grid. */
    const double counts[] = {(double)scan->rows, scan->templates};
    g_checksum_update(hash, (const guchar *)counts, sizeof counts);
    qn_job_name_by_hash(job, version, hash);
    job->forecast = (QnForecast){scan->templates, size, scan->host_bytes};
}

static uint32_t lines_within(const QnScan *scan, const QnDeviceInfo *device, uint64_t bytes)
{
    uint32_t lines = scan->scanner->useful_lines(scan, device);
    uint64_t largest = 0;
    while (lines > 1 && (scan->scanner->bytes_for(scan, lines, &largest) > bytes ||
                         largest > MIN(device->max_buffer_bytes, LARGEST_BYTES)))
        lines /= 2;
    return MAX(lines, 1);
}

void qn_scan_plan(const QnScan *scan, const QnDeviceInfo *device, QnPlan *plan)
{
    *plan = (QnPlan){.units = scan->rows, .host_bytes = scan->host_bytes};
    if (scan->rows == 0)
        return;
    const uint32_t lines = lines_within(scan, device, device->vram_bytes);
    plan->least_vram = scan->scanner->bytes_for(scan, 1, &(uint64_t){0});
    plan->useful_vram = scan->scanner->bytes_for(scan, lines, &(uint64_t){0});
}

void *qn_scan_open(const QnScan *scan, QnStream *stream, GError **error)
{
    const uint32_t lines =
        lines_within(scan, qn_device_info(qn_stream_device(stream)), qn_stream_room_bytes(stream));
    void *engine = scan->scanner->open(scan, stream, lines, error);
    if (engine && !scan->scanner->find_planted(engine, qn_random_below(scan->rows), error))
        g_clear_pointer(&engine, scan->scanner->close);
    return engine;
}

gboolean qn_scan_check(const QnScan *scan, void *engine, const QnTop *top, uint64_t first,
                       uint64_t end, GError **error)
{
    g_autoptr(GArray) detections = qn_top_list(top);
    guint kept = 0;
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection detection = g_array_index(detections, QnDetection, i);
        if (detection.place >= first && detection.place < end)
            g_array_index(detections, QnDetection, kept++) = detection;
    }
    g_array_set_size(detections, kept);
    return scan->scanner->rescore(scan, detections, error) &&
           scan->scanner->find_planted(engine, first + qn_random_below(end - first), error);
}

gboolean qn_scan_find_is_sound(const QnScanDetection *detection, uint64_t bins, uint64_t rows,
                               GError **error)
{
    return (isfinite(detection->score) && detection->bin < bins && detection->row < rows) ||
           qn_fail(error, QN_ERROR_CHECK, "its list of candidates makes no sense");
}

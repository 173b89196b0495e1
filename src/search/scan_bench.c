/* scan_bench.c: a scan as the one variant of a benchmark. */
#include <math.h>

#include "search/scan.h"

typedef struct {
    const QnScan *scan;
    void *engine;
    QnTop *top;
    uint64_t next;
    double owed; /* Rows. */
} Instance;

static void *open_instance(void *problem, QnStream *stream, const char *variant, GError **error)
{
    (void)variant;
    const QnScan *scan = problem;
    void *engine = qn_scan_open(scan, stream, error);
    if (!engine)
        return NULL;
    const Instance instance = {scan, engine, qn_top_new(scan->zones, scan->capacity), 0, 0};
    return g_memdup2(&instance, sizeof instance);
}

static void close_instance(void *data)
{
    Instance *instance = data;
    instance->scan->scanner->close(instance->engine);
    qn_top_free(instance->top);
    g_free(instance);
}

static gboolean run(void *data, uint64_t units, GError **error)
{
    Instance *instance = data;
    const QnScan *scan = instance->scan;
    instance->owed += (double)units * scan->bench_rows;
    while (instance->owed > 0) {
        const uint64_t count = MIN((uint64_t)ceil(instance->owed), scan->rows - instance->next);
        if (!scan->scanner->run(instance->engine, instance->next, count, instance->top, error))
            return FALSE;
        instance->next = (instance->next + count) % scan->rows;
        instance->owed -= (double)count;
    }
    return TRUE;
}

static gboolean verify(void *problem, void *data, GError **error)
{
    const QnScan *scan = problem;
    const Instance *instance = data;
    const uint64_t rows = MIN(scan->rows, 3);
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    return scan->scanner->run(instance->engine, 0, rows, top, error) &&
           qn_scan_check(scan, instance->engine, top, 0, rows, error);
}

gboolean qn_scan_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                          GError **error)
{
    (void)device, (void)error;
    static const QnFamily family = {
        .open = open_instance, .verify = verify, .run = run, .close = close_instance};
    *variants = (QnVariants){&family, job->params, g_ptr_array_new(), NULL, NULL};
    g_ptr_array_add(variants->names, "portable");
    return TRUE;
}

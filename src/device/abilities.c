#include "device/abilities.h"

#include "base/cache.h"
#include "device/launch.h"
#include "device/opencl.h"

extern const QnSource qn_cl_abilities; /* Made from abilities.cl by cmake/embed.cmake. */

static const char CACHE_KIND[] = "ability";

enum {
    PROBE_ITEMS = 64,
    RESERVED_BYTES = 2 << 10, /* The driver's part of a compute unit's local memory. */
};

/* From Pascal to Blackwell, the chips for data centres have the minor capability 0. */
QnFp64Rate qn_fp64_rate(const QnDeviceInfo *info)
{
    const uint32_t generation = info->nvidia_generation;
    if (!info->fp64)
        return QN_FP64_SLOW;
    if (generation < 5 || generation > 12)
        return QN_FP64_UNKNOWN;
    return generation >= 6 && generation <= 10 && info->nvidia_revision == 0 ? QN_FP64_FAST
                                                                             : QN_FP64_SLOW;
}

/* The figures are a compute unit's local memory, from the table of compute
 * capabilities in NVIDIA's CUDA programming guide. */
uint64_t qn_hoped_local_bytes(const QnDeviceInfo *info)
{
    const uint32_t generation = info->nvidia_generation;
    const gboolean is_large = info->nvidia_revision == 0;
    if (generation < 7)
        return info->local_bytes;
    const uint64_t unit_kib = generation == 7    ? (is_large ? 96 : 64)
                              : generation == 8  ? (is_large ? 164 : 100)
                              : generation <= 10 ? 228
                                                 : 100;
    return MAX((unit_kib << 10) - RESERVED_BYTES, info->local_bytes);
}

static gboolean probe(QnStream *stream, uint64_t bytes, GError **error)
{
    const uint64_t count = bytes / sizeof(uint32_t);
    g_autofree char *options = g_strdup_printf("-DCOUNT=%u", (unsigned)count);
    const QnProgram program = {.sources = (const QnSource *const[]){&qn_cl_abilities, NULL},
                               .options = options};
    QnDevice *device = qn_stream_device(stream);
    device->is_probing = TRUE;
    g_autoptr(QnKernel) kernel =
        qn_kernel_new(device, &program, "sum_through_local", PROBE_ITEMS, error);
    device->is_probing = FALSE;
    uint32_t sums[PROBE_ITEMS] = {0};
    g_autoptr(QnBuffer) buffer = kernel ? qn_buffer_new(stream, sizeof sums, error) : NULL;
    if (!buffer || !QN_LAUNCH(stream, kernel, 1, error, QN_BUFFER(buffer)) ||
        !qn_buffer_read(buffer, 0, sums, sizeof sums, error))
        return FALSE;
    uint64_t total = 0;
    for (size_t i = 0; i < PROBE_ITEMS; i++)
        total += sums[i];
    return total == count * (count - 1) / 2;
}

gboolean qn_proven_local_bytes(QnStream *stream, uint64_t *bytes, GError **error)
{
    const QnDeviceInfo *info = qn_device_info(qn_stream_device(stream));
    QnRuntime *rt = qn_device_runtime(qn_stream_device(stream));
    *bytes = qn_hoped_local_bytes(info);
    g_autofree char *key = g_strjoin("\n", info->id, info->driver, "large local memory", NULL);
    g_autoptr(GBytes) known = qn_cache_get(rt, CACHE_KIND, key);
    if (known || *bytes == info->local_bytes)
        return TRUE;
    /* A refusal is quick, so only success is worth a file. */
    g_autoptr(GError) failure = NULL;
    if (probe(stream, *bytes, &failure)) {
        known = g_bytes_new_static("yes", 3);
        qn_cache_put(rt, CACHE_KIND, key, known);
        return TRUE;
    }
    *bytes = info->local_bytes;
    return !qn_error_ends_trials(failure) || qn_fail_with(error, &failure);
}

#include "device/fft.h"

#include <locale.h>

#include "device/opencl.h"

enum {
    POINT_BYTES = 2 * sizeof(float),
    INTEL = 0x8086,
};

/* On some devices VkFFT makes tables of roots, which are at most two lines. */
uint64_t qn_fft_bytes(uint32_t length, uint32_t lines)
{
    return (uint64_t)POINT_BYTES * length * (lines + 2);
}

#ifndef QN_HAVE_VKFFT

QnFft *qn_fft_new(QnBuffer *data, uint32_t length, uint32_t lines, GError **error)
{
    (void)data, (void)length, (void)lines;
    qn_error_set(error, QN_ERROR_UNSUPPORTED,
                 "this quern was built without VkFFT; install that and build it again");
    return NULL;
}

void qn_fft_free(QnFft *fft)
{
    g_assert(!fft);
}

gboolean qn_fft_run(QnFft *fft, GError **error)
{
    (void)fft, (void)error;
    g_assert_not_reached();
}

#else

/* VkFFT gives a work-group as long a line as local memory holds, and has no setting for that. With
 * PoCL's megabyte, the group's variables overflow its thread's stack. PoCL also gives
 * each device a vendor of its own, for which VkFFT would write kernels that round differently. */
static cl_int modest_device_info(cl_device_id id, cl_device_info name, size_t size, void *value,
                                 size_t *size_out)
{
    const cl_int status = clGetDeviceInfo(id, name, size, value, size_out);
    if (status == CL_SUCCESS && name == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)value = MIN(*(cl_ulong *)value, 64 << 10);
    cl_device_type type = 0;
    if (status == CL_SUCCESS && name == CL_DEVICE_VENDOR_ID &&
        clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL) == CL_SUCCESS &&
        type & CL_DEVICE_TYPE_CPU)
        *(cl_uint *)value = INTEL;
    return status;
}

/* VkFFT would change the whole process's locale while it writes kernels. The thread's is enough. */
static const char *leave_locale(void)
{
    return NULL;
}

#define setlocale(category, name) leave_locale()
#define VKFFT_BACKEND 3
#undef clGetDeviceInfo
#define clGetDeviceInfo modest_device_info
#include <vkFFT.h>
#undef clGetDeviceInfo

enum {
    GROUP_POINTS = 2048, /* A work-group's points, roughly; for the stream's pacing. */
};

/* VkFFT keeps pointers to the members. */
struct QnFft {
    QnBuffer *data, *scratch;
    cl_device_id id;
    cl_context context;
    uint64_t bytes, table_bytes;
    gboolean is_planned, launched;
    VkFFTApplication application;
};

/* VkFFT does not pass on the driver's status. */
static cl_int status_of(VkFFTResult result, cl_int failure)
{
    return result == VKFFT_SUCCESS ? CL_SUCCESS : failure;
}

static cl_int initialize_vkfft(QnFft *fft, uint32_t length, uint32_t lines)
{
    QnRuntime *rt = fft->data->stream->device->rt;
    const VkFFTConfiguration configuration = {.FFTdim = 1,
                                              .size = {length},
                                              .numberBatches = lines,
                                              .makeForwardPlanOnly = 1,
                                              .device = &fft->id,
                                              .context = &fft->context,
                                              .buffer = &fft->data->memory,
                                              .bufferSize = &fft->bytes,
                                              .userTempBuffer = 1,
                                              .tempBuffer = &fft->scratch->memory,
                                              .tempBufferSize = &fft->bytes};
    QN_USE_C_LOCALE();
    rt->builds_under_way++;
    const VkFFTResult result = initializeVkFFT(&fft->application, configuration);
    rt->builds_under_way--;
    return status_of(result, CL_BUILD_PROGRAM_FAILURE);
}

QnFft *qn_fft_new(QnBuffer *data, uint32_t length, uint32_t lines, GError **error)
{
    QnDevice *device = data->stream->device;
    g_autoptr(QnFft) fft = g_new0(QnFft, 1);
    fft->data = data;
    fft->id = device->info->handle;
    fft->context = device->shared->context;
    fft->bytes = (uint64_t)POINT_BYTES * length * lines;
    g_assert(fft->bytes <= data->bytes);
    fft->table_bytes = qn_fft_bytes(length, 0);
    data->stream->library_bytes += fft->table_bytes;
    fft->scratch = qn_buffer_new(data->stream, fft->bytes, error);
    fft->is_planned =
        fft->scratch && QN_CL(device->rt, error, initialize_vkfft, fft, length, lines);
    if (fft->is_planned)
        return g_steal_pointer(&fft);
    qn_error_mark_refused(error);
    return NULL;
}

void qn_fft_free(QnFft *fft)
{
    if (!fft)
        return;
    const QnDevice *device = fft->data->stream->device;
    qn_buffer_free(fft->scratch);
    fft->data->stream->library_bytes -= fft->table_bytes;
    VkFFTApplication *application = fft->is_planned ? &fft->application : NULL;
    QN_CL_RELEASE(device, deleteVkFFT, application);
    g_free(fft);
}

static cl_int append_vkfft(QnFft *fft)
{
    VkFFTLaunchParams launch = {.commandQueue = &fft->data->stream->commands};
    return status_of(VkFFTAppend(&fft->application, -1, &launch), CL_OUT_OF_RESOURCES);
}

gboolean qn_fft_run(QnFft *fft, GError **error)
{
    QnStream *stream = fft->data->stream;
    if (!fft->launched && stream->device->info->type == QN_DEVICE_CPU)
        stream->compiling_waits = 2;
    fft->launched = TRUE;
    stream->gathered += 2;
    stream->gathered_groups += fft->bytes / POINT_BYTES / GROUP_POINTS;
    return QN_CL(stream->device->rt, error, append_vkfft, fft);
}

#endif

#include "device/launch.h"
#include "device/opencl.h"

extern const QnSource qn_cl_buffer_fill;

enum {
    PAGE_BYTES = 2 << 20,   /* NVIDIA gives a buffer whole pages, or packs it into one. */
    SMALL_BYTES = 64 << 10, /* Buffers up to this size waste little of a page. */
    FILL_BYTES = 1 << 30,   /* In one launch. */
};

uint64_t qn_buffer_whole_bytes(uint64_t bytes)
{
    if (bytes > PAGE_BYTES)
        return qn_round_up(bytes, PAGE_BYTES);
    return bytes > SMALL_BYTES ? UINT64_C(1) << g_bit_storage(bytes - 1) : bytes;
}

static void report_use(const QnStream *stream, uint64_t bytes)
{
    if (stream->options.reservation)
        qn_reservation_set_used(stream->options.reservation, bytes);
}

static gboolean commit(QnBuffer *buffer, gboolean is_staging, GError **error)
{
    QnStream *stream = buffer->stream;
    if (!is_staging)
        return qn_buffer_fill(buffer, 0xFF, error) && qn_stream_finish(stream, error);
    return QN_CL_NEW(stream->device->rt, error, buffer->mapped, clEnqueueMapBuffer,
                     stream->commands, buffer->memory, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0,
                     buffer->bytes, 0, NULL, NULL) &&
           qn_stream_finish(stream, error);
}

static QnBuffer *allocate(QnStream *stream, size_t bytes, gboolean is_staging, GError **error)
{
    QnDevice *device = stream->device;
    if (bytes > qn_stream_room_bytes(stream)) {
        qn_error_set(error, QN_ERROR_NO_FIT,
                     "a buffer of %s does not fit: %s of the %s granted is left",
                     qn_format_size(bytes).text, qn_format_size(qn_stream_room_bytes(stream)).text,
                     qn_format_size(stream->options.grant_bytes).text);
        return NULL;
    }
    if (bytes > device->info->max_buffer_bytes) {
        qn_error_set(error, QN_ERROR_NO_FIT,
                     "the job needs a buffer of %s, and %s allows %s in one",
                     qn_format_size(bytes).text, device->info->name,
                     qn_format_size(device->info->max_buffer_bytes).text);
        return NULL;
    }
    g_autoptr(QnBuffer) buffer = g_new0(QnBuffer, 1);
    *buffer = (QnBuffer){.stream = stream, .bytes = bytes, .serial = ++device->buffers_made};
    stream->used_bytes += bytes;
    stream->peak_bytes = MAX(stream->peak_bytes, stream->used_bytes + stream->library_bytes);
    qn_device_begin_change(device, (int64_t)bytes);
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (is_staging ? CL_MEM_ALLOC_HOST_PTR : 0);
    const gboolean ok = QN_CL_NEW(device->rt, error, buffer->memory, clCreateBuffer,
                                  device->shared->context, flags, bytes, NULL) &&
                        commit(buffer, is_staging, error);
    qn_device_end_change(device);
    if (!ok) {
        qn_error_mark_refused(error);
        g_prefix_error(error, "allocating %s: ", qn_format_size(bytes).text);
        return NULL;
    }
    report_use(stream, stream->used_bytes);
    return g_steal_pointer(&buffer);
}

QnBuffer *qn_buffer_new(QnStream *stream, size_t bytes, GError **error)
{
    return allocate(stream, bytes, FALSE, error);
}

QnBuffer *qn_staging_new(QnStream *stream, size_t bytes, GError **error)
{
    return allocate(stream, bytes, TRUE, error);
}

void *qn_staging_memory(const QnBuffer *staging)
{
    return staging->mapped;
}

size_t qn_buffer_bytes(const QnBuffer *buffer)
{
    return buffer->bytes;
}

QnBuffer *qn_buffer_new_from(QnStream *stream, GBytes *content, GError **error)
{
    gsize bytes = 0;
    const void *data = g_bytes_get_data(content, &bytes);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(stream, bytes, error);
    if (!buffer || !qn_buffer_write(buffer, 0, data, bytes, error))
        return NULL;
    return g_steal_pointer(&buffer);
}

void qn_buffer_free(QnBuffer *buffer)
{
    if (!buffer)
        return;
    QnDevice *device = buffer->stream->device;
    if (buffer->mapped && !device->hung &&
        QN_CL(device->rt, NULL, clEnqueueUnmapMemObject, buffer->stream->commands, buffer->memory,
              buffer->mapped, 0, NULL, NULL))
        buffer->stream->gathered++;
    /* The memory comes back only when the work that uses it is over. */
    if (buffer->stream->gathered || buffer->stream->in_flight)
        qn_stream_finish(buffer->stream, NULL);
    report_use(buffer->stream, buffer->stream->used_bytes - buffer->bytes);
    qn_device_begin_change(device, -(int64_t)buffer->bytes);
    QN_CL_RELEASE(device, clReleaseMemObject, buffer->memory);
    qn_device_end_change(device);
    buffer->stream->used_bytes -= buffer->bytes;
    g_free(buffer);
}

/* Transfers start on an empty stream: a driver may block in the call, where no deadline holds. */
gboolean qn_buffer_write(QnBuffer *buffer, size_t offset, const void *data, size_t bytes,
                         GError **error)
{
    QnStream *stream = buffer->stream;
    cl_event event = NULL;
    return qn_stream_finish(stream, error) &&
           QN_CL(stream->device->rt, error, clEnqueueWriteBuffer, stream->commands, buffer->memory,
                 CL_FALSE, offset, bytes, data, 0, NULL, &event) &&
           qn_stream_await_transfer(stream, event, error);
}

gboolean qn_buffer_write_rows(QnBuffer *buffer, size_t offset, size_t pitch, const void *data,
                              size_t row_bytes, size_t rows, GError **error)
{
    QnStream *stream = buffer->stream;
    const size_t origin[3] = {offset};
    const size_t start[3] = {0};
    const size_t region[3] = {row_bytes, rows, 1};
    cl_event event = NULL;
    return qn_stream_finish(stream, error) &&
           QN_CL(stream->device->rt, error, clEnqueueWriteBufferRect, stream->commands,
                 buffer->memory, CL_FALSE, origin, start, region, pitch, 0, row_bytes, 0, data, 0,
                 NULL, &event) &&
           qn_stream_await_transfer(stream, event, error);
}

gboolean qn_buffer_read_directly(QnBuffer *buffer, size_t offset, void *landing, size_t bytes,
                                 GError **error)
{
    QnStream *stream = buffer->stream;
    cl_event event = NULL;
    return qn_stream_finish(stream, error) &&
           QN_CL(stream->device->rt, error, clEnqueueReadBuffer, stream->commands, buffer->memory,
                 CL_FALSE, offset, bytes, landing, 0, NULL, &event) &&
           qn_stream_await_transfer(stream, event, error);
}

gboolean qn_buffer_read(QnBuffer *buffer, size_t offset, void *data, size_t bytes, GError **error)
{
    void *landing = g_malloc(bytes);
    const gboolean ok = qn_buffer_read_directly(buffer, offset, landing, bytes, error);
    if (ok)
        memcpy(data, landing, bytes);
    qn_landing_free(buffer->stream, landing);
    return ok;
}

void qn_landing_free(const QnStream *stream, void *landing)
{
    if (!stream->device->hung)
        g_free(landing);
}

/* In a buffer of several GiB, the fill of NVIDIA's driver never returns, or fails if it is asked
 * for in pieces. */
static gboolean fill_by_kernel(QnBuffer *buffer, uint8_t byte, GError **error)
{
    const QnProgram program = {(const QnSource *const[]){&qn_cl_buffer_fill, NULL}, "", 0};
    g_autoptr(QnKernel) kernel =
        qn_kernel_new(buffer->stream->device, &program, "fill_bytes", QN_PORTABLE_ITEMS, error);
    gboolean ok = kernel != NULL;
    for (uint64_t first = 0; ok && first < buffer->bytes; first += FILL_BYTES) {
        const uint64_t end = MIN(first + FILL_BYTES, buffer->bytes);
        ok = QN_LAUNCH(buffer->stream, kernel, qn_groups_for((end - first + 3) / 4), error,
                       QN_BUFFER(buffer), QN_ARG_U64(first), QN_ARG_U64(end),
                       QN_NUMBER(byte * 0x01010101U));
    }
    return ok;
}

gboolean qn_buffer_fill(QnBuffer *buffer, uint8_t byte, GError **error)
{
    QnStream *stream = buffer->stream;
    const uint8_t pattern[4] = {byte, byte, byte, byte};
    const size_t width = buffer->bytes % sizeof pattern ? 1 : sizeof pattern;
    if (buffer->bytes > INT32_MAX)
        return fill_by_kernel(buffer, byte, error);
    stream->gathered++;
    return QN_CL(stream->device->rt, error, clEnqueueFillBuffer, stream->commands, buffer->memory,
                 pattern, width, 0, buffer->bytes, 0, NULL, NULL);
}

gboolean qn_buffer_copy(QnBuffer *to, const QnBuffer *from, GError **error)
{
    g_assert(to->bytes == from->bytes);
    QnStream *stream = to->stream;
    stream->gathered++;
    return QN_CL(stream->device->rt, error, clEnqueueCopyBuffer, stream->commands, from->memory,
                 to->memory, 0, 0, to->bytes, 0, NULL, NULL);
}

gboolean qn_buffer_flip_bit(QnBuffer *buffer, size_t offset, unsigned bit, GError **error)
{
    uint32_t word = 0;
    if (!qn_buffer_read(buffer, offset, &word, sizeof word, error))
        return FALSE;
    word ^= 1U << bit;
    return qn_buffer_write(buffer, offset, &word, sizeof word, error);
}

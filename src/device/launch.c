#include "device/launch.h"

QnArg qn_float_arg(double value)
{
    const float single = (float)value;
    QnArg arg = {0};
    memcpy(&arg.number, &single, sizeof single);
    return arg;
}

uint32_t qn_groups_for(uint64_t items)
{
    return (uint32_t)((items + QN_PORTABLE_ITEMS - 1) / QN_PORTABLE_ITEMS);
}

void qn_need_add(QnNeed *need, const uint64_t *sizes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        need->total += sizes[i];
        need->largest = MAX(need->largest, sizes[i]);
    }
}

gboolean qn_buffers_new(QnStream *stream, const uint64_t *sizes, size_t count, QnBuffer **buffers,
                        GError **error)
{
    for (size_t i = 0; i < count; i++) {
        buffers[i] = sizes[i] ? qn_buffer_new(stream, sizes[i], error) : NULL;
        if (sizes[i] && !buffers[i])
            return FALSE;
    }
    return TRUE;
}

void qn_buffers_free(QnBuffer **buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        qn_buffer_free(buffers[i]);
}

gboolean qn_kernels_new(QnStream *stream, const QnSource *common, const QnSource *source,
                        const char *options, const char *const *names, QnKernel **kernels,
                        GError **error)
{
    const QnProgram program = {(const QnSource *const[]){common, source, NULL}, options, 0};
    QnDevice *device = qn_stream_device(stream);
    for (size_t i = 0; names[i]; i++) {
        kernels[i] = qn_kernel_new(device, &program, names[i], QN_PORTABLE_ITEMS, error);
        if (!kernels[i])
            return FALSE;
    }
    return TRUE;
}

void qn_kernels_free(QnKernel **kernels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        qn_kernel_free(kernels[i]);
}

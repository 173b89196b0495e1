/* pinned.c: what a context keeps between the short jobs of a program that makes many. */
#include "base/parallel.h"
#include "device/opencl.h"

/* While a driver has one small buffer, it keeps the page from which it serves the others. */
static gboolean make_kept_buffers(QnStream *stream)
{
    QnContext *shared = stream->device->shared;
    QnRuntime *rt = stream->device->rt;
    static const uint32_t zero = 0;
    void *mapped = NULL;
    const gboolean ok =
        QN_CL_NEW(rt, NULL, shared->pinned, clCreateBuffer, shared->context,
                  CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, QN_PINNED_BYTES, NULL) &&
        QN_CL_NEW(rt, NULL, mapped, clEnqueueMapBuffer, stream->commands, shared->pinned, CL_FALSE,
                  CL_MAP_READ | CL_MAP_WRITE, 0, QN_PINNED_BYTES, 0, NULL, NULL) &&
        QN_CL_NEW(rt, NULL, shared->anchor, clCreateBuffer, shared->context, CL_MEM_READ_WRITE,
                  sizeof zero, NULL) &&
        QN_CL(rt, NULL, clEnqueueFillBuffer, stream->commands, shared->anchor, &zero, sizeof zero,
              0, sizeof zero, 0, NULL, NULL) &&
        qn_stream_finish(stream, NULL);
    shared->pinned_memory = ok ? mapped : NULL;
    qn_device_measure_context(stream->device);
    return ok;
}

void *qn_pinned_borrow(QnStream *stream)
{
    QnContext *shared = stream->device->shared;
    if (!stream->device->rt->has_many_jobs || atomic_exchange(&shared->is_pinned_lent, TRUE))
        return NULL;
    /* After a failure the memory counts as lent, so that no job tries again. */
    return shared->pinned || make_kept_buffers(stream) ? shared->pinned_memory : NULL;
}

void qn_pinned_return(QnStream *stream)
{
    stream->device->shared->is_pinned_lent = stream->device->hung;
}

void qn_pinned_release(QnDevice *device)
{
    QN_CL_RELEASE(device, clReleaseMemObject, device->shared->pinned);
    QN_CL_RELEASE(device, clReleaseMemObject, device->shared->anchor);
    device->shared->is_pinned_lent = FALSE;
}

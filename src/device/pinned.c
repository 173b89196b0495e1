/* pinned.c: the staging memory that a context keeps for a program with many short jobs. */
#include "device/opencl.h"

static gboolean make_pinned(QnStream *stream)
{
    QnContext *shared = stream->device->shared;
    QnRuntime *rt = stream->device->rt;
    void *mapped = NULL;
    const gboolean ok =
        QN_CL_NEW(rt, NULL, shared->pinned, clCreateBuffer, shared->context,
                  CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, QN_PINNED_BYTES, NULL) &&
        QN_CL_NEW(rt, NULL, mapped, clEnqueueMapBuffer, stream->commands, shared->pinned, CL_FALSE,
                  CL_MAP_READ | CL_MAP_WRITE, 0, QN_PINNED_BYTES, 0, NULL, NULL) &&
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
    return shared->pinned || make_pinned(stream) ? shared->pinned_memory : NULL;
}

void qn_pinned_return(QnStream *stream)
{
    stream->device->shared->is_pinned_lent = stream->device->hung;
}

/* A buffer that is still mapped is never freed. */
static void unmap(QnDevice *device)
{
    QnContext *shared = device->shared;
    cl_command_queue commands = NULL;
    if (shared->pinned_memory && !device->hung &&
        QN_CL_NEW(device->rt, NULL, commands, clCreateCommandQueue, shared->context,
                  device->info->handle, 0))
        (void)QN_CL(device->rt, NULL, clEnqueueUnmapMemObject, commands, shared->pinned,
                    shared->pinned_memory, 0, NULL, NULL);
    QN_CL_RELEASE(device, clReleaseCommandQueue, commands);
    shared->pinned_memory = NULL;
}

void qn_pinned_release(QnDevice *device)
{
    unmap(device);
    QN_CL_RELEASE(device, clReleaseMemObject, device->shared->pinned);
    device->shared->is_pinned_lent = FALSE;
}

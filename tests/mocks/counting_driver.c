/* Preloaded into quern, this adds up the buffers of all processes, since PoCL lets them exceed the
 * device. The file "totals" holds two 64-bit numbers: the bytes now, and the most there have been.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mocks/preload.h"

static void add(int64_t bytes)
{
    const int fd = open("totals", O_RDWR | O_CLOEXEC);
    _Atomic int64_t *totals =
        mmap(NULL, 2 * sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    const int64_t now = atomic_fetch_add(&totals[0], bytes) + bytes;
    for (int64_t most = totals[1];
         now > most && !atomic_compare_exchange_weak(&totals[1], &most, now);)
        continue;
    munmap(totals, 2 * sizeof *totals);
    close(fd);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    add((int64_t)size);
    return NEXT(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
}

cl_int clReleaseMemObject(cl_mem memobj)
{
    size_t size = 0;
    clGetMemObjectInfo(memobj, CL_MEM_SIZE, sizeof size, &size, NULL);
    const cl_int status = NEXT(clReleaseMemObject)(memobj);
    add(-(int64_t)size);
    return status;
}

/* Preloaded into quern, this is the least device that the portable kernels are meant for: it aborts
 * on a launch of more than 256 work-items in a group or 32 KiB of local memory. It counts the
 * launches in the size of the file "launches", and sends SIGTERM at the one that STOP_AT names. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "mocks/preload.h"

enum {
    MOST_ITEMS = 256,
    MOST_LOCAL_BYTES = 32 << 10,
};

static _Atomic long launches;

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const cl_int status = NEXT(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                                param_value_size_ret);
    if (param_value && param_name == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)param_value = MOST_LOCAL_BYTES;
    if (param_value && param_name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *(size_t *)param_value = MOST_ITEMS;
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    cl_device_id device = NULL;
    cl_ulong local_bytes = CL_ULONG_MAX;
    clGetCommandQueueInfo(command_queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                             &local_bytes, NULL);
    size_t items = 1;
    for (cl_uint axis = 0; axis < work_dim; axis++)
        items *= local_work_size[axis];
    if (items > MOST_ITEMS || local_bytes > MOST_LOCAL_BYTES)
        abort();
    const char *stop_at = getenv("STOP_AT");
    if (++launches == (stop_at ? strtol(stop_at, NULL, 10) : 0)) {
        kill(getpid(), SIGTERM);
        usleep(100000);
    }
    return NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

__attribute__((destructor)) static void leave_count(void)
{
    const int fd = launches ? open("launches", O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && (ftruncate(fd, launches) != 0 || close(fd) != 0))
        abort();
}

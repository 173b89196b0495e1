#include "device/opencl.h"

gboolean qn_opencl_load(GError **error)
{
    g_autofree char *reason = NULL;
    void *loader = qn_library_link("libOpenCL.so.1", &reason);
    if (loader && qn_library_function(loader, "clEnqueueFillBuffer"))
        return TRUE;
    return qn_fail(error, QN_ERROR_NO_DEVICE, "OpenCL's loader cannot be used (%s)",
                   loader ? "libOpenCL.so.1 is older than OpenCL 1.2" : reason);
}

void *qn_cl_function(const char *name)
{
    void *function = qn_library_linked_function(name);
    g_assert(function);
    return function;
}

static const char *status_meaning(cl_int status)
{
    static const char *const meanings[] = {
        [-CL_DEVICE_NOT_FOUND] = "no such device",
        [-CL_DEVICE_NOT_AVAILABLE] = "the device is not available",
        [-CL_COMPILER_NOT_AVAILABLE] = "the driver has no kernel compiler",
        [-CL_MEM_OBJECT_ALLOCATION_FAILURE] = "the device is out of memory",
        [-CL_OUT_OF_RESOURCES] = "the device is out of resources, or a kernel faulted",
        [-CL_OUT_OF_HOST_MEMORY] = "the driver is out of host memory, or cannot write to /tmp",
        [-CL_BUILD_PROGRAM_FAILURE] = "the kernels did not compile",
        [-CL_INVALID_COMMAND_QUEUE] = "the driver has reset the device",
        [-CL_INVALID_WORK_GROUP_SIZE] = "the work-group is too large for the device",
        [-CL_INVALID_BUFFER_SIZE] = "the buffer is too large for the device",
    };
    const cl_uint index = -(cl_uint)status;
    return index < G_N_ELEMENTS(meanings) && meanings[index] ? meanings[index] : "see CL/cl.h";
}

gboolean qn_cl_begin(QnRuntime *rt, const char *function, const char *site, GError **error)
{
    if (qn_faults_count(&rt->faults, QN_FAULT_DEVICE)) {
        qn_log(rt, QN_LOG_WARNING, "injected fault: %s fails (%s)", function, site);
        return qn_fail(error, QN_ERROR_DEVICE, "%s failed (injected)", function);
    }
    rt->driver_calls_begun++;
    return TRUE;
}

gboolean qn_cl_end(QnRuntime *rt, const char *function, cl_int status, GError **error)
{
    rt->driver_calls_ended++;
    if (status == CL_SUCCESS)
        return TRUE;
    return qn_fail(error, QN_ERROR_DEVICE, "%s failed with OpenCL error %d (%s)", function, status,
                   status_meaning(status));
}

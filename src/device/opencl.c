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
    switch (status) {
    case CL_DEVICE_NOT_FOUND:
        return "no such device";
    case CL_DEVICE_NOT_AVAILABLE:
        return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
        return "the driver has no kernel compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
        return "the device is out of resources, or a kernel faulted";
    case CL_OUT_OF_HOST_MEMORY:
        return "the driver is out of host memory, or cannot write to /tmp";
    case CL_BUILD_PROGRAM_FAILURE:
        return "the kernels did not compile";
    case CL_INVALID_COMMAND_QUEUE:
        return "the driver has reset the device";
    case CL_INVALID_WORK_GROUP_SIZE:
        return "the work-group is too large for the device";
    case CL_INVALID_BUFFER_SIZE:
        return "the buffer is too large for the device";
    default:
        return "see CL/cl.h";
    }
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

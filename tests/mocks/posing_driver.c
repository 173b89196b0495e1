/* Preloaded into quern, this makes PoCL answer as the variable POSE says:
 *
 *     wsl      as a card of NVIDIA's, which its CUDA backend does under WSL2
 *     old      as a device of OpenCL 1.1, which Mesa's Clover does
 *     broken   with a compiler that refuses every program */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "mocks/preload.h"

static int is(const char *pose)
{
    const char *wanted = getenv("POSE");
    return wanted && strcmp(wanted, pose) == 0;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const cl_int status = NEXT(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                                param_value_size_ret);
    if (param_value && is("wsl") && param_name == CL_DEVICE_TYPE)
        *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
    if (param_value && is("wsl") && param_name == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)param_value = 0x10DE;
    if (param_value && is("old") && param_name == CL_DEVICE_VERSION)
        (void)snprintf(param_value, param_value_size, "OpenCL 1.1 Mesa");
    return status;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *), void *user_data)
{
    if (is("broken"))
        return CL_BUILD_PROGRAM_FAILURE;
    return NEXT(clBuildProgram)(program, num_devices, device_list, options, pfn_notify, user_data);
}

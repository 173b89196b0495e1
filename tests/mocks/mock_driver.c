/* An OpenCL driver that does as the variable MOCK_DRIVER says:
 *
 *     crash, hang   when it is asked for its platform
 *     none, empty   it has no platform; it has no device
 *     gpu           an NVIDIA card of 8 GiB at 0000:01:00.0, on which no context can be made
 *     stuck         the same, and the try never returns
 *     rocm          an AMD card there, whose queue fails as ROCm's does with no /tmp
 *     slice         as gpu, with the UUID 01010101-0101-0101-0101-010101010101 of a MIG slice */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>

typedef struct {
    const cl_icd_dispatch *dispatch;
} Object;

static const Object OBJECT;

static int is(const char *mode)
{
    const char *wanted = getenv("MOCK_DRIVER");
    return wanted && strcmp(wanted, mode) == 0;
}

static cl_int answer(const void *value, size_t bytes, size_t size, void *to, size_t *size_ret)
{
    if (to)
        memcpy(memset(to, 0, size), value, bytes < size ? bytes : size);
    if (size_ret)
        *size_ret = bytes;
    return CL_SUCCESS;
}

static cl_int list_one(int count, void *to, cl_uint *count_ret, cl_int none)
{
    const void *object = &OBJECT;
    if (to && count)
        memcpy(to, &object, sizeof object);
    if (count_ret)
        *count_ret = count;
    return count ? CL_SUCCESS : none;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    (void)room;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (is("crash")) {
        fputs("mock driver: out of luck\n", stderr);
        abort();
    }
    while (is("hang"))
        pause();
    return list_one(!is("none") && (!visible || *visible), platforms, count,
                    CL_PLATFORM_NOT_FOUND_KHR);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *to,
                            size_t *size_ret)
{
    (void)platform;
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2 "
                                                      : "Mock";
    return answer(text, strlen(text) + 1, size, to, size_ret);
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                           cl_device_id *devices, cl_uint *count)
{
    (void)platform, (void)room;
    return list_one(!is("empty") && type & CL_DEVICE_TYPE_GPU, devices, count, CL_DEVICE_NOT_FOUND);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *to,
                          size_t *size_ret)
{
    (void)device;
    const char *text =
        name == CL_DEVICE_EXTENSIONS
            ? (is("slice") ? "cl_khr_pci_bus_info cl_khr_device_uuid" : "cl_khr_pci_bus_info")
        : name == CL_DEVICE_NAME    ? "Mock card"
        : name == CL_DRIVER_VERSION ? "1"
                                    : NULL;
    if (text)
        return answer(text, strlen(text) + 1, size, to, size_ret);
    if (name == CL_DEVICE_UUID_KHR)
        return answer(memset((char[16]){0}, 1, 16), 16, size, to, size_ret);
    if (name == CL_DEVICE_PCI_BUS_INFO_KHR)
        return answer((const cl_uint[]){0, 1, 0, 0}, 4 * sizeof(cl_uint), size, to, size_ret);
    const cl_ulong number = name == CL_DEVICE_TYPE              ? CL_DEVICE_TYPE_GPU
                            : name == CL_DEVICE_VENDOR_ID       ? (is("rocm") ? 0x1002 : 0x10DE)
                            : name == CL_DEVICE_GLOBAL_MEM_SIZE ? 8UL << 30
                                                                : 0;
    return answer(&number, sizeof number, size, to, size_ret);
}

static cl_context make_context(const cl_context_properties *properties, cl_uint count,
                               const cl_device_id *devices,
                               void (*notify)(const char *, const void *, size_t, void *),
                               void *user, cl_int *status)
{
    (void)properties, (void)count, (void)devices, (void)notify, (void)user;
    while (is("stuck"))
        pause();
    *status = is("rocm") ? CL_SUCCESS : CL_DEVICE_NOT_AVAILABLE;
    return is("rocm") ? (cl_context)&OBJECT : NULL;
}

static cl_int release_context(cl_context context)
{
    (void)context;
    return CL_SUCCESS;
}

static cl_command_queue make_queue(cl_context context, cl_device_id device,
                                   cl_command_queue_properties properties, cl_int *status)
{
    (void)context, (void)device, (void)properties;
    *status = CL_OUT_OF_HOST_MEMORY;
    return NULL;
}

static const cl_icd_dispatch DISPATCH = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = list_devices,
    .clGetDeviceInfo = device_info,
    .clCreateContext = make_context,
    .clReleaseContext = release_context,
    .clCreateCommandQueue = make_queue,
};

static const Object OBJECT = {&DISPATCH};

void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (strcmp(func_name, "clGetPlatformInfo") == 0)
        return (void *)platform_info;
    return strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms : NULL;
}

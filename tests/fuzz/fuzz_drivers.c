/* Fuzzes what an OpenCL driver says of its platform and devices. */
#include "device/opencl.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"

WRAPPED(clCreateContext);
WRAPPED(clGetDeviceIDs);
WRAPPED(clGetDeviceInfo);
WRAPPED(clGetPlatformIDs);
WRAPPED(clGetPlatformInfo);
WRAPPED(qn_cl_function);

enum {
    PART_COMMAND,
    PART_WANTED,
    PART_PLATFORM,
    PART_ANSWERS,
    DEVICES = 2,
};

static const cl_device_info QUERIES[] = {
    CL_DEVICE_NAME,
    CL_DRIVER_VERSION,
    CL_DEVICE_EXTENSIONS,
    CL_DEVICE_TYPE,
    CL_DEVICE_VENDOR_ID,
    CL_DEVICE_GLOBAL_MEM_SIZE,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_MAX_COMPUTE_UNITS,
    CL_DEVICE_MAX_CLOCK_FREQUENCY,
    CL_DEVICE_HOST_UNIFIED_MEMORY,
    QN_QUERY_UUID,
    QN_QUERY_PCI,
    QN_QUERY_AMD_TOPOLOGY,
    QN_QUERY_AMD_BOARD,
    QN_QUERY_NVIDIA_GENERATION,
    QN_QUERY_NVIDIA_BUS,
    QN_QUERY_NVIDIA_SLOT,
    QN_QUERY_NVIDIA_DOMAIN,
};

static char handles[DEVICES];

/* As a driver does, it fails if there is no answer or no room for it. */
static cl_int answer(unsigned part, size_t room, void *value)
{
    g_autoptr(GBytes) bytes = input_part(sandbox.answers, part);
    const size_t size = g_bytes_get_size(bytes);
    if (size == 0 || size > room)
        return CL_INVALID_VALUE;
    memset(value, 0, room);
    memcpy(value, g_bytes_get_data(bytes, NULL), size);
    return CL_SUCCESS;
}

cl_int __wrap_clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    if (!sandbox.answers)
        return __real_clGetPlatformIDs(room, platforms, count);
    if (room)
        *platforms = (cl_platform_id)handles;
    *count = 1;
    return CL_SUCCESS;
}

cl_int __wrap_clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, size_t room,
                                void *value, size_t *size)
{
    return sandbox.answers ? answer(PART_PLATFORM, room, value)
                           : __real_clGetPlatformInfo(platform, query, room, value, size);
}

cl_int __wrap_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *devices, cl_uint *count)
{
    if (!sandbox.answers)
        return __real_clGetDeviceIDs(platform, type, room, devices, count);
    for (*count = 0; *count < DEVICES; ++*count)
        devices[*count] = (cl_device_id)&handles[*count];
    return CL_SUCCESS;
}

cl_int __wrap_clGetDeviceInfo(cl_device_id device, cl_device_info query, size_t room, void *value,
                              size_t *size)
{
    if (!sandbox.answers)
        return __real_clGetDeviceInfo(device, query, room, value, size);
    const unsigned first =
        PART_ANSWERS + (unsigned)(((char *)device - handles) * G_N_ELEMENTS(QUERIES));
    for (unsigned i = 0; i < G_N_ELEMENTS(QUERIES); i++) {
        if (QUERIES[i] == query)
            return answer(first + i, room, value);
    }
    return CL_INVALID_VALUE;
}

/* quern finds OpenCL's functions by name, where the linker has no say. */
void *__wrap_qn_cl_function(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } wrapped[] = {
        {"clCreateContext", __wrap_clCreateContext},
        {"clGetDeviceIDs", __wrap_clGetDeviceIDs},
        {"clGetDeviceInfo", __wrap_clGetDeviceInfo},
        {"clGetPlatformIDs", __wrap_clGetPlatformIDs},
        {"clGetPlatformInfo", __wrap_clGetPlatformInfo},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrapped); i++) {
        if (g_str_equal(name, wrapped[i].name))
            return wrapped[i].function;
    }
    return __real_qn_cl_function(name);
}

/* A command's number, the value of --device, the platform's name, and each device's answers to
 * QUERIES. The jobs are planned for the device, and fail when they come to its context. */
void fuzz_drivers(GBytes *input)
{
    static const char *const commands[] = {
        "devices",
        "devices --json",
        "prp 216091 --iters 1",
        "gfn -n 12 -b 1534 --iters 1",
        "pairs points --bins lin:0:1:3",
        "bench ffa small",
        "bench gamma small",
        "bench waves small",
        "stress --minutes 0.1",
    };
    sandbox.answers = input;
    write_file(".", "points", "1 2\n3 4\n", -1);
    g_autofree char *wanted = input_text(input, PART_WANTED);
    g_strdelimit(wanted, " ", '\t');
    g_autofree char *number = input_text(input, PART_COMMAND);
    const char *command = commands[g_ascii_strtoull(number, NULL, 10) % G_N_ELEMENTS(commands)];
    g_autofree char *words =
        g_strconcat("quern ", command, *wanted ? " --device=" : "", wanted, NULL);
    run_words(words);
}

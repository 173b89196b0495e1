/* opencl.h: private to device/. Every OpenCL call goes through QN_CL or QN_CL_NEW, which check it,
 * count it for QUERN_INJECT=device:N, and show it to the watchdog. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "base/error.h"
#include "device/stream.h"

/* quern is not linked to OpenCL, so that it starts without. Each call site looks its function up
 * once, after qn_opencl_load. A function that is missing from this list, which also serves VkFFT,
 * fails the link. */
void *qn_cl_function(const char *name);
#define QN_LOADED(function)                                                                        \
    ({                                                                                             \
        static void *_Atomic loaded;                                                               \
        if (!loaded)                                                                               \
            loaded = qn_cl_function(#function);                                                    \
        (__typeof__(&(function)))(void *)loaded;                                                   \
    })
#define clBuildProgram(...) QN_LOADED(clBuildProgram)(__VA_ARGS__)
#define clCreateBuffer(...) QN_LOADED(clCreateBuffer)(__VA_ARGS__)
#define clCreateCommandQueue(...) QN_LOADED(clCreateCommandQueue)(__VA_ARGS__)
#define clCreateContext(...) QN_LOADED(clCreateContext)(__VA_ARGS__)
#define clCreateKernel(...) QN_LOADED(clCreateKernel)(__VA_ARGS__)
#define clCreateProgramWithBinary(...) QN_LOADED(clCreateProgramWithBinary)(__VA_ARGS__)
#define clCreateProgramWithSource(...) QN_LOADED(clCreateProgramWithSource)(__VA_ARGS__)
#define clEnqueueCopyBuffer(...) QN_LOADED(clEnqueueCopyBuffer)(__VA_ARGS__)
#define clEnqueueFillBuffer(...) QN_LOADED(clEnqueueFillBuffer)(__VA_ARGS__)
#define clEnqueueMapBuffer(...) QN_LOADED(clEnqueueMapBuffer)(__VA_ARGS__)
#define clEnqueueMarkerWithWaitList(...) QN_LOADED(clEnqueueMarkerWithWaitList)(__VA_ARGS__)
#define clEnqueueNDRangeKernel(...) QN_LOADED(clEnqueueNDRangeKernel)(__VA_ARGS__)
#define clEnqueueReadBuffer(...) QN_LOADED(clEnqueueReadBuffer)(__VA_ARGS__)
#define clEnqueueUnmapMemObject(...) QN_LOADED(clEnqueueUnmapMemObject)(__VA_ARGS__)
#define clEnqueueWriteBuffer(...) QN_LOADED(clEnqueueWriteBuffer)(__VA_ARGS__)
#define clEnqueueWriteBufferRect(...) QN_LOADED(clEnqueueWriteBufferRect)(__VA_ARGS__)
#define clFinish(...) QN_LOADED(clFinish)(__VA_ARGS__)
#define clFlush(...) QN_LOADED(clFlush)(__VA_ARGS__)
#define clGetDeviceIDs(...) QN_LOADED(clGetDeviceIDs)(__VA_ARGS__)
#define clGetDeviceInfo(...) QN_LOADED(clGetDeviceInfo)(__VA_ARGS__)
#define clGetEventInfo(...) QN_LOADED(clGetEventInfo)(__VA_ARGS__)
#define clGetEventProfilingInfo(...) QN_LOADED(clGetEventProfilingInfo)(__VA_ARGS__)
#define clGetPlatformIDs(...) QN_LOADED(clGetPlatformIDs)(__VA_ARGS__)
#define clGetPlatformInfo(...) QN_LOADED(clGetPlatformInfo)(__VA_ARGS__)
#define clGetProgramBuildInfo(...) QN_LOADED(clGetProgramBuildInfo)(__VA_ARGS__)
#define clGetProgramInfo(...) QN_LOADED(clGetProgramInfo)(__VA_ARGS__)
#define clReleaseCommandQueue(...) QN_LOADED(clReleaseCommandQueue)(__VA_ARGS__)
#define clReleaseContext(...) QN_LOADED(clReleaseContext)(__VA_ARGS__)
#define clReleaseEvent(...) QN_LOADED(clReleaseEvent)(__VA_ARGS__)
#define clReleaseKernel(...) QN_LOADED(clReleaseKernel)(__VA_ARGS__)
#define clReleaseMemObject(...) QN_LOADED(clReleaseMemObject)(__VA_ARGS__)
#define clReleaseProgram(...) QN_LOADED(clReleaseProgram)(__VA_ARGS__)
#define clSetKernelArg(...) QN_LOADED(clSetKernelArg)(__VA_ARGS__)

/* Queries from extensions, which the OpenCL 1.2 headers do not all name. */
enum {
    QN_QUERY_UUID = 0x106A,
    QN_QUERY_PCI = 0x410F,
    QN_QUERY_NVIDIA_GENERATION = 0x4000,
    QN_QUERY_NVIDIA_REVISION = 0x4001,
    QN_QUERY_NVIDIA_BUS = 0x4008,
    QN_QUERY_NVIDIA_SLOT = 0x4009,
    QN_QUERY_NVIDIA_DOMAIN = 0x400A,
    QN_QUERY_AMD_TOPOLOGY = 0x4037,
    QN_QUERY_AMD_BOARD = 0x4038,
};

/* FALSE if this call is to fail instead of being made. */
gboolean qn_cl_begin(QnRuntime *rt, const char *function, const char *site, GError **error);
gboolean qn_cl_end(QnRuntime *rt, const char *function, cl_int status, GError **error);

/* Calls a function that returns a status. True on success. */
#define QN_CL(rt, error, function, ...)                                                            \
    (qn_cl_begin(rt, #function, G_STRLOC, error) &&                                                \
     qn_cl_end(rt, #function, function(__VA_ARGS__), error))

/* Calls a function that returns an object, and stores the object. True on success. */
#define QN_CL_NEW(rt, error, object, function, ...)                                                \
    (qn_cl_begin(rt, #function, G_STRLOC, error) && ({                                             \
         cl_int made = 0;                                                                          \
         (object) = function(__VA_ARGS__, &made);                                                  \
         qn_cl_end(rt, #function, made, error);                                                    \
     }))

/* Releases an object, if there is one. Nothing can be done about a failure. A release may wait for
 * the device, so after a hang objects are abandoned instead. */
#define QN_CL_RELEASE(device, function, object)                                                    \
    do {                                                                                           \
        if ((object) && !(device)->hung) {                                                         \
            (device)->rt->driver_calls_begun++;                                                    \
            function(object);                                                                      \
            (device)->rt->driver_calls_ended++;                                                    \
        }                                                                                          \
        (object) = NULL;                                                                           \
    } while (0)

/* What the handles on a device have in common. */
typedef struct {
    QnDevice *owner;
    QnTelemetry *telemetry;
    GMutex building;      /* Guards the next three, which only the context's users touch. */
    GHashTable *programs; /* A recipe to its cl_program, or to NULL during its build. */
    unsigned builds;      /* Under way. */
    GCond built;
    GRecMutex mutex;    /* Guards the rest. */
    cl_context context; /* NULL until it is needed. It does not change while it has a user. */
    unsigned users;
    QnReservation *reservation; /* The context's claim; NULL on a CPU. */
    uint64_t context_bytes;     /* As last measured; or 0. */
    uint64_t buffer_bytes;
    unsigned buffers_changing; /* While not 0, the driver's readings may lag buffer_bytes. */
    /* The next three belong to the borrower of the pinned memory. */
    cl_mem pinned, anchor;
    void *pinned_memory;
    _Atomic gboolean is_pinned_lent;
} QnContext;

void qn_pinned_release(QnDevice *device);

struct QnDevice {
    QnRuntime *rt;
    const QnDeviceInfo *info;
    QnContext *shared;
    gboolean is_user; /* From claiming the context to a reset. */
    uint64_t buffers_made;
    gboolean hung;
    gboolean is_probing; /* The compiler's complaints are expected, and not logged. */
};

struct QnStream {
    QnDevice *device;
    QnStreamOptions options;
    cl_command_queue commands;
    uint64_t used_bytes;
    uint64_t library_bytes; /* The most that VkFFT holds beside the buffers. */
    uint64_t peak_bytes;
    cl_event in_flight;       /* Ends the batch before the one being gathered; or NULL. */
    unsigned gathered;        /* Commands in the batch being gathered, */
    uint64_t gathered_groups; /* and their work-groups. */
    uint64_t batch_groups;    /* How many work-groups make a slice. */
    double batch_end_s;       /* When a batch was last seen to end; 0 if the device has idled. */
    double batch_s;           /* How long the last batch took. */
    unsigned compiling_waits; /* How many coming waits may include the compiler's time. */
    double paused_s;          /* The sum of all pauses for other tasks' exclusive timing. */
    double held_back_s;       /* The pause so far for the present exclusive timing. */
    gboolean stalled;
    GArray *profile;
};

struct QnBuffer {
    QnStream *stream;
    cl_mem memory;
    size_t bytes;
    void *mapped;    /* Where the host has a staging buffer; else NULL. */
    uint64_t serial; /* Unlike the handle, never used again for another buffer. */
};

struct QnKernel {
    QnDevice *device;
    cl_kernel kernel;
    const char *name;
    size_t items;
    gboolean launched;
    uint64_t args[QN_KERNEL_MAX_ARGS]; /* What each argument was last set to, or 0. */
};

/* Call these around making a buffer, or with negative `bytes`, releasing one. */
void qn_device_begin_change(QnDevice *device, int64_t bytes);
void qn_device_end_change(QnDevice *device);

/* Waits for a command that reads or writes host memory, and releases its event. A stop does not cut
 * the wait short, since the caller is about to free the memory. */
gboolean qn_stream_await_transfer(QnStream *stream, cl_event event, GError **error);

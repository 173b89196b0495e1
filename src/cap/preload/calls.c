/* calls.c: the OpenCL functions that take device memory or tell its size. No call on the way of a
 * kernel's launch is touched. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cap/preload/account.h"
#include "cap/preload/routes.h"

enum {
    AMD_FREE_MEMORY = 0x4039, /* All of it and its largest block, in KiB. */
};

static void lower(void *value, size_t size, size_t index, uint64_t most)
{
    uint64_t number = 0;
    if (size < (index + 1) * sizeof number)
        return;
    memcpy(&number, (char *)value + index * sizeof number, sizeof number);
    number = number < most ? number : most;
    memcpy((char *)value + index * sizeof number, &number, sizeof number);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const uint64_t card_bytes = cap_card_bytes();
    if (!cap_next()->clGetDeviceInfo)
        return CL_INVALID_DEVICE;
    const cl_int status = cap_next()->clGetDeviceInfo(device, param_name, param_value_size,
                                                      param_value, param_value_size_ret);
    if (status != CL_SUCCESS || !param_value)
        return status;
    if (param_name == CL_DEVICE_GLOBAL_MEM_SIZE || param_name == CL_DEVICE_MAX_MEM_ALLOC_SIZE ||
        param_name == CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)
        lower(param_value, param_value_size, 0, card_bytes);
    for (size_t i = 0; param_name == AMD_FREE_MEMORY && i < 2; i++)
        lower(param_value, param_value_size, i, cap_free_bytes() >> 10);
    return status;
}

/* Memory objects */

static cl_mem refuse(cl_int status, cl_int *errcode_ret)
{
    if (errcode_ret)
        *errcode_ret = status;
    return NULL;
}

static void on_end(cl_mem memory, void *bytes)
{
    (void)memory;
    cap_refund(*(size_t *)bytes);
    free(bytes);
}

/* `memory` has been charged for, and is NULL if the driver has refused it. */
static cl_mem refund_at_end(cl_mem memory, size_t bytes, cl_int *errcode_ret)
{
    size_t *note = memory ? malloc(sizeof *note) : NULL;
    if (note) {
        *note = bytes;
        if (cap_next()->clSetMemObjectDestructorCallback(memory, on_end, note) == CL_SUCCESS)
            return memory;
    }
    free(note);
    cap_refund(bytes);
    if (!memory)
        return NULL;
    cap_next()->clReleaseMemObject(memory);
    return refuse(CL_OUT_OF_HOST_MEMORY, errcode_ret);
}

/* Charges for an object whose size only the driver knows. An image on a buffer is free. */
static cl_mem charge_afterwards(cl_mem memory, cl_int *errcode_ret)
{
    const cl_icd_dispatch *next = cap_next();
    cl_mem parent = NULL;
    size_t bytes = 0;
    if (!memory)
        return NULL;
    next->clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
    next->clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (parent)
        return memory;
    if (cap_charge(bytes))
        return refund_at_end(memory, bytes, errcode_ret);
    next->clReleaseMemObject(memory);
    return refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, errcode_ret);
}

/* Calls a function that makes a memory object, if the loader has it. */
#define MAKE(function, ...)                                                                        \
    (cap_next()->function ? cap_next()->function(__VA_ARGS__, errcode_ret)                         \
                          : refuse(CL_INVALID_OPERATION, errcode_ret))

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    if (!cap_charge(size))
        return refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, errcode_ret);
    return refund_at_end(MAKE(clCreateBuffer, context, flags, size, host_ptr), size, errcode_ret);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_ptr,
                                    cl_int *errcode_ret)
{
    if (!cap_charge(size))
        return refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, errcode_ret);
    return refund_at_end(
        MAKE(clCreateBufferWithProperties, context, properties, flags, size, host_ptr), size,
        errcode_ret);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                     const cl_image_desc *image_desc, void *host_ptr, cl_int *errcode_ret)
{
    return charge_afterwards(
        MAKE(clCreateImage, context, flags, image_format, image_desc, host_ptr), errcode_ret);
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                   cl_mem_flags flags, const cl_image_format *image_format,
                                   const cl_image_desc *image_desc, void *host_ptr,
                                   cl_int *errcode_ret)
{
    return charge_afterwards(MAKE(clCreateImageWithProperties, context, properties, flags,
                                  image_format, image_desc, host_ptr),
                             errcode_ret);
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_row_pitch,
                       void *host_ptr, cl_int *errcode_ret)
{
    return charge_afterwards(MAKE(clCreateImage2D, context, flags, image_format, image_width,
                                  image_height, image_row_pitch, host_ptr),
                             errcode_ret);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t image_width, size_t image_height, size_t image_depth,
                       size_t image_row_pitch, size_t image_slice_pitch, void *host_ptr,
                       cl_int *errcode_ret)
{
    return charge_afterwards(MAKE(clCreateImage3D, context, flags, image_format, image_width,
                                  image_height, image_depth, image_row_pitch, image_slice_pitch,
                                  host_ptr),
                             errcode_ret);
}

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint pipe_packet_size,
                    cl_uint pipe_max_packets, const cl_pipe_properties *properties,
                    cl_int *errcode_ret)
{
    return charge_afterwards(
        MAKE(clCreatePipe, context, flags, pipe_packet_size, pipe_max_packets, properties),
        errcode_ret);
}

/* Shared virtual memory has no callback, so its sizes are kept here. */

typedef struct {
    const void *start;
    size_t bytes;
} Block;

static pthread_mutex_t blocks_mutex = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;

static int by_start(const void *first, const void *second)
{
    const uintptr_t a = (uintptr_t)((const Block *)first)->start;
    const uintptr_t b = (uintptr_t)((const Block *)second)->start;
    return (a > b) - (a < b);
}

static bool remember(const void *start, size_t bytes)
{
    Block *block = malloc(sizeof *block);
    if (!block)
        return false;
    *block = (Block){start, bytes};
    pthread_mutex_lock(&blocks_mutex);
    Block *const *node = tsearch(block, &blocks, by_start);
    const bool kept = node && *node == block;
    pthread_mutex_unlock(&blocks_mutex);
    if (!kept)
        free(block);
    return kept;
}

static void forget(const void *start)
{
    const Block key = {start, 0};
    pthread_mutex_lock(&blocks_mutex);
    Block *const *node = tfind(&key, &blocks, by_start);
    Block *block = node ? *node : NULL;
    tdelete(&key, &blocks, by_start);
    pthread_mutex_unlock(&blocks_mutex);
    cap_refund(block ? block->bytes : 0);
    free(block);
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    if (!cap_next()->clSVMAlloc || !cap_charge(size))
        return NULL;
    void *start = cap_next()->clSVMAlloc(context, flags, size, alignment);
    if (start && remember(start, size))
        return start;
    if (start)
        cap_next()->clSVMFree(context, start);
    cap_refund(size);
    return NULL;
}

void clSVMFree(cl_context context, void *svm_pointer)
{
    forget(svm_pointer);
    if (cap_next()->clSVMFree)
        cap_next()->clSVMFree(context, svm_pointer);
}

/* If the program gives a function of its own, that function calls clSVMFree. */
cl_int clEnqueueSVMFree(cl_command_queue command_queue, cl_uint num_svm_pointers,
                        void *svm_pointers[],
                        void (*pfn_free_func)(cl_command_queue, cl_uint, void *[], void *),
                        void *user_data, cl_uint num_events_in_wait_list,
                        const cl_event *event_wait_list, cl_event *event)
{
    if (!cap_next()->clEnqueueSVMFree)
        return CL_INVALID_OPERATION;
    for (cl_uint i = 0; svm_pointers && !pfn_free_func && i < num_svm_pointers; i++)
        forget(svm_pointers[i]);
    return cap_next()->clEnqueueSVMFree(command_queue, num_svm_pointers, svm_pointers,
                                        pfn_free_func, user_data, num_events_in_wait_list,
                                        event_wait_list, event);
}

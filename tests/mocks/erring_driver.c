/* Preloaded: the read from the device that SPOIL_READ counts to, among those of a residue's size,
 * brings one wrong bit. */
#include <stdio.h>
#include <stdlib.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "mocks/preload.h"

enum {
    LEAST_BYTES = 1024,
};

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event)
{
    static long reads;
    const char *wanted = getenv("SPOIL_READ");
    const int spoils = wanted && size >= LEAST_BYTES && ++reads == strtol(wanted, NULL, 10);
    const cl_int status =
        NEXT(clEnqueueReadBuffer)(command_queue, buffer, blocking_read || spoils, offset, size, ptr,
                                  num_events_in_wait_list, event_wait_list, event);
    if (spoils) {
        fputs("spoiling a read\n", stderr);
        ((char *)ptr)[40] ^= 1;
    }
    return status;
}

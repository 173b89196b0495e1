/* stream_private.h: what stream.c, buffer.c, fft.c and exclusive_timing.c share. */
#pragma once

#include "device/opencl.h"
#include "device/stream.h"

struct QnStream {
    QnDevice *device;
    QnStreamOptions options;
    cl_command_queue commands;
    uint64_t used_bytes;
    uint64_t library_bytes; /* The most that VkFFT holds beside that. */
    uint64_t peak_bytes;
    cl_event in_flight;       /* Ends the batch before the one being gathered; or NULL. */
    unsigned gathered;        /* Commands in the batch being gathered, */
    uint64_t gathered_groups; /* and their work-groups. */
    uint64_t batch_groups;    /* How many of those make a slice. */
    double batch_end_s;       /* When a batch was last seen to end; 0 if the device has idled. */
    double batch_s;           /* How long that one took. */
    unsigned compiling_waits; /* So many waits to come may be for the compiler too. */
    double paused_s;          /* For all hushes. */
    double held_back_s;       /* How long it has paused for the present hush. */
    gboolean stalled;
    GArray *profile;
};

/* Waits for a command that reads or writes host memory, and releases its event. A stop does not cut
 * this short, since the caller is about to free that memory. */
gboolean qn_stream_await_transfer(QnStream *stream, cl_event event, GError **error);

/* stream.h: a task's hold on a device: its memory grant, and an in-order queue that paces itself.
 *
 * Launches are gathered into batches of about `slice_s`, two of which are in flight. A batch is
 * measured in work-groups, and starts small again with each new kernel. Waiting is by
 * sleeping and polling, since NVIDIA's blocking calls spin a core, and always has a deadline.
 * Calls fail with QN_ERROR_DEVICE, QN_ERROR_HUNG or QN_ERROR_STOPPED. One thread per object. */
#pragma once

#include "device/device.h"

typedef struct QnQueue QnQueue;

typedef struct {
    uint64_t grant_bytes; /* Buffers may not add up to more. */
    double slice_s;
    double timeout_s; /* A batch that takes longer means that the device has hung. */
    gboolean profile; /* Time every launch; slow. */
    QnSeat *seat;     /* The grant's, which is told what is allocated; or NULL. */
} QnQueueOptions;

/* Borrows `device`. Free the queue's buffers before the queue. */
QnQueue *qn_queue_new(QnDevice *device, const QnQueueOptions *options, GError **error);
void qn_queue_free(QnQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnQueue, qn_queue_free)

QnDevice *qn_queue_device(const QnQueue *queue);
double qn_queue_slice_s(const QnQueue *queue);
double qn_queue_paused_s(const QnQueue *queue);     /* In all, for other tasks (hush.h). */
uint64_t qn_queue_room_bytes(const QnQueue *queue); /* What is left of the grant. */
uint64_t qn_queue_peak_bytes(const QnQueue *queue);

/* A kernel argument: a buffer; or a struct or vector, which is the same at every launch of the
 * kernel; or else a 32-bit number. */
typedef struct {
    const QnBuffer *buffer;
    GBytes *constant;
    uint32_t number;
} QnArg;

#define QN_CONSTANT(c) ((QnArg){.constant = (c)})
#define QN_BUFFER(b) ((QnArg){.buffer = (b)})
#define QN_NUMBER(n) ((QnArg){.number = (n)})

/* Queues `groups` work-groups. Returns at once, unless two batches are in flight. */
gboolean qn_queue_launch(QnQueue *queue, QnKernel *kernel, size_t groups, const QnArg *args,
                         size_t n_args, GError **error);

/* For launches that are each sized to a slice: sends off the batch as it is, and waits for the one
 * before. */
gboolean qn_queue_end_batch(QnQueue *queue, GError **error);

/* Waits for everything queued. */
gboolean qn_queue_finish(QnQueue *queue, GError **error);

/* From now on the device seems never to finish (QUERN_INJECT=stall:N). */
void qn_queue_feign_stall(QnQueue *queue);

typedef struct {
    const char *kernel;
    uint64_t launches;
    double seconds;
} QnKernelTime;

/* The QnKernelTime of each kernel launched since the last call, if the queue profiles. */
GArray *qn_queue_take_profile(QnQueue *queue);

/* The size from `bytes` up that drivers do not round. A grant does not cover their rounding, so
 * buffers that come in hundreds must have such a size. */
uint64_t qn_buffer_whole_bytes(uint64_t bytes);

/* Counted against the grant (else QN_ERROR_NO_FIT) and committed at once: drivers allocate lazily,
 * and would otherwise fail at some later launch. Every byte starts as 0xFF, which is a NaN. */
QnBuffer *qn_buffer_new(QnQueue *queue, size_t bytes, GError **error);
/* The same, holding a copy of `content`. */
QnBuffer *qn_buffer_new_from(QnQueue *queue, GBytes *content, GError **error);
void qn_buffer_free(QnBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnBuffer, qn_buffer_free)

/* These three wait for everything queued, and then for the transfer. */
gboolean qn_buffer_write(QnBuffer *buffer, size_t offset, const void *data, size_t bytes,
                         GError **error);
/* `data` has the rows one after another; in the buffer they are `pitch` apart. */
gboolean qn_buffer_write_rows(QnBuffer *buffer, size_t offset, size_t pitch, const void *data,
                              size_t row_bytes, size_t rows, GError **error);
gboolean qn_buffer_read(QnBuffer *buffer, size_t offset, void *data, size_t bytes, GError **error);

/* These two are queued. Copying takes buffers of one size. */
gboolean qn_buffer_fill(QnBuffer *buffer, uint8_t byte, GError **error);
gboolean qn_buffer_copy(QnBuffer *to, const QnBuffer *from, GError **error);

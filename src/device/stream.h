/* stream.h: a task's hold on a device: its memory grant, and an in-order stream that paces itself.
 *
 * Launches are gathered into batches of about `slice_s`, two of which are in flight. A batch is
 * measured in work-groups, and starts small again with each new kernel. Waiting is by
 * sleeping and polling, since NVIDIA's blocking calls spin a core, and always has a deadline.
 * Calls fail with QN_ERROR_DEVICE, QN_ERROR_HUNG or QN_ERROR_STOPPED. One thread per object. */
#pragma once

#include "device/device.h"

typedef struct QnStream QnStream;

typedef struct {
    uint64_t grant_bytes; /* Buffers may not add up to more. */
    double slice_s;
    double timeout_s;           /* A batch that takes longer means that the device has hung. */
    gboolean profile;           /* Time every launch; slow. */
    QnReservation *reservation; /* Is told how much is allocated; or NULL. */
} QnStreamOptions;

/* Borrows `device`. Free the stream's buffers before the stream. */
QnStream *qn_stream_new(QnDevice *device, const QnStreamOptions *options, GError **error);
void qn_stream_free(QnStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnStream, qn_stream_free)

QnDevice *qn_stream_device(const QnStream *stream);
double qn_stream_slice_s(const QnStream *stream);
double qn_stream_paused_s(const QnStream *stream);     /* In all, for exclusive timing. */
uint64_t qn_stream_room_bytes(const QnStream *stream); /* What is left of the grant. */
uint64_t qn_stream_peak_bytes(const QnStream *stream);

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
gboolean qn_stream_launch(QnStream *stream, QnKernel *kernel, size_t groups, const QnArg *args,
                          size_t n_args, GError **error);

/* For launches that are each sized to a slice: sends off the batch as it is, and waits for the
 * batch before. */
gboolean qn_stream_end_batch(QnStream *stream, GError **error);

/* Waits for everything queued. */
gboolean qn_stream_finish(QnStream *stream, GError **error);

/* From now on the device seems never to finish (QUERN_INJECT=stall:N). */
void qn_stream_feign_stall(QnStream *stream);

typedef struct {
    const char *kernel;
    uint64_t launches;
    double seconds;
} QnKernelTime;

/* The QnKernelTime of each kernel launched since the last call, if the stream profiles. */
GArray *qn_stream_take_profile(QnStream *stream);

/* Exclusive timing gives one task the card to itself for a moment, to time its kernels. Beside
 * other work, the times are wrong by up to 500 times. The tasks of all quern processes pause
 * meanwhile, but none for long, since the timing task may have been suspended. */
typedef enum {
    QN_EXCLUSIVE_ALONE,   /* There is no other task. */
    QN_EXCLUSIVE_GRANTED, /* A task that was busy on the host may still send one batch. */
    QN_EXCLUSIVE_REFUSED, /* Another task has kept the card. */
} QnExclusiveTiming;

/* Waits until the other tasks' timing and queued work are over. Fails only with QN_ERROR_STOPPED.
 */
gboolean qn_exclusive_timing_begin(QnStream *stream, QnExclusiveTiming *exclusive, GError **error);
void qn_exclusive_timing_end(QnStream *stream);
/* Pauses while another task has the card to itself, or until a stop. TRUE if it has paused. */
gboolean qn_exclusive_timing_heed(QnStream *stream);

/* The size from `bytes` up that drivers do not round. A grant does not cover their rounding, so
 * buffers that come in hundreds must have an unrounded size. */
uint64_t qn_buffer_whole_bytes(uint64_t bytes);

/* The buffer counts against the grant (else QN_ERROR_NO_FIT), and is committed at once: drivers
 * allocate lazily, and would fail at some later launch. Every byte starts as 0xFF, a NaN. */
QnBuffer *qn_buffer_new(QnStream *stream, size_t bytes, GError **error);
/* A new buffer that holds a copy of `content`. */
QnBuffer *qn_buffer_new_from(QnStream *stream, GBytes *content, GError **error);
/* Host memory that the device reads without a copy, which makes qn_buffer_write five times as fast.
 * It counts against the grant, as a driver may keep a twin on the card. No kernel may use it. */
QnBuffer *qn_staging_new(QnStream *stream, size_t bytes, GError **error);
void *qn_staging_memory(const QnBuffer *staging);

/* Staging memory takes longer to make than a short job to run. So for a program with many jobs the
 * context keeps some, within its own claim, and lends it to one stream at a time. NULL if there is
 * none to be had. */
#define QN_PINNED_BYTES (10 << 20)
void *qn_pinned_borrow(QnStream *stream);
void qn_pinned_return(QnStream *stream);
size_t qn_buffer_bytes(const QnBuffer *buffer);
void qn_buffer_free(QnBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnBuffer, qn_buffer_free)

/* These three wait for everything queued, and then for the transfer. */
gboolean qn_buffer_write(QnBuffer *buffer, size_t offset, const void *data, size_t bytes,
                         GError **error);
/* `data` has the rows one after another; in the buffer they are `pitch` apart. */
gboolean qn_buffer_write_rows(QnBuffer *buffer, size_t offset, size_t pitch, const void *data,
                              size_t row_bytes, size_t rows, GError **error);
gboolean qn_buffer_read(QnBuffer *buffer, size_t offset, void *data, size_t bytes, GError **error);
/* Like qn_buffer_read, which copies from memory of its own. A hung device may yet write to
 * `landing`, so it comes from g_malloc and goes to qn_landing_free, which then keeps it. */
gboolean qn_buffer_read_directly(QnBuffer *buffer, size_t offset, void *landing, size_t bytes,
                                 GError **error);
void qn_landing_free(const QnStream *stream, void *landing);
/* For QUERN_INJECT: flips a bit of the 32-bit word at `offset`, by way of the host. */
gboolean qn_buffer_flip_bit(QnBuffer *buffer, size_t offset, unsigned bit, GError **error);

/* These two are queued. Copying takes buffers of one size. */
gboolean qn_buffer_fill(QnBuffer *buffer, uint8_t byte, GError **error);
gboolean qn_buffer_copy(QnBuffer *to, const QnBuffer *from, GError **error);

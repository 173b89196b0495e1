/* pipe.c: a recording that can be read only once, and in order. */
#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "workloads/radio/files/formats.h"

static const double WAIT_S = 0.1;

struct QnPipe {
    QnRuntime *rt;
    QnFd fd;
    GByteArray *start;            /* What has been peeked at. */
    uint64_t spectra;             /* How many the reads have given. */
    gboolean has_ended, is_spent; /* The writer has gone; the reads have given all. */
    gboolean was_stopped;
    _Atomic gboolean is_cut_off;
};

/* A remote shell may give its command a socket as stdin. */
gboolean qn_is_pipe(const char *path)
{
    const QnFileKind kind = qn_file_info(path).kind;
    return kind == QN_FILE_PIPE || (kind == QN_FILE_OTHER && g_str_equal(path, QN_STDIN_PATH) &&
                                    !qn_fd_is_terminal(QN_STDIN));
}

/* A named pipe on stdin would never end if it were opened again after its writer has gone. */
QnPipe *qn_pipe_open(QnRuntime *rt, const char *path, GError **error)
{
    const QnFd fd =
        qn_fd_is_at(QN_STDIN, path) ? QN_STDIN : qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    if (fd < 0)
        return qn_file_read_failed(path, error);
    QnPipe *pipe = g_new(QnPipe, 1);
    *pipe = (QnPipe){.rt = rt, .fd = fd, .start = g_byte_array_new()};
    return pipe;
}

void qn_pipe_free(QnPipe *pipe)
{
    if (!pipe)
        return;
    if (pipe->fd != QN_STDIN)
        qn_fd_close(&pipe->fd);
    g_byte_array_unref(pipe->start);
    g_free(pipe);
}

/* Fills `out` from *done on, up to `size` or the pipe's end. */
static gboolean pull(QnPipe *pipe, uint8_t *out, size_t size, size_t *done, GError **error)
{
    while (*done < size && !pipe->has_ended) {
        pipe->rt->signs_of_life++;
        if (pipe->is_cut_off)
            return qn_fail(error, QN_ERROR_INPUT, "a pipe cannot be read again; save it as a file");
        if (qn_stop_wanted(pipe->rt) && pipe->spectra == UINT64_MAX) {
            qn_log(pipe->rt, QN_LOG_WARNING, "a pipe has no checkpoint, so the stop ends it here");
            pipe->has_ended = pipe->was_stopped = TRUE;
            return TRUE;
        }
        if (!qn_not_stopped(pipe->rt, error))
            return FALSE;
        if (!qn_fd_await_input(pipe->fd, WAIT_S))
            continue;
        const int64_t count = qn_fd_read(pipe->fd, out + *done, size - *done);
        if (count < 0 && errno != EAGAIN)
            return qn_fail(error, QN_ERROR_INPUT, "cannot read the pipe: %s", g_strerror(errno));
        *done += (size_t)MAX(count, 0);
        pipe->has_ended = count == 0;
    }
    return TRUE;
}

void qn_recording_cut_off(const QnRecording *recording)
{
    recording->pipe->is_cut_off = TRUE;
}

const GByteArray *qn_pipe_peek(QnPipe *pipe, size_t size, GError **error)
{
    size_t done = pipe->start->len;
    g_assert(size <= done || pipe->spectra == 0);
    g_byte_array_set_size(pipe->start, (guint)MAX(size, done));
    const gboolean ok = pull(pipe, pipe->start->data, size, &done, error);
    g_byte_array_set_size(pipe->start, (guint)done);
    return ok ? pipe->start : NULL;
}

gboolean qn_pipe_read(const QnRecording *recording, uint64_t first, size_t *count, uint8_t *out,
                      GError **error)
{
    QnPipe *pipe = recording->pipe;
    if (pipe->is_spent && first >= pipe->spectra) {
        *count = 0;
        return TRUE;
    }
    if (first != pipe->spectra)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is a pipe, and cannot be read again from sample %" PRIu64
                       "; save it as a file",
                       recording->path, first);
    const size_t size = qn_packed_bytes(recording, *count);
    const uint64_t offset =
        MIN(recording->data_start + qn_packed_bytes(recording, first), pipe->start->len);
    size_t done = MIN(size, pipe->start->len - offset);
    memcpy(out, pipe->start->data + offset, done);
    pipe->spectra = UINT64_MAX; /* After a failure, no read is the next. */
    if (!pull(pipe, out, size, &done, error))
        return FALSE;
    *count = MIN(*count, done * 8 / qn_sample_bits(recording));
    pipe->spectra = first + *count;
    pipe->is_spent = done < size;
    if (done > qn_packed_bytes(recording, *count) && !pipe->was_stopped)
        qn_warn_of_cut_sample(pipe->rt, recording->path, pipe->spectra);
    return TRUE;
}

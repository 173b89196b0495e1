#include "workloads/radio/clean/reader.h"

#include "base/error.h"
#include "base/parallel.h"

enum {
    SLOTS = 3,
    WAIT_US = 100000,
};

struct QnReader {
    QnRuntime *rt;
    const QnRecording *recording;
    size_t spectra;
    QnBuffer *staging[SLOTS];
    QnPacked slots[SLOTS];
    GThread *thread;

    GMutex mutex; /* Guards the rest. */
    GCond changed;
    uint64_t first;        /* Where the load in slot `head` starts; UINT64_MAX before any. */
    unsigned head, filled; /* The loads that wait. */
    uint64_t jumps;        /* A read that was begun before a jump is dropped. */
    gboolean is_idle, is_over;
    GError *failure; /* Why the load after those that wait could not be read. */
};

void qn_reader_need(const QnRecording *recording, size_t spectra, QnNeed *need)
{
    for (int slot = 0; slot < SLOTS; slot++)
        qn_need_add(need, &(uint64_t){qn_packed_bytes(recording, spectra)}, 1);
}

/* Lets go of the mutex while it reads. */
static void read_next(QnReader *reader)
{
    QnPacked *slot = &reader->slots[(reader->head + reader->filled) % SLOTS];
    const uint64_t first = reader->first + reader->filled * reader->spectra;
    const uint64_t jumps = reader->jumps;
    g_autoptr(GError) failure = NULL;
    g_mutex_unlock(&reader->mutex);
    const gboolean ok =
        qn_recording_read_packed(reader->recording, first, reader->spectra, slot, &failure);
    g_mutex_lock(&reader->mutex);
    if (jumps != reader->jumps)
        return;
    reader->failure = g_steal_pointer(&failure);
    reader->filled += ok ? 1 : 0;
    reader->is_idle = !ok || slot->count < reader->spectra;
    g_cond_broadcast(&reader->changed);
}

static void *read_ahead(void *data)
{
    QnReader *reader = data;
    QN_HOLD(&reader->mutex);
    while (!reader->is_over) {
        if (reader->is_idle || reader->filled == SLOTS)
            g_cond_wait(&reader->changed, &reader->mutex);
        else
            read_next(reader);
    }
    return NULL;
}

QnReader *qn_reader_new(QnStream *stream, const QnRecording *recording, size_t spectra,
                        GError **error)
{
    QnReader *reader = g_new(QnReader, 1);
    *reader = (QnReader){.rt = qn_device_runtime(qn_stream_device(stream)),
                         .recording = recording,
                         .spectra = spectra,
                         .first = UINT64_MAX,
                         .is_idle = TRUE};
    g_mutex_init(&reader->mutex);
    g_cond_init(&reader->changed);
    for (int i = 0; i < SLOTS; i++) {
        reader->staging[i] = qn_staging_new(stream, qn_packed_bytes(recording, spectra), error);
        if (!reader->staging[i]) {
            qn_reader_free(reader);
            return NULL;
        }
        reader->slots[i] = qn_packed_new(recording, spectra, qn_staging_memory(reader->staging[i]));
    }
    reader->thread = qn_thread_start("quern-reader", read_ahead, reader);
    if (!reader->thread) {
        qn_error_set(error, QN_ERROR_NO_FIT, "the host has no thread to spare for reading");
        g_clear_pointer(&reader, qn_reader_free);
    }
    return reader;
}

void qn_reader_free(QnReader *reader)
{
    if (!reader)
        return;
    g_mutex_lock(&reader->mutex);
    reader->is_over = TRUE;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->mutex);
    if (reader->recording->is_pipe && reader->first != UINT64_MAX)
        qn_recording_cut_off(reader->recording);
    if (reader->thread)
        g_thread_join(reader->thread);
    for (int i = 0; i < SLOTS; i++)
        qn_packed_clear(&reader->slots[i]);
    qn_buffers_free(reader->staging, SLOTS);
    g_clear_error(&reader->failure);
    g_cond_clear(&reader->changed);
    g_mutex_clear(&reader->mutex);
    g_free(reader);
}

const QnPacked *qn_reader_take(QnReader *reader, uint64_t first, GError **error)
{
    QN_HOLD(&reader->mutex);
    if (first != reader->first) {
        reader->first = first;
        reader->filled = 0;
        reader->jumps++;
        reader->is_idle = FALSE;
        g_clear_error(&reader->failure);
        g_cond_broadcast(&reader->changed);
    }
    while (reader->filled == 0) {
        if (reader->failure) {
            reader->first = UINT64_MAX;
            qn_fail_with(error, &reader->failure);
            return NULL;
        }
        if (!qn_may_go_on(reader->rt, error))
            return NULL;
        g_cond_wait_until(&reader->changed, &reader->mutex, g_get_monotonic_time() + WAIT_US);
    }
    reader->rt->signs_of_life++;
    return &reader->slots[reader->head];
}

void qn_reader_release(QnReader *reader)
{
    QN_HOLD(&reader->mutex);
    reader->first += reader->spectra;
    reader->head = (reader->head + 1) % SLOTS;
    reader->filled--;
    g_cond_broadcast(&reader->changed);
}

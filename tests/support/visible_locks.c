/* GLib's locks use the kernel's futexes directly, so ThreadSanitizer cannot see them. These stand
 * in front of the calls with which quern's threads hand data over, and tell it. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#include "mocks/preload.h"

void g_mutex_lock(GMutex *mutex)
{
    NEXT(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    NEXT(g_mutex_unlock)(mutex);
}

void g_rec_mutex_lock(GRecMutex *rec_mutex)
{
    NEXT(g_rec_mutex_lock)(rec_mutex);
    __tsan_acquire(rec_mutex);
}

void g_rec_mutex_unlock(GRecMutex *rec_mutex)
{
    __tsan_release(rec_mutex);
    NEXT(g_rec_mutex_unlock)(rec_mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    NEXT(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);
    const gboolean was_signalled = NEXT(g_cond_wait_until)(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return was_signalled;
}

void g_async_queue_push(GAsyncQueue *stream, gpointer data)
{
    __tsan_release(stream);
    NEXT(g_async_queue_push)(stream, data);
}

gpointer g_async_queue_try_pop(GAsyncQueue *stream)
{
    gpointer data = NEXT(g_async_queue_try_pop)(stream);
    __tsan_acquire(stream);
    return data;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_as_last_owner(gpointer box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    __tsan_release(mem_block);
    clear_box = clear_func;
    NEXT(g_atomic_rc_box_release_full)(mem_block, clear_func ? clear_as_last_owner : NULL);
}

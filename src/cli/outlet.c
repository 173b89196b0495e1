#include "cli/outlet.h"

#include "base/parallel.h"

enum {
    PATIENCE_US = 500000,
};

/* The writing thread holds a reference, since a write may never return. */
struct Outlet {
    QnFd fd;
    size_t most_bytes;
    GMutex mutex;
    GCond changed;
    GString *waiting;
    gboolean has_thread, is_writing, has_failed, is_closed;
};

Outlet *outlet_new(QnFd fd, size_t most_bytes)
{
    Outlet *outlet = g_atomic_rc_box_new0(Outlet);
    outlet->fd = fd;
    outlet->most_bytes = most_bytes;
    outlet->waiting = g_string_new(NULL);
    g_mutex_init(&outlet->mutex);
    g_cond_init(&outlet->changed);
    return outlet;
}

static void outlet_clear(void *data)
{
    Outlet *outlet = data;
    g_string_free(outlet->waiting, TRUE);
    g_mutex_clear(&outlet->mutex);
    g_cond_clear(&outlet->changed);
}

static gboolean is_busy(const Outlet *outlet)
{
    return outlet->is_writing || outlet->waiting->len > 0;
}

/* The caller holds the mutex. */
static void wait_a_moment(Outlet *outlet)
{
    const gint64 end_us = g_get_monotonic_time() + PATIENCE_US;
    while (is_busy(outlet) && g_cond_wait_until(&outlet->changed, &outlet->mutex, end_us))
        continue;
}

void outlet_free(Outlet *outlet)
{
    g_mutex_lock(&outlet->mutex);
    wait_a_moment(outlet);
    outlet->is_closed = TRUE;
    g_cond_broadcast(&outlet->changed);
    g_mutex_unlock(&outlet->mutex);
    g_atomic_rc_box_release_full(outlet, outlet_clear);
}

/* The caller holds the mutex, which is released during the write. */
static void write_waiting(Outlet *outlet)
{
    g_autoptr(GString) text = outlet->waiting;
    outlet->waiting = g_string_new(NULL);
    outlet->is_writing = TRUE;
    g_mutex_unlock(&outlet->mutex);
    const gboolean ok = qn_fd_write(outlet->fd, text->str, text->len);
    g_mutex_lock(&outlet->mutex);
    outlet->has_failed |= !ok;
    outlet->is_writing = FALSE;
    g_cond_broadcast(&outlet->changed);
}

static void *keep_writing(void *data)
{
    Outlet *outlet = data;
    g_mutex_lock(&outlet->mutex);
    while (!outlet->is_closed) {
        if (outlet->waiting->len > 0)
            write_waiting(outlet);
        else
            g_cond_wait(&outlet->changed, &outlet->mutex);
    }
    g_mutex_unlock(&outlet->mutex);
    g_atomic_rc_box_release_full(outlet, outlet_clear);
    return NULL;
}

static void start_thread(Outlet *outlet)
{
    g_autoptr(GThread) thread =
        qn_thread_start("quern-outlet", keep_writing, g_atomic_rc_box_acquire(outlet));
    outlet->has_thread = thread != NULL;
    if (!thread)
        g_atomic_rc_box_release(outlet);
}

gboolean outlet_is_jammed(Outlet *outlet)
{
    QN_HOLD(&outlet->mutex);
    return is_busy(outlet);
}

void outlet_put(Outlet *outlet, const char *text)
{
    QN_HOLD(&outlet->mutex);
    const gboolean was_jammed = is_busy(outlet);
    if (was_jammed && outlet->waiting->len > outlet->most_bytes)
        return;
    g_string_append(outlet->waiting, text);
    if (!outlet->has_thread)
        start_thread(outlet);
    if (!outlet->has_thread)
        write_waiting(outlet);
    g_cond_broadcast(&outlet->changed);
    if (!was_jammed)
        wait_a_moment(outlet);
}

gboolean outlet_drain(Outlet *outlet)
{
    QN_HOLD(&outlet->mutex);
    while (is_busy(outlet))
        g_cond_wait(&outlet->changed, &outlet->mutex);
    return !outlet->has_failed;
}

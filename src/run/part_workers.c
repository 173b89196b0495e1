#include "run/part_workers.h"

#include "base/error.h"
#include "task/part_worker.h"

typedef struct {
    GAsyncQueue *in, *out;
} End;

typedef struct {
    GThread *thread;
    End task_end, own_end;
    const QnJob *job;
    QnDevice *device;
    QnRunOptions run_options;
} Thread;

static void put(void *end, GBytes *message)
{
    g_async_queue_push(((End *)end)->out, g_bytes_ref(message));
}

static GBytes *take(void *end)
{
    return g_async_queue_try_pop(((End *)end)->in);
}

static void *serve(void *data)
{
    Thread *thread = data;
    qn_part_worker_serve(&(QnLink){put, take, &thread->own_end, "the task"}, thread->job,
                         thread->device, &thread->run_options);
    return NULL;
}

static void thread_free(void *data)
{
    Thread *thread = data;
    if (thread->thread)
        g_thread_join(thread->thread);
    g_async_queue_unref(thread->own_end.in);
    g_async_queue_unref(thread->own_end.out);
    g_free(thread);
}

QnPartWorkers *qn_part_workers_new(void)
{
    QnPartWorkers *part_workers = g_new(QnPartWorkers, 1);
    part_workers->links = g_array_new(FALSE, FALSE, sizeof(QnLink));
    part_workers->threads = g_ptr_array_new_with_free_func(thread_free);
    return part_workers;
}

void qn_part_workers_free(QnPartWorkers *part_workers)
{
    for (guint i = 0; i < part_workers->links->len; i++)
        qn_part_worker_dismiss(&g_array_index(part_workers->links, QnLink, i));
    g_ptr_array_unref(part_workers->threads);
    g_array_unref(part_workers->links);
    g_free(part_workers);
}

gboolean qn_part_workers_add_thread(QnPartWorkers *part_workers, const char *name, const QnJob *job,
                                    QnDevice *device, const QnRunOptions *run_options,
                                    GError **error)
{
    GAsyncQueue *orders = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    GAsyncQueue *answers = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){NULL, {answers, orders}, {orders, answers}, job, device, *run_options};
    g_ptr_array_add(part_workers->threads, thread);
    thread->thread = qn_thread_start("quern-worker", serve, thread);
    if (!thread->thread)
        return qn_fail(error, QN_ERROR_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    QnLink link = {put, take, &thread->task_end, ""};
    g_strlcpy(link.name, name, sizeof link.name);
    g_array_insert_val(part_workers->links, part_workers->threads->len - 1, link);
    return TRUE;
}

void qn_part_workers_add_link(QnPartWorkers *part_workers, QnLink link)
{
    g_array_append_val(part_workers->links, link);
}

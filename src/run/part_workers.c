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
    QnHost host;
} Thread;

struct QnCrew {
    GArray *links;
    GPtrArray *threads;
};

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
    qn_worker_serve(&(QnLink){put, take, &thread->own_end, "the task"}, thread->job, thread->device,
                    &thread->host);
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

QnCrew *qn_crew_new(void)
{
    QnCrew *crew = g_new(QnCrew, 1);
    crew->links = g_array_new(FALSE, FALSE, sizeof(QnLink));
    crew->threads = g_ptr_array_new_with_free_func(thread_free);
    return crew;
}

void qn_crew_free(QnCrew *crew)
{
    if (!crew)
        return;
    for (guint i = 0; i < crew->links->len; i++)
        qn_worker_dismiss(&g_array_index(crew->links, QnLink, i));
    g_ptr_array_unref(crew->threads);
    g_array_unref(crew->links);
    g_free(crew);
}

gboolean qn_crew_add_thread(QnCrew *crew, const char *name, const QnJob *job, QnDevice *device,
                            const QnHost *host, GError **error)
{
    GAsyncQueue *orders = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    GAsyncQueue *answers = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){NULL, {answers, orders}, {orders, answers}, job, device, *host};
    g_ptr_array_add(crew->threads, thread);
    thread->thread = g_thread_try_new("quern-worker", serve, thread, NULL);
    if (!thread->thread)
        return qn_fail(error, QN_ERROR_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    QnLink link = {put, take, &thread->task_end, ""};
    g_strlcpy(link.name, name, sizeof link.name);
    g_array_insert_val(crew->links, crew->threads->len - 1, link);
    return TRUE;
}

void qn_crew_add_link(QnCrew *crew, QnLink link)
{
    g_array_append_val(crew->links, link);
}

const GArray *qn_crew_links(const QnCrew *crew)
{
    return crew->links;
}

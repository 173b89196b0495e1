/* context.c: the devices and threads that outlast a job. */
#include "api/private.h"
#include "base/error.h"
#include "base/parallel.h"
#include "run/environment.h"

typedef struct {
    QnDevice *device; /* NULL until a job wants it. */
    gboolean is_hung;
} Card;

struct QuernContext {
    char *description;
    char *cache_dir;
    _Atomic QnPid pid; /* The process that has the threads; 0 before the first job. */

    GMutex threads_lock; /* Guards the next six. */
    QnThreadPool *pool;
    GPtrArray *threads;
    size_t idle;
    GQueue errands; /* One with no `run` ends the thread that takes it. */
    _Atomic size_t waiting_errands;
    GCond posted;

    GMutex devices_lock; /* Guards the rest. */
    QnRuntime rt;        /* For the claims of the drivers' contexts. */
    GPtrArray *infos;
    Card *cards; /* One for each of `infos`. */
};

QuernContext *quern_context_new(void)
{
    QuernContext *context = g_new0(QuernContext, 1);
    context->description = qn_library_describe();
    context->cache_dir = qn_environment_cache_dir();
    context->threads = g_ptr_array_new();
    g_cond_init(&context->posted);
    g_mutex_init(&context->threads_lock);
    g_mutex_init(&context->devices_lock);
    return context;
}

/* Call it with the threads' lock held. */
static void post(QuernContext *context, QnErrand errand)
{
    g_queue_push_tail(&context->errands, g_memdup2(&errand, sizeof errand));
    context->waiting_errands++;
    g_cond_signal(&context->posted);
}

/* After a fork the threads are gone, and the locks and the driver are in any state. */
void quern_context_free(QuernContext *context)
{
    if (!context || qn_context_is_forked(context))
        return;
    g_mutex_lock(&context->threads_lock);
    for (guint i = 0; i < context->threads->len; i++)
        post(context, (QnErrand){0});
    g_mutex_unlock(&context->threads_lock);
    for (guint i = 0; i < context->threads->len; i++)
        g_thread_join(context->threads->pdata[i]);
    g_clear_pointer(&context->pool, qn_thread_pool_free);
    for (guint i = 0; context->infos && i < context->infos->len; i++)
        qn_device_free(context->cards[i].device);
    g_free(context->cards);
    g_clear_pointer(&context->infos, g_ptr_array_unref);
    g_ptr_array_unref(context->threads);
    g_cond_clear(&context->posted);
    g_mutex_clear(&context->threads_lock);
    g_mutex_clear(&context->devices_lock);
    g_free(context->cache_dir);
    g_free(context->description);
    g_free(context);
}

const char *quern_describe(const QuernContext *context)
{
    return context->description;
}

const char *qn_context_cache_dir(const QuernContext *context)
{
    return context->cache_dir;
}

/* Threads. They last, since a driver sets up each thread that calls it. */

gboolean qn_context_is_forked(const QuernContext *context)
{
    return context->pid && context->pid != qn_process_id();
}

static QnErrand *await_errand(QuernContext *context)
{
    const double end_s = qn_now_s() + QN_ALERT_S;
    while (context->waiting_errands == 0 && qn_now_s() < end_s)
        qn_thread_give_way();
    QN_HOLD(&context->threads_lock);
    while (context->waiting_errands == 0)
        g_cond_wait(&context->posted, &context->threads_lock);
    context->waiting_errands--;
    return g_queue_pop_head(&context->errands);
}

static void *serve(void *data)
{
    QuernContext *context = data;
    qn_thread_pool_use(context->pool);
    for (;;) {
        g_autofree QnErrand *errand = await_errand(context);
        if (!errand->run)
            return NULL;
        errand->run(errand->data);
        g_mutex_lock(&context->threads_lock);
        context->idle++;
        g_mutex_unlock(&context->threads_lock);
        errand->announce(errand->data);
    }
}

gboolean qn_context_hand_over(QuernContext *context, QnErrand errand, GError **error)
{
    context->pid = qn_process_id();
    QN_HOLD(&context->threads_lock);
    if (!context->pool)
        context->pool = qn_thread_pool_new(QN_ALERT_S);
    if (context->idle == 0) {
        GThread *thread = qn_thread_start("quern-job", serve, context);
        if (!thread)
            return qn_fail(error, QN_ERROR_NO_FIT,
                           "no thread can be started for the job; check `ulimit -u`");
        g_ptr_array_add(context->threads, thread);
        context->idle++;
    }
    context->idle--;
    post(context, errand);
    return TRUE;
}

/* Devices */

gboolean qn_context_has_devices(QuernContext *context)
{
    QN_HOLD(&context->devices_lock);
    return context->infos != NULL;
}

static gboolean discover(QuernContext *context, QnRuntime *rt, GError **error)
{
    context->infos = qn_devices_discover(rt, error);
    if (!context->infos)
        return FALSE;
    context->cards = g_new0(Card, context->infos->len);
    context->rt.ledger_dir = rt->ledger_dir;
    context->rt.vram_budget = rt->vram_budget;
    return TRUE;
}

static Card *card_of(const QuernContext *context, const QnDeviceInfo *info)
{
    guint index = 0;
    g_ptr_array_find(context->infos, info, &index);
    return &context->cards[index];
}

GPtrArray *qn_context_open_devices(QuernContext *context, QnRuntime *rt, const char *wanted,
                                   gboolean divides, GError **error)
{
    const gboolean all = wanted && g_ascii_strcasecmp(wanted, "all") == 0;
    if (all && !divides) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--device all: this work does not divide; start one job for each device");
        return NULL;
    }
    QN_HOLD(&context->devices_lock);
    g_autoptr(GPtrArray) chosen = context->infos || discover(context, rt, error)
                                      ? qn_devices_choose_all(context->infos, wanted, error)
                                      : NULL;
    if (!chosen)
        return NULL;
    g_autoptr(GPtrArray) handles = g_ptr_array_new_with_free_func((GDestroyNotify)qn_device_free);
    for (guint i = 0; i < (all ? chosen->len : 1); i++) {
        const QnDeviceInfo *info = chosen->pdata[i];
        Card *card = card_of(context, info);
        if (card->is_hung) {
            qn_error_set(error, QN_ERROR_HUNG,
                         "%s stopped answering in an earlier job; start the program again",
                         info->name);
            return NULL;
        }
        if (!card->device) {
            qn_device_announce(rt, info, wanted != NULL);
            card->device = qn_device_new(&context->rt, info);
        }
        g_ptr_array_add(handles, qn_device_share(card->device, rt));
    }
    return g_steal_pointer(&handles);
}

void qn_context_close_devices(QuernContext *context, GPtrArray *handles)
{
    QN_HOLD(&context->devices_lock);
    for (guint i = 0; i < handles->len; i++)
        card_of(context, qn_device_info(handles->pdata[i]))->is_hung |=
            qn_device_is_hung(handles->pdata[i]);
    g_ptr_array_unref(handles);
}

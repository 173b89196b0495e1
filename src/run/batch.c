/* batch.c: the jobs of a list, several at a time in one context if each is too small to fill it. */
#include "base/error.h"
#include "base/parallel.h"
#include "run/job.h"

typedef struct {
    const QnRun *run;
    QnDevice *device;
    const GArray *list;
    unsigned most; /* How many jobs run at once; 0 lets the workload decide. */
    QnBatchReporter reporter;
    GPtrArray *hung;
    GMutex mutex; /* Guards the members below, and the slots' flags. */
    GCond changed;
    GPtrArray *slots; /* The oldest first. */
    GError *error;    /* The first failure. */
} Batch;

typedef struct {
    Batch *batch;
    QnJob *job;
    unsigned most;
    QnDevice *device;
    json_t **output; /* For what the reporter returns. */
    GThread *thread;
    gboolean has_stepped, has_ended;
} Slot;

/* There is one progress bar, which follows the oldest job. */
static void on_progress(void *data, const QnProgress *progress)
{
    Slot *slot = data;
    Batch *batch = slot->batch;
    QN_HOLD(&batch->mutex);
    if (!slot->has_stepped)
        g_cond_signal(&batch->changed);
    slot->has_stepped = TRUE;
    if (slot == batch->slots->pdata[0] && batch->run->options.progress)
        batch->run->options.progress(batch->run->options.user, progress);
}

/* Call it with the mutex held. Takes `error`, which may be NULL. */
static void note_failure(Batch *batch, GError *error)
{
    if (error && !batch->error) {
        batch->error = g_steal_pointer(&error);
        qn_stop_request(batch->run->rt);
    }
    g_clear_error(&error);
}

/* Call it with the mutex held. */
static void end_slot(Slot *slot, GError *error)
{
    note_failure(slot->batch, error);
    slot->has_ended = TRUE;
    g_cond_signal(&slot->batch->changed);
}

static void *run_slot(void *data)
{
    Slot *slot = data;
    Batch *batch = slot->batch;
    QnRun run = *batch->run;
    run.options.progress = on_progress;
    run.options.user = slot;
    run.devices = &slot->device;
    run.n_devices = 1;
    g_auto(QnReport) report = {0};
    GError *error = NULL;
    if (qn_run_job(&run, slot->job, &report, &error))
        *slot->output = batch->reporter(run.user, &report);
    QN_HOLD(&batch->mutex);
    end_slot(slot, error);
    return NULL;
}

/* Takes `job`. */
static void start_slot(Batch *batch, QnJob *job, unsigned most, json_t **output)
{
    Slot *slot = g_new(Slot, 1);
    *slot = (Slot){.batch = batch,
                   .job = job,
                   .most = most,
                   .device = qn_device_share(batch->device, batch->run->rt),
                   .output = output};
    g_ptr_array_add(batch->slots, slot);
    slot->thread = qn_thread_start("quern-task", run_slot, slot);
    if (slot->thread)
        return;
    GError *error = NULL;
    qn_error_set(&error, QN_ERROR_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    end_slot(slot, error);
}

static void remove_ended(Batch *batch)
{
    for (guint i = batch->slots->len; i-- > 0;) {
        Slot *slot = batch->slots->pdata[i];
        if (!slot->has_ended)
            continue;
        if (slot->thread)
            g_thread_join(slot->thread);
        if (qn_device_is_hung(slot->device))
            g_ptr_array_add(batch->hung, slot->device);
        else
            qn_device_free(slot->device);
        qn_job_free(slot->job);
        g_free(g_ptr_array_steal_index(batch->slots, i));
    }
}

/* One job opens at a time, so that the first job of a size times the variants for the others. */
static gboolean has_room(const Batch *batch, unsigned most)
{
    for (guint i = 0; i < batch->slots->len; i++) {
        const Slot *slot = batch->slots->pdata[i];
        if (!slot->has_stepped || batch->slots->len >= MIN(slot->most, most))
            return FALSE;
    }
    return TRUE;
}

static QnJob *job_at(Batch *batch, guint index)
{
    GError *error = NULL;
    QnJob *job = index < batch->list->len
                     ? batch->run->workload->list.job(batch->run->args, batch->list, index, &error)
                     : NULL;
    note_failure(batch, error);
    return job;
}

static void run_slots(Batch *batch, json_t **outputs)
{
    const QnDeviceInfo *device = qn_device_info(batch->device);
    QN_HOLD(&batch->mutex);
    g_autoptr(QnJob) job = job_at(batch, 0);
    for (guint next = 0;;) {
        remove_ended(batch);
        const gboolean has_more = job && !batch->error;
        if (!has_more && batch->slots->len == 0)
            return;
        const unsigned most = batch->most || !has_more
                                  ? batch->most
                                  : batch->run->workload->list.jobs_at_once(job, device);
        if (has_more && has_room(batch, most)) {
            start_slot(batch, g_steal_pointer(&job), most, &outputs[next]);
            job = job_at(batch, ++next);
        } else {
            g_cond_wait(&batch->changed, &batch->mutex);
        }
    }
}

gboolean qn_run_batch(const QnRun *run, const GArray *list, unsigned most, QnBatchReporter reporter,
                      json_t *results, GPtrArray *hung, GError **error)
{
    QN_USE_C_LOCALE();
    g_autoptr(GPtrArray) slots = g_ptr_array_new();
    g_autofree json_t **outputs = g_new0(json_t *, list->len);
    Batch batch = {.run = run,
                   .device = run->devices[0],
                   .list = list,
                   .most = most,
                   .reporter = reporter,
                   .hung = hung,
                   .slots = slots};
    g_mutex_init(&batch.mutex);
    g_cond_init(&batch.changed);
    run_slots(&batch, outputs);
    g_cond_clear(&batch.changed);
    g_mutex_clear(&batch.mutex);
    for (guint i = 0; i < list->len; i++) {
        if (outputs[i])
            json_array_append_new(results, outputs[i]);
    }
    return !batch.error || qn_fail_with(error, &batch.error);
}

#include "queue/worker.h"

#include "base/parallel.h"

static const double TICK_S = 0.05;
static const double BUSY_CORES = 0.5;

typedef struct {
    QnChannel *channel;
    QnDevice *device;
    const QnRunOptions *run_options;
    QnAttemptRunner run;
    void *user;
    GPtrArray *tasks;
    double cpu_s; /* The process's CPU time at the last tick. */
    _Atomic gboolean hung;
} Worker;

typedef struct {
    QnAttempt attempt;
    Worker *worker;
    QnRuntime rt;
    GThread *thread;
    double start_s;
    gboolean gave_back;

    GMutex mutex; /* Guards the rest. */
    QnHeartbeat heartbeat;
    char *name, *wait;
    const char *unit;
    gboolean has_clock; /* Set while the task's thread runs. */
    QnCpuClock clock;
    _Atomic gboolean ended; /* May be read without the mutex. */
    uint64_t signs_seen;
    double cpu_s;
} Task;

static void task_free(void *data)
{
    Task *task = data;
    if (task->thread)
        g_thread_join(task->thread);
    g_mutex_clear(&task->mutex);
    g_free((void *)task->attempt.order);
    g_free(task->name);
    g_free(task->wait);
    g_free(task);
}

static void send_heartbeat(Task *task)
{
    QN_HOLD(&task->mutex);
    if (!task->ended)
        qn_channel_send(task->worker->channel,
                        &(QnMessage){.type = QN_MESSAGE_HEARTBEAT,
                                     .job = task->attempt.order->job,
                                     .heartbeat = task->heartbeat,
                                     .texts = {task->name, task->unit, task->wait}});
}

/* In a task's thread */

static void on_log(void *data, QnLogLevel level, const char *text)
{
    const Task *task = data;
    qn_channel_send_log(task->worker->channel, task->attempt.order->job, level, text);
}

static void on_progress(void *data, const QnProgress *progress)
{
    Task *task = data;
    QN_HOLD(&task->mutex);
    QnHeartbeat *heartbeat = &task->heartbeat;
    heartbeat->stepped_at_s = qn_now_s();
    if (!task->unit) {
        /* A first step does one unit. */
        heartbeat->first = progress->first_unit + progress->done - 1;
        heartbeat->lead_in_s = heartbeat->stepped_at_s - task->start_s;
    }
    task->unit = progress->unit;
    heartbeat->stage = progress->checking ? QN_STAGE_CHECKING : QN_STAGE_STEPPING;
    if (progress->checking)
        heartbeat->stretches++;
    heartbeat->done = progress->done;
    heartbeat->total = progress->total;
    heartbeat->is_epilogue = progress->first_unit > 0;
    heartbeat->is_off_card = progress->least_vram == 0;
    heartbeat->unit_s = progress->unit_s;
    heartbeat->slowdown = progress->slowdown;
    heartbeat->rollbacks = progress->rollbacks;
    heartbeat->least_vram = progress->least_vram;
    heartbeat->granted_vram = progress->granted_vram;
    heartbeat->host_bytes = progress->host_bytes;
}

/* A loan is soon back. For anything else the queue is the place to wait. */
static gboolean on_wait(void *data, const QnWait *wait)
{
    Task *task = data;
    QN_HOLD(&task->mutex);
    task->heartbeat.stage = QN_STAGE_WAITING;
    task->heartbeat.least_vram = wait->least_vram;
    qn_entry_set(&task->wait, wait->reason);
    task->gave_back = wait->state != QN_SHARE_LOANS;
    return !task->gave_back;
}

void qn_attempt_introduce(QnAttempt *attempt, const QnJob *job)
{
    Task *task = attempt->run_options.user;
    g_mutex_lock(&task->mutex);
    qn_entry_set(&task->name, job->id);
    task->heartbeat.timeout_s = attempt->run_options.stall_timeout_s;
    task->heartbeat.often_waits = qn_workload_divides(job->workload);
    g_mutex_unlock(&task->mutex);
    send_heartbeat(task);
}

static QnEndKind end_kind(const Task *task, const GError *error)
{
    if (!error)
        return QN_END_DONE;
    if (task->gave_back && qn_error_is(error, QN_ERROR_STOPPED))
        return QN_END_NO_ROOM;
    return task->attempt.own_fault ? QN_END_FAILED : QN_END_ERROR;
}

static void end_task(Task *task, const GError *error)
{
    send_heartbeat(task);
    QN_HOLD(&task->mutex);
    task->ended = TRUE;
    task->has_clock = FALSE;
    qn_channel_send_end(task->worker->channel, task->attempt.order->job, end_kind(task, error),
                        error);
}

static void *run_task(void *data)
{
    Task *task = data;
    Worker *worker = task->worker;
    g_mutex_lock(&task->mutex);
    task->clock = qn_cpu_clock_of_thread();
    task->has_clock = TRUE;
    g_mutex_unlock(&task->mutex);
    g_autoptr(GError) error = NULL;
    task->attempt.device = qn_device_share(worker->device, &task->rt);
    worker->run(worker->user, &task->attempt, &error);
    worker->hung |= qn_device_is_hung(task->attempt.device);
    qn_device_free(task->attempt.device);
    end_task(task, error);
    return NULL;
}

/* In the worker's own thread */

/* Takes `order`. Each task meets the faults of QUERN_INJECT as a command of its own would. */
static void start_task(Worker *worker, const QnMessage *order)
{
    const QnRuntime *rt = qn_device_runtime(worker->device);
    Task *task = g_new(Task, 1);
    *task = (Task){
        .attempt = {.order = order, .rt = &task->rt, .run_options = *worker->run_options},
        .worker = worker,
        .rt = {.log = on_log,
               .user = task,
               .cache_dir = rt->cache_dir,
               .ledger_dir = rt->ledger_dir,
               .vram_budget = rt->vram_budget},
        .start_s = qn_now_s(),
        .heartbeat.timeout_s = worker->run_options->stall_timeout_s,
    };
    memcpy(task->rt.faults.at, rt->faults.at, sizeof rt->faults.at);
    memcpy(task->rt.faults.always, rt->faults.always, sizeof rt->faults.always);
    task->attempt.run_options.progress = on_progress;
    task->attempt.run_options.may_wait = on_wait;
    task->attempt.run_options.user = task;
    task->attempt.run_options.ticket = order->order.ticket;
    g_mutex_init(&task->mutex);
    g_ptr_array_add(worker->tasks, task);
    task->thread = qn_thread_start("quern-task", run_task, task);
    if (task->thread)
        return;
    g_autoptr(GError) error = NULL;
    qn_error_set(&error, QN_ERROR_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    end_task(task, error);
}

/* A job of 0 stands for all tasks. */
static void stop_tasks(const Worker *worker, int64_t job)
{
    for (guint i = 0; i < worker->tasks->len; i++) {
        Task *task = worker->tasks->pdata[i];
        if (job == 0 || task->attempt.order->job == job)
            qn_stop_request(&task->rt);
    }
}

/* Away from the device, using a core is a sign of life: a gcd may take minutes. */
static void take_heartbeat(Task *task, double passed_s, gboolean compiling,
                           gboolean process_is_busy)
{
    QN_HOLD(&task->mutex);
    const QnRuntime *rt = &task->rt;
    const gboolean on_device = rt->device_waits || rt->driver_calls_begun != rt->driver_calls_ended;
    const double cpu_s = task->has_clock ? qn_cpu_seconds(task->clock) : 0;
    const uint64_t signs = rt->signs_of_life;
    const gboolean alive = signs != task->signs_seen || compiling != task->heartbeat.compiling ||
                           (!on_device && (cpu_s > task->cpu_s || process_is_busy));
    task->heartbeat.idle_s = alive ? 0 : task->heartbeat.idle_s + passed_s;
    task->heartbeat.compiling = compiling;
    task->signs_seen = signs;
    task->cpu_s = cpu_s;
}

static void tend_tasks(Worker *worker, double passed_s, gboolean report)
{
    gboolean compiling = FALSE;
    for (guint i = worker->tasks->len; i-- > 0;) {
        Task *task = worker->tasks->pdata[i];
        compiling |= task->rt.builds_under_way > 0;
        if (task->ended)
            g_ptr_array_remove_index(worker->tasks, i);
    }
    const double cpu_s = qn_cpu_seconds(qn_cpu_clock_of_process());
    const gboolean busy = passed_s >= TICK_S / 2 && cpu_s - worker->cpu_s > BUSY_CORES * passed_s;
    worker->cpu_s = cpu_s;
    for (guint i = 0; i < worker->tasks->len; i++) {
        take_heartbeat(worker->tasks->pdata[i], passed_s, compiling, busy);
        if (report)
            send_heartbeat(worker->tasks->pdata[i]);
    }
}

gboolean qn_worker_run(QnChannel *channel, QnDevice *device, const QnRunOptions *run_options,
                       QnAttemptRunner run, void *user)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func(task_free);
    Worker worker = {channel, device, run_options, run, user, tasks, 0, FALSE};
    for (double last_s = qn_now_s(), reported_s = 0;;) {
        for (QnMessage *message = NULL; (message = qn_channel_receive(channel));) {
            if (message->type == QN_MESSAGE_START) {
                start_task(&worker, message);
                continue;
            }
            stop_tasks(&worker, message->job);
            g_free(message);
        }
        const gboolean leaving = worker.hung || qn_channel_is_closed(channel) ||
                                 qn_stop_wanted(qn_device_runtime(device));
        if (leaving)
            stop_tasks(&worker, 0);
        /* A gap of more than four ticks was a suspension, which is no task's fault. */
        const double now_s = qn_now_s();
        const gboolean report = now_s - reported_s > QN_HEARTBEAT_S - TICK_S;
        tend_tasks(&worker, MIN(now_s - last_s, 4 * TICK_S), report);
        reported_s = report ? now_s : reported_s;
        last_s = now_s;
        if (qn_channel_flush(channel) && leaving && tasks->len == 0)
            return !worker.hung;
        qn_channel_await(channel, TICK_S);
    }
}

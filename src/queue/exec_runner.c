#include "queue/exec_runner.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "cap/cap.h"
#include "cap/uncapped.h"
#include "os/os.h"
#include "queue/environment.h"

static const double LOOK_S = 1;
static const uint64_t KEPT_BYTES = 64 << 10; /* What is kept of output that fills the disk. */

typedef struct {
    QnChannel *channel;
    const QnFolder *folder;
    QnMessage *order;
    GPtrArray *devices, *cards; /* The QnDeviceInfo of all devices, and of the program's. */
    QnRuntime cap_rt;           /* What the cap says goes to the job's log. */
    QnCap *cap;                 /* NULL unless the program has declared its memory. */
    QnUncapped *uncapped;       /* NULL unless the program claims cards without a cap. */
    char **environment;         /* From before OpenCL starts: some loaders cut up what they read. */
    QnFd out, log;
    QnPid child;
    QnHeartbeat heartbeat;
    double heartbeat_s; /* When the last heartbeat was sent. */
    gboolean is_held;   /* The supervisor has had the program suspended. */
    gboolean suspended; /* Someone else has. */
    uint64_t printed;
} ExecRunner;

static void on_log(void *data, QnLogLevel level, const char *text)
{
    const ExecRunner *runner = data;
    g_autofree char *line = g_strdup_printf("job %" PRId64 ": %s", runner->order->job, text);
    qn_channel_send_log(runner->channel, runner->order->job, level, line);
}

static void obey(ExecRunner *runner, QnMessageType type)
{
    if (type != QN_MESSAGE_SUSPEND && type != QN_MESSAGE_CONTINUE) {
        qn_stop_request(runner->folder->rt);
        return;
    }
    runner->is_held = type == QN_MESSAGE_SUSPEND;
    runner->suspended = FALSE;
    qn_process_suspend_family(runner->is_held);
}

/* Waits a little, keeps the supervisor informed, and does what it says. */
static gboolean tick(ExecRunner *runner, double seconds, const char *wait, GError **error)
{
    if (qn_now_s() - runner->heartbeat_s > QN_HEARTBEAT_S - seconds) {
        runner->heartbeat_s = qn_now_s();
        QnHeartbeat heartbeat = runner->heartbeat;
        heartbeat.stage = runner->is_held ? QN_STAGE_SUSPENDED : heartbeat.stage;
        qn_channel_send(runner->channel, &(QnMessage){.type = QN_MESSAGE_HEARTBEAT,
                                                      .job = runner->order->job,
                                                      .heartbeat = heartbeat,
                                                      .texts[QN_HEARTBEAT_WAIT] = wait});
    }
    qn_channel_await(runner->channel, seconds);
    g_autofree QnMessage *message = qn_channel_receive(runner->channel);
    if (message)
        obey(runner, message->type);
    if (qn_channel_is_closed(runner->channel))
        qn_stop_request(runner->folder->rt);
    return qn_not_stopped(runner->folder->rt, error);
}

/* Memory */

static gboolean find_cards(ExecRunner *runner, GError **error)
{
    g_auto(GStrv) ids = g_strsplit(runner->order->texts[QN_ORDER_CARDS], "\n", -1);
    if (*ids && !(runner->devices = qn_devices_discover(runner->folder->rt, error)))
        return FALSE;
    for (char **id = ids; *id; id++) {
        const QnDeviceInfo *info = qn_devices_choose(runner->devices, *id, error);
        if (!info)
            return FALSE;
        g_ptr_array_add(runner->cards, (void *)info);
    }
    return TRUE;
}

static QnEndKind claim_memory(ExecRunner *runner, GError **error)
{
    const QnOrder *order = &runner->order->order;
    if (!(order->vram || order->takes_cards || order->joins_cards) || runner->cards->len == 0)
        return QN_END_DONE;
    g_autofree char *name = g_strdup_printf("job %" PRId64, runner->order->job);
    const QnRuntime *rt = runner->folder->rt;
    runner->cap_rt = (QnRuntime){.log = on_log,
                                 .user = runner,
                                 .ledger_dir = rt->ledger_dir,
                                 .vram_budget = rt->vram_budget};
    if (order->vram)
        runner->cap =
            qn_cap_new(&runner->cap_rt, runner->cards, order->vram, name, order->ticket, error);
    else
        runner->uncapped = qn_uncapped_new(&runner->cap_rt, runner->cards, name, order->ticket,
                                           order->takes_cards);
    while (runner->cap || runner->uncapped) {
        const QnAnswer answer =
            runner->cap ? qn_cap_ask(runner->cap) : qn_uncapped_ask(runner->uncapped);
        g_autofree char *wait = answer.reason;
        if (answer.state == QN_SHARE_READY)
            return QN_END_DONE;
        if (answer.state != QN_SHARE_LOANS) {
            qn_error_set(error, QN_ERROR_NO_FIT, "%s", wait);
            return QN_END_NO_ROOM;
        }
        runner->heartbeat.stage = QN_STAGE_WAITING;
        if (!tick(runner, 0.05, wait, error))
            break;
    }
    return QN_END_ERROR;
}

/* Finding a program's processes again */

/* A variable for the program's environment, as NAME=VALUE. A copy of the folder has the same
 * tokens, but must not end this folder's programs. */
static char *mark_of(const QnFolder *folder, const char *token)
{
    return g_strdup_printf("QUERN_JOB_MARK=%s-%" PRIx64, token,
                           qn_file_info(folder->state_path).number);
}

static gboolean has_mark(const QnProcess *process, const void *mark)
{
    gsize size = 0;
    g_autofree char *environment = qn_process_file(process->pid, "environ", &size);
    return environment && memmem(environment, size, mark, strlen(mark) + 1);
}

void qn_process_kill_marked(const QnFolder *folder, const char *token)
{
    g_autofree char *mark = mark_of(folder, token);
    qn_process_kill_all(has_mark, mark);
}

int64_t qn_process_job_id(void)
{
    const char *id = g_getenv("QUERN_JOB");
    return id ? g_ascii_strtoll(id, NULL, 10) : 0;
}

/* Starting the program */

/* In a session of its own, a script's `kill 0` does not reach the queue. */
static void set_up_child(void *unused)
{
    (void)unused;
    setsid();
    signal(SIGHUP, SIG_DFL);
    qn_process_follow_parent();
}

static char **environment_of(const ExecRunner *runner, GError **error)
{
    const char *token = runner->order->texts[QN_ORDER_TOKEN];
    char **environment =
        runner->order->order.has_environment
            ? qn_job_environment_load(runner->folder, token, runner->environment, error)
            : g_strdupv(runner->environment);
    if (!environment)
        return NULL;
    if (runner->cards->len || *runner->order->texts[QN_ORDER_PROGRAM])
        environment = qn_environment_for_cards(environment, runner->cards, runner->devices);
    if (runner->cap)
        environment = qn_cap_environment(runner->cap, environment);
    if (runner->uncapped)
        environment = qn_uncapped_environment(runner->uncapped, environment);
    g_autofree char *id = g_strdup_printf("%" PRId64, runner->order->job);
    g_autofree char *mark = mark_of(runner->folder, token);
    g_auto(GStrv) setting = g_strsplit(mark, "=", 2);
    g_autofree char *directory = g_get_current_dir();
    environment = g_environ_setenv(environment, "PWD", directory, TRUE);
    environment = g_environ_setenv(environment, "QUERN_JOB", id, TRUE);
    return g_environ_setenv(environment, setting[0], setting[1], TRUE);
}

static QnFd open_output(const ExecRunner *runner, const char *suffix, unsigned how, GError **error)
{
    g_autofree char *path = qn_entry_file(runner->folder, runner->order->job, suffix);
    const QnFd fd = qn_file_open(path, QN_OPEN_APPEND | QN_OPEN_CREATE | how);
    if (fd < 0)
        qn_file_fail("write", path, error);
    return fd;
}

static gboolean spawn(ExecRunner *runner, GError **error)
{
    const char *const *texts = runner->order->texts;
    g_autofree char *quoted =
        g_shell_quote(*texts[QN_ORDER_PROGRAM] ? texts[QN_ORDER_PROGRAM] : qn_process_program());
    g_autofree char *line =
        g_strjoin(" ", quoted, texts[QN_ORDER_COMMAND], texts[QN_ORDER_MORE_WORDS], NULL);
    g_auto(GStrv) words = NULL;
    g_auto(GStrv) environment = environment_of(runner, error);
    if (!environment)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, &failure) ||
        !g_spawn_async_with_fds(
            NULL, words, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
            set_up_child, NULL, &runner->child, -1, runner->out, runner->log, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s", failure->message);
    runner->heartbeat.stage = QN_STAGE_RUNNING;
    return TRUE;
}

/* Watching the program */

static uint64_t printed_bytes(const ExecRunner *runner)
{
    return qn_fd_info(runner->out).bytes + qn_fd_info(runner->log).bytes;
}

static gboolean look(ExecRunner *runner, GError **error)
{
    g_autoptr(GArray) family = qn_process_descendants(qn_process_id());
    runner->heartbeat.host_bytes = 0;
    runner->suspended = FALSE;
    for (guint i = 0; i < family->len; i++) {
        const QnProcess *process = &g_array_index(family, QnProcess, i);
        runner->heartbeat.host_bytes += process->resident_bytes;
        runner->suspended |= process->suspended && process->pid == runner->child;
    }
    if (runner->uncapped)
        qn_uncapped_ask(runner->uncapped);
    return !runner->cap || qn_cap_watch(runner->cap, family, error);
}

/* A program shows no progress. Unless it is held, it stalls if it is suspended, or silent under
 * --stall-timeout. */
static void take_heartbeat(ExecRunner *runner, double passed_s)
{
    const uint64_t printed = printed_bytes(runner);
    const gboolean silent = runner->order->order.silence_s > 0 && printed == runner->printed;
    runner->printed = printed;
    runner->heartbeat.idle_s =
        !runner->is_held && (runner->suspended || silent) ? runner->heartbeat.idle_s + passed_s : 0;
}

/* With no supervisor left there is no grace: the next run may be about to start the job again. */
static gboolean allow_grace(void *data)
{
    ExecRunner *runner = data;
    tick(runner, 0.01, NULL, NULL);
    return !qn_channel_is_closed(runner->channel);
}

static gboolean await_program(ExecRunner *runner, QnExit *end, GError **error)
{
    const double start_s = qn_now_s();
    const double look_s = MIN(LOOK_S, runner->heartbeat.timeout_s / 8);
    for (double last_s = start_s, looked_s = start_s; !qn_process_reap(runner->child, end);) {
        if (!tick(runner, CLAMP((last_s - start_s) / 100, 0.002, 0.05), NULL, error))
            return FALSE;
        const double now_s = qn_now_s();
        if (now_s - looked_s >= look_s) {
            if (!look(runner, error))
                return FALSE;
            looked_s = now_s;
        }
        take_heartbeat(runner, MIN(now_s - last_s, QN_HEARTBEAT_S));
        last_s = now_s;
    }
    return TRUE;
}

/* The program's output is cut short, so the program must run again. Output that fills the disk must
 * not keep the queue from going on. */
static QnEndKind judge_on_full_disk(const ExecRunner *runner, GError **error)
{
    g_autofree char *path = qn_entry_file(runner->folder, runner->order->job, "*");
    const uint64_t printed = printed_bytes(runner);
    if (printed <= 4 * KEPT_BYTES) {
        qn_error_set(error, QN_ERROR_WRITE,
                     "the disk is full, so %s may be cut short; free some disk space, and the "
                     "program will run again",
                     path);
        return QN_END_ERROR;
    }
    qn_fd_truncate(runner->out, MIN(qn_fd_info(runner->out).bytes, KEPT_BYTES));
    qn_fd_truncate(runner->log, MIN(qn_fd_info(runner->log).bytes, KEPT_BYTES));
    qn_error_set(error, QN_ERROR_WRITE, "the disk is full after it printed %s to %s",
                 qn_format_size(printed).text, path);
    return QN_END_FAULT;
}

static QnEndKind judge(const ExecRunner *runner, QnExit end, GError **error)
{
    if (qn_disk_free_bytes(runner->folder->path) == 0)
        return judge_on_full_disk(runner, error);
    if (!end.signal && !end.status)
        return QN_END_DONE;
    if (!end.signal) {
        qn_error_set(error, QN_ERROR_INPUT, "it ended with status %d; see `quern log %" PRId64 "`",
                     end.status, runner->order->job);
        return QN_END_FAILED;
    }
    qn_error_set(error, QN_ERROR_INPUT, "it was ended by signal %d (%s)", end.signal,
                 g_strsignal(end.signal));
    return end.signal == SIGKILL || end.signal == SIGTERM ? QN_END_FAULT : QN_END_FAILED;
}

static QnEndKind run_program(ExecRunner *runner, GError **error)
{
    /* Another run's exec runner may still be stopping this job. */
    g_autoptr(QnLock) lock =
        qn_lock_job(runner->folder, runner->order->texts[QN_ORDER_TOKEN], error);
    if (!lock || !find_cards(runner, error))
        return QN_END_ERROR;
    const QnEndKind kind = claim_memory(runner, error);
    if (kind != QN_END_DONE)
        return kind;
    runner->heartbeat.granted_vram = runner->order->order.vram;
    g_auto(QnFd) out = runner->out = open_output(runner, "out", QN_OPEN_TRUNCATE, error);
    g_auto(QnFd) log = runner->log = out >= 0 ? open_output(runner, "log", 0, error) : -1;
    if (log < 0)
        return QN_END_ERROR;
    do {
        if (!tick(runner, runner->is_held ? 0.05 : 0, NULL, error))
            return QN_END_ERROR;
    } while (runner->is_held);
    if (!spawn(runner, error))
        return QN_END_FAILED;
    QnExit end = {0};
    const gboolean ended = await_program(runner, &end, error);
    runner->heartbeat.idle_s = 0;
    runner->is_held = FALSE;
    qn_process_end_family(allow_grace, runner);
    if (qn_error_is(*error, QN_ERROR_NO_FIT))
        return QN_END_FAILED;
    /* A service's stop sends its signal to the program too, whose end then says nothing. */
    if (!ended || ((end.signal || end.status) && !tick(runner, 0.05, NULL, error)))
        return QN_END_ERROR;
    if (runner->cap)
        qn_cap_conclude(runner->cap);
    return judge(runner, end, error);
}

void qn_exec_runner_run(QnChannel *channel, const QnFolder *folder, double stall_timeout_s)
{
    qn_process_adopt_orphans();
    g_autofree QnMessage *order = NULL;
    while (!(order = qn_channel_receive(channel))) {
        if (qn_channel_is_closed(channel))
            return;
        qn_channel_await(channel, QN_HEARTBEAT_S);
    }
    g_autoptr(GPtrArray) cards = g_ptr_array_new();
    g_auto(GStrv) environment = g_get_environ();
    ExecRunner runner = {.channel = channel,
                         .folder = folder,
                         .order = order,
                         .cards = cards,
                         .environment = environment};
    const double silence_s = runner.order->order.silence_s;
    runner.heartbeat.timeout_s = silence_s > 0 ? silence_s : stall_timeout_s;
    g_autoptr(GError) error = NULL;
    const QnEndKind kind = run_program(&runner, &error);
    qn_cap_free(runner.cap);
    qn_uncapped_free(runner.uncapped);
    g_clear_pointer(&runner.devices, g_ptr_array_unref);
    qn_channel_send_end(channel, runner.order->job, kind, error);
    while (!qn_channel_flush(channel))
        g_usleep(G_USEC_PER_SEC / 20);
}

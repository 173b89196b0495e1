/* cap.c: `quern cap` runs another program within a grant, in the place of a shell's command.
 *
 * The program shares this process's terminal and process group, and each signal must reach it once:
 * a second Ctrl-C makes many programs give up saving. So a signal that was sent to the whole group
 * is not passed on. Nothing in a signal tells how it was sent, so the group has a signal probe, an
 * idle `cat`, which dies of any signal that was meant for all. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "cap/cap.h"
#include "cli/session.h"
#include "os/os.h"
#include "task/grant.h"

static const double POLL_S = 0.05;
static const double LOOK_S = 0.5;
static const double TOGETHER_S = 0.5;

enum {
    TICK_US = 5000,
    PROBE_TICKS = 20,
    SIGNALS = 32,
};

typedef struct {
    Session *session;
    GPid program;     /* 0 once the program has ended. */
    QnExit end;       /* How the program has ended. */
    unsigned ignored; /* A bit for each signal that the program is to ignore, as under nohup. */
    GPid signal_probe;
    QnFd probe_input;
    double probe_died_s; /* When the probe was last found dead; or 0. */
    GPid survivor;       /* A process that the program has left, as last seen; or 0. */
    int last_passed;     /* A signal that only the program has had so far; or 0. */
} CappedChild;

/* The program and its signals */

static void set_up_probe(void *unused)
{
    (void)unused;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number <= SIGTERM; number++)
        signal(number, SIG_DFL);
    qn_process_follow_parent();
}

/* If the probe cannot be started, every signal is passed on. */
static void start_probe(CappedChild *child)
{
    qn_fd_close(&child->probe_input);
    child->signal_probe = 0;
    child->probe_input = -1;
    g_spawn_async_with_pipes(
        NULL, (char *[]){"/bin/cat", NULL}, (char *[]){NULL},
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        set_up_probe, NULL, &child->signal_probe, &child->probe_input, NULL, NULL, NULL);
}

/* The probe may also die of a signal that this process ignores, or have been buried with the other
 * children. */
static void tend_probe(CappedChild *child)
{
    if (!child->signal_probe || waitpid(child->signal_probe, NULL, WNOHANG) == 0)
        return;
    child->probe_died_s = qn_now_s();
    start_probe(child);
}

static gboolean was_for_all(CappedChild *child)
{
    const double since_s = qn_now_s() - TOGETHER_S;
    for (int tick = 0; tick < PROBE_TICKS && child->probe_died_s < since_s; tick++) {
        g_usleep(TICK_US);
        tend_probe(child);
    }
    const gboolean was = child->probe_died_s >= since_s;
    child->probe_died_s = 0;
    return was;
}

static void set_up_program(void *data)
{
    const CappedChild *child = data;
    qn_process_follow_parent();
    for (int number = 1; number < SIGNALS; number++) {
        if (child->ignored >> number & 1)
            signal(number, SIG_IGN);
    }
    if (child->session->json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* Returns a bit for each signal that this process ignores. */
static unsigned ignored_signals(void)
{
    unsigned ignored = 0;
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= 1U << number;
    }
    return ignored;
}

/* From now on the guard hands its signals over, and takes none for a stop. */
static gboolean child_start(CappedChild *child, const char *const *words, char **environment,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    qn_process_adopt_orphans();
    child->session->has_child = TRUE;
    if (!g_spawn_async(NULL, (char **)words, environment,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                           G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                       set_up_program, child, &child->program, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s", failure->message);
    start_probe(child);
    return TRUE;
}

/* Signals the processes that the program has left, and returns one of them or 0. Signal 0 only
 * looks for them. */
static GPid signal_the_rest(const CappedChild *child, int signal)
{
    g_autoptr(GArray) family = qn_process_descendants(getpid());
    GPid first = 0;
    for (guint i = 0; i < family->len; i++) {
        const pid_t pid = g_array_index(family, QnProcess, i).pid;
        if (pid != child->signal_probe && kill(pid, signal) == 0 && !first)
            first = pid;
    }
    return first;
}

static void pass_signals(CappedChild *child)
{
    const unsigned signals = atomic_exchange(&child->session->child_signals, 0);
    tend_probe(child);
    if (!signals || was_for_all(child))
        return;
    for (int signal = 1; signal < SIGNALS; signal++) {
        if (signals >> signal & 1 && child->program) {
            kill(child->program, signal);
            child->last_passed = signal;
        } else if (signals >> signal & 1) {
            signal_the_rest(child, signal);
        }
    }
}

/* FALSE once the program and all that it has started have ended. */
static gboolean child_tend(CappedChild *child)
{
    pass_signals(child);
    if (qn_process_reap(child->program, &child->end)) {
        child->program = 0;
        /* A shell dies of the signal, and leaves its command running. */
        if (child->end.signal && child->end.signal == child->last_passed)
            signal_the_rest(child, child->last_passed);
    }
    if (child->program)
        return TRUE;
    /* All of /proc is read only when the survivor last found has gone. */
    QnProcess process;
    if (!child->survivor || !qn_process_read(child->survivor, &process) || process.ended)
        child->survivor = signal_the_rest(child, 0);
    return child->survivor != 0;
}

static gboolean allow_grace(void *unused)
{
    (void)unused;
    g_usleep(TICK_US);
    return TRUE;
}

/* The command */

static gboolean read_operands(const Session *session, uint64_t *bytes, const char *const **words,
                              GError **error)
{
    const char *const *operands = session->args->operands;
    *words = operands[0] ? operands + 1 : operands;
    const gboolean has_size =
        operands[0] && g_ascii_isdigit(operands[0][strspn(operands[0], "-.")]);
    if (has_size && !qn_parse_size("cap", operands[0], bytes, error))
        return FALSE;
    if (!has_size || !**words)
        return qn_fail(error, QN_ERROR_INPUT, "cap takes a size and a program, as in: %s",
                       cap_command.example);
    if (session->run_options.max_vram && *bytes > session->run_options.max_vram)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "cap: %s is more than the %s that --vram or an outer cap allows",
                       operands[0], qn_format_size(session->run_options.max_vram).text);
    g_autofree char *path = program_path(**words, error);
    return path != NULL;
}

static gboolean await_grant(QnRuntime *rt, QnCap *cap, const char *name, GError **error)
{
    for (QnMemoryWait memory_wait = qn_memory_wait_begin(rt, name);;) {
        const QnAnswer answer = qn_cap_ask(cap);
        g_autofree char *reason = answer.reason;
        if (answer.state == QN_SHARE_READY)
            return qn_not_stopped(rt, error);
        if (!qn_memory_wait_pause(&memory_wait, answer.state, reason, error))
            return FALSE;
    }
}

static gboolean await_program(CappedChild *child, QnCap *cap, GError **error)
{
    const double start_s = qn_now_s();
    gboolean told = FALSE;
    for (double looked_s = start_s; child_tend(child);) {
        if (!qn_pause(&child->session->rt, CLAMP((qn_now_s() - start_s) / 100, 0.002, POLL_S),
                      error))
            return FALSE;
        if (qn_now_s() - looked_s < LOOK_S)
            continue;
        looked_s = qn_now_s();
        if (!child->program && !told)
            qn_log(&child->session->rt, QN_LOG_INFO,
                   "the program has ended; the cap stays until what it has started ends too");
        told = !child->program;
        g_autoptr(GArray) family = qn_process_descendants(qn_process_id());
        if (!qn_cap_watch(cap, family, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run(Session *session, GError **error)
{
    uint64_t bytes = 0;
    const char *const *words = NULL;
    /* Both are taken before OpenCL starts, which may cut up variables and change signals. */
    g_auto(GStrv) environment = g_get_environ();
    CappedChild child = {.session = session, .ignored = ignored_signals(), .probe_input = -1};
    const GPtrArray *devices =
        read_operands(session, &bytes, &words, error) ? session_devices(session, error) : NULL;
    const char *wanted = qn_args_get(session->args, "device");
    g_autoptr(GPtrArray) cards = devices ? qn_devices_choose_all(devices, wanted, error) : NULL;
    if (!cards)
        return FALSE;
    if (!wanted || g_ascii_strcasecmp(wanted, "all") != 0)
        g_ptr_array_set_size(cards, 1);
    g_autofree char *name = g_path_get_basename(*words);
    g_autoptr(QnCap) cap = qn_cap_new(&session->rt, cards, bytes, name, 0, error);
    if (!cap || !await_grant(&session->rt, cap, name, error))
        return FALSE;
    environment = qn_cap_environment(cap, qn_environment_for_cards(environment, cards, devices));
    if (!child_start(&child, words, environment, error))
        return FALSE;
    const gboolean ended = await_program(&child, cap, error);
    qn_fd_close(&child.probe_input);
    qn_process_end_family(allow_grace, NULL);
    const QnCapOutcome outcome = qn_cap_conclude(cap);
    json_object_update_new(session->output,
                           qn_json_pack("{ss sI sb sI sI}", "device",
                                        ((const QnDeviceInfo *)cards->pdata[0])->name, "cap_bytes",
                                        (json_int_t)bytes, "in_force", outcome.in_force,
                                        "peak_vram_bytes", (json_int_t)outcome.peak_bytes,
                                        "refusals", (json_int_t)outcome.refusals));
    if (!ended) {
        g_prefix_error(error, "%s: ", name);
        return FALSE;
    }
    session->status = child.end.signal ? QN_STATUS_SIGNAL + child.end.signal : child.end.status;
    session->was_interrupted = child.end.signal == SIGINT;
    json_object_set_new(session->output, "status", json_integer(session->status));
    return TRUE;
}

const Command cap_command = {
    .name = "cap",
    .operands = "SIZE -- PROGRAM...",
    .summary = "Run an OpenCL program as if its card had SIZE of memory, which is kept for it",
    .example = "quern cap 4G -- clinfo",
    .own_operands = 1,
    .takes_command = TRUE,
    .has_child = TRUE,
    .run = run,
};

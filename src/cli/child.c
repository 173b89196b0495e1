/* A second Ctrl-C makes many programs give up saving, so a signal to the group must not be passed
 * on. Nothing in a signal tells how it was sent. So the group has a signal probe, an idle `cat`,
 * which dies of any that was meant for all. */
#include "cli/child.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.h"

static const double TOGETHER_S = 0.5;

enum {
    TICK_US = 5000,
    PROBE_TICKS = 20,
    SIGNALS = 32,
};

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

/* The probe may also die of a signal that this process ignores, or have been buried with the
 * others. */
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

CappedChild child_new(Session *session)
{
    CappedChild child = {.session = session, .probe_input = -1};
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            child.ignored |= 1U << number;
    }
    return child;
}

gboolean child_start(CappedChild *child, const char *const *words, char **environment,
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

/* All of /proc is read only when the survivor last found has gone. */
static gboolean has_survivor(CappedChild *child)
{
    QnProcess process;
    if (!child->survivor || !qn_process_read(child->survivor, &process) || process.ended)
        child->survivor = signal_the_rest(child, 0);
    return child->survivor != 0;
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

gboolean child_tend(CappedChild *child)
{
    pass_signals(child);
    if (qn_process_reap(child->program, &child->end)) {
        child->program = 0;
        /* A shell dies of the signal, and leaves its command running. */
        if (child->end.signal && child->end.signal == child->last_passed)
            signal_the_rest(child, child->last_passed);
    }
    return child->program || has_survivor(child);
}

static gboolean allow_grace(void *unused)
{
    (void)unused;
    g_usleep(TICK_US);
    return TRUE;
}

void child_end(CappedChild *child)
{
    qn_fd_close(&child->probe_input);
    qn_process_end_family(allow_grace, NULL);
}

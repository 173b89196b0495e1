/* A second Ctrl-C makes many programs give up saving, so a signal to the group must not be passed
 * on. Nothing in a signal tells how it was sent. So the group has a witness, an idle `cat`, which
 * dies of any that was meant for all. */
#include "cli/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "cap/processes.h"

static const double TOGETHER_S = 0.5;

enum {
    TICK_US = 5000,
    WITNESS_TICKS = 20,
    SIGNALS = 32,
};

static void set_up_witness(void *unused)
{
    (void)unused;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number <= SIGTERM; number++)
        signal(number, SIG_DFL);
    qn_process_follow_parent();
}

/* With none, every signal is passed on. */
static void call_witness(Ward *ward)
{
    qn_fd_close(&ward->witness_input);
    ward->witness = 0;
    ward->witness_input = -1;
    g_spawn_async_with_pipes(
        NULL, (char *[]){"/bin/cat", NULL}, (char *[]){NULL},
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        set_up_witness, NULL, &ward->witness, &ward->witness_input, NULL, NULL, NULL);
}

/* It may also die of a signal that this process ignores, or have been buried with the others. */
static void look_after_witness(Ward *ward)
{
    if (!ward->witness || waitpid(ward->witness, NULL, WNOHANG) == 0)
        return;
    ward->witnessed_s = qn_now_s();
    call_witness(ward);
}

static gboolean was_for_all(Ward *ward)
{
    const double since_s = qn_now_s() - TOGETHER_S;
    for (int tick = 0; tick < WITNESS_TICKS && ward->witnessed_s < since_s; tick++) {
        g_usleep(TICK_US);
        look_after_witness(ward);
    }
    const gboolean was = ward->witnessed_s >= since_s;
    ward->witnessed_s = 0;
    return was;
}

static void set_up_program(void *data)
{
    const Ward *ward = data;
    qn_process_follow_parent();
    for (int number = 1; number < SIGNALS; number++) {
        if (ward->ignored >> number & 1)
            signal(number, SIG_IGN);
    }
    if (ward->session->json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
}

Ward ward_new(Session *session)
{
    Ward ward = {.session = session, .witness_input = -1};
    for (int number = 1; number < SIGNALS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ward.ignored |= 1U << number;
    }
    return ward;
}

gboolean ward_start(Ward *ward, const char *const *words, char **environment, GError **error)
{
    g_autoptr(GError) failure = NULL;
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    ward->session->has_ward = TRUE;
    if (!g_spawn_async(NULL, (char **)words, environment,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                           G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                       set_up_program, ward, &ward->program, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s", failure->message);
    call_witness(ward);
    return TRUE;
}

/* To those that the program has left. Returns one of them, or 0; signal 0 does only that. */
static GPid signal_the_rest(const Ward *ward, int signal)
{
    g_autoptr(GArray) family = qn_process_descendants(getpid());
    GPid first = 0;
    for (guint i = 0; i < family->len; i++) {
        const pid_t pid = g_array_index(family, QnProcess, i).pid;
        if (pid != ward->witness && kill(pid, signal) == 0 && !first)
            first = pid;
    }
    return first;
}

/* All of /proc is read only when the one last found has gone. */
static gboolean has_survivor(Ward *ward)
{
    QnProcess process;
    if (!ward->survivor || !qn_process_read(ward->survivor, &process) || process.ended)
        ward->survivor = signal_the_rest(ward, 0);
    return ward->survivor != 0;
}

static void pass_signals(Ward *ward)
{
    const unsigned signals = atomic_exchange(&ward->session->ward_signals, 0);
    look_after_witness(ward);
    if (!signals || was_for_all(ward))
        return;
    for (int signal = 1; signal < SIGNALS; signal++) {
        if (signals >> signal & 1 && ward->program) {
            kill(ward->program, signal);
            ward->last_passed = signal;
        } else if (signals >> signal & 1) {
            signal_the_rest(ward, signal);
        }
    }
}

gboolean ward_tend(Ward *ward)
{
    pass_signals(ward);
    if (qn_process_reap(ward->program, &ward->status)) {
        ward->program = 0;
        /* A shell dies of it, and leaves its command running. */
        if (WIFSIGNALED(ward->status) && WTERMSIG(ward->status) == ward->last_passed)
            signal_the_rest(ward, ward->last_passed);
    }
    return ward->program || has_survivor(ward);
}

static gboolean allow_grace(void *unused)
{
    (void)unused;
    g_usleep(TICK_US);
    return TRUE;
}

void ward_end(Ward *ward)
{
    qn_fd_close(&ward->witness_input);
    qn_process_end_family(allow_grace, NULL);
}

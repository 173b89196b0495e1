#include "doctor/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "cap/processes.h"

enum {
    TICK_MS = 20,
    BURIAL_TICKS = 50, /* One that is stuck in the kernel is left there. */
    MOST_BYTES = 1 << 20,
};

void qn_child_run_clear(QnChildRun *run)
{
    if (run->out)
        g_string_free(run->out, TRUE);
    if (run->err)
        g_string_free(run->err, TRUE);
}

static void set_up_child(void *unused)
{
    (void)unused;
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    qn_process_follow_parent();
}

/* Keeps the end of what is too long. */
static gboolean take(struct pollfd *pipe, GString *text)
{
    char data[4096];
    const ssize_t size = pipe->revents ? read(pipe->fd, data, sizeof data) : 0;
    if (pipe->revents && size <= 0)
        pipe->fd = -1;
    g_string_append_len(text, data, MAX(size, 0));
    g_string_erase(text, 0, text->len > MOST_BYTES ? MOST_BYTES / 2 : 0);
    return size > 0;
}

static gboolean has_ended(GPid pid)
{
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

/* Time is added up from short ticks, so that a suspended machine is not taken for a hang. */
static void listen_to(const QnRuntime *rt, const QnChildOrder *order, GPid pid,
                      struct pollfd pipes[2], QnChildRun *run)
{
    while (!run->hung && !qn_stop_wanted(rt)) {
        const gboolean ended = has_ended(pid);
        const double start_s = qn_now_s();
        const gboolean is_closed = pipes[0].fd < 0 && pipes[1].fd < 0;
        if (poll(pipes, 2, ended ? 0 : is_closed ? 1 : TICK_MS) == 0 && ended)
            return;
        const gboolean spoke = take(&pipes[0], run->out);
        take(&pipes[1], run->err);
        run->silent_s = spoke ? 0 : run->silent_s + MIN(qn_now_s() - start_s, 10e-3 * TICK_MS);
        run->hung =
            run->silent_s > (order->limit_after ? order->limit_after(run->out->str, order->limit_s)
                                                : order->limit_s);
    }
}

gboolean qn_child_run(QnRuntime *rt, const QnChildOrder *order, QnChildRun *run, GError **error)
{
    *run = (QnChildRun){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, order->program);
    g_strv_builder_addv(builder, (const char **)order->words);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) failure = NULL;
    g_auto(QnFd) out = -1;
    g_auto(QnFd) err = -1;
    GPid pid = 0;
    signal(SIGCHLD, SIG_DFL);
    if (!g_spawn_async_with_pipes(NULL, words, order->environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                      G_SPAWN_FILE_AND_ARGV_ZERO,
                                  set_up_child, NULL, &pid, NULL, &out, &err, &failure))
        return qn_fail(error, QN_ERROR_MISSING, "%s", failure->message);
    listen_to(rt, order, pid, (struct pollfd[]){{out, POLLIN, 0}, {err, POLLIN, 0}}, run);
    kill(-pid, SIGKILL);
    for (int tick = 0; waitpid(pid, &run->status, WNOHANG) == 0 && tick < BURIAL_TICKS; tick++)
        g_usleep(1000L * TICK_MS);
    return qn_not_stopped(rt, error);
}

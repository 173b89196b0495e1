/* children.c: starting child processes, talking to them and burying them. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.h"

enum {
    LINK_FD = 3, /* In a linked child. */
    SPAWN_FLAGS = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
    BURIAL_TICKS = 50, /* A child that is stuck in the kernel is left there. */
    BURIAL_TICK_US = 20000,
};

/* Links */

gboolean qn_link_new(QnFd ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

gboolean qn_link_send(QnFd link, const void *data, size_t size)
{
    return send(link, data, size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 || errno == EPIPE ||
           errno == ECONNRESET;
}

int64_t qn_link_receive(QnFd link, void *data, size_t room)
{
    ssize_t size = recv(link, data, room, MSG_DONTWAIT);
    if (size < 0 && errno == ECONNRESET) /* This error comes once, before the last messages. */
        size = recv(link, data, room, MSG_DONTWAIT);
    return size >= 0 || errno == EAGAIN || errno == EINTR ? size : 0;
}

void qn_link_hang_up(QnFd link)
{
    shutdown(link, SHUT_WR);
}

void qn_links_await(const QnFd *links, size_t count, double seconds)
{
    g_autofree struct pollfd *fds = g_new(struct pollfd, count + 1);
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){links[i], POLLIN, 0};
    poll(fds, count, (int)(seconds * 1000));
}

/* Starting */

void qn_process_die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void qn_process_follow_parent(void)
{
    qn_process_die_with_parent();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static char **words_of(const QnSpawn *spawn)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, spawn->program);
    g_strv_builder_addv(words, (const char **)spawn->words);
    return g_strv_builder_end(words);
}

static void set_up_linked(void *cleans_up)
{
    prctl(PR_SET_PDEATHSIG, cleans_up ? SIGCONT : SIGKILL);
    if (cleans_up)
        setpgid(0, 0);
    signal(SIGHUP, SIG_IGN);
}

gboolean qn_process_start_linked(const QnSpawn *spawn, QnFd link, gboolean cleans_up, QnPid *pid,
                                 GError **error)
{
    g_auto(GStrv) words = words_of(spawn);
    return g_spawn_async_with_pipes_and_fds(
        spawn->directory, (const char *const *)words, (const char *const *)spawn->environment,
        SPAWN_FLAGS | G_SPAWN_STDOUT_TO_DEV_NULL, set_up_linked, cleans_up ? &cleans_up : NULL, -1,
        -1, -1, &link, &(int){LINK_FD}, 1, pid, NULL, NULL, NULL, error);
}

QnFd qn_process_join_parent(const char *name)
{
    int type = 0;
    if (getsockopt(LINK_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_SEQPACKET)
        return -1;
    prctl(PR_SET_NAME, name);
    fcntl(LINK_FD, F_SETFD, FD_CLOEXEC);
    return LINK_FD;
}

/* Burying */

void qn_process_adopt_orphans(void)
{
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, no child's end could be waited for. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* `which` is as for waitpid. */
static QnPid reap(QnPid which, QnExit *end)
{
    int status = 0;
    const pid_t pid = waitpid(which, &status, WNOHANG);
    *end = WIFSIGNALED(status) ? (QnExit){.signal = WTERMSIG(status)}
                               : (QnExit){.status = WEXITSTATUS(status)};
    return pid;
}

QnPid qn_process_reap_next(QnExit *end)
{
    const QnPid pid = reap(-1, end);
    return MAX(pid, 0);
}

gboolean qn_process_reap(QnPid child, QnExit *end)
{
    gboolean ended = FALSE;
    QnExit next;
    for (QnPid pid = 0; (pid = qn_process_reap_next(&next));) {
        if (pid == child) {
            *end = next;
            ended = TRUE;
        }
    }
    return ended;
}

/* Captured children */

struct QnCapture {
    QnPid pid;
    struct pollfd pipes[2];
};

static void set_up_captured(void *unused)
{
    (void)unused;
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    qn_process_follow_parent();
}

QnCapture *qn_capture_start(const QnSpawn *spawn, GError **error)
{
    g_auto(GStrv) words = words_of(spawn);
    QnCapture capture = {.pipes = {{.events = POLLIN}, {.events = POLLIN}}};
    signal(SIGCHLD, SIG_DFL);
    if (!g_spawn_async_with_pipes(spawn->directory, words, spawn->environment,
                                  (GSpawnFlags)SPAWN_FLAGS, set_up_captured, NULL, &capture.pid,
                                  NULL, &capture.pipes[0].fd, &capture.pipes[1].fd, error))
        return NULL;
    return g_memdup2(&capture, sizeof capture);
}

static void take_output(struct pollfd *pipe, GString *text)
{
    char data[4096];
    const int64_t size = pipe->revents ? qn_fd_read(pipe->fd, data, sizeof data) : 0;
    if (pipe->revents && size <= 0)
        qn_fd_close(&pipe->fd);
    g_string_append_len(text, data, MAX(size, 0));
}

gboolean qn_capture_read(QnCapture *capture, double seconds, GString *out, GString *err)
{
    siginfo_t end = {0};
    const gboolean ended =
        waitid(P_PID, capture->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
    const gboolean is_closed = capture->pipes[0].fd < 0 && capture->pipes[1].fd < 0;
    if (poll(capture->pipes, 2, ended ? 0 : is_closed ? 1 : (int)(seconds * 1000)) == 0 && ended)
        return FALSE;
    take_output(&capture->pipes[0], out);
    take_output(&capture->pipes[1], err);
    return TRUE;
}

QnExit qn_capture_end(QnCapture *capture)
{
    QnExit end;
    kill(-capture->pid, SIGKILL);
    for (int tick = 0; reap(capture->pid, &end) == 0 && tick < BURIAL_TICKS; tick++)
        g_usleep(BURIAL_TICK_US);
    qn_fd_close(&capture->pipes[0].fd);
    qn_fd_close(&capture->pipes[1].fd);
    g_free(capture);
    return end;
}

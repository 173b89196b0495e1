/* processes.c: reading processes in /proc, and starting, linking, burying and ending them. */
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
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    STATE_FIELD = 0,
    PARENT_FIELD = 1,
    RESIDENT_FIELD = 21,
    KILL_ROUNDS = 50,
    TERM_US = 5 * G_USEC_PER_SEC, /* From SIGTERM to SIGKILL. */
    LINK_FD = 3,                  /* In a linked child. */
    SPAWN_FLAGS = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
    BURIAL_TICKS = 50, /* A child that is stuck in the kernel is left there. */
    BURIAL_TICK_US = 20000,
};

QnPid qn_process_id(void)
{
    return getpid();
}

const char *qn_process_program(void)
{
    return "/proc/self/exe";
}

char *qn_process_file(QnPid pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

gboolean qn_process_read(QnPid pid, QnProcess *process)
{
    g_autofree char *text = qn_process_file(pid, "stat", NULL);
    const char *name_end = text ? g_strrstr(text, ") ") : NULL;
    g_auto(GStrv) fields = name_end ? g_strsplit(name_end + 2, " ", RESIDENT_FIELD + 2) : NULL;
    if (!fields || g_strv_length(fields) <= RESIDENT_FIELD)
        return FALSE;
    *process = (QnProcess){
        .pid = pid,
        .parent = (QnPid)g_ascii_strtoll(fields[PARENT_FIELD], NULL, 10),
        .suspended = *fields[STATE_FIELD] == 'T',
        .ended = *fields[STATE_FIELD] == 'Z',
        .resident_bytes =
            g_ascii_strtoull(fields[RESIDENT_FIELD], NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE),
    };
    return TRUE;
}

static GArray *living_processes(void)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(QnProcess));
    g_autoptr(GDir) dir = g_dir_open("/proc", 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        QnProcess process;
        if (g_ascii_isdigit(*name) &&
            qn_process_read((QnPid)g_ascii_strtoll(name, NULL, 10), &process) && !process.ended)
            g_array_append_val(processes, process);
    }
    return processes;
}

static void add_descendants(const GArray *all, QnPid root, GArray *found)
{
    const guint first = found->len;
    for (guint next = 0; next <= found->len - first && next <= all->len; next++) {
        const QnPid parent = next ? g_array_index(found, QnProcess, first + next - 1).pid : root;
        for (guint i = 0; i < all->len; i++) {
            if (g_array_index(all, QnProcess, i).parent == parent)
                g_array_append_val(found, g_array_index(all, QnProcess, i));
        }
    }
}

GArray *qn_process_descendants(QnPid root)
{
    g_autoptr(GArray) all = living_processes();
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnProcess));
    add_descendants(all, root, found);
    return found;
}

void qn_process_kill(QnPid pid)
{
    kill(pid, SIGKILL);
}

/* A process may start another just before it is killed, so this goes on until none is new. */
void qn_process_kill_all(gboolean (*chosen)(const QnProcess *process, const void *user),
                         const void *user)
{
    g_autoptr(GHashTable) killed = g_hash_table_new(NULL, NULL);
    gboolean any = TRUE;
    for (int round = 0; any && round < KILL_ROUNDS; round++) {
        g_autoptr(GArray) all = living_processes();
        g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(QnProcess));
        for (guint i = 0; i < all->len; i++) {
            const QnProcess *process = &g_array_index(all, QnProcess, i);
            if (chosen(process, user))
                add_descendants(all, process->pid, g_array_append_vals(found, process, 1));
        }
        any = FALSE;
        for (guint i = 0; i < found->len; i++) {
            const QnPid pid = g_array_index(found, QnProcess, i).pid;
            if (pid != getpid() && kill(pid, SIGKILL) == 0)
                any |= g_hash_table_add(killed, GINT_TO_POINTER(pid));
        }
    }
}

static void signal_family(int signal)
{
    g_autoptr(GArray) family = qn_process_descendants(getpid());
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, QnProcess, i).pid, signal);
}

/* A process may start another just before it is suspended, so this goes on until none is new. A
 * parent is suspended first and goes on last, so that no shell sees its child stop. */
void qn_process_suspend_family(gboolean suspends)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    gboolean any = TRUE;
    for (int round = 0; any && round < (suspends ? KILL_ROUNDS : 1); round++) {
        g_autoptr(GArray) family = qn_process_descendants(getpid());
        any = FALSE;
        for (guint i = 0; i < family->len; i++) {
            const QnPid pid =
                g_array_index(family, QnProcess, suspends ? i : family->len - 1 - i).pid;
            if (kill(pid, suspends ? SIGSTOP : SIGCONT) == 0)
                any |= g_hash_table_add(reached, GINT_TO_POINTER(pid));
        }
    }
}

static gboolean has_children(void)
{
    qn_process_reap(0, &(QnExit){0});
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void qn_process_end_family(gboolean (*pause)(void *user), void *user)
{
    if (!has_children())
        return;
    signal_family(SIGTERM);
    signal_family(SIGCONT);
    for (const gint64 start_us = g_get_monotonic_time(); has_children();) {
        if (!pause(user) || g_get_monotonic_time() - start_us > TERM_US)
            signal_family(SIGKILL);
    }
}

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

static void set_up_shell(void *unused)
{
    (void)unused;
    qn_process_follow_parent();
}

gboolean qn_process_start_shell(const char *command, char **environment, QnFd out, QnPid *pid,
                                GError **error)
{
    char *words[] = {"/bin/sh", "-c", (char *)command, NULL};
    return g_spawn_async_with_fds(NULL, words, environment, G_SPAWN_DO_NOT_REAP_CHILD, set_up_shell,
                                  NULL, pid, -1, out, out, error);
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
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, no child's end could be waited for. */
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
    QnFd out, err;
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
    QnCapture capture = {0};
    signal(SIGCHLD, SIG_DFL);
    if (!g_spawn_async_with_pipes(spawn->directory, words, spawn->environment,
                                  (GSpawnFlags)SPAWN_FLAGS, set_up_captured, NULL, &capture.pid,
                                  NULL, &capture.out, &capture.err, error))
        return NULL;
    return g_memdup2(&capture, sizeof capture);
}

static void take_output(QnFd *pipe, GString *text)
{
    char data[4096];
    const int64_t size = qn_fd_read(*pipe, data, sizeof data);
    if (size > 0)
        g_string_append_len(text, data, size);
    else
        qn_fd_close(pipe);
}

gboolean qn_capture_read(QnCapture *capture, double seconds, GString *out, GString *err)
{
    siginfo_t end = {0};
    const gboolean ended =
        waitid(P_PID, capture->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
    const gboolean is_closed = capture->out < 0 && capture->err < 0;
    struct pollfd pipes[] = {{capture->out, POLLIN, 0}, {capture->err, POLLIN, 0}};
    if (poll(pipes, 2, ended ? 0 : is_closed ? 1 : (int)(seconds * 1000)) == 0 && ended)
        return FALSE;
    if (pipes[0].revents)
        take_output(&capture->out, out);
    if (pipes[1].revents)
        take_output(&capture->err, err);
    return TRUE;
}

QnExit qn_capture_end(QnCapture *capture)
{
    QnExit end;
    kill(-capture->pid, SIGKILL);
    for (int tick = 0; reap(capture->pid, &end) == 0 && tick < BURIAL_TICKS; tick++)
        g_usleep(BURIAL_TICK_US);
    qn_fd_close(&capture->out);
    qn_fd_close(&capture->err);
    g_free(capture);
    return end;
}

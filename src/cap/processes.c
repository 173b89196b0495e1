#include "cap/processes.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const double TERM_S = 5; /* From SIGTERM to SIGKILL. */

enum {
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    STATE_FIELD = 0,
    PARENT_FIELD = 1,
    RESIDENT_FIELD = 21,
    KILL_ROUNDS = 50,
};

char *qn_process_file(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

gboolean qn_process_read(pid_t pid, QnProcess *process)
{
    g_autofree char *text = qn_process_file(pid, "stat", NULL);
    const char *name_end = text ? g_strrstr(text, ") ") : NULL;
    g_auto(GStrv) fields = name_end ? g_strsplit(name_end + 2, " ", RESIDENT_FIELD + 2) : NULL;
    if (!fields || g_strv_length(fields) <= RESIDENT_FIELD)
        return FALSE;
    *process = (QnProcess){
        .pid = pid,
        .parent = (pid_t)g_ascii_strtoll(fields[PARENT_FIELD], NULL, 10),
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
            qn_process_read((pid_t)g_ascii_strtoll(name, NULL, 10), &process) && !process.ended)
            g_array_append_val(processes, process);
    }
    return processes;
}

static void add_descendants(const GArray *all, pid_t root, GArray *found)
{
    const guint first = found->len;
    for (guint next = 0; next <= found->len - first && next <= all->len; next++) {
        const pid_t parent = next ? g_array_index(found, QnProcess, first + next - 1).pid : root;
        for (guint i = 0; i < all->len; i++) {
            if (g_array_index(all, QnProcess, i).parent == parent)
                g_array_append_val(found, g_array_index(all, QnProcess, i));
        }
    }
}

GArray *qn_process_descendants(pid_t root)
{
    g_autoptr(GArray) all = living_processes();
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnProcess));
    add_descendants(all, root, found);
    return found;
}

/* One may start another just before it is killed, so this goes on until none is new. */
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
            const pid_t pid = g_array_index(found, QnProcess, i).pid;
            if (pid != getpid() && kill(pid, SIGKILL) == 0)
                any |= g_hash_table_add(killed, GINT_TO_POINTER(pid));
        }
    }
}

/* A copy of the folder has the same tokens, but must not end this one's programs. */
char *qn_process_mark(const QnFolder *folder, const char *token)
{
    struct stat info = {0};
    stat(folder->state_path, &info);
    return g_strdup_printf("QUERN_JOB_MARK=%s-%jx", token, (uintmax_t)info.st_ino);
}

static gboolean has_mark(const QnProcess *process, const void *mark)
{
    gsize size = 0;
    g_autofree char *environment = qn_process_file(process->pid, "environ", &size);
    return environment && memmem(environment, size, mark, strlen(mark) + 1);
}

void qn_process_kill_marked(const QnFolder *folder, const char *token)
{
    g_autofree char *mark = qn_process_mark(folder, token);
    qn_process_kill_all(has_mark, mark);
}

uint64_t qn_process_oom_kills(void)
{
    static const char key[] = "\noom_kill ";
    g_autofree char *text = NULL;
    const char *line =
        g_file_get_contents("/proc/vmstat", &text, NULL, NULL) ? strstr(text, key) : NULL;
    return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) : 0;
}

/* This process's own family */

void qn_process_follow_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

gboolean qn_process_reap(pid_t child, int *status)
{
    gboolean ended = FALSE;
    int any = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &any, WNOHANG)) > 0;) {
        ended |= pid == child;
        *status = pid == child ? any : *status;
    }
    return ended;
}

static void signal_family(int signal)
{
    g_autoptr(GArray) family = qn_process_descendants(getpid());
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, QnProcess, i).pid, signal);
}

static gboolean has_children(void)
{
    qn_process_reap(0, &(int){0});
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void qn_process_end_family(gboolean (*pause)(void *user), void *user)
{
    if (!has_children())
        return;
    signal_family(SIGTERM);
    signal_family(SIGCONT);
    for (const double start_s = qn_now_s(); has_children();) {
        if (!pause(user) || qn_now_s() - start_s > TERM_S)
            signal_family(SIGKILL);
    }
}

int64_t qn_process_job_id(void)
{
    const char *id = g_getenv("QUERN_JOB");
    return id ? g_ascii_strtoll(id, NULL, 10) : 0;
}

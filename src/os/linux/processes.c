/* processes.c: what /proc says of processes, and the ending of them. */
#include <signal.h>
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

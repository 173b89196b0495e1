/* host.c: the host's cores, memory and libraries. */
#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/os.h"

/* Loops ask often, so the limit is read once. Threads that race to read it get the same value. */
static uint64_t within_group(uint64_t value, QnGroupLimit kind)
{
    static _Atomic uint64_t limits[QN_GROUP_CORES + 1];
    if (limits[kind] == 0)
        limits[kind] = qn_group_limit(kind);
    return MIN(value, limits[kind]);
}

size_t qn_usable_cores(void)
{
    cpu_set_t cores;
    const gboolean is_known = sched_getaffinity(0, sizeof cores, &cores) == 0;
    return within_group(is_known ? (size_t)CPU_COUNT(&cores) : g_get_num_processors(),
                        QN_GROUP_CORES);
}

gboolean qn_host_is_overloaded(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/loadavg", &text, NULL, NULL))
        return FALSE;
    g_auto(GStrv) fields = g_strsplit(text, " ", -1);
    const guint64 runnable = g_strv_length(fields) > 3 ? g_ascii_strtoull(fields[3], NULL, 10) : 0;
    return runnable > g_get_num_processors() + 1; /* One of them is this thread. */
}

uint64_t qn_host_memory_bytes(void)
{
    return within_group((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                        QN_GROUP_MEMORY);
}

void qn_memory_expect_use(void *block, size_t bytes)
{
    const size_t large = 2 << 20;
    const size_t skipped = -(uintptr_t)block % large;
    if (bytes >= skipped + large)
        madvise((char *)block + skipped, (bytes - skipped) / large * large, MADV_HUGEPAGE);
}

uint64_t qn_host_oom_kills(void)
{
    static const char key[] = "\noom_kill ";
    g_autofree char *text = NULL;
    const char *line =
        g_file_get_contents("/proc/vmstat", &text, NULL, NULL) ? strstr(text, key) : NULL;
    return line ? g_ascii_strtoull(line + strlen(key), NULL, 10) : 0;
}

/* How far this process's time namespace has set the monotonic clock forward. The file's first line
 * is the clock's name, seconds and nanoseconds. */
static int64_t read_clock_offset_us(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL);
    char *rest = text ? strchr(text, ' ') : NULL;
    if (!rest)
        return 0;
    const int64_t seconds = g_ascii_strtoll(rest, &rest, 10);
    return seconds * G_USEC_PER_SEC + g_ascii_strtoll(rest, NULL, 10) / 1000;
}

int64_t qn_host_clock_us(void)
{
    static _Atomic int64_t offset_us = INT64_MIN; /* It cannot change, so it is read once. */
    if (offset_us == INT64_MIN)
        offset_us = read_clock_offset_us();
    return g_get_monotonic_time() - offset_us;
}

char *qn_host_architecture(void)
{
    struct utsname system = {0};
    uname(&system);
    return g_strdup(system.machine);
}

static void *load(const char *name, int scope, char **reason)
{
    void *library = dlopen(name, RTLD_LAZY | scope);
    if (!library && reason)
        *reason = g_strdup(dlerror());
    return library;
}

void *qn_library_open(const char *name, char **reason)
{
    return load(name, RTLD_LOCAL, reason);
}

void *qn_library_function(void *library, const char *name)
{
    return dlsym(library, name);
}

void *qn_library_link(const char *name, char **reason)
{
    return load(name, RTLD_GLOBAL, reason);
}

void *qn_library_linked_function(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

#include "base/machine.h"

#include <sched.h>
#include <unistd.h>

size_t qn_usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : g_get_num_processors();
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
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

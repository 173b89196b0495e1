/* cgroup.c: the limits of this process's control group, in either version of cgroups. */
#include "os/os.h"

#define CGROUPS "/sys/fs/cgroup"

static const struct {
    const char *controller, *file, *older_file;
} FILES[] = {
    [QN_GROUP_MEMORY] = {"memory", "memory.max", "memory.limit_in_bytes"},
    [QN_GROUP_TASKS] = {"pids", "pids.max", "pids.max"},
    [QN_GROUP_CORES] = {"cpu", "cpu.max", "cpu.cfs_quota_us"},
};

/* The number that a file starts with, and any number after it. A file with no limit has "max" or
 * -1.
 */
static uint64_t read_number(const char *folder, const char *file, uint64_t *second)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !g_ascii_isdigit(*text))
        return UINT64_MAX;
    char *rest = NULL;
    const uint64_t first = g_ascii_strtoull(text, &rest, 10);
    *second = g_ascii_strtoull(rest, NULL, 10);
    return first;
}

/* Cores are a quota of time in each period. The older version has the period in a file of its own.
 */
static uint64_t limit_in(const char *folder, QnGroupLimit kind, gboolean is_older)
{
    uint64_t period = 0;
    const uint64_t limit =
        read_number(folder, is_older ? FILES[kind].older_file : FILES[kind].file, &period);
    if (kind != QN_GROUP_CORES || limit == UINT64_MAX)
        return limit;
    period = is_older ? read_number(folder, "cpu.cfs_period_us", &period) : period;
    return period > 0 && period < UINT64_MAX ? (MAX(limit, 1) - 1) / period + 1 : UINT64_MAX;
}

/* The lowest limit of the group and its parents. */
static uint64_t lowest_in(char *group, QnGroupLimit kind, gboolean is_older)
{
    uint64_t lowest = UINT64_MAX;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        g_autofree char *folder =
            g_build_filename(CGROUPS, is_older ? FILES[kind].controller : "", group, NULL);
        const uint64_t limit = limit_in(folder, kind, is_older);
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

uint64_t qn_group_limit(QnGroupLimit kind)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(
        g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
    uint64_t lowest = UINT64_MAX;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        const gboolean is_older = *controllers != NULL;
        if (is_older && !g_strv_contains((const char *const *)controllers, FILES[kind].controller))
            continue;
        const uint64_t limit = lowest_in(fields[2], kind, is_older);
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

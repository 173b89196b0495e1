/* limits.c: rlimits, and the limits of the process's cgroups. */
#include <inttypes.h>
#include <sys/resource.h>

#include "base/units.h"
#include "doctor/surroundings.h"
#include "os/os.h"

#define CGROUPS "/sys/fs/cgroup"

static const uint64_t NO_LIMIT = UINT64_C(1) << 60; /* Or anything above. */

static const struct {
    int resource;
    const char *name, *setting;
    char flag; /* Of ulimit. */
    gboolean is_size;
    uint64_t least;
    const char *why;
} RLIMITS[] = {
    {RLIMIT_AS, "address space", "LimitAS", 'v', TRUE, QN_LEAST_ADDRESS_SPACE,
     "NVIDIA's driver maps 13 GiB, and others map all that they allocate"},
    {RLIMIT_DATA, "data", "LimitDATA", 'd', TRUE, QN_LEAST_MEMORY,
     "a kernel's compiler needs more"},
    {RLIMIT_FSIZE, "file size", "LimitFSIZE", 'f', TRUE, 16 << 20,
     "compilers and checkpoints write more"},
    {RLIMIT_NPROC, "processes", "LimitNPROC", 'u', FALSE, QN_LEAST_TASKS,
     "a driver starts many threads"},
    {RLIMIT_NOFILE, "open files", "LimitNOFILE", 'n', FALSE, 32, "a driver opens many"},
    {RLIMIT_MEMLOCK, "locked memory", "LimitMEMLOCK", 'l', TRUE, 0, NULL},
};

static QnFigure figure_of(uint64_t limit, gboolean is_size)
{
    QnFigure figure = {"unlimited"};
    if (limit < NO_LIMIT && !is_size)
        g_snprintf(figure.text, sizeof figure.text, "%" PRIu64, limit);
    return limit < NO_LIMIT && is_size ? qn_format_size(limit) : figure;
}

static void examine_rlimits(QnFindings *findings)
{
    g_autoptr(GString) all = g_string_new(NULL);
    const guint before = findings->list->len;
    for (size_t i = 0; i < G_N_ELEMENTS(RLIMITS); i++) {
        struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(RLIMITS[i].resource, &limit);
        const QnFigure figure = figure_of(limit.rlim_cur, RLIMITS[i].is_size);
        qn_findings_note(findings, RLIMITS[i].setting, "%s", figure.text);
        if (limit.rlim_cur < NO_LIMIT)
            g_string_append_printf(all, "%s%s %s", all->len ? ", " : "", RLIMITS[i].name,
                                   figure.text);
        /* A larger card may need more address space than was measured. */
        const gboolean is_low = limit.rlim_cur < RLIMITS[i].least;
        if (!is_low && (RLIMITS[i].resource != RLIMIT_AS || limit.rlim_cur >= NO_LIMIT))
            continue;
        QnFinding *finding =
            qn_find(findings, "rlimits", is_low ? QN_FINDING_WARNING : QN_FINDING_OK,
                    "the limit on %s (ulimit -%c, %s=) is %s; %s", RLIMITS[i].name, RLIMITS[i].flag,
                    RLIMITS[i].setting, figure.text, RLIMITS[i].why);
        qn_finding_explains(finding, is_low ? QN_BY_ANY : QN_BY_NVIDIA, QN_IN_ANY);
        qn_finding_cure(finding,
                        limit.rlim_max > limit.rlim_cur
                            ? "ulimit -S -%c hard  # for a service, remove %s="
                            : "grep -r . /etc/security/limits.*  # remove what sets ulimit -%c; "
                              "for a service, %s=",
                        RLIMITS[i].flag, RLIMITS[i].setting);
    }
    if (findings->list->len == before)
        qn_find(findings, "rlimits", QN_FINDING_OK, "%s", all->len ? all->str : "none is set");
}

/* The lowest from that group up. */
static uint64_t lowest_in(const char *mount, const char *group, const char *file)
{
    uint64_t lowest = UINT64_MAX;
    g_autofree char *below = g_strdup(group);
    for (char *slash = below + strlen(below); slash; slash = strrchr(below, '/')) {
        *slash = '\0';
        g_autofree char *path = g_strconcat(mount, below, "/", file, NULL);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text))
            lowest = MIN(lowest, g_ascii_strtoull(text, NULL, 10));
    }
    return lowest;
}

/* In either version of cgroups. */
static uint64_t cgroup_limit(const char *controller, const char *file, const char *older_file)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(
        g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
    g_autofree char *older = g_build_filename(CGROUPS, controller, NULL);
    uint64_t lowest = UINT64_MAX;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (!*fields[1] || g_str_equal(fields[1], controller)))
            lowest = MIN(lowest, lowest_in(*fields[1] ? older : CGROUPS, fields[2],
                                           *fields[1] ? older_file : file));
    }
    return lowest;
}

static void examine_cgroup(QnFindings *findings)
{
    const uint64_t memory = cgroup_limit("memory", "memory.max", "memory.limit_in_bytes");
    const uint64_t tasks = cgroup_limit("pids", "pids.max", "pids.max");
    qn_findings_note(findings, "MemoryMax", "%s", figure_of(memory, TRUE).text);
    qn_findings_note(findings, "TasksMax", "%s", figure_of(tasks, FALSE).text);
    qn_findings_note(findings, "cores", "%zu", qn_usable_cores());
    const char *low = memory < QN_LEAST_MEMORY ? "MemoryMax"
                      : tasks < QN_LEAST_TASKS ? "TasksMax"
                                               : NULL;
    QnFinding *finding =
        qn_find(findings, "cgroup", low ? QN_FINDING_WARNING : QN_FINDING_OK,
                "memory %s, tasks %s%s", figure_of(memory, TRUE).text, figure_of(tasks, FALSE).text,
                low ? "; a driver and its compiler need 512 MiB and 32 threads" : "");
    if (low)
        qn_finding_cure(qn_finding_explains(finding, QN_BY_ANY, QN_IN_ANY),
                        "sudo systemctl set-property NAME.service %s=infinity  # or raise the "
                        "container's limit",
                        low);
}

void qn_examine_limits(QnFindings *findings)
{
    examine_rlimits(findings);
    examine_cgroup(findings);
}

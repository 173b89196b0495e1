#include "doctor/host.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/units.h"

enum {
    LEAST_FREE_BYTES = 16 << 20,
};

static const char *const VARIABLES[] = {
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
    "HSA_OVERRIDE_GFX_VERSION",
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "OPENCL_LAYERS",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "HOME",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "POCL_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "QUERN_CACHE_DIR",
    "QUERN_LEDGER_DIR",
    "QUERN_VISIBLE_DEVICES",
    "QUERN_VRAM_BUDGET",
};

void qn_examine_identity(QnFindings *findings)
{
    const int count = MAX(getgroups(0, NULL), 0);
    g_autofree gid_t *groups = g_new0(gid_t, count + 1);
    g_autofree char *user = qn_user_name(geteuid());
    g_autofree char *first = qn_group_name(getegid());
    g_autoptr(GString) names = g_string_new(first);
    for (int i = 0, filled = getgroups(count, groups); i < filled; i++) {
        g_autofree char *name = qn_group_name(groups[i]);
        if (groups[i] != getegid())
            g_string_append_printf(names, " %s", name);
    }
    qn_findings_note(findings, "user", "%s", user);
    qn_findings_note(findings, "groups", "%s", names->str);
    qn_find(findings, "user", QN_FINDING_OK, "%s, in the groups %s", user, names->str);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++) {
        if (g_getenv(VARIABLES[i]))
            qn_findings_note(findings, VARIABLES[i], "%s", g_getenv(VARIABLES[i]));
    }
}

/* Folders */

/* A folder that a driver would create is judged by its nearest parent that exists. */
static char *nearest_folder(const char *path)
{
    char *place = g_canonicalize_filename(path, NULL);
    while (access(place, F_OK) != 0 && errno == ENOENT) {
        g_autofree char *below = place;
        place = g_path_get_dirname(below);
    }
    return place;
}

/* Why nothing can be written there, or NULL. Nothing is written to find out. */
static char *obstacle_in(const char *path, gboolean may_be_made)
{
    g_autofree char *place = may_be_made ? nearest_folder(path) : g_strdup(path);
    g_autofree char *inside = g_build_filename(place, ".", NULL);
    if (access(inside, W_OK | X_OK) != 0)
        return g_str_equal(place, path) ? g_strdup(g_strerror(errno))
                                        : g_strdup_printf("%s: %s", place, g_strerror(errno));
    const uint64_t room = qn_disk_free_bytes(place);
    return room < LEAST_FREE_BYTES
               ? g_strdup_printf("only %s is free there", qn_format_size(room).text)
               : NULL;
}

static QnFinding *examine_folder(QnFindings *findings, const char *check, const char *path,
                                 gboolean may_be_made, const char *use)
{
    g_autofree char *obstacle = obstacle_in(path, may_be_made);
    qn_findings_note(findings, check, "%s, %s", path, obstacle ? "not writable" : "writable");
    return obstacle ? qn_find(findings, check, QN_FINDING_WARNING, "%s is not writable (%s); %s",
                              path, obstacle, use)
                    : qn_find(findings, check, QN_FINDING_OK, "%s is writable", path);
}

static const char *variable_or(const char *name, const char *otherwise)
{
    return g_getenv(name) && *g_getenv(name) ? g_getenv(name) : otherwise;
}

static void examine_temporary(QnFindings *findings)
{
    QnFinding *finding = examine_folder(findings, "tmp", variable_or("TMPDIR", "/tmp"), FALSE,
                                        "ROCm and other drivers compile there");
    if (!finding->status)
        return;
    qn_finding_explains(finding, QN_BY_ANY & ~QN_BY_NVIDIA, QN_IN_WORKING);
    g_autofree char *usual = obstacle_in("/tmp", FALSE);
    qn_finding_cure(finding, usual ? "export TMPDIR=$PWD  # for a service, add ReadWritePaths=/tmp "
                                     "/var/tmp: quern doctor --unit NAME"
                                   : "unset TMPDIR");
}

/* The folder of PoCL's cache, by PoCL's own rule, which does not read the password file. */
static char *pocl_cache(void)
{
    if (variable_or("POCL_CACHE_DIR", NULL))
        return g_strdup(g_getenv("POCL_CACHE_DIR"));
    if (variable_or("XDG_CACHE_HOME", NULL))
        return g_build_filename(g_getenv("XDG_CACHE_HOME"), "pocl", NULL);
    return variable_or("HOME", NULL) ? g_build_filename(g_getenv("HOME"), ".cache", "pocl", NULL)
                                     : g_strdup("/tmp/pocl");
}

static gboolean forbids_programs(const char *path)
{
    g_autofree char *place = nearest_folder(path);
    struct statvfs mount;
    return statvfs(place, &mount) == 0 && mount.f_flag & ST_NOEXEC;
}

/* One finding for all caches, which mostly share a cause. */
static void examine_caches(QnFindings *findings, const QnRuntime *rt, unsigned makers)
{
    g_autofree char *pocl = makers & QN_BY_POCL ? pocl_cache() : NULL;
    g_autofree char *obstacle = pocl ? obstacle_in(pocl, TRUE) : NULL;
    const gboolean is_pocls = obstacle || (pocl && forbids_programs(pocl));
    const char *own = is_pocls ? "POCL_CACHE_DIR" : "QUERN_CACHE_DIR";
    QnFinding *finding = NULL;
    if (is_pocls && !obstacle)
        finding = qn_find(findings, "cache", QN_FINDING_WARNING,
                          "%s is mounted noexec, and PoCL runs its kernels from there", pocl);
    else if (is_pocls)
        finding = examine_folder(findings, "cache", pocl, TRUE, "PoCL does not start without it");
    else if (rt->cache_dir)
        finding = examine_folder(findings, "cache", rt->cache_dir, TRUE,
                                 "kernels are then compiled and timed at every start");
    if (!finding)
        return;
    qn_finding_explains(finding, is_pocls ? QN_BY_POCL : 0, QN_IN_LISTING | QN_IN_WORKING);
    qn_finding_cure(
        finding,
        "export %s=/var/tmp/cache-$(id -un)  # or give the user a home folder that it may write to",
        variable_or(own, NULL) ? own : "XDG_CACHE_HOME");
}

void qn_examine_folders(QnFindings *findings, const QnRuntime *rt, unsigned makers)
{
    examine_temporary(findings);
    examine_caches(findings, rt, makers);
    if (!rt->ledger_dir)
        return;
    const gboolean is_open = access(rt->ledger_dir, W_OK | X_OK) == 0;
    qn_finding_cure(qn_find(findings, "ledger", is_open ? QN_FINDING_OK : QN_FINDING_WARNING,
                            is_open ? "%s is writable"
                                    : "%s is not writable, so quern's jobs that start together may "
                                      "overfill a card; other programs do not mind",
                            rt->ledger_dir),
                    "export QUERN_LEDGER_DIR=/var/tmp/quern-ledger  # the same for all jobs");
}

/* Limits */

static const uint64_t NO_LIMIT = UINT64_C(1) << 60; /* A limit this high counts as none. */

static const struct {
    int resource;
    const char *name, *setting;
    char flag; /* The flag of ulimit. */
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

static void examine_cgroup(QnFindings *findings)
{
    const uint64_t memory = qn_group_limit(QN_GROUP_MEMORY);
    const uint64_t tasks = qn_group_limit(QN_GROUP_TASKS);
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

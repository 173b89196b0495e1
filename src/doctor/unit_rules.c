/* unit_rules.c: the settings of a service that break OpenCL, and the drop-ins that mend them. */
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/units.h"
#include "doctor/doctor.h"
#include "doctor/host.h"
#include "doctor/unit.h"
#include "io/display.h"

#define GPU_DEVICES "DeviceAllow=char-drm rw\nDeviceAllow=char-kfd rw\nDeviceAllow=char-nvidia* rw"

typedef struct {
    const QnUnit *unit;
    QnFindings *findings;
    GArray *gpus;
} Review;

static void fault(const Review *review, const char *check, QnFindingStatus status,
                  const char *settings, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Adds a finding whose cure is a drop-in with the lines of `settings`. */
static void fault(const Review *review, const char *check, QnFindingStatus status,
                  const char *settings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *name = qn_shell_word(review->unit->name);
    g_autoptr(GString) words = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(settings, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *quoted = qn_shell_word(*line);
        g_string_append_printf(words, " %s", quoted);
    }
    qn_finding_cure(
        qn_find(review->findings, check, status, "%s", detail),
        "sudo mkdir -p /etc/systemd/system/%s.d\n"
        "printf '%%s\\n' '[Service]'%s | sudo tee /etc/systemd/system/%s.d/zz-opencl-%s.conf\n"
        "sudo systemctl daemon-reload && sudo systemctl restart %s",
        name, words->str, name, check, name);
}

/* The file system */

typedef struct {
    char *path; /* With its links followed. */
    size_t depth;
    char *culprit; /* The setting that closes the path; NULL while the path is writable. */
} Place;

/* The setting with the longest path decides. Of two equal paths, the later decides. */
static void apply(Place *place, const char *path, const char *culprit)
{
    g_autofree char *real = qn_path_absolute(path);
    const size_t depth = g_str_equal(real, "/") ? 0 : strlen(real);
    if (strncmp(place->path, real, depth) != 0 ||
        (place->path[depth] && place->path[depth] != '/') || depth < place->depth)
        return;
    g_free(place->culprit);
    *place = (Place){place->path, depth, g_strdup(culprit)};
}

static void apply_list(const QnUnit *unit, Place *place, const char *key, const char *base,
                       gboolean is_writable)
{
    g_auto(GStrv) words = qn_unit_words(unit, key);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word + strspn(*word, "-+"), ":", 3);
        const gboolean has_target = parts[0] && parts[1] && *parts[1] == '/';
        g_autofree char *path = g_build_filename(base, parts[has_target ? 1 : 0], NULL);
        g_autofree char *setting = g_strdup_printf("%s=%s", key, *word);
        if (parts[0])
            apply(place, path, is_writable && !strstr(*word, ":ro") ? NULL : setting);
    }
}

/* The setting that keeps the service from writing there, or NULL. */
static char *what_closes(const QnUnit *unit, const char *path)
{
    g_autofree char *real = qn_path_absolute(path);
    Place place = {real, 0, NULL};
    const gboolean is_dynamic = qn_unit_is_on(unit, "DynamicUser");
    if (is_dynamic || g_str_equal(qn_unit_text(unit, "ProtectSystem"), "strict"))
        apply(&place, "/", is_dynamic ? "DynamicUser=yes" : "ProtectSystem=strict");
    apply(&place, "/dev", NULL); /* ProtectSystem= spares it. */
    g_autofree char *of_home =
        is_dynamic ? g_strdup("DynamicUser=yes")
                   : g_strconcat("ProtectHome=", qn_unit_text(unit, "ProtectHome"), NULL);
    static const char *const homes[] = {"/home", "/root", "/run/user"};
    for (size_t i = 0;
         (is_dynamic || qn_unit_is_on(unit, "ProtectHome")) && i < G_N_ELEMENTS(homes); i++)
        apply(&place, homes[i], of_home);
    static const char *const temporary[] = {"/tmp", "/var/tmp"};
    for (size_t i = 0;
         (is_dynamic || qn_unit_is_on(unit, "PrivateTmp")) && i < G_N_ELEMENTS(temporary); i++)
        apply(&place, temporary[i], NULL);
    static const char *const opening[][2] = {
        {"ReadWritePaths", "/"},          {"BindPaths", "/"},
        {"TemporaryFileSystem", "/"},     {"StateDirectory", "/var/lib"},
        {"CacheDirectory", "/var/cache"}, {"LogsDirectory", "/var/log"},
        {"RuntimeDirectory", "/run"}};
    for (size_t i = 0; i < G_N_ELEMENTS(opening); i++)
        apply_list(unit, &place, opening[i][0], opening[i][1], TRUE);
    apply_list(unit, &place, "ReadOnlyPaths", "/", FALSE);
    apply_list(unit, &place, "InaccessiblePaths", "/", FALSE);
    return place.culprit;
}

/* A list can only be emptied whole, so the cure repeats the list's other words. */
static char *list_without(const QnUnit *unit, const char *setting)
{
    g_autofree char *key = g_strndup(setting, strcspn(setting, "="));
    g_auto(GStrv) words = qn_unit_words(unit, key);
    GString *lines = g_string_new(NULL);
    g_string_printf(lines, "%s=", key);
    for (char **word = words; *word; word++) {
        if (!g_str_equal(*word, setting + strlen(key) + 1))
            g_string_append_printf(lines, "\n%s=%s", key, *word);
    }
    return g_string_free(lines, FALSE);
}

static void review_temporary(const Review *review)
{
    g_autofree char *folder = qn_unit_variable(review->unit, "TMPDIR");
    g_autofree char *culprit = what_closes(review->unit, folder ? folder : "/tmp");
    if (!culprit)
        return;
    /* PrivateTmp= would also do, but it hides the X server, by which BOINC sees an idle host. */
    g_autofree char *cure =
        strstr(culprit, "/tmp") ? list_without(review->unit, culprit) : g_strdup("");
    g_autofree char *settings = g_strconcat(
        cure, *cure ? "\n" : "", "ReadWritePaths=", folder ? folder : "/tmp /var/tmp", NULL);
    fault(review, "tmp", QN_FINDING_FAILED, settings,
          "%s leaves it without a writable %s. ROCm's compiler needs one, and clCreateCommandQueue "
          "then fails with -6",
          culprit, folder ? folder : "/tmp");
}

/* With no User=, systemd sets no HOME, and drivers fall back on /tmp. */
static char *cache_of(const QnUnit *unit)
{
    char *folder = qn_unit_variable(unit, "XDG_CACHE_HOME");
    folder = folder ? folder : qn_unit_variable(unit, "HOME");
    const struct passwd *user = getpwnam(qn_unit_text(unit, "User"));
    return folder ? folder
                  : g_strdup(qn_unit_is_on(unit, "DynamicUser") ? "/"
                             : user                             ? user->pw_dir
                                                                : NULL);
}

static void review_cache(const Review *review)
{
    g_autofree char *folder = cache_of(review->unit);
    g_autofree char *culprit = folder ? what_closes(review->unit, folder) : NULL;
    if (culprit || g_strcmp0(folder, "/nonexistent") == 0)
        fault(review, "cache", QN_FINDING_WARNING,
              "CacheDirectory=opencl-%p\nEnvironment=XDG_CACHE_HOME=%C/opencl-%p",
              "%s leaves it without a writable home, %s. PoCL then offers no device, and other "
              "drivers compile anew at each start",
              culprit ? culprit : "Its user's entry", folder);
}

static void review_paths(const Review *review)
{
    static const char *const needed[] = {
        "/etc/OpenCL/vendors", "/sys/devices", "/dev/dri", "/dev/kfd",
        "/dev/nvidiactl",      "/proc/driver"};
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        g_autofree char *culprit = what_closes(review->unit, needed[i]);
        if (!culprit || !g_str_has_prefix(culprit, "InaccessiblePaths"))
            continue;
        g_autofree char *settings = list_without(review->unit, culprit);
        fault(review, "paths", QN_FINDING_FAILED, settings, "%s hides %s, which OpenCL needs",
              culprit, needed[i]);
        break;
    }
    g_autofree char *own = qn_unit_variable(review->unit, "QUERN_LEDGER_DIR");
    g_autofree char *culprit = what_closes(review->unit, qn_folder_of_all_users());
    g_autofree char *cure = culprit ? list_without(review->unit, culprit) : NULL;
    if (culprit && !own &&
        g_regex_match_simple("(^|/)quern ", qn_unit_text(review->unit, "ExecStart"), G_REGEX_RAW,
                             0))
        fault(review, "ledger", QN_FINDING_WARNING, cure,
              "%s keeps quern from its ledger in %s, so jobs may overfill a card", culprit,
              qn_folder_of_all_users());
}

/* Devices */

/* A node is allowed by its path, or by its group in /proc/devices, which has had several names. */
static gboolean allows_node(const QnUnit *unit, const char *node)
{
    const char *name = strrchr(node, '/') + 1;
    const gboolean is_card =
        g_str_has_prefix(name, "nvidia") && g_ascii_isdigit(name[strlen("nvidia")]);
    g_autofree char *group = g_strconcat("char-",
                                         g_str_has_prefix(name, "renderD") ? "drm"
                                         : is_card                         ? "nvidia"
                                                                           : name,
                                         NULL);
    const GPtrArray *values = qn_unit_values(unit, "DeviceAllow");
    for (guint i = 0; values && i < values->len; i++) {
        const char *value = values->pdata[i];
        g_autofree char *pattern = g_strndup(value, strcspn(value, " "));
        const gboolean is_frontend =
            (is_card || g_str_equal(name, "nvidiactl")) &&
            g_strv_contains((const char *const[]){"char-nvidia-frontend", "char-nvidia",
                                                  "char-nvidiactl", NULL},
                            pattern);
        if ((g_str_equal(pattern, node) || g_pattern_match_simple(pattern, group) || is_frontend) &&
            (!value[strlen(pattern)] || strchr(value + strlen(pattern), 'w')))
            return TRUE;
    }
    return FALSE;
}

static char *first_denied(const QnUnit *unit, const QnGpu *gpu)
{
    g_auto(GStrv) nodes =
        qn_gpu_nodes(gpu, g_file_test("/dev/kfd", G_FILE_TEST_EXISTS) ? QN_BY_ROCM : 0);
    char **node = nodes;
    while (*node && allows_node(unit, *node))
        node++;
    return g_strdup(*node);
}

/* With no GPU here, it will do if the service may open the nodes of any one kind of GPU. */
static char *denied_node(const Review *review)
{
    char *denied = NULL;
    for (guint i = 0; i < review->gpus->len && !denied; i++)
        denied = first_denied(review->unit, &g_array_index(review->gpus, QnGpu, i));
    if (review->gpus->len > 0)
        return denied;
    g_autofree char *of_nvidia =
        first_denied(review->unit, &(QnGpu){.pci = "", .makers = QN_BY_NVIDIA});
    return of_nvidia ? first_denied(review->unit, &(QnGpu){.pci = "", .makers = QN_BY_MESA}) : NULL;
}

static void review_devices(const Review *review)
{
    const QnUnit *unit = review->unit;
    const char *policy = qn_unit_text(unit, "DevicePolicy");
    const char *allowed = qn_unit_text(unit, "DeviceAllow");
    const gboolean is_closed = g_str_equal(policy, "closed") || g_str_equal(policy, "strict");
    const gboolean is_clocks = qn_unit_is_on(unit, "ProtectClock") && !is_closed &&
                               (!*allowed || g_str_has_prefix(allowed, "char-rtc"));
    g_autofree char *denied = is_closed || is_clocks || *allowed ? denied_node(review) : NULL;
    if (qn_unit_is_on(unit, "PrivateDevices"))
        fault(review, "devices", QN_FINDING_FAILED,
              "PrivateDevices=no\nDevicePolicy=closed\n" GPU_DEVICES,
              "PrivateDevices=yes gives it a /dev with no GPU in it");
    /* Late releases of systemd 252 imply no list; `systemctl show` tells if this one does. */
    else if (denied && is_clocks && (*allowed || !qn_unit_values(unit, "LoadState")))
        fault(review, "devices", *allowed ? QN_FINDING_FAILED : QN_FINDING_WARNING,
              "ProtectClock=no",
              "ProtectClock=yes implies a DeviceAllow= list%s, and that lacks the GPU's nodes, "
              "such as %s",
              *allowed ? "" : " in some releases of systemd", denied);
    else if (denied && !is_clocks)
        fault(review, "devices", QN_FINDING_FAILED, GPU_DEVICES,
              "%s=%s denies it the GPU's nodes, such as %s",
              is_closed ? "DevicePolicy" : "DeviceAllow", is_closed ? policy : allowed, denied);
}

static gboolean has_group(const QnUnit *unit, gid_t number)
{
    const char *name = qn_unit_text(unit, "User");
    const struct passwd *user = getpwnam(name);
    if (user && (user->pw_uid == 0 || user->pw_gid == number))
        return TRUE;
    g_auto(GStrv) groups = qn_unit_words(unit, "SupplementaryGroups");
    g_autofree char *group = qn_group_name(number);
    const struct group *entry = getgrgid(number);
    return (!*name && !qn_unit_is_on(unit, "DynamicUser")) ||
           g_str_equal(qn_unit_text(unit, "Group"), group) ||
           g_strv_contains((const char *const *)groups, group) ||
           (entry && g_strv_contains((const char *const *)entry->gr_mem, name));
}

static gboolean review_node(const Review *review, const char *node)
{
    const QnUnit *unit = review->unit;
    struct stat file;
    if (stat(node, &file) != 0) {
        if (!g_str_equal(node, "/dev/nvidia-uvm") || !qn_unit_is_on(unit, "NoNewPrivileges") ||
            strstr(qn_unit_text(unit, "ExecStartPre"), "nvidia") ||
            strstr(qn_unit_text(unit, "Wants"), "nvidia"))
            return TRUE;
        fault(
            review, "nodes", QN_FINDING_FAILED,
            "ExecStartPre=+/usr/bin/nvidia-smi -L\nExecStartPre=+/usr/bin/nvidia-modprobe -u -c 0",
            "%s is not there, and NoNewPrivileges=yes keeps the driver from making it", node);
        return FALSE;
    }
    if ((file.st_mode & 6) == 6 || has_group(unit, file.st_gid))
        return TRUE;
    g_autofree char *group = qn_group_name(file.st_gid);
    g_autofree char *settings = g_strconcat("SupplementaryGroups=", group, NULL);
    fault(review, "groups", QN_FINDING_FAILED, settings,
          "User=%s is not in the group %s, which %s belongs to", qn_unit_text(unit, "User"), group,
          node);
    return FALSE;
}

static void review_nodes(const Review *review)
{
    for (guint i = 0; i < review->gpus->len; i++) {
        g_auto(GStrv) nodes = qn_gpu_nodes(&g_array_index(review->gpus, QnGpu, i), QN_BY_ANY);
        for (char **node = nodes; *node; node++) {
            if (!review_node(review, *node))
                return;
        }
    }
}

/* The rest */

static void review_limits(const Review *review)
{
    static const struct {
        const char *key;
        uint64_t least;
        QnFindingStatus status;
        const char *why;
    } limits[] = {
        {"LimitAS", QN_LEAST_ADDRESS_SPACE, QN_FINDING_FAILED,
         "NVIDIA's driver maps 13 GiB, and else offers no platform. MemoryMax= is the way to limit "
         "RAM"},
        {"MemoryMax", QN_LEAST_MEMORY, QN_FINDING_WARNING,
         "a driver and its compiler need 512 MiB"},
        {"TasksMax", QN_LEAST_TASKS, QN_FINDING_WARNING, "a driver starts many threads"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *settings = g_strconcat(limits[i].key, "=infinity", NULL);
        const uint64_t limit = qn_unit_limit(review->unit, limits[i].key);
        if (limit < limits[i].least)
            fault(review, limits[i].key, limits[i].status, settings, "%s=%s is too little: %s",
                  limits[i].key,
                  limits[i].least > QN_LEAST_TASKS ? qn_format_size(limit).text
                                                   : qn_unit_text(review->unit, limits[i].key),
                  limits[i].why);
    }
}

static void review_sandbox(const Review *review)
{
    const QnUnit *unit = review->unit;
    if (g_str_equal(qn_unit_text(unit, "ProcSubset"), "pid"))
        fault(review, "proc", QN_FINDING_WARNING, "ProcSubset=all",
              "ProcSubset=pid hides /proc/driver and /proc/cpuinfo, which NVIDIA's driver and PoCL "
              "read");
    g_auto(GStrv) families = qn_unit_words(unit, "RestrictAddressFamilies");
    g_autofree char *list = g_strjoinv(" ", families);
    if (*list && (*list == '~') == (strstr(list, "AF_UNIX") != NULL))
        fault(review, "sockets", QN_FINDING_WARNING,
              *list == 'A' ? "RestrictAddressFamilies=AF_UNIX" : "RestrictAddressFamilies=",
              "RestrictAddressFamilies=%s leaves out AF_UNIX, which NVIDIA's driver uses", list);
    static const char *const hiding[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};
    for (size_t i = 0; i < G_N_ELEMENTS(hiding); i++) {
        g_autofree char *value = qn_unit_variable(unit, hiding[i]);
        g_autofree char *settings = g_strconcat("UnsetEnvironment=", hiding[i], NULL);
        g_auto(GStrv) unset = qn_unit_words(unit, "UnsetEnvironment");
        if (value && (!*value || *value == '-') &&
            !g_strv_contains((const char *const *)unset, hiding[i]))
            fault(review, hiding[i], QN_FINDING_WARNING, settings,
                  "Environment=%s=%s hides all of that driver's GPUs", hiding[i], value);
    }
}

/* The GPUs whose maker's driver is registered. If there are none, the GPUs that Mesa can serve. */
static GArray *gpus_in_use(void)
{
    g_auto(QnFindings) unheeded = qn_findings_new();
    g_autoptr(GPtrArray) drivers = qn_drivers_list(&unheeded);
    GArray *gpus = qn_gpus_list();
    unsigned registered = 0;
    unsigned present = 0;
    for (guint i = 0; i < drivers->len; i++)
        registered |= ((const QnDriver *)drivers->pdata[i])->maker;
    for (guint i = 0; i < gpus->len; i++)
        present |= g_array_index(gpus, QnGpu, i).makers;
    const unsigned makers =
        registered & present & ~QN_BY_MESA ? registered & ~QN_BY_MESA : registered;
    for (guint i = gpus->len; i-- > 0;) {
        if (!(g_array_index(gpus, QnGpu, i).makers & makers))
            g_array_remove_index(gpus, i);
    }
    return gpus;
}

gboolean qn_examine_unit(const QnExamination *how, const char *name, QnFindings *findings,
                         char **command, GError **error)
{
    g_autoptr(QnUnit) unit = qn_unit_read(how->rt, name, how->limit_s, error);
    if (!unit)
        return FALSE;
    g_autoptr(GArray) gpus = gpus_in_use();
    const Review review = {unit, findings, gpus};
    qn_find(findings, "unit", QN_FINDING_OK, "%s, from %s", unit->name, unit->source);
    review_temporary(&review);
    review_cache(&review);
    review_paths(&review);
    review_devices(&review);
    review_nodes(&review);
    review_limits(&review);
    review_sandbox(&review);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    *command = qn_unit_trial_command(unit, program ? program : "quern");
    return TRUE;
}

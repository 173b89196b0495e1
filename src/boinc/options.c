#include "boinc/options.h"

#include "base/error.h"
#include "base/number.h"
#include "boinc/data_dir.h"
#include "os/os.h"

#define ANY_GPU "GPU" /* The type, where no data folder gives one. */

const QnOption qn_client_options[] = {
    {"queue", "APP,APP,...", "BOINC's tasks, oldest first; also APP:cpu, APP:gpu or APP:PLAN_CLASS",
     QN_TEXT},
    {"cpus", "N", "the number of CPUs of BOINC's computer (default: this one's)",
     QN_COUNT(1, QN_MAX_BOINC_CPUS)},
    {"cpu-percent", "P", "BOINC's \"use at most P % of the CPUs\"", QN_PERCENT(0), .preset = "100"},
    {"gpus", "N", "the number of GPUs of BOINC's computer, all alike", QN_COUNT(0, QN_MAX_CARDS),
     .preset = "1"},
    {"ram", "SIZE", "the RAM that BOINC may use, such as 8G (default: 90 % of this computer's)",
     QN_SIZE},
    {"task-ram", "SIZE", "the RAM that each task needs (default: RAM is no limit)", QN_SIZE},
    {"exclude", "DEVICE[:APP]",
     "keep APP, or all apps, off the GPU of that number; may be repeated", QN_TEXT},
    {"boinc-dir", "DIR", "read the computer, tasks and settings from this BOINC data folder",
     QN_TEXT},
    {"project", "NAME",
     "with --boinc-dir: the project that FILE is for, by part of its name or URL", QN_TEXT},
    {0},
};

static const char *const CPU_APPS[] = {"hsgamma_FGRP5", "milkyway_nbody", "rosetta", "rosetta_beta",
                                       "mcm1",          "arp1",           NULL};

static const char *first_gpu_type(const QnClient *client)
{
    if (client->gpus->len > 0)
        return g_array_index(client->gpus, QnGpu, 0).type;
    for (guint i = 0; i < client->versions->len; i++) {
        const QnVersion *version = client->versions->pdata[i];
        if (version->gpu_type)
            return version->gpu_type;
    }
    return ANY_GPU;
}

static void read_cpus(QnClient *client, const QnArgs *args)
{
    client->cpus = (unsigned)qn_args_or(args, "cpus", client->cpus);
    if (!client->cpus) {
        client->cpus = g_get_num_processors();
        qn_client_assume(client, "The CPUs are this computer's; --cpus says otherwise.");
    }
    const gboolean has_percent = qn_args_has(args, "cpu-percent");
    if (!has_percent && !client->knows_all_apps)
        qn_client_assume(client, "BOINC may use all CPUs; --cpu-percent says otherwise.");
    client->cpu_percent = qn_args_or(args, "cpu-percent", client->cpu_percent);
    if (has_percent && client->cpu_percent == 0) {
        client->cpu_percent = 100;
        qn_client_assume(client, "0 % of the CPUs means no limit, as in BOINC.");
    }
}

static void read_gpus(QnClient *client, const QnArgs *args)
{
    if (qn_args_has(args, "gpus") || !client->knows_all_apps)
        qn_client_set_gpus(client, first_gpu_type(client), NULL, qn_args_count(args, "gpus"));
    if (!qn_args_has(args, "gpus") && !client->knows_all_apps)
        qn_client_assume(client, "There is one GPU; --gpus says otherwise.");
}

static void read_ram(QnClient *client, const QnArgs *args)
{
    const uint64_t task_ram = qn_args_size(args, "task-ram");
    if (qn_args_has(args, "ram")) {
        client->ram = qn_args_size(args, "ram");
        client->ram_in_use = 0;
    }
    for (guint i = 0; task_ram && i < client->tasks->len; i++)
        g_array_index(client->tasks, QnBoincTask, i).ram = task_ram;
    if (!task_ram && qn_args_get(args, "queue"))
        qn_client_assume(client,
                         "The tasks fit in RAM; --task-ram and --ram put that to the test.");
    if (task_ram && !client->ram) {
        client->ram = qn_host_memory_bytes() / 10 * 9;
        qn_client_assume(client,
                         "BOINC may use 90 % of this computer's RAM; --ram says otherwise.");
    }
}

static gboolean read_exclusions(QnClient *client, const QnArgs *args, GError **error)
{
    g_autoptr(GPtrArray) values = qn_args_get_all(args, "exclude");
    for (guint i = 0; i < values->len; i++) {
        g_auto(GStrv) parts = g_strsplit(values->pdata[i], ":", 2);
        uint64_t number = 0;
        if (!qn_parse_uint("--exclude's device", parts[0], 0, G_MAXINT, &number, error))
            return FALSE;
        const char *app = parts[1] && !g_str_equal(parts[1], "*") ? parts[1] : "";
        const QnExclusion exclusion = {.folder = "",
                                       .type = "",
                                       .app = qn_client_text(client, "%s", app),
                                       .number = (int)number};
        g_array_append_vals(client->exclusions, &exclusion, 1);
    }
    return TRUE;
}

/* The queue */

typedef struct {
    const char *app;
    const char *plan_class; /* Or NULL. */
    gboolean says_cpu, says_gpu;
} Wanted;

static gboolean parse_task(QnClient *client, const char *text, Wanted *wanted, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    gboolean ok = parts[0] && *g_strstrip(parts[0]);
    *wanted = (Wanted){.app = ok ? qn_client_text(client, "%s", parts[0]) : NULL};
    for (size_t i = 1; ok && parts[i]; i++) {
        if (g_ascii_strcasecmp(g_strstrip(parts[i]), "cpu") == 0)
            wanted->says_cpu = TRUE;
        else if (g_ascii_strcasecmp(parts[i], "gpu") == 0)
            wanted->says_gpu = TRUE;
        else if (wanted->plan_class)
            ok = FALSE;
        else
            wanted->plan_class = qn_client_text(client, "%s", parts[i]);
    }
    return (ok && !(wanted->says_cpu && wanted->says_gpu)) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--queue: '%s' is not a task; write APP, APP:cpu, APP:gpu, APP:PLAN_CLASS or "
                   "APP:PLAN_CLASS:cpu",
                   text);
}

static const QnVersion *invent_version(QnClient *client, const Wanted *wanted, GError **error)
{
    const gboolean on_gpu =
        wanted->says_gpu || (!wanted->says_cpu && !g_strv_contains(CPU_APPS, wanted->app));
    const QnVersion version = {.project = client->projects->pdata[0],
                               .app = wanted->app,
                               .plan_class = wanted->plan_class,
                               .gpu_type = on_gpu ? qn_client_text(client, ANY_GPU) : NULL,
                               .gpus = on_gpu ? 1 : 0,
                               .cpus = 1};
    for (guint i = 0; i < client->versions->len; i++) {
        const QnVersion *known = client->versions->pdata[i];
        if (g_str_equal(known->app, version.app) && known->gpus == version.gpus &&
            g_strcmp0(known->plan_class, version.plan_class) == 0)
            return known;
    }
    qn_client_assume(client,
                     qn_client_text(client, "%s takes %s1 CPU unless the file says otherwise%s.",
                                    version.app, on_gpu ? "1 GPU + " : "no GPU and ",
                                    version.plan_class ? ""
                                    : on_gpu ? ", and has a plan class: whichever the file names"
                                             : ", and has whichever plan class the file names"));
    if (!wanted->says_cpu && !wanted->says_gpu && !wanted->plan_class)
        qn_client_assume(client, "App names are spelt as in --queue, where APP:cpu, APP:gpu and "
                                 "APP:PLAN_CLASS say more.");
    return qn_client_add_version(client, &version, "--queue", error);
}

/* The last version that matches, and a GPU's version if there is a choice. */
static const QnVersion *find_version(const QnClient *client, const Wanted *wanted, GError **error)
{
    const QnVersion *best = NULL;
    for (guint i = 0; i < client->versions->len; i++) {
        const QnVersion *each = client->versions->pdata[i];
        if (g_str_equal(each->app, wanted->app) &&
            (!wanted->plan_class || g_str_equal(each->plan_class, wanted->plan_class)) &&
            !(each->gpu_type ? wanted->says_cpu : wanted->says_gpu) &&
            (!best || each->gpu_type || !best->gpu_type))
            best = each;
    }
    if (!best)
        qn_error_set(error, QN_ERROR_INPUT,
                     "--queue: the data folder has no such version of '%s'; use an <app_name> and "
                     "<plan_class> of its client_state.xml",
                     wanted->app);
    return best;
}

static gboolean read_queue(QnClient *client, const QnArgs *args, GError **error)
{
    g_autoptr(GPtrArray) lists = qn_args_get_all(args, "queue");
    if (lists->len > 0)
        g_array_set_size(client->tasks, 0);
    for (guint i = 0; i < lists->len; i++) {
        g_auto(GStrv) names = g_strsplit(lists->pdata[i], ",", -1);
        for (char **name = names; *name; name++) {
            Wanted wanted;
            if (!parse_task(client, *name, &wanted, error))
                return FALSE;
            const QnBoincTask task = {.version = client->knows_all_apps
                                                     ? find_version(client, &wanted, error)
                                                     : invent_version(client, &wanted, error)};
            if (!task.version)
                return FALSE;
            g_array_append_vals(client->tasks, &task, 1);
        }
    }
    return TRUE;
}

/* The file */

static QnProject *choose_project(const QnClient *client, const char *wanted, GError **error)
{
    QnProject *chosen = NULL;
    unsigned matches = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < client->projects->len; i++) {
        QnProject *project = client->projects->pdata[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", project->folder);
        if (!wanted || strcasestr(project->name, wanted) || strcasestr(project->folder, wanted)) {
            chosen = project;
            matches++;
        }
    }
    if (matches == 1)
        return chosen;
    qn_error_set(error, QN_ERROR_INPUT,
                 "say with --project which one project the file is for; the data folder has %s",
                 names->len ? names->str : "none");
    return NULL;
}

static gboolean read_file(QnClient *client, const QnArgs *args, GError **error)
{
    if (!args->operands[0])
        return TRUE;
    const char *wanted = client->knows_all_apps ? qn_args_get(args, "project") : NULL;
    QnProject *project = choose_project(client, wanted, error);
    return project && qn_client_read_config(client, project, args->operands[0], error);
}

QnClient *qn_client_from_args(const QnArgs *args, GError **error)
{
    g_autoptr(QnClient) client = qn_client_new();
    const char *dir = qn_args_get(args, "boinc-dir");
    if (!dir)
        qn_client_add_project(client, "", "");
    if ((dir && !qn_data_dir_read(client, dir, error)) || !read_file(client, args, error))
        return NULL;
    read_cpus(client, args);
    read_gpus(client, args);
    if (!read_queue(client, args, error) || !read_exclusions(client, args, error))
        return NULL;
    read_ram(client, args);
    qn_client_assume(client, "The client chooses as BOINC 7.20 does, and no deadline is near.");
    qn_client_settle(client);
    return g_steal_pointer(&client);
}

#include "boinc/shortlist.h"

static const QnBoincTask *task_at(const QnClient *client, const GArray *indices, guint i)
{
    return &g_array_index(client->tasks, QnBoincTask, g_array_index(indices, guint, i));
}

/* Those that have started come first. */
static GArray *candidates(const QnClient *client, const char *gpu_type)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(guint));
    for (int stage = QN_TASK_RUNNING; stage >= QN_TASK_NEW; stage--) {
        for (guint i = 0; i < client->tasks->len; i++) {
            const QnBoincTask *task = &g_array_index(client->tasks, QnBoincTask, i);
            if ((int)task->stage == stage && !task->held && !task->version->always_runs &&
                g_strcmp0(task->version->gpu_type, gpu_type) == 0)
                g_array_append_val(found, i);
        }
    }
    return found;
}

/* Here a share may be pieced together from several GPUs. Adding before subtracting lets five
 * times 0.2 fit, as it does in Debian's client. */
static gboolean has_room(const double *taken, const QnVersion *version)
{
    double missing = version->gpus;
    for (size_t i = 0; i < QN_MAX_CARDS && missing > 0; i++)
        missing = version->allowed & QN_CARD(i) ? missing + taken[i] - 1 : missing;
    return missing <= 0;
}

static void take_room(double *taken, const QnVersion *version)
{
    double missing = version->gpus;
    for (size_t i = 0; i < QN_MAX_CARDS && missing > 0; i++) {
        if (!(version->allowed & QN_CARD(i)))
            continue;
        const double room = 1 - taken[i];
        taken[i] = room >= missing ? taken[i] + missing : 1;
        missing -= room;
    }
}

static gboolean has_exclusions(const QnClient *client, const QnVersion *version)
{
    const QnCardSet all = qn_client_gpus_of(client, version->gpu_type);
    for (guint i = 0; i < client->versions->len; i++) {
        const QnVersion *other = client->versions->pdata[i];
        if (other->project == version->project && other->excluded & all)
            return TRUE;
    }
    return FALSE;
}

/* The tasks of a project with excluded GPUs take no room on the list. */
static void list_gpu_tasks(const QnClient *client, const char *type, GArray *list)
{
    double taken[QN_MAX_CARDS] = {0};
    g_autoptr(GArray) tasks = candidates(client, type);
    for (guint i = 0; i < tasks->len; i++) {
        const QnVersion *version = task_at(client, tasks, i)->version;
        if (!has_room(taken, version))
            continue;
        if (!has_exclusions(client, version))
            take_room(taken, version);
        g_array_append_val(list, g_array_index(tasks, guint, i));
    }
}

static gboolean is_at_limit(const QnClient *client, const GArray *list, const QnVersion *version)
{
    unsigned of_app = 0;
    unsigned of_project = 0;
    for (guint i = 0; i < list->len; i++) {
        const QnVersion *other = task_at(client, list, i)->version;
        of_app += other->project == version->project && g_str_equal(other->app, version->app);
        of_project += other->project == version->project;
    }
    const unsigned app_limit = version->settings.values.max_concurrent;
    const unsigned project_limit = qn_app_config_max_tasks(version->project->config);
    return version->settings.barred || (app_limit && of_app >= app_limit) ||
           (project_limit && of_project >= project_limit);
}

static int more_cpus_first(const void *a, const void *b, void *tasks)
{
    const double first = ((const QnBoincTask *)tasks)[*(const guint *)a].version->cpus;
    const double second = ((const QnBoincTask *)tasks)[*(const guint *)b].version->cpus;
    return (first < second) - (first > second);
}

/* Tasks with one thread and with several are counted apart, and GPU tasks not at all. */
static void list_cpu_tasks(const QnClient *client, GArray *list)
{
    const double cpus = qn_usable_cpus(client->cpus, client->cpu_percent);
    double single = 0;
    double multiple = 0;
    g_autoptr(GArray) tasks = candidates(client, NULL);
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < tasks->len && single < cpus && multiple < 2 * cpus; i++) {
        const QnVersion *version = task_at(client, tasks, i)->version;
        if (is_at_limit(client, listed, version) ||
            (version->cpus > 1 && multiple > 0 && multiple + version->cpus > cpus))
            continue;
        *(version->cpus > 1 ? &multiple : &single) += version->cpus;
        g_array_append_val(listed, g_array_index(tasks, guint, i));
    }
    g_array_sort_with_data(listed, more_cpus_first, client->tasks->data);
    g_array_append_vals(list, listed->data, listed->len);
}

GArray *qn_shortlist(const QnClient *client)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(guint));
    const QnGpu *gpus = (const QnGpu *)client->gpus->data;
    for (guint i = 0; i < client->gpus->len; i++) {
        if (i == 0 || !g_str_equal(gpus[i].type, gpus[i - 1].type))
            list_gpu_tasks(client, gpus[i].type, list);
    }
    list_cpu_tasks(client, list);
    return list;
}

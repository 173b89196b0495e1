#include "boinc/forecast.h"

#include <math.h>

/* A task that asks for this much RAM gets its share of a GPU, and then does not start. */
static const uint64_t TOO_MUCH_RAM = UINT64_C(1) << 63;

typedef struct {
    QnClient *client;
    const QnBoincTask *tasks;
    QnCard cards[QN_MAX_CARDS];
    QnMachine machine;
    QnProspect *prospects;
    const GArray *listed; /* The shortlist: no other task starts or hoards. */
    GArray *running;      /* Holds a QnDemand for each running task, tied to its cards. */
} Forecast;

static const QnBoincTask *task_at(const QnClient *client, const GArray *indices, guint i)
{
    return &g_array_index(client->tasks, QnBoincTask, g_array_index(indices, guint, i));
}

/* The indices (guint) of the ready tasks for `gpu_type`. Tasks that have started come first. */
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

/* On the shortlist, a share may be pieced together from several GPUs. Adding before subtracting
 * lets five times 0.2 fit, as it does in Debian's client. */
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
        if (other->project != version->project)
            continue;
        of_project++;
        if (g_str_equal(other->app, version->app))
            of_app++;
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
    return first > second ? -1 : first < second ? 1 : 0;
}

/* Tasks with one thread and with several are counted apart, and GPU tasks not at all. */
static void list_cpu_tasks(const QnClient *client, GArray *list)
{
    const double cpus = qn_cpus_at_percent(client->cpus, client->cpu_percent);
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

/* The indices (guint) of the listed tasks, in the order in which BOINC tries to start them. */
static GArray *shortlist(const QnClient *client)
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

static gboolean is_broken_share(const QnVersion *version)
{
    return version->gpus > 1 && version->gpus != floor(version->gpus);
}

static QnDemand demand_of(const Forecast *forecast, const QnBoincTask *task)
{
    const QnVersion *version = task->version;
    return (QnDemand){
        .app = qn_client_text(forecast->client, "%s/%s", version->project->folder, version->app),
        .max_concurrent = version->settings.values.max_concurrent,
        .gpus = version->gpus,
        .cpus = version->cpus,
        .ram = version->settings.barred || is_broken_share(version) ? TOO_MUCH_RAM : task->ram,
        .allowed = version->allowed,
    };
}

/* Each project has its own limit, but a QnMachine has only one. So this finds the first task that
 * starts beyond its project's limit, and bars the project from there on. Returns whether it did. */
static gboolean bar_one_project(const Forecast *forecast, const GArray *list, QnDemand *demands,
                                const QnVerdict *verdicts)
{
    g_autofree unsigned *counts = g_new0(unsigned, forecast->client->projects->len);
    const QnProject *full = NULL;
    for (guint i = 0; i < list->len; i++) {
        const QnProject *project = forecast->tasks[g_array_index(list, guint, i)].version->project;
        const unsigned limit = qn_app_config_max_tasks(project->config);
        guint index = 0;
        g_ptr_array_find(forecast->client->projects, project, &index);
        if (!full && !verdicts[i].limit && limit && ++counts[index] > limit)
            full = project;
        if (project == full)
            demands[i].ram = TOO_MUCH_RAM;
    }
    return full != NULL;
}

static void start_tasks(Forecast *forecast)
{
    const GArray *list = forecast->listed;
    const guint count = list->len;
    g_autofree QnDemand *demands = g_new(QnDemand, count);
    g_autofree QnVerdict *verdicts = g_new(QnVerdict, count);
    for (guint i = 0; i < count; i++)
        demands[i] = demand_of(forecast, &forecast->tasks[g_array_index(list, guint, i)]);
    do
        qn_place_as_boinc(&forecast->machine, demands, count, verdicts);
    while (bar_one_project(forecast, list, demands, verdicts));
    for (guint i = 0; i < count; i++) {
        QnProspect *prospect = &forecast->prospects[g_array_index(list, guint, i)];
        const QnLimit limit = verdicts[i].limit;
        if (limit) {
            prospect->hoards =
                demands[i].gpus > 0 && limit != QN_LIMIT_SHARE && limit != QN_LIMIT_CARDS;
            continue;
        }
        *prospect = (QnProspect){.fate = QN_FATE_RUNS, .verdict = verdicts[i]};
        demands[i].allowed = verdicts[i].cards;
        g_array_append_val(forecast->running, demands[i]);
    }
}

/* Why the other tasks wait */

/* CPU tasks come later, so they keep no GPU task out. */
static QnVerdict project_limit(const Forecast *forecast, const QnVersion *version)
{
    unsigned running = 0;
    for (guint k = 0; k < forecast->listed->len; k++) {
        const guint i = g_array_index(forecast->listed, guint, k);
        const QnVersion *other = forecast->tasks[i].version;
        if (forecast->prospects[i].fate == QN_FATE_RUNS && other->project == version->project &&
            (other->gpu_type || !version->gpu_type))
            running++;
    }
    const unsigned limit = qn_app_config_max_tasks(version->project->config);
    if (!limit || running < limit)
        return (QnVerdict){0};
    return (QnVerdict){.limit = QN_LIMIT_TASKS, .need = 1, .used = running, .most = limit};
}

static QnVerdict try_beside_running(const Forecast *forecast, const QnBoincTask *task)
{
    GArray *demands = forecast->running;
    const guint last = demands->len;
    const QnDemand demand = demand_of(forecast, task);
    g_array_append_vals(demands, &demand, 1);
    g_autofree QnVerdict *verdicts = g_new(QnVerdict, last + 1);
    qn_place_as_boinc(&forecast->machine, (const QnDemand *)demands->data, last + 1, verdicts);
    g_array_set_size(demands, last);
    const QnVerdict project = project_limit(forecast, task->version);
    const QnLimit limit = verdicts[last].limit;
    return project.limit && (!limit || limit > QN_LIMIT_TASKS) ? project : verdicts[last];
}

/* The verdict in words, which count only the GPUs of the task's own type. */
static const char *limit_reason(const Forecast *forecast, const QnBoincTask *task,
                                QnVerdict verdict)
{
    const QnCardSet cards = qn_client_gpus_of(forecast->client, task->version->gpu_type);
    const size_t first = cards ? (size_t)__builtin_ctzll(cards) : 0;
    QnMachine machine = forecast->machine;
    machine.cards += first;
    machine.n_cards = (size_t)__builtin_popcountll(cards);
    verdict.card -= MIN(first, verdict.card);
    QnDemand demand = demand_of(forecast, task);
    demand.app = task->version->app;
    demand.allowed >>= first;
    g_autofree char *reason = qn_verdict_reason(&machine, &demand, 0, &verdict);
    return qn_client_text(forecast->client, "%s", reason);
}

static double gpus_hoarded(const Forecast *forecast, const char *type)
{
    double sum = 0;
    for (guint k = 0; k < forecast->listed->len; k++) {
        const guint i = g_array_index(forecast->listed, guint, k);
        const QnVersion *version = forecast->tasks[i].version;
        if (forecast->prospects[i].hoards && g_strcmp0(version->gpu_type, type) == 0)
            sum += version->gpus;
    }
    return sum;
}

static gboolean just_fills(const Forecast *forecast, const QnVersion *version, size_t card)
{
    double sum = version->gpus;
    for (guint i = 0; i < forecast->running->len; i++) {
        const QnDemand *other = &g_array_index(forecast->running, QnDemand, i);
        sum += other->allowed & QN_CARD(card) ? other->gpus : 0;
    }
    return version->gpus < 1 && fabs(sum - 1) < 1e-9;
}

static void judge(const Forecast *forecast, const QnBoincTask *task, QnProspect *prospect)
{
    QnClient *client = forecast->client;
    const QnVersion *version = task->version;
    const QnVerdict verdict = try_beside_running(forecast, task);
    const double hoarded = gpus_hoarded(forecast, version->gpu_type);
    const size_t card = verdict.cards ? (size_t)__builtin_ctzll(verdict.cards) : verdict.card;
    prospect->verdict = verdict;
    prospect->fate = verdict.limit ? QN_FATE_LIMITED : QN_FATE_PASSED_OVER;
    if ((verdict.limit == QN_LIMIT_SHARE || (verdict.cards && hoarded == 0)) &&
        just_fills(forecast, version, card)) {
        prospect->fate = QN_FATE_ROUNDED_OUT;
        prospect->reason = qn_client_text(
            client, "GPU share: it needs %.3g, and rounding leaves a hair less of device %u",
            version->gpus, forecast->cards[card].number);
    } else if (verdict.limit) {
        prospect->reason = limit_reason(forecast, task, verdict);
    } else if (hoarded > 0) {
        prospect->reason = qn_client_text(
            client,
            "GPU share: there is room for its %.3g, but BOINC gave %.3g of the GPUs to tasks that "
            "then do not run",
            version->gpus, hoarded);
    } else {
        prospect->reason = qn_client_text(
            client, "%s: its %.3g would fit, but BOINC had listed enough earlier tasks",
            version->gpu_type ? "GPU share" : "CPUs",
            version->gpu_type ? version->gpus : version->cpus);
    }
}

static const char *hindrance(QnClient *client, const QnBoincTask *task)
{
    if (task->held)
        return task->held;
    if (task->version->settings.barred)
        return "max_concurrent: its limit is below 0";
    if (is_broken_share(task->version))
        return qn_client_text(client, "GPUs: it needs %g, and above 1 BOINC gives only whole ones",
                              task->version->gpus);
    return NULL;
}

static void explain_waiting(const Forecast *forecast)
{
    g_autoptr(GHashTable) last_judged = g_hash_table_new(NULL, NULL); /* From version to task. */
    for (guint i = 0; i < forecast->client->tasks->len; i++) {
        const QnBoincTask *task = &forecast->tasks[i];
        QnProspect *prospect = &forecast->prospects[i];
        if (prospect->fate == QN_FATE_RUNS)
            continue;
        prospect->reason = hindrance(forecast->client, task);
        if (prospect->reason)
            continue;
        const QnBoincTask *twin = g_hash_table_lookup(last_judged, task->version);
        if (twin && twin->ram == task->ram) {
            const QnProspect *same = &forecast->prospects[twin - forecast->tasks];
            *prospect = (QnProspect){same->fate, same->verdict, prospect->hoards, same->reason};
            continue;
        }
        judge(forecast, task, prospect);
        g_hash_table_insert(last_judged, (void *)task->version, (void *)task);
    }
}

QnProspect *qn_forecast(QnClient *client)
{
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(QnDemand));
    g_autoptr(GArray) listed = shortlist(client);
    Forecast forecast = {
        .client = client,
        .tasks = (const QnBoincTask *)client->tasks->data,
        .prospects = g_new0(QnProspect, client->tasks->len + 1),
        .listed = listed,
        .running = running,
    };
    for (guint i = 0; i < client->gpus->len; i++)
        forecast.cards[i].number = g_array_index(client->gpus, QnGpu, i).number;
    forecast.machine = (QnMachine){.cards = forecast.cards,
                                   .n_cards = client->gpus->len,
                                   .cpus = qn_cpus_at_percent(client->cpus, client->cpu_percent),
                                   .ram = client->ram ? client->ram : TOO_MUCH_RAM / 2};
    for (guint i = 0; i < client->tasks->len; i++) {
        const QnBoincTask *task = &forecast.tasks[i];
        forecast.prospects[i].fate =
            task->version->always_runs && !task->held ? QN_FATE_RUNS : QN_FATE_HELD;
    }
    start_tasks(&forecast);
    explain_waiting(&forecast);
    return forecast.prospects;
}

#include "boinc/forecast.h"

#include <math.h>

#include "boinc/shortlist.h"

/* A task that asks for this much RAM gets its share of a GPU, and then does not start. */
static const uint64_t TOO_MUCH_RAM = UINT64_C(1) << 63;

typedef struct {
    QnClient *client;
    const QnBoincTask *tasks;
    QnCard cards[QN_MAX_CARDS];
    QnMachine machine;
    QnProspect *prospects;
    const GArray *listed; /* The shortlist: no other task starts or hoards. */
    GArray *running;      /* Of QnDemand, each tied to its cards. */
} Forecast;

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

/* Each project has its own limit, and a QnMachine only one. So this finds the first task to start
 * beyond its project's, and bars that project from there on. Returns whether there was one. */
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

/* Why the others wait */

/* CPU tasks come later, so they keep no GPU task out. */
static QnVerdict project_limit(const Forecast *forecast, const QnVersion *version)
{
    unsigned running = 0;
    for (guint k = 0; k < forecast->listed->len; k++) {
        const guint i = g_array_index(forecast->listed, guint, k);
        const QnVersion *other = forecast->tasks[i].version;
        running += forecast->prospects[i].fate == QN_FATE_RUNS &&
                   other->project == version->project && (other->gpu_type || !version->gpu_type);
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

/* In terms of the GPUs of the task's own type. */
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
    g_autoptr(GHashTable) last_judged = g_hash_table_new(NULL, NULL); /* A task, by version. */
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
    g_autoptr(GArray) listed = qn_shortlist(client);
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
                                   .cpus = qn_usable_cpus(client->cpus, client->cpu_percent),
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

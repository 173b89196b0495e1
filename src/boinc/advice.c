/* advice.c: warnings about a forecast, where BOINC does as it is told but not as was hoped. */
#include <math.h>

#include "base/number.h"
#include "boinc/forecast.h"

/* Three times 0.33 counts as a full GPU. */
static const double NEGLIGIBLE_SHARE = 0.05;

typedef struct {
    QnClient *client;
    const QnBoincTask *tasks;
    const QnProspect *prospects;
    GArray *running; /* The indices (guint) of the tasks that run. */
} Review;

static const char *file_of(const QnVersion *version, unsigned line)
{
    return line ? version->project->config_path : NULL;
}

/* As qn_client_warn, at the line that sets the version's share, if there is such a line. */
#define warn_of_share(review, version, ...)                                                        \
    qn_client_warn((review)->client, file_of(version, (version)->settings.gpus_line),              \
                   (version)->settings.gpus_line, __VA_ARGS__)

/* The largest round share of which `count` surely fit. */
static double share_for(double count)
{
    const double scale = count < 10 ? 100 : 1e3 * pow(10, floor(log10(count)) - 1);
    return count == 1 || count == 2 || count == 4 ? 1 / count : (ceil(scale / count) - 1) / scale;
}

/* The cure for a share above 1 that was meant as a number of tasks. */
static const char *inverse_cure(const Review *review, double gpus)
{
    return qn_client_text(
        review->client,
        "gpu_usage is GPUs a task, not tasks a GPU: for %g tasks on a GPU, write %g", gpus,
        share_for(ceil(gpus)));
}

static void advise_on_hoarding(const Review *review, const QnVersion *starved)
{
    for (guint i = 0; i < review->client->tasks->len; i++) {
        const QnVersion *version = review->tasks[i].version;
        const QnProspect *prospect = &review->prospects[i];
        if (!prospect->hoards || !g_str_equal(version->gpu_type, starved->gpu_type))
            continue;
        const gboolean by_count = prospect->verdict.limit == QN_LIMIT_APP_TASKS;
        const unsigned line = by_count ? version->settings.limit_line : 0;
        qn_client_warn(review->client, file_of(version, line), line,
                       by_count
                           ? "remove max_concurrent and limit the app by gpu_usage, or keep it "
                             "off some GPUs with <exclude_gpu> in cc_config.xml"
                           : "lift that limit, or suspend the tasks that it stops",
                       "all or part of a GPU idles while %s waits: BOINC hands it to a task of %s "
                       "first, and only then finds that it cannot start (%s)",
                       starved->app, version->app, prospect->reason);
        return;
    }
    warn_of_share(review, starved, "give all apps on these GPUs one share, such as 0.5",
                  "part of a GPU idles while %s waits: BOINC counts on an earlier task, whose "
                  "share then fits on no single GPU",
                  starved->app);
}

static void advise_on_too_few(const Review *review, const QnVersion *version)
{
    const int present = __builtin_popcountll(qn_client_gpus_of(review->client, version->gpu_type));
    const int allowed = __builtin_popcountll(version->allowed);
    if (present == 0)
        qn_client_warn(review->client, NULL, 0,
                       "check the driver, and the GPUs at the start of BOINC's event log",
                       "%s can never run: it needs a GPU, and BOINC has none of its type",
                       version->app);
    else if (allowed == 0)
        qn_client_warn(review->client, NULL, 0, "remove an exclusion, or abort its tasks",
                       "%s can never run: every GPU is excluded for it", version->app);
    else
        warn_of_share(review, version, inverse_cure(review, version->gpus),
                      "%s can never run: each task asks for %g GPUs, and it may use %d",
                      version->app, version->gpus, allowed);
}

/* The version of a task that runs on `card` with a different share, or NULL. */
static const QnVersion *unlike_neighbour(const Review *review, const QnVersion *version,
                                         size_t card)
{
    for (guint k = 0; k < review->running->len; k++) {
        const guint i = g_array_index(review->running, guint, k);
        if (review->prospects[i].verdict.cards & QN_CARD(card) &&
            review->tasks[i].version->gpus != version->gpus)
            return review->tasks[i].version;
    }
    return NULL;
}

static gboolean advise_on_leftover(const Review *review, const QnVersion *version,
                                   const QnVerdict *verdict)
{
    const double left = verdict->most - verdict->used;
    const unsigned number = g_array_index(review->client->gpus, QnGpu, verdict->card).number;
    const QnVersion *other = unlike_neighbour(review, version, verdict->card);
    const double count = floor(1 / version->gpus);
    if (left < 1e-6 || (!other && left < NEGLIGIBLE_SHARE))
        return FALSE;
    if (version->gpus > 1)
        warn_of_share(review, version, inverse_cure(review, version->gpus),
                      "each task of %s takes %g whole GPUs, which leaves %g idle", version->app,
                      version->gpus, left);
    else if (other)
        warn_of_share(review, version,
                      "give both apps the same gpu_usage, or run one app at a time",
                      "unlike shares do not fill GPU %u: %s needs %g, and the tasks there, such as "
                      "%s at %g, leave %.3g; how many run depends on their order",
                      number, version->app, version->gpus, other->app, other->gpus, left);
    else
        warn_of_share(review, version,
                      qn_client_text(review->client, "for %g at a time, write %g", count + 1,
                                     share_for(count + 1)),
                      "a share of %g lets %g of %s run on a GPU, and leaves %.3g of it unused",
                      version->gpus, count, version->app, left);
    return TRUE;
}

/* Returns whether it added a warning. */
static gboolean advise_on_task(const Review *review, const QnBoincTask *task,
                               const QnProspect *prospect)
{
    const QnVersion *version = task->version;
    if (!version->gpu_type || task->held || version->settings.barred)
        return FALSE;
    if (prospect->fate == QN_FATE_HELD)
        warn_of_share(
            review, version, "give a whole number of GPUs, or a share below 1",
            "%s can never run, and may block GPUs: a share of %g is above 1 and not whole",
            version->app, version->gpus);
    else if (prospect->fate == QN_FATE_ROUNDED_OUT)
        warn_of_share(review, version,
                      qn_client_text(review->client, "write a little less, such as %g",
                                     (ceil(version->gpus * 1e4 - 1e-6) - 1) / 1e4),
                      "one more task of %s should just fit at a share of %s, but BOINC's rounding "
                      "takes the sum above 1",
                      version->app, qn_format_number(version->gpus).text);
    else if (prospect->fate == QN_FATE_PASSED_OVER)
        advise_on_hoarding(review, version);
    else if (prospect->verdict.limit == QN_LIMIT_CARDS)
        advise_on_too_few(review, version);
    else
        return prospect->verdict.limit == QN_LIMIT_SHARE &&
               advise_on_leftover(review, version, &prospect->verdict);
    return TRUE;
}

static void advise_on_host(const Review *review)
{
    QnClient *client = review->client;
    const unsigned limit = qn_cpus_at_percent(client->cpus, client->cpu_percent);
    double cpus = 0;
    uint64_t ram = 0;
    const QnVersion *hungriest = NULL;
    for (guint i = 0; i < client->tasks->len; i++) {
        const QnVersion *version = review->tasks[i].version;
        if (review->prospects[i].fate != QN_FATE_RUNS || version->always_runs)
            continue;
        cpus += version->cpus;
        ram += review->tasks[i].ram;
        hungriest = hungriest && hungriest->cpus >= version->cpus ? hungriest : version;
    }
    if (hungriest && limit < client->cpus && cpus > limit + 1e-9)
        qn_client_warn(
            client, file_of(hungriest, hungriest->settings.cpus_line),
            hungriest->settings.cpus_line,
            qn_client_text(client,
                           "raise \"use at most %g %% of the CPUs\" to %g %%, or lower cpu_usage",
                           client->cpu_percent, fmin(100, ceil(100 * ceil(cpus) / client->cpus))),
            "these tasks count as %g CPUs, over the limit of %u; clients from after April 2026 "
            "keep strictly to a limit below 100 %%, and start fewer tasks",
            cpus, limit);
    if (client->ram_in_use && ram > client->ram_in_use)
        qn_client_warn(client, NULL, 0, "raise the memory limit for when the computer is in use",
                       "while the computer is in use, some of these tasks stop: they need %s of "
                       "RAM, and may then have %s",
                       qn_format_size(ram).text, qn_format_size(client->ram_in_use).text);
}

void qn_forecast_advise(QnClient *client, const QnProspect *prospects)
{
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < client->tasks->len; i++) {
        if (prospects[i].fate == QN_FATE_RUNS)
            g_array_append_val(running, i);
    }
    const Review review = {client, (const QnBoincTask *)client->tasks->data, prospects, running};
    g_autoptr(GHashTable) advised = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < client->tasks->len; i++) {
        const QnVersion *version = review.tasks[i].version;
        /* What is left of a GPU is one matter, whichever apps wait for it. */
        const void *matter =
            prospects[i].fate == QN_FATE_LIMITED && prospects[i].verdict.limit == QN_LIMIT_SHARE
                ? (const void *)version->gpu_type
                : version;
        if (prospects[i].fate != QN_FATE_RUNS && !g_hash_table_contains(advised, matter) &&
            advise_on_task(&review, &review.tasks[i], &prospects[i]))
            g_hash_table_add(advised, (void *)matter);
    }
    advise_on_host(&review);
}

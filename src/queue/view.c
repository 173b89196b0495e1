#include "queue/view.h"

#include "base/error.h"
#include "queue/lines.h"
#include "queue/status_file.h"
#include "run/journal.h"

static const char NO_RUN[] = "no `quern run` is working in this folder";

typedef struct {
    const QnFolder *folder;
    json_t *status_files;
    GPtrArray *throughput;
    GPtrArray *receipts;
    json_t *last_reason; /* Thousands of jobs may have the same reason. */
    gboolean is_paused, runs_are_suspended;
} Sources;

static void sources_clear(Sources *sources)
{
    json_decref(sources->status_files);
    json_decref(sources->last_reason);
    g_clear_pointer(&sources->throughput, g_ptr_array_unref);
    g_ptr_array_unref(sources->receipts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sources, sources_clear)

/* The range of jobs in the status file's reasons that holds `id`, or NULL. */
static const json_t *reason_on(const json_t *status_file, int64_t id)
{
    const json_t *ranges = json_object_get(status_file, "reasons");
    for (size_t low = 0, high = json_array_size(ranges); low < high;) {
        const size_t middle = (low + high) / 2;
        const json_t *range = json_array_get(ranges, middle);
        if (id < json_integer_value(json_array_get(range, 0)))
            high = middle;
        else if (id > json_integer_value(json_array_get(range, 1)))
            low = middle + 1;
        else
            return range;
    }
    return NULL;
}

/* Of several runs, a run that could take the job knows best. */
static const char *reason_of_runs(const Sources *sources, const QnEntry *entry)
{
    const json_t *best = NULL;
    const char *name = NULL;
    json_t *status_file = NULL;
    json_object_foreach(sources->status_files, name, status_file)
    {
        const json_t *range = reason_on(status_file, entry->id);
        best = range && (!best || json_is_true(json_array_get(best, 3))) ? range : best;
    }
    return best ? json_string_value(json_array_get(best, 2)) : "`quern run` is about to look at it";
}

/* What the store says comes first, since a run's reasons may be a moment old. */
static char *waiting_reason(const Sources *sources, const QnEntry *entry)
{
    if (entry->is_paused || sources->is_paused)
        return g_strdup(entry->is_paused ? QN_JOB_IS_PAUSED : QN_QUEUE_IS_PAUSED);
    if (entry->after)
        return qn_entry_after_reason(entry);
    if (entry->state == QN_JOB_RUNNING)
        return g_strdup("its `quern run` has ended; the next one takes it up");
    if (sources->runs_are_suspended)
        return g_strdup("`quern run` is suspended, as by Ctrl-Z; `fg` or SIGCONT has it go on");
    if (json_object_size(sources->status_files) > 0)
        return g_strdup(reason_of_runs(sources, entry));
    return g_strconcat(NO_RUN, entry->reason ? "; the last one left it waiting for this: " : NULL,
                       entry->reason, NULL);
}

static gboolean are_all_suspended(json_t *status_files)
{
    const char *name = NULL;
    json_t *status_file = NULL;
    json_object_foreach(status_files, name, status_file)
    {
        QnProcess run;
        if (!qn_process_read((QnPid)json_integer_value(json_object_get(status_file, "pid")),
                             &run) ||
            !run.suspended)
            return FALSE;
    }
    return json_object_size(status_files) > 0;
}

/* The job's time on its own device if it is running, else on the fastest device. 0 if no job of its
 * app and size has been timed. */
static double expected_seconds(const Sources *sources, const QnEntry *entry)
{
    double seconds = 0;
    for (guint i = 0; sources->throughput && i < sources->throughput->len; i++) {
        const QnThroughputRecord *record = sources->throughput->pdata[i];
        const double here = record->tuner.seconds_per_work * entry->work;
        if (here <= 0 || record->size_class != qn_entry_size_class(entry) ||
            !g_str_equal(record->app, entry->app))
            continue;
        if (entry->state == QN_JOB_RUNNING && record->device == entry->device)
            return here;
        seconds = seconds > 0 ? MIN(seconds, here) : here;
    }
    return seconds;
}

static json_t *shared_text(Sources *sources, const char *text)
{
    if (!text)
        return json_null();
    if (g_strcmp0(text, json_string_value(sources->last_reason)) != 0) {
        json_decref(sources->last_reason);
        sources->last_reason = qn_json_text(text);
    }
    return json_incref(sources->last_reason);
}

static void set(json_t *job, const char *key, json_t *value)
{
    json_object_set_new_nocheck(job, key, value);
}

static json_t *describe(Sources *sources, const QnEntry *entry, QnJobState state,
                        const char *reason)
{
    const gboolean has_device =
        entry->device >= 0 && state != QN_JOB_WAITING && (state != QN_JOB_PAUSED || !reason);
    json_t *job = json_object();
    set(job, "id", entry->id ? json_integer(entry->id) : json_null());
    set(job, "app", qn_json_text(entry->app));
    set(job, "state", qn_json_text(qn_job_states[state]));
    set(job, "device", has_device ? json_integer(entry->device) : json_null());
    set(job, "reason", shared_text(sources, reason));
    set(job, "command", qn_json_text(entry->command));
    set(job, "paused", json_boolean(entry->is_paused && qn_entry_is_open(entry)));
    set(job, "priority", json_integer(entry->priority));
    json_t *after = entry->after ? json_array() : NULL;
    for (guint i = 0; after && i < entry->after->len; i++)
        json_array_append_new(after,
                              json_integer(g_array_index(entry->after, QnPrerequisite, i).id));
    if (after)
        set(job, "after", after);
    set(job, "restarts", json_integer(entry->restarts));
    set(job, "rollbacks", json_integer(entry->rollbacks));
    set(job, "seconds", json_real(entry->seconds));
    return job;
}

static json_t *describe_running(Sources *sources, const QnEntry *entry, json_t *status_file)
{
    json_t *live = json_object_get(json_object_get(status_file, "jobs"), entry->token);
    const char *activity = qn_json_get_text(live, "activity");
    const QnJobState state = g_strcmp0(activity, "waiting") == 0     ? QN_JOB_WAITING
                             : g_strcmp0(activity, "suspended") == 0 ? QN_JOB_PAUSED
                                                                     : QN_JOB_RUNNING;
    json_t *job = describe(sources, entry, state, NULL);
    json_object_update(job, live);
    const double run_s = qn_json_get_number(live, "seconds");
    const double unit_s = qn_json_get_number(live, "seconds_per_unit");
    const double left_s =
        unit_s > 0 ? unit_s * (qn_json_get_number(live, "total") - qn_json_get_number(live, "done"))
                   : expected_seconds(sources, entry) - run_s;
    set(job, "seconds", json_real(entry->seconds + run_s));
    if (left_s > 0)
        set(job, "seconds_left", json_real(left_s));
    return job;
}

static json_t *describe_entry(Sources *sources, const QnEntry *entry)
{
    json_t *status_file = entry->run ? json_object_get(sources->status_files, entry->run) : NULL;
    if (entry->state == QN_JOB_RUNNING && status_file)
        return describe_running(sources, entry, status_file);
    if (entry->state == QN_JOB_DONE ||
        (entry->token &&
         g_ptr_array_find_with_equal_func(sources->receipts, entry->token, g_str_equal, NULL))) {
        json_t *job = describe(sources, entry, QN_JOB_DONE, NULL);
        if (entry->state == QN_JOB_DONE && entry->reason)
            set(job, "summary", qn_json_text(entry->reason));
        return job;
    }
    if (entry->state == QN_JOB_FAILED || entry->state == QN_JOB_CANCELLED)
        return describe(sources, entry, entry->state, entry->reason);
    g_autofree char *reason = waiting_reason(sources, entry);
    json_t *job =
        describe(sources, entry, entry->is_paused ? QN_JOB_PAUSED : QN_JOB_WAITING, reason);
    /* How far an earlier run got is in its checkpoint, which is not read here. */
    if (entry->seconds == 0 && expected_seconds(sources, entry) > 0)
        set(job, "seconds_left", json_real(expected_seconds(sources, entry)));
    return job;
}

/* Adds the lines that have no entry yet, or never will, and drops the waiting jobs whose lines have
 * gone. A file that cannot be read shows as one failed line. `jobs` describes `entries`, which are
 * used up. */
static void follow_work_file(Sources *sources, GPtrArray *entries, json_t *jobs)
{
    for (guint i = 0; i < entries->len; i++) {
        const QnEntry *entry = entries->pdata[i];
        if (entry->kind != QN_KIND_LINE || entry->state == QN_JOB_DONE)
            g_clear_pointer(&entries->pdata[i], qn_entry_free);
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) work = qn_work_lines_peek(sources->folder, &failure);
    if (failure) {
        g_autoptr(QnEntry) unread = qn_entry_new(QN_KIND_LINE, "", "");
        json_array_append_new(jobs, describe(sources, unread, QN_JOB_FAILED, failure->message));
    }
    g_autoptr(GArray) lines = work ? qn_lines_match(work, entries, &(QnArgs){0}) : NULL;
    for (guint i = entries->len; lines && i-- > 0;) {
        const char *state = qn_json_get_text(json_array_get(jobs, i), "state");
        if (entries->pdata[i] &&
            (g_strcmp0(state, "waiting") == 0 || g_strcmp0(state, "paused") == 0))
            json_array_remove(jobs, i);
    }
    for (guint i = 0; lines && i < lines->len; i++) {
        const QnLine *line = &g_array_index(lines, QnLine, i);
        if (line->entry && !line->entry->id)
            json_array_append_new(jobs, describe_entry(sources, line->entry));
        if (line->entry)
            continue;
        const gboolean is_sound = qn_error_is(line->refusal, QN_ERROR_UNSUPPORTED);
        g_autoptr(QnEntry) refused = qn_entry_new(QN_KIND_LINE, "", line->text);
        g_autofree char *reason =
            g_strdup_printf("%s:%zu: %s", qn_work_file_name(line->place.file).text,
                            line->place.number, line->refusal->message);
        json_array_append_new(
            jobs, describe(sources, refused, is_sound ? QN_JOB_WAITING : QN_JOB_FAILED, reason));
    }
}

static json_t *describe_tuning(const GPtrArray *throughput)
{
    json_t *list = json_array();
    for (guint i = 0; throughput && i < throughput->len; i++) {
        const QnThroughputRecord *record = throughput->pdata[i];
        const QnTuner *tuner = &record->tuner;
        if (tuner->measured == 0)
            continue;
        json_t *rates = json_array();
        for (unsigned k = 0; k < tuner->measured; k++)
            json_array_append_new(rates, json_real(tuner->rates[k] / tuner->rates[0]));
        const int size_class = CLAMP(record->size_class, 0, 62);
        g_autofree char *figures = qn_tuner_figures(tuner);
        json_array_append_new(
            list, qn_json_pack("{so sI sI so si sb ss}", "app", qn_json_text(record->app), "device",
                               (json_int_t)record->device, "size_from",
                               (json_int_t)((UINT64_C(1) << size_class) / 2), "throughput", rates,
                               "tasks", (int)qn_tuner_count(tuner), "settled",
                               qn_tuner_is_settled(tuner), "figures", figures));
    }
    return list;
}

/* Adds each run's cards to `devices`, unless another run has the same card. */
static json_t *describe_runs(json_t *status_files, json_t *devices)
{
    json_t *runs = json_array();
    g_autoptr(json_t) seen = json_object();
    const char *name = NULL;
    json_t *status_file = NULL;
    json_object_foreach(status_files, name, status_file)
    {
        json_array_append_new(runs,
                              qn_json_pack("{sO? sO? ss?}", "pid",
                                           json_object_get(status_file, "pid"), "placement_seconds",
                                           json_object_get(status_file, "placement_seconds"),
                                           "trouble", qn_json_get_text(status_file, "trouble")));
        size_t i = 0;
        json_t *card = NULL;
        json_array_foreach(json_object_get(status_file, "devices"), i, card)
        {
            if (!json_object_get(seen, qn_json_get_text(card, "id")))
                json_array_append(devices, card);
            json_object_set(seen, qn_json_get_text(card, "id"), card);
        }
    }
    return runs;
}

static GPtrArray *read_store(Sources *sources, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(QnStore) store = qn_store_open(sources->folder, QN_STORE_READ, &failure);
    if (qn_error_is(failure, QN_ERROR_MISSING))
        return g_ptr_array_new();
    if (!store)
        qn_fail_with(error, &failure);
    sources->throughput = store ? qn_store_throughput(store, error) : NULL;
    return sources->throughput && qn_store_is_paused(store, &sources->is_paused, error)
               ? qn_store_list(store, QN_LIST_ALL, error)
               : NULL;
}

/* The status files are read last, since a run makes its file before it stores a job as running. */
json_t *qn_view(const QnFolder *folder, GError **error)
{
    g_auto(Sources) sources = {.folder = folder, .receipts = qn_receipts_list(folder)};
    g_autoptr(GPtrArray) entries = read_store(&sources, error);
    if (!entries)
        return NULL;
    sources.status_files = qn_status_files_read(folder);
    sources.runs_are_suspended = are_all_suspended(sources.status_files);
    json_t *jobs = json_array();
    for (guint i = 0; i < entries->len; i++)
        json_array_append_new(jobs, describe_entry(&sources, entries->pdata[i]));
    follow_work_file(&sources, entries, jobs);
    json_t *devices = json_array();
    json_t *runs = describe_runs(sources.status_files, devices);
    return qn_json_pack("{sb so so so so}", "paused", sources.is_paused, "jobs", jobs, "runs", runs,
                        "devices", devices, "tuning", describe_tuning(sources.throughput));
}

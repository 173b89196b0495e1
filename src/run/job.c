#include "run/job.h"

#include <inttypes.h>

#include "base/error.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "run/journal.h"
#include "run/line_index.h"
#include "run/part_workers.h"
#include "task/checkpoint.h"
#include "task/outputs.h"
#include "task/part_worker.h"
#include "workloads/workloads.h"

enum {
    MOST_TRIES = 3, /* A file that is still being recorded changes for ever. */
};

static const double RETRY_S = 2;

/* Stands in for a device in a job that needs none. It is never opened. */
static const QnDeviceInfo HOST = {.name = "host", .type = QN_DEVICE_CPU};

/* Getting ready */

typedef struct {
    QnJob *job;
    QnRuntime *rt;
    GError *error;
} Preparation;

static void *prepare(void *data)
{
    Preparation *preparation = data;
    qn_job_prepare(preparation->job, preparation->rt, &preparation->error);
    return NULL;
}

static gboolean needs_devices(const QnRun *run, const QnJob *job)
{
    return !job->needs_no_device || run->cluster || qn_args_has(run->args, "device");
}

/* A driver takes about as long to start as large inputs take to read, so both go on at once. The
 * driver gets the thread that lasts: PoCL gives its first caller a signal stack. */
static gboolean get_ready(QnRun *run, QnJob *job, GError **error)
{
    const gboolean opens = run->hooks.open_devices && needs_devices(run, job);
    if (!opens || !job->workload->prepare || run->has_started_driver)
        return qn_job_prepare(job, run->rt, error) &&
               (!opens || run->hooks.open_devices(run, error));
    Preparation preparation = {job, run->rt, NULL};
    GThread *thread = qn_thread_start("quern-inputs", prepare, &preparation);
    g_autoptr(GError) no_device = NULL;
    if (run->hooks.open_devices(run, &no_device))
        qn_device_start_early(run->devices[0]);
    if (thread)
        g_thread_join(thread);
    else
        prepare(&preparation);
    if (preparation.error)
        return qn_fail_with(error, &preparation.error);
    return !no_device || qn_fail_with(error, &no_device);
}

/* Work that is done already */

/* Adds a file's results that have the assignment ID `aid`. An unreadable file has none. */
static void collect_results(const QnFolder *folder, const char *name, const char *aid,
                            json_t *results)
{
    g_autofree char *path = qn_folder_file(folder, name);
    g_autoptr(QnLineReader) reader =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? qn_line_reader_open(path, NULL) : NULL;
    const char *lines = NULL;
    size_t size = 0;
    while (reader && qn_line_reader_next(reader, &lines, &size, NULL) && size > 0) {
        for (const char *line = lines, *end = NULL; line < lines + size; line = end + 1) {
            end = memchr(line, '\n', (size_t)(lines + size - line));
            g_autoptr(json_t) result = memmem(line, (size_t)(end - line), aid, strlen(aid))
                                           ? json_loadb(line, (size_t)(end - line), 0, NULL)
                                           : NULL;
            if (g_strcmp0(qn_json_get_text(result, "aid"), aid) == 0)
                json_array_append(results, result);
        }
    }
}

/* A result of the test that a line asks for after its P-1 settles the whole line. */
static gboolean has_answer(const QnFolder *folder, const QnJob *job, const char *line,
                           gboolean *line_goes_on)
{
    const char *aid = qn_json_get_text(job->labels, "aid");
    if (!aid || !job->workload->lines.is_answer)
        return FALSE;
    g_autoptr(json_t) results = json_array();
    g_autoptr(GDir) dir = g_dir_open(folder->path, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        if (g_pattern_match_simple("results*.txt", name))
            collect_results(folder, name, aid, results);
    }
    g_autoptr(QnJob) later = qn_line_next_job(job, line);
    gboolean found = FALSE;
    *line_goes_on = TRUE;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        gboolean goes_on = TRUE;
        found |= job->workload->lines.is_answer(job, result, &goes_on) ||
                 (later && later->workload->lines.is_answer(later, result, &goes_on));
        *line_goes_on &= goes_on;
    }
    return found;
}

/* Sets *is_due to whether the job's line is still there, and its assignment has no result yet. A
 * line whose assignment has a result is retired. */
static gboolean line_is_due(const QnFolder *folder, const QnJob *job, const char *line,
                            gboolean *is_due, GError **error)
{
    gboolean goes_on = FALSE;
    if (!qn_workfile_has_job(folder, job->id, is_due, error))
        return FALSE;
    if (!*is_due || !has_answer(folder, job, line, &goes_on))
        return TRUE;
    *is_due = FALSE;
    QnWorkOrigin origin = qn_workfile_find(folder, job->id, line);
    g_autofree char *found = origin.line;
    if (g_strcmp0(found, line) != 0) /* The line was rewritten, and will come again. */
        return TRUE;
    origin.goes_on = goes_on;
    qn_log(folder->rt, QN_LOG_WARNING,
           "%s: its assignment has a result already, so it is not done again", job->id);
    return qn_workfile_retire(folder, job->id, &origin, error);
}

static char *receipt_name(const QnRun *run, const QnJob *job)
{
    return run->receipt_prefix ? g_strconcat(run->receipt_prefix, job->id, NULL)
                               : g_strdup(run->token);
}

/* An earlier run may have got to the job's end, or another program may have done its line. The
 * supervisor replays the journals of other jobs for its workers. */
static gboolean find_work_to_do(const QnRun *run, const QnJob *job, QnReport *report,
                                gboolean *is_due, GError **error)
{
    if ((!run->token && !qn_journal_replay_all(run->folder, NULL, error)) ||
        !qn_journal_replay(run->folder, job->id, report, error))
        return FALSE;
    if (run->token) /* Only its own receipt shows that a queued job is done. */
        qn_report_clear(report);
    g_autofree char *receipt = receipt_name(run, job);
    if (receipt && !report->result)
        qn_receipt_read(run->folder, receipt, report);
    *is_due = !report->result || (job->pauses && !run->token);
    if (*is_due)
        qn_report_clear(report);
    return !*is_due || !run->line || line_is_due(run->folder, job, run->line, is_due, error);
}

/* Teams of ranks */

/* What identifies the first pipe among the operands, or NULL. */
static char *pipe_among(const QnArgs *args)
{
    for (const char *const *operand = args->operands; *operand; operand++) {
        const QnFileInfo file = qn_file_info(g_str_equal(*operand, "-") ? "/dev/stdin" : *operand);
        if (file.kind == QN_FILE_PIPE)
            return g_strdup_printf("pipe %" PRIu64 " of %s", file.number, g_get_host_name());
    }
    return NULL;
}

/* Ranks have one job if its result and its output are the same. Ranks that fail alike team up too,
 * so that the failure is told once. A rank that only lacks a device stays with its job. */
static QnTeam team_up(const QnRun *run, const QnJob *job, const GError *failure)
{
    g_autofree char *pipe = pipe_among(run->args);
    if (pipe)
        return qn_cluster_team_up(run->cluster, pipe);
    if (!job || (failure && !qn_error_is(failure, QN_ERROR_NO_DEVICE)))
        return qn_cluster_team_up(run->cluster, failure ? failure->message : "");
    g_autofree char *inputs = qn_json_line(job->inputs);
    g_autofree char *name =
        g_strjoin("\n", inputs, job->id, qn_args_get(run->args, "output"), NULL);
    return qn_cluster_team_up(run->cluster, name);
}

/* Freeing the result dismisses the other ranks, which wait for that even if the job never runs. A
 * rank that is a team by itself goes on as if it had no launcher. */
static QnPartWorkers *other_ranks(QnRun *run, const QnJob *job, const GError *failure)
{
    QnPartWorkers *workers = qn_part_workers_new();
    run->team = run->cluster ? team_up(run, job, failure) : (QnTeam){0};
    for (unsigned member = 1; member < run->team.size; member++)
        qn_part_workers_add_link(workers, qn_cluster_link(run->cluster, member));
    if (run->team.size == 1)
        run->cluster = NULL;
    return workers;
}

/* Running */

/* Takes *ranks. If the job is divided, each device of this process gets a thread too. */
static gboolean run_task(const QnRun *run, const QnJob *job, QnPartWorkers **ranks,
                         QnReport *report, GError **error)
{
    QnRunOptions options = run->options;
    g_autoptr(QnPartWorkers) workers = g_steal_pointer(ranks);
    if (job->reads_a_pipe && (run->cluster || run->n_devices > 1))
        return qn_fail(error, QN_ERROR_INPUT,
                       "a pipe cannot be divided among devices or ranks; name one device, or save "
                       "it as a file");
    if (run->cluster || run->n_devices > 1)
        options.part_workers = workers->links;
    for (size_t i = 0; options.part_workers && i < run->n_devices; i++) {
        QnDevice *device = run->devices[i];
        g_autofree char *name = run->cluster
                                    ? g_strdup_printf("rank %u", run->team.leader)
                                    : g_strdup_printf("device %u", qn_device_info(device)->index);
        if (!qn_part_workers_add_thread(workers, name, job, device, &options, error))
            return FALSE;
    }
    g_autoptr(QnDevice) host = run->n_devices ? NULL : qn_device_new(run->rt, &HOST);
    return qn_task_run(run->folder, job, host ? host : run->devices[0], &options, report, error);
}

/* Delivering */

static gboolean write_products(QnRun *run, const QnJob *job, const QnReport *report, GError **error)
{
    const GArray *products = report->products;
    for (guint i = 0; products && i < products->len; i++) {
        const QnProduct *product = &g_array_index(products, QnProduct, i);
        if (product->path ? qn_output_write(run->rt, product->path, product->content, error)
                          : !run->hooks.print || run->hooks.print(run, product->content, error))
            continue;
        if (report->is_saved)
            g_prefix_error(error, "%s is done and safe in its checkpoint, but: ", job->id);
        if (run->folder)
            run->is_jobs_fault = qn_disk_free_bytes(run->folder->state_path) > 0;
        return FALSE;
    }
    return TRUE;
}

/* `done` has settled the line, so a later job of the line will not be resumed. */
static void name_files_left(const QnFolder *folder, const QnJob *done, const QnJob *assigned,
                            const char *line)
{
    g_autoptr(QnJob) dropped = qn_line_next_job(assigned, line);
    if (!dropped || g_str_equal(dropped->id, done->id))
        return;
    g_autofree char *prefix = g_strconcat(dropped->id, ".", NULL);
    g_autoptr(GPtrArray) names = qn_folder_list_state(folder, prefix, "");
    if (names->len > 0)
        qn_log(folder->rt, QN_LOG_WARNING, "%s is no longer needed; you may delete %s/%s*",
               dropped->id, folder->state_path, prefix);
}

/* Records the result. A work line for the job is retired, and gives its labels to the result. */
static gboolean commit(const QnRun *run, const QnJob *job, QnReport *report, GError **error)
{
    g_autofree char *receipt = receipt_name(run, job);
    QnWorkOrigin origin = qn_workfile_find(run->folder, job->id, run->line);
    origin.token = receipt;
    origin.goes_on = report->line_goes_on;
    g_autofree char *found = origin.line;
    g_autoptr(QnJob) assigned = found ? qn_workloads_parse_line(found, run->args, NULL) : NULL;
    if (found && g_strcmp0(found, run->line) != 0)
        qn_log(run->rt, QN_LOG_INFO, "%s: the result completes the line '%s' of %s", job->id, found,
               qn_work_file_name(origin.file).text);
    if (found && !origin.goes_on)
        name_files_left(run->folder, job, assigned, found);
    return qn_journal_commit(run->folder, job->id, report, (assigned ? assigned : job)->labels,
                             &origin, error);
}

/* The checkpoint stays until all is written, so that a repeated command only has to deliver. */
static gboolean deliver(QnRun *run, const QnJob *job, QnReport *report, GError **error)
{
    const QnFolder *folder = run->folder;
    if (folder && qn_journal_exists(folder, job->id)) { /* The previous try wrote it. */
        g_auto(QnReport) replayed = {0};
        return qn_journal_replay(folder, job->id, &replayed, error);
    }
    if (!write_products(run, job, report, error) ||
        (run->hooks.publish && !run->hooks.publish(run, job, report, error)))
        return FALSE;
    if (!folder)
        return TRUE;
    if (report->products && !run->token) {
        g_autoptr(GError) failure = NULL;
        if (!run->keeps_checkpoint && !qn_checkpoint_delete(folder, job->id, &failure))
            qn_log(run->rt, QN_LOG_WARNING, "%s", failure->message);
        return TRUE;
    }
    run->is_jobs_fault = report->rejects;
    if (report->rejects)
        return qn_checkpoint_delete(folder, job->id, error) &&
               qn_fail(error, QN_ERROR_INPUT, "%s", report->summary);
    if (job->pauses)
        return !run->token || qn_receipt_write(folder, run->token, job->id, report, error);
    return commit(run, job, report, error);
}

/* With the disk full, the result may be nowhere but in this process. */
static gboolean deliver_patiently(QnRun *run, const QnJob *job, QnReport *report, GError **error)
{
    for (gboolean warned = FALSE;; warned = TRUE) {
        g_autoptr(GError) failure = NULL;
        if (deliver(run, job, report, &failure))
            return TRUE;
        if (!run->is_patient || run->is_jobs_fault || !qn_error_is(failure, QN_ERROR_WRITE))
            return qn_fail_with(error, &failure);
        if (!warned)
            qn_log(run->rt, QN_LOG_WARNING, "%s; waiting until it can be written",
                   failure->message);
        if (!qn_pause(run->rt, RETRY_S, NULL))
            return qn_fail_with(error, &failure);
    }
}

/* The whole path */

gboolean qn_run_job(QnRun *run, QnJob *job, QnReport *report, GError **error)
{
    const QnRunHooks *hooks = &run->hooks;
    if (job)
        job->wants_arrays = run->wants_arrays;
    const gboolean is_ready = job &&
                              (!hooks->choose_folder || hooks->choose_folder(run, job, error)) &&
                              get_ready(run, job, error);
    g_autoptr(QnPartWorkers) ranks = other_ranks(run, job, is_ready ? NULL : *error);
    run->is_jobs_fault = !is_ready && !qn_error_is(*error, QN_ERROR_STOPPED);
    if (!is_ready || (hooks->admit && !hooks->admit(run, job, error)))
        return FALSE;
    const QnFolder *folder = run->folder;
    if (!folder && job->workload->needs_folder && !job->only_judges)
        return qn_fail(error, QN_ERROR_INPUT, "%s needs a work folder", job->workload->name);
    g_autoptr(QnLock) lock = folder ? qn_lock_job(folder, job->id, error) : NULL;
    gboolean is_due = TRUE;
    if (folder && (!lock || !find_work_to_do(run, job, report, &is_due, error)))
        return FALSE;
    if (!is_due)
        return TRUE;
    g_autoptr(QnOutputLock) outputs =
        qn_outputs_claim(job->outputs, folder ? folder->path : ".", job->makes_proofs, error);
    return outputs && run_task(run, job, &ranks, report, error) &&
           deliver_patiently(run, job, report, error);
}

static QnJob *parse(const QnRun *run, GError **error)
{
    return run->line ? qn_workloads_parse_line(run->line, run->args, error)
                     : run->workload->parse(run->workload, run->args, error);
}

gboolean qn_run(QnRun *run, QnReport *report, GError **error)
{
    QN_USE_C_LOCALE();
    for (unsigned tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(QnJob) job = parse(run, &failure);
        if (qn_run_job(run, job, report, &failure))
            return TRUE;
        /* The other ranks have been dismissed, so their job cannot start anew. */
        if (!qn_error_is(failure, QN_ERROR_CHANGED) || run->cluster)
            return qn_fail_with(error, &failure);
        if (tries == MOST_TRIES)
            return qn_fail(error, QN_ERROR_CHANGED,
                           "an input keeps changing, so wait until it is complete: %s",
                           failure->message);
        qn_log(run->rt, QN_LOG_WARNING, "%s; starting again with the files as they are now",
               failure->message);
        qn_report_clear(report);
    }
}

gboolean qn_run_parts(QnRun *run)
{
    QN_USE_C_LOCALE();
    g_autoptr(GError) error = NULL;
    g_autofree char *pipe = pipe_among(run->args);
    if (pipe) /* A copy of the job would use up what its leader is to read. */
        qn_error_set(&error, QN_ERROR_INPUT, "a pipe cannot be divided among ranks");
    g_autoptr(QnJob) job = pipe ? NULL : parse(run, &error);
    if (job)
        job->is_copy = TRUE;
    const gboolean is_ready = job && get_ready(run, job, &error);
    if (team_up(run, job, error).member == 0)
        return FALSE;
    const QnLink link = qn_cluster_link(run->cluster, 0);
    if (is_ready)
        qn_part_worker_serve(&link, job, run->devices[0], &run->options);
    else
        qn_part_worker_decline(&link, error);
    return TRUE;
}

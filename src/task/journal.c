#include "task/journal.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "task/checkpoint.h"

static const QnSealFormat FORMAT = {"journal", 1};

#define SUFFIX "done"

/* What a journal says. Everything in it is borrowed. */
typedef struct {
    const char *line;
    size_t known_copies; /* Of that line in the results: a job done twice in a second has two. */
    gboolean appended;   /* Then it is not looked for again: the results may have been moved. */
    const char *summary;
    json_t *usage;
    QnWorkOrigin origin;
} Entry;

static gboolean write_entry(const QnFolder *folder, const char *id, const Entry *entry,
                            GError **error)
{
    g_autoptr(json_t) header =
        json_pack("{ss ss sI sb ss sO ss* sI}", "job", id, "result", entry->line, "result_copies",
                  (json_int_t)entry->known_copies, "appended", entry->appended, "summary",
                  entry->summary, "usage", entry->usage, "work_line", entry->origin.line,
                  "job_lines", (json_int_t)entry->origin.job_lines);
    g_autoptr(GBytes) file = qn_seal(&FORMAT, header, NULL, 0);
    g_autofree char *path = qn_folder_job_file(folder, id, SUFFIX);
    return qn_folder_make(folder->rt, folder->state_path, error) &&
           qn_file_replace(folder->rt, path, file, error);
}

static gboolean decode(json_t *header, const char *id, Entry *entry, GError **error)
{
    const char *job = NULL;
    json_int_t result_copies = 0;
    json_int_t job_lines = 0;
    if (json_unpack(header, "{ss ss sI sb ss so s?s sI}", "job", &job, "result", &entry->line,
                    "result_copies", &result_copies, "appended", &entry->appended, "summary",
                    &entry->summary, "usage", &entry->usage, "work_line", &entry->origin.line,
                    "job_lines", &job_lines) != 0 ||
        !g_str_equal(job, id))
        return qn_fail(error, QN_ERROR_DAMAGED, "it is not this job's journal");
    entry->known_copies = (size_t)result_copies;
    entry->origin.job_lines = (size_t)job_lines;
    return TRUE;
}

static gboolean append_result(const QnFolder *folder, const char *id, Entry *entry, GError **error)
{
    if (entry->appended)
        return TRUE;
    g_autofree char *path = qn_folder_file(folder, QN_RESULTS_FILE);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_RESULTS_FILE, error);
    entry->appended =
        lock && qn_file_append_once(folder->rt, path, entry->line, entry->known_copies, error);
    return entry->appended && write_entry(folder, id, entry, error);
}

static gboolean carry_out(const QnFolder *folder, const char *id, Entry *entry, GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, id, SUFFIX);
    if (append_result(folder, id, entry, error) &&
        qn_workfile_retire(folder, id, &entry->origin, error) &&
        qn_checkpoint_delete(folder, id, error) && qn_file_remove(folder->rt, path, error))
        return TRUE;
    g_prefix_error(error, "%s is done and its result is safe in %s, but: ", id, path);
    return FALSE;
}

gboolean qn_journal_commit(const QnFolder *folder, const char *id, QnReport *report, json_t *labels,
                           const QnWorkOrigin *origin, GError **error)
{
    json_object_update(report->result, labels);
    g_autofree char *line = qn_json_line(report->result);
    qn_log(folder->rt, QN_LOG_DETAIL, "%s: result %s", id, line);
    g_autofree char *results = qn_folder_file(folder, QN_RESULTS_FILE);
    Entry entry = {
        .line = line,
        .known_copies = qn_file_count_line(results, line),
        .summary = report->summary,
        .usage = report->usage,
        .origin = *origin,
    };
    if (!write_entry(folder, id, &entry, error)) {
        /* With the disk full, this message may be the only copy. */
        g_prefix_error(error, "%s is done, with the result %s but: ", id, line);
        return FALSE;
    }
    return carry_out(folder, id, &entry, error);
}

gboolean qn_journal_replay(const QnFolder *folder, const char *id, QnReport *report, GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, id, SUFFIX);
    g_autoptr(GError) failure = NULL;
    g_auto(QnSealed) journal = {0};
    Entry entry = {0};
    if (!qn_unseal_file(&FORMAT, path, &journal, &failure) ||
        !decode(journal.header, id, &entry, &failure)) {
        if (qn_error_is(failure, QN_ERROR_DAMAGED))
            return qn_set_aside(folder, path, failure->message, error);
        if (qn_error_is(failure, QN_ERROR_UNSUPPORTED))
            g_prefix_error(&failure, "cannot use %s: ", path);
        return qn_error_is(failure, QN_ERROR_MISSING) || qn_fail_with(error, &failure);
    }
    qn_log(folder->rt, QN_LOG_INFO, "%s: recording the result of an earlier run: %s", id,
           entry.summary);
    if (!carry_out(folder, id, &entry, error))
        return FALSE;
    *report = (QnReport){
        .result = json_loads(entry.line, 0, NULL),
        .usage = json_incref(entry.usage),
        .summary = g_strdup(entry.summary),
    };
    return TRUE;
}

gboolean qn_journal_replay_all(const QnFolder *folder, GArray *reports, GError **error)
{
    g_autoptr(GPtrArray) names = qn_folder_list_state(folder, "", "." SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        char *id = names->pdata[i];
        id[strlen(id) - strlen("." SUFFIX)] = '\0';
        g_autoptr(GError) refusal = NULL;
        g_autoptr(QnLock) lock = qn_lock_job(folder, id, &refusal);
        if (!lock && !qn_error_is(refusal, QN_ERROR_BUSY))
            return qn_fail_with(error, &refusal);
        QnReport report = {0};
        if (lock && !qn_journal_replay(folder, id, &report, error))
            return FALSE;
        if (report.result)
            g_array_append_val(reports, report);
    }
    return TRUE;
}

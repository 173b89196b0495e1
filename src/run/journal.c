#include "run/journal.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "task/checkpoint.h"

static const QnSealFormat FORMAT = {"journal", 1};

#define SUFFIX "done"
#define RECEIPT_SUFFIX "receipt"

/* What a journal says. Everything in it is borrowed. */
typedef struct {
    const char *job;
    const char *line;
    const char *record; /* If not NULL, this text is appended in the place of `line`. */
    gboolean had_products;
    QnFileMark mark;   /* Tells this result from an equal line of an earlier run of the job. */
    gboolean appended; /* If so, it is not looked for again: a feeder may have moved it. */
    const char *summary;
    json_t *usage;
    QnWorkOrigin origin;
} Entry;

static gboolean write_entry(const QnFolder *folder, const char *name, const char *suffix,
                            const Entry *entry, GError **error)
{
    const QnFileMark *mark = &entry->mark;
    g_autoptr(json_t) header = qn_json_pack(
        "{ss ss ss* sI s{sI sI sI} sb ss sO ss* si sI sb ss* sb}", "job", entry->job, "result",
        entry->line, "record", entry->record, "result_copies", (json_int_t)mark->copies,
        "results_end", "start", (json_int_t)mark->start, "size", (json_int_t)mark->size, "crc",
        (json_int_t)mark->crc, "appended", entry->appended, "summary", entry->summary, "usage",
        entry->usage, "work_line", entry->origin.line, "work_file", entry->origin.file, "job_lines",
        (json_int_t)entry->origin.job_lines, "line_goes_on", entry->origin.goes_on, "token",
        entry->origin.token, "products", entry->had_products);
    g_autoptr(GBytes) file = qn_seal(&FORMAT, header, NULL, 0);
    g_autofree char *path = qn_folder_job_file(folder, name, suffix);
    return qn_folder_make(folder->rt, folder->state_path, error) &&
           qn_file_replace(folder->rt, path, file, error);
}

/* `id` may be NULL, to accept any job's journal. `report` is set only on success. */
static gboolean decode(json_t *header, const char *id, Entry *entry, QnReport *report,
                       GError **error)
{
    json_int_t result_copies = 0;
    json_int_t start = 0;
    json_int_t size = 0;
    json_int_t crc = 0;
    json_int_t job_lines = 0;
    if (json_unpack(header, "{ss ss s?s sI s?{sI sI sI} sb ss so s?s s?i sI s?b s?s s?b}", "job",
                    &entry->job, "result", &entry->line, "record", &entry->record, "result_copies",
                    &result_copies, "results_end", "start", &start, "size", &size, "crc", &crc,
                    "appended", &entry->appended, "summary", &entry->summary, "usage",
                    &entry->usage, "work_line", &entry->origin.line, "work_file",
                    &entry->origin.file, "job_lines", &job_lines, "line_goes_on",
                    &entry->origin.goes_on, "token", &entry->origin.token, "products",
                    &entry->had_products) != 0 ||
        (id && !g_str_equal(entry->job, id)) ||
        (entry->origin.token && strchr(entry->origin.token, '/')))
        return qn_fail(error, QN_ERROR_DAMAGED, "it is not this job's journal");
    g_autoptr(json_t) result = json_loads(entry->line, 0, NULL);
    if (!json_is_object(result))
        return qn_fail(error, QN_ERROR_DAMAGED, "its result is not a JSON object");
    entry->mark = (QnFileMark){(size_t)start, (size_t)size, (uint32_t)crc, (size_t)result_copies};
    entry->origin.job_lines = (size_t)job_lines;
    *report = (QnReport){
        .result = g_steal_pointer(&result),
        .usage = json_incref(entry->usage),
        .summary = g_strdup(entry->summary),
        .has_receipt = entry->origin.token != NULL,
    };
    return TRUE;
}

static gboolean append_result(const QnFolder *folder, const char *id, Entry *entry, GError **error)
{
    if (entry->appended)
        return TRUE;
    const QnFileName name = qn_results_file_name(entry->origin.file);
    g_autofree char *path = qn_folder_file(folder, name.text);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, name.text, error);
    if (lock) /* The file is created now, so that it is shielded before it has a result. */
        qn_fd_close(&(QnFd){qn_file_open(path, QN_OPEN_CREATE | QN_OPEN_NO_WAIT)});
    qn_workfile_shield(folder, name.text);
    entry->appended =
        lock && qn_file_append_once(folder->rt, path, entry->record ? entry->record : entry->line,
                                    &entry->mark, error);
    return entry->appended && write_entry(folder, id, SUFFIX, entry, error);
}

static gboolean close_journal(const QnFolder *folder, const char *path, const char *token,
                              GError **error)
{
    if (!token)
        return qn_file_remove(folder->rt, path, error);
    g_autofree char *receipt = qn_folder_job_file(folder, token, RECEIPT_SUFFIX);
    return qn_file_rename(folder->rt, path, receipt, error);
}

static gboolean carry_out(const QnFolder *folder, const char *id, Entry *entry, GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, id, SUFFIX);
    if (append_result(folder, id, entry, error) &&
        qn_workfile_retire(folder, id, &entry->origin, error) &&
        qn_checkpoint_delete(folder, id, error) &&
        close_journal(folder, path, entry->origin.token, error))
        return TRUE;
    g_prefix_error(error, "%s is done and its result is safe in %s, but: ", id, path);
    return FALSE;
}

gboolean qn_journal_commit(const QnFolder *folder, const char *id, QnReport *report, json_t *labels,
                           const QnWorkOrigin *origin, GError **error)
{
    qn_workfile_shield_all(folder);
    json_object_update(report->result, labels);
    g_autofree char *line = qn_json_line(report->result);
    const gboolean products = report->products != NULL;
    const char *shown = products ? report->summary : line;
    qn_log(folder->rt, QN_LOG_DETAIL, "%s: result %s", id, shown);
    g_autofree char *results = qn_folder_file(folder, qn_results_file_name(origin->file).text);
    Entry entry = {
        .job = id,
        .line = line,
        .record = report->record,
        .had_products = products,
        .mark = products ? (QnFileMark){0}
                         : qn_file_mark(results, report->record ? report->record : line),
        .appended = products,
        .summary = report->summary,
        .usage = report->usage,
        .origin = *origin,
    };
    if (!write_entry(folder, id, SUFFIX, &entry, error)) {
        /* With the disk full, this message may be the only copy. */
        g_prefix_error(error, "%s is done, with the result %s but: ", id, shown);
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
    g_auto(QnReport) found = {0};
    if (!qn_unseal_file(&FORMAT, path, &journal, &failure) ||
        !decode(journal.header, id, &entry, &found, &failure)) {
        if (qn_error_is(failure, QN_ERROR_DAMAGED))
            return qn_set_aside(folder, path, failure->message, error);
        if (qn_error_is(failure, QN_ERROR_UNSUPPORTED))
            g_prefix_error(&failure, "cannot use %s: ", path);
        return qn_error_is(failure, QN_ERROR_MISSING) || qn_fail_with(error, &failure);
    }
    qn_log(folder->rt, QN_LOG_INFO, "%s: recording the result of an earlier run: %s", id,
           entry.summary);
    /* A kill may have left the lock, which AutoPrimeNet would wait for until the next result. */
    if (entry.appended && !entry.had_products)
        qn_lock_free(
            qn_lock_shared_file_now(folder, qn_results_file_name(entry.origin.file).text, NULL));
    if (!carry_out(folder, id, &entry, error))
        return FALSE;
    if (!entry.had_products) {
        *report = found;
        found = (QnReport){0};
    }
    return TRUE;
}

gboolean qn_journal_replay_all(const QnFolder *folder, GArray *reports, GError **error)
{
    g_autoptr(GPtrArray) names = qn_folder_list_stems(folder, SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        const char *id = names->pdata[i];
        g_autoptr(GError) refusal = NULL;
        g_autoptr(QnLock) lock = qn_lock_job(folder, id, &refusal);
        if (!lock && !qn_error_is(refusal, QN_ERROR_BUSY))
            return qn_fail_with(error, &refusal);
        QnReport report = {0};
        if (lock && !qn_journal_replay(folder, id, &report, error))
            return FALSE;
        if (report.result && reports)
            g_array_append_val(reports, report);
        else
            qn_report_clear(&report);
    }
    return TRUE;
}

gboolean qn_journal_exists(const QnFolder *folder, const char *id)
{
    g_autofree char *path = qn_folder_job_file(folder, id, SUFFIX);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

gboolean qn_receipt_write(const QnFolder *folder, const char *token, const char *id,
                          const QnReport *report, GError **error)
{
    g_autofree char *line = qn_json_line(report->result);
    const Entry entry = {.job = id,
                         .line = line,
                         .summary = report->summary,
                         .usage = report->usage,
                         .origin.token = token};
    return write_entry(folder, token, RECEIPT_SUFFIX, &entry, error);
}

gboolean qn_receipt_read(const QnFolder *folder, const char *token, QnReport *report)
{
    g_autofree char *path = qn_folder_job_file(folder, token, RECEIPT_SUFFIX);
    g_auto(QnSealed) receipt = {0};
    Entry entry = {0};
    return qn_unseal_file(&FORMAT, path, &receipt, NULL) &&
           decode(receipt.header, NULL, &entry, report, NULL);
}

gboolean qn_receipt_remove(const QnFolder *folder, const char *token, GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, token, RECEIPT_SUFFIX);
    return qn_file_remove(folder->rt, path, error);
}

GPtrArray *qn_receipts_list(const QnFolder *folder)
{
    return qn_folder_list_stems(folder, RECEIPT_SUFFIX);
}

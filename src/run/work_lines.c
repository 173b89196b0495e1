#include "run/work_lines.h"

#include "base/error.h"
#include "io/line_reader.h"
#include "run/journal.h"
#include "run/line_index.h"
#include "workloads/workloads.h"

/* Adds the results of one file that have that assignment ID. A file that cannot be read has none.
 */
static void collect_results(const QnFolder *folder, const char *name, const char *aid,
                            json_t *results)
{
    g_autofree char *path = qn_folder_file(folder, name);
    g_autoptr(QnLineReader) reader =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? qn_line_reader_open(path, NULL) : NULL;
    const char *run = NULL;
    size_t size = 0;
    while (reader && qn_line_reader_next(reader, &run, &size, NULL) && size > 0) {
        for (const char *line = run, *end = NULL; line < run + size; line = end + 1) {
            end = memchr(line, '\n', (size_t)(run + size - line));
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

gboolean qn_work_line_is_due(const QnFolder *folder, const QnJob *job, const char *line,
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
    if (g_strcmp0(found, line) != 0) /* It has been rewritten, and will come again as it now is. */
        return TRUE;
    origin.goes_on = goes_on;
    qn_log(folder->rt, QN_LOG_WARNING,
           "%s: its assignment has a result already, so it is not done again", job->id);
    return qn_workfile_retire(folder, job->id, &origin, error);
}

/* `done` has settled the line, so a later job that it asks for will not be resumed. */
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

gboolean qn_work_line_commit(const QnFolder *folder, const QnJob *job, const QnArgs *args,
                             const char *line, const char *token, QnReport *report, GError **error)
{
    QnWorkOrigin origin = qn_workfile_find(folder, job->id, line);
    origin.token = token;
    origin.goes_on = report->line_goes_on;
    g_autofree char *found = origin.line;
    g_autoptr(QnJob) assigned = found ? qn_workloads_parse_line(found, args, NULL) : NULL;
    if (found && g_strcmp0(found, line) != 0)
        qn_log(folder->rt, QN_LOG_INFO, "%s: the result completes the line '%s' of %s", job->id,
               found, qn_work_file_name(origin.file).text);
    if (found && !origin.goes_on)
        name_files_left(folder, job, assigned, found);
    return qn_journal_commit(folder, job->id, report, (assigned ? assigned : job)->labels, &origin,
                             error);
}

#include "task/workfile.h"

#include "base/error.h"
#include "base/files.h"

enum {
    MAX_FILE_BYTES = 4 << 20, /* Some 60,000 assignments. */
};

QnText *qn_workfile_peek(const QnFolder *folder, GError **error)
{
    g_autofree char *path = qn_folder_file(folder, QN_WORK_FILE);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) content = qn_file_read(path, MAX_FILE_BYTES, &failure);
    if (qn_error_is(failure, QN_ERROR_MISSING))
        content = g_bytes_new(NULL, 0);
    else if (!content)
        qn_fail_with(error, &failure);
    return content ? qn_text_new(content, path, error) : NULL;
}

QnText *qn_workfile_read(const QnFolder *folder, GError **error)
{
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_WORK_FILE, error);
    return lock ? qn_workfile_peek(folder, error) : NULL;
}

gboolean qn_workfile_is_work(const char *line)
{
    const gboolean section = *line == '[' && g_str_has_suffix(line, "]");
    const gboolean empty_cells = !line[strspn(line, ", ")];
    return !empty_cells && !section && *line != '#' && *line != ';' &&
           !g_str_has_prefix(line, "//");
}

/* Returns how many lines the job has, and sets *index as qn_workfile_find chooses. */
static size_t find_job(const QnFolder *folder, const QnText *file, const char *id,
                       const char *preferred, size_t *index)
{
    size_t count = 0;
    gboolean exact = FALSE;
    for (size_t i = 0; i < qn_text_lines(file); i++) {
        const char *line = qn_text_line(file, i);
        g_autofree char *job = qn_workfile_is_work(line) ? folder->job_of_line(line) : NULL;
        if (g_strcmp0(job, id) != 0)
            continue;
        const gboolean first_exact = !exact && g_strcmp0(line, preferred) == 0;
        if (count++ == 0 || first_exact)
            *index = i;
        exact = exact || first_exact;
    }
    return count;
}

gboolean qn_workfile_has_job(const QnFolder *folder, const QnText *file, const char *id)
{
    return find_job(folder, file, id, NULL, &(size_t){0}) > 0;
}

QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred)
{
    g_autoptr(QnText) file = qn_workfile_peek(folder, NULL);
    if (!file)
        return (QnWorkOrigin){g_strdup(preferred), preferred != NULL, NULL};
    size_t index = 0;
    const size_t count = find_job(folder, file, id, preferred, &index);
    return (QnWorkOrigin){count ? g_strdup(qn_text_line(file, index)) : NULL, count, NULL};
}

gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error)
{
    if (origin->job_lines == 0)
        return TRUE;
    g_autofree char *path = qn_folder_file(folder, QN_WORK_FILE);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_WORK_FILE, error);
    g_autoptr(QnText) file = lock ? qn_workfile_peek(folder, error) : NULL;
    size_t index = 0;
    if (!file || find_job(folder, file, id, origin->line, &index) < origin->job_lines)
        return file != NULL;
    /* People append lines with no lock. */
    g_autoptr(GBytes) rest = qn_text_without_line(file, index);
    return qn_file_replace_start(folder->rt, path, qn_text_bytes(file), rest, error);
}

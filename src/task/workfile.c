#include "task/workfile.h"

#include "base/error.h"
#include "base/files.h"

enum {
    MAX_FILE_BYTES = 4 << 20, /* Some 60,000 assignments. */
};

static QnText *read_locked(const char *path, GError **error)
{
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
    g_autofree char *path = qn_folder_file(folder, QN_WORK_FILE);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_WORK_FILE, error);
    return lock ? read_locked(path, error) : NULL;
}

gboolean qn_workfile_is_work(const char *line)
{
    const gboolean section = *line == '[' && g_str_has_suffix(line, "]");
    const gboolean empty_cells = !line[strspn(line, ", ")];
    return !empty_cells && !section && *line != '#' && *line != ';' &&
           !g_str_has_prefix(line, "//");
}

size_t qn_workfile_count(const QnText *file, const char *line)
{
    size_t count = 0;
    for (size_t i = 0; i < qn_text_lines(file); i++)
        count += g_str_equal(qn_text_line(file, i), line);
    return count;
}

gboolean qn_workfile_retire(const QnFolder *folder, const char *line, size_t copies, GError **error)
{
    g_autofree char *path = qn_folder_file(folder, QN_WORK_FILE);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_WORK_FILE, error);
    g_autoptr(QnText) file = lock ? read_locked(path, error) : NULL;
    if (!file)
        return FALSE;
    if (qn_workfile_count(file, line) < MAX(copies, 1))
        return TRUE;
    size_t index = 0;
    while (!g_str_equal(qn_text_line(file, index), line))
        index++;
    g_autoptr(GBytes) rest = qn_text_without_line(file, index);
    return qn_file_replace(folder->rt, path, rest, error);
}

#include "task/folder.h"

#include <limits.h>

#include "base/files.h"

#define FORMER "former-"

QnFolder *qn_folder_at(QnRuntime *rt, const char *path, QnLineIndex *lines)
{
    QnFolder *folder = g_new0(QnFolder, 1);
    folder->rt = rt;
    folder->lines = lines;
    folder->path = g_strdup(path);
    folder->state_path = qn_folder_file(folder, QN_STATE_FOLDER);
    return folder;
}

QnFolder *qn_folder_new(QnRuntime *rt, const char *path, QnLineIndex *lines, GError **error)
{
    g_autoptr(QnFolder) folder = qn_folder_at(rt, path, lines);
    return qn_folder_make(rt, folder->state_path, error) ? g_steal_pointer(&folder) : NULL;
}

void qn_folder_free(QnFolder *folder)
{
    if (!folder)
        return;
    g_free(folder->path);
    g_free(folder->state_path);
    g_free(folder);
}

char *qn_folder_file(const QnFolder *folder, const char *name)
{
    return qn_path_resolve(folder->rt, g_str_equal(folder->path, ".")
                                           ? g_strdup(name)
                                           : g_build_filename(folder->path, name, NULL));
}

char *qn_folder_job_file(const QnFolder *folder, const char *id, const char *suffix)
{
    return g_strdup_printf("%s/%s.%s", folder->state_path, id, suffix);
}

GPtrArray *qn_folder_list_state(const QnFolder *folder, const char *prefix, const char *suffix)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) dir = g_dir_open(folder->state_path, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        if (g_str_has_prefix(name, prefix) && g_str_has_suffix(name, suffix))
            g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

GPtrArray *qn_folder_list_stems(const QnFolder *folder, const char *suffix)
{
    g_autofree char *ending = g_strconcat(".", suffix, NULL);
    GPtrArray *names = qn_folder_list_state(folder, "", ending);
    for (guint i = 0; i < names->len; i++) {
        char *name = names->pdata[i];
        name[strlen(name) - strlen(ending)] = '\0';
    }
    return names;
}

gboolean qn_folder_add_former(const QnFolder *folder, const char *path, GError **error)
{
    g_autofree char *target = qn_path_absolute(path);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    g_autofree char *note = g_strdup_printf("%s/" FORMER "%.12s", folder->state_path, hash);
    g_autoptr(GBytes) content = g_bytes_new_static(target, strlen(target));
    return g_file_test(note, G_FILE_TEST_EXISTS) ||
           qn_file_replace(folder->rt, note, content, error);
}

GPtrArray *qn_folder_list_former(const QnFolder *folder)
{
    g_autoptr(GPtrArray) notes = qn_folder_list_state(folder, FORMER, "");
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(folder->path));
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = g_build_filename(folder->state_path, notes->pdata[i], NULL);
        g_autoptr(GBytes) path = qn_file_read(note, PATH_MAX, NULL);
        if (path && g_bytes_get_size(path) > 0)
            g_ptr_array_add(paths, g_strndup(g_bytes_get_data(path, NULL), g_bytes_get_size(path)));
    }
    return paths;
}

static QnFileName name_of(const char *stem, unsigned file)
{
    QnFileName name;
    g_snprintf(name.text, sizeof name.text, file ? "%s-%u.txt" : "%s.txt", stem, file - 1);
    return name;
}

QnFileName qn_work_file_name(unsigned file)
{
    return name_of("worktodo", file);
}

QnFileName qn_results_file_name(unsigned file)
{
    return name_of("results", file);
}

gboolean qn_line_is_work(const char *line)
{
    const gboolean section = *line == '[' && g_str_has_suffix(line, "]");
    const gboolean empty_cells = !line[strspn(line, ", ")];
    return !empty_cells && !section && *line != '#' && *line != ';' &&
           !g_str_has_prefix(line, "//");
}

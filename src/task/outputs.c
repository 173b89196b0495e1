#include "task/outputs.h"

#include "base/error.h"
#include "base/files.h"
#include "io/output.h"
#include "table/table.h"

/* quern's files in a work folder. The last alternative is the progress that AutoPrimeNet reads. */
static const char OWN_NAMES[] =
    "^((worktodo|results)(-\\d+)?\\.txt(\\.lck|\\.quern-[a-z]+)?|queue\\.db(-journal)?|quern\\.log|"
    "gpuowl\\.log|config\\.txt|app_config\\.xml|M\\d+\\.cert|" QN_STATE_FOLDER
    "/[^/]+|" QN_LOGS_FOLDER "/\\d+\\.(log|out)|quern-\\d+/[^/]+)$";
static const char PROOF_NAMES[] = "^(" QN_PROOF_FOLDER "/)?[^/]+\\.(proof|cert)$";

/* These files may be links to somewhere else. */
static const char *const LINKED[] = {QN_WORK_FILE,    "results.txt",   QN_STORE_FILE, QN_LOG_FILE,
                                     QN_STATE_FOLDER, QN_PROOF_FOLDER, QN_LOGS_FOLDER};

/* Options */

gboolean qn_outputs_parse(const QnArgs *args, const char *const *names, char **paths, size_t count,
                          const char *const *inputs, size_t n_inputs, GError **error)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *operand = args->operands; *operand; operand++)
        g_ptr_array_add(taken, qn_table_file(*operand));
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i])
            g_ptr_array_add(taken, qn_table_file(inputs[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const char *path = qn_args_get(args, names[i]);
        if (!path || (g_str_has_suffix(names[i], "output") && qn_output_is_stdout(path)))
            continue;
        if (!qn_output_claim(names[i], path, taken, error))
            return FALSE;
        paths[i] = g_strdup(path);
    }
    return TRUE;
}

gboolean qn_outputs_check(const QnJob *job, const QnRuntime *rt, char *const *paths, size_t count,
                          GError **error)
{
    for (size_t i = 0; i < count && !job->is_copy; i++) {
        if (!paths[i])
            continue;
        if (!qn_output_check(paths[i], error))
            return FALSE;
        qn_outputs_add(job->outputs, paths[i]);
        if (g_regex_match_simple("\\.(png|pdf|jpe?g|e?ps)$", paths[i],
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0))
            qn_log(rt, QN_LOG_WARNING,
                   "%s will not be what its name says: plots are SVG, which rsvg-convert converts",
                   paths[i]);
    }
    return TRUE;
}

void qn_outputs_clear(char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(&paths[i], g_free);
}

void qn_outputs_add(GPtrArray *outputs, const char *path)
{
    if (!qn_output_is_special(path))
        g_ptr_array_add(outputs, qn_output_resolve(path));
}

/* The work folder's own files */

/* What follows the folder in the path, from the slash on; or NULL if the path is not within it. */
static const char *rest_within(const char *path, const char *folder)
{
    const char *rest = g_str_has_prefix(path, folder) ? path + strlen(folder) : NULL;
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static gboolean is_own_name(const char *name, gboolean makes_proofs)
{
    return g_regex_match_simple(OWN_NAMES, name, G_REGEX_RAW, 0) ||
           (!makes_proofs && g_regex_match_simple(PROOF_NAMES, name, G_REGEX_RAW, 0));
}

static gboolean is_own_in(const char *dir, const char *path, gboolean makes_proofs)
{
    g_autofree char *folder = qn_output_resolve(dir);
    const char *rest = rest_within(path, folder);
    if (rest && *rest && is_own_name(rest + 1, makes_proofs))
        return TRUE;
    for (size_t i = 0; i < G_N_ELEMENTS(LINKED); i++) {
        g_autofree char *link = g_build_filename(folder, LINKED[i], NULL);
        g_autofree char *target =
            g_file_test(link, G_FILE_TEST_IS_SYMLINK) ? qn_output_resolve(link) : NULL;
        rest = target ? rest_within(path, target) : NULL;
        g_autofree char *name = rest ? g_strconcat(LINKED[i], rest, NULL) : NULL;
        if (name && is_own_name(name, makes_proofs))
            return TRUE;
    }
    return FALSE;
}

/* The path's parent or grandparent is another work folder if it has a log. */
static gboolean is_own(const char *dir, const char *path, gboolean makes_proofs)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *grandparent = g_path_get_dirname(parent);
    const char *const others[] = {parent, grandparent};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autofree char *log = g_build_filename(others[i], QN_LOG_FILE, NULL);
        if (g_file_test(log, G_FILE_TEST_EXISTS) && is_own_in(others[i], path, makes_proofs))
            return TRUE;
    }
    return is_own_in(dir, path, makes_proofs);
}

gboolean qn_outputs_make_folder(QnRuntime *rt, const char *option, const char *path, GError **error)
{
    if (!*path || (qn_file_info(path).kind && qn_file_info(path).kind != QN_FILE_FOLDER))
        return qn_fail(error, QN_ERROR_INPUT, "--%s takes a folder, and '%s' is not one", option,
                       path);
    g_autofree char *missing = g_canonicalize_filename(path, NULL);
    while (!qn_file_info(missing).kind && *g_path_skip_root(missing)) {
        g_autofree char *name = g_path_get_basename(missing);
        if (is_own_name(name, TRUE) || g_str_equal(name, QN_STATE_FOLDER))
            return qn_fail(
                error, QN_ERROR_INPUT,
                "--%s: %s is the name of one of a work folder's own files; choose another", option,
                name);
        g_autofree char *child = missing;
        missing = g_path_get_dirname(child);
    }
    return qn_folder_make(rt, path, error);
}

/* Locks */

static void close_folder(void *fd)
{
    qn_fd_close(&(QnFd){GPOINTER_TO_INT(fd)});
}

/* A name's lock is one byte of its folder, so it needs no file, and holds between work folders and
 * users. A folder takes only shared locks, so each holder checks for other holders. */
static gboolean lock_name(QnFd folder, const char *name)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    hash[15] = '\0';
    const uint64_t byte = g_ascii_strtoull(hash, NULL, 16);
    /* A file system without locks must not fail the job. */
    return !qn_range_lock(folder, byte, 1, QN_SHARED) ||
           !qn_range_is_taken(folder, byte, 1, QN_EXCLUSIVE);
}

QnOutputLock *qn_outputs_claim(const GPtrArray *outputs, const char *dir, gboolean makes_proofs,
                               GError **error)
{
    for (guint i = 0; i < outputs->len; i++) {
        if (is_own(dir, outputs->pdata[i], makes_proofs)) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s is the name of one of a work folder's own files; choose another "
                         "for the output",
                         (const char *)outputs->pdata[i]);
            return NULL;
        }
    }
    g_autoptr(QnOutputLock) folders =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_folder);
    for (guint i = 0; i < outputs->len; i++) {
        const char *path = outputs->pdata[i];
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *name = g_path_get_basename(path);
        if (!g_hash_table_contains(folders, folder))
            g_hash_table_insert(folders, g_strdup(folder),
                                GINT_TO_POINTER(qn_file_open(folder, QN_OPEN_FOLDER)));
        if (!lock_name(GPOINTER_TO_INT(g_hash_table_lookup(folders, folder)), name)) {
            qn_error_set(error, QN_ERROR_BUSY,
                         "%s is the output of another job that is running; choose another name",
                         path);
            return NULL;
        }
    }
    return g_steal_pointer(&folders);
}

#include "io/output.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/files.h"

static gboolean refuse(const char *path, GError **error)
{
    const char *cure = errno == ENOENT ? "; make its folder first" : "";
    return qn_fail(error, QN_ERROR_WRITE, "cannot write %s: %s%s", path, g_strerror(errno),
                   errno == ENOSPC ? "; free some disk space and run the same command again"
                                   : cure);
}

gboolean qn_output_is_stdout(const char *path)
{
    return g_str_equal(path, "-") || qn_fd_is_at(QN_STDOUT, path);
}

gboolean qn_output_is_special(const char *path)
{
    const QnFileKind kind = qn_file_info(path).kind;
    return qn_output_is_stdout(path) || (kind && kind != QN_FILE_PLAIN);
}

char *qn_output_resolve(const char *path)
{
    char *whole = qn_path_real(path);
    if (whole)
        return whole;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_folder = qn_path_real(folder);
    return g_build_filename(real_folder ? real_folder : folder, name, NULL);
}

gboolean qn_output_check(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/")) {
        errno = EISDIR;
        return refuse(path, error);
    }
    g_autofree char *target = qn_output_resolve(path);
    g_autofree char *parent = g_path_get_dirname(target);
    g_autofree char *folder = g_strconcat(parent, "/.", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !qn_file_is_writable(path))
        return refuse(path, error);
    return qn_output_is_special(path) || qn_file_is_writable(folder) || refuse(path, error);
}

gboolean qn_output_is_same(const char *path, const char *other)
{
    g_autofree char *first = qn_output_resolve(path);
    g_autofree char *second = qn_output_resolve(other);
    return !qn_output_is_special(path) && g_str_equal(first, second);
}

gboolean qn_output_claim(const char *option, const char *path, GPtrArray *taken, GError **error)
{
    if (qn_output_is_stdout(path) && !g_str_equal(path, "/dev/null"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--%s needs a file: stdout is for the table or the JSON", option);
    for (guint i = 0; i < taken->len; i++) {
        if (qn_output_is_same(path, taken->pdata[i]))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--%s would overwrite %s, which this command also reads or writes",
                           option, path);
    }
    g_ptr_array_add(taken, g_strdup(path));
    return TRUE;
}

static gboolean pour(QnRuntime *rt, QnFd fd, const char *name, QnProducer produce, void *user,
                     GError **error)
{
    if (qn_file_injected(rt, name))
        return refuse(name, error);
    g_autoptr(GString) piece = g_string_new(NULL);
    for (;;) {
        const gboolean more = produce(user, g_string_truncate(piece, 0));
        if (!qn_fd_write(fd, piece->str, piece->len))
            return refuse(name, error);
        if (!more)
            return TRUE;
        if (!qn_not_stopped(rt, error))
            return FALSE;
    }
}

gboolean qn_output_stream(QnRuntime *rt, const char *path, QnProducer produce, void *user,
                          GError **error)
{
    if (!path || qn_output_is_stdout(path))
        return pour(rt, QN_STDOUT, "to standard output", produce, user, error);
    if (qn_output_is_special(path)) {
        g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_APPEND);
        return fd < 0 ? refuse(path, error) : pour(rt, fd, path, produce, user, error);
    }
    g_autofree char *target = qn_output_resolve(path);
    g_autofree char *fresh = g_strconcat(target, ".XXXXXX", NULL);
    /* The old file may be private, and whoever opened the new one early could read on. */
    g_auto(QnFd) fd = qn_file_open_unique(fresh, g_file_test(target, G_FILE_TEST_EXISTS));
    if (fd < 0)
        return refuse(path, error);
    qn_file_copy_permissions(target, fresh);
    if (pour(rt, fd, path, produce, user, error) && (qn_fd_sync(fd) || refuse(path, error)))
        return qn_file_swap_in(rt, fresh, target, error);
    g_unlink(fresh);
    return FALSE;
}

typedef struct {
    const char *data;
    gsize size;
} Rest;

/* The content may be a mapped file that is larger than the memory. */
static gboolean next_piece(void *user, GString *piece)
{
    Rest *rest = user;
    const gsize size = MIN(rest->size, 64 << 20);
    g_string_append_len(piece, rest->data, (gssize)size);
    rest->size -= size;
    if (rest->size > 0)
        rest->data += size;
    return rest->size > 0;
}

gboolean qn_output_write(QnRuntime *rt, const char *path, GBytes *content, GError **error)
{
    Rest rest = {g_bytes_get_data(content, NULL), g_bytes_get_size(content)};
    return qn_output_stream(rt, path, next_piece, &rest, error);
}

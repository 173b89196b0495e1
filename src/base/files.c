#include "base/files.h"

#include <glib/gstdio.h>
#include <zlib.h>

#include "base/error.h"
#include "base/units.h"

enum {
    MAX_APPENDED_BYTES = 1 << 30,
    MARKED_BYTES = 64 << 10, /* Besides the length of the line. */
};

gboolean qn_file_fail(const char *verb, const char *path, GError **error)
{
    const int cause = errno;
    const char *cure = "";
    if (cause == ENOSPC || cause == EDQUOT)
        cure = "; free some disk space and run the same command again";
    else if (cause == EACCES || cause == EPERM || cause == EROFS)
        cure = "; check the folder's permissions, or choose another with --dir";
    return qn_fail(error, QN_ERROR_WRITE, "cannot %s %s: %s%s", verb, path, g_strerror(cause),
                   cure);
}

gboolean qn_file_injected(QnRuntime *rt, const char *path)
{
    if (!qn_faults_count(&rt->faults, QN_FAULT_WRITE))
        return FALSE;
    qn_log(rt, QN_LOG_WARNING, "injected fault: a write to %s fails", path);
    errno = ENOSPC;
    return TRUE;
}

void *qn_file_read_failed(const char *path, GError **error)
{
    const int cause = errno;
    qn_error_set(error, cause == ENOENT ? QN_ERROR_MISSING : QN_ERROR_INPUT, "cannot read %s: %s",
                 path, g_strerror(cause));
    return NULL;
}

/* Up to `wanted` bytes from `start` on, which must not come to more than `max_bytes`. */
static GBytes *read_part(const char *path, size_t start, size_t wanted, size_t max_bytes,
                         size_t *file_bytes, GError **error)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    if (fd < 0 && errno == EAGAIN) /* It is a plain file, which another quern is editing. */
        fd = qn_file_open(path, QN_OPEN_READ);
    const QnFileInfo info = qn_fd_info(fd);
    if (!info.kind)
        return qn_file_read_failed(path, error);
    *file_bytes = info.bytes;
    const size_t size = MIN(*file_bytes - MIN(start, *file_bytes), wanted);
    if (info.kind != QN_FILE_PLAIN) {
        qn_error_set(error, QN_ERROR_INPUT, "cannot read %s: it is not a plain file%s", path,
                     info.kind == QN_FILE_FOLDER ? ", but a folder" : "");
        return NULL;
    }
    if (size > max_bytes) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "cannot read %s: %s is too large for such a file, whose limit is %s; is it "
                     "the right one?",
                     path, qn_format_size(size).text, qn_format_size(max_bytes).text);
        return NULL;
    }
    g_autofree char *data = g_try_malloc(size + 1);
    if (!data) {
        qn_error_set(error, QN_ERROR_INPUT, "cannot read %s: %s is too large for the memory", path,
                     qn_format_size(size).text);
        return NULL;
    }
    const int64_t count = qn_fd_read_at(fd, data, size, start);
    if (count < 0)
        return qn_file_read_failed(path, error);
    return g_bytes_new_take(g_steal_pointer(&data), (size_t)count);
}

GBytes *qn_file_read(const char *path, size_t max_bytes, GError **error)
{
    return read_part(path, 0, SIZE_MAX, max_bytes, &(size_t){0}, error);
}

GBytes *qn_file_read_start(const char *path, size_t bytes, size_t *file_bytes, GError **error)
{
    return read_part(path, 0, bytes, bytes, file_bytes, error);
}

gboolean qn_folder_make(QnRuntime *rt, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return TRUE;
    if (qn_file_injected(rt, path) ||
        (!qn_folder_create(path) && g_mkdir_with_parents(path, 0777) != 0))
        return qn_file_fail("create the folder", path, error);
    return TRUE;
}

gboolean qn_fd_is_at(QnFd fd, const char *path)
{
    return qn_file_is_same(qn_fd_info(fd), qn_file_info(path));
}

gboolean qn_fd_write_durably(QnFd fd, const char *data, size_t size)
{
    return qn_fd_write(fd, data, size) && qn_fd_sync(fd);
}

void qn_file_append_log(const char *path, const char *text)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_APPEND | QN_OPEN_CREATE | QN_OPEN_NO_WAIT);
    qn_fd_write(fd, text, strlen(text));
}

gboolean qn_file_write(QnRuntime *rt, const char *path, GBytes *content, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_CREATE | QN_OPEN_TRUNCATE);
    if (fd < 0 && errno == EACCES) { /* Another user may have left it. */
        g_unlink(path);
        fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_CREATE | QN_OPEN_TRUNCATE);
    }
    if (fd < 0)
        return qn_file_fail("write", path, error);
    if (qn_file_injected(rt, path) || !qn_fd_write_durably(fd, data, size)) {
        qn_file_fail("write", path, error);
        g_unlink(path);
        return FALSE;
    }
    return TRUE;
}

gboolean qn_file_rename(QnRuntime *rt, const char *from, const char *to, GError **error)
{
    if (qn_file_injected(rt, to) || g_rename(from, to) != 0)
        return qn_file_fail("write", to, error);
    qn_folder_sync_around(to);
    return TRUE;
}

static gboolean overwrite(const char *fresh, const char *path)
{
    g_auto(QnFd) from = qn_file_open(fresh, QN_OPEN_READ);
    g_auto(QnFd) to = from < 0 ? -1 : qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_TRUNCATE);
    char piece[64 << 10];
    while (to >= 0) {
        const int64_t count = qn_fd_read(from, piece, sizeof piece);
        if (count <= 0)
            return count == 0 && qn_fd_sync(to);
        if (!qn_fd_write(to, piece, (size_t)count))
            break;
    }
    return FALSE;
}

gboolean qn_file_swap_in(QnRuntime *rt, const char *fresh, const char *path, GError **error)
{
    qn_file_copy_permissions(path, fresh);
    if (!qn_file_injected(rt, path) && g_rename(fresh, path) == 0) {
        qn_folder_sync_around(path);
        return TRUE;
    }
    const gboolean ok =
        (errno == EBUSY && overwrite(fresh, path)) || qn_file_fail("write", path, error);
    g_unlink(fresh);
    return ok;
}

gboolean qn_file_replace(QnRuntime *rt, const char *path, GBytes *content, GError **error)
{
    g_autofree char *target = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? qn_path_real(path) : NULL;
    if (target)
        path = target;
    g_autofree char *fresh = g_strconcat(path, ".quern-new", NULL);
    g_unlink(fresh);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) /* It may be private, from the first byte on. */
        qn_fd_close(&(QnFd){qn_file_open(fresh, QN_OPEN_WRITE | QN_OPEN_PRIVATE)});
    return qn_file_write(rt, fresh, content, error) && qn_file_swap_in(rt, fresh, path, error);
}

static gboolean ends_line(char c)
{
    return c == '\n' || c == '\r';
}

/* `part` is from `start` on, so it may begin within a line. */
static size_t count_whole_lines(GBytes *part, size_t start, const char *line)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(part, &size);
    const size_t length = strlen(line);
    size_t count = 0;
    for (size_t at = 0; at + length < size; at++) {
        if ((at == 0 ? start == 0 : ends_line(data[at - 1])) && ends_line(data[at + length]) &&
            memcmp(data + at, line, length) == 0)
            count++;
    }
    return count;
}

static uint32_t crc_of_first(GBytes *part, size_t bytes)
{
    return (uint32_t)crc32_z(0, g_bytes_get_data(part, NULL), bytes);
}

QnFileMark qn_file_mark(const char *path, const char *line)
{
    const size_t size = qn_file_info(path).bytes;
    const size_t wanted = MIN(size, MARKED_BYTES + strlen(line));
    const size_t start = size - wanted;
    g_autoptr(GBytes) end = read_part(path, start, wanted, wanted, &(size_t){0}, NULL);
    if (!end || g_bytes_get_size(end) < wanted)
        return (QnFileMark){0};
    return (QnFileMark){start, wanted, crc_of_first(end, wanted),
                        count_whole_lines(end, start, line)};
}

/* The part of the file in which a line appended since the mark may be. Sets its offset. */
static GBytes *read_since(const char *path, const QnFileMark *mark, size_t *start)
{
    g_autoptr(GBytes) part =
        read_part(path, mark->start, SIZE_MAX, MAX_APPENDED_BYTES, &(size_t){0}, NULL);
    const gboolean is_in_place = part && mark->size > 0 && g_bytes_get_size(part) >= mark->size &&
                                 crc_of_first(part, mark->size) == mark->crc;
    *start = is_in_place ? mark->start : 0;
    if (*start == mark->start)
        return g_steal_pointer(&part);
    return qn_file_read(path, MAX_APPENDED_BYTES, NULL);
}

/* What must be appended to the file that ends with `part`, for it to end with the line. */
static char *missing_text(GBytes *part, const char *line)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(part, &size);
    size_t tail = 0; /* After the last line ending. */
    while (tail < size && !ends_line(data[size - 1 - tail]))
        tail++;
    if (tail == 0 || (tail <= strlen(line) && memcmp(data + size - tail, line, tail) == 0))
        return g_strconcat(line + tail, "\n", NULL);
    return g_strconcat("\n", line, "\n", NULL);
}

gboolean qn_file_append_once(QnRuntime *rt, const char *path, const char *line,
                             const QnFileMark *mark, GError **error)
{
    g_auto(QnFd) fd =
        qn_file_open(path, QN_OPEN_READ | QN_OPEN_APPEND | QN_OPEN_CREATE | QN_OPEN_NO_WAIT);
    const QnFileInfo info = qn_fd_info(fd);
    if (!info.kind)
        return qn_file_fail("append to", path, error);
    size_t start = 0;
    g_autoptr(GBytes) part =
        info.bytes <= MAX_APPENDED_BYTES ? read_since(path, mark, &start) : NULL;
    if (!part)
        return qn_fail(
            error, QN_ERROR_WRITE,
            "cannot append to %s: it is not a readable plain file of at most %s; move it away",
            path, qn_format_size(MAX_APPENDED_BYTES).text);
    const size_t size = start + g_bytes_get_size(part);
    const gboolean is_there = count_whole_lines(part, start, line) > mark->copies;
    g_autofree char *text = is_there ? g_strdup("") : missing_text(part, line);
    if (qn_file_injected(rt, path) || !qn_fd_write_durably(fd, text, strlen(text))) {
        qn_file_fail("append to", path, error);
        qn_fd_truncate(fd, size);
        return FALSE;
    }
    qn_folder_sync_around(path);
    return TRUE;
}

static gboolean remove_file(QnRuntime *rt, const char *path, gboolean syncs, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !qn_file_info(path).kind && errno == ENOENT)
        return TRUE;
    if (qn_file_injected(rt, path) || g_unlink(path) != 0)
        return qn_file_fail("remove", path, error);
    if (syncs)
        qn_folder_sync_around(path);
    return TRUE;
}

gboolean qn_file_remove(QnRuntime *rt, const char *path, GError **error)
{
    return remove_file(rt, path, TRUE, error);
}

gboolean qn_file_remove_unsynced(QnRuntime *rt, const char *path, GError **error)
{
    return remove_file(rt, path, FALSE, error);
}

char *qn_path_absolute(const char *path)
{
    char *real = qn_path_real(path);
    return real ? real : g_canonicalize_filename(path, NULL);
}

void qn_folder_remove_tree(const char *path)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(path));
    for (guint i = 0; i < paths->len; i++) {
        const char *folder = paths->pdata[i];
        g_autoptr(GDir) dir =
            g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(folder, 0, NULL);
        for (const char *name = NULL; dir && (name = g_dir_read_name(dir));)
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    for (guint i = paths->len; i-- > 0;)
        g_remove(paths->pdata[i]);
}

/* edit.c: a file keeps its inode wherever that can be, since an open stream, a hard link and a bind
 * mount all hold on to the inode and not the name.
 *
 * Bytes move only under a lease, which the kernel grants just if no one else has the file open, and
 * which makes others wait until it ends. One page is written at one stroke, so a short file is
 * changed in place; a longer one is swapped for a new one. Without a lease, nothing moves.
 *
 * A file that may not be written can only be swapped, and no lease tells who has it open. So it is
 * kept as PATH.quern-old, with the count of its bytes that are accounted for in PATH.quern-taken.
 */
#include "io/edit.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/files.h"

#define KEPT ".quern-old"
#define TAKEN ".quern-taken"

static const double LATE_WRITE_S = 0.02;

enum {
    PAGE_BYTES = 4096,
};

void qn_edit_clear(QnEdit *edit)
{
    g_bytes_unref(edit->old);
    g_bytes_unref(edit->compact);
    g_bytes_unref(edit->same_size);
    g_bytes_unref(edit->space);
}

/* Reads from `start` to the file's present end. NULL on failure. */
static GString *read_from(QnFd fd, size_t start)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[PAGE_BYTES];
    int64_t count = 0;
    while ((count = qn_fd_read_at(fd, piece, sizeof piece, start + text->len)) > 0)
        g_string_append_len(text, piece, count);
    return count == 0 ? g_steal_pointer(&text) : NULL;
}

/* Appends to a file that exists, and syncs it. */
static gboolean append(const char *path, const char *data, size_t size)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_APPEND);
    return fd >= 0 && qn_fd_write_durably(fd, data, size);
}

static gboolean write_at(QnFd fd, size_t offset, const char *data, size_t size)
{
    return qn_fd_write_at(fd, data, size, offset) && qn_fd_sync(fd);
}

static gboolean overwrite_difference(QnFd fd, const QnEdit *edit)
{
    gsize end = 0;
    const char *old = g_bytes_get_data(edit->old, &end);
    const char *fresh = g_bytes_get_data(edit->same_size, NULL);
    size_t start = 0;
    while (start < end && old[start] == fresh[start])
        start++;
    while (end > start && old[end - 1] == fresh[end - 1])
        end--;
    return write_at(fd, start, fresh + start, end - start);
}

/* Spaces fill the text up to its old size, so that the file is sound before it is cut too. */
static gboolean shorten_in_place(QnFd fd, GString *fresh, size_t old_size, GBytes *space)
{
    const size_t size = fresh->len;
    while (fresh->len < old_size)
        g_string_append_len(fresh, g_bytes_get_data(space, NULL), (gssize)g_bytes_get_size(space));
    return write_at(fd, 0, fresh->str, old_size) && qn_fd_truncate(fd, size) && qn_fd_sync(fd);
}

/* A program that was opening the old file gets a moment to write lines, which are carried over. */
static gboolean swap(QnRuntime *rt, const char *path, QnFd fd, size_t old_size,
                     const GString *fresh, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(fresh->str, fresh->len);
    if (!qn_file_replace(rt, path, content, error))
        return FALSE;
    if (qn_fd_end_lease(fd))
        qn_sleep(LATE_WRITE_S);
    g_autoptr(GString) late = read_from(fd, old_size);
    return (late && (late->len == 0 || append(path, late->str, late->len))) ||
           qn_file_fail("keep the lines just added to", path, error);
}

static gboolean note_taken(QnFd fd, uint64_t bytes)
{
    return write_at(fd, 0, (const char *)&bytes, sizeof bytes);
}

void qn_file_collect_late_lines(const char *path)
{
    g_autofree char *target = qn_path_absolute(path);
    g_autofree char *count_path = g_strconcat(target, TAKEN, NULL);
    g_autofree char *kept_path = g_strconcat(target, KEPT, NULL);
    g_auto(QnFd) count = qn_file_open(count_path, QN_OPEN_READ | QN_OPEN_WRITE);
    uint64_t taken = 0;
    if (count < 0 || !qn_fd_lock(count) || qn_fd_read(count, &taken, sizeof taken) != sizeof taken)
        return;
    g_auto(QnFd) kept = qn_file_open(kept_path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    g_autoptr(GString) late = read_from(kept, taken);
    size_t size = late ? late->len : 0;
    while (size > 0 && late->str[size - 1] != '\n')
        size--;
    if (size > 0 && append(target, late->str, size))
        note_taken(count, taken + size);
}

/* A file system that cannot exchange two names gets the plain swap. */
static gboolean swap_and_keep(QnRuntime *rt, const char *path, QnFd fd, size_t old_size,
                              const GString *fresh, GError **error)
{
    g_autofree char *target = qn_path_absolute(path);
    g_autofree char *count_path = g_strconcat(target, TAKEN, NULL);
    g_autofree char *kept_path = g_strconcat(target, KEPT, NULL);
    g_unlink(kept_path);
    g_auto(QnFd) count = qn_file_open(count_path, QN_OPEN_WRITE | QN_OPEN_CREATE);
    g_auto(QnFd) other = qn_file_open(kept_path, QN_OPEN_WRITE | QN_OPEN_PRIVATE);
    qn_file_copy_permissions(target, kept_path);
    if (note_taken(count, old_size) && qn_fd_write_durably(other, fresh->str, fresh->len) &&
        qn_file_exchange(kept_path, target))
        return TRUE;
    g_unlink(kept_path);
    g_unlink(count_path);
    return swap(rt, path, fd, old_size, fresh, error);
}

gboolean qn_file_edit(QnRuntime *rt, const char *path, const QnEdit *edit, GError **error)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_WRITE);
    const gboolean is_read_only = fd < 0 && errno == EACCES; /* Its folder may still be ours. */
    if (is_read_only)
        fd = qn_file_open(path, QN_OPEN_READ);
    if (fd < 0)
        return qn_file_fail("write", path, error);
    const gboolean is_alone = qn_fd_take_lease(fd);
    g_autoptr(GString) text = read_from(fd, 0);
    if (!text)
        return qn_file_fail("read", path, error);
    const size_t size = text->len;
    gsize old_size = 0;
    const char *old = g_bytes_get_data(edit->old, &old_size);
    if (size < old_size || memcmp(text->str, old, old_size) != 0)
        return qn_fail(error, QN_ERROR_CHANGED, "%s keeps being rewritten", path);
    g_string_prepend_len(g_string_erase(text, 0, (gssize)old_size),
                         g_bytes_get_data(edit->compact, NULL),
                         (gssize)g_bytes_get_size(edit->compact));
    if (is_read_only && !is_alone)
        return swap_and_keep(rt, path, fd, size, text, error);
    if (is_read_only || (is_alone && size > PAGE_BYTES && qn_file_has_one_name(path)))
        return swap(rt, path, fd, size, text, error);
    const gboolean ok =
        !qn_file_injected(rt, path) &&
        (is_alone && size <= PAGE_BYTES ? shorten_in_place(fd, text, size, edit->space)
                                        : overwrite_difference(fd, edit));
    return ok || qn_file_fail("write", path, error);
}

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

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

#define KEPT ".quern-old"
#define TAKEN ".quern-taken"

enum {
    PAGE_BYTES = 4096,
    LEASE_TRIES = 20, /* A reader is soon gone. */
    LEASE_PAUSE_US = 1000,
};

void qn_edit_clear(QnEdit *edit)
{
    g_bytes_unref(edit->old);
    g_bytes_unref(edit->compact);
    g_bytes_unref(edit->same_size);
    g_bytes_unref(edit->space);
}

static gboolean take_lease(int fd)
{
    fcntl(fd, F_SETSIG, SIGURG); /* The usual signal for another's wish to open it would kill. */
    for (int tries = 0; tries < LEASE_TRIES; tries++, g_usleep(LEASE_PAUSE_US)) {
        if (fcntl(fd, F_SETLEASE, F_WRLCK) == 0)
            return TRUE;
        if (errno != EAGAIN)
            break;
    }
    return FALSE;
}

/* From `start` to the present end. */
static GString *read_from(int fd, size_t start)
{
    GString *text = g_string_new(NULL);
    char piece[PAGE_BYTES];
    for (ssize_t count; (count = pread(fd, piece, sizeof piece, (off_t)(start + text->len))) > 0;)
        g_string_append_len(text, piece, count);
    return text;
}

static gboolean write_at(int fd, size_t offset, const char *data, size_t size)
{
    return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && qn_fd_write_durably(fd, data, size);
}

static gboolean overwrite_difference(int fd, const QnEdit *edit)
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

/* Spaces fill it up to its old size, so that it is sound before it is cut too. */
static gboolean shorten_in_place(int fd, GString *fresh, size_t old_size, GBytes *space)
{
    const size_t size = fresh->len;
    while (fresh->len < old_size)
        g_string_append_len(fresh, g_bytes_get_data(space, NULL), (gssize)g_bytes_get_size(space));
    return write_at(fd, 0, fresh->str, old_size) && ftruncate(fd, (off_t)size) == 0 &&
           qn_fd_write_durably(fd, "", 0);
}

/* Whoever was just opening the old file gets a moment to write, and that is carried over. */
static gboolean swap(QnRuntime *rt, const char *path, int fd, size_t old_size, const GString *fresh,
                     GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(fresh->str, fresh->len);
    if (!qn_file_replace(rt, path, content, error))
        return FALSE;
    const gboolean is_awaited = fcntl(fd, F_GETLEASE) != F_WRLCK;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    if (is_awaited)
        g_usleep(LEASE_TRIES * LEASE_PAUSE_US);
    g_autoptr(GString) late = read_from(fd, old_size);
    g_auto(QnFd) end = late->len ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    return late->len == 0 || (end >= 0 && qn_fd_write_durably(end, late->str, late->len)) ||
           qn_file_fail("keep the lines just added to", path, error);
}

static gboolean note_taken(int fd, uint64_t bytes)
{
    return write_at(fd, 0, (const char *)&bytes, sizeof bytes);
}

void qn_file_collect_late_lines(const char *path)
{
    g_autofree char *target = qn_path_absolute(path);
    g_autofree char *count_path = g_strconcat(target, TAKEN, NULL);
    g_autofree char *kept_path = g_strconcat(target, KEPT, NULL);
    g_auto(QnFd) count = open(count_path, O_RDWR | O_CLOEXEC);
    uint64_t taken = 0;
    if (count < 0 || flock(count, LOCK_EX | LOCK_NB) != 0 ||
        read(count, &taken, sizeof taken) != sizeof taken)
        return;
    g_auto(QnFd) kept = open(kept_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autoptr(GString) late = read_from(kept, taken);
    const char *last = memrchr(late->str, '\n', late->len);
    const size_t size = last ? (size_t)(last + 1 - late->str) : 0;
    g_auto(QnFd) end = size ? open(target, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (end >= 0 && qn_fd_write_durably(end, late->str, size))
        note_taken(count, taken + size);
}

/* A file system that cannot exchange two names gets the plain swap. */
static gboolean swap_and_keep(QnRuntime *rt, const char *path, int fd, size_t old_size,
                              const GString *fresh, GError **error)
{
    g_autofree char *target = qn_path_absolute(path);
    g_autofree char *count_path = g_strconcat(target, TAKEN, NULL);
    g_autofree char *kept_path = g_strconcat(target, KEPT, NULL);
    unlink(kept_path);
    g_auto(QnFd) count = qn_file_create(count_path, O_WRONLY);
    g_auto(QnFd) other = open(kept_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    qn_file_copy_permissions(target, kept_path);
    if (note_taken(count, old_size) && qn_fd_write_durably(other, fresh->str, fresh->len) &&
        renameat2(AT_FDCWD, kept_path, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
        return TRUE;
    unlink(kept_path);
    unlink(count_path);
    return swap(rt, path, fd, old_size, fresh, error);
}

static gboolean may_be_swapped(const char *path)
{
    struct statx info;
    return statx(AT_FDCWD, path, 0, STATX_NLINK, &info) == 0 && info.stx_nlink == 1 &&
           !(info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

gboolean qn_file_edit(QnRuntime *rt, const char *path, const QnEdit *edit, GError **error)
{
    g_auto(QnFd) fd = open(path, O_RDWR | O_CLOEXEC);
    const gboolean is_read_only = fd < 0 && errno == EACCES; /* Its folder may still be ours. */
    if (is_read_only)
        fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return qn_file_fail("write", path, error);
    const gboolean is_alone = take_lease(fd);
    g_autoptr(GString) text = read_from(fd, 0);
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
    if (is_read_only || (is_alone && size > PAGE_BYTES && may_be_swapped(path)))
        return swap(rt, path, fd, size, text, error);
    const gboolean ok =
        !qn_file_injected(rt, path) &&
        (is_alone && size <= PAGE_BYTES ? shorten_in_place(fd, text, size, edit->space)
                                        : overwrite_difference(fd, edit));
    return ok || qn_file_fail("write", path, error);
}

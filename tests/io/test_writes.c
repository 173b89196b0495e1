/* Two narrow moments in the changing of a user's file, reached through this program's own versions
 * of the C library's functions. */
#include <glib/gstdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "io/output.h"
#include "io/text.h"
#include "support/support.h"

static off_t bad_offset = -1; /* A read from here fails. */
static unsigned first_mode;   /* The draft's mode when its owner is first set. */

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    if (offset != bad_offset)
        return syscall(SYS_pread64, fd, buf, nbytes, offset);
    errno = EIO;
    return -1;
}

int chown(const char *file, uid_t owner, gid_t group)
{
    (void)owner, (void)group;
    GStatBuf info;
    g_assert_cmpint(g_stat(file, &info), ==, 0);
    if (!first_mode)
        first_mode = info.st_mode & 0777;
    return 0;
}

/* Another program has appended to the file, and the disk cannot give its lines back just now. */
static void test_unreadable_end(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "list", NULL);
    g_autofree char *padding = g_strnfill(4096 - strlen("a\nb\n"), '\n');
    g_autofree char *whole = g_strconcat("a\nb\n", padding, "late\n", NULL);
    write_file(dir, "list", whole, -1);
    g_autoptr(GBytes) old = g_bytes_new_static("a\nb\n", 4);
    g_autoptr(QnText) text = qn_text_new(old, path, NULL);
    g_auto(QnEdit) edit = qn_text_edit_line(text, 0, NULL, "#");
    g_autoptr(GError) error = NULL;
    bad_offset = 4096;
    g_assert_false(qn_file_edit(&(QnRuntime){0}, path, &edit, &error));
    bad_offset = -1;
    g_assert_true(qn_error_is(error, QN_ERROR_WRITE));
    g_autofree char *after = read_file(dir, "list", NULL);
    g_assert_cmpstr(after, ==, whole);
}

static unsigned mode_after_output(const char *path)
{
    g_autoptr(GBytes) content = g_bytes_new_static("1\n", 2);
    g_assert_true(qn_output_write(&(QnRuntime){0}, path, content, NULL));
    GStatBuf info;
    g_assert_cmpint(g_stat(path, &info), ==, 0);
    return info.st_mode & 0777;
}

static void test_private_output(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "table", NULL);
    umask(022);
    g_assert_cmpuint(mode_after_output(path), ==, 0644);
    g_chmod(path, 0640);
    g_assert_cmpuint(mode_after_output(path), ==, 0640);
    g_assert_cmpuint(first_mode, ==, 0600);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/writes/unreadable-end", test_unreadable_end);
    g_test_add_func("/writes/private-output", test_private_output);
    return g_test_run();
}

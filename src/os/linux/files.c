/* files.c: paths, open files, locks and the standard streams. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/os.h"

#ifndef STATX_ATTR_MOUNT_ROOT /* Linux 5.8 and later report it. */
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

enum {
    EVERYONE = 0666,
    OWNER_ONLY = 0600,
    LEASE_TRIES = 20, /* A reader is soon gone. */
    LEASE_PAUSE_US = 1000,
};

static QnFileInfo info_of(const struct stat *info)
{
    const QnFileKind kind = S_ISREG(info->st_mode)    ? QN_FILE_PLAIN
                            : S_ISDIR(info->st_mode)  ? QN_FILE_FOLDER
                            : S_ISFIFO(info->st_mode) ? QN_FILE_PIPE
                                                      : QN_FILE_OTHER;
    return (QnFileInfo){kind, (uint64_t)info->st_size, info->st_dev, info->st_ino};
}

QnFileInfo qn_file_info(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info_of(&info) : (QnFileInfo){0};
}

gboolean qn_file_is_same(QnFileInfo first, QnFileInfo second)
{
    return first.kind && second.kind && first.volume == second.volume &&
           first.number == second.number;
}

/* Checkpoints store this text. It leaves out the device's number, which a reboot may change. */
char *qn_file_stamp(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return NULL;
    return g_strdup_printf("%ju %jd %jd.%09ld %jd.%09ld", (uintmax_t)info.st_ino,
                           (intmax_t)info.st_size, (intmax_t)info.st_mtim.tv_sec,
                           info.st_mtim.tv_nsec, (intmax_t)info.st_ctim.tv_sec,
                           info.st_ctim.tv_nsec);
}

char *qn_path_real(const char *path)
{
    return realpath(path, NULL);
}

gboolean qn_file_is_readable(const char *path)
{
    return access(path, R_OK) == 0;
}

gboolean qn_file_is_writable(const char *path)
{
    return access(path, W_OK) == 0;
}

uint64_t qn_disk_free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

static void give_to_owner_of_folder(int fd, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat info;
    if (geteuid() == 0 && stat(folder, &info) == 0 && info.st_uid != 0)
        (void)!fchown(fd, info.st_uid, info.st_gid);
}

gboolean qn_file_is_another_users(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && info.st_uid != 0 && info.st_uid != geteuid();
}

gboolean qn_folder_create(const char *path)
{
    if (mkdir(path, 0777) != 0)
        return FALSE;
    g_auto(QnFd) fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    give_to_owner_of_folder(fd, path);
    return TRUE;
}

/* /run/lock is root's on most distributions, and read-only under ProtectSystem=strict. /tmp is
 * another folder under PrivateTmp=yes. */
const char *qn_folder_of_all_users(void)
{
    return "/dev/shm";
}

void qn_folder_create_public(const char *path)
{
    if (mkdir(path, 0777) == 0)
        chmod(path, S_ISVTX | 0777);
}

void qn_folder_sync_around(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(QnFd) fd = qn_file_open(folder, QN_OPEN_FOLDER);
    if (fd >= 0)
        fsync(fd);
}

gboolean qn_file_link(const char *path, const char *second)
{
    return link(path, second) == 0;
}

gboolean qn_file_exchange(const char *first, const char *second)
{
    return renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE) == 0;
}

gboolean qn_file_has_one_name(const char *path)
{
    struct statx info;
    return statx(AT_FDCWD, path, 0, STATX_NLINK, &info) == 0 && info.stx_nlink == 1 &&
           !(info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

void qn_file_copy_permissions(const char *from, const char *to)
{
    struct stat info;
    if (stat(from, &info) != 0)
        return;
    if (chown(to, info.st_uid, info.st_gid) != 0)
        (void)!chown(to, (uid_t)-1, info.st_gid);
    chmod(to, info.st_mode & 0777);
}

gboolean qn_file_make_as_private(const char *path, const char *model, unsigned *mode)
{
    struct stat own;
    struct stat wanted;
    if (stat(path, &own) != 0 || !(S_ISREG(own.st_mode) || S_ISDIR(own.st_mode)) ||
        stat(model, &wanted) != 0 || wanted.st_mode & S_IROTH)
        return FALSE;
    const gboolean group_reads = wanted.st_mode & S_IRGRP && wanted.st_gid == own.st_gid;
    const mode_t barred = own.st_mode & (group_reads ? S_IRWXO : S_IRWXO | S_IRWXG);
    if (!barred || chmod(path, own.st_mode & ~barred & ALLPERMS) != 0)
        return FALSE;
    *mode = own.st_mode & ~barred & ALLPERMS;
    return TRUE;
}

/* Open files */

void qn_fd_close(QnFd *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

QnFd qn_file_open(const char *path, unsigned how)
{
    int flags = O_CLOEXEC;
    if (how & (QN_OPEN_WRITE | QN_OPEN_APPEND))
        flags |= how & QN_OPEN_READ ? O_RDWR : O_WRONLY;
    flags |= (how & QN_OPEN_APPEND ? O_APPEND : 0) | (how & QN_OPEN_TRUNCATE ? O_TRUNC : 0) |
             (how & QN_OPEN_NO_WAIT ? O_NONBLOCK : 0) | (how & QN_OPEN_FOLDER ? O_DIRECTORY : 0);
    if (how & QN_OPEN_PRIVATE)
        return open(path, flags | O_CREAT | O_EXCL, OWNER_ONLY);
    if (!(how & (QN_OPEN_CREATE | QN_OPEN_NEW)))
        return open(path, flags);
    const int fd = open(path, flags | O_CREAT | O_EXCL, EVERYONE);
    if (fd >= 0)
        give_to_owner_of_folder(fd, path);
    else if (errno == EEXIST && how & QN_OPEN_CREATE)
        return open(path, flags | O_CREAT, EVERYONE);
    return fd;
}

QnFd qn_file_open_unique(char *path, gboolean is_private)
{
    return g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, is_private ? OWNER_ONLY : EVERYONE);
}

/* Creates the file by a link, so that the file never exists with a mode that shuts other users out.
 * O_CREAT would also be refused on another user's file in a folder such as /dev/shm. */
static gboolean create_public(const char *path)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(QnFd) fd = qn_file_open_unique(draft, TRUE);
    if (fd < 0)
        return FALSE;
    const int cause = fchmod(fd, EVERYONE) == 0 && link(draft, path) == 0 ? 0 : errno;
    unlink(draft);
    errno = cause;
    return cause == 0 || cause == EEXIST;
}

QnFd qn_file_open_public(const char *path, gboolean may_create)
{
    struct stat info;
    if (may_create && lstat(path, &info) != 0 && !create_public(path))
        return -1;
    QnFd fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && !(fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
                     (info.st_mode & EVERYONE) == EVERYONE)) {
        qn_fd_close(&fd);
        errno = EPERM;
    }
    return fd;
}

QnFileInfo qn_fd_info(QnFd fd)
{
    struct stat info;
    return fd >= 0 && fstat(fd, &info) == 0 ? info_of(&info) : (QnFileInfo){0};
}

int64_t qn_fd_read(QnFd fd, void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(read(fd, data, size));
}

gboolean qn_fd_await_input(QnFd fd, double seconds)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(seconds * 1000)) > 0;
}

int64_t qn_fd_read_at(QnFd fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    for (ssize_t count = 1; count > 0 && done < size; done += (size_t)count) {
        count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return -1;
    }
    return (int64_t)done;
}

gboolean qn_fd_write(QnFd fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return FALSE;
        done += (size_t)count;
    }
    return TRUE;
}

gboolean qn_fd_write_at(QnFd fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return FALSE;
        done += (size_t)count;
    }
    return TRUE;
}

gboolean qn_fd_truncate(QnFd fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) == 0;
}

gboolean qn_fd_sync(QnFd fd)
{
    return fsync(fd) == 0 || errno == EINVAL;
}

/* Locks and leases. Ranges use the locks of open file descriptions, since POSIX's locks belong to
 * a whole process. */

gboolean qn_fd_lock(QnFd fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0;
}

static struct flock range_of(uint64_t start, uint64_t bytes, QnLockMode mode)
{
    static const short types[] = {
        [QN_UNLOCKED] = F_UNLCK, [QN_SHARED] = F_RDLCK, [QN_EXCLUSIVE] = F_WRLCK};
    return (struct flock){.l_type = types[mode], .l_start = (off_t)start, .l_len = (off_t)bytes};
}

gboolean qn_range_lock(QnFd fd, uint64_t start, uint64_t bytes, QnLockMode mode)
{
    struct flock range = range_of(start, bytes, mode);
    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        return TRUE;
    if (errno == EACCES) /* Some file systems report another holder in this way. */
        errno = EAGAIN;
    return FALSE;
}

gboolean qn_range_is_taken(QnFd fd, uint64_t start, uint64_t bytes, QnLockMode mode)
{
    struct flock range = range_of(start, bytes, mode);
    return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

gboolean qn_fd_take_lease(QnFd fd)
{
    fcntl(fd, F_SETSIG, SIGURG); /* SIGIO, the usual notice of another opener, would kill. */
    for (int tries = 0; tries < LEASE_TRIES; tries++, g_usleep(LEASE_PAUSE_US)) {
        if (fcntl(fd, F_SETLEASE, F_WRLCK) == 0)
            return TRUE;
        if (errno != EAGAIN)
            break;
    }
    return FALSE;
}

gboolean qn_fd_end_lease(QnFd fd)
{
    const gboolean is_awaited = fcntl(fd, F_GETLEASE) != F_WRLCK;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return is_awaited;
}

/* The standard streams */

void qn_streams_open_closed(void)
{
    QnFd fd = 0;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    qn_fd_close(&fd);
}

QnFd qn_stdout_divert(void)
{
    const QnFd former = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return former;
}

gboolean qn_fd_is_terminal(QnFd fd)
{
    return isatty(fd);
}

int qn_terminal_columns(QnFd fd)
{
    struct winsize size = {0};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

gboolean qn_fd_has_room(QnFd fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) != 0;
}

gboolean qn_fd_has_lost_reader(QnFd fd)
{
    struct pollfd end = {.fd = fd};
    return qn_fd_info(fd).kind == QN_FILE_PIPE && poll(&end, 1, 0) > 0 && end.revents & POLLERR;
}

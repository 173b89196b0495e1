/* locks.c: locks and leases. Ranges use the locks of open file descriptions, since POSIX's belong
 * to a whole process. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

#include "os/os.h"

enum {
    LEASE_TRIES = 20, /* A reader is soon gone. */
    LEASE_PAUSE_US = 1000,
};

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
    if (errno == EACCES) /* Some file systems say so of another holder. */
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
    fcntl(fd, F_SETSIG, SIGURG); /* The usual signal for another's wish to open it would kill. */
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

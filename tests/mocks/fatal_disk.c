/* Preloaded, it kills the program just before its Nth sync, rename or removal of a file, for the N
 * in KILL_AT. With KILL_AT_WRITES set, SQLite's writes and syncs count too. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mocks/preload.h"

static void count_step(void)
{
    static _Atomic long steps;
    const char *fatal = getenv("KILL_AT");
    if (fatal && ++steps == strtol(fatal, NULL, 10))
        raise(SIGKILL);
}

int fsync(int fd)
{
    count_step();
    return NEXT(fsync)(fd);
}

int rename(const char *old, const char *new)
{
    count_step();
    return NEXT(rename)(old, new);
}

int unlink(const char *name)
{
    count_step();
    return NEXT(unlink)(name);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    if (getenv("KILL_AT_WRITES"))
        count_step();
    return NEXT(pwrite64)(fd, buf, n, offset);
}

int fdatasync(int fildes)
{
    if (getenv("KILL_AT_WRITES"))
        count_step();
    return NEXT(fdatasync)(fildes);
}

/* Preloaded: once the program has read so many bytes as MEDDLE_AFTER says, the file "next" takes
 * the place of "beam.fil". Under KEEP_MEDDLING, "beam.fil" grows at each later read instead. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mocks/preload.h"

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    static _Atomic long bytes;
    static _Atomic int has_replaced;
    const char *after = getenv("MEDDLE_AFTER");
    bytes += (long)nbytes;
    if (after && bytes > strtol(after, NULL, 10) && !has_replaced) {
        has_replaced = getenv("KEEP_MEDDLING") == NULL;
        const int beam = has_replaced ? -1 : open("beam.fil", O_WRONLY | O_APPEND | O_CLOEXEC);
        if (has_replaced)
            rename("next", "beam.fil");
        else if (write(beam, "xxxx", 4) < 0 || close(beam) != 0)
            abort();
    }
    return NEXT(pread)(fd, buf, nbytes, offset);
}

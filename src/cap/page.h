/* page.h: the memory that a cap's holder shares with the capped processes. Both sides come from one
 * build, so this is no stored format.
 *
 * A process counts its bytes in a slot, which is its own for as long as it holds the POSIX lock on
 * the byte of the file with that slot's number. The lock ends with the process or its exec, and
 * is not inherited. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/capped.h"

#define QN_CAP_PAGE "QUERN_CAP_PAGE" /* The variable with the page's path. */
#define QN_CAP_LIBRARY "libquern-cap.so"
#define QN_CAP_MAGIC UINT64_C(0x316761706e726571) /* Change it with the layout. */

enum {
    QN_CAP_SLOTS = 1024,
};

typedef struct {
    uint64_t magic;
    uint64_t limit;              /* For all processes and cards together. */
    _Atomic uint64_t handshakes; /* Processes whose OpenCL calls have come through the cap. */
    _Atomic uint64_t refusals, peak;
    _Atomic uint64_t bytes[QN_CAP_SLOTS];
} QnCapPage;

static inline struct flock qn_cap_slot_lock(int slot)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
}

/* The other process that holds the slot, or -1. It is 0 for a process in an outer namespace. */
static inline pid_t qn_cap_slot_holder(int fd, int slot)
{
    struct flock lock = qn_cap_slot_lock(slot);
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : -1;
}

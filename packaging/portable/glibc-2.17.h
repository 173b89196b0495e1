/* glibc-2.17.h: what quern needs of a later glibc. toolchain.cmake puts it before each source. */
#define __NO_STRING_INLINES /* Its macros for strcspn and the like take no compound literal. */
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux has had these since 3.17. */
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#define MFD_CLOEXEC 1U
#define memfd_create(...) ((int)syscall(SYS_memfd_create, __VA_ARGS__))
#define RENAME_EXCHANGE 2U
#define renameat2(...) ((int)syscall(SYS_renameat2, __VA_ARGS__))

/* Before Linux 4.11 the call fails, and quern treats a file as if it had a second name. */
#define STATX_NLINK 4U
#define statx(...) ((int)syscall(332, __VA_ARGS__))
struct statx {
    uint32_t stx_mask, stx_blksize;
    uint64_t stx_attributes;
    uint32_t stx_nlink;
    uint8_t unused[236];
};

/* Debian's primesieve reads this hint of glibc 2.32. Zero says that there may be threads. */
__attribute__((weak, visibility("hidden"))) char __libc_single_threaded;

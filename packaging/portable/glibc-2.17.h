/* glibc-2.17.h: what quern needs of a later glibc. toolchain.cmake puts it before each source. */
#include <sys/syscall.h>
#include <unistd.h>

/* These are in Linux since 3.15 and 3.17. */
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#define MFD_CLOEXEC 1U
#define memfd_create(name, flags) ((int)syscall(SYS_memfd_create, name, flags))

/* Debian's primesieve reads this hint of glibc 2.32. Zero, for "there may be threads", is always right. */
__attribute__((weak, visibility("hidden"))) char __libc_single_threaded;

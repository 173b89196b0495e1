/* Preloaded: CFITSIO says that it is not reentrant, lingers in each call that opens, reads or
 * closes, and aborts if a second thread enters meanwhile. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mocks/preload.h"

/* They are declared here, so that the mock builds without CFITSIO. */
int fits_is_reentrant(void);
int ffdkopn(void *file, const char *path, int mode, int *status);
int ffgcv(void *file, int type, int column, long long row, long long element, long long count,
          void *undefined, void *values, int *any_undefined, int *status);
int ffclos(void *file, int *status);

static atomic_flag is_entered = ATOMIC_FLAG_INIT;

static void enter(const char *function)
{
    if (atomic_flag_test_and_set(&is_entered)) {
        fprintf(stderr, "a second thread has called %s\n", function);
        abort();
    }
    fprintf(stderr, "alone in %s\n", function);
    usleep(50000);
}

static int leave(int status)
{
    atomic_flag_clear(&is_entered);
    return status;
}

int fits_is_reentrant(void)
{
    return 0;
}

int ffdkopn(void *file, const char *path, int mode, int *status)
{
    enter(__func__);
    return leave(NEXT(ffdkopn)(file, path, mode, status));
}

int ffgcv(void *file, int type, int column, long long row, long long element, long long count,
          void *undefined, void *values, int *any_undefined, int *status)
{
    enter(__func__);
    return leave(NEXT(ffgcv)(file, type, column, row, element, count, undefined, values,
                             any_undefined, status));
}

int ffclos(void *file, int *status)
{
    enter(__func__);
    return leave(NEXT(ffclos)(file, status));
}

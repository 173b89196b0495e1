/* lanes.h: loops that the compiler turns into vector instructions. Such a loop has a fixed count,
 * and keeps a sum for each lane, so that its result does not depend on the vectors' width. */
#pragma once

#include <stdint.h> /* For __GLIBC__. */

enum {
    QN_LANES = 8,
    QN_BLOCK = 8 * QN_LANES, /* The items that go through a step together. */
};

/* The function is also built for wider vectors, and the loader picks the widest that the processor
 * has. The sanitizers are not yet running at that time. */
#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__ &&                               \
    !defined __SANITIZE_THREAD__ && !defined __SANITIZE_ADDRESS__
#define QN_WIDE __attribute__((target_clones("default", "avx2", "avx512f")))
#else
#define QN_WIDE
#endif

static inline double qn_sum_of_lanes(const double lanes[QN_LANES])
{
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

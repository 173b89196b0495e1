/* three_phases.h: a small workload that uses all of the interface that the prime test does not.
 *
 *   sum      on the device, adds 1 ... n; its output is the sum
 *   digits   on the host, copies the sum's 64 bits to a side file; only if the sum is odd
 *   product  on the device, adds the sum n times, and reports that with the side file's content */
#pragma once

#include "task/workload.h"

enum {
    NEVER_RIGHT = 7, /* With this n, the last phase always sends the job back to the first. */
};

QnJob *three_phases_job(uint32_t n);

/* regions.h: the job that adds and rebins saved counts. It takes no device and keeps no checkpoint,
 * so it is not in the list of workloads. Its job borrows the QnArgs. */
#pragma once

#include "task/workload.h"

#define QN_COMBINE_SUMMARY                                                                         \
    "Add the saved pair counts of regions, and rebin them, without counting again"
#define QN_COMBINE_EXAMPLE "quern combine ngc.counts sgc.counts --rebin 4 -o xi.txt --plot xi.svg"

extern const QnOption qn_combine_options[];
extern const QnWorkload qn_combine_workload;

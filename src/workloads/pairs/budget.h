/* budget.h: how a counter spends its device memory. */
#pragma once

#include "workloads/pairs/program.h"

typedef struct {
    uint64_t least_bytes;  /* The least memory that will do. */
    uint64_t useful_bytes; /* More memory than this gains nothing. */
    uint32_t places;       /* How many blocks the device holds. */
    uint32_t block_pairs;  /* In a window. */
    uint32_t groups;       /* In a launch. */
    size_t scratch_bytes;  /* For the groups' histograms, unless they are in local memory. */
} QnPairsBudget;

/* The budget stays within `room`, unless `room` is below `least_bytes`. */
QnPairsBudget qn_budget_for(const QnPairsSchedule *schedule, const QnDeviceInfo *device,
                            const QnCountShape *shape, uint64_t room);

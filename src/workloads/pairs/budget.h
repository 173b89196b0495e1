/* budget.h: how a counter spends its device memory. */
#pragma once

#include "workloads/pairs/program.h"

typedef struct {
    uint64_t least_bytes;  /* That will do. */
    uint64_t useful_bytes; /* That help. */
    uint32_t places;       /* For blocks. */
    uint32_t block_pairs;  /* In a window. */
    uint32_t groups;       /* In a launch. */
    size_t scratch_bytes;  /* For their histograms, unless those are in local memory. */
} QnPairsBudget;

/* Within `room`, unless that is below the least. */
QnPairsBudget qn_budget_for(const QnPairsSchedule *schedule, const QnDeviceInfo *device,
                            const QnCountShape *shape, uint64_t room);

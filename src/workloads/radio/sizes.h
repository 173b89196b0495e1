/* sizes.h: how a radio job spends its memory. That follows from its plan and its grant, never from
 * its data, and changes no result. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/feed.h"
#include "workloads/radio/search.h"

typedef struct {
    QnFeedSizes feed;
    uint32_t segment; /* Samples. A row also has `lead` before it, and some after. */
    uint32_t lead;
    uint32_t slots; /* The most trials of a batch that are folded. */
    uint32_t area;  /* Of the FFA. */
} QnSizes;

/* The best that fit in `bytes`, or else the least. */
QnSizes qn_sizes_choose(const QnSearch *search, const QnDeviceInfo *device, uint64_t bytes);

/* Sets the plan's memory. */
void qn_sizes_plan(const QnSearch *search, const QnDeviceInfo *device, QnPlan *plan);

/* Of the buffer that collects whole series for the FFA. */
uint64_t qn_sizes_whole_bytes(const QnSearch *search, const QnSizes *sizes);
uint64_t qn_search_host_bytes(const QnSearch *search);

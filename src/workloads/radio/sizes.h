/* sizes.h: how a radio job spends its memory. The sizes follow from its plan and its grant, never
 * from its data, and change no result. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/feed.h"
#include "workloads/radio/search.h"

typedef struct {
    QnFeedSizes feed;
    uint32_t segment;    /* In samples of the file. */
    uint32_t lead, tail; /* The samples of a series before and after its segment. */
    uint32_t held;       /* The most trials that pass over the file together. */
    uint32_t slots;      /* The most trials of a batch that are folded. */
    uint32_t area;       /* The FFA's area (ffa/ffa.h). */
} QnSizes;

/* The best sizes that fit in `bytes`, or else the least. */
QnSizes qn_sizes_choose(const QnSearch *search, const QnDeviceInfo *device, uint64_t bytes);

/* Sets the plan's memory. */
void qn_sizes_plan(const QnSearch *search, const QnDeviceInfo *device, QnPlan *plan);

/* The size of the buffer that collects whole series for the FFA. */
uint64_t qn_sizes_whole_bytes(const QnSearch *search, const QnSizes *sizes);
uint64_t qn_search_host_bytes(const QnSearch *search);

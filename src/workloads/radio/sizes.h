/* sizes.h: how a radio job spends its memory. The sizes follow from its plan and its grant, never
 * from its data, and change no result. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/feed.h"
#include "workloads/radio/search.h"

typedef enum {
    QN_WHOLE_SEARCH,
    QN_ONLY_SPECTRA, /* A Fourier search's detections are measured. */
} QnErrand;

typedef struct {
    QnFeedSizes feed;
    uint32_t segment;    /* In samples of the file. */
    uint32_t lead, tail; /* The samples of a series before and after its segment. */
    uint32_t held;       /* The most trials that pass over the file together. */
    uint32_t slots;      /* The most trials of a batch that are searched for periods. */
    uint32_t area;       /* That of ffa/ffa.h or of fourier/plane.h; 0 for neither. */
} QnSizes;

/* The best sizes that fit in `bytes`, or else the least. */
QnSizes qn_sizes_choose(const QnSearch *search, const QnDeviceInfo *device, QnErrand errand,
                        uint64_t bytes);

/* Sets the plan's memory. */
void qn_sizes_plan(const QnSearch *search, const QnDeviceInfo *device, QnErrand errand,
                   QnPlan *plan);

/* The size of the buffer that collects whole series: one for each slot, and one more for a
 * series that has been resampled. */
uint64_t qn_sizes_whole_bytes(const QnSearch *search, const QnSizes *sizes);
uint64_t qn_search_host_bytes(const QnSearch *search);
/* The blocks that are worth cleaning together. */
uint32_t qn_sizes_most_load(const QnObservation *observation);

/* burst_finder.h: the search for bursts on all scales (scales.h), over the segments of a feed in
 * the order of time. It keeps the recent past of each wide scale's series. */
#pragma once

#include "workloads/radio/sizes.h"

typedef struct QnBurstFinder QnBurstFinder;

void qn_burst_finder_need(const QnSearch *search, const QnSizes *sizes, QnNeed *need);

/* Borrows its arguments. */
QnBurstFinder *qn_burst_finder_new(const QnTools *tools, const QnSearch *search,
                                   const QnSizes *sizes, QnFeed *feed, GError **error);
void qn_burst_finder_free(QnBurstFinder *finder); /* Accepts NULL. */

/* Starts on `count` trials, as if all samples before `start` had been searched. Returns the sample
 * from which it must be shown the series first, without detections, to fill the wide scales. */
uint64_t qn_burst_finder_begin(QnBurstFinder *finder, uint32_t first_trial, uint32_t count,
                               uint64_t start);

/* The trials that the feed has filled from `origin` on, and the samples to search. */
typedef struct {
    uint32_t first_trial, count;
    uint64_t origin, start, end;
} QnFilled;

/* `detections` is NULL before the start. The two functions score the best new detections of cleaned
 * data again on the host, and so may fail with QN_ERROR_CHECK. */
gboolean qn_burst_finder_take(QnBurstFinder *finder, const QnFilled *filled,
                              QnDetections *detections, GError **error);
/* Call it once all trials have been taken up to `end`. */
gboolean qn_burst_finder_advance(QnBurstFinder *finder, uint64_t end, QnDetections *detections,
                                 GError **error);

/* Searches for a planted burst on each scale, in the feed's first row, and scores the fresh
 * detections of raw data again. `detections` may be NULL. Fails with QN_ERROR_CHECK. */
gboolean qn_burst_finder_check(QnBurstFinder *finder, QnDetections *detections, GError **error);
/* Searches the feed's first row, as last filled, after turning it into bright pulses. */
gboolean qn_burst_finder_damage(QnBurstFinder *finder, const QnFilled *filled,
                                QnDetections *detections, GError **error);

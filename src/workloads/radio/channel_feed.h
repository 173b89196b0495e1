/* channel_feed.h: the feed's part for a filterbank. The device holds a window of each channel,
 * which is either cleaned there (clean/rows.h) or comes raw from the host. */
#pragma once

#include "workloads/radio/clean/rows.h"
#include "workloads/radio/feed.h"

typedef struct QnChannelFeed QnChannelFeed;

void qn_channel_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need);

/* Borrows its arguments. The series go to the rows of `series`. */
QnChannelFeed *qn_channel_feed_new(const QnTools *tools, QnObservation *observation,
                                   const QnFeedSizes *sizes, QnBuffer *series, GError **error);
void qn_channel_feed_free(QnChannelFeed *feed); /* Accepts NULL. */

/* NULL for raw data. */
QnRows *qn_channel_feed_rows(const QnChannelFeed *feed);
/* For cleaned data: where the series end, as far as that is known. */
uint64_t qn_channel_feed_end(const QnChannelFeed *feed);

/* These four do for a filterbank what the functions of feed.h with the same names do. */
uint32_t qn_channel_feed_fit(const QnChannelFeed *feed, uint32_t first_trial, uint32_t most);
gboolean qn_channel_feed_choose(QnChannelFeed *feed, uint32_t first_trial, uint32_t count,
                                GError **error);
gboolean qn_channel_feed_cover(QnChannelFeed *feed, uint64_t first, uint64_t end, GError **error);
gboolean qn_channel_feed_fill(QnChannelFeed *feed, uint64_t origin, uint32_t length,
                              GError **error);

/* For cleaned data: what the host makes of the device's rows, for `count` samples of the trial's
 * series from `first` on. They must be covered, and sum at most QN_MOST_GATHERED spectra. */
float *qn_channel_feed_reference(QnChannelFeed *feed, uint32_t trial, uint64_t first, size_t count,
                                 GError **error);

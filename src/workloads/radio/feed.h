/* feed.h: dedispersed series on the device, a segment of a batch of trials at a time. What it makes
 * depends neither on its sizes nor on the batch. */
#pragma once

#include "workloads/radio/observation.h"
#include "workloads/radio/tools.h"

enum {
    QN_FEED_ALIGNMENT = 1024, /* A pitch and an origin are multiples of this. */
    QN_FEED_BUNDLE = 8,       /* This many trials of a filterbank cost no more than one. */
};

typedef struct {
    uint32_t batch;
    uint32_t pitch;    /* Samples in a row. */
    gboolean resident; /* A whole filterbank stays on the device. */
} QnFeedSizes;

typedef struct QnFeed QnFeed;

void qn_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need);

/* Borrows its arguments. */
QnFeed *qn_feed_new(const QnTools *tools, QnObservation *observation, const QnFeedSizes *sizes,
                    GError **error);
void qn_feed_free(QnFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFeed, qn_feed_free)

gboolean qn_feed_choose(QnFeed *feed, uint32_t first_trial, uint32_t count, GError **error);
/* Fills each chosen trial's row from sample `origin` on. A series' end is followed by junk. */
gboolean qn_feed_fill(QnFeed *feed, uint64_t origin, GError **error);
QnRow qn_feed_row(const QnFeed *feed, uint32_t row);

/* Compares a random part of a row, as last filled, with the host's. Fails with QN_ERROR_CHECK. */
gboolean qn_feed_compare(QnFeed *feed, uint32_t row, GError **error);
/* Makes a random segment of the trial anew, and compares it with the host's. */
gboolean qn_feed_try(QnFeed *feed, uint32_t trial, GError **error);

/* feed.h: dedispersed series on the device, a segment of a batch of trials at a time. What it makes
 * depends neither on its sizes nor on the batch. A sample of a series may be the sum of a few
 * samples of the file (delays.h). Times count from the start of the observation's prelude. */
#pragma once

#include "workloads/radio/observation.h"
#include "workloads/radio/tools.h"

enum {
    QN_FEED_ALIGNMENT = 1024, /* A row starts and ends at a multiple of so many of its samples. */
    QN_FEED_BUNDLE = 8,       /* This many trials of a filterbank cost no more than one. */
};

typedef struct {
    uint32_t batch;
    uint32_t pitch;        /* Samples in a row. */
    uint32_t span;         /* The most samples of the file that are covered at a time. */
    gboolean resident;     /* A whole filterbank stays on the device. */
    gboolean keeps_tables; /* All trials are chosen again for each segment. */
    uint32_t load;         /* The blocks that are cleaned together. */
    uint32_t tile;         /* The samples whose subbands are kept together. */
} QnFeedSizes;

typedef struct QnFeed QnFeed;

void qn_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need);

/* Borrows its arguments. */
QnFeed *qn_feed_new(const QnTools *tools, QnObservation *observation, const QnFeedSizes *sizes,
                    GError **error);
void qn_feed_free(QnFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFeed, qn_feed_free)

/* How many of `most` trials from `first_trial` on can be chosen together. */
uint32_t qn_feed_fit(const QnFeed *feed, uint32_t first_trial, uint32_t most);
gboolean qn_feed_choose(QnFeed *feed, uint32_t first_trial, uint32_t count, GError **error);
/* Reads what the fills from `first` to `end` will need, so that they can come in any order. */
gboolean qn_feed_cover(QnFeed *feed, uint64_t first, uint64_t end, GError **error);
/* Fills each chosen trial's row with `length` samples of the file from `origin` on. A series' end
 * is followed by junk. */
gboolean qn_feed_fill(QnFeed *feed, uint64_t origin, uint32_t length, GError **error);
QnRow qn_feed_row(const QnFeed *feed, uint32_t row);

/* The samples of the file that the trial's series stands for. A cleaned series has the prelude, and
 * goes on to the end of the file, with ever fewer channels; the end of a pipe is known once it is
 * covered. */
uint64_t qn_feed_samples(const QnFeed *feed, uint32_t trial);
/* Adds, for the covered stretches of a cleaned file that start from `first` to `end`, the values
 * that they have and those that were not masked. */
void qn_feed_count_kept(const QnFeed *feed, uint64_t first, uint64_t end, uint64_t *values,
                        uint64_t *kept);

/* These two compare a row, as last filled, with the host's: from a sample of the file on, or in a
 * random part. They fail with QN_ERROR_CHECK. */
gboolean qn_feed_compare_at(QnFeed *feed, uint32_t row, uint64_t sample, GError **error);
gboolean qn_feed_compare(QnFeed *feed, uint32_t row, GError **error);
/* Makes a segment of the trial anew, and compares it with the host's. The segment is a random one,
 * but for a cleaned file a part of the last one, if any, so that nothing is read again. */
gboolean qn_feed_try(QnFeed *feed, uint32_t trial, GError **error);

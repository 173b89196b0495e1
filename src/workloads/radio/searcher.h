/* searcher.h: the searches over batches of trial DMs, and their check. */
#pragma once

#include "workloads/radio/burst_finder.h"
#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/fourier/checks.h"

typedef struct {
    const QnSearch *search;
    QnSizes sizes;
    QnTools tools;
    QnFeed *feed;
    QnBurstFinder *bursts;
    uint64_t swept;      /* Where the last sweep ended; UINT64_MAX before any. */
    uint64_t last_start; /* Where the last segment started. */
    QnFfa *ffa;
    QnFourier fourier;
    QnBuffer *whole;      /* A series for each slot, and then the one that was last resampled. */
    QnBuffer *shifts;     /* Of the resampling. */
    GArray *expected;     /* The planted pulsar's S/Ns, once the host has scored it. */
    float rescored_score; /* That of the best period that the host has confirmed. */
} QnSearcher;

/* Sizes itself by what the stream has left, and passes the check. Borrows its arguments. */
QnSearcher *qn_searcher_new(QnStream *stream, const QnSearch *search, QnErrand errand,
                            GError **error);
void qn_searcher_free(QnSearcher *searcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSearcher, qn_searcher_free)

/* Searches `count` trials, which are at most a batch. */
gboolean qn_searcher_run(QnSearcher *searcher, uint32_t first, uint32_t count,
                         QnDetections *detections, GError **error);

/* Makes the whole series of rising trials, one in each slot, and searches nothing. */
gboolean qn_searcher_gather(QnSearcher *searcher, const uint32_t *trials, uint32_t count,
                            GError **error);
/* Makes the spectrum of a slot's series. */
gboolean qn_searcher_transform(QnSearcher *searcher, uint32_t slot, GError **error);

/* Searches the samples from `start` to `end`, which are at most a segment, at all trials. It is
 * quickest if it goes on where it has stopped. */
gboolean qn_searcher_sweep(QnSearcher *searcher, uint64_t start, uint64_t end,
                           QnDetections *detections, GError **error);

/* Compares a piece of the trial's series, searches for planted signals, and scores the fresh
 * detections again on the host. `detections` may be NULL. Fails with QN_ERROR_CHECK. */
gboolean qn_searcher_check(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                           GError **error);

/* Searches the trial again, as if its series on the device had turned into bright pulses. */
gboolean qn_searcher_damage(QnSearcher *searcher, uint32_t trial, QnDetections *detections,
                            GError **error);

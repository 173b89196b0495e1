/* feed_private.h: the feed of each kind of recording. */
#pragma once

#include "device/fft.h"
#include "workloads/radio/feed.h"

enum {
    QN_FEED_BUFFERS = 4,
    QN_FEED_KERNELS = 3,
};

typedef struct {
    /* Sets the sizes of `buffers`, and returns the other bytes that the feed takes. */
    uint64_t (*sizes)(const QnObservation *observation, const QnFeedSizes *sizes, uint64_t *bytes);
    gboolean (*open)(QnFeed *feed, GError **error);
    gboolean (*choose)(QnFeed *feed, GError **error); /* May be NULL. */
    /* `samples` is a multiple of the alignment. */
    gboolean (*fill)(QnFeed *feed, uint32_t samples, GError **error);
} QnFeedKind;

extern const QnFeedKind qn_channels_feed, qn_voltages_feed;

struct QnFeed {
    const QnTools *tools;
    QnStream *stream;
    QnObservation *observation;
    QnFeedSizes sizes;
    uint32_t first_trial, count;
    uint64_t origin;
    uint64_t loaded; /* The origin of the input that is on the device, or UINT64_MAX. */
    QnBuffer *series;
    QnBuffer *buffers[QN_FEED_BUFFERS];
    QnKernel *kernels[QN_FEED_KERNELS];
    QnFft *fft;
};

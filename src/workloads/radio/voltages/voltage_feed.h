/* voltage_feed.h: the feed of voltages, by coherent dedispersion in overlapping blocks. A segment's
 * spectra serve all trials of a batch. `pitch` is the number of samples in a row of the series. */
#pragma once

#include "device/launch.h"
#include "workloads/radio/observation.h"

typedef struct QnVoltageFeed QnVoltageFeed;

void qn_voltage_feed_need(const QnObservation *observation, uint32_t pitch, QnNeed *need);

/* Borrows its arguments. */
QnVoltageFeed *qn_voltage_feed_new(QnStream *stream, QnObservation *observation, uint32_t pitch,
                                   GError **error);
void qn_voltage_feed_free(QnVoltageFeed *feed); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnVoltageFeed, qn_voltage_feed_free)

/* Writes `samples` samples from `origin` on into a row of `series` for each of `count` trials. */
gboolean qn_voltage_feed_fill(QnVoltageFeed *feed, uint32_t first_trial, uint32_t count,
                              uint64_t origin, uint32_t samples, QnBuffer *series, GError **error);

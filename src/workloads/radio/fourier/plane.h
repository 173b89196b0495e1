/* plane.h: the search of one spectrum, in frequency, in z and over sums of harmonics. */
#pragma once

#include "workloads/radio/fourier/spectrum.h"

typedef struct QnPlane QnPlane;

/* The area is the words in each of the plane's two buffers, and changes no result. With less than
 * the whole, the lower harmonics' powers are worked out again for each range of columns. */
void qn_plane_areas(const QnFourierPlan *plan, const QnDeviceInfo *device, uint64_t *least,
                    uint64_t *whole);
/* The detections of `slots` spectra wait on the device to be collected. */
void qn_plane_need(const QnFourierPlan *plan, uint32_t slots, uint32_t area, QnNeed *need);

/* Borrows its arguments. */
QnPlane *qn_plane_new(const QnTools *tools, const QnFourierPlan *plan, uint32_t slots,
                      uint32_t area, GError **error);
void qn_plane_free(QnPlane *plane); /* Accepts NULL. */

/* Searches the strata from `first` to `end`. The slot gets no detection from the others. */
gboolean qn_plane_search(QnPlane *plane, const QnSpectrum *spectrum, uint32_t first, uint32_t end,
                         uint32_t slot, GError **error);
/* The first `count` slots hold the trial DMs from `first` on. */
gboolean qn_plane_collect(QnPlane *plane, uint32_t count, uint32_t first, QnSink *sink,
                          GError **error);

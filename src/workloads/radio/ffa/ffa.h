/* ffa.h: the search by fast folding on the device, one series at a time. A detection's place is its
 * trial's place, and its detail the number of its width, plus 256 for each width that peaks
 * there. */
#pragma once

#include "workloads/radio/ffa/plan.h"
#include "workloads/radio/tools.h"

typedef struct QnFfa QnFfa;

enum {
    QN_PEAK_DETAIL = 256,
};

/* Folds are worked on together while their cells fit an `area`. The area changes no result. */
void qn_ffa_areas(const QnFfaPlan *plan, uint64_t *least, uint64_t *whole);
/* The peaks of `slots` series wait on the device to be collected. */
void qn_ffa_need(const QnFfaPlan *plan, uint32_t slots, uint32_t area, QnNeed *need);

/* Borrows its arguments. */
QnFfa *qn_ffa_new(const QnTools *tools, const QnFfaPlan *plan, uint32_t slots, uint32_t area,
                  GError **error);
void qn_ffa_free(QnFfa *ffa);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFfa, qn_ffa_free)

gboolean qn_ffa_search(QnFfa *ffa, QnRow series, double least_snr, uint32_t slot, GError **error);
/* The first `count` slots hold the trial DMs first, first + stride, ... */
gboolean qn_ffa_collect(QnFfa *ffa, uint32_t count, uint32_t first, uint32_t stride, QnSink *sink,
                        GError **error);

/* Reads from the last search the S/N of a trial at one width, and the threshold there. */
gboolean qn_ffa_peek(QnFfa *ffa, uint64_t place, uint32_t width, float *snr, float *threshold,
                     GError **error);

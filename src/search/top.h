/* top.h: the best detections of a search, in fixed memory. Each zone of the search has a list of
 * its own, so that interference in one cannot push out a signal in another. What is kept does not
 * depend on the order of the offers. */
#pragma once

#include <stdint.h>

#include "base/encoding.h"

typedef struct {
    float score; /* Higher is better; then the lower trial, and then the lower place. */
    float snr;
    uint64_t place;
    uint32_t trial;
    uint16_t zone;
    uint16_t detail; /* Each search gives this its own meaning. */
} QnDetection;

extern const QnEncoding qn_detection_encoding;

/* Sorts the best detection first. */
int qn_detection_compare(const void *left, const void *right);

typedef struct QnTop QnTop;

/* `capacity` is shared evenly among the zones. */
QnTop *qn_top_new(uint32_t zones, uint32_t capacity);
void qn_top_free(QnTop *top);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTop, qn_top_free)

void qn_top_offer(QnTop *top, const QnDetection *detection);
/* Counts detections that were dropped before they could be offered. */
void qn_top_count_dropped(QnTop *top, uint64_t count);

/* What an offer must beat: the worst detection of a full zone, or else NULL. */
const QnDetection *qn_top_bar(const QnTop *top, uint32_t zone);

uint64_t qn_top_dropped(const QnTop *top);
GArray *qn_top_list(const QnTop *top); /* An array of QnDetection, best first. */

void qn_top_save(const QnTop *top, GByteArray *out);
/* Offers the list that was saved at *offset, and advances *offset. FALSE if the list is damaged. */
gboolean qn_top_load(QnTop *top, GBytes *saved, size_t *offset);
/* The two halves of qn_top_load, for a caller that changes the detections in between. */
GArray *qn_top_decode(GBytes *saved, size_t *offset, uint64_t *dropped);
gboolean qn_top_take(QnTop *top, const GArray *detections, uint64_t dropped);

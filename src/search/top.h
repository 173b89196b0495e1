/* top.h: the best finds of a search, in fixed memory. Each zone of the search has a list of its
 * own, so that interference in one cannot push out a signal in another. What is kept does not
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
    uint16_t detail; /* The search's own. */
} QnDetection;

extern const QnEncoding qn_detection_encoding;

/* For sorting, with the best first. */
int qn_detection_compare(const void *left, const void *right);

typedef struct QnTop QnTop;

/* `capacity` is shared out evenly. */
QnTop *qn_top_new(uint32_t zones, uint32_t capacity);
void qn_top_free(QnTop *top);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTop, qn_top_free)

void qn_top_offer(QnTop *top, const QnDetection *detection);
/* For finds that were dropped before they could be offered. */
void qn_top_count_dropped(QnTop *top, uint64_t count);

/* What an offer must beat: the worst find of a full zone, or else NULL. */
const QnDetection *qn_top_bar(const QnTop *top, uint32_t zone);

uint64_t qn_top_dropped(const QnTop *top);
GArray *qn_top_list(const QnTop *top); /* Of QnDetection, with the best first. */

void qn_top_save(const QnTop *top, GByteArray *out);
/* Offers what was saved at *offset, and moves that on. FALSE if it makes no sense. */
gboolean qn_top_load(QnTop *top, GBytes *saved, size_t *offset);

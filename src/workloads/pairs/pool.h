/* pool.h: the blocks that the device holds, which may be as few as two of them. */
#pragma once

#include "device/stream.h"
#include "workloads/pairs/survey.h"

typedef struct QnPairsPool QnPairsPool;

size_t qn_pool_block_bytes(const QnSurvey *survey);

/* Makes a pool with room for `places` blocks. Borrows `survey`. */
QnPairsPool *qn_pool_new(QnStream *stream, const QnSurvey *survey, uint32_t places, GError **error);
void qn_pool_free(QnPairsPool *pool);

/* Starts a new set of blocks that are to be on the device together. */
void qn_pool_begin(QnPairsPool *pool);
/* Adds both blocks to the set, unless they do not fit. */
gboolean qn_pool_admit(QnPairsPool *pool, uint32_t a, uint32_t b);
/* Uploads what is missing of the set, in the place of blocks outside it. */
gboolean qn_pool_fill(QnPairsPool *pool, GError **error);
uint32_t qn_pool_place(const QnPairsPool *pool, uint32_t block);

QnBuffer *qn_pool_buffer(const QnPairsPool *pool);
/* How many places from the first hold a block. Adds the 32-bit words of the held blocks to *sum. */
uint32_t qn_pool_used(const QnPairsPool *pool, uint32_t *sum);

uint32_t qn_sum_words(const void *words, size_t bytes);

/* cleaner.h: the decisions of `--clean auto`. They are made on the host, from small summaries of
 * the data, for the device (rows.h) and for plain C (reference.h) alike.
 *
 * The first pass takes each block alone: it surveys the block, gives each cell a mean of 0 and a
 * deviation of 1, and adds up the bands. The second pass corrects a stretch, from the blocks around
 * it: it gives back the slow changes that were signal, and takes what all channels share. */
#pragma once

#include "workloads/radio/observation.h"

QnCleanPlan qn_clean_plan(const QnObservation *observation, const QnDmRequest *request);

/* Keeps the blocks that a correction needs, and `ahead` more. Borrows the observation. */
QnCleaner *qn_cleaner_new(const QnObservation *observation, uint32_t ahead);
void qn_cleaner_free(QnCleaner *cleaner); /* Accepts NULL. */
uint64_t qn_cleaner_host_bytes(const QnCleanPlan *plan, uint32_t ahead);

/* The blocks [*first, *end) that the correction of a stretch needs. */
void qn_cleaner_needs(const QnCleanPlan *plan, uint64_t stretch, uint64_t *first, uint64_t *end);
/* The place of a block. It holds another block unless its `index` is this one. */
QnBlock *qn_cleaner_block(const QnCleaner *cleaner, uint64_t index);

/* The two steps of the first pass. The caller fills the block's sums between them. Threads may work
 * on different blocks at once. */
QnBlock *qn_cleaner_judge(const QnCleaner *cleaner, uint64_t index, const QnStrip *strips);
void qn_cleaner_add_up(const QnCleaner *cleaner, uint64_t index);

/* An equalised byte x becomes x + restored[block][row] - common[band][time]. */
typedef struct {
    float *restored, *common;
    uint64_t kept; /* How many samples are present and not masked. */
} QnCorrection;

/* Threads may correct different stretches at once. */
void qn_cleaner_correct(const QnCleaner *cleaner, uint64_t stretch, QnCorrection *correction);

/* counter.h: counts a schedule's block pairs on a device, and checks the counts.
 *
 * The device holds a window of the block pairs, with their blocks. A small grant only makes the
 * windows short. After any failure, the counter can only be freed. */
#pragma once

#include "device/stream.h"
#include "workloads/pairs/program.h"

/* How a counter spends its device memory. */
typedef struct {
    uint64_t least_bytes;  /* The least memory that will do. */
    uint64_t useful_bytes; /* More memory than this gains nothing. */
    uint32_t places;       /* How many blocks the device holds. */
    uint32_t block_pairs;  /* In a window. */
    uint32_t groups;       /* In a launch. */
    size_t scratch_bytes;  /* For the groups' histograms, unless they are in local memory. */
} QnPairsBudget;

/* The budget stays within `room`, unless `room` is below `least_bytes`. */
QnPairsBudget qn_budget_for(const QnPairsSchedule *schedule, const QnDeviceInfo *device,
                            const QnCountShape *shape, uint64_t room);

typedef struct QnCounter QnCounter;

/* Takes what is left of the stream's grant, up to the useful amount, and tests the kernel on a tile
 * that the host recounts; a short job's first check has that verdict. With `twice`, every block
 * pair is counted again with its blocks swapped. Borrows `schedule`, which must have a block pair.
 */
QnCounter *qn_counter_new(QnStream *stream, const QnPairsSchedule *schedule,
                          const QnCountShape *shape, gboolean twice, GError **error);
void qn_counter_free(QnCounter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCounter, qn_counter_free)

/* Prepares to count the units [first, end). What was counted before stays for the next check. */
gboolean qn_counter_seek(QnCounter *counter, uint64_t first, uint64_t end, GError **error);

/* Queues the next units, as one launch unless a window ends within them. */
gboolean qn_counter_count(QnCounter *counter, uint64_t units, GError **error);

/* Checks all that was counted since the last call, and adds it to `tally`. Fails with
 * QN_ERROR_CHECK. */
gboolean qn_counter_collect(QnCounter *counter, QnTally *tally, GError **error);

/* How many tiles the host has recounted so far. */
uint64_t qn_counter_recounted(const QnCounter *counter);

/* Changes a word on the device. As `choice` is 0, 1 or 2 modulo 3, the word is in one tally, in
 * both, or in a point if the device holds any. */
gboolean qn_counter_damage(QnCounter *counter, uint64_t choice, GError **error);

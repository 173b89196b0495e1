/* selection.h: picks from the device's scores those that enter the job's top list. The list is
 * exact, and needs the same memory whatever the data. */
#pragma once

#include "workloads/waves/method.h"
#include "workloads/waves/waves.h"

typedef struct QnSelection QnSelection;

void qn_selection_need(const QnWavesParams *params, QnNeed *need);

/* Borrows its arguments. */
QnSelection *qn_selection_new(const QnWavesParams *params, const QnFstatRig *rig, GError **error);
void qn_selection_free(QnSelection *selection); /* Accepts NULL. */

/* Empties the device's list, which then takes only what can enter `top`. */
gboolean qn_selection_start(QnSelection *selection, const QnTop *top, GError **error);
/* Queues the selection from the scores that the device holds, which are of one aim's rows. */
gboolean qn_selection_add(QnSelection *selection, uint64_t first, uint64_t count, GError **error);
/* Offers the list, which is of the rows from `first` to `end`, unless it has overflowed. */
gboolean qn_selection_offer(QnSelection *selection, uint64_t first, uint64_t end, QnTop *top,
                            gboolean *is_whole, GError **error);

/* All three steps for the scores that the device holds. If the list overflows, the host reads every
 * score. */
gboolean qn_selection_offer_held(QnSelection *selection, uint64_t first, uint64_t count, QnTop *top,
                                 GError **error);

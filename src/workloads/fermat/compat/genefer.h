/* context.h: reading the files of a test that genefer's GPU build has begun. None is changed. */
#pragma once

#include "workloads/fermat/fermat.h"

/* STEM.ctx: the device's registers, as remainders modulo two or three primes. */
typedef struct {
    GBytes *file; /* Borrowed. */
    QnModulus number;
    uint64_t bits_left; /* Of the exponent. */
    unsigned registers, primes;
    const struct QnGfnLayout *layout;
} QnGfnContext;

/* Fails with QN_ERROR_DAMAGED. The file does not name its number, so only the check shows whether
 * it is this one's. */
gboolean qn_gfn_context_parse(GBytes *file, const QnModulus *number, QnGfnContext *context,
                              GError **error);

/* For QnPhase.adopt of the test, whose exponent must be set: the state of genefer's checkpoint, if
 * that is beyond *done, is at most at `last`, and passes the check. For a proof, the residues that
 * genefer has kept become the job's own. */
gboolean qn_gfn_take_over(QnPower *power, uint64_t last, uint64_t *done, GBytes **saved,
                          GError **error);

/* For --old-form, after qn_gfn_report_test: appends to the file `out`, and changes the summary. */
gboolean qn_gfn_report_in_old_form(const QnPhaseContext *ctx, const void *residue,
                                   QnOutcome *outcome, GError **error);

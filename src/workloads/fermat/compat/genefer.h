/* genefer.h: the checkpoints of genefer's GPU build, which are only read, and genefer 3's `out`. */
#pragma once

#include "workloads/fermat/fermat.h"

/* STEM.ctx: the device's registers, as remainders modulo two or three primes. */
typedef struct {
    GBytes *file; /* Borrowed. */
    QnModulus number;
    uint64_t bits_left; /* The exponent's bits that are still to be done. */
    unsigned registers, primes;
    const struct QnGfnLayout *layout;
} QnGfnContext;

/* Fails with QN_ERROR_DAMAGED. The file does not name its number, so only the Gerbicz check shows
 * whether it belongs to `number`. */
gboolean qn_gfn_context_parse(GBytes *file, const QnModulus *number, QnGfnContext *context,
                              GError **error);

/* For the test's QnPhase.adopt, once the exponent is set. Takes genefer's checkpoint if it lies
 * after *done, is at most at `last`, and passes the check. For a proof, it also copies the residues
 * that genefer has kept into the job's side files. */
gboolean qn_gfn_take_over(QnPower *power, uint64_t last, uint64_t *done, GBytes **saved,
                          GError **error);

/* For --old-form, after qn_gfn_report_test: appends to the file `out`, and changes the summary. */
gboolean qn_gfn_report_in_old_form(const QnPhaseContext *ctx, const void *residue,
                                   QnOutcome *outcome, GError **error);

/* input.c: what passes from one phase of P-1 to the next. */
#include "base/error.h"
#include "workloads/mersenne/pm1/pairing.h"
#include "workloads/mersenne/pm1/pm1.h"

static const QnSealFormat FORMAT = {"P-1 stage", 1};

void qn_pm1_input_clear(QnPm1Input *pm1_input)
{
    g_bytes_unref(pm1_input->residue);
}

/* Stage 2 counts its pairs again, but with none it does not run. */
static gboolean skips_primes(const QnPm1Input *pm1_input)
{
    g_autoptr(QnPairing) pairing =
        pm1_input->pairs
            ? NULL
            : qn_pairing_new(pm1_input->span, pm1_input->b2_start, pm1_input->bounds.b2);
    return pairing && pairing->pairs > 0;
}

/* E is 2p times lcm(1, ..., B1), which is below 3^B1. */
static gboolean is_sound(const QnPm1Input *pm1_input)
{
    const QnPm1Bounds bounds = pm1_input->bounds;
    return bounds.b1 >= QN_MIN_B1 && bounds.b1 <= QN_MAX_B1 && bounds.b1 <= pm1_input->b2_start &&
           pm1_input->b2_start <= bounds.b2 && bounds.b2 <= QN_MAX_B2 &&
           qn_pairing_span_fits(pm1_input->span, bounds.b1) &&
           pm1_input->squarings <= 32 + 2 * bounds.b1 && pm1_input->pairs <= bounds.b2 &&
           !skips_primes(pm1_input);
}

gboolean qn_pm1_input_read(const QnPhaseContext *ctx, const QnPhase *phase, QnPm1Input *pm1_input,
                           GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    const size_t bytes = phase == &qn_stage1_phase ? 0 : qn_residue_size(p);
    g_auto(QnSealed) sealed = {0};
    if (!ctx->input || !qn_unseal(&FORMAT, ctx->input, &sealed, NULL) ||
        json_unpack(sealed.header, "{sI sI sI si sI sI si}", "b1", &pm1_input->bounds.b1, "b2",
                    &pm1_input->bounds.b2, "b2_start", &pm1_input->b2_start, "span",
                    &pm1_input->span, "squarings", &pm1_input->squarings, "pairs",
                    &pm1_input->pairs, "words", &pm1_input->words) != 0 ||
        !is_sound(pm1_input) || g_bytes_get_size(sealed.body) != bytes)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lacks the bounds");
    pm1_input->residue = bytes ? g_bytes_ref(sealed.body) : NULL;
    return TRUE;
}

void qn_pm1_input_write(const QnPm1Input *pm1_input, const QnPhase *phase, QnOutcome *outcome)
{
    g_autoptr(json_t) header =
        qn_json_pack("{sI sI sI si sI sI si}", "b1", (json_int_t)pm1_input->bounds.b1, "b2",
                     (json_int_t)pm1_input->bounds.b2, "b2_start", (json_int_t)pm1_input->b2_start,
                     "span", pm1_input->span, "squarings", (json_int_t)pm1_input->squarings,
                     "pairs", (json_int_t)pm1_input->pairs, "words", pm1_input->words);
    outcome->next = phase;
    outcome->output = qn_seal(&FORMAT, header, &pm1_input->residue, 1);
}

/* input.c: what passes from one phase of P-1 to the next. */
#include "base/error.h"
#include "workloads/mersenne/pm1/pairing.h"
#include "workloads/mersenne/pm1/pm1.h"

static const QnSealFormat FORMAT = {"P-1 stage", 1};

void qn_baton_clear(QnBaton *baton)
{
    g_bytes_unref(baton->residue);
}

/* Stage 2 counts its pairs again, but with none it does not run. */
static gboolean skips_primes(const QnBaton *baton)
{
    g_autoptr(QnPairing) pairing =
        baton->pairs ? NULL : qn_pairing_new(baton->span, baton->b2_start, baton->bounds.b2);
    return pairing && pairing->pairs > 0;
}

/* E is 2p times lcm(1, ..., B1), which is below 3^B1. */
static gboolean is_sound(const QnBaton *baton)
{
    const QnPm1Bounds bounds = baton->bounds;
    return bounds.b1 >= QN_MIN_B1 && bounds.b1 <= QN_MAX_B1 && bounds.b1 <= baton->b2_start &&
           baton->b2_start <= bounds.b2 && bounds.b2 <= QN_MAX_B2 &&
           qn_pairing_span_fits(baton->span, bounds.b1) && baton->squarings <= 32 + 2 * bounds.b1 &&
           baton->pairs <= bounds.b2 && !skips_primes(baton);
}

gboolean qn_baton_take(const QnPhaseContext *ctx, const QnPhase *phase, QnBaton *baton,
                       GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    const size_t bytes = phase == &qn_stage1_phase ? 0 : qn_residue_size(p);
    g_auto(QnSealed) sealed = {0};
    if (!ctx->input || !qn_unseal(&FORMAT, ctx->input, &sealed, NULL) ||
        json_unpack(sealed.header, "{sI sI sI si sI sI si}", "b1", &baton->bounds.b1, "b2",
                    &baton->bounds.b2, "b2_start", &baton->b2_start, "span", &baton->span,
                    "squarings", &baton->squarings, "pairs", &baton->pairs, "words",
                    &baton->words) != 0 ||
        !is_sound(baton) || g_bytes_get_size(sealed.body) != bytes)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lacks the bounds");
    baton->residue = bytes ? g_bytes_ref(sealed.body) : NULL;
    return TRUE;
}

void qn_baton_pass(const QnBaton *baton, const QnPhase *phase, QnOutcome *outcome)
{
    g_autoptr(json_t) header =
        qn_json_pack("{sI sI sI si sI sI si}", "b1", (json_int_t)baton->bounds.b1, "b2",
                     (json_int_t)baton->bounds.b2, "b2_start", (json_int_t)baton->b2_start, "span",
                     baton->span, "squarings", (json_int_t)baton->squarings, "pairs",
                     (json_int_t)baton->pairs, "words", baton->words);
    outcome->next = phase;
    outcome->output = qn_seal(&FORMAT, header, &baton->residue, 1);
}

/* prp_result.c: from the last residue to the result that PrimeNet takes. */
#include <inttypes.h>

#include "workloads/mersenne/prp.h"

static json_t *res2048(const mpz_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (mp_size_t limb = 2048 / GMP_NUMB_BITS - 1; limb >= 0; limb--)
        g_string_append_printf(text, "%016" PRIx64, (uint64_t)mpz_getlimbn(value, limb));
    return qn_json_text(text->str);
}

/* By adding the multiple of M that lets the divisor divide it. */
static void read_divided(mpz_t x, const void *residue, unsigned divisor, uint32_t p)
{
    g_auto(QnInt) modulus;
    mpz_init(modulus);
    qn_mersenne_number(modulus, p);
    qn_residue_read(x, residue, p);
    while (!mpz_divisible_ui_p(x, divisor))
        mpz_add(x, x, modulus);
    mpz_divexact_ui(x, x, divisor);
}

/* With F the known factors, M / F is a probable prime if 3^(M-1) = 3^(F-1) modulo that. Times F,
 * the same holds modulo M, where reducing costs nothing. */
static gboolean is_probable_prime(const QnPhaseContext *ctx, const void *last, gboolean *prime,
                                  GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    g_auto(QnInt) known;
    g_auto(QnInt) power;
    g_auto(QnInt) fermat;
    mpz_inits(known, power, fermat, NULL);
    qn_factors_product(known, params->factors);
    mpz_set_ui(power, 1);
    for (size_t bit = mpz_sizeinbase(known, 2); bit-- > 0;) {
        mpz_mul(power, power, power);
        mpz_mul_ui(power, power, bit > 0 && mpz_tstbit(known, bit) ? 3 : 1); /* F is odd. */
        qn_mersenne_reduce(power, params->p);
        if (bit > 0 && !qn_not_stopped(ctx->rt, error))
            return FALSE;
    }
    read_divided(fermat, last, 9, params->p);
    mpz_sub(fermat, fermat, power);
    mpz_mul(fermat, fermat, known);
    qn_mersenne_reduce(fermat, params->p);
    *prime = mpz_sgn(fermat) == 0;
    return TRUE;
}

static char *summary_of(const QnMersenneParams *params, gboolean prime, const char *res64)
{
    g_autofree char *factors = params->factors ? g_strjoinv(" / ", params->factors) : NULL;
    g_autofree char *number = factors ? g_strdup_printf("(2^%u - 1) / %s", params->p, factors)
                                      : g_strdup_printf("2^%u - 1", params->p);
    return prime ? g_strdup_printf("%s is a probable prime", number)
                 : g_strdup_printf("%s is composite, res64 %s", number, res64);
}

gboolean qn_prp_verdict(const QnPhaseContext *ctx, const void *last, const void *before,
                        QnOutcome *outcome, GError **error)
{
    static const unsigned divisors[] = {[QN_RESIDUE_FERMAT] = 9,
                                        [QN_RESIDUE_EULER] = 3,
                                        [QN_RESIDUE_LAST] = 1,
                                        [QN_RESIDUE_BEFORE] = 1,
                                        [QN_RESIDUE_COFACTOR] = 9};
    const QnMersenneParams *params = ctx->job->params;
    const QnResidueType type = params->residue_type;
    gboolean prime = FALSE;
    if (!is_probable_prime(ctx, last, &prime, error))
        return FALSE;
    g_auto(QnInt) residue;
    mpz_init(residue);
    read_divided(residue, qn_residue_is_of_half_power(type) ? before : last, divisors[type],
                 params->p);
    const QnRes64 res64 = qn_res64(residue);
    outcome->result = qn_json_pack("{ss sI ss ss so si}", "status", prime ? "P" : "C", "exponent",
                                   (json_int_t)params->p, "worktype", "PRP-3", "res64", res64.text,
                                   "res2048", res2048(residue), "residue-type", type);
    if (params->factors)
        json_object_set_new(outcome->result, "known-factors", qn_known_factors(params));
    outcome->summary = summary_of(params, prime, res64.text);
    return TRUE;
}

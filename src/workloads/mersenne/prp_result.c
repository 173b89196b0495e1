/* prp_result.c: from the last residue to the result that PrimeNet takes. Until the proof is made
 * and verified, the result travels from phase to phase in a QnProofInput. */
#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "workloads/mersenne/points.h"
#include "workloads/mersenne/prp.h"

static const QnSealFormat FORMAT = {"finished test", 1};

static json_t *res2048(const mpz_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (mp_size_t limb = 2048 / GMP_NUMB_BITS - 1; limb >= 0; limb--)
        g_string_append_printf(text, "%016" PRIx64, (uint64_t)mpz_getlimbn(value, limb));
    return qn_json_text(text->str);
}

/* Divides modulo M, by adding the multiple of M that makes the division exact. */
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

/* With F the known factors, M / F is a probable prime if 3^(M-1) = 3^(F-1) modulo M / F. Times F,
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

void qn_proof_input_clear(QnProofInput *proof_input)
{
    qn_sealed_clear(&proof_input->sealed);
}

static size_t values_bytes(const QnProof *proof, const QnPhase *phase)
{
    return (phase == &qn_verify_phase ? proof->power + 1 : 1) * qn_residue_size(proof->p);
}

gboolean qn_proof_input_read(const QnPhaseContext *ctx, const QnPhase *phase,
                             QnProofInput *proof_input, GError **error)
{
    QnProof *proof = &proof_input->proof;
    QnSuspects *suspects = &proof_input->suspects;
    proof->p = qn_mersenne_params(ctx)->p;
    if (!ctx->input || !qn_unseal(&FORMAT, ctx->input, &proof_input->sealed, NULL) ||
        json_unpack(proof_input->sealed.header, "{so ss si si si s?[iib]}", "result",
                    &proof_input->result, "summary", &proof_input->summary, "words",
                    &proof_input->words, "failures", &proof_input->failures, "power", &proof->power,
                    "suspects", &suspects->first, &suspects->end, &suspects->is_mended) != 0 ||
        !json_is_object(proof_input->result) || proof->power < 1 ||
        proof->power > qn_proof_max_power(proof->p) ||
        (phase == &qn_audit_phase &&
         (suspects->first >= suspects->end || suspects->end > 1U << proof->power)) ||
        g_bytes_get_size(proof_input->sealed.body) != values_bytes(proof, phase))
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lacks the finished test");
    proof->values = g_bytes_get_data(proof_input->sealed.body, NULL);
    return TRUE;
}

/* Takes `proof`, which may be NULL. */
static void conclude(const QnProofInput *proof_input, json_t *proof, QnOutcome *outcome)
{
    outcome->result = json_copy(proof_input->result);
    if (proof)
        json_object_set_new(outcome->result, "proof", proof);
    qn_result_sign(outcome->result, proof_input->words);
    outcome->summary = g_strdup(proof_input->summary);
}

void qn_proof_input_write(const QnProofInput *proof_input, const QnPhase *phase, QnOutcome *outcome)
{
    const QnProof *proof = &proof_input->proof;
    if (proof->power == 0) {
        g_assert(proof_input->failures == 0);
        conclude(proof_input, NULL, outcome);
        return;
    }
    g_autoptr(json_t) header = qn_json_pack(
        "{sO ss si si si s[iib]}", "result", proof_input->result, "summary", proof_input->summary,
        "words", proof_input->words, "failures", proof_input->failures, "power", proof->power,
        "suspects", proof_input->suspects.first, proof_input->suspects.end,
        proof_input->suspects.is_mended);
    g_autoptr(GBytes) values = g_bytes_new_static(proof->values, values_bytes(proof, phase));
    outcome->next = phase;
    outcome->output = qn_seal(&FORMAT, header, &values, 1);
}

/* A test of the number and one of its cofactor have different proofs of one name. */
static char *path_for(const char *folder, const QnProof *proof, GBytes *file)
{
    char *path = g_strdup_printf("%s/%u-%u.proof", folder, proof->p, proof->power);
    for (unsigned n = 2;; n++) {
        g_autoptr(GBytes) there = qn_file_read(path, g_bytes_get_size(file), NULL);
        if (there ? g_bytes_equal(there, file) : !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return path;
        g_free(path);
        path = g_strdup_printf("%s/%u-%u-%u.proof", folder, proof->p, proof->power, n);
    }
}

/* AutoPrimeNet uploads any *.proof that it sees, so the file is named so only once it is whole. */
gboolean qn_proof_input_release(QnPhaseContext *ctx, const QnProofInput *proof_input,
                                QnOutcome *outcome, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    const QnProof *proof = &proof_input->proof;
    g_autoptr(GBytes) file = qn_proof_encode(proof, params->factors);
    g_autofree char *folder = qn_folder_file(ctx->folder, QN_PROOF_FOLDER);
    g_autofree char *path = path_for(folder, proof, file);
    if (qn_disk_free_bytes(ctx->folder->path) < 2 * g_bytes_get_size(file))
        qn_points_delete_level(ctx, proof->power - 1);
    g_autoptr(GError) failure = NULL;
    if (!qn_folder_make(ctx->rt, folder, &failure) ||
        !qn_file_replace(ctx->rt, path, file, &failure)) {
        if (params->proof_power > 0)
            return qn_fail(error, QN_ERROR_WRITE,
                           "%s, but: %s; or give up its proof with --no-proof",
                           proof_input->summary, failure->message);
        conclude(proof_input, NULL, outcome);
        return TRUE;
    }
    qn_log(ctx->rt, QN_LOG_INFO, "%s: its proof is verified, and in %s", ctx->job->id, path);
    g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, file);
    conclude(proof_input,
             qn_json_pack("{si si si ss}", "version", 1, "power", proof->power, "hashsize", 64,
                          "md5", md5),
             outcome);
    return TRUE;
}

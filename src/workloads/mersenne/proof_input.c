/* proof_input.c: a finished test's result, on its way through the phases of its proof. */
#include "base/error.h"
#include "base/files.h"
#include "workloads/mersenne/points.h"
#include "workloads/mersenne/prp.h"

static const QnSealFormat FORMAT = {"finished test", 1};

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

/* AutoPrimeNet uploads any *.proof that it sees, so the file gets that name only once it is whole.
 */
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

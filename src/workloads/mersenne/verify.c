/* verify.c: the job that verifies a proof file. */
#include "base/error.h"
#include "base/files.h"
#include "workloads/mersenne/prp.h"

enum {
    ID_DIGITS = 12,
};

static const size_t MAX_FILE_BYTES = (size_t)4 << 30;

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    (void)rt;
    QnMersenneParams *params = job->params;
    QnProof proof;
    params->file = qn_file_read(params->path, MAX_FILE_BYTES, error);
    if (!params->file)
        return FALSE;
    if (!qn_proof_decode(params->file, &proof, &params->factors, error)) {
        g_prefix_error(error, "%s: ", params->path);
        return FALSE;
    }
    params->p = proof.p;
    params->ring.modulus = qn_mersenne(proof.p);
    params->proof_power = proof.power;
    params->residue_type = params->factors ? QN_RESIDUE_COFACTOR : QN_RESIDUE_FERMAT;
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, params->file);
    json_object_set_new(job->inputs, "sha256", json_string(hash));
    g_free(job->id);
    job->id = g_strdup_printf("verify-%u-%.*s", proof.p, ID_DIGITS, hash);
    job->forecast = (QnForecast){(double)qn_proof_span(proof.p, proof.power) * proof.p, proof.p,
                                 g_bytes_get_size(params->file) + proof.p};
    return qn_ring_choice_is_sound(&params->ring, error);
}

QnProof qn_verify_proof(const QnJob *job)
{
    const QnMersenneParams *params = job->params;
    gsize size = 0;
    const char *data = g_bytes_get_data(params->file, &size);
    return (QnProof){params->p, params->proof_power,
                     data + size - (params->proof_power + 1) * qn_residue_size(params->p)};
}

gboolean qn_verify_report(const QnPhaseContext *ctx, const QnProof *proof, gboolean valid,
                          QnOutcome *outcome, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    if (valid && !qn_prp_verdict(ctx, proof->values, NULL, outcome, error))
        return FALSE;
    g_autofree char *verdict = g_steal_pointer(&outcome->summary);
    g_autofree char *path = g_utf8_make_valid(params->path, -1);
    g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, params->file);
    if (!valid)
        outcome->result = json_pack("{sI}", "exponent", (json_int_t)proof->p);
    json_object_update_new(outcome->result, json_pack("{sb si ss}", "valid", valid, "power",
                                                      proof->power, "md5", md5));
    outcome->summary = valid ? g_strdup_printf("the proof is valid: %s", verdict)
                             : g_strdup_printf("the proof in %s is not valid", path);
    outcome->rejects = !valid;
    qn_outcome_leave_no_record(outcome);
    return TRUE;
}

static const QnWorkload WORKLOAD = {
    .name = "verify",
    .prepare = prepare,
    .free_params = qn_mersenne_params_free,
    .phases = (const QnPhase *const[]){&qn_verify_phase, NULL},
};

QnJob *qn_prp_verify_job(const char *path, const QnArgs *args, GError **error)
{
    QnMersenneParams *params = g_new0(QnMersenneParams, 1);
    params->path = g_strdup(path);
    g_autoptr(QnJob) job = qn_job_new(&WORKLOAD, "verify", json_object(), params);
    return qn_fft_option_parse(args, &params->ring, error) ? g_steal_pointer(&job) : NULL;
}

/* verify.c: the job that verifies a proof file. */
#include "workloads/mersenne/prp.h"

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    (void)rt;
    QnMersenneParams *params = job->params;
    QnProof proof;
    params->file = qn_proof_read(params->path, &proof, &params->factors, error);
    if (!params->file)
        return FALSE;
    params->p = proof.p;
    params->ring.modulus = qn_mersenne(proof.p);
    params->proof_power = proof.power;
    params->residue_type = params->factors ? QN_RESIDUE_COFACTOR : QN_RESIDUE_FERMAT;
    g_autofree char *name = g_strdup_printf("verify-%u", proof.p);
    qn_job_name_after_file(job, name, params->file);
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
    g_autofree char *md5 = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, params->file);
    if (!valid)
        outcome->result = qn_json_pack("{sI}", "exponent", (json_int_t)proof->p);
    json_object_update_new(outcome->result, qn_json_pack("{sb si ss}", "valid", valid, "power",
                                                         proof->power, "md5", md5));
    qn_outcome_judge_proof(outcome, params->path, valid);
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

/* prp.c: the workload's table, and its jobs from a command or a work line. */
#include "workloads/mersenne/prp.h"

/* The last option about the proof counts. */
static unsigned proof_power(const QnArgs *args, uint32_t p)
{
    static const char *const names[] = {"no-proof", "proof-power", "proof", NULL};
    const char *last = NULL;
    for (guint i = 0; args->values && i < args->values->len; i++) {
        const char *name = g_array_index(args->values, QnOptionValue, i).option->name;
        last = g_strv_contains(names, name) ? name : last;
    }
    if (g_strcmp0(last, "no-proof") == 0)
        return 0;
    const unsigned usual = MAX(qn_proof_default_power(p), last ? 1 : 0);
    return MIN((unsigned)qn_args_or(args, "proof-power", usual), qn_proof_max_power(p));
}

/* A work line is known by its job's name, so the name includes the residue type and factors. */
static QnJob *new_job(QnAssignment *asked, const QnArgs *args, GError **error)
{
    g_autoptr(GString) id = g_string_new(NULL);
    g_string_printf(id, "prp-%u", asked->p);
    if (!asked->factors && asked->residue_type != QN_RESIDUE_FERMAT)
        g_string_append_printf(id, "-type%d", asked->residue_type);
    qn_name_add_factors(id, asked->factors);
    QnJob *job = qn_mersenne_job_new(&qn_prp_workload, id->str, asked, args, error);
    if (!job)
        return NULL;
    ((QnMersenneParams *)job->params)->proof_power = proof_power(args, asked->p);
    json_object_set_new(job->inputs, "base", json_integer(3));
    return job;
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) asked = {0};
    const char *factors = qn_args_get(args, "factors");
    if (!qn_exponent_operand(workload, args, 0, &asked, error) ||
        (factors && !qn_factors_parse(factors, asked.p, &asked.factors, error)) ||
        !qn_assignment_set_type(&asked, qn_args_count(args, "residue-type"), error))
        return NULL;
    return new_job(&asked, args, error);
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) assignment;
    if (!qn_assignment_parse(line, &assignment, error) || assignment.work != QN_WORK_PRP)
        return NULL;
    return new_job(&assignment, args, error);
}

const QnWorkload qn_prp_workload = {
    .name = "prp",
    .operands = "P",
    .summary = "Test whether the Mersenne number 2^P - 1 is a probable prime",
    .example = "quern prp 1257787",
    .options =
        (const QnOption[]){
            {"iters", "K", QN_ITERS_HELP, QN_TEXT},
            {"factors", "F1,F2", "test the cofactor: 2^P - 1 divided by these known factors",
             QN_TEXT},
            {"residue-type", "T",
             "report PrimeNet's residue type T, from 1 to 5 (default: 1, or 5 for a cofactor)",
             QN_COUNT(1, QN_RESIDUE_COFACTOR)},
            {0},
        },
    .lines.options =
        (const QnOption[]){
            {"proof-power", "N",
             "keep 2^N residues on disk for a PRP proof, up to 13 (default: by P, 10 at 100M)",
             QN_COUNT(0, QN_MAX_PROOF_POWER)},
            {"no-proof", NULL, "make no PRP proof, so that GIMPS must repeat the test", QN_FLAG},
            {"proof", NULL, "make a PRP proof, which is the default from P = 229", QN_FLAG},
            QN_LABEL_OPTIONS,
            {0},
        },
    .kernel_options = qn_fft_options,
    .parse = parse,
    .lines.parse = parse_line,
    .lines.is_answer = qn_mersenne_is_answer,
    .free_params = qn_mersenne_params_free,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_prp_phase, &qn_build_phase, &qn_verify_phase,
                                       &qn_audit_phase, NULL},
    .bench.variants = qn_engine_variants,
    .bench.on_gpu =
        (const char *const[]){"1257787", "13466917", "57885161", "136279841", "332192831", NULL},
    .bench.on_cpu = (const char *const[]){"19937", "86243", "1257787", NULL},
};

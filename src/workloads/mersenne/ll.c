/* ll.c: the workload's table, and its jobs from a command or a work line. */
#include "workloads/mersenne/ll.h"

#include "residue/ring.h"

static QnJob *new_job(QnAssignment *asked, const QnArgs *args, GError **error)
{
    g_autofree char *id = g_strdup_printf("ll-%u", asked->p);
    return qn_mersenne_job_new(&qn_ll_workload, id, asked, args, error);
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    QnAssignment asked = {0};
    if (!qn_exponent_operand(workload, args, 2, &asked, error))
        return NULL;
    return new_job(&asked, args, error);
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) asked;
    if (!qn_assignment_parse(line, &asked, error) || asked.work != QN_WORK_LL)
        return NULL;
    return new_job(&asked, args, error);
}

static gboolean known_answer(QnStream *stream, GError **error)
{
    const QnModulus modulus = qn_mersenne(QN_SAMPLE_EXPONENT);
    return qn_ring_try(stream, &modulus, qn_ring_test_subtracting, error);
}

const QnWorkload qn_ll_workload = {
    .name = "ll",
    .operands = "P",
    .summary = "Prove 2^P - 1 prime or composite by Lucas and Lehmer; `prp` is better checked",
    .example = "quern ll 1257787",
    .options = (const QnOption[]){{"iters", "K", QN_ITERS_HELP, QN_TEXT}, {0}},
    .lines.options = (const QnOption[]){QN_LABEL_OPTIONS, {0}},
    .kernel_options = qn_fft_options,
    .parse = parse,
    .lines.parse = parse_line,
    .lines.is_answer = qn_mersenne_is_answer,
    .free_params = qn_mersenne_params_free,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_ll_phase, NULL},
    .bench.known_answer = known_answer,
};

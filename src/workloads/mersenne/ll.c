/* ll.c: the workload's table, and its jobs from a command or a work line. */
#include "workloads/mersenne/ll.h"

#include "residue/ring.h"
#include "workloads/mersenne/job.h"

static QnJob *new_job(const QnAssignment *assignment, uint64_t iterations, const QnArgs *args,
                      GError **error)
{
    g_autofree char *id = g_strdup_printf("ll-%u", assignment->p);
    const QnMersenneParams params = {.p = assignment->p, .iterations = iterations};
    QnJob *job = qn_mersenne_job_new(&qn_ll_workload, id, &params, args, assignment->aid, error);
    if (job)
        job->pauses = iterations != 0;
    return job;
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    QnAssignment asked = {0};
    uint64_t iterations = 0;
    return qn_exponent_operand(workload, args, 2, &asked.p, &iterations, error)
               ? new_job(&asked, iterations, args, error)
               : NULL;
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) assignment;
    if (!qn_assignment_parse(line, &assignment, error) || assignment.work != QN_WORK_LL)
        return NULL;
    return new_job(&assignment, 0, args, error);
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

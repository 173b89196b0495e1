/* prp.c: the workload's table, and its jobs from a command or a work line. */
#include "workloads/mersenne/prp.h"

#include "base/error.h"
#include "base/units.h"
#include "residue/digits.h"
#include "workloads/mersenne/assignment.h"

enum {
    MAX_LENGTH = 96 << 20,
};

/* A length is written as a size is, but may be a bare number. */
static gboolean parse_length(const char *text, QnPrpParams *params, GError **error)
{
    uint64_t words = 0;
    if ((!qn_parse_uint("", text, 1, MAX_LENGTH, &words, NULL) &&
         !qn_parse_size("", text, &words, NULL)) ||
        words > MAX_LENGTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is neither a length up to %dM, such as 7680K, nor a shape from `quern "
                       "bench`",
                       text, MAX_LENGTH >> 20);
    params->min_words = (uint32_t)words;
    return TRUE;
}

static gboolean parse_fft(const QnArgs *args, QnPrpParams *params, GError **error)
{
    const char *fft = qn_args_get(args, "fft");
    params->has_shape = fft && strchr(fft, ':');
    if (!fft || (params->has_shape ? qn_shape_parse(fft, &params->shape, error)
                                   : parse_length(fft, params, error)))
        return TRUE;
    g_prefix_error(error, "--fft: ");
    return FALSE;
}

static gboolean check_options(const QnArgs *args, GError **error)
{
    return parse_fft(args, &(QnPrpParams){0}, error);
}

static gboolean shape_takes_exponent(const QnPrpParams *params, GError **error)
{
    const uint32_t words = qn_shape_words(&params->shape);
    if (!qn_digits_exponent(words, params->p))
        return qn_fail(error, QN_ERROR_INPUT, "--fft: %s has %s words, too %s for the exponent %u",
                       qn_shape_name(&params->shape).text, qn_length_name(words).text,
                       params->p > qn_digits_max_exponent(words) ? "few" : "many", params->p);
    return TRUE;
}

static QnJob *new_job(QnPrpParams params, const QnArgs *args, GError **error)
{
    if (!parse_fft(args, &params, error) ||
        (params.has_shape && !shape_takes_exponent(&params, error)))
        return NULL;
    g_autofree char *id = g_strdup_printf("prp-%u", params.p);
    json_t *inputs = json_pack("{sI si}", "exponent", (json_int_t)params.p, "base", 3);
    QnJob *job = qn_job_new(&qn_prp_workload, id, inputs, g_memdup2(&params, sizeof params));
    job->pauses = params.iterations != 0;
    const double iterations = (double)(job->pauses ? params.iterations : params.p);
    job->forecast = (QnForecast){iterations * params.p, params.p, params.p + params.p / 2};
    static const char *const labels[] = {"user", "computer"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        if (qn_args_get(args, labels[i]))
            json_object_set_new(job->labels, labels[i], qn_json_text(qn_args_get(args, labels[i])));
    }
    return job;
}

static QnJob *parse(const QnArgs *args, GError **error)
{
    const char *exponent = args->operands[0];
    if (!exponent || args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "prp takes one exponent, as in: %s",
                     qn_prp_workload.example);
        return NULL;
    }
    QnPrpParams params = {0};
    const char *iters = qn_args_get(args, "iters");
    if (!qn_exponent_parse(exponent + (g_ascii_toupper(*exponent) == 'M'), &params.p, error) ||
        (iters && !qn_parse_uint("--iters", iters, 1, params.p, &params.iterations, error)))
        return NULL;
    return new_job(params, args, error);
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    QnAssignment assignment;
    if (!qn_assignment_parse(line, &assignment, error) || !assignment.p)
        return NULL;
    QnJob *job = new_job((QnPrpParams){.p = assignment.p}, args, error);
    if (job && *assignment.aid)
        json_object_set_new(job->labels, "aid", json_string(assignment.aid));
    return job;
}

const QnWorkload qn_prp_workload = {
    .name = "prp",
    .operands = "P",
    .summary = "Test whether the Mersenne number 2^P - 1 is a probable prime",
    .example = "quern prp 1257787",
    .options =
        (const QnOption[]){
            {"iters", "K", "stop at iteration K, print its residue and keep the checkpoint"},
            {NULL, NULL, NULL},
        },
    .line_options =
        (const QnOption[]){
            {"user", "NAME", "your PrimeNet user name, for the result"},
            {"computer", "NAME", "this computer's PrimeNet name, for the result"},
            {NULL, NULL, NULL},
        },
    .kernel_options =
        (const QnOption[]){
            {"fft", "LENGTH", "use at least this many words (8M), or a shape from `quern bench`"},
            {NULL, NULL, NULL},
        },
    .check_options = check_options,
    .parse = parse,
    .parse_line = parse_line,
    .free_params = g_free,
    .phases = (const QnPhase *const[]){&qn_prp_phase, NULL},
    .variants = qn_prp_variants,
    .bench_on_gpu =
        (const char *const[]){"1257787", "13466917", "57885161", "136279841", "332192831", NULL},
    .bench_on_cpu = (const char *const[]){"19937", "86243", "1257787", NULL},
};

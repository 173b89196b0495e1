/* pm1.c: the input of the phases, the choice of bounds, and the workload's jobs and table. */
#include "workloads/mersenne/pm1/pm1.h"

#include <inttypes.h>

#include "base/error.h"
#include "residue/ring.h"
#include "workloads/mersenne/pm1/pairing.h"

/* The usual bounds cost about this share of a test's squarings. */
static const double USUAL_SHARE = 0.012;

static const QnSealFormat FORMAT = {"P-1 stage", 1};

void qn_pm1_input_clear(QnPm1Input *pm1_input)
{
    g_bytes_unref(pm1_input->residue);
}

/* Stage 2 counts its pairs again, but it does not run if the input says that there are none. */
static gboolean skips_primes(const QnPm1Input *pm1_input)
{
    g_autoptr(QnPairing) pairing =
        pm1_input->pairs
            ? NULL
            : qn_pairing_new(pm1_input->span, pm1_input->b2_start, pm1_input->bounds.b2);
    return pairing && pairing->pairs > 0;
}

/* E is 2p times lcm(1, ..., B1), which is below 3^B1. */
static gboolean is_sound(const QnPm1Input *pm1_input)
{
    const QnPm1Bounds bounds = pm1_input->bounds;
    return bounds.b1 >= QN_MIN_B1 && bounds.b1 <= QN_MAX_B1 && bounds.b1 <= pm1_input->b2_start &&
           pm1_input->b2_start <= bounds.b2 && bounds.b2 <= QN_MAX_B2 &&
           qn_pairing_span_fits(pm1_input->span, bounds.b1) &&
           pm1_input->squarings <= 32 + 2 * bounds.b1 && pm1_input->pairs <= bounds.b2 &&
           !skips_primes(pm1_input);
}

gboolean qn_pm1_input_read(const QnPhaseContext *ctx, const QnPhase *phase, QnPm1Input *pm1_input,
                           GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    const size_t bytes = phase == &qn_stage1_phase ? 0 : qn_residue_size(p);
    g_auto(QnSealed) sealed = {0};
    if (!ctx->input || !qn_unseal(&FORMAT, ctx->input, &sealed, NULL) ||
        json_unpack(sealed.header, "{sI sI sI si sI sI si}", "b1", &pm1_input->bounds.b1, "b2",
                    &pm1_input->bounds.b2, "b2_start", &pm1_input->b2_start, "span",
                    &pm1_input->span, "squarings", &pm1_input->squarings, "pairs",
                    &pm1_input->pairs, "words", &pm1_input->words) != 0 ||
        !is_sound(pm1_input) || g_bytes_get_size(sealed.body) != bytes)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lacks the bounds");
    pm1_input->residue = bytes ? g_bytes_ref(sealed.body) : NULL;
    return TRUE;
}

void qn_pm1_input_write(const QnPm1Input *pm1_input, const QnPhase *phase, QnOutcome *outcome)
{
    g_autoptr(json_t) header =
        qn_json_pack("{sI sI sI si sI sI si}", "b1", (json_int_t)pm1_input->bounds.b1, "b2",
                     (json_int_t)pm1_input->bounds.b2, "b2_start", (json_int_t)pm1_input->b2_start,
                     "span", pm1_input->span, "squarings", (json_int_t)pm1_input->squarings,
                     "pairs", (json_int_t)pm1_input->pairs, "words", pm1_input->words);
    outcome->next = phase;
    outcome->output = qn_seal(&FORMAT, header, &pm1_input->residue, 1);
}

static gboolean plan_nothing(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    (void)ctx, (void)plan, (void)error;
    return TRUE;
}

static gboolean choose_bounds(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                              GError **error)
{
    (void)saved, (void)done, (void)error;
    const QnMersenneParams *params = ctx->job->params;
    const QnFactoring *asked = &params->pm1;
    const QnProspect prospect = {
        params->p,
        asked->bits_factored > 0 ? asked->bits_factored : qn_usual_bits_factored(params->p),
        asked->tests_saved > 0 ? asked->tests_saved : 1,
    };
    const QnPm1Bounds bounds = qn_pm1_choose_bounds(&prospect, asked->bounds);
    QnPm1Input pm1_input = {.bounds = bounds,
                            .b2_start = CLAMP(asked->b2_start, bounds.b1, bounds.b2)};
    pm1_input.span = qn_pairing_span(bounds.b1, pm1_input.b2_start, bounds.b2);
    g_autoptr(QnPairing) pairing = qn_pairing_new(pm1_input.span, pm1_input.b2_start, bounds.b2);
    pm1_input.pairs = pairing->pairs;
    g_auto(QnInt) exponent;
    mpz_init(exponent);
    qn_stage1_exponent(exponent, params->p, bounds.b1);
    pm1_input.squarings = mpz_sizeinbase(exponent, 2) - 1;
    const double chance = qn_pm1_chance(&prospect, bounds) -
                          qn_pm1_chance(&prospect, (QnPm1Bounds){bounds.b1, pm1_input.b2_start}) +
                          qn_pm1_chance(&prospect, (QnPm1Bounds){bounds.b1, bounds.b1});
    qn_log(ctx->rt, QN_LOG_INFO,
           "%s: B1 = %" PRIu64 " and B2 = %" PRIu64 " take %" PRIu64 " squarings and %" PRIu64
           " multiplications; the chance of a factor is %.2f %% if there is none below 2^%g",
           ctx->job->id, bounds.b1, bounds.b2, pm1_input.squarings, pm1_input.pairs, 100 * chance,
           prospect.bits_factored);
    qn_pm1_input_write(&pm1_input, &qn_stage1_phase, outcome);
    return TRUE;
}

static const QnPhase BOUNDS_PHASE = {
    .name = "bounds", .unit = "step", .plan = plan_nothing, .finish = choose_bounds};

static gboolean parse_bound(QnOptionValue *value, const char *what, GError **error)
{
    const QnOption *option = value->option;
    return qn_bound_parse(what, value->text, (uint64_t)option->min, (uint64_t)option->max,
                          &value->count, error);
}

#define BOUND(low, high) .parse = parse_bound, .min = (low), .max = (double)(high)

static gboolean read_bounds(const QnArgs *args, QnPm1Bounds *bounds, GError **error)
{
    const char *b2 = qn_args_get(args, "b2");
    if (qn_args_has(args, "b1"))
        bounds->b1 = qn_args_value(args, "b1").count;
    if (b2)
        bounds->b2 = qn_args_value(args, "b2").count;
    if (b2 && bounds->b2 == 0)
        bounds->b2 = MAX(bounds->b1, 1);
    else if (b2 && bounds->b2 < MAX(bounds->b1, QN_MIN_B1))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--b2: %s is below B1; for stage 1 alone, give --b2 0", b2);
    return TRUE;
}

static gboolean check_options(const QnArgs *args, GError **error)
{
    return read_bounds(args, &(QnPm1Bounds){0}, error);
}

/* The name has only the bounds and factors: AutoPrimeNet may change a line's trial factoring. */
static GString *name_of(const QnAssignment *asked)
{
    const QnFactoring *pm1 = &asked->pm1;
    GString *name = g_string_new(NULL);
    g_string_printf(name, "pm1-%u", asked->p);
    if (pm1->bounds.b1 || pm1->bounds.b2)
        g_string_append_printf(name, "-%" PRIu64 "-%" PRIu64, pm1->bounds.b1, pm1->bounds.b2);
    if (pm1->b2_start)
        g_string_append_printf(name, "-from-%" PRIu64, pm1->b2_start);
    qn_name_add_factors(name, asked->factors);
    return name;
}

static QnJob *new_job(const char *id, QnAssignment *asked, const QnArgs *args, GError **error)
{
    QnJob *job = qn_mersenne_job_new(&qn_pm1_workload, id, asked, args, error);
    const QnPm1Bounds bounds = asked->pm1.bounds;
    if (job && bounds.b1 && bounds.b2)
        job->forecast.work = (1.4 * (double)bounds.b1 + 0.065 * (double)bounds.b2) * asked->p;
    else if (job)
        job->forecast.work *= USUAL_SHARE;
    return job;
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) asked = {0};
    QnFactoring *pm1 = &asked.pm1;
    const char *factors = qn_args_get(args, "factors");
    pm1->bits_factored = qn_args_number(args, "factored");
    pm1->tests_saved = qn_args_number(args, "tests-saved");
    if (!qn_exponent_operand(workload, args, 0, &asked, error) ||
        !read_bounds(args, &pm1->bounds, error) ||
        (factors && !qn_factors_parse(factors, asked.p, &asked.factors, error)))
        return NULL;
    pm1->exhaustive = pm1->bounds.b2 != 0;
    g_autoptr(GString) id = name_of(&asked);
    if ((pm1->bits_factored > 0 || pm1->tests_saved > 0) && !(pm1->bounds.b1 && pm1->bounds.b2))
        g_string_append_printf(id, "-for-%.0f-%.0f", 100 * pm1->bits_factored,
                               100 * pm1->tests_saved);
    return new_job(id->str, &asked, args, error);
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) asked;
    if (!qn_assignment_parse(line, &asked, error) || asked.work != QN_WORK_PM1)
        return NULL;
    g_autoptr(GString) id = name_of(&asked);
    QnPm1Bounds *bounds = &asked.pm1.bounds;
    if (!bounds->b1 && !bounds->b2 && !read_bounds(args, bounds, error))
        return NULL;
    return new_job(id->str, &asked, args, error);
}

static gboolean known_answer(QnStream *stream, GError **error)
{
    const QnModulus modulus = qn_mersenne(QN_SAMPLE_EXPONENT);
    return qn_ring_try(stream, &modulus, qn_ring_test_scaling, error) &&
           qn_ring_try(stream, &modulus, qn_ring_test_slots, error);
}

const QnWorkload qn_pm1_workload = {
    .name = "pm1",
    .operands = "P",
    .summary = "Look for a factor of 2^P - 1 by the P-1 method",
    .example = "quern pm1 1362763 --b1 1000 --b2 30000",
    .options =
        (const QnOption[]){
            {"factored", "BITS",
             "choose bounds for trial factoring done to 2^BITS (default: as in GIMPS)",
             QN_REAL(1, 255)},
            {"tests-saved", "N",
             "choose bounds for a factor that saves N primality tests (default: 1)",
             QN_REAL(0.01, 255)},
            {"factors", "F1,F2", "do not report these known factors again", QN_TEXT},
            {0},
        },
    .lines.options =
        (const QnOption[]){
            {"b1", "N", "P-1's bound for stage 1, such as 500K (default: what pays best)",
             BOUND(QN_MIN_B1, QN_MAX_B1)},
            {"b2", "N", "P-1's bound for stage 2, or 0 for no stage 2 (default: what pays best)",
             BOUND(0, QN_MAX_B2)},
            QN_LABEL_OPTIONS,
            {0},
        },
    .kernel_options = qn_fft_options,
    .lines.check_options = check_options,
    .parse = parse,
    .lines.parse = parse_line,
    .lines.is_answer = qn_mersenne_is_answer,
    .lines.rest = qn_assignment_settle_debt,
    .free_params = qn_mersenne_params_free,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&BOUNDS_PHASE, &qn_stage1_phase, &qn_stage2_phase,
                                       &qn_gcd_phase, NULL},
    .bench.known_answer = known_answer,
};

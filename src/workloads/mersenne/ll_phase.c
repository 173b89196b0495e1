/* ll_phase.c: p - 2 steps of s = s^2 - 2 from 4, as a phase for the driver. The device goes on
 * while the host checks. The saved state is the transform's length and the residue. */
#include <inttypes.h>

#include "base/error.h"
#include "workloads/mersenne/engine.h"
#include "workloads/mersenne/jacobi.h"
#include "workloads/mersenne/ll.h"

enum {
    S,
};

enum {
    /* Its check takes about four seconds, which is what a stop can wait for. */
    LARGEST_QUICK_EXPONENT = 20000000,
    POLL_US = 1000,
};

typedef struct {
    QnEngine engine;
    uint64_t done;
    gboolean may_end_at_zero;
    QnJacobi *pending;
    uint64_t pending_done;
    GBytes *saved;
} Test;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    *out = (QnPlan){.units = params->p - 2, .pause_at = params->iterations};
    return qn_engine_plan(ctx, 24, out, error); /* Most of those are GMP's. */
}

static void close_test(void *state)
{
    Test *test = state;
    qn_jacobi_free(test->pending);
    qn_engine_clear(&test->engine);
    g_bytes_unref(test->saved);
    g_free(test);
}

/* The ring's own known answer has no subtraction in it. */
static gboolean subtracts_rightly(QnRing *ring, GError **error)
{
    g_auto(QnInt) s;
    mpz_init_set_ui(s, 4);
    return qn_ring_write(ring, S, s, error) && qn_ring_square_less(ring, S, 2, 3, error) &&
           qn_ring_read(ring, S, s, error) &&
           (mpz_cmp_ui(s, 37634) == 0 ||
            qn_fail(error, QN_ERROR_CHECK, "transform %s failed its known-answer test",
                    qn_shape_name(qn_ring_shape(ring)).text));
}

static void *open_test(QnPhaseContext *ctx, GError **error)
{
    Test *test = g_new0(Test, 1);
    if (qn_engine_open(&test->engine, ctx, error) && subtracts_rightly(test->engine.ring, error))
        return test;
    close_test(test);
    return NULL;
}

/* A buffer that a fault has wiped reads as zero, which at the end would be a new prime. A true zero
 * comes only from a square root of 2, and modulo a prime those are 2^((p+1)/2) and its negative. */
static void note_last_but_one(Test *test, mpz_t s)
{
    const uint32_t p = test->engine.p;
    qn_mersenne_reduce(s, p);
    test->may_end_at_zero = (mpz_popcount(s) == 1 && mpz_tstbit(s, (p + 1) / 2)) ||
                            (mpz_popcount(s) == p - 1 && !mpz_tstbit(s, (p + 1) / 2));
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = data;
    g_auto(QnInt) s;
    mpz_init_set_ui(s, 4);
    QnState state;
    if (done > 0 && !qn_state_split(saved, test->engine.p, 1, 1, &state, error))
        return FALSE;
    if (done > 0)
        qn_residue_read(s, state.residues, test->engine.p);
    test->done = done;
    if (done == test->engine.p - 3)
        note_last_but_one(test, s);
    return qn_ring_write(test->engine.ring, S, s, error);
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Test *test = state;
    const uint64_t last_but_one = test->engine.p - 3;
    for (const uint64_t end = test->done + request->units; test->done < end;) {
        const uint64_t until = test->done < last_but_one ? MIN(end, last_but_one) : end;
        if (!qn_ring_square_less(test->engine.ring, S, 2, until - test->done, error))
            return FALSE;
        test->done = until;
        if (until != last_but_one)
            continue;
        g_auto(QnInt) s;
        mpz_init(s);
        if (!qn_ring_read(test->engine.ring, S, s, error))
            return FALSE;
        note_last_but_one(test, s);
    }
    return TRUE;
}

static gboolean is_zero(GBytes *residue)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(residue, &size);
    return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

/* It is read twice, as an error in the one transfer would else have an even chance to be saved. */
static gboolean start_check(Test *test, GError **error)
{
    g_autoptr(GBytes) residue = qn_engine_get(&test->engine, S, error);
    g_autoptr(GBytes) again = residue ? qn_engine_get(&test->engine, S, error) : NULL;
    if (!again)
        return FALSE;
    if (!g_bytes_equal(residue, again))
        return qn_fail(error, QN_ERROR_CHECK, "the residue was read in two ways");
    if (is_zero(residue) != (test->done == test->engine.p - 2 && test->may_end_at_zero))
        return qn_fail(error, QN_ERROR_CHECK, "the residue %s zero, against the one before",
                       is_zero(residue) ? "is" : "is not");
    qn_jacobi_free(test->pending);
    test->pending = qn_jacobi_start(residue, test->engine.p);
    test->pending_done = test->done;
    return TRUE;
}

static gboolean check_is_over(void *state)
{
    const Test *test = state;
    return test->pending && qn_jacobi_is_over(test->pending);
}

static gboolean collect_check(Test *test, QnChecked *checked, GError **error)
{
    GBytes *residue = qn_jacobi_passed(test->pending);
    if (!residue)
        return qn_fail(error, QN_ERROR_CHECK, "the Jacobi check failed at iteration %" PRIu64,
                       test->pending_done);
    uint64_t low = 0;
    memcpy(&low, g_bytes_get_data(residue, NULL), MIN(sizeof low, g_bytes_get_size(residue)));
    g_autofree char *health = g_strdup(checked->remark);
    g_snprintf(checked->remark, sizeof checked->remark, "res64 %016" PRIx64 ", %s", low, health);
    checked->behind = test->done - test->pending_done;
    test->saved = qn_state_join(qn_engine_words(&test->engine), &residue, 1);
    qn_jacobi_free(g_steal_pointer(&test->pending));
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    const QnRuntime *rt = test->engine.ctx->rt;
    if (!qn_engine_check_health(&test->engine, checked, error))
        return FALSE;
    const gboolean stopping = qn_stop_wanted(rt);
    const gboolean awaited = stopping ? test->engine.p <= LARGEST_QUICK_EXPONENT : checked->is_last;
    if ((awaited || !(test->pending || stopping)) && !start_check(test, error))
        return FALSE;
    while (awaited && !check_is_over(test)) {
        if (!qn_may_go_on(rt, error))
            return FALSE;
        g_usleep(POLL_US);
    }
    checked->is_pending = !check_is_over(test);
    return checked->is_pending || collect_check(test, checked, error);
}

static GBytes *save(void *state)
{
    return g_steal_pointer(&((Test *)state)->saved);
}

/* One of the half that the check catches. */
static gboolean damage(void *state, GError **error)
{
    QnEngine *engine = state;
    g_auto(QnInt) s;
    mpz_init(s);
    if (!qn_ring_read(engine->ring, S, s, error))
        return FALSE;
    for (;;) {
        mpz_add_ui(s, s, 1);
        g_autoptr(GBytes) spoilt = qn_residue_bytes(s, engine->p);
        if (!qn_jacobi_holds(spoilt, engine->p))
            return qn_ring_write(engine->ring, S, s, error);
    }
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    const uint32_t p = params->p;
    QnState state;
    if (!qn_state_split(saved, p, 1, 1, &state, error))
        return FALSE;
    g_auto(QnInt) s;
    mpz_init(s);
    qn_residue_read(s, state.residues, p);
    if (params->iterations) {
        qn_result_paused(p, done, s, state.number, outcome);
        return TRUE;
    }
    const gboolean prime = mpz_sgn(s) == 0;
    const QnRes64 res64 = qn_res64(s);
    /* PrimeNet takes the second digit from the right for the count of failed Jacobi checks. */
    g_autofree char *code = g_strdup_printf("%07X0", (unsigned)MIN(ctx->failed_checks, 15));
    outcome->result =
        json_pack("{ss sI ss ss si ss s{sI}}", "status", prime ? "P" : "C", "exponent",
                  (json_int_t)p, "worktype", "LL", "res64", res64.text, "shift-count", 0,
                  "error-code", code, "errors", "jacobi", (json_int_t)ctx->failed_checks);
    qn_result_sign(outcome->result, state.number);
    outcome->summary = prime ? g_strdup_printf("2^%u - 1 is prime", p)
                             : g_strdup_printf("2^%u - 1 is composite, res64 %s", p, res64.text);
    return TRUE;
}

const QnPhase qn_ll_phase = {
    .name = "ll",
    .unit = "iteration",
    .plan = plan,
    .open = open_test,
    .load = load,
    .step = step,
    .check = check,
    .check_is_over = check_is_over,
    .save = save,
    .damage = damage,
    .close = close_test,
    .finish = finish,
};

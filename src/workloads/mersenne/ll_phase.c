/* ll_phase.c: p - 2 steps of s = s^2 - 2 from 4, as a phase for the driver. The device goes on
 * while the host checks. The saved state is the transform's length and the residue. */
#include <inttypes.h>

#include "base/error.h"
#include "workloads/mersenne/jacobi.h"
#include "workloads/mersenne/job.h"
#include "workloads/mersenne/ll.h"
#include "workloads/mersenne/progress.h"
#include "workloads/mersenne/prpll.h"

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
    QnErrand *pending;
    uint64_t pending_done;
    GBytes *saved;
} Test;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    *out = (QnPlan){.units = params->p - 2, .pause_at = params->iterations};
    return qn_engine_plan(ctx, 4 + QN_RESIDUES_OF_A_GCD, out, error);
}

static void close_test(void *state)
{
    Test *test = state;
    qn_errand_free(test->pending);
    qn_engine_clear(&test->engine);
    g_bytes_unref(test->saved);
    g_free(test);
}

static void *open_test(QnPhaseContext *ctx, GError **error)
{
    Test *test = g_new0(Test, 1);
    if (qn_engine_open(&test->engine, ctx, error) &&
        qn_ring_test_subtracting(test->engine.ring, error))
        return test;
    close_test(test);
    return NULL;
}

/* A buffer that a fault has wiped reads as zero, which at the end would be a new prime. A true zero
 * comes only from a square root of 2, and modulo a prime those are 2^((p+1)/2) and its negative. */
static void note_last_but_one(Test *test, mpz_t s)
{
    const uint32_t p = test->engine.modulus.p;
    qn_mersenne_reduce(s, p);
    test->may_end_at_zero = (mpz_popcount(s) == 1 && mpz_tstbit(s, (p + 1) / 2)) ||
                            (mpz_popcount(s) == p - 1 && !mpz_tstbit(s, (p + 1) / 2));
}

static GBytes *check_prpll(const QnEngine *engine, const QnOwlSave *save, GError **error)
{
    g_autoptr(QnErrand) errand = qn_jacobi_start(save->residue, engine->modulus.p);
    const QnJacobi *verdict = NULL;
    while (!(verdict = qn_errand_result(errand))) {
        if (!qn_pause(engine->ctx->rt, 1e-6 * POLL_US, error))
            return NULL;
    }
    if (!verdict->passed)
        qn_error_set(error, QN_ERROR_DAMAGED, "it fails the Jacobi check");
    return verdict->passed ? g_bytes_ref(save->residue) : NULL;
}

/* The last step is always quern's own, for the check of a zero. */
static gboolean adopt(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error)
{
    const QnEngine *engine = state;
    return qn_owl_take_over(engine, "LL", check_prpll, MIN(last, engine->modulus.p - 3), done,
                            saved, error);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = data;
    g_auto(QnInt) s;
    mpz_init_set_ui(s, 4);
    if (done > 0 && !qn_state_read(saved, qn_mersenne(test->engine.modulus.p), s, error))
        return FALSE;
    test->done = done;
    if (done == test->engine.modulus.p - 3)
        note_last_but_one(test, s);
    return qn_ring_write(test->engine.ring, S, s, error);
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Test *test = state;
    const uint64_t last_but_one = test->engine.modulus.p - 3;
    qn_engine_note_pace(&test->engine, request);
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
static gboolean start_check(Test *test, QnChecked *checked, GError **error)
{
    g_autoptr(GBytes) residue = qn_engine_get(&test->engine, S, error);
    g_autoptr(GBytes) again = residue ? qn_engine_get(&test->engine, S, error) : NULL;
    if (!again || !qn_engine_check_health(&test->engine, checked, error))
        return FALSE;
    if (!g_bytes_equal(residue, again))
        return qn_fail(error, QN_ERROR_CHECK, "the residue was read in two ways");
    if (is_zero(residue) != (test->done == test->engine.modulus.p - 2 && test->may_end_at_zero))
        return qn_fail(error, QN_ERROR_CHECK, "the residue %s zero, against the one before",
                       is_zero(residue) ? "is" : "is not");
    qn_errand_free(test->pending);
    test->pending = qn_jacobi_start(residue, test->engine.modulus.p);
    test->pending_done = test->done;
    return TRUE;
}

static gboolean check_is_over(void *state)
{
    const Test *test = state;
    return qn_errand_result(test->pending) != NULL;
}

static gboolean collect_check(Test *test, QnChecked *checked, GError **error)
{
    const QnJacobi *verdict = qn_errand_result(test->pending);
    GBytes *residue = verdict->residue;
    if (!verdict->passed)
        return qn_fail(error, QN_ERROR_CHECK, "the Jacobi check failed at iteration %" PRIu64,
                       test->pending_done);
    qn_progress_of_test(&test->engine, "LL", test->pending_done, residue);
    g_autofree char *health = g_strdup(checked->remark);
    g_snprintf(checked->remark, sizeof checked->remark, "res64 %s, %s",
               qn_res64_of_bytes(residue).text, health);
    checked->behind = test->done - test->pending_done;
    test->saved = qn_state_join(qn_engine_stamp(&test->engine), &residue, 1);
    qn_errand_free(g_steal_pointer(&test->pending));
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    const QnRuntime *rt = test->engine.ctx->rt;
    const gboolean stopping = qn_stop_wanted(rt);
    const gboolean awaited =
        stopping ? test->engine.modulus.p <= LARGEST_QUICK_EXPONENT : checked->is_last;
    const gboolean starts = awaited || !(test->pending || stopping);
    if (starts ? !start_check(test, checked, error)
               : !qn_engine_check_health(&test->engine, checked, error))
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
        g_autoptr(GBytes) spoilt = qn_residue_bytes(s, engine->modulus.p);
        if (!qn_jacobi_holds(spoilt, engine->modulus.p))
            return qn_ring_write(engine->ring, S, s, error);
    }
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnMersenneParams *params = ctx->job->params;
    const uint32_t p = params->p;
    QnState state;
    if (!qn_state_split(saved, qn_mersenne(p), 1, 1, &state, error))
        return FALSE;
    g_auto(QnInt) s;
    mpz_init(s);
    qn_residue_read(s, state.residues, p);
    if (params->iterations) {
        qn_result_paused(p, done, s, state.number, outcome);
        return TRUE;
    }
    qn_progress_remove(ctx);
    const gboolean prime = mpz_sgn(s) == 0;
    const QnRes64 res64 = qn_res64(s);
    /* PrimeNet takes the second digit from the right for the count of failed Jacobi checks. */
    g_autofree char *code = g_strdup_printf("%07X0", (unsigned)MIN(ctx->failed_checks, 15));
    outcome->result =
        qn_json_pack("{ss sI ss ss si ss s{sI}}", "status", prime ? "P" : "C", "exponent",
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
    .adopt = adopt,
    .load = load,
    .step = step,
    .check = check,
    .check_is_over = check_is_over,
    .save = save,
    .damage = damage,
    .close = close_test,
    .finish = finish,
};

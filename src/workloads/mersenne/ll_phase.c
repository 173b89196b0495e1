/* ll_phase.c: p - 2 steps of s = s^2 - 2 from 4, as a phase for the loop. The device goes on
 * while the host checks. The saved state is the transform's length and the residue.
 *
 * A large test cannot finish a check within a stop. It then keeps its latest residue, unchecked,
 * in a side file. The next start goes on from the side file, and checks it meanwhile. */
#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "workloads/mersenne/compat/progress.h"
#include "workloads/mersenne/compat/prpll.h"
#include "workloads/mersenne/ll.h"

static const QnSealFormat AHEAD_FORMAT = {"unchecked residue", 1};
static const char AHEAD[] = "unchecked"; /* The side file of the unchecked residue. */

static const double QUICK_CHECK_S = 2; /* The longest that a stop waits for a check. */

enum {
    S, /* The register. */
    POLL_US = 1000,
};

/* The checksum is of a second reading, taken before the check. The Jacobi check alone would miss
 * half of all later changes to the residue. */
typedef struct {
    uint64_t done, checksum;
} Witness;

typedef struct {
    QnEngine engine;
    uint64_t done;
    gboolean may_end_at_zero;
    GBytes *ahead;  /* From the side file, between `adopt` and `load`. */
    GBytes *latest; /* The residue that a stop would put in the side file. */
    Witness of_latest;
    QnBackgroundJob *pending;
    Witness of_pending;
    gboolean is_of_checkpoint; /* The pending check is of the state that was loaded. */
    GBytes *saved;
    Witness of_saved;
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
    qn_background_job_free(test->pending);
    qn_engine_clear(&test->engine);
    g_bytes_unref(test->ahead);
    g_bytes_unref(test->latest);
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
 * comes only from a square root of 2: modulo a prime, 2^((p+1)/2) or its negative. */
static void note_last_but_one(Test *test, mpz_t s)
{
    const uint32_t p = test->engine.modulus.p;
    qn_mersenne_reduce(s, p);
    test->may_end_at_zero = (mpz_popcount(s) == 1 && mpz_tstbit(s, (p + 1) / 2)) ||
                            (mpz_popcount(s) == p - 1 && !mpz_tstbit(s, (p + 1) / 2));
}

static GBytes *check_prpll(const QnEngine *engine, const QnOwlSave *save, GError **error)
{
    g_autoptr(QnBackgroundJob) background_job = qn_jacobi_start(save->residue, engine->modulus.p);
    const QnJacobi *verdict = NULL;
    while (!(verdict = qn_background_job_result(background_job))) {
        if (!qn_pause(engine->ctx->rt, 1e-6 * POLL_US, error))
            return NULL;
    }
    if (!verdict->passed)
        qn_error_set(error, QN_ERROR_DAMAGED, "it fails the Jacobi check");
    return verdict->passed ? g_bytes_ref(save->residue) : NULL;
}

static uint32_t checksum(const void *residue, uint32_t p)
{
    return qn_crc32(residue, qn_residue_size(p));
}

/* Reads the residue twice, as the Jacobi check would miss half of the errors in one transfer. */
static GBytes *read_residue(Test *test, Witness *witness, QnChecked *checked, GError **error)
{
    const uint32_t p = test->engine.modulus.p;
    g_autoptr(GBytes) residue = qn_engine_get(&test->engine, S, error);
    g_autoptr(GBytes) again = residue ? qn_engine_get(&test->engine, S, error) : NULL;
    if (!again || !qn_engine_check_health(&test->engine, checked, error))
        return NULL;
    *witness = (Witness){test->done, checksum(g_bytes_get_data(again, NULL), p)};
    if (!g_bytes_equal(residue, again)) {
        qn_error_set(error, QN_ERROR_CHECK, "the residue was read in two ways");
        return NULL;
    }
    if (test->done < p - 2) { /* The last step is left to the next run, for the check of a zero. */
        g_bytes_unref(test->latest);
        test->latest = g_bytes_ref(residue);
        test->of_latest = *witness;
    }
    return g_steal_pointer(&residue);
}

/* The unchecked residue */

static void keep_ahead(const Test *test)
{
    QnPhaseContext *ctx = test->engine.ctx;
    const Witness *witness = &test->of_latest;
    if (!test->latest || ctx->detached)
        return;
    g_autoptr(json_t) header =
        qn_json_pack("{sI sI sI}", "exponent", (json_int_t)test->engine.modulus.p, "iteration",
                     (json_int_t)witness->done, "crc", (json_int_t)witness->checksum);
    g_autoptr(GBytes) file = qn_seal(&AHEAD_FORMAT, header, &test->latest, 1);
    g_autofree char *path = qn_side_file(ctx, AHEAD);
    g_autoptr(GError) failure = NULL;
    if (qn_file_replace(ctx->rt, path, file, &failure))
        qn_log(ctx->rt, QN_LOG_INFO, "%s: iteration %" PRIu64 " is saved ahead of its check",
               ctx->job->id, witness->done);
    else
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: %s", ctx->job->id, failure->message);
}

/* A file that is unsound costs only the work since the checkpoint, and is passed over. */
static void take_ahead(Test *test, uint64_t last, uint64_t *done)
{
    const QnPhaseContext *ctx = test->engine.ctx;
    const uint32_t p = test->engine.modulus.p;
    g_autofree char *path = qn_side_path(ctx, AHEAD);
    g_auto(QnSealed) file = {0};
    json_int_t exponent = 0;
    json_int_t iteration = 0;
    json_int_t crc = 0;
    if (!qn_unseal_file(&AHEAD_FORMAT, path, &file, NULL) ||
        json_unpack(file.header, "{sI sI sI}", "exponent", &exponent, "iteration", &iteration,
                    "crc", &crc) != 0 ||
        exponent != p || (uint64_t)iteration <= *done || (uint64_t)iteration > last ||
        g_bytes_get_size(file.body) != qn_residue_size(p) ||
        checksum(g_bytes_get_data(file.body, NULL), p) != crc)
        return;
    test->ahead = g_bytes_ref(file.body);
    *done = (uint64_t)iteration;
    qn_log(ctx->rt, QN_LOG_INFO,
           "%s: going on from iteration %" PRIu64 ", and checking it meanwhile", ctx->job->id,
           *done);
}

/* After a failed check, the side file may hold the error, and must not be taken again. */
static void drop_ahead(const Test *test)
{
    const QnPhaseContext *ctx = test->engine.ctx;
    g_autofree char *path = qn_side_path(ctx, AHEAD);
    if (!ctx->detached)
        qn_file_remove(ctx->rt, path, NULL);
}

/* The phase */

/* The last step is always this run's own, for the check of a zero. */
static gboolean adopt(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error)
{
    Test *test = state;
    const uint64_t furthest = MIN(last, test->engine.modulus.p - 3);
    if (!qn_owl_take_over(&test->engine, "LL", check_prpll, furthest, done, saved, error))
        return FALSE;
    if (!*saved)
        take_ahead(test, furthest, done);
    return TRUE;
}

static void start_jacobi(Test *test, GBytes *residue, Witness witness)
{
    qn_background_job_free(test->pending);
    test->pending = qn_jacobi_start(residue, test->engine.modulus.p);
    test->of_pending = witness;
    test->is_of_checkpoint = FALSE;
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = data;
    const uint32_t p = test->engine.modulus.p;
    g_autoptr(GBytes) ahead = g_steal_pointer(&test->ahead);
    g_auto(QnInt) s;
    mpz_init_set_ui(s, 4);
    if (ahead)
        qn_residue_read(s, g_bytes_get_data(ahead, NULL), p);
    else if (done > 0 && !qn_state_read(saved, qn_mersenne(p), s, error))
        return FALSE;
    test->done = done;
    if (done > 0 && done < p - 2) {
        g_autoptr(GBytes) residue = qn_residue_bytes(s, p);
        start_jacobi(test, residue, (Witness){done, checksum(g_bytes_get_data(residue, NULL), p)});
        test->is_of_checkpoint = !ahead;
    }
    if (done == p - 3)
        note_last_but_one(test, s);
    return qn_ring_write(test->engine.ring, S, s, error);
}

static gboolean pass_last_but_one(Test *test, GError **error)
{
    Witness witness;
    g_autoptr(GBytes) residue = read_residue(test, &witness, &(QnChecked){0}, error);
    if (!residue)
        return FALSE;
    g_auto(QnInt) s;
    mpz_init(s);
    qn_residue_read(s, g_bytes_get_data(residue, NULL), test->engine.modulus.p);
    note_last_but_one(test, s);
    return TRUE;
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
        if (until == last_but_one && !pass_last_but_one(test, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_zero(GBytes *residue)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(residue, &size);
    return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

static gboolean check_is_over(void *state)
{
    const Test *test = state;
    return qn_background_job_result(test->pending) != NULL;
}

static gboolean await_check(Test *test, GError **error)
{
    QnRuntime *rt = test->engine.ctx->rt;
    for (const double start_s = qn_now_s(); !check_is_over(test); g_usleep(POLL_US)) {
        rt->signs_of_life++;
        if (qn_now_s() - start_s > QUICK_CHECK_S && !qn_not_stopped(rt, error)) {
            keep_ahead(test);
            return FALSE;
        }
    }
    return TRUE;
}

/* Takes a finished check's verdict. A check of the loaded checkpoint leaves nothing to save. */
static gboolean collect_check(Test *test, QnChecked *checked, GError **error)
{
    g_autoptr(QnBackgroundJob) background_job = g_steal_pointer(&test->pending);
    const QnJacobi *verdict = qn_background_job_result(background_job);
    const uint64_t done = test->of_pending.done;
    if (test->is_of_checkpoint) {
        test->is_of_checkpoint = FALSE;
        return verdict->passed ||
               qn_fail(error, QN_ERROR_DAMAGED, "its residue fails the Jacobi check");
    }
    if (!verdict->passed)
        return qn_fail(error, QN_ERROR_CHECK, "the Jacobi check failed at iteration %" PRIu64,
                       done);
    GBytes *residue = verdict->residue;
    qn_progress_of_test(&test->engine, "LL", done, residue);
    g_autofree char *health = g_strdup(checked->remark);
    g_snprintf(checked->remark, sizeof checked->remark, "res64 %s, %s",
               qn_res64_of_bytes(residue).text, health);
    checked->is_pending = FALSE;
    checked->behind = test->done - done;
    test->saved = qn_state_join(qn_engine_stamp(&test->engine), &residue, 1);
    test->of_saved = test->of_pending;
    return TRUE;
}

/* A wrong symbol stays wrong, so a check of the present residue may replace a check that is under
 * way. Only the checkpoint's check is waited for, as it tells a bad file from a bad device. */
static gboolean check_present(Test *test, gboolean awaited, QnChecked *checked, GError **error)
{
    const uint32_t p = test->engine.modulus.p;
    Witness witness;
    g_autoptr(GBytes) residue = read_residue(test, &witness, checked, error);
    if (!residue)
        return FALSE;
    if (is_zero(residue) != (test->done == p - 2 && test->may_end_at_zero))
        return qn_fail(error, QN_ERROR_CHECK, "the residue %s zero, against the one before",
                       is_zero(residue) ? "is" : "is not");
    if (test->is_of_checkpoint &&
        (!await_check(test, error) || !collect_check(test, checked, error)))
        return FALSE;
    start_jacobi(test, residue, witness);
    return !awaited || await_check(test, error);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    const gboolean awaited = checked->is_last || qn_stop_wanted(test->engine.ctx->rt);
    checked->is_pending = TRUE;
    const gboolean ok =
        (awaited || !test->pending ? check_present(test, awaited, checked, error)
                                   : qn_engine_check_health(&test->engine, checked, error)) &&
        (!check_is_over(test) || collect_check(test, checked, error));
    if (qn_error_is(*error, QN_ERROR_CHECK) || qn_error_is(*error, QN_ERROR_DAMAGED))
        drop_ahead(test);
    return ok;
}

static GBytes *save(void *state)
{
    return g_steal_pointer(&((Test *)state)->saved);
}

static GBytes *witness_of_saved(void *state, uint64_t done)
{
    (void)done;
    return g_bytes_new(&((const Test *)state)->of_saved, sizeof(Witness));
}

/* `load` has already started the Jacobi check of the saved residue. */
static gboolean prove(void *data, GBytes *saved, GBytes *given, uint64_t done, GError **error)
{
    const uint32_t p = ((const Test *)data)->engine.modulus.p;
    QnState state;
    if (!qn_state_split(saved, qn_mersenne(p), 1, 1, &state, error))
        return FALSE;
    const Witness found = {done, checksum(state.residues, p)};
    g_autoptr(GBytes) bytes = g_bytes_new_static(&found, sizeof found);
    return g_bytes_equal(bytes, given) ||
           qn_fail(error, QN_ERROR_DAMAGED, "its residue is not the one that passed the check");
}

/* Makes an error that the Jacobi check catches, as only half of all errors are. */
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
    .witness = witness_of_saved,
    .prove = prove,
    .damage = damage,
    .close = close_test,
    .finish = finish,
};

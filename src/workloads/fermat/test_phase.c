/* test_phase.c: 2^E, one bit of E at a time from the top. For a proof, it keeps a residue after
 * each span, in a side file that is written while the device goes on. */
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "io/output.h"
#include "residue/kept.h"
#include "workloads/fermat/compat/genefer.h"

static const QnSealFormat FORMAT = {"Fermat residue", 1};

static const char FROM[] = "from_point"; /* In the input of a test that is repeated. */

enum {
    POINTS = 1 << QN_GFN_DEPTH,
};

typedef struct {
    QnPower power;
    uint64_t span; /* 0 if no residue is kept. */
    QnKeptWriter writer;
} Test;

static QnKeptLabel label_of(const QnPhaseContext *ctx, unsigned index)
{
    QnKeptLabel label = {.format = &FORMAT,
                         .header = qn_json_pack("{so si}", "inputs",
                                                json_deep_copy(ctx->job->inputs), "index", index)};
    g_snprintf(label.name, sizeof label.name, "point-%u", index);
    return label;
}

GBytes *qn_gfn_point_read(const QnPhaseContext *ctx, unsigned index, GError **error)
{
    const QnModulus *number = qn_gfn_number(ctx);
    g_auto(QnInt) one;
    mpz_init_set_ui(one, 1);
    if (index * qn_gfn_span(number, QN_GFN_DEPTH) >= qn_gfn_bits(number))
        return qn_value_bytes(number, one);
    return qn_kept_read(ctx, label_of(ctx, index), qn_value_size(number), error);
}

gboolean qn_gfn_point_write(QnPhaseContext *ctx, unsigned index, GBytes *residue, GError **error)
{
    return qn_kept_write(ctx, label_of(ctx, index), residue, error);
}

void qn_gfn_repeat_test(unsigned index, QnOutcome *outcome)
{
    g_auto(QnGfnState) gfn_state = {0};
    qn_gfn_state_set(&gfn_state, FROM, index);
    *outcome = (QnOutcome){
        .next = &qn_gfn_test_phase, .output = qn_gfn_state_seal(&gfn_state), .goes_back = TRUE};
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    *out = (QnPlan){.units = qn_gfn_bits(qn_gfn_number(ctx)),
                    .pause_at = qn_gfn_params(ctx)->iterations};
    return qn_engine_plan(ctx, 12, out, error);
}

static void close_test(void *state)
{
    qn_kept_wait(&((Test *)state)->writer, 0, NULL);
    qn_power_close(state);
}

typedef struct {
    const QnModulus *number;
    mpz_ptr value;
} Exponent;

static void *find_exponent(void *data)
{
    const Exponent *exponent = data;
    qn_gfn_exponent(exponent->number, exponent->value);
    return NULL;
}

/* The largest exponents take a second, which passes while the kernels are built and tested. */
static void *open_test(QnPhaseContext *ctx, GError **error)
{
    g_auto(QnInt) value;
    mpz_init(value);
    Exponent exponent = {qn_gfn_number(ctx), value};
    GThread *thread = qn_thread_start("quern-exponent", find_exponent, &exponent);
    QnPower *power = qn_power_open(ctx, sizeof(Test), error);
    if (thread)
        g_thread_join(thread);
    else
        find_exponent(&exponent);
    if (power)
        mpz_swap(power->exponent, value);
    return power;
}

/* A repeated test starts from its latest sound point. It never starts from genefer's checkpoint,
 * which may have caused the failure. */
static gboolean adopt(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error)
{
    const QnEngine *engine = state;
    if (!engine->ctx->input)
        return qn_gfn_take_over(state, last, done, saved, error);
    const uint64_t span = qn_gfn_span(&engine->modulus, QN_GFN_DEPTH);
    g_auto(QnGfnState) input = {0};
    if (!qn_gfn_state_read(engine->ctx, engine->ctx->input, 0, &input, error))
        return FALSE;
    for (uint64_t index = qn_gfn_state_get(&input, FROM);
         *done == 0 && index > 0 && index < POINTS && index * span < last; index++) {
        g_autoptr(GError) unsound = NULL;
        g_autoptr(GBytes) residue = qn_gfn_point_read(engine->ctx, (unsigned)index, &unsound);
        *saved = residue ? qn_state_join(qn_engine_stamp(engine), &residue, 1) : NULL;
        *done = residue ? last - index * span : 0;
    }
    return TRUE;
}

/* Finds out at the start, and not after hours, whether the proof can be stored. */
static gboolean has_room(const Test *test, GError **error)
{
    const QnPhaseContext *ctx = test->power.engine.ctx;
    const uint64_t bytes = ((test->power.units - test->power.done) / test->span +
                            4 * (uint64_t)QN_GFN_STATE_RESIDUES) *
                           qn_value_size(qn_gfn_number(ctx));
    const uint64_t room = qn_disk_free_bytes(ctx->folder->state_path);
    g_autofree char *path = qn_gfn_path(ctx->rt, qn_gfn_params(ctx), ".proof");
    if (!qn_output_check(path, error))
        return FALSE;
    return bytes <= room || qn_fail(error, QN_ERROR_WRITE,
                                    "its proof needs %s more of the disk, and %s is free; make "
                                    "room, or test with no proof",
                                    qn_format_size(bytes).text, qn_format_size(room).text);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    Test *test = state;
    const QnPhaseContext *ctx = test->power.engine.ctx;
    const QnModulus *number = qn_gfn_number(ctx);
    g_assert(mpz_sizeinbase(test->power.exponent, 2) == qn_gfn_bits(number));
    test->span = qn_gfn_params(ctx)->mode == QN_GFN_TEST_AND_PROVE && !ctx->detached
                     ? qn_gfn_span(number, QN_GFN_DEPTH)
                     : 0;
    return qn_power_load(&test->power, NULL, qn_gfn_bits(number), saved, done, error) &&
           (!test->span || has_room(test, error));
}

/* The point is not checked yet. If the check fails, the repeated work writes it again. */
static gboolean keep_point(Test *test, unsigned index, GError **error)
{
    QnEngine *engine = &test->power.engine;
    g_auto(QnInt) x;
    mpz_init(x);
    if (!qn_gerbicz_peek(engine->chain, x, error) ||
        !qn_kept_wait(&test->writer, engine->ctx->patience_s, error))
        return FALSE;
    g_autoptr(GBytes) residue = qn_value_bytes(&engine->modulus, x);
    qn_kept_start(&test->writer, engine->ctx, label_of(engine->ctx, index), residue);
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    Test *test = state;
    QnPower *power = &test->power;
    for (const uint64_t end = power->done + request->units; power->done < end;) {
        const uint64_t index = test->span ? (power->units - power->done - 1) / test->span : 0;
        const uint64_t point = power->units - index * test->span;
        const uint64_t count = MIN(end, point) - power->done;
        power->done += count;
        if (!qn_engine_square(&power->engine, request, count, error) ||
            (index > 0 && power->done == point && !keep_point(test, (unsigned)index, error)))
            return FALSE;
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Test *test = state;
    return qn_power_check(state, checked, error) &&
           qn_kept_wait(&test->writer, test->power.engine.ctx->patience_s, error);
}

static void report_pause(const QnPhaseContext *ctx, const QnState *state, uint64_t done,
                         QnOutcome *outcome)
{
    const QnModulus *number = qn_gfn_number(ctx);
    const QnHex64 res64 = qn_hex64(qn_gfn_res64(number, state->residues));
    const QnHex64 old64 = qn_hex64(qn_gfn_old64(number, state->residues));
    qn_gfn_report(ctx, "paused", "",
                  qn_json_pack("{sI ss ss ss}", "iterations", (json_int_t)done, "res64", res64.text,
                               "old64", old64.text, "hash64",
                               qn_hex64(qn_gfn_hash64(number, state->residues)).text),
                  state->number, outcome);
    g_free(outcome->summary);
    outcome->summary = g_strdup_printf("%s at iteration %" PRIu64 ": res64 = %s, old64 = %s",
                                       qn_gfn_name(number).text, done, res64.text, old64.text);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const QnGfnParams *params = qn_gfn_params(ctx);
    QnState state;
    if (!qn_state_split(saved, params->ring.modulus, 1, 1, &state, error))
        return FALSE;
    if (params->iterations) {
        report_pause(ctx, &state, done, outcome);
    } else if (params->mode == QN_GFN_TEST) {
        qn_gfn_report_test(ctx, state.residues, json_object(), state.number, outcome);
        return !params->has_old_form ||
               qn_gfn_report_in_old_form(ctx, state.residues, outcome, error);
    } else {
        g_auto(QnGfnState) gfn_state = {0};
        qn_gfn_state_add(&gfn_state,
                         g_bytes_new_static(state.residues, qn_value_size(qn_gfn_number(ctx))));
        *outcome =
            (QnOutcome){.next = &qn_gfn_middles_phase, .output = qn_gfn_state_seal(&gfn_state)};
    }
    return TRUE;
}

const QnPhase qn_gfn_test_phase = {
    .name = "test",
    .unit = "iteration",
    .plan = plan,
    .open = open_test,
    .adopt = adopt,
    .load = load,
    .step = step,
    .slack = qn_engine_slack,
    .check = check,
    .save = qn_power_save,
    .witness = qn_engine_witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = close_test,
    .finish = finish,
};

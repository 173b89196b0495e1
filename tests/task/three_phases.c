#include "task/three_phases.h"

#include "base/error.h"
#include "base/files.h"

static const QnSource ADDING = {
    "adding.cl", "KERNEL_OF(1) void add(global ulong *total, uint first, uint step,\n"
                 "                      uint count)\n"
                 "{\n"
                 "    for (uint i = 0; i < count; i++)\n"
                 "        *total += first + i * step;\n"
                 "}\n"};

static const QnPhase SUM, DIGITS, PRODUCT;

typedef struct {
    QnPhaseContext *ctx;
    QnKernel *kernel;
    QnBuffer *buffer;
    gboolean wants_reopening;
    uint64_t done;
    uint64_t total; /* As last read; on the host, the bits copied so far. */
} State;

static uint64_t number_in(GBytes *bytes)
{
    uint64_t number = 0;
    if (bytes)
        memcpy(&number, g_bytes_get_data(bytes, NULL), sizeof number);
    return number;
}

static uint64_t n_of(const QnPhaseContext *ctx)
{
    return *(const uint32_t *)ctx->job->params;
}

static void close_state(void *data)
{
    State *state = data;
    qn_buffer_free(state->buffer);
    qn_kernel_free(state->kernel);
    g_free(state);
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    State *state = g_new0(State, 1);
    state->ctx = ctx;
    if (!ctx->stream)
        return state;
    const QnProgram program = {(const QnSource *const[]){&ADDING, NULL}, "", 0};
    state->kernel = qn_kernel_new(qn_stream_device(ctx->stream), &program, "add", 1, error);
    state->buffer = state->kernel ? qn_buffer_new(ctx->stream, sizeof state->total, error) : NULL;
    if (!state->buffer)
        g_clear_pointer(&state, close_state);
    return state;
}

static gboolean upload(State *state, GError **error)
{
    return !state->buffer ||
           qn_buffer_write(state->buffer, 0, &state->total, sizeof state->total, error);
}

static gboolean download(State *state, GError **error)
{
    return !state->buffer ||
           qn_buffer_read(state->buffer, 0, &state->total, sizeof state->total, error);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    state->done = done;
    state->total = number_in(saved);
    return upload(state, error);
}

static GBytes *save(void *data)
{
    return g_bytes_new(&((State *)data)->total, sizeof(uint64_t));
}

static gboolean damage(void *data, GError **error)
{
    State *state = data;
    if (!download(state, error))
        return FALSE;
    state->total = state->buffer ? state->total + 1 : state->total & ~UINT64_C(1);
    return upload(state, error);
}

static gboolean expect(State *state, uint64_t total, GError **error)
{
    return download(state, error) &&
           (state->total == total || qn_fail(error, QN_ERROR_CHECK, "the total is wrong"));
}

/* The two device phases */

static gboolean plan_adding(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    (void)error;
    *plan =
        (QnPlan){.units = n_of(ctx), .least_vram = ctx->input ? 2048 : 1024, .useful_vram = 4096};
    return TRUE;
}

static gboolean step_adding(void *data, const QnStep *step, GError **error)
{
    State *state = data;
    g_assert_false(state->wants_reopening);
    const uint64_t first = state->ctx->input ? number_in(state->ctx->input) : state->done + 1;
    const QnArg args[] = {QN_BUFFER(state->buffer), QN_NUMBER((uint32_t)first),
                          QN_NUMBER(!state->ctx->input), QN_NUMBER((uint32_t)step->units)};
    state->done += step->units;
    return qn_stream_launch(state->ctx->stream, state->kernel, 1, args, G_N_ELEMENTS(args), error);
}

static gboolean check_adding(void *data, QnChecked *checked, GError **error)
{
    State *state = data;
    checked->reopen = state->wants_reopening = state->done == 50;
    GBytes *input = state->ctx->input;
    return expect(
        state, input ? number_in(input) * state->done : state->done * (state->done + 1) / 2, error);
}

static gboolean finish_sum(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                           GError **error)
{
    (void)ctx, (void)done, (void)error;
    outcome->next = number_in(saved) % 2 ? &DIGITS : &PRODUCT;
    outcome->output = g_bytes_ref(saved);
    return TRUE;
}

static gboolean finish_product(QnPhaseContext *ctx, GBytes *saved, uint64_t done,
                               QnOutcome *outcome, GError **error)
{
    (void)error;
    if (done == NEVER_RIGHT) {
        *outcome = (QnOutcome){.next = &SUM, .goes_back = TRUE};
        return TRUE;
    }
    g_autofree char *path = qn_side_file(ctx, "digits");
    g_autoptr(GBytes) digits = qn_file_read(path, sizeof(uint64_t), NULL);
    outcome->result = qn_json_pack("{sI sI}", "product", (json_int_t)number_in(saved), "digits",
                                   (json_int_t)number_in(digits));
    outcome->summary = g_strdup("three phases done");
    return TRUE;
}

/* The host phase */

static gboolean plan_digits(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    (void)ctx, (void)error;
    plan->units = 64;
    return TRUE;
}

static gboolean step_digits(void *data, const QnStep *step, GError **error)
{
    (void)error;
    State *state = data;
    g_assert_null(state->ctx->stream);
    for (uint64_t i = 0; i < step->units; i++)
        state->total |= number_in(state->ctx->input) & UINT64_C(1) << state->done++;
    return TRUE;
}

static gboolean check_digits(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    return expect(state, number_in(state->ctx->input) & UINT64_MAX >> (64 - state->done), error);
}

static gboolean finish_digits(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                              GError **error)
{
    (void)done;
    g_autofree char *path = qn_side_file(ctx, "digits");
    outcome->next = &PRODUCT;
    outcome->output = g_bytes_ref(ctx->input);
    return qn_file_replace(ctx->rt, path, saved, error);
}

#define COMMON                                                                                     \
    .open = open_state, .load = load, .save = save, .damage = damage, .close = close_state

static const QnPhase SUM = {
    "sum", "term", plan_adding, .step = step_adding, .check = check_adding, .finish = finish_sum,
    COMMON};
static const QnPhase DIGITS = {"digits",
                               "bit",
                               plan_digits,
                               .step = step_digits,
                               .check = check_digits,
                               .finish = finish_digits,
                               COMMON};
static const QnPhase PRODUCT = {"product",
                                "term",
                                plan_adding,
                                .step = step_adding,
                                .check = check_adding,
                                .finish = finish_product,
                                COMMON};

static const QnWorkload WORKLOAD = {
    .name = "three",
    .free_params = g_free,
    .phases = (const QnPhase *const[]){&SUM, &DIGITS, &PRODUCT, NULL},
};

QnJob *three_phases_job(uint32_t n)
{
    return qn_job_new(&WORKLOAD, "three", qn_json_pack("{si}", "n", n), g_memdup2(&n, sizeof n));
}

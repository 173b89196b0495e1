/* Part workers on a workload that has nothing of pairs. Its two phases spell out a letter for each
 * unit, so a part that is lost, doubled or merged out of order shows. */
#include "base/sealed.h"
#include "run/part_workers.h"
#include "support/support.h"
#include "task/loop.h"
#include "task/part_worker.h"

enum {
    UNITS = 3000,
};

typedef struct {
    QnPhaseContext *ctx;
    GString *letters;
    uint64_t done;
} State;

static const QnPhase LOWER, UPPER;

static char letter(const QnPhaseContext *ctx, uint64_t unit)
{
    if (ctx->input)
        return g_ascii_toupper(((const char *)g_bytes_get_data(ctx->input, NULL))[unit]);
    return (char)('a' + unit * unit / 7 % 26);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *plan, GError **error)
{
    (void)ctx, (void)error;
    plan->units = UNITS;
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    (void)error;
    return g_memdup2(&(State){ctx, g_string_new(NULL), 0}, sizeof(State));
}

static void close_state(void *state)
{
    g_string_free(((State *)state)->letters, TRUE);
    g_free(state);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    (void)error;
    State *state = data;
    g_string_truncate(state->letters, 0);
    if (saved)
        g_string_append_len(state->letters, g_bytes_get_data(saved, NULL),
                            (gssize)g_bytes_get_size(saved));
    state->done = done;
    return TRUE;
}

static gboolean split(void *state, uint64_t first, uint64_t end, GError **error)
{
    g_assert_true(first < end && end <= UNITS);
    return load(state, NULL, first, error);
}

/* Of uneven length, so that parts come back out of order. The job's parameter is where to stop. */
static gboolean step(void *data, const QnStep *step, GError **error)
{
    (void)error;
    State *state = data;
    const json_t *delays = state->ctx->job->labels; /* By phase, before its first unit. */
    const json_t *delay = json_object_get(delays, state->ctx->input ? "upper" : "lower");
    g_usleep(state->done == 0 ? (gulong)json_integer_value(delay) : 0);
    g_usleep((gulong)g_random_int_range(0, 2000));
    for (uint64_t i = 0; i < step->units; i++) {
        g_string_append_c(state->letters, letter(state->ctx, state->done++));
        if (state->done == *(const uint64_t *)state->ctx->job->params)
            qn_stop_request(state->ctx->rt);
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    (void)checked;
    return !strchr(((State *)state)->letters->str, '?') || qn_fail(error, QN_ERROR_CHECK, "a blot");
}

static gboolean damage(void *state, GError **error)
{
    (void)error;
    ((State *)state)->letters->str[0] = '?';
    return TRUE;
}

static GBytes *save(void *state)
{
    return g_bytes_new(((State *)state)->letters->str, ((State *)state)->letters->len);
}

static GBytes *merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    (void)ctx, (void)error;
    GByteArray *both = g_bytes_unref_to_array(g_bytes_ref(earlier));
    g_byte_array_append(both, g_bytes_get_data(later, NULL), (guint)g_bytes_get_size(later));
    return g_byte_array_free_to_bytes(both);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)error;
    g_assert_cmpuint(g_bytes_get_size(saved), ==, done);
    if (ctx->input)
        *outcome = (QnOutcome){.result = json_object(),
                               .summary = g_strndup(g_bytes_get_data(saved, NULL), done)};
    else
        *outcome = (QnOutcome){.next = &UPPER, .output = g_bytes_ref(saved)};
    return TRUE;
}

#define PHASE(called)                                                                              \
    {                                                                                              \
        .name = (called), .unit = "letter", .plan = plan, .open = open_state, .load = load,        \
        .step = step, .check = check, .save = save, .damage = damage, .close = close_state,        \
        .finish = finish, .split = split, .merge = merge                                           \
    }
static const QnPhase LOWER = PHASE("lower");
static const QnPhase UPPER = PHASE("upper");

static const QnWorkload WORKLOAD = {
    .name = "spell",
    .free_params = g_free,
    .phases = (const QnPhase *const[]){&LOWER, &UPPER, NULL},
};

static QnJob *new_job(int version, uint64_t stop_at)
{
    return qn_job_new(&WORKLOAD, "spell", qn_json_pack("{si}", "version", version),
                      g_memdup2(&stop_at, sizeof stop_at));
}

static void ignore(void *end, GBytes *message)
{
    (void)end, (void)message;
}

static GBytes *say_nothing(void *end)
{
    (void)end;
    return NULL;
}

static GBytes *babble(void *end)
{
    (void)end;
    return g_bytes_new_static("quern message 1\n{}\nnonsense", 27);
}

/* A letter for each worker: 'w' works, 'l' starts late, 'f' has foreign inputs, 's' is silent and
 * 'b' babbles. */
static void spell(Rig *rig, const char *dir, const char *workers, uint64_t stop_at,
                  QnReport *report, GError **error)
{
    g_autoptr(QnFolder) folder = qn_folder_new(&rig->rt, dir, NULL, NULL);
    g_autoptr(QnJob) job = new_job(1, stop_at);
    g_autoptr(QnJob) foreign = new_job(2, 0);
    g_autoptr(QnJob) late = new_job(1, 0);
    json_object_set_new(late->labels, "lower", json_integer(700000));
    json_object_set_new(job->labels, "upper", json_integer(strchr(workers, 'l') ? 400000 : 0));
    g_autoptr(QnPartWorkers) part_workers = qn_part_workers_new();
    const QnRunOptions run_options = {.checkpoint_s = 0.02,
                                      .slice_s = 0.05,
                                      .stall_timeout_s = strpbrk(workers, "sl") ? 0.25 : 100,
                                      .part_workers = *workers ? part_workers->links : NULL};
    for (const char *kind = workers; *kind; kind++) {
        if (*kind == 's' || *kind == 'b')
            qn_part_workers_add_link(
                part_workers,
                (QnLink){ignore, *kind == 's' ? say_nothing : babble, NULL, "the stranger"});
        else
            g_assert_true(qn_part_workers_add_thread(part_workers, "a thread",
                                                     *kind == 'w'   ? job
                                                     : *kind == 'l' ? late
                                                                    : foreign,
                                                     rig->device, &run_options, NULL));
    }
    qn_task_run(folder, job, rig->device, &run_options, report, error);
}

static void assert_spelt(Rig *rig, const char *dir, const char *workers, json_int_t rollbacks)
{
    g_auto(QnReport) report = {0};
    g_autoptr(GError) error = NULL;
    spell(rig, dir, workers, 0, &report, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(strlen(report.summary), ==, UNITS);
    for (uint64_t unit = 0; unit < UNITS; unit++)
        g_assert_cmpint(report.summary[unit], ==, 'A' + unit * unit / 7 % 26);
    g_assert_cmpint(json_integer_value(json_object_get(report.usage, "rollbacks")), ==, rollbacks);
    for (size_t i = 0; workers[i]; i++) {
        const json_t *worker = json_array_get(json_object_get(report.usage, "workers"), i);
        const gboolean worked = json_integer_value(json_object_get(worker, "units")) > 0;
        g_assert_true(workers[i] == 'l' || worked == (workers[i] == 'w'));
    }
}

static void test_part_workers(void)
{
    static const char *const crews[][2] = {
        {"w", "checked by the workers"},
        {"wwwww", "checked by the workers"},
        {"fww", "going on without a thread: its input files"},
        {"wwb", "going on without the stranger: a message from"},
        {"wws", "the stranger is late, so its part goes to another"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(crews); i++) {
        g_autoptr(Rig) rig = rig_new();
        g_autoptr(Scratch) dir = scratch_new();
        assert_spelt(rig, dir, crews[i][0], 0);
        assert_contains(rig->log->str, crews[i][1]);
    }
}

/* Its answer comes after its part was done by another, and must not count again. */
static void test_late_answer(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(Scratch) dir = scratch_new();
    assert_spelt(rig, dir, "lw", 0);
    assert_contains(rig->log->str, "is late");
}

static void test_resume(void)
{
    static const char *const crews[][2] = {{"w", ""}, {"", "www"}, {"w", "ww"}};
    for (size_t i = 0; i < G_N_ELEMENTS(crews); i++) {
        g_autoptr(Rig) rig = rig_new();
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(GError) error = NULL;
        spell(rig, dir, crews[i][0], UNITS / 2, &(QnReport){0}, &error);
        assert_error_code(error, QN_ERROR_STOPPED);
        rig->rt.stop_wanted_us = 0;
        assert_spelt(rig, dir, crews[i][1], 0);
        assert_contains(rig->log->str, "resuming from letter");
    }
}

static void test_faults(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GError) error = NULL;
    g_assert_true(qn_faults_parse(&rig->rt.faults, "corrupt:1000", NULL));
    assert_spelt(rig, dir, "www", 1);

    g_autoptr(Scratch) other = scratch_new();
    g_assert_true(qn_faults_parse(&rig->rt.faults, "corrupt:always", NULL));
    spell(rig, other, "ww", 0, &(QnReport){0}, &error);
    assert_error_code(error, QN_ERROR_CHECK);
    assert_contains(error->message, "failed 3 times in a row");

    g_clear_error(&error);
    spell(rig, other, "s", 0, &(QnReport){0}, &error);
    assert_error_code(error, QN_ERROR_HUNG);
    assert_contains(error->message, "the stranger has not answered");
}

typedef struct {
    const char *message; /* Its header. A dismissal follows it. */
    GBytes *heard;
} Script;

static void note(void *end, GBytes *message)
{
    Script *script = end;
    g_bytes_unref(script->heard);
    script->heard = g_bytes_ref(message);
}

static GBytes *recite(void *end)
{
    Script *script = end;
    g_autoptr(json_t) header = json_loads(script->message, 0, NULL);
    script->message = "{}";
    return qn_seal(&(QnSealFormat){"message", 1}, header, NULL, 0);
}

static void test_senseless_messages(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(QnJob) job = new_job(1, 0);
    Script script = {"{\"job\": \"spell\", \"inputs\": {\"version\": 1}, \"phase\": \"lower\", "
                     "\"first\": 0, \"end\": 3001}",
                     NULL};
    const QnLink link = {note, recite, &script, "the stranger"};
    QnRunOptions run_options = {.checkpoint_s = 1, .slice_s = 0.05, .stall_timeout_s = 100};
    qn_part_worker_serve(&link, job, rig->device, &run_options);
    assert_contains(g_bytes_get_data(script.heard, NULL), "work that the job does not have");

    script.message = "{\"error\": \"no\", \"code\": 99}";
    g_autoptr(GArray) part_workers = g_array_new(FALSE, FALSE, sizeof link);
    run_options.part_workers = g_array_append_vals(part_workers, &link, 1);
    g_autoptr(QnFolder) folder = qn_folder_new(&rig->rt, dir, NULL, NULL);
    g_autoptr(GError) error = NULL;
    qn_task_run(folder, job, rig->device, &run_options, &(QnReport){0}, &error);
    assert_error_code(error, QN_ERROR_DAMAGED);
    g_bytes_unref(script.heard);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/part-workers/crews", test_part_workers);
    g_test_add_func("/part-workers/late-answer", test_late_answer);
    g_test_add_func("/part-workers/resume", test_resume);
    g_test_add_func("/part-workers/faults", test_faults);
    g_test_add_func("/part-workers/senseless-messages", test_senseless_messages);
    return g_test_run();
}

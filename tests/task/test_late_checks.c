/* The loop with a phase whose check has its verdict only some steps later. The phase counts. */
#include "support/support.h"
#include "task/loop.h"

enum {
    UNITS = 40,
    LAG = 3,
};

/* A job's parameters, if it has any. */
typedef struct {
    uint64_t at;       /* A stop is asked for as the check of this step ends. */
    gboolean was_seen; /* By a later check, which could then save all work. */
} LateStop;

typedef struct {
    QnRuntime *rt;
    LateStop *stop;
    uint64_t done, count;
    uint64_t asked_done, asked_count; /* Of the check under way, if the first is not 0. */
} Counter;

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)ctx, (void)error;
    out->units = UNITS;
    return TRUE;
}

static void *open_counter(QnPhaseContext *ctx, GError **error)
{
    (void)error;
    return g_memdup2(&(Counter){.rt = ctx->rt, .stop = ctx->job->params}, sizeof(Counter));
}

static uint64_t count_in(GBytes *saved)
{
    uint64_t count = 0;
    if (saved)
        memcpy(&count, g_bytes_get_data(saved, NULL), sizeof count);
    return count;
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    (void)error;
    Counter *counter = state;
    counter->done = counter->count = count_in(saved);
    g_assert_cmpuint(counter->count, ==, done);
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    (void)error;
    Counter *counter = state;
    counter->done += request->units;
    counter->count += request->units;
    return TRUE;
}

static gboolean check_is_over(void *state)
{
    const Counter *counter = state;
    return counter->asked_done && counter->done >= counter->asked_done + LAG;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Counter *counter = state;
    const gboolean awaited = checked->is_last && !qn_stop_wanted(counter->rt);
    if (awaited || !counter->asked_done) {
        counter->asked_done = counter->done;
        counter->asked_count = counter->count;
    }
    checked->is_pending = !awaited && !check_is_over(counter);
    checked->behind = counter->done - counter->asked_done;
    if (counter->stop) {
        counter->stop->was_seen |= qn_stop_wanted(counter->rt);
        if (counter->done == counter->stop->at)
            qn_stop_request(counter->rt);
    }
    return checked->is_pending || counter->asked_count == counter->asked_done ||
           qn_fail(error, QN_ERROR_CHECK, "it has miscounted");
}

static GBytes *save(void *state)
{
    Counter *counter = state;
    counter->asked_done = 0;
    return g_bytes_new(&counter->asked_count, sizeof counter->asked_count);
}

static gboolean damage(void *state, GError **error)
{
    (void)error;
    ((Counter *)state)->count++;
    return TRUE;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)ctx, (void)done, (void)error;
    outcome->result = json_integer((json_int_t)count_in(saved));
    return TRUE;
}

static const QnPhase PHASE = {
    .name = "count",
    .unit = "step",
    .plan = plan,
    .open = open_counter,
    .load = load,
    .step = step,
    .check = check,
    .check_is_over = check_is_over,
    .save = save,
    .damage = damage,
    .close = g_free,
    .finish = finish,
};

static const QnWorkload WORKLOAD = {.free_params = g_free,
                                    .phases = (const QnPhase *const[]){&PHASE, NULL}};

typedef struct {
    QnRuntime *rt;
    uint64_t at;
} Stop;

static void stop_at(void *user, const QnProgress *progress)
{
    const Stop *stop = user;
    if (progress->done == stop->at)
        qn_stop_request(stop->rt);
}

/* Each step is of one unit, and a check is due after each. */
static gboolean run(Rig *rig, const char *dir, uint64_t stop, GError **error)
{
    g_autoptr(QnFolder) folder = qn_folder_new(&rig->rt, dir, NULL, NULL);
    g_autoptr(QnJob) job = qn_job_new(&WORKLOAD, "late", json_object(), NULL);
    g_auto(QnReport) report = {0};
    const QnRunOptions run_options = {.progress = stop_at, .user = &(Stop){&rig->rt, stop}};
    rig->rt.stop_wanted_us = 0;
    if (!qn_task_run(folder, job, rig->device, &run_options, &report, error))
        return FALSE;
    g_assert_cmpint(json_integer_value(report.result), ==, UNITS);
    return TRUE;
}

/* At the last step too, where an older state must not be taken for the end. */
static void test_stop_at_each_step(void)
{
    g_autoptr(Rig) rig = rig_new();
    for (uint64_t stop = 1; stop <= UNITS; stop++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(GError) error = NULL;
        g_assert_false(run(rig, dir, stop, &error));
        assert_error_code(error, QN_ERROR_STOPPED);
        g_assert_cmpint(file_exists(dir, "checkpoints/late.ckpt"), ==, stop > LAG);
        g_assert_true(run(rig, dir, 0, NULL));
    }
}

static void test_stop_between_checks(void)
{
    g_autoptr(Rig) rig = rig_new();
    for (uint64_t at = 1; at < UNITS - 1; at++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(QnFolder) folder = qn_folder_new(&rig->rt, dir, NULL, NULL);
        LateStop *stop = g_memdup2(&(LateStop){at, FALSE}, sizeof *stop);
        g_autoptr(QnJob) job = qn_job_new(&WORKLOAD, "late", json_object(), stop);
        g_auto(QnReport) report = {0};
        g_autoptr(GError) error = NULL;
        rig->rt.stop_wanted_us = 0;
        g_assert_false(qn_task_run(folder, job, rig->device, &(QnRunOptions){0}, &report, &error));
        assert_error_code(error, QN_ERROR_STOPPED);
        g_assert_true(stop->was_seen);
    }
}

static void test_error_at_each_step(void)
{
    g_autoptr(Rig) rig = rig_new();
    for (uint64_t at = 1; at <= UNITS; at++) {
        g_autoptr(Scratch) dir = scratch_new();
        rig->rt.faults = (QnFaults){.at[QN_FAULT_CORRUPT] = at};
        g_assert_true(run(rig, dir, 0, NULL));
    }
    /* A check that has only begun does not end a row of failures. */
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GError) error = NULL;
    rig->rt.faults = (QnFaults){.always[QN_FAULT_CORRUPT] = TRUE};
    g_assert_false(run(rig, dir, 0, &error));
    assert_contains(error->message, "3 times in a row");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/late-checks/stop-at-each-step", test_stop_at_each_step);
    g_test_add_func("/late-checks/stop-between-checks", test_stop_between_checks);
    g_test_add_func("/late-checks/error-at-each-step", test_error_at_each_step);
    return g_test_run();
}

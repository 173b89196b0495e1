/* The loop, on a workload of three phases. */
#include "run/journal.h"
#include "support/support.h"
#include "task/pace.h"
#include "task/three_phases.h"

enum {
    ODD_SUM = 101,  /* 5151 */
    EVEN_SUM = 100, /* 5050 */
};

typedef struct {
    Rig *rig;
    Scratch *dir;
    QnFolder *folder;
    QnRunOptions run_options;
    GString *phases; /* Each that has been stepped in, once in a row. */
    unsigned steps, stop_after;
    const char *damage_in; /* A phase in which to provoke one fault. */
} Fixture;

static void on_progress(void *user, const QnProgress *progress)
{
    Fixture *f = user;
    g_assert_cmpuint(progress->done, <=, progress->total);
    if (!g_str_has_suffix(f->phases->str, progress->phase))
        g_string_append_printf(f->phases, " %s", progress->phase);
    if (progress->checking)
        return;
    if (++f->steps == f->stop_after)
        qn_stop_request(&f->rig->rt);
    if (g_strcmp0(f->damage_in, progress->phase) == 0 && progress->done > 20) {
        f->rig->rt.faults.at[QN_FAULT_CORRUPT] = progress->done;
        f->damage_in = NULL;
    }
}

static void set_up(Fixture *f, const void *unused)
{
    (void)unused;
    f->rig = rig_new();
    g_clear_pointer(&f->rig->stream, qn_stream_free); /* The loop may reset the device. */
    f->dir = scratch_new();
    f->folder = qn_folder_new(&f->rig->rt, f->dir, NULL, NULL);
    f->phases = g_string_new(NULL);
    f->run_options =
        (QnRunOptions){on_progress, f, .checkpoint_s = 300, .slice_s = 0.05, .stall_timeout_s = 60};
}

static void tear_down(Fixture *f, const void *unused)
{
    (void)unused;
    g_string_free(f->phases, TRUE);
    qn_folder_free(f->folder);
    scratch_free(f->dir);
    rig_free(f->rig);
}

/* Returns the rollbacks of a job that has ended in the right result, or -1. */
static json_int_t run(Fixture *f, uint32_t n, GError **error)
{
    g_autoptr(QnJob) job = three_phases_job(n);
    g_auto(QnReport) report = {0};
    f->steps = 0;
    f->rig->rt.stop_wanted_us = 0;
    if (!qn_task_run(f->folder, job, f->rig->device, &f->run_options, &report, error))
        return -1;
    g_assert_true(
        qn_journal_commit(f->folder, job->id, &report, job->labels, &(QnWorkOrigin){0}, NULL));
    assert_file(f->dir, "results.txt",
                n == ODD_SUM ? "{\"product\": 520251, \"digits\": 5151}\n"
                             : "{\"product\": 505000, \"digits\": 0}\n");
    remove_file(f->dir, "results.txt");
    g_assert_false(file_exists(f->dir, "checkpoints/three.ckpt") ||
                   file_exists(f->dir, "checkpoints/three.side.digits"));
    return json_integer_value(json_object_get(report.usage, "rollbacks"));
}

static void assert_run_fails(Fixture *f, uint32_t n, QnErrorCode code, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(run(f, n, &error), ==, -1);
    assert_error_code(error, code);
    assert_contains(error->message, text);
    assert_file(f->dir, "results.txt", NULL);
}

static void test_output_picks_the_next_phase(Fixture *f, const void *unused)
{
    (void)unused;
    g_assert_cmpint(run(f, ODD_SUM, NULL), ==, 0);
    g_assert_cmpint(run(f, EVEN_SUM, NULL), ==, 0);
    g_assert_cmpstr(f->phases->str, ==, " sum digits product sum product");
    assert_listing(f->dir, "checkpoints", "");
}

static void test_stop_after_every_step(Fixture *f, const void *unused)
{
    (void)unused;
    f->stop_after = 1;
    unsigned runs = 1;
    for (;; runs++) {
        g_autoptr(GError) error = NULL;
        if (run(f, ODD_SUM, &error) >= 0)
            break;
        assert_error_code(error, QN_ERROR_STOPPED);
        g_autofree char *checkpoint = read_file(f->dir, "checkpoints/three.ckpt", NULL);
        if (g_str_has_suffix(f->phases->str, "product"))
            assert_contains(checkpoint, "\"side_files\": {\"digits\"");
    }
    g_assert_cmpuint(runs, ==,
                     ODD_SUM + 64 + ODD_SUM); /* A first step is one unit; none was lost. */
    g_assert_cmpstr(f->phases->str, ==, " sum digits product");
}

static void test_rollback_in_each_phase(Fixture *f, const void *unused)
{
    (void)unused;
    static const char *const phases[] = {"sum", "digits", "product"};
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        f->rig->rt.faults = (QnFaults){0};
        f->damage_in = phases[i];
        f->run_options.slice_s = 0;
        g_string_truncate(f->phases, 0);
        g_assert_cmpint(run(f, ODD_SUM, NULL), ==, 1);
        g_assert_cmpstr(f->phases->str, ==, " sum digits product");
    }
}

static void fail_every_fifth_step(void *user, const QnProgress *progress)
{
    Fixture *f = user;
    if (!progress->checking && ++f->steps % 5 == 0)
        f->rig->rt.faults = (QnFaults){.at[QN_FAULT_CORRUPT] = progress->done};
}

static void test_only_failures_in_a_row_end_it(Fixture *f, const void *unused)
{
    (void)unused;
    f->run_options =
        (QnRunOptions){fail_every_fifth_step, f, .checkpoint_s = 0, .stall_timeout_s = 60};
    g_assert_cmpint(run(f, EVEN_SUM, NULL), ==, 49); /* 200 good steps, a bad one after every 4. */

    f->run_options.progress = NULL;
    f->rig->rt.faults = (QnFaults){.always[QN_FAULT_CORRUPT] = TRUE};
    assert_run_fails(f, EVEN_SUM, QN_ERROR_CHECK, "3 times in a row");
    f->rig->rt.faults = (QnFaults){0};
    g_assert_cmpint(run(f, EVEN_SUM, NULL), ==, 3);
}

static void test_each_phase_takes_its_own_grant(Fixture *f, const void *unused)
{
    (void)unused;
    f->run_options.max_vram = 1500;
    assert_run_fails(f, ODD_SUM, QN_ERROR_NO_FIT,
                     "needs 2 KiB of device memory, and --vram allows 1.46 KiB");
    g_assert_cmpstr(f->phases->str, ==, " sum digits");
    f->run_options.max_vram = 2048;
    g_assert_cmpint(run(f, ODD_SUM, NULL), ==, 0);
    g_assert_cmpstr(f->phases->str, ==, " sum digits product");
}

static void test_other_inputs_are_foreign(Fixture *f, const void *unused)
{
    (void)unused;
    f->stop_after = 3;
    assert_run_fails(f, ODD_SUM, QN_ERROR_STOPPED, "goes on from the checkpoint");
    f->stop_after = 0;
    g_assert_cmpint(run(f, EVEN_SUM, NULL), ==, 0);
    assert_contains(f->rig->log->str, "with other inputs");
    assert_listing(f->dir, "checkpoints", "three.ckpt.bad");
}

static void test_full_disk(Fixture *f, const void *unused)
{
    (void)unused;
    f->rig->rt.faults.always[QN_FAULT_WRITE] = TRUE;
    f->run_options.checkpoint_s = 0;
    f->stop_after = 5;
    assert_run_fails(f, EVEN_SUM, QN_ERROR_WRITE, "free some disk space");
    g_assert_cmpuint(f->steps, ==, 5); /* Failed checkpoints alone did not end it. */
    assert_contains(f->rig->log->str, "going on without a new checkpoint");
}

static void test_pace(void)
{
    QnPace pace = qn_pace_new(0.05, 300);
    double now_s = 1000;
    qn_pace_resume(&pace, now_s);
    while (!qn_pace_check_is_due(&pace, now_s)) {
        now_s += (double)pace.step_units * 1e-4;
        qn_pace_stepped(&pace, pace.step_units, now_s);
    }
    g_assert_cmpfloat_with_epsilon(now_s, 1010, 0.06);
    g_assert_cmpfloat_with_epsilon((double)pace.step_units, 500, 2);
    g_assert_cmpfloat_with_epsilon(qn_pace_unit_s(&pace), 1e-4, 1e-9);
    qn_pace_passed(&pace);
    g_assert_cmpfloat(pace.check_after_s, ==, 300);
    qn_pace_failed(&pace);
    static const double after_a_failure[] = {10, 20, 40, 80, 160, 300, 300};
    for (size_t i = 0; i < G_N_ELEMENTS(after_a_failure); i++, qn_pace_passed(&pace))
        g_assert_cmpfloat(pace.check_after_s, ==, after_a_failure[i]);
}

static void test_endless_repeats(Fixture *f, const void *unused)
{
    (void)unused;
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(run(f, NEVER_RIGHT, &error), ==, -1);
    assert_error_code(error, QN_ERROR_CHECK);
    g_assert_cmpstr(f->phases->str, ==, " sum product sum product sum product");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(path, test) g_test_add("/loop/" path, Fixture, NULL, set_up, test, tear_down)
    ADD("next-phase", test_output_picks_the_next_phase);
    ADD("stop-after-every-step", test_stop_after_every_step);
    ADD("rollback-in-each-phase", test_rollback_in_each_phase);
    ADD("failures-in-a-row", test_only_failures_in_a_row_end_it);
    ADD("endless-repeats", test_endless_repeats);
    ADD("own-grant", test_each_phase_takes_its_own_grant);
    ADD("other-inputs", test_other_inputs_are_foreign);
    ADD("full-disk", test_full_disk);
    g_test_add_func("/loop/pace", test_pace);
    return g_test_run();
}

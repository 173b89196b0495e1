/* The one path from options to result, with no work folder, and with no device. */
#include <unistd.h>

#include "run/job.h"
#include "support/samples.h"
#include "workloads/workloads.h"

#define NO_DRIVER "OCL_ICD_VENDORS=/nonexistent/ "

static gboolean run_without_folder(const char *name, const char *text, QnReport *report,
                                   GError **error)
{
    const QnWorkload *workload = qn_workload_named(name);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_auto(Args) args = args_of(workload, words);
    g_autoptr(GString) log = g_string_new(NULL);
    QnRuntime rt = {.log = collect_log, .user = log};
    QnRun run = {.rt = &rt, .workload = workload, .args = &args};
    qn_run_options_read(&run.options, &args);
    return qn_run(&run, report, error);
}

static void test_no_folder(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *before = g_get_current_dir();
    write_beam(dir);
    g_assert_cmpint(chdir(dir), ==, 0);
    g_auto(QnReport) report = {0};
    g_autoptr(GError) error = NULL;
    run_without_folder("fold", sample_of("fold")->words, &report, &error);
    g_assert_no_error(error);
    g_assert_cmpfloat(get_number(report.result, "snr"), >, 20);
    g_assert_cmpuint(report.products->len, ==, 1);

    g_assert_false(run_without_folder("prp", "127", &(QnReport){0}, &error));
    assert_contains(error->message, "prp needs a work folder");
    assert_listing(dir, ".", "beam.fil");
    g_assert_cmpint(chdir(before), ==, 0);
}

/* Each gives what it gives with a device, which --device asks for. */
static void test_no_device(void)
{
    g_autoptr(Scratch) dir = sample_folder();
    write_file(dir, "a.par", "F0 205.4321\nPEPOCH 56000\n", -1);
    const char *const jobs[] = {"fold beam.fil --dm 100 --period 0.25",
                                "gamma a.fits --weights W --par a.par"};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        g_autoptr(Quern) with = quern_run(dir, "%s --device cpu", jobs[i]);
        g_autoptr(Quern) without = quern_run(dir, NO_DRIVER "%s", jobs[i]);
        assert_status(with, 0);
        assert_status(without, 0);
        g_assert_cmpstr(without->out, ==, with->out);
        quern_fails(3, "no OpenCL platform", dir, NO_DRIVER "%s --device cpu", jobs[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job/no-folder", test_no_folder);
    g_test_add_func("/job/no-device", test_no_device);
    return g_test_run();
}

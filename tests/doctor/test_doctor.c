/* `quern doctor` on hosts that variables alone can break. test_hosts.sh has the others. */
#include <signal.h>

#include "support/queues.h"

#define WITH_MOCK "OCL_ICD_VENDORS=vendors/ OCL_ICD_FILENAMES= doctor --json"

static Scratch *with_mock(void)
{
    Scratch *dir = scratch_new();
    add_mock_card(dir);
    return dir;
}

static void add_pocl(const char *dir)
{
    g_autofree char *pocl = read_file("/etc/OpenCL/vendors", "pocl.icd", NULL);
    write_file(dir, "vendors/pocl.icd", pocl, -1);
}

static gboolean has_passed(const Quern *quern, const char *check)
{
    g_autofree char *start = g_strdup_printf("{\"check\": \"%s\", \"status\": \"ok\"", check);
    return strstr(quern->out, start) != NULL;
}

static void test_healthy(void)
{
    static const char *const checks[] = {
        "loader", "driver",  "tmp",   "cache",      "rlimits",    "cgroup", "context",
        "queue",  "compile", "run",   "read-back",  "allocation", "prp",    "ll",
        "pm1",    "gfn",     "pairs", "dedisperse", "bursts",     "ffa",    "fourier"};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern =
        quern_run(dir, "QUERN_CACHE_DIR=%s/cache doctor --json --vram 32M", dir);
    assert_findings(quern, "");
    assert_contains(quern->out, "32 MiB of its");
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        g_assert_true(has_passed(quern, checks[i]));
    assert_listing(dir, ".", "");
}

static void test_broken_drivers(void)
{
    static const char *const cases[][3] = {
        {"crash", "driver failed",
         "signal 6 (Aborted), after printing \"mock driver: out of luck\""},
        {"hang", "driver failed", "it hangs: no answer in 2 s"},
        {"none", "driver failed", "-1001"},
        {"empty", "driver failed", "it offers no device"},
        {"gpu", "context failed", "clCreateContext failed with OpenCL error -2"},
        {"stuck", "context failed", "Mock card: it hangs"},
        {"rocm", "queue failed", "clCreateCommandQueue failed with OpenCL error -6"},
    };
    g_autoptr(Scratch) dir = with_mock();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const gboolean hangs = strstr(cases[i][2], "hangs") != NULL;
        g_autoptr(Quern) quern = quern_run(dir, "MOCK_DRIVER=%s " WITH_MOCK " --timeout %d",
                                           cases[i][0], hangs ? 2 : 60);
        assert_contains(qn_json_get_text(assert_findings(quern, cases[i][1]), "detail"),
                        cases[i][2]);
    }
    assert_no_process_is_left();
    /* It takes every other program down, but the other driver is still examined. */
    add_pocl(dir);
    g_autoptr(Quern) quern = quern_run(dir, "MOCK_DRIVER=crash " WITH_MOCK);
    assert_contains(qn_json_get_text(assert_findings(quern, "driver failed"), "fix"),
                    "mock.icd.off");
    g_assert_true(has_passed(quern, "pairs"));
}

static void test_stop(void)
{
    g_autoptr(Scratch) dir = with_mock();
    g_autoptr(Quern) quern = quern_start(dir, "MOCK_DRIVER=stuck " WITH_MOCK " --timeout 600");
    quern_await(quern, "trying Mock card");
    kill(quern->pid, SIGTERM);
    assert_status(quern_wait(quern), 128 + SIGTERM);
    assert_no_process_is_left();
}

static void test_icd_files(void)
{
    static const char *const cases[][3] = {
        {NULL, "icd failed", "is installed but not registered"},
        {"libnone.so.1\n", "library failed", "libnone.so.1: cannot open shared object file"},
        {"libz.so.1\n", "library failed", "no OpenCL driver"},
        {"libpocl.so.2\r\n", "icd failed", "libpocl.so.2\\r\\n"},
        {"\n", "icd failed", "names no library"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, cases[i][0] ? "vendors/a.icd" : "vendors/README",
                   cases[i][0] ? cases[i][0] : "", -1);
        g_autoptr(Quern) quern = quern_run(dir, WITH_MOCK);
        assert_contains(qn_json_get_text(assert_findings(quern, cases[i][1]), "detail"),
                        cases[i][2]);
        g_autoptr(Quern) other =
            quern_run(dir, "OCL_ICD_VENDORS=vendors/ OCL_ICD_FILENAMES= prp 127");
        assert_contains(other->err, "`quern doctor`");
    }
}

static void test_variables(void)
{
    static const char *const cases[][3] = {
        {"POCL_DEVICES=none", "variable failed", "POCL_DEVICES='none'"},
        {"POCL_CACHE_DIR= XDG_CACHE_HOME= HOME=/dev/null", "cache failed", "The effect: libpocl"},
        {"QUERN_INJECT=device:always", "driver failed", "-1001"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "%s doctor --json", cases[i][0]);
        assert_contains(qn_json_get_text(assert_findings(quern, cases[i][1]), "detail"),
                        cases[i][2]);
    }
}

static void test_order(void)
{
    g_autoptr(Scratch) dir = with_mock();
    add_pocl(dir);
    g_autofree char *pocl = read_file(dir, "vendors/pocl.icd", NULL);
    g_autoptr(Quern) quern = quern_run(
        dir,
        "MOCK_DRIVER=gpu OCL_ICD_VENDORS=vendors/ OCL_ICD_FILENAMES=%s doctor --json --device cpu",
        g_strchomp(pocl));
    assert_findings(quern, "order warning");
}

static void test_full_card(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) hog =
        quern_start(dir, ONE_DEVICE
                    "cap 955M -- sh -c 'echo ready >&2; until test -e go; do sleep 0.02; done'");
    quern_await(hog, "ready");
    g_autoptr(Quern) quern = quern_run(dir, ONE_DEVICE "doctor --json");
    assert_contains(qn_json_get_text(assert_findings(quern, "grant warning"), "detail"),
                    "held by sh");
    write_file(dir, "go", "", -1);
    quern_wait(hog);
}

static void test_compare(void)
{
    g_autoptr(Scratch) dir = with_mock();
    g_autoptr(Quern) service =
        quern_run(dir, "MOCK_DRIVER=rocm TMPDIR=/dev/null " WITH_MOCK " --save service.json");
    assert_contains(qn_json_get_text(assert_findings(service, "tmp failed"), "detail"), "error -6");
    g_autoptr(Quern) shell =
        quern_run(dir, "MOCK_DRIVER=rocm " WITH_MOCK " --compare service.json");
    g_autoptr(GString) facts = g_string_new(NULL);
    const json_t *differences = json_object_get(shell->json, "differences");
    for (size_t i = 0; i < json_array_size(differences); i++)
        g_string_append_printf(facts, "%s; ",
                               qn_json_get_text(json_array_get(differences, i), "fact"));
    g_assert_cmpstr(facts->str, ==, "tmp; check queue; TMPDIR; check tmp; ");
    quern_fails(2, "is not what", dir, "doctor --compare vendors/mock.icd");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("TMPDIR");
    adopt_orphans();
    g_test_add_func("/doctor/healthy", test_healthy);
    g_test_add_func("/doctor/broken-drivers", test_broken_drivers);
    g_test_add_func("/doctor/stop", test_stop);
    g_test_add_func("/doctor/icd-files", test_icd_files);
    g_test_add_func("/doctor/variables", test_variables);
    g_test_add_func("/doctor/order", test_order);
    g_test_add_func("/doctor/full-card", test_full_card);
    g_test_add_func("/doctor/compare", test_compare);
    return g_test_run();
}

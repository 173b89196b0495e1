/* The command line's contract: options, exit statuses and JSON. */
#include "support/program.h"

static void assert_failure(const char *dir, const char *words, int status, const char *text)
{
    g_test_message("%s", words);
    quern_fails(status, text, dir, "%s", words);
    g_autoptr(Quern) json = quern_run(dir, "%s --json", words);
    assert_status(json, status);
    assert_contains(qn_json_get_text(json->json, "error"), text);
    g_assert_cmpint(get_int(json->json, "status"), ==, status);
}

static void test_bad_usage(void)
{
    static const char *const cases[][2] = {
        {"--quiet", "name a command"},
        {"prb 127", "'prb' is not a command"},
        {"prp", "one exponent"},
        {"prp 127 521", "one exponent"},
        {"prp 1257789", "1257789 is divisible by 3"},
        {"prp 4296225083", "4296225083 is out of range"},
        {"prp 1e6", "'1e6' is not a whole number"},
        {"prp -7", "'-7' is not an option"},
        {"prp 127 --iters 128", "--iters: 128 is out of range"},
        {"prp 127 --iters", "--iters needs a value"},
        {"prp 127 --iter 5", "'--iter' is not an option"},
        {"prp 127 --quiet=yes", "--quiet takes no value"},
        {"prp 127 --vram 4096", "--vram: '4096' is not a size"},
        {"prp 127 --vram 1048577T", "a size may be up to 2^60 bytes"},
        {"prp 127 --fft lots", "--fft: 'lots'"},
        {"prp 86243 --fft 8.8x4:1:4.2:split", "too few"},
        {"prp 127 --checkpoint-every 601", "--checkpoint-every"},
        {"QUERN_INJECT=melt:1 prp 127", "QUERN_INJECT: 'melt:1'"},
        {"run --dir missing", "no folder 'missing'"},
        {"run --fft 8X", "--fft: '8X'"},
        {"run extra", "takes no 'extra'"},
        {"devices --iters 5", "'--iters' is not an option"},
        {"bench 127", "not a workload"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_failure(dir, cases[i][0], 2, cases[i][1]);
    assert_listing(dir, ".", "");
}

static void test_no_device_or_no_room(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Scratch) no_vendors = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\n", -1);
    static const char *const commands[] = {"prp 127", "run", "devices", "bench"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *words =
            g_strdup_printf("OCL_ICD_VENDORS=%s OCL_ICD_FILENAMES= %s", no_vendors, commands[i]);
        assert_failure(dir, words, 3, "pocl-opencl-icd");
    }
    assert_failure(dir, "prp 127 --device 99", 3, "no device matches '99'");
    assert_failure(dir, "prp 127 --vram 10K", 3, "--vram allows 10 KiB");
    assert_failure(dir, "QUERN_VRAM_BUDGET=1G prp 999999937 --vram 2G", 3,
                   "QUERN_VRAM_BUDGET allows 1 GiB");
    assert_failure(dir, "run --vram 10K", 3, "0 done, 1 failed");
    assert_failure(dir, "prp 127 --dir worktodo.txt/below", 5, "cannot create");
    assert_file(dir, "worktodo.txt", "PRP=127\n");
    assert_file(dir, "results.txt", NULL);
}

static void test_help(void)
{
    static const char *const commands[] = {
        "",      "prp",    "ll",     "verify", "pairs",  "combine", "mock",    "run",
        "add",   "status", "top",    "log",    "cancel", "retry",   "explain", "devices",
        "bench", "pause",  "resume", "wait",   "clear",  "reorder"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Quern) quern = quern_run(NULL, "%s --help", commands[i]);
        assert_status(quern, 0);
        assert_contains(quern->out, "--device");
        assert_contains(strstr(quern->out, "Example:"), commands[i]);
    }
}

static void test_json_and_quiet(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern =
        quern_run(dir, "--json --dir new/folder prp --vram=1M M1277 --quiet --gentle");
    assert_res64(quern, 1277, 0);
    g_assert_cmpstr(quern->err, ==, "");
    g_assert_nonnull(qn_json_get_text(quern->json, "device"));
    g_assert_true(json_is_real(json_object_get(quern->json, "seconds")));
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    g_assert_cmpint(get_int(quern->json, "peak_vram_bytes"), >, 0);
    g_assert_cmpint(get_int(quern->json, "peak_vram_bytes"), <=, 1 << 20);
    assert_listing(dir, "new/folder", "checkpoints proof quern.log results.txt");
    g_autofree char *log = read_file(dir, "new/folder/quern.log", NULL);
    assert_contains(log, "iteration 1277 checked");
}

/* PoCL's twins differ in nothing but their order. */
static void test_twin_devices(void)
{
    static const char twins[] = "POCL_MEMORY_LIMIT=1 'POCL_DEVICES=pthread pthread'";
    g_autoptr(Quern) quern = quern_run(NULL, "%s devices --json", twins);
    assert_status(quern, 0);
    const json_t *devices = json_object_get(quern->json, "devices");
    const size_t count = json_array_size(devices);
    g_assert_cmpuint(count, >=, 2);
    for (size_t i = count - 2; i < count; i++) {
        const json_t *device = json_array_get(devices, i);
        g_assert_cmpint(get_int(device, "index"), ==, (json_int_t)i);
        g_assert_cmpstr(qn_json_get_text(device, "type"), ==, "cpu");
        g_assert_cmpint(get_int(device, "vram_bytes"), ==, 1 << 30);
        g_assert_cmpint(get_int(device, "free_bytes"), ==, 1 << 30);
        g_autoptr(Quern) one = quern_run(NULL, "%s devices --json --device '%s'", twins,
                                         qn_json_get_text(device, "id"));
        g_assert_true(json_equal(json_array_get(json_object_get(one->json, "devices"), 0), device));
    }
    g_autoptr(Quern) all = quern_run(NULL, "%s devices --json --device all", twins);
    g_assert_cmpuint(json_array_size(json_object_get(all->json, "devices")), ==, count);
    g_autoptr(Quern) cpus = quern_run(NULL, "%s devices --json --device cpu", twins);
    g_assert_cmpuint(json_array_size(json_object_get(cpus->json, "devices")), >=, 2);
}

static void test_bench(void)
{
    g_autoptr(Quern) quern = quern_run(NULL, "bench prp 19937 --seconds 0.05 --profile --json");
    assert_status(quern, 0);
    const json_t *row = json_array_get(json_object_get(quern->json, "variants"), 0);
    g_assert_true(json_is_true(json_object_get(row, "ok")));
    g_assert_cmpfloat(json_real_value(json_object_get(row, "microseconds")), >, 0);
    g_assert_nonnull(json_object_get(json_object_get(row, "kernels"), "rows_square"));

    /* Overfull words give wrong products, and the harness must say so. */
    g_autoptr(Quern) wrong = quern_run(NULL, "bench prp 23293 --fft 8.8x4:1:4.2:split --seconds 0");
    assert_status(wrong, 1);
    assert_contains(wrong->out, "FAILED");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cli/bad-usage", test_bad_usage);
    g_test_add_func("/cli/no-device-or-no-room", test_no_device_or_no_room);
    g_test_add_func("/cli/help", test_help);
    g_test_add_func("/cli/json-and-quiet", test_json_and_quiet);
    g_test_add_func("/cli/twin-devices", test_twin_devices);
    g_test_add_func("/cli/bench", test_bench);
    return g_test_run();
}

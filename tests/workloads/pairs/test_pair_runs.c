/* However a count is cut up, interrupted or made to fail, its table has the same bytes. */
#include "support/program.h"
#include "support/sources.h"

/* Weights and fitted patches, since those are what order could change. Several blocks a patch. */
#define OPTIONS "--bins log:0.01:1:20 --weights 1 --jackknife 3"
#define JOB "pairs d r " OPTIONS
#define SHORT_STRETCHES " --slice 0.001 --checkpoint-every 0.01"

typedef struct {
    Scratch *dir;
    char *table;
} Fixture;

static void set_up(Fixture *fixture, const void *unused)
{
    (void)unused;
    fixture->dir = scratch_new();
    quern_do(fixture->dir, "mock 9000 --region 0:30,0:30 -o d");
    quern_do(fixture->dir, "mock 70000 --region 0:30,0:30 --seed 2 -o r");
    g_autoptr(Quern) plain = quern_run(fixture->dir, JOB);
    assert_status(plain, 0);
    fixture->table = g_strdup(plain->out);
}

static void tear_down(Fixture *fixture, const void *unused)
{
    (void)unused;
    scratch_free(fixture->dir);
    g_free(fixture->table);
}

/* `said` must be on stderr. */
static void assert_same(const Fixture *fixture, const char *line, const char *said)
{
    g_autoptr(Quern) quern = quern_run(fixture->dir, "%s", line);
    assert_status(quern, 0);
    g_assert_cmpstr(quern->out, ==, fixture->table);
    assert_contains(quern->err, said);
}

static void shuffle(const char *dir, const char *name)
{
    g_autofree char *text = read_file(dir, name, NULL);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    char *rest = strchr(text, '\n');
    for (char *row = NULL; (row = strtok_r(NULL, "\n", &rest));)
        g_ptr_array_add(rows, row);
    g_autoptr(GString) shuffled = g_string_new(NULL);
    while (rows->len > 0)
        g_string_append_printf(shuffled, "%s\n",
                               (char *)g_ptr_array_steal_index_fast(
                                   rows, g_test_rand_int_range(0, (gint32)rows->len)));
    write_file(dir, name, shuffled->str, -1);
}

static void test_settings(Fixture *fixture, const void *unused)
{
    (void)unused;
    assert_same(fixture, JOB SHORT_STRETCHES, "checked");
    assert_same(fixture, JOB " --slice 2 --recheck all", "checked");
    assert_same(fixture, JOB " --vram 2M", "checked");
    g_autoptr(Quern) cramped = quern_run(fixture->dir, JOB " --vram 760K --json -o t");
    assert_file(fixture->dir, "t", fixture->table);
    g_assert_cmpint(get_int(cramped->json, "peak_vram_bytes"), <=, 760 << 10);
    shuffle(fixture->dir, "d");
    shuffle(fixture->dir, "r");
    assert_same(fixture, JOB, "checked");
}

static void test_all_devices(Fixture *fixture, const void *unused)
{
    (void)unused;
    g_autoptr(Quern) quern =
        quern_run(fixture->dir, "POCL_DEVICES='pthread pthread' " JOB " --device all --json -o t");
    assert_status(quern, 0);
    assert_file(fixture->dir, "t", fixture->table);
    const json_t *workers = json_object_get(quern->json, "workers");
    g_assert_cmpuint(json_array_size(workers), ==, 2);
    for (size_t i = 0; i < 2; i++)
        g_assert_cmpint(get_int(json_array_get(workers, i), "units"), >, 0);
    assert_same(fixture,
                "POCL_DEVICES='pthread pthread' QUERN_INJECT=stall:5 " JOB
                " --device all --stall-timeout 3",
                "going on without device");
}

/* The stall holds the run at a known place for the kill. The checkpoint fits other files of the
 * same points. */
static void test_resume(Fixture *fixture, const void *unused)
{
    (void)unused;
    g_autoptr(Quern) killed =
        quern_start(fixture->dir, "QUERN_INJECT=stall:8000 " JOB SHORT_STRETCHES);
    quern_kill_after(killed, "stalls after");
    shuffle(fixture->dir, "r");
    assert_same(fixture, JOB " --vram 1M", "resuming from unit");
    g_autoptr(Quern) again = quern_run(fixture->dir, JOB);
    g_assert_null(strstr(again->err, "resuming"));
}

static void test_corruption(Fixture *fixture, const void *unused)
{
    (void)unused;
    assert_same(fixture, "QUERN_INJECT=corrupt:3000 " JOB, "the two copies of the counts differ");
    assert_same(fixture, "QUERN_INJECT=corrupt:3001 " JOB, "pairs and should have");
    assert_same(fixture, "QUERN_INJECT=corrupt:3002 " JOB, "changed in the device's memory");
    assert_same(fixture, "QUERN_INJECT=corrupt:3002 " JOB " --vram 760K",
                "changed in the device's memory");
    assert_same(fixture, "QUERN_INJECT=corrupt:3 " JOB " --recheck all",
                "the two counts of the same tiles differ");
    g_autoptr(Quern) always = quern_run(fixture->dir, "QUERN_INJECT=corrupt:always " JOB " -o t");
    assert_status(always, 4);
    assert_file(fixture->dir, "t", NULL);
}

/* Fails each device call or write in turn, until none is left to fail. */
static void test_each_call(const void *kind)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 300 --region 0:3,0:3 -o d");
    const char *job = "pairs d d --bins log:0.01:1:20 --weights 1 -o t --save-rr rr";
    quern_do(dir, "%s", job);
    g_autofree char *table = read_file(dir, "t", NULL);
    g_assert_nonnull(table);
    const int stride = g_str_equal(kind, "device") && !g_test_slow() ? 7 : 1;
    int n = g_test_rand_int_range(1, stride + 1);
    for (;; n += stride) {
        write_file(dir, "t", "old", -1);
        g_autoptr(Quern) quern =
            quern_run(dir, "QUERN_INJECT=%s:%d %s", (const char *)kind, n, job);
        if (quern->status != 0) {
            g_assert_true(quern->status >= 3 && quern->status <= 5);
            assert_file(dir, "t", "old");
            g_autoptr(Quern) again = quern_run(dir, "%s", job);
            assert_status(again, 0);
        }
        assert_file(dir, "t", table);
        assert_listing(dir, ".", "checkpoints d quern.log rr t");
        if (!strstr(quern->err, "injected fault"))
            break;
    }
    g_assert_cmpint(n, >, g_str_equal(kind, "device") ? 100 : 8);
}

/* The device's copy counts too, since PoCL's memory is the host's. */
static void test_memory(void)
{
#ifdef __SANITIZE_ADDRESS__
    g_test_skip("the sanitizer's own memory would count");
#else
    static const long points[] = {1000000, 1000000, 3000000};
    long peak_kib[3];
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < 3; i++) { /* The first run may compile. */
        quern_do(dir, "mock %ld --region sphere -o d", points[i]);
        g_autoptr(Quern) quern = quern_run(dir, "pairs d --bins log:0.0001:0.01:20 --weights 1");
        assert_status(quern, 0);
        peak_kib[i] = quern->peak_kib;
    }
    const long bytes = (peak_kib[2] - peak_kib[1]) * 1024 / (points[2] - points[1]);
    g_test_message("%ld bytes a point", bytes);
    g_assert_cmpint(bytes, <=, 100);
#endif
}

/* The catalogues are read side by side, which a CFITSIO that is not reentrant must not feel. */
static void test_lone_cfitsio(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_table(dir, "d", "RA DEC", "EXTNAME='D'", (const double[]){10, 10, 11, 12, 13, 11}, 3);
    write_table(dir, "r", "RA DEC", "EXTNAME='R'", (const double[]){10, 11, 12, 12, 13, 10}, 3);
    g_autoptr(Quern) plain = quern_run(dir, "pairs d r --bins lin:0:5:2");
    if (strstr(plain->err, "without CFITSIO")) {
        g_test_skip("built without CFITSIO");
        return;
    }
    g_autoptr(Quern) quern =
        quern_run(dir, "%s pairs d r --bins lin:0:5:2", preload("lone_cfitsio"));
    assert_status(quern, 0);
    assert_contains(quern->err, "alone in ffdkopn");
    assert_contains(quern->err, "alone in ffgcv");
    g_assert_cmpstr(quern->out, ==, plain->out);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/pair-runs/settings", Fixture, NULL, set_up, test_settings, tear_down);
    g_test_add("/pair-runs/all-devices", Fixture, NULL, set_up, test_all_devices, tear_down);
    g_test_add("/pair-runs/resume", Fixture, NULL, set_up, test_resume, tear_down);
    g_test_add("/pair-runs/corruption", Fixture, NULL, set_up, test_corruption, tear_down);
    g_test_add_data_func("/pair-runs/each-device-call", "device", test_each_call);
    g_test_add_data_func("/pair-runs/each-write", "write", test_each_call);
    g_test_add_func("/pair-runs/memory", test_memory);
    g_test_add_func("/pair-runs/lone-cfitsio", test_lone_cfitsio);
    return g_test_run();
}

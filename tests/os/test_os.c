/* The promises of os/os.h that no command shows, and quern on a host without OpenCL's loader. */
#include <glib/gstdio.h>
#include <locale.h>

#include "astro/par.h"
#include "base/parallel.h"
#include "os/os.h"
#include "support/program.h"

/* Gives the process a decimal comma, as a host program's setlocale may. */
static void use_decimal_comma(const char *dir)
{
    write_file(
        dir, "map",
        "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n",
        -1);
    write_file(dir, "source",
               "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\n"
               "END LC_NUMERIC\n",
               -1);
    /* Its status is 1, for the categories that the source lacks. */
    g_assert_true(g_spawn_sync(
        dir,
        (char *[]){"localedef", "--quiet", "-c", "-f", "./map", "-i", "./source", "./comma", NULL},
        NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
    g_setenv("LOCPATH", dir, TRUE);
    g_assert_nonnull(setlocale(LC_NUMERIC, "comma"));
    g_unsetenv("LOCPATH"); /* While it is set, glibc's newlocale leaks, also in later children. */
}

static void assert_prints(const char *want)
{
    g_autofree char *text = g_strdup_printf("%.1f", 11.5);
    g_assert_cmpstr(text, ==, want);
}

static void expect_points(void *data)
{
    (void)data;
    assert_prints("11.5");
    g_assert_cmpfloat(strtod("0.25", NULL), ==, 0.25);
    g_autoptr(json_t) list = json_loads("[0.25]", 0, NULL);
    g_autofree char *line = qn_json_line(list);
    g_assert_cmpstr(line, ==, "[0.25]");
}

static void test_locale(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    use_decimal_comma(dir);
    assert_prints("11,5");
    {
        QN_USE_C_LOCALE();
        expect_points(NULL);
    }
    assert_prints("11,5");

    g_autoptr(QnBackgroundJob) job = qn_background_job_start(expect_points, g_strdup(""), g_free);
    while (!qn_background_job_result(job))
        qn_sleep(0.001);

    static const char text[] = "F0 29.5\nPEPOCH 55000\n";
    g_autoptr(GBytes) file = g_bytes_new_static(text, strlen(text));
    g_autoptr(QnPar) par = qn_par_parse(file, "a.par", NULL, NULL);
    g_assert_nonnull(par);
    g_assert_cmpfloat(qn_par_value(par, QN_PAR_F_N), ==, 29.5);
    setlocale(LC_NUMERIC, "C");
}

static void test_ranges(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "file", NULL);
    g_auto(QnFd) first = qn_file_open(path, QN_OPEN_READ | QN_OPEN_WRITE | QN_OPEN_NEW);
    g_auto(QnFd) second = qn_file_open(path, QN_OPEN_READ | QN_OPEN_WRITE);
    g_assert_true(qn_range_lock(first, 8, 8, QN_EXCLUSIVE));
    g_assert_false(qn_range_lock(second, 15, 1, QN_SHARED));
    g_assert_cmpint(errno, ==, EAGAIN);
    g_assert_true(qn_fd_write_at(second, "x", 1, 8));
    g_assert_false(qn_range_is_taken(first, 8, 8, QN_EXCLUSIVE));
    g_assert_true(qn_range_lock(second, 16, 1, QN_SHARED));
    g_assert_false(qn_range_is_taken(first, 16, 1, QN_SHARED));
    g_assert_true(qn_range_is_taken(first, 16, 1, QN_EXCLUSIVE));
    qn_fd_close(&first);
    g_assert_false(qn_range_is_taken(second, 0, 0, QN_EXCLUSIVE));
}

static void test_privacy(void)
{
    static const unsigned cases[][3] = {
        {0644, 0666, 0666}, {0640, 0666, 0660}, {0600, 0664, 0600}, {0600, 0600, 0600}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *model = g_build_filename(dir, "model", NULL);
    g_autofree char *path = g_build_filename(dir, "file", NULL);
    write_file(dir, "model", "", 0);
    write_file(dir, "file", "", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_chmod(model, cases[i][0]);
        g_chmod(path, cases[i][1]);
        unsigned mode = cases[i][1];
        g_assert_cmpint(qn_file_make_as_private(path, model, &mode), ==,
                        cases[i][1] != cases[i][2]);
        g_assert_cmpuint(mode, ==, cases[i][2]);
        GStatBuf info;
        g_assert_cmpint(g_stat(path, &info), ==, 0);
        g_assert_cmpuint(info.st_mode & 0777, ==, cases[i][2]);
    }
}

static void *work_a_little(void *unused)
{
    (void)unused;
    while (qn_cpu_seconds(qn_cpu_clock_of_thread()) < 0.05)
        continue;
    return NULL;
}

static void test_cpu_clocks(void)
{
    const double thread_s = qn_cpu_seconds(qn_cpu_clock_of_thread());
    const double process_s = qn_cpu_seconds(qn_cpu_clock_of_process());
    g_thread_join(qn_thread_start("busy", work_a_little, NULL));
    g_assert_cmpfloat(qn_cpu_seconds(qn_cpu_clock_of_thread()) - thread_s, <, 0.04);
    g_assert_cmpfloat(qn_cpu_seconds(qn_cpu_clock_of_process()) - process_s, >, 0.04);
}

/* The dynamic linker looks no further than a file of the right name that it cannot load. */
static void test_no_loader(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "libOpenCL.so.1", "", 0);
    quern_do(dir, "LD_LIBRARY_PATH=. prp --help");
    quern_do(dir, "LD_LIBRARY_PATH=. add -- prp 127");
    quern_do(dir, "LD_LIBRARY_PATH=. status");
    quern_fails(3, "ocl-icd-libopencl1", dir, "LD_LIBRARY_PATH=. devices");
    quern_fails(3, "libOpenCL.so.1: file too short", dir, "LD_LIBRARY_PATH=. prp 521");
    quern_fails(3, "ocl-icd-libopencl1", dir, "LD_LIBRARY_PATH=. run");
    g_autoptr(Quern) doctor = quern_run(dir, "LD_LIBRARY_PATH=. doctor --json");
    g_assert_cmpstr(get_text(assert_findings(doctor, "loader failed"), "fix"), ==,
                    "sudo apt install ocl-icd-libopencl1");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/os/locale", test_locale);
    g_test_add_func("/os/ranges", test_ranges);
    g_test_add_func("/os/privacy", test_privacy);
    g_test_add_func("/os/cpu-clocks", test_cpu_clocks);
    g_test_add_func("/os/no-loader", test_no_loader);
    return g_test_run();
}

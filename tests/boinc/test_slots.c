/* quern in a slot of BOINC's, with this program as the client. test_boinc.sh has the real one. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "boinc/slot.h"
#include "support/program.h"

static Scratch *slot_new(const char *settings)
{
    Scratch *dir = scratch_new();
    g_autofree char *text = g_strdup_printf("<app_init_data>\n%s\n</app_init_data>\n", settings);
    write_file(dir, "init_data.xml", text, -1);
    write_file(dir, "boinc_mmap_file", (char[8192]){0}, 8192);
    return dir;
}

static void order(const char *dir, const char *message)
{
    g_autofree char *path = g_build_filename(dir, "boinc_mmap_file", NULL);
    g_auto(QnFd) fd = open(path, O_WRONLY);
    g_assert_true(pwrite(fd, message, strlen(message) + 1, 1) > 0 && pwrite(fd, "\1", 1, 0) == 1);
}

static void test_endings(void)
{
    static const struct {
        const char *settings, *order;
        int status;
    } cases[] = {{"", "<quit/>", 0},
                 {"", "<abort/>", 194},
                 {"<client_pid>2000000000</client_pid>", NULL, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = slot_new(cases[i].settings);
        g_autoptr(Quern) quern = quern_start(dir, "prp 132049");
        if (cases[i].order) {
            quern_await(quern, "transform of");
            order(dir, cases[i].order);
        }
        assert_status(quern_wait(quern), cases[i].status);
        g_assert_false(file_exists(dir, "boinc_finish_called") || file_exists(dir, "results.txt"));
    }
    g_autoptr(Scratch) dir = slot_new("");
    write_file(dir, "results.txt", "<soft_link>elsewhere</soft_link>\n", -1);
    quern_do(dir, "prp 127 --device 9");
    assert_file(dir, "boinc_finish_called", "0\n");
    g_assert_true(file_exists(dir, "elsewhere"));
    g_autoptr(Quern) bad = quern_run(dir, "prp 128");
    assert_status(bad, 2);
    assert_file(dir, "boinc_finish_called", "2\n");
}

/* The client starts a task again if it has missed its end. */
static void test_restart_after_the_end(void)
{
    g_autoptr(Scratch) dir = slot_new("");
    g_autoptr(Quern) first = quern_run(dir, "genefer -boinc -p -n 8 -b 278 --nthreads 2");
    assert_status(first, 0);
    g_assert_null(strstr(first->err, "res64"));
    g_autofree char *results = read_file(dir, "results.txt", NULL);
    remove_file(dir, "boinc_finish_called");
    g_autoptr(Quern) again = quern_run(dir, "genefer -boinc -p -n 8 -b 278");
    assert_status(again, 0);
    g_assert_cmpstr(again->out, ==, first->out);
    g_assert_null(strstr(again->err, "checked"));
    assert_file(dir, "results.txt", results);
    assert_file(dir, "boinc_finish_called", "0\n");
    remove_file(dir, "boinc_finish_called");
    quern_do(dir, "genefer -boinc -v");
    assert_file(dir, "boinc_finish_called", "0\n");
}

static void test_missing_device(void)
{
    g_autoptr(Scratch) dir =
        slot_new("<gpu_type>NVIDIA</gpu_type><gpu_opencl_dev_index>7</gpu_opencl_dev_index>");
    g_autoptr(Quern) quern = quern_run(dir, "genefer -q -n 5 -b 30 -boinc --device 0");
    assert_status(quern, 0);
    assert_contains(quern->err, "NVIDIA device 7, which OpenCL does not offer");
    g_assert_true(file_exists(dir, "boinc_temporary_exit"));
    g_assert_false(file_exists(dir, "boinc_finish_called") || file_exists(dir, "results.txt"));
}

/* quern lists the best card first, and the client counts in the driver's order. */
static void test_numbering(void)
{
    QnDeviceInfo infos[] = {
        {.vendor = QN_VENDOR_AMD, .name = "c", .platform = "AMD", .ordinal = 0},
        {.vendor = QN_VENDOR_NVIDIA, .name = "b", .platform = "NVIDIA", .ordinal = 1},
        {.vendor = QN_VENDOR_NVIDIA, .name = "a", .platform = "NVIDIA", .ordinal = 0},
        {.name = "Mali-G610", .maker = "ARM", .platform = "ARM Platform", .ordinal = 0},
    };
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(infos); i++)
        g_ptr_array_add(devices, &infos[i]);
    static const char *const cases[][3] = {{"NVIDIA", "0", "a"},      {"NVIDIA", "1", "b"},
                                           {"ATI", "0", "c"},         {"ATI", "1", NULL},
                                           {"ARM", "0", "Mali-G610"}, {"", "0", NULL}};
    g_autofree char *before = g_get_current_dir();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *settings = g_strdup_printf(
            "<gpu_type>%s</gpu_type><gpu_opencl_dev_index>%s</gpu_opencl_dev_index>", cases[i][0],
            cases[i][1]);
        g_autoptr(Scratch) dir = slot_new(settings);
        g_assert_cmpint(chdir(dir), ==, 0);
        QnBoinc *boinc = qn_boinc_new(NULL, NULL);
        const QnDeviceInfo *info = qn_boinc_device(boinc, devices, NULL);
        g_assert_cmpstr(info ? info->name : NULL, ==, cases[i][2]);
        qn_boinc_free(boinc);
        g_assert_cmpint(chdir(before), ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slots/endings", test_endings);
    g_test_add_func("/slots/restart-after-the-end", test_restart_after_the_end);
    g_test_add_func("/slots/missing-device", test_missing_device);
    g_test_add_func("/slots/numbering", test_numbering);
    return g_test_run();
}

/* Drivers other than the makers' own, and the order of devices. */
#include "device/info.h"
#include "support/program.h"

/* PoCL refuses NVIDIA's options, and its inline PTX. */
static void test_wsl(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern =
        quern_run(dir, "POSE=wsl %s prp 9973 --device gpu --json", preload("posing_driver"));
    assert_res64(quern, 9973, 0);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
}

static void test_old_version(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_fails(3, "it has OpenCL 1.1 Mesa, and quern needs 1.2", dir, "POSE=old %s prp 9973",
                preload("posing_driver"));
}

static void test_broken_compiler(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "POSE=broken %s prp 9973", preload("posing_driver"));
    assert_status(quern, 4);
    assert_contains(quern->err, "the kernels did not compile). Its driver refuses the work");
    g_assert_null(strstr(quern->err, "temperature"));
}

#define CARD(title, maker, units, mhz, ...)                                                        \
    {                                                                                              \
        .name = (title), .vendor = (maker), .compute_units = (units), .clock_mhz = (mhz),          \
        __VA_ARGS__                                                                                \
    }

/* The cards under their makers' drivers are in the order of their rated single precision: 29, 16,
 * 13, 6.2 and 4.1 TFLOPS. */
static void test_order(void)
{
    QnDeviceInfo best_first[] = {
        CARD("RTX 4070", QN_VENDOR_NVIDIA, 46, 2475, .compiler = QN_VENDOR_NVIDIA),
        CARD("RX 6800 (gfx1030)", QN_VENDOR_AMD, 30, 2105, .compiler = QN_VENDOR_AMD),
        CARD("RTX 3060", QN_VENDOR_NVIDIA, 28, 1777, .compiler = QN_VENDOR_NVIDIA),
        CARD("RX 580 (gfx803)", QN_VENDOR_AMD, 36, 1340, .compiler = QN_VENDOR_AMD),
        CARD("Arc A380", QN_VENDOR_OTHER, 128, 2000, .compiler = QN_VENDOR_OTHER),
        CARD("RX 6800 under Mesa", QN_VENDOR_AMD, 60, 2105, .has_generic_driver = TRUE),
        CARD("Arc 140V", QN_VENDOR_OTHER, 64, 1950, .shares_host_memory = TRUE),
        CARD("a processor", QN_VENDOR_OTHER, 256, 4000, .type = QN_DEVICE_CPU),
    };
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    for (size_t i = G_N_ELEMENTS(best_first); i-- > 0;)
        g_ptr_array_add(devices, &best_first[i]);
    qn_devices_rank(devices);
    for (size_t i = 0; i < G_N_ELEMENTS(best_first); i++)
        g_assert_cmpuint(best_first[i].index, ==, i);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/drivers/wsl", test_wsl);
    g_test_add_func("/drivers/old-version", test_old_version);
    g_test_add_func("/drivers/broken-compiler", test_broken_compiler);
    g_test_add_func("/drivers/order", test_order);
    return g_test_run();
}

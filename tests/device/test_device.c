/* Choosing devices, grants, the queue, the kernel cache and the choice among variants. */
#include <math.h>
#include <pthread.h>

#include "device/abilities.h"
#include "device/fft.h"
#include "device/opencl.h"
#include "device/sharing/telemetry.h"
#include "device/variants.h"
#include "support/support.h"

static const QnSource COUNTING = {"counting.cl",
                                  "KERNEL_OF(8) void count(global uint *sums, uint step)\n"
                                  "{ sums[get_global_id(0) / SHARING] += step; }"};

static QnKernel *counting_kernel(QnDevice *device, const char *options, GError **error)
{
    const QnProgram program = {(const QnSource *const[]){&COUNTING, NULL}, options, 0};
    return qn_kernel_new(device, &program, "count", 8, error);
}

/* Adds 1, 2, ... `launches` to 16 sums, and returns the last. */
static uint32_t count_up(Rig *rig, const char *options, uint32_t launches)
{
    uint32_t sums[16];
    g_autoptr(QnKernel) kernel = counting_kernel(rig->device, options, NULL);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(rig->stream, sizeof sums, NULL);
    g_assert_true(kernel && buffer && qn_buffer_fill(buffer, 0, NULL));
    for (uint32_t i = 1; i <= launches; i++)
        g_assert_true(qn_stream_launch(rig->stream, kernel, 2,
                                       (QnArg[]){QN_BUFFER(buffer), QN_NUMBER(i)}, 2, NULL));
    g_assert_true(qn_buffer_read(buffer, 0, sums, sizeof sums, NULL));
    return sums[15];
}

static void test_choose(void)
{
    QnDeviceInfo infos[] = {
        {0, QN_DEVICE_GPU, .name = "NVIDIA H100", .pci = "0000:0a:00.0", .id = "a",
         .uuid = "5f43175a-a97d-d417-eba6-d44d8c7caeae"},
        {1, QN_DEVICE_GPU, .name = "Radeon RX 6700 XT (gfx1031)", .pci = "0000:2d:00.0", .id = "b"},
        {2, QN_DEVICE_CPU, .name = "pthread", .id = "PoCL/pthread/0"},
    };
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(infos); i++)
        g_ptr_array_add(devices, &infos[i]);
    static const struct {
        const char *wanted;
        int index;
    } cases[] = {
        {NULL, 0},
        {"1", 1},
        {"GPU", 0},
        {"cpu", 2},
        {"radeon", 1},
        {"6700", 1},
        {"2D:00.0", 1},
        {"0000:2d:00.0", 1},
        {"00000000:2D:00.0", 1},
        {"pocl/pthread/0", 2},
        {"GPU-5F43175A-A97D-D417-EBA6-D44D8C7CAEAE", 0},
        {"3", -1},
        {"10", -1},
        {"intel", -1},
        {"0001:2d:00.0", -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const QnDeviceInfo *chosen = qn_devices_choose(devices, cases[i].wanted, NULL);
        g_assert_cmpint(chosen ? (int)chosen->index : -1, ==, cases[i].index);
    }
}

#define CARD "sys/bus/pci/devices/0000:2d:00.0/"

static void test_amd_memory(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const QnDeviceInfo info = {.vendor = QN_VENDOR_AMD, .pci = "0000:2d:00.0", .vram_bytes = 4095};
    g_autoptr(QnTelemetry) telemetry = qn_telemetry_new_at(&info, dir);
    QnMemory memory = qn_telemetry_memory(telemetry);
    g_assert_true(memory.total_bytes == 4095 && g_str_equal(memory.source, "opencl"));
    write_file(dir, CARD "mem_info_vram_total", "17163091968\n", -1);
    write_file(dir, CARD "mem_info_vram_used", "5000000000\n", -1);
    memory = qn_telemetry_memory(telemetry);
    g_assert_cmpuint(memory.total_bytes, ==, 17163091968);
    g_assert_cmpuint(memory.free_bytes, ==, 12163091968);

    write_file(dir, CARD "gpu_busy_percent", "97\n", -1);
    write_file(dir, CARD "hwmon/hwmon3/power1_input", "162000000\n", -1);
    const QnSensors sensors = qn_telemetry_sensors(telemetry);
    g_assert_cmpfloat(sensors.load_percent, ==, 97);
    assert_close(sensors.power_w, 162, 1e-9);
    g_assert_true(isnan(sensors.temperature_c));
}

static void write_client(const char *dir, int fd, const char *pci, int client, const char *keys)
{
    g_autofree char *name = g_strdup_printf("proc/77/fdinfo/%d", fd);
    g_autofree char *text =
        g_strdup_printf("pos:\t0\ndrm-pdev:\t%s\ndrm-client-id:\t%d\n%s", pci, client, keys);
    write_file(dir, name, text, -1);
}

static void test_memory_by_process(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const QnDeviceInfo info = {.pci = "0000:2d:00.0"};
    g_autoptr(QnTelemetry) telemetry = qn_telemetry_new_at(&info, dir);
    uint64_t bytes = 0;
    write_file(dir, "proc/77/fdinfo/0", "pos:\t0\n", -1);
    write_client(dir, 3, "0000:2e:00.0", 1, "drm-memory-vram:\t999 KiB\n");
    g_assert_false(qn_telemetry_process_memory(telemetry, 77, &bytes));
    write_client(dir, 4, info.pci, 2, "drm-total-vram:\t2 MiB\ndrm-memory-vram:\t2048 KiB\n");
    write_client(dir, 5, info.pci, 2, "drm-memory-vram:\t2048 KiB\n");
    write_client(dir, 6, info.pci, 3, "drm-total-gtt:\t9 MiB\ndrm-total-vram0:\t3 MiB\n");
    write_client(dir, 7, info.pci, 4, "drm-total-local0:\t4096\n");
    g_assert_true(qn_telemetry_process_memory(telemetry, 77, &bytes));
    g_assert_cmpuint(bytes, ==, (5 << 20) + 4096);

    write_file(dir, "sys/class/kfd/kfd/topology/nodes/1/properties",
               "simd_count 80\nlocation_id 11520\ndomain 0\n", -1);
    write_file(dir, "sys/class/kfd/kfd/topology/nodes/1/gpu_id", "4242\n", -1);
    write_file(dir, "sys/class/kfd/kfd/proc/77/vram_4242", "6000000000\n", -1);
    g_assert_true(qn_telemetry_process_memory(telemetry, 77, &bytes));
    g_assert_cmpuint(bytes, ==, 6000000000);
    g_assert_false(qn_telemetry_process_memory(telemetry, 78, &bytes));
}

static void test_grant(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnStream) stream =
        qn_stream_new(rig->device, &(QnStreamOptions){1000, 0.05, 60, FALSE, NULL}, NULL);
    QnBuffer *first = qn_buffer_new(stream, 601, NULL);
    uint8_t last = 0;
    g_assert_true(first && qn_buffer_read(first, 600, &last, 1, NULL));
    g_assert_cmphex(last, ==, 0xFF);
    g_autoptr(GError) error = NULL;
    g_assert_null(qn_buffer_new(stream, 400, &error));
    assert_error_code(error, QN_ERROR_NO_FIT);
    qn_buffer_free(first);
    g_autoptr(QnBuffer) second = qn_buffer_new(stream, 400, NULL);
    g_assert_nonnull(second);
    g_assert_cmpuint(qn_stream_room_bytes(stream), ==, 600);
    g_assert_cmpuint(qn_stream_peak_bytes(stream), ==, 601);
}

/* A kernel fills a buffer of 2 GiB or more, in pieces. `-m slow` goes beyond 32 bits, for a GPU. */
static void test_large_fill(void)
{
    g_autoptr(Rig) rig = rig_new();
    const size_t most = qn_device_info(rig->device)->max_buffer_bytes;
    const size_t bytes = MIN(((size_t)(g_test_slow() ? 5 : 2) << 30) + 6, most);
    if (bytes <= INT32_MAX) {
        g_test_skip("the device has no such buffer");
        return;
    }
    g_autoptr(QnStream) stream =
        qn_stream_new(rig->device, &(QnStreamOptions){bytes, 0.05, 60, FALSE, NULL}, NULL);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(stream, bytes, NULL);
    g_assert_true(buffer && qn_buffer_fill(buffer, 0x5A, NULL));
    for (size_t end = bytes; end > 8; end -= MIN(end, (size_t)1 << 29)) {
        char got[8] = {0};
        g_assert_true(qn_buffer_read(buffer, end - sizeof got, got, sizeof got, NULL));
        g_assert_cmpmem(got, sizeof got, "ZZZZZZZZ", 8);
    }
}

static void assert_spike_becomes_wave(QnStream *stream, uint32_t length)
{
    const int spike = 12345;
    const size_t bytes = 2 * sizeof(float) * length;
    g_autofree float(*points)[2] = g_malloc0(bytes);
    points[spike][0] = 1;
    g_autoptr(QnBuffer) buffer = qn_buffer_new(stream, bytes, NULL);
    QnFft *fft = qn_fft_new(buffer, length, 1, NULL);
    g_assert_true(fft && qn_buffer_write(buffer, 0, points, bytes, NULL) && qn_fft_run(fft, NULL) &&
                  qn_buffer_read(buffer, 0, points, bytes, NULL));
    qn_fft_free(fft);
    for (uint32_t k = 0; k < length; k++) {
        g_assert_cmpfloat_with_epsilon(points[k][0], cos(2 * G_PI * spike * k / length), 1e-4);
        g_assert_cmpfloat_with_epsilon(points[k][1], -sin(2 * G_PI * spike * k / length), 1e-4);
    }
}

/* The longest lines that PoCL's local memory may hold, which depends on the processor. */
static void test_long_fft(void)
{
    g_autoptr(Rig) rig = rig_new();
    for (int bits = 16; bits <= 18; bits++)
        assert_spike_becomes_wave(rig->stream, 1U << bits);
}

static void test_many_launches_keep_their_order(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_assert_cmpuint(count_up(rig, "-DSHARING=1", 5000), ==, 5000 * 5001 / 2);
}

/* A new kernel's launches may be of any length, and a large launch takes longer than a small one.
 */
static void test_batches_are_cautious(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnStream *stream = rig->stream;
    g_autoptr(QnBuffer) sums = qn_buffer_new(stream, 8 * 400 * sizeof(uint32_t), NULL);
    const QnArg args[] = {QN_BUFFER(sums), QN_NUMBER(1)};
    g_autoptr(QnKernel) kernel = counting_kernel(rig->device, "-DSHARING=1", NULL);
    g_assert_true(qn_stream_end_batch(stream, NULL));
    for (unsigned launch = 1; launch <= 4; launch++) {
        g_assert_true(qn_stream_launch(stream, kernel, 2, args, 2, NULL));
        g_assert_cmpuint(stream->gathered, ==, launch % 4);
    }
    g_assert_true(qn_stream_launch(stream, kernel, 400, args, 2, NULL));
    g_assert_cmpuint(stream->gathered, ==, 0);
}

static void test_race_for_oclgrind(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_assert_cmpuint(count_up(rig, "-DSHARING=2", 1), ==, 0);
}

/* With a slice that no launch can meet, as it seems to a task behind another's batches. */
static uint64_t smallest_batch(gboolean on_shared_card)
{
    g_autoptr(Rig) rig = rig_new();
    QnDevice *other = qn_device_share(rig->device, &rig->rt);
    g_assert_true(!on_shared_card || qn_device_connect(other, NULL));
    rig->stream->options.slice_s = 1e-9;
    count_up(rig, "-DSHARING=1", 100);
    qn_device_free(other);
    return rig->stream->batch_groups;
}

static void test_batches_grow_on_shared_card(void)
{
    g_assert_cmpuint(smallest_batch(FALSE), ==, 1);
    g_assert_cmpuint(smallest_batch(TRUE), ==, 1 + 2); /* A launch has two groups. */
}

static void test_compiler_errors_are_shown(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    g_assert_null(counting_kernel(rig->device, "-DSHARING=misspelt", &error));
    assert_error_code(error, QN_ERROR_DEVICE);
    assert_error_code(error, QN_ERROR_REFUSED);
    assert_contains(rig->log->str, "misspelt");
}

static void test_building_side_by_side(void)
{
    g_autoptr(Rig) rig = rig_new();
    ((QnDeviceInfo *)rig->devices->pdata[0])->nvidia_generation = 9;
    const QnSource *const sources[] = {&COUNTING, NULL};
    const QnProgram programs[] = {{sources, "-DSHARING=1", 0},
                                  {sources, "-DSHARING=1", 0},
                                  {sources, "-DSHARING=(1)", 0},
                                  {sources, "-DSHARING=misspelt", 0}};
    g_autoptr(GError) error = NULL;
    g_assert_true(qn_programs_build(rig->device, programs, 3, NULL));
    g_assert_cmpuint(g_hash_table_size(rig->device->shared->programs), ==, 2);
    g_assert_false(qn_programs_build(rig->device, programs, 4, &error));
    assert_error_code(error, QN_ERROR_REFUSED);
    g_assert_cmpuint(g_hash_table_size(rig->device->shared->programs), ==, 2);
    g_assert_cmpuint(count_up(rig, "-DSHARING=(1)", 3), ==, 6);
}

/* What is proven on a device that reports what an H100 does; `refuses` fails its every call. */
static uint64_t proven_local_bytes(const char *cache_dir, gboolean refuses)
{
    g_autoptr(Rig) rig = rig_new();
    QnDeviceInfo *info = rig->devices->pdata[0];
    info->local_bytes = 48 << 10;
    info->nvidia_generation = 9;
    rig->rt.cache_dir = cache_dir;
    rig->rt.faults.always[QN_FAULT_DEVICE] = refuses;
    uint64_t bytes = 0;
    g_assert_true(qn_proven_local_bytes(rig->stream, &bytes, NULL));
    rig->rt.faults.always[QN_FAULT_DEVICE] = FALSE;
    g_assert_true(g_regex_match_simple("^(injected fault: .*\n)?$", rig->log->str, 0, 0));
    return bytes;
}

static void test_large_local_memory(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_assert_cmpuint(proven_local_bytes(dir, TRUE), ==, 48 << 10);
    g_assert_cmpuint(proven_local_bytes(dir, FALSE), ==, 226 << 10);
    g_assert_cmpuint(proven_local_bytes(dir, TRUE), ==, 226 << 10); /* It is not tried again. */
}

/* Returns how many files that took. */
static uint64_t build_with_cache(const char *dir)
{
    g_autoptr(Rig) rig = rig_new();
    rig->rt.cache_dir = dir;
    g_assert_cmpuint(count_up(rig, "-DSHARING=1", 3), ==, 6);
    return rig->rt.faults.seen[QN_FAULT_WRITE];
}

static void test_kernel_cache(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_assert_cmpuint(build_with_cache(dir), >, 0);
    g_assert_cmpuint(build_with_cache(dir), ==, 0);
    g_autoptr(GDir) folder = g_dir_open(dir, 0, NULL);
    const char *name = g_dir_read_name(folder);
    flip_bit(dir, name, 4000);
    g_assert_cmpuint(build_with_cache(dir), >, 0);
    write_file(dir, name, "quern cache", -1);
    g_assert_cmpuint(build_with_cache(dir), >, 0);
    g_assert_cmpuint(build_with_cache(dir), ==, 0);
    g_assert_cmpuint(build_with_cache("/dev/null/unwritable"), >, 0);
}

/* A family whose variants are named for the milliseconds that a unit takes, "broken" or
 * "unsuited". */
static void *open_sleeper(void *opened, QnStream *stream, const char *variant, GError **error)
{
    (void)stream;
    g_string_append_printf(opened, "%s ", variant);
    if (g_ascii_isdigit(*variant))
        return (void *)variant;
    qn_error_set(error, g_str_equal(variant, "broken") ? QN_ERROR_CHECK : QN_ERROR_NO_DEVICE, "no");
    return NULL;
}

static gboolean run_sleeper(void *variant, uint64_t units, GError **error)
{
    (void)error;
    g_usleep(1000 * units * g_ascii_strtoull(variant, NULL, 10));
    return TRUE;
}

static void close_sleeper(void *variant)
{
    (void)variant;
}

/* In `names`, a bar ends a tier. Returns the tier that the choice was made from. */
static QnTier assert_opens_by(Rig *rig, QnTier tier, const char *names, const char *want_opened)
{
    static const QnFamily family = {open_sleeper, NULL, run_sleeper, close_sleeper,
                                    NULL,         NULL, NULL};
    g_autoptr(GString) opened = g_string_new(NULL);
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    g_autoptr(GPtrArray) array = g_ptr_array_new();
    g_autoptr(GArray) tiers = g_array_new(FALSE, FALSE, sizeof(QnTier));
    QnTier own = QN_TIER_FIRST;
    for (char **name = list; *name; name++) {
        if (**name == '|') {
            own++;
            continue;
        }
        g_ptr_array_add(array, *name);
        g_array_append_val(tiers, own);
    }
    const QnVariants variants = {&family, opened, array, "sources", tiers};
    const gboolean works = qn_variants_open_best(rig->stream, &variants, &tier, NULL) != NULL;
    g_assert_cmpint(works, ==, !g_str_has_suffix(want_opened, "broken"));
    g_assert_cmpstr(g_strchomp(opened->str), ==, want_opened);
    return tier;
}

static void assert_opens(Rig *rig, const char *names, const char *want_opened)
{
    g_assert_cmpint(assert_opens_by(rig, QN_TIER_FIRST, names, want_opened), ==, QN_TIER_LATER);
}

static void test_variant_tiers(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    rig->rt.cache_dir = dir;
    const char *names = "100 | 20 | 1";
    g_assert_cmpint(assert_opens_by(rig, QN_TIER_FIRST, names, "100"), ==, QN_TIER_FIRST);
    g_assert_cmpstr(rig->log->str, ==, "");
    g_assert_cmpint(assert_opens_by(rig, QN_TIER_LATER, names, "100 20 20"), ==, QN_TIER_LATER);
    assert_opens(rig, names, "20");

    names = "90 20 | 1";
    g_assert_cmpint(assert_opens_by(rig, QN_TIER_FIRST, names, "90 20 20"), ==, QN_TIER_FIRST);
    g_assert_cmpint(assert_opens_by(rig, QN_TIER_FIRST, names, "20"), ==, QN_TIER_FIRST);

    assert_opens(rig, "unsuited | | 20 1", "unsuited unsuited 20 20");
    assert_opens(rig, "unsuited | | 20 1", "20");
    g_assert_null(strstr(rig->log->str, "not using"));
    assert_opens(rig, "broken | | 20 1", "broken broken 20 20");
    assert_contains(rig->log->str, "not using broken");
}

/* Two launches of 6 us are 15 % of 80 us, and on a slow host of 160 us. */
static void test_launches_count(void)
{
    assert_close(qn_time_with_launches(170e-6, 2), 170e-6, 1e-9);
    assert_close(qn_time_with_launches(100e-6, 2), 104.5e-6, 1e-9);
    assert_close(qn_time_with_launches(70e-6, 2), 79e-6, 1e-9);
    assert_close(qn_time_with_launches(12e-6, 2), 14.7e-6, 1e-9);
    assert_close(qn_time_with_launches(12e-6, 0), 12e-6, 1e-9);
}

static void test_variant_choice(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Rig) rig = rig_new();
    rig->rt.cache_dir = dir;
    assert_opens(rig, "200 1 100", "200 1 100 1");
    assert_opens(rig, "200 1 100", "1");
    assert_opens(rig, "100", "100");
    assert_opens(rig, "broken 100", "broken 100 100");
    assert_opens(rig, "broken 100",
                 "broken 100 100"); /* The failure may have been a passing one. */
    assert_opens(rig, "broken broken", "broken broken");
}

/* The driver's threads get the 2 MiB that they have under `ulimit -s unlimited`. */
static void use_small_stacks(void)
{
    pthread_attr_t attributes;
    g_assert_true(pthread_attr_init(&attributes) == 0 &&
                  pthread_attr_setstacksize(&attributes, 2 << 20) == 0 &&
                  pthread_setattr_default_np(&attributes) == 0);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    use_small_stacks();
    g_test_add_func("/device/large-fill", test_large_fill);
    g_test_add_func("/device/choose", test_choose);
    g_test_add_func("/device/amd-memory", test_amd_memory);
    g_test_add_func("/device/memory-by-process", test_memory_by_process);
    g_test_add_func("/device/grant", test_grant);
    g_test_add_func("/device/long-fft", test_long_fft);
    g_test_add_func("/device/many-launches", test_many_launches_keep_their_order);
    g_test_add_func("/device/batches", test_batches_are_cautious);
    g_test_add_func("/device/batches-in-company", test_batches_grow_on_shared_card);
    g_test_add_func("/device/compiler-errors", test_compiler_errors_are_shown);
    g_test_add_func("/device/kernel-cache", test_kernel_cache);
    g_test_add_func("/device/variant-choice", test_variant_choice);
    g_test_add_func("/device/variant-tiers", test_variant_tiers);
    g_test_add_func("/device/launches-count", test_launches_count);
    g_test_add_func("/device/building-side-by-side", test_building_side_by_side);
    g_test_add_func("/device/large-local-memory", test_large_local_memory);
    if (g_test_slow())
        g_test_add_func("/device/race-for-oclgrind", test_race_for_oclgrind);
    return g_test_run();
}

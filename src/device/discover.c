/* discover.c: asks OpenCL what devices there are. */
#include "device/opencl.h"
#include "device/sharing/telemetry.h"

enum {
    PCI_VENDOR_NVIDIA = 0x10DE,
    PCI_VENDOR_AMD = 0x1002,
    MAX_PLATFORMS = 32,
    MAX_DEVICES = 256,
    MAX_TEXT = 16384,
};

/* Asks one device a series of questions, and keeps the first failure. */
typedef struct {
    QnRuntime *rt;
    cl_device_id device;
    GError *error;
} Probe;

static void ask(Probe *probe, cl_device_info query, void *answer, size_t size)
{
    if (!probe->error)
        (void)QN_CL(probe->rt, &probe->error, clGetDeviceInfo, probe->device, query, size, answer,
                    NULL);
}

#define ASK(probe, query, answer) ask(probe, query, &(answer), sizeof(answer))

/* Asks what a driver may advertise and still not know, so a failure is not kept. */
static gboolean try_ask(Probe *probe, cl_device_info query, void *answer, size_t size)
{
    return QN_CL(probe->rt, NULL, clGetDeviceInfo, probe->device, query, size, answer, NULL);
}

static char *tidy(const char *text)
{
    return g_strstrip(g_utf8_make_valid(text, -1));
}

static char *ask_text(Probe *probe, cl_device_info query)
{
    char answer[MAX_TEXT] = "";
    ask(probe, query, answer, sizeof answer - 1);
    return tidy(answer);
}

static char *read_uuid(Probe *probe, const char *extensions)
{
    uint8_t bytes[16];
    const uint8_t none[16] = {0};
    if (!strstr(extensions, "cl_khr_device_uuid") ||
        !try_ask(probe, QN_QUERY_UUID, bytes, sizeof bytes) ||
        memcmp(bytes, none, sizeof none) == 0)
        return NULL;
    GString *uuid = g_string_new(NULL);
    for (size_t i = 0; i < sizeof bytes; i++)
        g_string_append_printf(uuid, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                               bytes[i]);
    return g_string_free(uuid, FALSE);
}

static char *pci_address(cl_uint domain, cl_uint bus, cl_uint device, cl_uint function)
{
    return g_strdup_printf("%04x:%02x:%02x.%x", domain, bus, device, function);
}

static char *read_pci(Probe *probe, const char *extensions)
{
    cl_uint pci[4] = {0};
    uint8_t topology[24];
    if (strstr(extensions, "cl_khr_pci_bus_info") && try_ask(probe, QN_QUERY_PCI, pci, sizeof pci))
        return pci_address(pci[0], pci[1], pci[2], pci[3]);
    if (strstr(extensions, "cl_amd_device_attribute_query") &&
        try_ask(probe, QN_QUERY_AMD_TOPOLOGY, topology, sizeof topology))
        return pci_address(0, topology[21], topology[22], topology[23]);
    if (strstr(extensions, "cl_nv_device_attribute_query") &&
        try_ask(probe, QN_QUERY_NVIDIA_BUS, &pci[1], sizeof pci[1]) &&
        try_ask(probe, QN_QUERY_NVIDIA_SLOT, &pci[2], sizeof pci[2])) {
        try_ask(probe, QN_QUERY_NVIDIA_DOMAIN, &pci[0], sizeof pci[0]);
        return pci_address(pci[0], pci[1], pci[2], 0);
    }
    return NULL;
}

/* AMD's device name is the chip ("gfx1031"); people know the card by its board name. */
static char *read_name(Probe *probe, const char *extensions)
{
    g_autofree char *name = ask_text(probe, CL_DEVICE_NAME);
    char board[256] = "";
    if (!strstr(extensions, "cl_amd_device_attribute_query") ||
        !try_ask(probe, QN_QUERY_AMD_BOARD, board, sizeof board - 1) || !*board)
        return g_steal_pointer(&name);
    g_autofree char *board_name = tidy(board);
    return g_strdup_printf("%s (%s)", board_name, name);
}

static void read_kind(Probe *probe, QnDeviceInfo *info)
{
    cl_device_type type = 0;
    cl_uint vendor = 0;
    ASK(probe, CL_DEVICE_TYPE, type);
    ASK(probe, CL_DEVICE_VENDOR_ID, vendor);
    if (type & CL_DEVICE_TYPE_CPU)
        info->type = QN_DEVICE_CPU;
    else
        info->type = type & CL_DEVICE_TYPE_GPU ? QN_DEVICE_GPU : QN_DEVICE_OTHER;
    if (info->type == QN_DEVICE_GPU && vendor == PCI_VENDOR_NVIDIA)
        info->vendor = QN_VENDOR_NVIDIA;
    else if (info->type == QN_DEVICE_GPU && vendor == PCI_VENDOR_AMD)
        info->vendor = QN_VENDOR_AMD;
    info->has_generic_driver = g_strv_contains(
        (const char *const[]){"Portable Computing Language", "rusticl", "Clover", NULL},
        info->platform);
    info->compiler = info->has_generic_driver ? QN_VENDOR_OTHER : info->vendor;
    if (info->compiler != QN_VENDOR_NVIDIA)
        return;
    try_ask(probe, QN_QUERY_NVIDIA_GENERATION, &info->nvidia_generation,
            sizeof info->nvidia_generation);
    try_ask(probe, QN_QUERY_NVIDIA_REVISION, &info->nvidia_revision, sizeof info->nvidia_revision);
}

/* Mesa's Clover offers cards for which it cannot compile the kernels. */
static void require_version(Probe *probe)
{
    g_autofree char *version = ask_text(probe, CL_DEVICE_VERSION);
    if (g_str_has_prefix(version, "OpenCL 1.0") || g_str_has_prefix(version, "OpenCL 1.1"))
        qn_error_set(&probe->error, QN_ERROR_NO_DEVICE, "it has %s, and quern needs 1.2", version);
}

static void info_free(void *data)
{
    QnDeviceInfo *info = data;
    g_free(info->name);
    g_free(info->maker);
    g_free(info->platform);
    g_free(info->driver);
    g_free(info->uuid);
    g_free(info->pci);
    g_free(info->slice);
    g_free(info->id);
    g_free(info);
}

/* A batch system names the slice that it has given, whichever UUID OpenCL then reports. */
static char *slice_given(const QnDeviceInfo *info)
{
    const char *given = info->vendor == QN_VENDOR_NVIDIA ? g_getenv("CUDA_VISIBLE_DEVICES") : NULL;
    g_auto(GStrv) names = g_strsplit(given ? given : "", ",", -1);
    const char *name = info->ordinal < g_strv_length(names) ? names[info->ordinal] : "";
    return g_str_has_prefix(name, QN_SLICE_PREFIX) ? tidy(name) : NULL;
}

static QnDeviceInfo *read_device(QnRuntime *rt, cl_device_id device, unsigned ordinal,
                                 const char *platform, GError **error)
{
    Probe probe = {.rt = rt, .device = device};
    QnDeviceInfo *info = g_new0(QnDeviceInfo, 1);
    g_autofree char *extensions = ask_text(&probe, CL_DEVICE_EXTENSIONS);
    size_t max_items = 0;
    ASK(&probe, CL_DEVICE_MAX_WORK_GROUP_SIZE, max_items);
    info->platform = tidy(platform);
    read_kind(&probe, info);
    require_version(&probe);
    info->handle = device;
    info->ordinal = ordinal;
    info->slice = slice_given(info);
    info->name = read_name(&probe, extensions);
    info->maker = ask_text(&probe, CL_DEVICE_VENDOR);
    info->driver = ask_text(&probe, CL_DRIVER_VERSION);
    info->uuid = read_uuid(&probe, extensions);
    info->pci = read_pci(&probe, extensions);
    ASK(&probe, CL_DEVICE_GLOBAL_MEM_SIZE, info->vram_bytes);
    ASK(&probe, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_buffer_bytes);
    ASK(&probe, CL_DEVICE_LOCAL_MEM_SIZE, info->local_bytes);
    info->max_items = (uint32_t)MIN(max_items, UINT32_MAX);
    ASK(&probe, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    ASK(&probe, CL_DEVICE_MAX_CLOCK_FREQUENCY, info->clock_mhz);
    ASK(&probe, CL_DEVICE_HOST_UNIFIED_MEMORY, info->shares_host_memory);
    info->shares_host_memory = info->shares_host_memory != 0;
    info->fp64 =
        strstr(extensions, "cl_khr_fp64") && g_strcmp0(g_getenv("QUERN_HIDE_FP64"), "1") != 0;
    if (probe.error) {
        g_propagate_error(error, probe.error);
        info_free(info);
        return NULL;
    }
    g_autoptr(QnTelemetry) telemetry = qn_telemetry_new(info);
    info->vram_bytes = qn_telemetry_memory(telemetry).total_bytes;
    if (qn_telemetry_finds_slice(telemetry))
        info->slice = g_strconcat(QN_SLICE_PREFIX, info->uuid, NULL);
    return info;
}

/* `earlier` holds the devices found before this one, in the driver's order. */
static char *stable_id(const QnDeviceInfo *info, const GPtrArray *earlier)
{
    if (info->slice)
        return g_strdup(info->slice);
    if (info->uuid || info->pci)
        return g_strdup(info->uuid ? info->uuid : info->pci);
    unsigned ordinal = 0;
    for (guint i = 0; i < earlier->len; i++) {
        const QnDeviceInfo *other = earlier->pdata[i];
        if (g_str_equal(other->platform, info->platform) && g_str_equal(other->name, info->name))
            ordinal++;
    }
    return g_strdup_printf("%s/%s/%u", info->platform, info->name, ordinal);
}

/* A platform with no device is no failure. */
static cl_int list_devices(cl_platform_id platform, cl_device_id *devices, cl_uint *count)
{
    const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, count);
    *count = status == CL_SUCCESS ? MIN(*count, MAX_DEVICES) : 0;
    return status == CL_DEVICE_NOT_FOUND ? CL_SUCCESS : status;
}

static void add_platform(QnRuntime *rt, cl_platform_id platform, GPtrArray *found)
{
    char name[256] = "";
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    g_autoptr(GError) error = NULL;
    if (!QN_CL(rt, &error, clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof name - 1, name,
               NULL) ||
        !QN_CL(rt, &error, list_devices, platform, devices, &count)) {
        qn_log(rt, QN_LOG_WARNING, "leaving out an OpenCL platform: %s", error->message);
        return;
    }
    for (cl_uint i = 0; i < count; i++) {
        QnDeviceInfo *info = read_device(rt, devices[i], i, name, &error);
        if (!info) {
            qn_log(rt, QN_LOG_WARNING, "leaving out a device of %s: %s", name, error->message);
            g_clear_error(&error);
            continue;
        }
        info->id = stable_id(info, found);
        g_ptr_array_add(found, info);
    }
}

static gboolean keep_visible(GPtrArray *found, GError **error)
{
    const char *visible = g_getenv(QN_VISIBLE_DEVICES);
    if (g_strcmp0(visible, QN_NO_VISIBLE_DEVICE) == 0)
        return qn_fail(error, QN_ERROR_NO_DEVICE,
                       QN_VISIBLE_DEVICES "=%s hides every device, as from a job that was added "
                                          "with --gpus 0",
                       visible);
    g_auto(GStrv) ids = g_strsplit(visible ? visible : "", ";", -1);
    for (guint i = found->len; *ids && i-- > 0;) {
        if (!g_strv_contains((const char *const *)ids, ((const QnDeviceInfo *)found->pdata[i])->id))
            g_ptr_array_remove_index(found, i);
    }
    return found->len > 0 || qn_fail(error, QN_ERROR_NO_DEVICE,
                                     QN_VISIBLE_DEVICES ": no device has an id in '%s'", visible);
}

unsigned qn_platforms_count(QnRuntime *rt)
{
    cl_uint count = 0;
    return qn_opencl_load(NULL) && QN_CL(rt, NULL, clGetPlatformIDs, 0, NULL, &count) ? count : 0;
}

GPtrArray *qn_devices_discover(QnRuntime *rt, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!qn_opencl_load(&failure)) {
        qn_error_set(error, QN_ERROR_NO_DEVICE,
                     "%s. Install it (on Debian and Ubuntu: " QN_LOADER_PACKAGE
                     ") and your GPU's OpenCL driver",
                     failure->message);
        return NULL;
    }
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (!QN_CL(rt, NULL, clGetPlatformIDs, MAX_PLATFORMS, platforms, &count))
        count = 0;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(info_free);
    for (cl_uint i = 0; i < MIN(count, MAX_PLATFORMS); i++)
        add_platform(rt, platforms[i], found);
    if (found->len == 0) {
        qn_error_set(error, QN_ERROR_NO_DEVICE,
                     "%s. Install your GPU's OpenCL driver (on Debian and Ubuntu: "
                     "nvidia-opencl-icd, rocm-opencl-icd or intel-opencl-icd), or pocl-opencl-icd "
                     "to run on the CPU%s. `quern doctor` finds the cause",
                     count ? "OpenCL offers no device" : "no OpenCL platform was found",
                     count ? ". If it is installed, check that this user may open the card (groups "
                             "render and video) and write to its home folder"
                           : "");
        return NULL;
    }
    qn_devices_rank(found);
    return keep_visible(found, error) ? g_steal_pointer(&found) : NULL;
}

#include "device/sharing/telemetry.h"

#include <math.h>

/* NVML is loaded at run time and declared here, so neither building nor running needs it. */
typedef struct {
    uint32_t version;
    uint64_t total, reserved, free, used;
} NvmlMemory;

typedef struct {
    uint32_t pid;
    uint64_t bytes;
    uint32_t gpu_instance, compute_instance;
} NvmlProcess;

enum {
    MAX_PROCESSES = 512,
    NVML_SUCCESS = 0,
    NVML_MEMORY_V2 = 0x02000000 | sizeof(NvmlMemory),
};

typedef struct {
    gboolean is_started;
    void *card; /* NULL if NVML does not know this device. */
    gboolean is_slice;
    int (*init)(void);
    int (*shutdown)(void);
    int (*by_uuid)(const char *uuid, void **card);
    int (*by_pci)(const char *address, void **card);
    int (*memory)(void *card, NvmlMemory *memory);
    /* These may be NULL. */
    int (*processes)(void *card, uint32_t *count, NvmlProcess *processes);
    int (*load)(void *card, uint32_t percent[2]);
    int (*power)(void *card, uint32_t *milliwatts);
    int (*temperature)(void *card, int sensor, uint32_t *celsius);
    int (*display)(void *card, int *is_active);
} Nvml;

struct QnTelemetry {
    const QnDeviceInfo *info;
    Nvml nvml;
    char *root;
    char *sysfs; /* The card's folder, for AMD. */
};

static gboolean bind_symbol(void *library, const char *name, void *function)
{
    void *symbol = qn_library_function(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

static gboolean nvml_knows(Nvml *nvml, const char *prefix, const char *uuid)
{
    g_autofree char *name = g_strconcat(prefix, uuid, NULL);
    return uuid && nvml->by_uuid(name, &nvml->card) == NVML_SUCCESS;
}

/* A MIG slice has the PCI address of its whole card, whose readings are not the slice's. */
static gboolean nvml_find(Nvml *nvml, const QnDeviceInfo *info)
{
    if (info->slice)
        return nvml_knows(nvml, "", info->slice);
    if (nvml_knows(nvml, "GPU-", info->uuid))
        return TRUE;
    nvml->is_slice = nvml_knows(nvml, QN_SLICE_PREFIX, info->uuid);
    return nvml->is_slice || (info->pci && nvml->by_pci(info->pci, &nvml->card) == NVML_SUCCESS);
}

static void nvml_open(Nvml *nvml, const QnDeviceInfo *info)
{
    void *library = qn_library_open("libnvidia-ml.so.1", NULL);
    if (!library || !bind_symbol(library, "nvmlInit_v2", &nvml->init) ||
        !bind_symbol(library, "nvmlShutdown", &nvml->shutdown) ||
        !bind_symbol(library, "nvmlDeviceGetHandleByUUID", &nvml->by_uuid) ||
        !bind_symbol(library, "nvmlDeviceGetHandleByPciBusId_v2", &nvml->by_pci) ||
        !bind_symbol(library, "nvmlDeviceGetMemoryInfo_v2", &nvml->memory) ||
        nvml->init() != NVML_SUCCESS)
        return;
    nvml->is_started = TRUE;
    bind_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v3", &nvml->processes);
    bind_symbol(library, "nvmlDeviceGetUtilizationRates", &nvml->load);
    bind_symbol(library, "nvmlDeviceGetPowerUsage", &nvml->power);
    bind_symbol(library, "nvmlDeviceGetTemperature", &nvml->temperature);
    bind_symbol(library, "nvmlDeviceGetDisplayActive", &nvml->display);
    if (!nvml_find(nvml, info))
        nvml->card = NULL;
}

QnTelemetry *qn_telemetry_new_at(const QnDeviceInfo *info, const char *root)
{
    QnTelemetry *telemetry = g_new0(QnTelemetry, 1);
    telemetry->info = info;
    telemetry->root = g_strdup(root);
    if (info->vendor == QN_VENDOR_NVIDIA)
        nvml_open(&telemetry->nvml, info);
    /* An integrated GPU's "VRAM" is a small reserve, not what it can allocate. */
    if (info->vendor == QN_VENDOR_AMD && info->pci && !info->shares_host_memory)
        telemetry->sysfs = g_build_filename(root, "sys/bus/pci/devices", info->pci, NULL);
    return telemetry;
}

QnTelemetry *qn_telemetry_new(const QnDeviceInfo *info)
{
    return qn_telemetry_new_at(info, "/");
}

void qn_telemetry_free(QnTelemetry *telemetry)
{
    if (!telemetry)
        return;
    if (telemetry->nvml.is_started)
        telemetry->nvml.shutdown();
    g_free(telemetry->root);
    g_free(telemetry->sysfs);
    g_free(telemetry);
}

gboolean qn_telemetry_finds_slice(const QnTelemetry *telemetry)
{
    return telemetry->nvml.is_slice;
}

static gboolean read_sysfs(const QnTelemetry *telemetry, const char *name, guint64 *value)
{
    g_autofree char *path = g_build_filename(telemetry->sysfs, name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) &&
           g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, G_MAXINT64, value, NULL);
}

QnMemory qn_telemetry_memory(const QnTelemetry *telemetry)
{
    const Nvml *nvml = &telemetry->nvml;
    NvmlMemory memory = {.version = NVML_MEMORY_V2};
    if (nvml->card && nvml->memory(nvml->card, &memory) == NVML_SUCCESS)
        return (QnMemory){memory.total - memory.reserved, memory.free, "nvml"};
    guint64 total = 0;
    guint64 used = 0;
    if (telemetry->sysfs && read_sysfs(telemetry, "mem_info_vram_total", &total) &&
        read_sysfs(telemetry, "mem_info_vram_used", &used))
        return (QnMemory){total, total - MIN(used, total), "sysfs"};
    return (QnMemory){telemetry->info->vram_bytes, telemetry->info->vram_bytes, "opencl"};
}

/* A file's text, with a newline before its first line too. Never NULL. */
static char *read_lines(const char *folder, const char *name, const char *leaf)
{
    g_autofree char *path = g_build_filename(folder, name, leaf, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strconcat("\n", text, NULL);
}

/* What follows `key` at the start of a line, or NULL. */
static const char *value_of(const char *lines, const char *key)
{
    g_autofree char *start = g_strconcat("\n", key, NULL);
    const char *found = strstr(lines, start);
    return found ? found + strlen(start) + strspn(found + strlen(start), " \t") : NULL;
}

static uint64_t number_of(const char *lines, const char *key)
{
    const char *value = value_of(lines, key);
    char *unit = NULL;
    const uint64_t number = g_ascii_strtoull(value ? value : "", &unit, 10);
    return number << (g_str_has_prefix(unit, " KiB")   ? 10
                      : g_str_has_prefix(unit, " MiB") ? 20
                                                       : 0);
}

uint64_t qn_telemetry_host_spare_bytes(const QnTelemetry *telemetry)
{
    g_autofree char *lines = read_lines(telemetry->root, "proc/meminfo", NULL);
    return value_of(lines, "MemAvailable:") ? number_of(lines, "MemAvailable:") << 10 : UINT64_MAX;
}

/* The folder of a card in the kernel's DRM has a subfolder for each of its sockets. */
static gboolean has_socket_in_use(const char *card)
{
    g_autoptr(GDir) dir = g_dir_open(card, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *state =
            g_str_has_prefix(name, "card") ? read_lines(card, name, "enabled") : NULL;
        if (state && value_of(state, "enabled"))
            return TRUE;
    }
    return FALSE;
}

gboolean qn_telemetry_drives_display(const QnTelemetry *telemetry)
{
    const Nvml *nvml = &telemetry->nvml;
    int is_active = 0;
    if (nvml->card && nvml->display && nvml->display(nvml->card, &is_active) == NVML_SUCCESS)
        return is_active != 0;
    if (!telemetry->info->pci)
        return FALSE;
    g_autofree char *drm =
        g_build_filename(telemetry->root, "sys/bus/pci/devices", telemetry->info->pci, "drm", NULL);
    g_autoptr(GDir) dir = g_dir_open(drm, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *card = g_build_filename(drm, name, NULL);
        if (has_socket_in_use(card))
            return TRUE;
    }
    return FALSE;
}

/* Several descriptors may stand for one client of the driver's. */
static gboolean from_descriptors(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    /* amdgpu's older and newer key, i915's and xe's. */
    static const char *const keys[] = {
        "drm-memory-vram:", "drm-total-vram:", "drm-total-local0:", "drm-total-vram0:"};
    g_autofree char *folder = g_strdup_printf("%s/proc/%d/fdinfo", root, pid);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    g_autoptr(GHashTable) clients = g_hash_table_new(NULL, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *lines = read_lines(folder, name, NULL);
        const char *card = value_of(lines, "drm-pdev:");
        size_t key = 0;
        while (key < G_N_ELEMENTS(keys) && !value_of(lines, keys[key]))
            key++;
        if (card && g_str_has_prefix(card, pci) && key < G_N_ELEMENTS(keys) &&
            g_hash_table_add(clients, GSIZE_TO_POINTER(number_of(lines, "drm-client-id:"))))
            *bytes += number_of(lines, keys[key]);
    }
    return g_hash_table_size(clients) > 0;
}

/* ROCm's own account, in which a card goes by a number. */
static gboolean from_kfd(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    g_autofree char *kfd = g_build_filename(root, "sys/class/kfd/kfd", NULL);
    g_autofree char *nodes = g_build_filename(kfd, "topology/nodes", NULL);
    g_autoptr(GDir) dir = g_dir_open(nodes, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *properties = read_lines(nodes, name, "properties");
        const unsigned place = (unsigned)number_of(properties, "location_id ");
        g_autofree char *address =
            g_strdup_printf("%04x:%02x:%02x.%x", (unsigned)number_of(properties, "domain "),
                            place >> 8, place >> 3 & 31, place & 7);
        if (!g_str_equal(address, pci))
            continue;
        g_autofree char *id = read_lines(nodes, name, "gpu_id");
        g_autofree char *file = g_strdup_printf("proc/%d/vram_%s", pid, g_strstrip(id));
        g_autofree char *used = read_lines(kfd, file, NULL);
        *bytes = number_of(used, "");
        return used[1] != '\0';
    }
    return FALSE;
}

/* Some kernels show ROCm's memory in both accounts. */
gboolean qn_drm_process_memory(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    uint64_t by_drm = 0;
    uint64_t by_kfd = 0;
    const gboolean drm_knows = from_descriptors(root, pci, pid, &by_drm);
    const gboolean kfd_knows = from_kfd(root, pci, pid, &by_kfd);
    *bytes = MAX(by_drm, by_kfd);
    return drm_knows || kfd_knows;
}

/* In a container, the driver may know a process by another id. */
gboolean qn_telemetry_process_memory(const QnTelemetry *telemetry, QnPid pid, uint64_t *bytes)
{
    const QnDeviceInfo *info = telemetry->info;
    if (info->vendor != QN_VENDOR_NVIDIA && info->pci && !info->shares_host_memory)
        return qn_drm_process_memory(telemetry->root, info->pci, pid, bytes);
    const Nvml *nvml = &telemetry->nvml;
    NvmlProcess processes[MAX_PROCESSES];
    uint32_t count = MAX_PROCESSES;
    if (!nvml->card || !nvml->processes ||
        nvml->processes(nvml->card, &count, processes) != NVML_SUCCESS)
        return FALSE;
    for (uint32_t i = 0; i < MIN(count, MAX_PROCESSES); i++) {
        *bytes = processes[i].bytes;
        if (processes[i].pid == (uint32_t)pid)
            return *bytes <= info->vram_bytes; /* All ones stands for unknown. */
    }
    return FALSE;
}

/* A file of the card's hwmon folder, whose name varies. */
static double read_hwmon(const QnTelemetry *telemetry, const char *name, double scale)
{
    g_autofree char *folders = g_build_filename(telemetry->sysfs, "hwmon", NULL);
    g_autoptr(GDir) dir = g_dir_open(folders, 0, NULL);
    const char *folder = dir ? g_dir_read_name(dir) : NULL;
    g_autofree char *path = folder ? g_build_filename("hwmon", folder, name, NULL) : NULL;
    guint64 value = 0;
    return path && read_sysfs(telemetry, path, &value) ? (double)value * scale : NAN;
}

static QnSensors sysfs_sensors(const QnTelemetry *telemetry)
{
    guint64 busy = 0;
    const double average_w = read_hwmon(telemetry, "power1_average", 1e-6);
    return (QnSensors){
        .load_percent = read_sysfs(telemetry, "gpu_busy_percent", &busy) ? (double)busy : NAN,
        .power_w = isnan(average_w) ? read_hwmon(telemetry, "power1_input", 1e-6) : average_w,
        .temperature_c = read_hwmon(telemetry, "temp1_input", 1e-3),
    };
}

QnSensors qn_telemetry_sensors(const QnTelemetry *telemetry)
{
    if (telemetry->sysfs)
        return sysfs_sensors(telemetry);
    const Nvml *nvml = &telemetry->nvml;
    QnSensors sensors = {NAN, NAN, NAN};
    uint32_t value[2] = {0};
    if (nvml->card && nvml->load && nvml->load(nvml->card, value) == NVML_SUCCESS)
        sensors.load_percent = *value;
    if (nvml->card && nvml->power && nvml->power(nvml->card, value) == NVML_SUCCESS)
        sensors.power_w = *value * 1e-3;
    if (nvml->card && nvml->temperature && nvml->temperature(nvml->card, 0, value) == NVML_SUCCESS)
        sensors.temperature_c = *value;
    return sensors;
}

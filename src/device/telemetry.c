#include "device/telemetry.h"

#include <dlfcn.h>
#include <unistd.h>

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
    void *library;
    void *card; /* NULL if NVML does not know this device. */
    int (*init)(void);
    int (*shutdown)(void);
    int (*by_uuid)(const char *uuid, void **card);
    int (*by_pci)(const char *address, void **card);
    int (*memory)(void *card, NvmlMemory *memory);
    int (*processes)(void *card, uint32_t *count, NvmlProcess *processes); /* May be NULL. */
} Nvml;

struct QnTelemetry {
    const QnDeviceInfo *info;
    Nvml nvml;
    char *sysfs; /* The card's folder, for AMD. */
};

static gboolean bind_symbol(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

static void nvml_open(Nvml *nvml, const QnDeviceInfo *info)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return;
    if (!bind_symbol(library, "nvmlInit_v2", &nvml->init) ||
        !bind_symbol(library, "nvmlShutdown", &nvml->shutdown) ||
        !bind_symbol(library, "nvmlDeviceGetHandleByUUID", &nvml->by_uuid) ||
        !bind_symbol(library, "nvmlDeviceGetHandleByPciBusId_v2", &nvml->by_pci) ||
        !bind_symbol(library, "nvmlDeviceGetMemoryInfo_v2", &nvml->memory) ||
        nvml->init() != NVML_SUCCESS) {
        dlclose(library);
        return;
    }
    nvml->library = library;
    bind_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v3", &nvml->processes);
    g_autofree char *uuid = info->uuid ? g_strconcat("GPU-", info->uuid, NULL) : NULL;
    if (!(uuid && nvml->by_uuid(uuid, &nvml->card) == NVML_SUCCESS) &&
        !(info->pci && nvml->by_pci(info->pci, &nvml->card) == NVML_SUCCESS))
        nvml->card = NULL;
}

QnTelemetry *qn_telemetry_new_at(const QnDeviceInfo *info, const char *pci_folder)
{
    QnTelemetry *telemetry = g_new0(QnTelemetry, 1);
    telemetry->info = info;
    if (info->vendor == QN_VENDOR_NVIDIA)
        nvml_open(&telemetry->nvml, info);
    /* An integrated GPU's "VRAM" is a small reserve, not what it can allocate. */
    if (info->vendor == QN_VENDOR_AMD && info->pci && !info->shares_host_memory)
        telemetry->sysfs = g_build_filename(pci_folder, info->pci, NULL);
    return telemetry;
}

QnTelemetry *qn_telemetry_new(const QnDeviceInfo *info)
{
    return qn_telemetry_new_at(info, "/sys/bus/pci/devices");
}

void qn_telemetry_free(QnTelemetry *telemetry)
{
    if (!telemetry)
        return;
    if (telemetry->nvml.library) {
        telemetry->nvml.shutdown();
        dlclose(telemetry->nvml.library);
    }
    g_free(telemetry->sysfs);
    g_free(telemetry);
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

/* In a container, the driver may know this process by another id. */
gboolean qn_telemetry_own_memory(const QnTelemetry *telemetry, uint64_t *bytes)
{
    const Nvml *nvml = &telemetry->nvml;
    NvmlProcess processes[MAX_PROCESSES];
    uint32_t count = MAX_PROCESSES;
    if (!nvml->card || !nvml->processes ||
        nvml->processes(nvml->card, &count, processes) != NVML_SUCCESS)
        return FALSE;
    for (uint32_t i = 0; i < MIN(count, MAX_PROCESSES); i++) {
        *bytes = processes[i].bytes;
        if (processes[i].pid == (uint32_t)getpid())
            return *bytes <= telemetry->info->vram_bytes; /* All ones stands for unknown. */
    }
    return FALSE;
}

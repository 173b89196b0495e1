/* info.h: the OpenCL devices of this host, their stable names, and choosing one. */
#pragma once

#include "base/runtime.h"

/* The limits that the portable variant of each kernel keeps to. */
enum {
    QN_PORTABLE_ITEMS = 256,
    QN_PORTABLE_LOCAL_BYTES = 32 << 10,
};

typedef enum {
    QN_DEVICE_GPU,
    QN_DEVICE_CPU,
    QN_DEVICE_OTHER,
} QnDeviceType;

typedef enum {
    QN_VENDOR_OTHER,
    QN_VENDOR_NVIDIA,
    QN_VENDOR_AMD,
} QnVendor;

typedef struct {
    unsigned index; /* GPUs come first, best first. */
    QnDeviceType type;
    QnVendor vendor; /* QN_VENDOR_OTHER unless the device is a GPU. */
    /* Whose compiler and driver the kernels get. It is QN_VENDOR_OTHER where PoCL or Mesa drives
     * the card, as PoCL does NVIDIA's under WSL2. */
    QnVendor compiler;
    gboolean has_generic_driver; /* PoCL or Mesa. */
    char *name;
    char *maker; /* As the driver spells it. */
    char *platform;
    char *driver;
    char *uuid;  /* 8-4-4-4-12 hex digits, or NULL. */
    char *pci;   /* DDDD:BB:DD.F, or NULL. */
    char *slice; /* NVIDIA's name for a MIG slice of a card, or NULL. */
    /* The same across restarts: the slice, else the UUID, else the address, else PLATFORM/NAME/N.
     */
    char *id;
    uint64_t vram_bytes;
    uint64_t max_buffer_bytes;
    uint64_t local_bytes;
    uint32_t max_items; /* In a work-group. */
    uint32_t compute_units;
    uint32_t clock_mhz;
    uint32_t nvidia_generation; /* The major compute capability under NVIDIA's driver, or 0. */
    uint32_t nvidia_revision;   /* The minor compute capability. */
    gboolean fp64;
    gboolean shares_host_memory;
    unsigned ordinal; /* In its driver's own list. */
    void *handle;     /* The cl_device_id. */
} QnDeviceInfo;

#define QN_SLICE_PREFIX "MIG-"

/* Unless this variable is empty, only the devices whose ids it lists (ID;ID;...) are found. */
#define QN_VISIBLE_DEVICES "QUERN_VISIBLE_DEVICES"
#define QN_NO_VISIBLE_DEVICE "none"

/* Loads the library through which every driver is reached; the next two functions do so themselves.
 * Fails with QN_ERROR_NO_DEVICE. Debian and Ubuntu have the library in QN_LOADER_PACKAGE. */
gboolean qn_opencl_load(GError **error);
#define QN_LOADER_PACKAGE "ocl-icd-libopencl1"

unsigned qn_platforms_count(QnRuntime *rt);

/* Every device, as QnDeviceInfo. Never empty: with none, it fails with QN_ERROR_NO_DEVICE and says
 * what to install. */
GPtrArray *qn_devices_discover(QnRuntime *rt, GError **error);

/* Puts the best first, and gives each its index. Equal devices keep their order. */
void qn_devices_rank(GPtrArray *devices);

/* Picks by index, "gpu", "cpu", UUID, PCI address, id or part of a name. NULL picks the best. */
const QnDeviceInfo *qn_devices_choose(const GPtrArray *devices, const char *wanted, GError **error);

/* Borrowed pointers to every device that `wanted` matches; for NULL or "all", to all devices of the
 * best device's type. A card that two drivers offer is there once. */
GPtrArray *qn_devices_choose_all(const GPtrArray *devices, const char *wanted, GError **error);

const char *qn_device_type_name(QnDeviceType type);

/* Logs that the device is to be used; `wanted` says that the user chose it. */
void qn_device_announce(const QnRuntime *rt, const QnDeviceInfo *info, gboolean wanted);

/* telemetry.h: what a card's own driver says about it, which OpenCL does not or gets wrong. */
#pragma once

#include "device/info.h"

typedef struct QnTelemetry QnTelemetry;

typedef struct {
    uint64_t total_bytes; /* As much as programs can use. */
    uint64_t free_bytes;  /* Equal to the total where the source does not know. */
    const char *source;   /* "nvml", "sysfs" or "opencl". */
} QnMemory;

/* Borrows `info`. Never fails: with no better source it repeats OpenCL's figure. */
QnTelemetry *qn_telemetry_new(const QnDeviceInfo *info);
/* For tests: looks for sys/ and proc/ in `root`. */
QnTelemetry *qn_telemetry_new_at(const QnDeviceInfo *info, const char *root);
void qn_telemetry_free(QnTelemetry *telemetry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnTelemetry, qn_telemetry_free)

/* A fresh reading, other programs' use included. */
QnMemory qn_telemetry_memory(const QnTelemetry *telemetry);

/* What the host could give to programs without swapping; UINT64_MAX if it does not say. */
uint64_t qn_telemetry_host_spare_bytes(const QnTelemetry *telemetry);
gboolean qn_telemetry_drives_display(const QnTelemetry *telemetry);
/* Whether the driver knows the device's UUID only as that of a MIG slice. */
gboolean qn_telemetry_finds_slice(const QnTelemetry *telemetry);

/* All that a process takes of the card. FALSE if the driver does not say. */
gboolean qn_telemetry_process_memory(const QnTelemetry *telemetry, QnPid pid, uint64_t *bytes);
/* What a process takes of an AMD or Intel card, by the files in `root`'s proc/ and sys/. */
gboolean qn_drm_process_memory(const char *root, const char *pci, QnPid pid, uint64_t *bytes);

/* Each is NaN if the driver does not say. */
typedef struct {
    double load_percent, power_w, temperature_c;
} QnSensors;

QnSensors qn_telemetry_sensors(const QnTelemetry *telemetry);

/* hardware.h: the GPUs on the bus, their kernel modules and their device nodes. */
#pragma once

#include "doctor/findings.h"

typedef struct {
    char *pci;
    const char *vendor;
    unsigned makers; /* Whose drivers could serve it, the vendor's own in the lowest bit. */
    char *module;    /* The kernel's driver, or NULL. */
} QnGpu;

GArray *qn_gpus_list(void); /* Of QnGpu. */

/* The paths that a driver of `makers` opens for it. */
GStrv qn_gpu_nodes(const QnGpu *gpu, unsigned makers);

/* For one that OpenCL does not offer. Each is TRUE if it has found the cause. */
gboolean qn_gpu_find_module_fault(QnFindings *findings, const QnGpu *gpu, QnFindingStatus status);
gboolean qn_gpu_find_node_fault(QnFindings *findings, const QnGpu *gpu, unsigned makers);

/* The name of a user or group, or else its number. */
char *qn_user_name(uid_t user);
char *qn_group_name(gid_t group);

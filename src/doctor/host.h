/* host.h: the checks of a host's parts, which doctor.c and unit_rules.c put together. */
#pragma once

#include "doctor/findings.h"
#include "doctor/probe.h"

/* drivers.c: the loader, the drivers that are registered with it, and those only installed */

typedef struct {
    char *origin; /* The .icd file or the variable that names the library. */
    char *library;
    unsigned maker;
    QnProbe probe; /* The probe of this driver alone. */
} QnDriver;

/* Each QnDriver that the loader would try, not yet probed. An .icd file that names no driver
 * becomes a finding. Call qn_opencl_load first. */
GPtrArray *qn_drivers_list(QnFindings *findings);

/* If a driver of one of `makers` is installed, adds the finding that it is not registered. */
gboolean qn_drivers_find_unregistered(QnFindings *findings, unsigned makers);

/* Adds the finding that no registered driver has a device. */
void qn_drivers_find_none(QnFindings *findings);

/* The Debian package of a maker's driver, or NULL. */
const char *qn_driver_package(unsigned maker);

/* hardware.c: the GPUs on the bus, their kernel modules and their device nodes */

typedef struct {
    char *pci;
    const char *vendor;
    unsigned makers; /* The drivers that could serve the GPU. The lowest bit is the vendor's. */
    char *module;    /* The kernel's driver, or NULL. */
} QnGpu;

GArray *qn_gpus_list(void); /* An array of QnGpu. */

/* The paths that a driver of `makers` opens for the GPU. */
GStrv qn_gpu_nodes(const QnGpu *gpu, unsigned makers);

/* These two are for a GPU that OpenCL does not offer. Each returns TRUE if it finds the cause. */
gboolean qn_gpu_find_module_fault(QnFindings *findings, const QnGpu *gpu, QnFindingStatus status);
gboolean qn_gpu_find_node_fault(QnFindings *findings, const QnGpu *gpu, unsigned makers);

/* The name of a user or group, or else its number. */
char *qn_user_name(uid_t user);
char *qn_group_name(gid_t group);

/* surroundings.c: the user, variables, folders and limits, in which a service and a shell differ */

/* NVIDIA's driver maps 13 GiB. A kernel's compiler needs the next two limits. */
#define QN_LEAST_ADDRESS_SPACE (UINT64_C(16) << 30)
#define QN_LEAST_MEMORY (UINT64_C(512) << 20)
#define QN_LEAST_TASKS 32

void qn_examine_identity(QnFindings *findings);
/* `makers` are the makers whose drivers are registered. */
void qn_examine_folders(QnFindings *findings, const QnRuntime *rt, unsigned makers);
void qn_examine_limits(QnFindings *findings);

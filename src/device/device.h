/* device.h: a handle on one OpenCL context and the kernels built for it. One thread per handle.
 * Work goes through a QnStream (stream.h). */
#pragma once

#include "device/sharing/reservation.h"

typedef struct QnDevice QnDevice;
typedef struct QnKernel QnKernel;
typedef struct QnBuffer QnBuffer;

/* Borrows both arguments, which must outlive the result. The context is made on first use. */
QnDevice *qn_device_new(QnRuntime *rt, const QnDeviceInfo *info);
/* Another handle on the same context, for a task in another thread. Free it before `device`. */
QnDevice *qn_device_share(QnDevice *device, QnRuntime *rt);
void qn_device_free(QnDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnDevice, qn_device_free)

const QnDeviceInfo *qn_device_info(const QnDevice *device);
QnRuntime *qn_device_runtime(const QnDevice *device);

/* A task's claim on this device's memory. The context's claim takes its newest task's place in
 * line, so that it cannot block an older task for ever. Free the result before the device. */
QnReservation *qn_device_reservation_new(QnDevice *device, const char *name);

/* The memory that a context takes beside the buffers: a guess, and the measured figure if known. */
uint64_t qn_context_estimate(const QnDeviceInfo *info);
uint64_t qn_device_context_bytes(const QnDevice *device);
gboolean qn_device_has_context_claim(const QnDevice *device);
/* States the context's claim, without asking. Making the context does so too. */
void qn_device_claim_context(QnDevice *device);
/* Creates the context if there is none. */
gboolean qn_device_connect(QnDevice *device, GError **error);
/* Makes the context now if there is room for it. After a failure, its first use tries again. */
void qn_device_start_early(QnDevice *device);
/* Brings the context's claim up to date with what the driver reports. */
void qn_device_measure_context(QnDevice *device);

/* Whether a wait has been given up. The device then takes no more work, and nothing is released. */
gboolean qn_device_is_hung(const QnDevice *device);

/* Drops the context, which a fault may have spoilt, unless another handle is using it. Free this
 * handle's streams and kernels first. */
void qn_device_reset(QnDevice *device);
/* Resets the device, and gives up the context's claim. */
void qn_device_withdraw(QnDevice *device);

/* An embedded .cl file. Its text is static. */
typedef struct {
    const char *name;
    const char *text;
} QnSource;

typedef struct {
    const QnSource *const *sources; /* Compiled as one text, in this order; ends with NULL. */
    const char *options;            /* -D flags. */
    unsigned max_registers;         /* A hint, for drivers that take one; or 0. */
} QnProgram;

enum {
    QN_KERNEL_MAX_ARGS = 24,
};

/* The kernel `name`, a static string, for work-groups of `items`. Its program is built once and
 * then comes from memory or the cache. */
QnKernel *qn_kernel_new(QnDevice *device, const QnProgram *program, const char *name, size_t items,
                        GError **error);
/* Builds the programs side by side if the driver can; else each is built for its first kernel. */
gboolean qn_programs_build(QnDevice *device, const QnProgram *programs, size_t count,
                           GError **error);
void qn_kernel_free(QnKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnKernel, qn_kernel_free)

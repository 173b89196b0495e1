/* abilities.h: what a card can do beyond what OpenCL reports of it. */
#pragma once

#include "device/stream.h"

typedef enum {
    QN_FP64_UNKNOWN,
    QN_FP64_SLOW, /* A sixteenth of the rate of single precision or less, or none. */
    QN_FP64_FAST,
} QnFp64Rate;

QnFp64Rate qn_fp64_rate(const QnDeviceInfo *info);

/* NVIDIA reports 48 KiB of local memory, but may run a kernel whose `local` arrays take nearly all
 * of a compute unit's. This is documented nowhere, so a plan may hope for the larger figure, but
 * must also have a variant that keeps to the reported one. */
uint64_t qn_hoped_local_bytes(const QnDeviceInfo *info);

/* The hoped figure if a kernel can use it, else the reported one. The first call for a device and
 * driver runs a test kernel; if the kernel is refused, nothing is logged. Fails only as a stream
 * does when its device hangs or is to stop. */
gboolean qn_proven_local_bytes(QnStream *stream, uint64_t *bytes, GError **error);

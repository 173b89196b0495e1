/* planner.h: which shapes are worth trying for a number on a device. Needs no OpenCL call. */
#pragma once

#include "residue/layout.h"

typedef struct {
    QnModulus modulus;
    gboolean integer; /* Not FP64, even if the device has it. */
    uint32_t min_words;
    double spare_bits;    /* In each word, at least; for b^N + 1, if any shape has as many. */
    const QnShape *shape; /* The user's own choice, or NULL. Void if below min_words. */
    gboolean portable;    /* Only variants that assume nothing of the device. */
} QnShapeRequest;

/* A few QnShape, by tier and likeliest to be fastest first; never empty. Fails with
 * QN_ERROR_NO_DEVICE if the device cannot run any, or QN_ERROR_INPUT if not the user's shape. */
GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error);

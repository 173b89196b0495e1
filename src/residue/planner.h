/* planner.h: which shapes are worth trying for an exponent on a device. Needs no OpenCL call. */
#pragma once

#include "residue/shape.h"

typedef struct {
    uint32_t p;
    uint32_t min_words;
    const QnShape *shape; /* The user's own choice, or NULL. Void if below min_words. */
    gboolean portable;    /* Only variants that assume nothing of the device. */
} QnShapeRequest;

/* A few QnShape, likeliest to be fastest first; never empty. Fails with QN_ERROR_NO_DEVICE if the
 * device cannot run any, or QN_ERROR_INPUT if it cannot run the user's. */
GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error);

/* program.h: the variants of the counting kernel, and what it is told about the rule. */
#pragma once

#include "device/device.h"
#include "workloads/pairs/tally.h"

/* As Task in pair_data.cl. */
typedef struct {
    uint32_t a, b;
    QnPairsRows rows;
} QnDeviceBlockPair;

enum {
    QN_MAX_SAMPLES = 255, /* The most sampled tiles between two audits. */
};

/* What the kernels tell the host for an audit. */
typedef struct {
    uint32_t sum; /* The sum of all the words that the device was sent. */
    uint32_t digests[QN_MAX_SAMPLES];
} QnCountReport;

typedef struct {
    uint32_t items;    /* Work-items in a work-group. */
    uint32_t held;     /* Points in the registers of each work-item. */
    uint32_t copies;   /* Copies of the histogram. */
    gboolean in_local; /* Else the histogram is too large for local memory. */
    gboolean fp64;     /* Else doubles are done in integers. */
} QnCountShape;

/* The shapes worth timing, the likeliest to be fastest first. `portable` keeps to what any device
 * has. */
GArray *qn_count_shapes(const QnSurvey *survey, const QnDeviceInfo *device, gboolean portable);

/* Such as "256x8:1:local:fp64". */
char *qn_count_shape_name(const QnCountShape *shape);
gboolean qn_count_shape_parse(const char *name, QnCountShape *shape);

gboolean qn_count_shape_fits(const QnSurvey *survey, const QnCountShape *shape,
                             const QnDeviceInfo *device);

size_t qn_count_histogram_bytes(const QnSurvey *survey, const QnCountShape *shape);

/* The kernel's Setup, with the tables that follow it. A whole number of 32-bit words. */
GBytes *qn_count_setup(const QnSurvey *survey);

/* `name` is a kernel of count_pairs.cl. */
QnKernel *qn_count_kernel_new(QnDevice *device, const QnSurvey *survey, const QnCountShape *shape,
                              const char *name, GError **error);

/* Stands for the sources and all in the survey that they are specialised on. */
char *qn_count_fingerprint(const QnSurvey *survey);

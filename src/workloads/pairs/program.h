/* program.h: the variants of the counting kernel. */
#pragma once

#include "device/device.h"
#include "workloads/pairs/tally.h"

/* As Task in pair_data.cl. */
typedef struct {
    uint32_t a, b;
    uint32_t orders, factors;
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
    gboolean in_local; /* Else the histogram is in global memory. */
    /* If it is not 0, the histogram has at most this size, and holds a window of the bins. */
    uint32_t window_kib;
    gboolean fp64; /* Else doubles are done in integers. */
} QnCountShape;

/* The shapes worth timing, the likeliest to be fastest first. `portable` keeps to what any device
 * has. */
GArray *qn_count_shapes(const QnSurvey *survey, const QnDeviceInfo *device, gboolean portable);

/* Whether the whole histogram fits in the local memory that the device reports. */
gboolean qn_count_fits_local(const QnSurvey *survey, const QnDeviceInfo *device);

/* Such as "256x8:1:local:fp64", or with a window "1024x2:1:208k:fp64". */
char *qn_count_shape_name(const QnCountShape *shape);
gboolean qn_count_shape_parse(const char *name, QnCountShape *shape);

gboolean qn_count_shape_fits(const QnSurvey *survey, const QnCountShape *shape,
                             const QnDeviceInfo *device);

size_t qn_count_histogram_bytes(const QnSurvey *survey, const QnCountShape *shape);

/* The pieces of work that the kernel makes of a block pair. */
uint32_t qn_count_pieces(const QnSurvey *survey, const QnCountShape *shape);

/* `name` is a kernel of count_pairs.cl. */
QnKernel *qn_count_kernel_new(QnDevice *device, const QnSurvey *survey, const QnCountShape *shape,
                              const char *name, GError **error);

/* Stands for the sources and all in the survey that they are specialised on. */
char *qn_count_fingerprint(const QnSurvey *survey);

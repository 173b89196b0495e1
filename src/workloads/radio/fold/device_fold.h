/* device_fold.h: folds many candidates on the device, from one reading of a cleaned filterbank. */
#pragma once

#include "workloads/radio/fold/cube.h"
#include "workloads/radio/tools.h"

/* kernels/radio_fold.cl has these too. */
enum {
    QN_FOLD_CELLS = 4096, /* The most that a cube's bands times its bins may be. */
    QN_FOLD_MOST_BINS = 512,
};

typedef struct QnDeviceFold QnDeviceFold;

/* `cubes` has QnCube, of one length and with a power of two of parts. */
void qn_device_fold_need(const GPtrArray *cubes, uint64_t *least, uint64_t *useful);

/* Sizes itself by what the stream has left, which changes no result. Borrows its arguments. */
QnDeviceFold *qn_device_fold_new(QnStream *stream, GPtrArray *cubes, GError **error);
void qn_device_fold_free(QnDeviceFold *fold); /* Accepts NULL. */

/* Fills the cubes, which must be empty. It folds some random strips on the host as well, and so may
 * fail with QN_ERROR_CHECK. */
gboolean qn_device_fold_run(QnDeviceFold *fold, GError **error);

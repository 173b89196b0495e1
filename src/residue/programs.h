/* programs.h: which kernel sources and -D flags make the kernels of a shape. Each pass is a program
 * of its own and the exponent is an argument, so few jobs need a new build. */
#pragma once

#include "device/device.h"
#include "residue/modulus.h"
#include "residue/shape.h"

typedef enum {
    QN_PASS_COLUMNS_IN,
    QN_PASS_COLUMNS_OUT,
    QN_PASS_COLUMNS_CHAINED,
    QN_PASS_ROWS_SQUARE,
    QN_PASS_ROWS_MULTIPLY,
    QN_PASS_ROWS_KEEP,
    QN_PASS_LAPS,
    QN_PASS_MIDDLE_FORWARD,
    QN_PASS_MIDDLE_INVERSE,
    QN_PASS_IMPORT,
    QN_PASS_EXPORT,
    /* Few jobs need these. The first two are for 2^p - 1 alone. */
    QN_PASS_TRIPLED_OUT,
    QN_PASS_TRIPLED_CHAINED,
    QN_PASS_ROWS_DIFFERENCE,
    QN_PASS_ROWS_PRODUCT,
    QN_PASSES,
} QnPass;

enum {
    QN_PLAIN_ITEMS = 128, /* The work-group of the kernels that have no tile. */
};

QnKernel *qn_pass_build(QnDevice *device, const QnShape *shape, QnPass pass, GError **error);

/* Builds the programs that every job on the shape takes, side by side. */
gboolean qn_passes_prepare(QnDevice *device, const QnShape *shape, GError **error);

/* A hash of all the sources, for what is remembered about their speed. */
char *qn_passes_fingerprint(const QnModulus *modulus);

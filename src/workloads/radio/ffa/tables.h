/* tables.h: a range of a plan as the kernels take it. Places in the first two tables add up over
 * the whole range and may wrap around; only their differences count. */
#pragma once

#include "workloads/radio/ffa/plan.h"

typedef struct {
    uint64_t part;
    uint32_t whole, start;
} QnDeviceStep;

typedef struct {
    uint32_t series, work, bins, rows, kept, first_trial, first_tile, passes;
    float scale;
} QnDeviceFold;

typedef struct {
    uint32_t position;
    float x;
} QnDeviceTrial;

typedef enum {
    QN_FFA_STEPS, /* The steps and the folds have one more entry, for the end. */
    QN_FFA_FOLDS,
    QN_FFA_TILES,
    QN_FFA_TRIALS,
    QN_FFA_CELL_STARTS,
    QN_FFA_WEIGHTS,
    QN_FFA_TABLES,
} QnFfaTable;

typedef struct {
    uint32_t team; /* Work-items for a row. */
    uint32_t tiles;
    uint32_t runs;     /* Runs of trials that the threshold is fitted to; 0 if they are too few. */
    uint32_t measured; /* The last trials, where the runs cannot follow red noise. */
    uint32_t cells;    /* Cells of frequency, in whole strata. */
    uint64_t least_area, whole_area; /* The cells of the largest fold, and of all folds. */
    uint64_t bytes[QN_FFA_TABLES];
} QnFfaShape;

QnFfaShape qn_ffa_shape(const QnFfaPlan *plan, uint32_t index);
GPtrArray *qn_ffa_tables(const QnFfaPlan *plan, uint32_t index); /* GBytes, by QnFfaTable. */
QnDeviceTrial qn_ffa_device_trial(const QnFfaPlan *plan, uint64_t place);

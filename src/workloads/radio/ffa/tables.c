#include "workloads/radio/ffa/tables.h"

#include <math.h>

#include "workloads/radio/tools.h"

/* In units of 1 / duration. */
static const double RUN_WIDTH = 5;
static const double CELL_WIDTH = 0.1;

enum {
    LINK = 1024, /* A cell's width as the kernels have it. */
    LOCAL_FLOATS = 7168,
    LEAST_RUNS = 10,
    FEW_TURNS = 32, /* Below this, the runs are too coarse to follow red noise. */
};

static const QnFfaRange *range_at(const QnFfaPlan *plan, uint32_t range)
{
    return &g_array_index(plan->ranges, QnFfaRange, range);
}

static double frequency_of(const QnFfaPlan *plan, uint32_t range, uint32_t trial)
{
    return 1 / qn_ffa_trial(plan, qn_ffa_place(range, trial)).period_s;
}

static double cells_to(const QnFfaPlan *plan, uint32_t range, double frequency)
{
    return fmax(1 / range_at(plan, range)->range.min_s - frequency, 0) * qn_ffa_duration_s(plan) /
           CELL_WIDTH;
}

/* Maps the logarithm of the range's frequencies onto -1 to 1. */
static double x_of(const QnPeriodRange *range, double frequency)
{
    return 2 * log(frequency * range->max_s) / log(range->max_s / range->min_s) - 1;
}

static uint32_t tiles_of(const QnFfaFold *fold, uint32_t team)
{
    return qn_groups_for((uint64_t)fold->rows * team);
}

QnFfaShape qn_ffa_shape(const QnFfaPlan *plan, uint32_t index)
{
    const QnFfaRange *range = range_at(plan, index);
    QnFfaShape shape = {.team = 32};
    const uint32_t row_floats = range->range.max_bins + range->widths[range->n_widths - 1];
    while (QN_RADIO_ITEMS / shape.team * row_floats > LOCAL_FLOATS)
        shape.team *= 2;
    const double last = frequency_of(plan, index, range->trials - 1);
    const double runs =
        ceil((frequency_of(plan, index, 0) - last) * qn_ffa_duration_s(plan) / RUN_WIDTH);
    shape.runs = runs >= LEAST_RUNS ? (uint32_t)runs : 0;
    for (guint i = 0; i < range->folds->len; i++) {
        const QnFfaFold *fold = &g_array_index(range->folds, QnFfaFold, i);
        const uint64_t cells =
            qn_round_up(g_array_index(range->steps, QnFfaStep, fold->step).samples, QN_RADIO_ITEMS);
        shape.tiles += tiles_of(fold, shape.team);
        shape.least_area = MAX(shape.least_area, cells);
        shape.whole_area += cells;
        const gboolean is_measured =
            plan->measures_redness && (fold->rows < FEW_TURNS || !shape.runs);
        shape.measured = is_measured ? shape.measured + fold->kept : 0;
    }
    shape.cells = (uint32_t)qn_round_up((uint64_t)cells_to(plan, index, last) + 1, QN_RADIO_ITEMS);
    shape.bytes[QN_FFA_STEPS] = sizeof(QnDeviceStep) * (range->steps->len + 1);
    shape.bytes[QN_FFA_FOLDS] = sizeof(QnDeviceFold) * (range->folds->len + 1);
    shape.bytes[QN_FFA_TILES] = sizeof(uint32_t) * shape.tiles;
    shape.bytes[QN_FFA_TRIALS] = sizeof(QnDeviceTrial) * range->trials;
    shape.bytes[QN_FFA_CELL_STARTS] = sizeof(uint32_t) * (shape.cells + 1);
    shape.bytes[QN_FFA_WEIGHTS] = 4 * sizeof(float) * MAX(shape.runs, 1);
    return shape;
}

static void fill_steps(const QnFfaRange *range, QnDeviceStep *steps)
{
    for (guint i = 0; i < range->steps->len; i++) {
        const QnFfaStep *step = &g_array_index(range->steps, QnFfaStep, i);
        steps[i].whole = (uint32_t)step->factor;
        steps[i].part = (uint64_t)ldexp(step->factor - steps[i].whole, 64);
        steps[i + 1].start = steps[i].start + (uint32_t)qn_round_up(step->samples, QN_RADIO_ITEMS);
    }
}

/* `tiles` gets the number of each tile's fold. */
static void fill_folds(const QnFfaRange *range, const QnDeviceStep *steps, uint32_t team,
                       QnDeviceFold *folds, uint32_t *tiles)
{
    for (guint i = 0; i < range->folds->len; i++) {
        const QnFfaFold *fold = &g_array_index(range->folds, QnFfaFold, i);
        folds[i] = (QnDeviceFold){steps[fold->step].start,
                                  folds[i].work,
                                  fold->bins,
                                  fold->rows,
                                  fold->kept,
                                  fold->first_trial,
                                  folds[i].first_tile,
                                  (g_bit_storage(fold->rows - 1) + 2) / 3,
                                  (float)qn_ffa_scale(range, fold)};
        folds[i + 1].work = folds[i].work + fold->rows * fold->bins;
        folds[i + 1].first_tile = folds[i].first_tile + tiles_of(fold, team);
        for (uint32_t tile = folds[i].first_tile; tile < folds[i + 1].first_tile; tile++)
            tiles[tile] = i;
    }
}

QnDeviceTrial qn_ffa_device_trial(const QnFfaPlan *plan, uint64_t place)
{
    const QnFfaTrial trial = qn_ffa_trial(plan, place);
    return (QnDeviceTrial){
        (uint32_t)(uint64_t)(LINK * cells_to(plan, (uint32_t)(place >> 32), 1 / trial.period_s)),
        (float)x_of(&trial.range->range, 1 / trial.period_s)};
}

static void fill_cell_starts(const QnFfaPlan *plan, uint32_t index, uint32_t cells,
                             uint32_t *starts)
{
    const uint32_t trials = range_at(plan, index)->trials;
    for (uint32_t cell = 0, trial = 0; cell <= cells; cell++) {
        while (trial < trials && cells_to(plan, index, frequency_of(plan, index, trial)) < cell)
            trial++;
        starts[cell] = trial;
    }
}

static double x_of_run(const QnFfaPlan *plan, uint32_t index, uint32_t runs, uint32_t run)
{
    const uint32_t length = range_at(plan, index)->trials / runs;
    const double sum = frequency_of(plan, index, run * length + (length - 1) / 2) +
                       frequency_of(plan, index, run * length + length / 2);
    return x_of(&range_at(plan, index)->range, sum / 2);
}

/* The inverse of the normal equations of a quadratic, by cofactors, times each run's powers. */
static void fill_weights(const QnFfaPlan *plan, uint32_t index, uint32_t runs, float *weights)
{
    double moments[5] = {0};
    for (uint32_t run = 0; run < runs; run++) {
        for (int power = 0; power < 5; power++)
            moments[power] += pow(x_of_run(plan, index, runs, run), power);
    }
    double cofactors[3][3];
    for (int i = 0; i < 9; i++) {
        const int row[] = {(i / 3 + 1) % 3, (i / 3 + 2) % 3};
        const int column[] = {(i + 1) % 3, (i + 2) % 3};
        cofactors[i / 3][i % 3] = moments[row[0] + column[0]] * moments[row[1] + column[1]] -
                                  moments[row[0] + column[1]] * moments[row[1] + column[0]];
    }
    const double determinant =
        moments[0] * cofactors[0][0] + moments[1] * cofactors[0][1] + moments[2] * cofactors[0][2];
    for (uint32_t run = 0; run < runs; run++) {
        const double x = x_of_run(plan, index, runs, run);
        for (size_t i = 0; i < 3; i++)
            weights[4 * (size_t)run + i] =
                (float)((cofactors[i][0] + x * (cofactors[i][1] + x * cofactors[i][2])) /
                        determinant);
    }
}

GPtrArray *qn_ffa_tables(const QnFfaPlan *plan, uint32_t index)
{
    const QnFfaRange *range = range_at(plan, index);
    const QnFfaShape shape = qn_ffa_shape(plan, index);
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    void *data[QN_FFA_TABLES];
    for (QnFfaTable table = 0; table < QN_FFA_TABLES; table++) {
        data[table] = g_malloc0(shape.bytes[table]);
        g_ptr_array_add(tables, g_bytes_new_take(data[table], shape.bytes[table]));
    }
    fill_steps(range, data[QN_FFA_STEPS]);
    fill_folds(range, data[QN_FFA_STEPS], shape.team, data[QN_FFA_FOLDS], data[QN_FFA_TILES]);
    fill_cell_starts(plan, index, shape.cells, data[QN_FFA_CELL_STARTS]);
    fill_weights(plan, index, shape.runs, data[QN_FFA_WEIGHTS]);
    QnDeviceTrial *trials = data[QN_FFA_TRIALS];
    for (uint32_t trial = 0; trial < range->trials; trial++)
        trials[trial] = qn_ffa_device_trial(plan, qn_ffa_place(index, trial));
    return tables;
}

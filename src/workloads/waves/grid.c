#include "workloads/waves/grid.h"

#include <math.h>

#include "base/error.h"

enum {
    WING = 16,          /* Bins of a slice beyond the signals' own, on each side. */
    USUAL_SLICE = 384,  /* Wider slices waste less on the wings, and cost more to resample. */
    LEAST_SAMPLES = 96, /* In an SFT. */
    SHORTEST = 256,
    LONGEST = 1 << 24,      /* It also bounds a segment's samples, whose cubes a kernel takes. */
    USUAL_POINTS = 1 << 22, /* In all the FFTs of a coarse row. */
    MOST_POINTS = 1 << 26,
    MOST_STEPS = 1 << 24,        /* Steps of a derivative, or of frequency in a band. */
    DEMODULATED_A_ROW = 1 << 24, /* SFTs times frequencies. */
    MOST_REFINEMENT = 1 << 12,
};

/* What a point of the FFTs costs, and a bin of one sample, against one SFT in one template. */
static const double POINT_COST = 4;
static const double RESAMPLING_COST = 0.1;
static const float LOUDEST_BIN = 10;
static const double EDGE_SHARE = 0.01;
static const double SHIFT_UNIT = 0x1p20;

static const QnSegment *segment_at(const QnWavesGrid *grid, size_t index)
{
    return &g_array_index(grid->data->segments, QnSegment, index);
}

static double middle_of(const QnSegment *segment)
{
    return (segment->start_s + segment->end_s) / 2;
}

/* The loss of 2F at an offset d is loss[k] d^2, with the lower derivatives at their best. */
static void find_losses(const QnWavesGrid *grid, double loss[QN_SPINS], double *coarse_loss)
{
    const guint count = grid->data->segments->len;
    const double square = pow(qn_longest_segment_s(grid->data), 2);
    double mean = 0;
    double moments[2] = {0}; /* The second and fourth moments of the segments' middles. */
    for (guint i = 0; i < count; i++)
        mean += middle_of(segment_at(grid, i)) / count;
    for (guint i = 0; i < 2 * count; i++)
        moments[i % 2] += pow(middle_of(segment_at(grid, i / 2)) - mean, i % 2 ? 4 : 2) / count;
    loss[0] = G_PI * G_PI * square / 3;
    *coarse_loss = loss[0] * square / 60;
    loss[1] = *coarse_loss + loss[0] * moments[0];
    loss[2] = *coarse_loss * (square / 140 + moments[0]) +
              loss[0] * (moments[1] - moments[0] * moments[0]) / 4;
}

/* A lower derivative makes up for an offset by an offset of its own, which grows with the time from
 * --ref-time to the data. That offset must be a small part of the lower derivative's range, or else
 * too little to matter. */
static void find_widest_steps(const QnWavesGrid *grid, const double loss[QN_SPINS],
                              double widest[QN_SPINS])
{
    const double start_s = segment_at(grid, 0)->start_s;
    const double end_s = segment_at(grid, grid->data->segments->len - 1)->end_s;
    const double away_s = fabs(start_s + end_s) / 2;
    const double levers[] = {away_s, away_s * away_s / 2 + pow(end_s - start_s, 2) / 24};
    double room[QN_SPINS];
    for (int k = 0; k < QN_SPINS; k++) {
        const QnRange range = grid->box->spins[k];
        widest[k] = 2 * sqrt(grid->box->mismatch / loss[k]);
        room[k] = fmax(widest[k], 2 * EDGE_SHARE * (range.high - range.low));
        for (int lower = 0; lower < k; lower++)
            widest[k] = fmin(widest[k], room[lower] / fmax(levers[k - lower - 1], 1));
    }
}

static gboolean lay_axes(QnWavesGrid *grid, GError **error)
{
    const QnWavesBox *box = grid->box;
    double *loss = grid->loss;
    double coarse_loss = 0;
    find_losses(grid, loss, &coarse_loss);
    double widest[QN_SPINS];
    find_widest_steps(grid, loss, widest);
    for (int k = 0; k < QN_SPINS; k++) {
        QnAxis *axis = &grid->axes[k];
        *axis = qn_axis_over(box->spins[k], widest[k]);
        axis->step = axis->count > 1 ? axis->step : widest[k];
        if (k > 0 && axis->count > MOST_STEPS)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--f%ddot: %.3g steps are too many; the limit is %d", k,
                           (double)axis->count, MOST_STEPS);
    }
    /* Whole steps of frequency can only follow a signal if they are fine enough. */
    const double most_loss = fmin(box->mismatch, 0.2);
    const gboolean refines =
        grid->data->segments->len > 1 && loss[0] * pow(grid->axes[0].step / 2, 2) < 2 * most_loss;
    const double shared = sqrt(most_loss / coarse_loss) / grid->axes[1].step;
    grid->refinement =
        refines ? (uint32_t)fmax(1, fmin(shared, (double)MIN(grid->axes[1].count, MOST_REFINEMENT)))
                : 1;
    double room[2];
    for (int k = 0; k < 2; k++) {
        const double range = box->spins[k].high - box->spins[k].low;
        room[k] = range > 0 ? fmax(fmin(widest[k], range) / 2, EDGE_SHARE * range) : 0;
    }
    return qn_aim_grid_init(&grid->aims, grid->data, box, room, error);
}

/* The largest rate of an SFT. */
static double stretch_of(const QnWavesGrid *grid)
{
    return 1.0003 + qn_reach_of(grid->box).rate;
}

/* What a slice has beside the band itself, in bins. */
static double overhead_of(const QnWavesGrid *grid)
{
    double widest = 0;
    for (size_t i = 0; i < grid->data->count; i++) {
        const QnRange drift = qn_spin_drift(grid->box, grid->data->sfts[i].time_s);
        widest = fmax(widest, drift.high - drift.low);
    }
    const double highest = (grid->data->first_bin + grid->data->width) / grid->data->duration_s;
    widest += 2 * qn_reach_of(grid->box).rate * highest;
    return widest * grid->data->duration_s * stretch_of(grid) + 2 * WING + 2;
}

static void cut_into_bands(QnWavesGrid *grid, double most_bins, double overhead)
{
    const QnAxis *freq = &grid->axes[0];
    grid->bands = (freq->count - 1) / (uint64_t)CLAMP(most_bins, 1, MOST_STEPS) + 1;
    grid->bins = (uint32_t)((freq->count - 1) / grid->bands + 1);
    const double band = (grid->bins - 1) * freq->step * grid->data->duration_s * stretch_of(grid);
    grid->slice = (uint32_t)fmin(ceil(band + overhead), grid->data->width);
}

/* Returns the cost of an aim's rows in a band; or infinity if the FFTs would be too large. */
static double plan_resampling(QnWavesGrid *grid, double overhead)
{
    const QnWavesData *data = grid->data;
    const QnAxis *freq = &grid->axes[0];
    const double step = freq->step * data->duration_s; /* In bins. */
    const double segments = data->segments->len;
    const double whole = (double)(freq->count - 1) * step * stretch_of(grid) + overhead;
    const double least = fmax(fmin(whole, 2 * overhead), LEAST_SAMPLES) * stretch_of(grid) + 1;
    const double wanted = fmin(whole * stretch_of(grid) + 1, fmax(USUAL_SLICE, 3 * overhead));
    double length = SHORTEST;
    while (length * step < least ||
           (length * step < wanted && 4 * length * segments <= USUAL_POINTS))
        length *= 2;
    double span_s = 0;
    for (guint i = 0; i < data->segments->len; i++)
        span_s += segment_at(grid, i)->end_s - segment_at(grid, i)->start_s;
    if (length > LONGEST || 2 * length * segments > MOST_POINTS ||
        span_s * length * freq->step > MOST_POINTS)
        return INFINITY;
    grid->length = (uint32_t)length;
    grid->sample_s = 1 / (length * freq->step);
    for (guint i = 0; i < data->segments->len; i++) {
        if (qn_segment_samples(grid, segment_at(grid, i)) > LONGEST)
            return INFINITY;
        grid->samples += qn_segment_samples(grid, segment_at(grid, i));
    }
    cut_into_bands(
        grid, ((length * step - 1) / stretch_of(grid) - overhead) / (step * stretch_of(grid)) + 1,
        overhead);
    grid->coarse_f1dots = (grid->axes[1].count - 1) / grid->refinement + 1;
    return RESAMPLING_COST * (double)data->count * length * step * grid->slice +
           POINT_COST * (length * segments + (double)grid->samples) * (double)grid->coarse_f1dots *
               (double)grid->axes[2].count;
}

static void plan_demodulation(QnWavesGrid *grid, double overhead)
{
    const double step = grid->axes[0].step * grid->data->duration_s;
    grid->method = QN_DEMODULATION;
    grid->refinement = 1;
    grid->coarse_f1dots = grid->axes[1].count;
    cut_into_bands(grid,
                   fmin(4 * USUAL_SLICE / step,
                        fmax((double)DEMODULATED_A_ROW / (double)grid->data->count, 1024)),
                   overhead);
}

gboolean qn_waves_grid_init(QnWavesGrid *grid, const QnWavesData *data, const QnWavesBox *box,
                            GError **error)
{
    *grid = (QnWavesGrid){.data = data,
                          .box = box,
                          .method = QN_RESAMPLING,
                          .cap = box->is_plain ? INFINITY : LOUDEST_BIN};
    if (!lay_axes(grid, error))
        return FALSE;
    grid->rows_in_aim = grid->axes[1].count * grid->axes[2].count;
    grid->rows_in_band = grid->rows_in_aim * grid->aims.count;
    const double in_band = (double)grid->rows_in_aim * (double)grid->aims.count;
    const double overhead = overhead_of(grid);
    const double cost = plan_resampling(grid, overhead);
    grid->cannot_resample = isinf(cost);
    if (box->method == QN_RESAMPLING && grid->cannot_resample)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--method: resampling would need too long an FFT for a frequency step of %g "
                       "Hz over these segments; cut --f1dot into parts if it is wide, or use demod",
                       grid->axes[0].step);
    if (box->method == QN_DEMODULATION ||
        (box->method == QN_METHOD_AUTO &&
         cost > (double)grid->bins * (double)grid->rows_in_aim * (double)data->count))
        plan_demodulation(grid, overhead);
    const double rows = (double)grid->bands * in_band;
    return rows < UINT32_MAX ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%.3g templates make %.3g rows, and the limit for one job is 2^32; cut --freq "
                   "into parts, or take larger steps",
                   (double)grid->axes[0].count * in_band, rows);
}

QnSpin qn_waves_template(const QnWavesGrid *grid, uint64_t row, uint32_t bin)
{
    QnSpin spin;
    for (int k = 1; k < QN_SPINS; k++)
        spin.of[k] = qn_axis_at(&grid->axes[k], qn_axis_take(&grid->axes[k], &row));
    spin.of[0] = qn_axis_at(&grid->axes[0], row / grid->aims.count * grid->bins + bin);
    return spin;
}

QnEmission *qn_grid_emissions(const QnWavesGrid *grid, uint64_t aim)
{
    const QnAim at = qn_aim_at(&grid->aims, aim);
    return qn_emissions_new(grid->data, grid->box, &at);
}

uint64_t qn_coarse_row(const QnWavesGrid *grid, uint64_t row)
{
    const uint64_t f1dot = qn_axis_take(&grid->axes[1], &row);
    return qn_axis_take(&grid->axes[2], &row) * grid->coarse_f1dots + f1dot / grid->refinement;
}

QnSpin qn_coarse_spin(const QnWavesGrid *grid, uint64_t coarse_row)
{
    const uint64_t f1dot =
        coarse_row % grid->coarse_f1dots * grid->refinement + grid->refinement / 2;
    return (QnSpin){{0, qn_axis_at(&grid->axes[1], f1dot),
                     qn_axis_at(&grid->axes[2], coarse_row / grid->coarse_f1dots)}};
}

int64_t qn_segment_shift(const QnWavesGrid *grid, uint32_t segment)
{
    const double steps =
        grid->axes[1].step * middle_of(segment_at(grid, segment)) / grid->axes[0].step;
    return grid->refinement > 1 ? llround(steps * SHIFT_UNIT) : 0;
}

QnSpin qn_scanned_spin(const QnWavesGrid *grid, uint64_t row, uint32_t bin, uint32_t segment)
{
    const int64_t offset =
        (int64_t)(row % grid->axes[1].count % grid->refinement) - grid->refinement / 2;
    const double shift =
        floor((double)(offset * qn_segment_shift(grid, segment)) / SHIFT_UNIT + 0.5);
    QnSpin spin = qn_coarse_spin(grid, qn_coarse_row(grid, row));
    spin.of[0] = qn_waves_template(grid, row, bin).of[0] + shift * grid->axes[0].step;
    return spin;
}

uint32_t qn_slice_start(const QnWavesGrid *grid, uint64_t band, const QnSft *sft)
{
    const QnWavesData *data = grid->data;
    const double lowest =
        qn_axis_at(&grid->axes[0], band * grid->bins) + qn_spin_drift(grid->box, sft->time_s).low;
    const double start =
        floor(lowest * (sft->rate - qn_reach_of(grid->box).rate) * data->duration_s) - WING;
    return (uint32_t)CLAMP(start, data->first_bin, data->first_bin + data->width - grid->slice);
}

uint32_t qn_segment_samples(const QnWavesGrid *grid, const QnSegment *segment)
{
    return (uint32_t)ceil((segment->end_s - segment->start_s) / grid->sample_s) + 1;
}

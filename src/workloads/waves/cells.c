#include "workloads/waves/cells.h"

#include <math.h>

static const double NARROWEST = 2; /* Over a segment's length. */

enum {
    PLACE_BITS = 40,
};

QnCells qn_cells_over(const QnWavesGrid *grid, uint32_t most)
{
    const double middle_s = qn_middle_s(grid->data);
    const double levers[QN_SPINS] = {1, middle_s, middle_s * middle_s / 2};
    double steps[QN_SPINS];
    double below = 0; /* How far the first template lies above the lowest. */
    double extent = 0;
    for (int k = 0; k < QN_SPINS; k++) {
        steps[k] = grid->axes[k].count > 1 ? grid->axes[k].step * levers[k] : 0;
        const double span = steps[k] * (double)(grid->axes[k].count - 1);
        below += fmax(-span, 0);
        extent += fabs(span);
    }
    const double width = fmax(NARROWEST / qn_longest_segment_s(grid->data), grid->axes[0].step);
    QnCells cells = {grid, (uint32_t)CLAMP(extent / width + 0.5, 1, most), .origin = 0};
    if (cells.count == 1)
        return cells;
    const double scale = ldexp(cells.count / extent, PLACE_BITS);
    cells.origin = (uint64_t)llround(below * scale);
    for (int k = 0; k < QN_SPINS; k++)
        cells.steps[k] = (uint64_t)llround(steps[k] * scale);
    return cells;
}

uint64_t qn_cells_band_origin(const QnCells *cells, uint64_t band)
{
    return cells->origin + band * cells->grid->bins * cells->steps[0];
}

uint16_t qn_cell_of(const QnCells *cells, uint64_t row, uint32_t bin)
{
    const QnWavesGrid *grid = cells->grid;
    uint64_t place = qn_cells_band_origin(cells, row / grid->rows_in_band) + bin * cells->steps[0];
    for (int k = 1; k < QN_SPINS; k++)
        place += qn_axis_take(&grid->axes[k], &row) * cells->steps[k];
    return (uint16_t)MIN((uint64_t)MAX((int64_t)place, 0) >> PLACE_BITS, cells->count - 1);
}

/* cells.h: the cells of frequency, of which the scan keeps the best template each. A template's
 * cell is that of its frequency at the data's middle. Cells are the zones of the job's QnTop. */
#pragma once

#include "workloads/waves/grid.h"

/* kernels/waves_select.cl has the same sums. Places count 2^-40 of a cell, and wrap around. */
typedef struct {
    const QnWavesGrid *grid;
    uint32_t count;
    uint64_t origin;
    uint64_t steps[QN_SPINS];
} QnCells;

/* There are at most `most` cells, and none is much narrower than a signal. Borrows `grid`. */
QnCells qn_cells_over(const QnWavesGrid *grid, uint32_t most);

uint64_t qn_cells_band_origin(const QnCells *cells, uint64_t band);
uint16_t qn_cell_of(const QnCells *cells, uint64_t row, uint32_t bin);

/* These kernels append to a list, in any order, the scores that may enter the job's top list.
 * `groups` for each ROWS rows: a work-item takes one bin of them all, as one score is too little
 * work for it.
 *
 * One buffer holds two bars for each cell and then the list, so that one transfer readies both. The
 * first element's `bin` counts the list, and stops soon after the list is full. */

#define ROWS_ARGS                                                                                  \
    global const float *restrict scores, uint groups, uint bins, uint first_row, uint rows,        \
        uint room, uint cells, global uint *restrict bars

/* Returns the find of the work-item's first row, counted from the launch's. The scores beyond the
 * last row repeat that row's. */
INLINE Find load_own(global const float *scores, uint groups, uint rows, float own[ROWS])
{
    const uint bin = (uint)get_group_id(0) % groups * ITEMS + get_local_id(0);
    const uint row = (uint)get_group_id(0) / groups * ROWS;
    FOR_UNROLLED (i, 0, ROWS)
        own[i] = scores[min(row + i, rows - 1) * groups * ITEMS + bin];
    return (Find){0, bin, row};
}

INLINE void append(global uint *bars, uint cells, uint room, Find find)
{
    global Find *list = (global Find *)(bars + 2 * cells);
    if (atomic_or(&list->bin, 0) > room)
        return;
    const uint place = atomic_inc(&list->bin);
    if (place < room)
        list[1 + place] = find;
}

/* Those that are no worse than the bar. */
KERNEL_OF(ITEMS)
void select_best(ROWS_ARGS, uint bar_score, uint bar_bin, uint bar_row)
{
    float own[ROWS];
    const Find at = load_own(scores, groups, rows, own);
    FOR_UNROLLED (i, 0, ROWS) {
        const Find find = find_of(own[i], at.bin, first_row + at.row + i);
        if (at.bin < bins && at.row + i < rows &&
            !beats((Find){as_float(bar_score), bar_bin, bar_row}, find))
            append(bars, cells, room, find);
    }
}

/* Those that are the best of their cell so far. `bars` has two arrays of scores that each cell has
 * reached, as bits. A launch only reads the one at `known`, and raises the other. The cell is as in
 * cells.c, and the first row is number `first_spin` of its aim. */
KERNEL_OF(ITEMS)
void select_in_cells(ROWS_ARGS, uint known, uint first_spin, uint f1dots, uint origin_low,
                     uint origin_high, uint bin_low, uint bin_high, uint f1dot_low, uint f1dot_high,
                     uint f2dot_low, uint f2dot_high)
{
    float own[ROWS];
    const Find at = load_own(scores, groups, rows, own);
    const ulong of_bin = wide(origin_low, origin_high) + at.bin * wide(bin_low, bin_high);
    uint f1dot = (first_spin + at.row) % f1dots, f2dot = (first_spin + at.row) / f1dots;
    FOR_UNROLLED (i, 0, ROWS) {
        const Find find = find_of(own[i], at.bin, first_row + at.row + i);
        const long place =
            of_bin + f1dot * wide(f1dot_low, f1dot_high) + f2dot * wide(f2dot_low, f2dot_high);
        const uint cell = clamp((int)(place >> 40), 0, (int)cells - 1), bits = as_uint(find.score);
        if (at.bin < bins && at.row + i < rows && bits >= bars[known + cell] &&
            bits >= atomic_max(&bars[cells - known + cell], bits))
            append(bars, cells, room, find);
        f1dot = f1dot + 1 < f1dots ? f1dot + 1 : 0;
        f2dot += f1dot == 0;
    }
}

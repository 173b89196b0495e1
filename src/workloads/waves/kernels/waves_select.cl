/* These kernels append to a list, in any order, the scores that may enter the job's top list. The
 * first element's `bin` counts them, and stops soon after the list is full. `groups` for each row.
 */

#define ROWS_ARGS                                                                                  \
    global const float *restrict scores, uint groups, uint bins, uint first_row, uint room,        \
        global Find *restrict list

INLINE Find own_find(global const float *scores, uint groups, uint first_row)
{
    return find_of(scores[get_global_id(0)],
                   (uint)get_group_id(0) % groups * ITEMS + get_local_id(0),
                   first_row + (uint)get_group_id(0) / groups);
}

INLINE void append(global Find *list, uint room, Find find)
{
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
    const Find find = own_find(scores, groups, first_row);
    if (find.bin < bins && !beats((Find){as_float(bar_score), bar_bin, bar_row}, find))
        append(list, room, find);
}

/* Those that are the best of their cell so far. `bars` has two arrays of scores that each cell has
 * reached, as bits. A launch only reads the one at `known`, and raises the other. The cell is as in
 * cells.c, and the first row is number `first_spin` of its aim. */
KERNEL_OF(ITEMS)
void select_in_cells(ROWS_ARGS, global uint *bars, uint cells, uint known, uint first_spin,
                     uint f1dots, uint origin_low, uint origin_high, uint bin_low, uint bin_high,
                     uint f1dot_low, uint f1dot_high, uint f2dot_low, uint f2dot_high)
{
    const Find find = own_find(scores, groups, first_row);
    const uint spin = first_spin + (find.row - first_row);
    const long place = wide(origin_low, origin_high) + find.bin * wide(bin_low, bin_high) +
                       spin % f1dots * wide(f1dot_low, f1dot_high) +
                       spin / f1dots * wide(f2dot_low, f2dot_high);
    const uint cell = clamp((int)(place >> 40), 0, (int)cells - 1), bits = as_uint(find.score);
    if (find.bin < bins && bits >= bars[known + cell] &&
        bits >= atomic_max(&bars[cells - known + cell], bits))
        append(list, room, find);
}

/* Appends the scores that are no worse than the bar to a list, in any order. Its first element's
 * `bin` counts them, and stops soon after the list is full. `groups` for each row. */
KERNEL_OF(ITEMS)
void select_best(global const float *scores, uint groups, uint bins, uint first_row, uint bar_score,
                 uint bar_bin, uint bar_row, uint room, global Find *list)
{
    const uint bin = get_group_id(0) % groups * ITEMS + get_local_id(0);
    const Find find = find_of(scores[get_global_id(0)], bin, first_row + get_group_id(0) / groups);
    if (bin >= bins || beats((Find){as_float(bar_score), bar_bin, bar_row}, find) ||
        atomic_or(&list->bin, 0) > room)
        return;
    const uint place = atomic_inc(&list->bin);
    if (place < room)
        list[1 + place] = find;
}

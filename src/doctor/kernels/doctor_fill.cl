/* Gives each word a value that the host can tell from its place. Groups of 64; an item takes a run
 * of `count` words at a stride of all the items. */
KERNEL_OF(64)
void fill(global uint *words, uint count, uint factor)
{
    for (uint i = 0, place = get_global_id(0); i < count; i++, place += get_global_size(0))
        words[place] = (place + 1) * factor;
}

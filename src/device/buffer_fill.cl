/* Gives every byte from `first` to `end` the value that each byte of `pattern` has. `first` is a
 * multiple of 4. One work-item a word. */
KERNEL_OF(256)
void fill_bytes(global uint *words, uint first_low, uint first_high, uint end_low, uint end_high,
                uint pattern)
{
    const ulong at = upsample(first_high, first_low) + 4 * (ulong)get_global_id(0);
    const ulong end = upsample(end_high, end_low);
    if (at + 4 <= end) {
        words[at / 4] = pattern;
        return;
    }
    for (ulong byte = at; byte < end; byte++)
        ((global uchar *)words)[byte] = (uchar)pattern;
}

/* Small steps around the searches. */

/* The made-up series of recording.h, from sample `first` on. One work-item a sample. */
KERNEL_OF(ITEMS)
void make_series(global float *series, uint offset, uint count, uint first, uint seed, uint step,
                 uint width, uint amplitude, uint level)
{
    const uint i = get_global_id(0);
    ulong z = seed + ((ulong)first + i + 1) * 0x9E3779B97F4A7C15ul;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ul;
    z = (z ^ z >> 27) * 0x94D049BB133111EBul;
    z ^= z >> 31;
    int sum = -1020;
    FOR_UNROLLED (byte, 0, 8)
        sum += (int)(z >> 8 * byte & 0xFF);
    if (i < count)
        series[offset + i] =
            sum + as_float(level) + ((first + i) * step < width ? as_float(amplitude) : 0);
}

/* One work-item for each sum of so many samples. */
KERNEL_OF(ITEMS)
void copy_summed(global const float *from, uint from_offset, global float *to, uint to_offset,
                 uint count, uint summed)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    float sum = 0;
    for (uint k = 0; k < summed; k++)
        sum += from[from_offset + i * summed + k];
    to[to_offset + i] = sum;
}

/* Moves a series to another clock, as resampling.h has it. One work-item a new sample. */
KERNEL_OF(ITEMS)
void resample(global float *series, uint from_offset, uint to_offset, uint count,
              global const long *shifts, uint spacing_bits)
{
    const uint i = get_global_id(0), knot = i >> spacing_bits;
    if (i >= count)
        return;
    const long rise = (shifts[knot + 1] - shifts[knot]) * (i - (knot << spacing_bits));
    const long shift = (shifts[knot] + (rise >> spacing_bits) + 0x8000) >> 16;
    series[to_offset + i] = series[from_offset + i + (uint)shift];
}

/* As copy_summed, for the rows of `from` whose trials are listed from `first_slot` on. One
 * work-item for each of `count` sums of a row; there are `total` sums. */
KERNEL_OF(ITEMS)
void sum_listed(global const float *restrict from, uint from_pitch, uint from_offset,
                uint first_trial, global const uint *restrict trials, uint first_slot,
                global float *restrict to, uint to_pitch, uint to_offset, uint count, uint total,
                uint summed)
{
    const uint row = (uint)get_global_id(0) / count, i = (uint)get_global_id(0) % count;
    if (get_global_id(0) >= total)
        return;
    from += (trials[first_slot + row] - first_trial) * from_pitch + from_offset + i * summed;
    float sum = 0;
    for (uint k = 0; k < summed; k++)
        sum += from[k];
    to[row * to_pitch + to_offset + i] = sum;
}

/* Moves `count` vectors of each row to its start, from `by` on. One group a row. */
KERNEL_OF(ITEMS)
void slide(global uint4 *rows, uint pitch, uint by, uint count)
{
    global uint4 *row = rows + get_group_id(0) * pitch;
    for (uint first = 0; first < count; first += ITEMS) {
        const uint at = first + item();
        const uint4 moved = at < count ? row[by + at] : 0;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (at < count)
            row[at] = moved;
    }
}

/* Of each stratum of ITEMS cells, writes how many have a find, and then the best `kept` of those in
 * order, `stride` apart. The earlier cell wins a tie. One group a stratum; the work is the same
 * whatever the data. */
KERNEL_OF(ITEMS)
void keep_best(global const Find *cells, global Find *best, uint first_stratum, uint kept,
               uint stride)
{
    local float scores[ITEMS];
    const Find mine = cells[get_global_id(0)];
    global Find *out = best + first_stratum + get_group_id(0);
    scores[item()] = mine.score;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint rank = 0, count = 0;
    for (uint i = 0; i < ITEMS && (mine.score > 0 || item() == 0); i++) {
        rank += scores[i] > mine.score || (scores[i] == mine.score && i < item());
        count += scores[i] > 0;
    }
    if (item() == 0)
        out[0] = (Find){0, 0, count, 0};
    if (mine.score > 0 && rank < kept)
        out[(rank + 1) * stride] = mine;
}

/* The steps of coherent dedispersion around its two FFTs. There is a line of `length` points for
 * each row (a channel that counts), block and polarisation. Blocks start `kept` samples apart. */

INLINE float part_at(global const uchar *raw, uint index, uint bits)
{
    return bits == 1    ? (raw[index / 8] >> index % 8 & 1) * 2 - 1.0f
           : bits == 8  ? ((global const char *)raw)[index]
           : bits == 16 ? ((global const short *)raw)[index]
                        : ((global const float *)raw)[index];
}

/* `raw` has `held` samples, which follow `skipped` zeros. A row has `count` lines. One work-item a
 * point. */
KERNEL_OF(ITEMS)
void unpack_blocks(global const uchar *raw, global float2 *lines, global const uint *channel_of,
                   global const float *gains, uint length, uint kept, uint count, uint channels,
                   uint polarisations, uint bits, uint skipped, uint held)
{
    const uint id = get_global_id(0), row = id / length / count, line = id / length % count;
    const uint sample = line / polarisations * kept + id % length - skipped;
    const uint index =
        2 * ((sample * channels + channel_of[row]) * polarisations + line % polarisations);
    lines[id] = sample < held ? gains[row] * (float2)(part_at(raw, index, bits),
                                                      part_at(raw, index + 1, bits))
                              : 0;
}

/* The conjugate of each spectrum times the chirp, so that a forward FFT undoes the first. The DM is
 * in units of 2^-24, and `turns` for each of those in units of 2^-64, so whole turns drop out of
 * their product exactly. A work-item does one bin of up to 8 of a row's `count` lines. */
KERNEL_OF(ITEMS)
void apply_chirp(global const float2 *restrict spectra, global float2 *restrict lines,
                 global const ulong *restrict turns, uint length, uint count, uint dm_high,
                 uint dm_low)
{
    const uint id = get_global_id(0), bin = id % length, groups = (count + 7) / 8;
    const uint row = id / length / groups, first = id / length % groups * 8;
    const float half_turns =
        (int)(turns[row * length + bin] * upsample(dm_high, dm_low) >> 32) * 0x1p-31f;
    const float2 chirp = (float2)(cospi(half_turns), sinpi(half_turns)) / length;
    FOR_UNROLLED (k, 0, 8) {
        if (first + k < count) {
            const float2 point = spectra[(row * count + first + k) * length + bin];
            lines[(row * count + first + k) * length + bin] =
                (float2)(point.x * chirp.x - point.y * chirp.y,
                         -point.x * chirp.y - point.y * chirp.x);
        }
    }
}

/* Adds, to each of `count` samples, the power of those rows whose part of it is within the `span`
 * samples that the blocks keep. The top row starts a sample afresh. Without a delay, the first
 * sample would be `first` into the span, which may be negative. A trial's delays, which start at
 * `table`, rise. The chirp has turned each block round by its delay. One work-item a sample. */
KERNEL_OF(ITEMS)
void detect_power(global const float2 *restrict lines, global float *restrict out,
                  global const uint *restrict delays, uint table, uint rows, uint offset,
                  uint count, uint first, uint length, uint kept, uint margin, uint span,
                  uint polarisations)
{
    const uint id = get_global_id(0), sample = first + id;
    if (id >= count)
        return;
    delays += table;
    uint row = 0;
    for (uint end = rows; row < end;) {
        const uint middle = (row + end) / 2;
        if (as_int(sample + delays[middle]) < 0)
            row = middle + 1;
        else
            end = middle;
    }
    float power = row == 0 ? 0 : out[offset + id];
    for (; row < rows && sample + delays[row] < span; row++) {
        const uint place = sample + delays[row];
        global const float2 *point = lines +
                                     (row * (span / kept) + place / kept) * polarisations * length +
                                     ((place % kept + margin - delays[row]) & (length - 1));
        for (uint k = 0; k < polarisations; k++, point += length)
            power += point->x * point->x + point->y * point->y;
    }
    out[offset + id] = power;
}

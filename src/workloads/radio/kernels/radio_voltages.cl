/* The steps of coherent dedispersion around its two FFTs. There is a line of `length` points for
 * each block and polarisation. Blocks start `kept` samples apart. */

INLINE float part_at(global const uchar *raw, uint index, uint bits)
{
    return bits == 1    ? (raw[index / 8] >> index % 8 & 1) * 2 - 1.0f
           : bits == 8  ? ((global const char *)raw)[index]
           : bits == 16 ? ((global const short *)raw)[index]
                        : ((global const float *)raw)[index];
}

/* `raw` has `held` samples, which follow `skipped` zeros. One work-item a point. */
KERNEL_OF(ITEMS)
void unpack_blocks(global const uchar *raw, global float2 *lines, uint length, uint kept,
                   uint polarisations, uint bits, uint skipped, uint held)
{
    const uint id = get_global_id(0), line = id / length;
    const uint sample = line / polarisations * kept + id % length - skipped;
    const uint index = 2 * (sample * polarisations + line % polarisations);
    lines[id] =
        sample < held ? (float2)(part_at(raw, index, bits), part_at(raw, index + 1, bits)) : 0;
}

/* The conjugate of each spectrum times the chirp, so that a forward FFT undoes the first. The DM is
 * in units of 2^-24, and `turns` for each of those in units of 2^-64, so whole turns drop out of
 * their product exactly. A work-item does one bin of up to 8 lines. */
KERNEL_OF(ITEMS)
void apply_chirp(global const float2 *restrict spectra, global float2 *restrict lines,
                 global const ulong *restrict turns, uint length, uint count, uint dm_high,
                 uint dm_low)
{
    const uint bin = (uint)get_global_id(0) % length, first = (uint)get_global_id(0) / length * 8;
    const float half_turns = (int)(turns[bin] * upsample(dm_high, dm_low) >> 32) * 0x1p-31f;
    const float2 chirp = (float2)(cospi(half_turns), sinpi(half_turns)) / length;
    FOR_UNROLLED (k, 0, 8) {
        if (first + k < count) {
            const float2 point = spectra[(first + k) * length + bin];
            lines[(first + k) * length + bin] = (float2)(point.x * chirp.x - point.y * chirp.y,
                                                         -point.x * chirp.y - point.y * chirp.x);
        }
    }
}

/* The power from `first` samples into the first block on. One work-item a sample. */
KERNEL_OF(ITEMS)
void detect_power(global const float2 *restrict lines, global float *restrict out, uint offset,
                  uint length, uint kept, uint margin, uint polarisations, uint first)
{
    const uint id = get_global_id(0), block = (first + id) / kept;
    global const float2 *point =
        lines + block * polarisations * length + (first + id) % kept + margin;
    float power = 0;
    for (uint k = 0; k < polarisations; k++, point += length)
        power += point->x * point->x + point->y * point->y;
    out[offset + id] = power;
}

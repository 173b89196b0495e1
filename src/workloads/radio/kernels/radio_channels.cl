/* Incoherent dedispersion: out[trial][t] is the sum over the channels c of rows[c][t + delay].
 *
 * A work-item does the same times for 8 trials, whose reads are close together and so come from the
 * cache. From `skip` on, `delays` has those 8 for each channel, for each such bundle of trials. One
 * group for each bundle and tile of times; `first` is the place in the rows of the first time. */

#define BUNDLE 8
#define CHANNELS_ARGS                                                                              \
    uint pitch, uint first, uint channels, global const uint8 *restrict delays, uint skip,         \
        uint first_bundle, uint bundles, uint out_pitch

#define UNPACKED(eight)                                                                            \
    {                                                                                              \
        (eight).s0, (eight).s1, (eight).s2, (eight).s3, (eight).s4, (eight).s5, (eight).s6,        \
            (eight).s7                                                                             \
    }

/* Adds four times of at most 256 rows of bytes, two to a word, and returns the next row. Working
 * that row out again would take NVIDIA's compiler past 64 registers, and a third more time. */
INLINE global const uint *add_bytes(global const uint *row, uint pitch, global const uint8 *delays,
                                    uint from, uint to, uint4 *sums)
{
    uint all[BUNDLE] = {0}, odd[BUNDLE] = {0};
    for (uint c = from; c < to; c++, row += pitch / 4) {
        const uint8 eight = delays[c];
        const uint delay[BUNDLE] = UNPACKED(eight);
        FOR_UNROLLED (k, 0, BUNDLE) {
            global const uint *at = row + delay[k] / 4;
            const uint four = (uint)(upsample(at[1], at[0]) >> (delay[k] % 4 * 8));
            all[k] += four;
            odd[k] += four >> 8 & 0x00FF00FF;
        }
    }
    FOR_UNROLLED (k, 0, BUNDLE) {
        const uint even = all[k] - (odd[k] << 8);
        sums[k] += (uint4)(even & 0xFFFF, odd[k] & 0xFFFF, even >> 16, odd[k] >> 16);
    }
    return row;
}

/* Stores four times as they are, in twos or as one. */
#define STORE_SUMMED(type, row, word, four, summed)                                                \
    if ((summed) == 1)                                                                             \
        ((global type##4 *)(row))[word] = convert_##type##4(four);                                 \
    else if ((summed) == 2)                                                                        \
        ((global type##2 *)(row))[word] = convert_##type##2((four).even + (four).odd);             \
    else                                                                                           \
        (row)[word] = (type)((four).x + (four).y + (four).z + (four).w)

/* Four times a work-item. The sums are exact, and lose `zero` for each sample of a row. */
KERNEL_OF(ITEMS)
void sum_bytes(global const uint *restrict rows, global float *restrict out, CHANNELS_ARGS,
               uint summed, uint zero)
{
    const uint bundle = first_bundle + (uint)get_group_id(0) % bundles;
    const uint word = (uint)get_group_id(0) / bundles * ITEMS + item();
    uint4 sums[BUNDLE];
    FOR_UNROLLED (k, 0, BUNDLE)
        sums[k] = 0;
    global const uint *row = rows + first / 4 + word;
    for (uint start = 0; start < channels; start += 256)
        row = add_bytes(row, pitch, delays + skip + bundle * channels, start,
                        min(start + 256, channels), sums);
    FOR_UNROLLED (k, 0, BUNDLE) {
        const int4 four = as_int4(sums[k] - zero * channels);
        STORE_SUMMED(float, out + (bundle * BUNDLE + k) * out_pitch, word, four, summed);
    }
}

/* As sum_bytes, but into a row for each subband of `each` channels. Here the 8 of a bundle are
 * phases of groups of trials (delays.h), and there are `tiles` tiles for each subband. */
KERNEL_OF(ITEMS)
void sum_subbands(global const uint *restrict rows, global ushort *restrict out, CHANNELS_ARGS,
                  uint summed, uint each, uint tiles)
{
    const uint bundle = first_bundle + (uint)get_group_id(0) % bundles;
    const uint word = (uint)get_group_id(0) / bundles % tiles * ITEMS + item();
    const uint subband = (uint)get_group_id(0) / bundles / tiles, start = subband * each;
    const uint subbands = (channels + each - 1) / each;
    uint4 sums[BUNDLE];
    FOR_UNROLLED (k, 0, BUNDLE)
        sums[k] = 0;
    add_bytes(rows + (size_t)start * (pitch / 4) + first / 4 + word, pitch,
              delays + skip + bundle * channels, start, min(start + each, channels), sums);
    FOR_UNROLLED (k, 0, BUNDLE) {
        STORE_SUMMED(ushort, out + ((bundle * BUNDLE + k) * subbands + subband) * out_pitch, word,
                     sums[k], summed);
    }
}

/* Adds the subbands of each trial, into its row from `first` on. `places` has, from `skip`
 * on, where each of a bundle's trials finds each subband. Four times a work-item. */
KERNEL_OF(ITEMS)
void join_subbands(global const ushort *restrict sums, global float *restrict out,
                   global const uint8 *restrict places, uint skip, uint subbands, uint bundles,
                   uint first, uint out_pitch, uint zero)
{
    const uint bundle = (uint)get_group_id(0) % bundles;
    const uint time = (uint)get_group_id(0) / bundles * 4 * ITEMS + item();
    uint totals[BUNDLE][4] = {{0}};
    for (uint subband = 0; subband < subbands; subband++) {
        const uint8 eight = places[skip + bundle * subbands + subband];
        const uint place[BUNDLE] = UNPACKED(eight);
        FOR_UNROLLED (k, 0, BUNDLE) {
            global const ushort *at = sums + time + place[k];
            FOR_UNROLLED (i, 0, 4)
                totals[k][i] += at[i * ITEMS];
        }
    }
    FOR_UNROLLED (k, 0, BUNDLE) {
        FOR_UNROLLED (i, 0, 4)
            out[(bundle * BUNDLE + k) * out_pitch + first + time + i * ITEMS] =
                (int)(totals[k][i] - zero);
    }
}

/* How many channels a sweep reaches in less than `time`. `shares` has each channel's share of a
 * sweep, in units of 2^-32. */
uint channels_reached(global const uint *restrict shares, uint channels, uint sweep, uint time)
{
    uint reached = 0;
    for (uint beyond = channels; reached < beyond;) {
        const uint middle = (reached + beyond) / 2;
        if (mul_hi(shares[middle], sweep) < time)
            reached = middle + 1;
        else
            beyond = middle;
    }
    return reached;
}

/* Near the file's ends, a sweep has some of its channels outside the file. This gives the others
 * the noise of the whole band, so that such a burst has its true S/N. The rows start `early`
 * samples before the file does and `left` before its end, and `sweeps` has each trial's sweep from
 * word `skip` on. One work-item a sum of `summed` samples. */
KERNEL_OF(ITEMS)
void even_out_ends(global float *restrict out, uint out_pitch, uint length, uint summed, uint early,
                   uint left, global const uint *restrict sweeps, uint skip,
                   global const uint *restrict shares, uint channels)
{
    const uint row = (uint)get_global_id(0) / length, time = (uint)get_global_id(0) % length;
    const uint sweep = sweeps[skip + row];
    const uint to_start = sub_sat(early, time * summed), to_end = sub_sat(left, time * summed);
    if (to_start == 0 && to_end > sweep)
        return;
    const uint inside = channels_reached(shares, channels, sweep, to_end) -
                        channels_reached(shares, channels, sweep, to_start);
    if (inside < channels)
        out[row * out_pitch + time] *= rsqrt(fmax((float)inside / channels, 0.125f));
}

/* One time a work-item, in the order of the channels. */
KERNEL_OF(ITEMS)
void sum_floats(global const float *restrict rows, global float *restrict out, CHANNELS_ARGS)
{
    const uint bundle = first_bundle + (uint)get_group_id(0) % bundles;
    const uint time = (uint)get_group_id(0) / bundles * ITEMS + item();
    global const float *row = rows + first + time;
    float sums[BUNDLE] = {0};
    for (uint c = 0; c < channels; c++, row += pitch) {
        const uint8 eight = delays[skip + bundle * channels + c];
        const uint delay[BUNDLE] = UNPACKED(eight);
        FOR_UNROLLED (k, 0, BUNDLE)
            sums[k] += row[delay[k]];
    }
    FOR_UNROLLED (k, 0, BUNDLE)
        out[(bundle * BUNDLE + k) * out_pitch + time] = sums[k];
}

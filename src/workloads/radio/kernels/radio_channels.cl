/* Incoherent dedispersion: out[trial][t] is the sum over the channels c of rows[c][t + delay].
 *
 * A work-item does the same times for 8 trials, whose reads are close together and so come from the
 * cache. `delays` has those 8 for each channel, for each such bundle of trials. One group for each
 * bundle and tile of times; `first` is the place in the rows of the first time. */

#define BUNDLE 8
#define CHANNELS_ARGS                                                                              \
    uint pitch, uint first, uint channels, global const uint8 *restrict delays, uint first_bundle, \
        uint bundles, uint out_pitch

/* Four times a work-item, added two to a word. That takes 256 channels, and the sums are exact. */
KERNEL_OF(ITEMS)
void sum_bytes(global const uint *restrict rows, global float4 *restrict out, CHANNELS_ARGS)
{
    const uint bundle = first_bundle + (uint)get_group_id(0) % bundles;
    const uint word = (uint)get_group_id(0) / bundles * ITEMS + item();
    global const uint *row = rows + first / 4 + word;
    uint4 sums[BUNDLE];
    FOR_UNROLLED (k, 0, BUNDLE)
        sums[k] = 0;
    for (uint start = 0; start < channels; start += 256) {
        uint all[BUNDLE] = {0}, odd[BUNDLE] = {0};
        for (uint c = start; c < min(start + 256, channels); c++, row += pitch / 4) {
            const uint8 eight = delays[bundle * channels + c];
            const uint delay[BUNDLE] = {eight.s0, eight.s1, eight.s2, eight.s3,
                                        eight.s4, eight.s5, eight.s6, eight.s7};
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
    }
    FOR_UNROLLED (k, 0, BUNDLE)
        out[(bundle * BUNDLE + k) * (out_pitch / 4) + word] = convert_float4(sums[k]);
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
        const uint8 eight = delays[bundle * channels + c];
        const uint delay[BUNDLE] = {eight.s0, eight.s1, eight.s2, eight.s3,
                                    eight.s4, eight.s5, eight.s6, eight.s7};
        FOR_UNROLLED (k, 0, BUNDLE)
            sums[k] += row[delay[k]];
    }
    FOR_UNROLLED (k, 0, BUNDLE)
        out[(bundle * BUNDLE + k) * out_pitch + time] = sums[k];
}

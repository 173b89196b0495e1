/* 2F by demodulation, as in fstat.c. */

/* As in demodulation.c. A template's values are the first of each array, plus its steps in the
 * frequency and the derivatives times the others. */
typedef struct {
    ulong phases[4]; /* In turns. */
    long places[4];  /* In the SFT's slice, in 2^-32 bins. */
    float2 filters;
    uint ends_segment, unused;
} Track;

/* `groups` for each row from `first_row` of the aim on. */
KERNEL_OF(ITEMS)
void demodulate(global const Track *tracks, uint sfts, global const float2 *slices, uint slice,
                uint first_row, uint f1dots, uint groups, uint constant_part, global float *scores)
{
    const uint row = first_row + get_group_id(0) / groups;
    const uint steps[] = {1, get_group_id(0) % groups * ITEMS + get_local_id(0), row % f1dots,
                          row / f1dots};
    float two_f = as_float(constant_part);
    float4 sums = 0;
    for (uint i = 0; i < sfts; i++) {
        global const Track *track = tracks + i;
        ulong phase = 0, place = 0;
        FOR_UNROLLED (k, 0, 4) {
            phase += steps[k] * track->phases[k];
            place += steps[k] * (ulong)track->places[k];
        }
        /* Work-items beyond the band's end stay within the slice. */
        const uint below = clamp((uint)(place >> 32), TERMS - 1u, slice - TERMS - 1);
        const float beyond = ((float)((uint)place >> 9) + 0.5f) * 0x1p-23f;
        global const float2 *bins = slices + i * slice + below;
        float2 sum = 0;
        FOR_UNROLLED (k, 1 - TERMS, 1 + TERMS)
            sum += bins[k] * native_recip(beyond - (float)k);
        sum = times(sum, phasor(((ulong)below << 63) - phase)) * (sinpi(beyond) * M_1_PI_F);
        sums += (float4)(track->filters.x * sum, track->filters.y * sum);
        if (track->ends_segment) {
            two_f += dot(sums, sums);
            sums = 0;
        }
    }
    scores[get_global_id(0)] = two_f;
}

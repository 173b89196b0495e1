/* The semicoherent statistic S of a band of frequencies, by one FFT over the lags of photon pairs.
 * A launch works on several templates, a line each. Times have 32 bits after the point.
 *
 * S is real, so one complex FFT gives the even frequencies in its real parts and the odd ones in
 * its imaginary parts. A pair is spread over TAPS points by a smooth window, which is divided out
 * afterwards; so nothing is lost toward the band's edges, and the power at 0 Hz has no aliases. */

/* These two are as in engine.c. */
typedef struct {
    long time;       /* At the barycentre, from the centre of the search. */
    float2 weight;   /* Turned by the second derivative, and by a planted signal. */
    int place[3];    /* In 2^-21 light-seconds. */
    uint first, end; /* Its partners. */
} Photon;

typedef struct {
    ulong half_f1dot, orbit_hz; /* In turns. */
    long tasc;
    long a1;       /* In 2^-36 s. */
    int offset[3]; /* Of its direction from the centre, in 2^-30. */
} Template;

typedef struct {
    float2 value;
    ulong lag; /* The photon's time, in turns of the frequency step. */
} Placed;

INLINE ulong turns_in(long time, ulong hz)
{
    return (ulong)(time >> 32) * hz + mul_hi((ulong)time << 32, hz);
}

/* With 60 bits after the point, by Taylor's series. */
INLINE long sine(ulong turns)
{
    const long one = 1L << 60, two_pi = 0x6487ED5110B4611AL;
    const bool is_left = (turns + (1UL << 62)) >> 63;
    const long angle = mul_hi((long)(is_left ? (1UL << 63) - turns : turns), two_pi);
    const long square = 16 * mul_hi(angle, angle);
    long sum = one;
    FOR_UNROLLED (i, 0, 7)
        sum = one - 16 * mul_hi(sum, square) / ((14 - 2 * i) * (15 - 2 * i));
    return 16 * mul_hi(sum, angle);
}

/* The delay is that at the time of emission. A wide orbit is 10^5 turns of the pulsar across, which
 * is too much for single precision in the last round. */
INLINE long orbit_delay(Template template, long time)
{
    const float angle = half_turns(turns_in(time - template.tasc, template.orbit_hz));
    const float rate = (float)template.orbit_hz * 0x1p-63f;
    const float a1 = (float)template.a1 * 0x1p-36f;
    const long rough = (long)(a1 * sinpi(angle - rate * a1 * sinpi(angle)) * 0x1p32f);
    return mul_hi(template.a1, sine(turns_in(time - rough - template.tasc, template.orbit_hz)));
}

/* One work-item for each photon of each line. `freq` is the band's middle. */
KERNEL_OF(ITEMS)
void place_photons(global const Photon *photons, uint count, global const Template *templates,
                   uint first_template, uint lines, uint freq_low, uint freq_high, uint step_low,
                   uint step_high, global Placed *placed)
{
    const uint i = get_global_id(0);
    if (i >= lines * count)
        return;
    global const Photon *photon = photons + i % count;
    const Template template = templates[first_template + i / count];
    long projected = 0;
    FOR_UNROLLED (axis, 0, 3)
        projected += (long)photon->place[axis] * template.offset[axis];
    long time = photon->time + (projected >> 19);
    if (template.a1 != 0)
        time -= orbit_delay(template, time);
    const ulong phase =
        (ulong)time * wide(freq_low, freq_high) + (ulong)mul_hi(time, time) * template.half_f1dot;
    placed[i].value = times(photon->weight, phasor(-phase));
    placed[i].lag = turns_in(time, wide(step_low, step_high));
}

/* In integers, whose sums do not depend on their order. */
INLINE void add_to(global int *line, uint point, float2 value)
{
    atomic_add(line + 2 * point, convert_int_rte(value.x));
    atomic_add(line + 2 * point + 1, convert_int_rte(value.y));
}

INLINE void spread(global int *line, uint bits, Placed earlier, Placed later)
{
    const ulong lag = later.lag - earlier.lag;
    const float2 even = times(later.value, conjugate(earlier.value));
    const float2 odd = times(even, phasor(-lag));
    const float2 forward = (float2)(even.x - odd.y, even.y + odd.x);
    const float2 backward = (float2)(even.x + odd.y, odd.x - even.y);
    const uint below = (uint)(lag << 1 >> (64 - bits));
    const float beyond = (float)(uint)(lag << 1 << bits >> 32) * 0x1p-32f;
    const uint mask = (1u << bits) - 1;
    FOR_UNROLLED (tap, 1 - TAPS / 2, 1 + TAPS / 2) {
        const float x = ((float)tap - beyond) * (2.0f / TAPS);
        const float window = native_exp(SHARPNESS * (sqrt(fmax(1 - x * x, 0.0f)) - 1));
        add_to(line, (below + tap) & mask, window * forward);
        add_to(line, -(below + tap) & mask, window * backward);
    }
}

/* A team of work-items for each of `some` photons from `first` on, in each line of 2^bits. */
KERNEL_OF(ITEMS)
void spread_pairs(global const Photon *photons, uint count, uint first, uint some, uint team,
                  global const Placed *placed, uint lines, uint bits, global int *points)
{
    const uint task = (uint)get_global_id(0) / team;
    const uint line = task / some, j = first + task % some;
    if (line >= lines)
        return;
    placed += line * count;
    for (uint k = photons[j].first + (uint)get_global_id(0) % team; k < photons[j].end; k += team)
        spread(points + (line << bits << 1), bits, placed[j], placed[k]);
}

/* In place; one work-item for two points. */
KERNEL_OF(ITEMS)
void to_floats(global int4 *points)
{
    points[get_global_id(0)] = as_int4(convert_float4(points[get_global_id(0)]));
}

/* Where a line's FFT has the frequency that is so many steps from the band's middle. */
INLINE uint index_of(uint line, uint bits, int offset)
{
    return (line << bits << 1) + (offset & ((2u << bits) - 1));
}

/* Adds the spectra of the pairs that have `edges` edges of good time. An edge's weight falls as one
 * over the frequency at `time_s`, and has its own value at `unit_hz`. One work-item for each bin of
 * each line. */
KERNEL_OF(ITEMS)
void add_edges(global const float *of_edges, uint edges, global const Template *templates,
               uint first_template, uint lines, uint bits, uint middle, uint bins, float first_hz,
               float step_hz, float time_s, float unit_hz, float lowest_hz, global float *spectra)
{
    const uint line = (uint)get_global_id(0) / bins, bin = (uint)get_global_id(0) % bins;
    if (line >= lines)
        return;
    const float f1dot = (float)(long)templates[first_template + line].half_f1dot * 0x1p-63f;
    const float gain = unit_hz / fmax(first_hz + (float)bin * step_hz + f1dot * time_s, lowest_hz);
    const uint at = index_of(line, bits, (int)(bin - middle));
    spectra[at] += of_edges[at] * (edges == 1 ? gain : gain * gain / 2);
}

/* What undoes the window, so many points from the band's middle. */
INLINE float gain_at(global const float *gains, int point, uint bits)
{
    const float place = (float)abs(point) * (2.0f * GAINS / (float)(1u << bits));
    const uint below = (uint)place;
    return mix(gains[below], gains[below + 1], place - (float)below);
}

/* One group for each cell of the band, which keeps the best that it has seen. */
KERNEL_OF(ITEMS)
void keep_cell_best(global const float *spectra, uint lines, uint bits, global const float *gains,
                    uint middle, uint bins, uint cell_bins, uint first_row, global Find *best)
{
    local Find finds[ITEMS];
    const uint item = get_local_id(0), cell = get_group_id(0);
    const uint end = min((cell + 1) * cell_bins, bins);
    Find mine = {-INFINITY, 0, 0};
    for (uint bin = cell * cell_bins + item; bin < end; bin += ITEMS) {
        const int offset = (int)(bin - middle);
        const float gain = gain_at(gains, offset >> 1, bits);
        for (uint line = 0; line < lines; line++) {
            const float raw = spectra[index_of(line, bits, offset)];
            const Find find = find_of(gain * raw, bin, first_row + line);
            if (beats(find, mine))
                mine = find;
        }
    }
    finds[item] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = item + 16; item < 16 && i < ITEMS; i += 16) {
        if (beats(finds[i], finds[item]))
            finds[item] = finds[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item > 0)
        return;
    mine = first_row > 0 ? best[cell] : finds[0];
    for (uint i = 0; i < 16; i++) {
        if (beats(finds[i], mine))
            mine = finds[i];
    }
    best[cell] = mine;
}

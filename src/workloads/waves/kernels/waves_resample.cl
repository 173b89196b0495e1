/* 2F by resampling. A band's bins become a time series at even steps of the barycentre's time. The
 * detectors are added there, each times its two filters, so a segment takes two FFTs however many
 * there are. */

/* These three are as in resampling.c. Phases are in turns. */
typedef struct {
    ulong share,
        share_step; /* Of the SFT that has passed, at its first sample and from one to the next. */
    ulong phase, phase_step; /* Of the slice's first bin, against the band's first frequency. */
    float2 filters;
    uint first, count; /* Its samples in the series. */
    uint sft, unused;
} Piece;

typedef struct {
    long shift;        /* In 2^-20 bins, for each step in f1dot. */
    uint first, count; /* Its samples in the series. */
} Segment;

/* What the derivatives add to the phase at a segment's sample i. The cube's factor is for i^3 /
 * 256, and has 128 bits. */
typedef struct {
    ulong linear, square, cube_high, cube_low;
} Polynomial;

#define RUN 16 /* Bins that are summed with one exact phase. */

/* `groups` for each piece from `first` on, which do not overlap. A sample is summed straight from
 * the bins, so it needs no interpolation, and gaps need no care. */
KERNEL_OF(ITEMS)
void resample(global const Piece *pieces, uint first, uint groups, global const float2 *slices,
              uint slice, global float4 *series)
{
    const Piece piece = pieces[first + get_group_id(0) / groups];
    const uint i = get_group_id(0) % groups * ITEMS + get_local_id(0);
    if (i >= piece.count)
        return;
    global const float2 *bins = slices + piece.sft * slice;
    const ulong share = piece.share + i * piece.share_step;
    const ulong phase = piece.phase + i * piece.phase_step;
    const float2 turn = phasor(share);
    float2 sum = 0;
    for (uint start = 0; start < slice; start += RUN) {
        float2 run = 0;
        FOR_UNROLLED (back, 1, RUN + 1) {
            const uint k = start + RUN - back;
            run = times(run, turn) + (k < slice ? bins[k] : (float2)0);
        }
        sum += times(run, phasor(phase + start * share));
    }
    series[piece.first + i] += (float4)(piece.filters.x * sum, piece.filters.y * sum);
}

/* One work-item for each of the 2^bits points of each segment of each coarse row, which it writes
 * to two lines. A segment that is longer than a line is folded onto it. */
KERNEL_OF(ITEMS)
void spin_down(global const float4 *series, global const Segment *segments, uint n_segments,
               global const Polynomial *polynomials, uint first_polynomial, uint bits,
               global float2 *lines)
{
    const uint pair = get_global_id(0) >> bits, point = get_global_id(0) & ((1u << bits) - 1);
    const Segment segment = segments[pair % n_segments];
    const Polynomial p = polynomials[first_polynomial + pair];
    float4 sum = 0;
    for (uint i = point; i < segment.count; i += 1u << bits) {
        const ulong square = (ulong)i * i;
        const ulong cube = mul_hi(square << 16, (ulong)i << 40);
        const float2 turn = phasor(
            -(i * p.linear + square * p.square + cube * p.cube_high + mul_hi(cube, p.cube_low)));
        const float4 sample = series[segment.first + i];
        sum += (float4)(times(sample.lo, turn), times(sample.hi, turn));
    }
    lines[(2 * pair << bits) + point] = sum.lo;
    lines[((2 * pair + 1) << bits) + point] = sum.hi;
}

/* As spin_down. */
KERNEL_OF(ITEMS)
void add_powers(global const float2 *lines, uint bits, global float *powers)
{
    const uint at = get_global_id(0) + (get_global_id(0) >> bits << bits);
    const float2 first = lines[at], second = lines[at + (1u << bits)];
    powers[get_global_id(0)] = dot(first, first) + dot(second, second);
}

/* `groups` for each row from `first_row` of the aim on. `powers` starts at `first_coarse`. */
KERNEL_OF(ITEMS)
void sum_segments(global const float *powers, global const Segment *segments, uint n_segments,
                  uint bits, uint first_row, uint first_coarse, uint f1dots, uint refinement,
                  uint groups, uint constant_part, global float *scores)
{
    const uint row = first_row + get_group_id(0) / groups;
    const uint bin = get_group_id(0) % groups * ITEMS + get_local_id(0);
    const uint coarse = row / f1dots * ((f1dots - 1) / refinement + 1) + row % f1dots / refinement;
    const long offset = (int)(row % f1dots % refinement - refinement / 2);
    powers += (coarse - first_coarse) * n_segments << bits;
    float sum = as_float(constant_part);
    for (uint s = 0; s < n_segments; s++) {
        const uint shift = (uint)((offset * segments[s].shift + (1 << 19)) >> 20);
        sum += powers[(s << bits) + ((bin + shift) & ((1u << bits) - 1))];
    }
    scores[get_global_id(0)] = sum;
}

/* The search for single pulses in a segment of each of several series. boxcar_plan.h has the rule.
 *
 * Places count from the start of a series' row. The segment starts at `skip`, and the series ends
 * at `left` less its shortfall. Defined by the host: WIDTHS (a list), WIDEST, BLOCK, CELL, NARROW,
 * IS_WARY, and ORDER, which is that of the noise's gamma distribution, or 0 if it is normal. */

#define SEGMENT_ARGS                                                                               \
    global const float *restrict series, uint pitch, global const uint *restrict shortfalls,       \
        uint left, uint skip, uint count
#define WINDOW (BLOCK + WIDEST)
#define TILE 2048
#define HELD (TILE / ITEMS)
#define WARY_ROUNDS 3 /* After so many, a wary fit leaves out wide pulses and starts again. */
#define ROUNDS (ORDER ? 2 : IS_WARY ? 2 * WARY_ROUNDS : 5)
#define CLIP (ORDER ? 12.0f : 3.0f)
#define CLIPPED_SIGMA 0.9866f /* What is left of a normal deviation at 3. */
#define TERMS 6
/* The samples that a work-item keeps in registers through the rounds of a fit. A wary fit has a
 * window that is short enough to be kept whole. */
#define KEPT (WINDOW <= 20 * ITEMS ? (WINDOW + ITEMS - 1) / ITEMS : 1)
#define RUNS (KEPT * ITEMS / 16)

#define CANCELLED 1e-6f /* While a spike keeps the level far off, rounding may take so much. */
#define DROPOUT 1e-3f   /* These two are shares of the typical power of voltages. */
#define FADED 0.7f

#define LEAST_NOISE 0.8f
#define MAD_SQUARED 2.198f
#define CHANCE 7.0f
#define LEAST_SUMS 8
#define WIDE_PULSE 3.5f
#define CLIPPED_PULSE 4.0f

typedef struct {
    float level, slope; /* At the window's middle. */
    float scale;        /* 1 / sigma, or 0. */
    uint middle;
    float red_16, red_64;
} Baseline;

INLINE bool is_padding(global const float *values, uint at, uint first, uint end)
{
    return values[at] == values[max(at, first + 1) - 1] &&
           values[at] == values[min(at + 1, end - 1)];
}

/* NaN for a sample that the fit leaves out. */
INLINE float fitted_at(global const float *values, uint at, uint first, uint end, float typical)
{
    return at < end &&
                   (ORDER ? values[at] > DROPOUT * typical : !is_padding(values, at, first, end))
               ? values[at]
               : NAN;
}

INLINE void add_terms(float *sums, float value, int from_middle, Baseline line, float limit)
{
    const float u = from_middle, rest = value - line.level - line.slope * u;
    if (fabs(rest) <= limit) {
        sums[0] += 1;
        sums[1] += rest;
        sums[2] += u;
        sums[3] += u * u;
        sums[4] += u * rest;
        sums[5] += rest * rest;
    }
}

/* Replaces each of the work-item's sums by the group's total: first by eights, and then in all. */
INLINE void add_up_terms(float *sums, local float *scratch)
{
    local float *eights = scratch + TERMS * SCRATCH, *totals = eights + TERMS * (ITEMS / 8 + 1);
    FOR_UNROLLED (k, 0, TERMS)
        scratch[k * SCRATCH + item() + item() / 8] = sums[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() < TERMS * ITEMS / 8) {
        float eight = 0;
        FOR_UNROLLED (i, 0, 8)
            eight += scratch[9 * item() + i];
        eights[item() + item() / (ITEMS / 8)] = eight;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() < TERMS) {
        float total = 0;
        FOR_UNROLLED (i, 0, ITEMS / 8)
            total += eights[item() * (ITEMS / 8 + 1) + i];
        totals[item()] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (k, 0, TERMS)
        sums[k] = totals[k];
}

INLINE float above(Baseline line, float value, uint at)
{
    return (value - line.level - line.slope * (int)(at - line.middle)) * line.scale;
}

/* A sample as a boxcar counts it. A run of equal samples far above the line is a clipped pulse. */
INLINE float counted(Baseline line, global const float *values, uint at, uint first, uint end)
{
    const float height = above(line, values[at], at);
    return IS_WARY && is_padding(values, at, first, end) && height < CLIPPED_PULSE ? 0 : height;
}

/* A wary fit works on runs of 16 samples, and on fours of those. */
typedef struct {
    float terms[TERMS * (SCRATCH + ITEMS / 8 + 2)];
    float runs[IS_WARY ? RUNS : 1], redness;
    uint counter;
} Scratch;

/* Sums the heights above the line in each run, with the room of the terms for the heights. */
INLINE void sum_runs(Baseline line, global const float *values, uint first, uint end,
                     local Scratch *scratch)
{
    for (uint done = 0; done < RUNS; done += TERMS * ITEMS / 16) {
        FOR_UNROLLED (k, 0, TERMS) {
            const uint i = k * ITEMS + item(), at = first + 16 * done + i;
            scratch->terms[i + i / 16] = at < end ? counted(line, values, at, first, end) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item() < TERMS * ITEMS / 16 && done + item() < RUNS) {
            float sum = 0;
            FOR_UNROLLED (i, 0, 16)
                sum += scratch->terms[17 * item() + i];
            scratch->runs[done + item()] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE float size_of(local const Scratch *scratch, uint index, uint width)
{
    local const float *runs = scratch->runs + index * (width / 16);
    return fabs(width == 16 ? runs[0] : runs[0] + runs[1] + runs[2] + runs[3]);
}

/* How many work-items say so. */
INLINE uint count_of(bool says_so, local Scratch *scratch)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() == 0)
        scratch->counter = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (says_so)
        atomic_inc(&scratch->counter);
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch->counter;
}

/* By what share the variance of sums of `width` exceeds white noise's, as far as chance cannot
 * explain it. Padding and the `early` samples do not count. The median is looked for only if it
 * lies that far out. */
INLINE float redness(uint early, uint samples, uint width, local Scratch *scratch)
{
    const uint first = (early + width - 1) / width, end = min(samples, 16u * ITEMS) / width;
    const float mine = item() >= first && item() < end ? size_of(scratch, item(), width) : 0;
    const uint count = count_of(mine > 0, scratch);
    const float chance = CHANCE * rsqrt((float)max(count, 1u));
    const float excess = MAD_SQUARED * mine * mine / width - 1;
    const bool is_red =
        count_of(excess > chance, scratch) >= count - count / 2 && count >= LEAST_SUMS;
    uint rank = 0;
    for (uint i = first; is_red && excess > chance && i < end; i++) {
        const float other = size_of(scratch, i, width);
        rank += other > 0 && (other < mine || (other == mine && i < item()));
    }
    if (is_red ? rank == count / 2 : item() == 0)
        scratch->redness = is_red ? fmin(excess, 2 * (excess - chance)) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch->redness;
}

INLINE void measure_redness(Baseline *line, global const float *values, uint prelude, uint first,
                            uint end, local Scratch *scratch)
{
    SETTLE(first); /* Or the samples' addresses would be kept through all rounds of the fit. */
    sum_runs(*line, values, first, end, scratch);
    const uint early = 8 * sub_sat(end, prelude) >= end - first ? sub_sat(prelude, first) : 0;
    line->red_16 = redness(early, end - first, 16, scratch);
    line->red_64 = redness(early, end - first, 64, scratch);
}

/* Leaves out the samples of wide pulses, which are too low to be clipped one by one. Returns
 * whether any of them is the work-item's. It has no branch, which PoCL 3.1 would get wrong here. */
INLINE bool leave_out_pulses(Baseline line, float *kept, local const Scratch *scratch)
{
    const float of_16 = WIDE_PULSE * 4 * sqrt(1 + line.red_16);
    const float of_64 = WIDE_PULSE * 8 * sqrt(1 + fmax(line.red_16, line.red_64));
    bool has_any = false;
    FOR_UNROLLED (k, 0, KEPT) {
        const uint index = item() + k * ITEMS;
        const bool is_in_pulse =
            (size_of(scratch, index / 16, 16) > of_16) | (size_of(scratch, index / 64, 64) > of_64);
        kept[k] = is_in_pulse ? NAN : kept[k];
        has_any |= is_in_pulse;
    }
    return has_any;
}

/* One round of a fit, from each work-item's sums. Returns the deviation. */
INLINE float fit(Baseline *line, float *sums, int round, uint count, local Scratch *scratch)
{
    add_up_terms(sums, scratch->terms);
    const float n = fmax(sums[0], 1), mean = sums[1] / n, mean_u = sums[2] / n;
    const float spread = sums[3] / n - mean_u * mean_u, joint = sums[4] / n - mean_u * mean;
    const float tilt = round > 0 && spread > 0 && 2 * n > count ? joint / spread : 0;
    line->level += mean - tilt * mean_u;
    line->slope += tilt;
    const float sigma =
        ORDER ? line->level * rsqrt((float)ORDER)
              : sqrt(fmax(sums[5] / n - mean * mean - tilt * joint, CANCELLED * sums[5] / n)) /
                    (round ? CLIPPED_SIGMA : 1);
    return 8 * n > count ? sigma : 0;
}

INLINE float scale_of(Baseline line, float sigma, float known)
{
    return sigma > 1e-6f * fabs(line.level) + 1e-18f ? 1 / fmax(sigma, LEAST_NOISE * known) : 0;
}

/* A line and a deviation for each of `count` blocks of each series. One group for each. */
KERNEL_OF(ITEMS)
void fit_baselines(SEGMENT_ARGS, uint typical_bits, uint known_sigma, uint prelude,
                   global Baseline *restrict baselines)
{
    local Scratch scratch;
    const uint row = (uint)get_group_id(0) / count,
               start = skip + (uint)get_group_id(0) % count * BLOCK;
    const uint end = min(start + WINDOW, sub_sat(left, shortfalls[row]));
    const uint first = start < end ? sub_sat(end, (uint)WINDOW) : end, middle = (first + end) / 2;
    global const float *values = series + row * pitch;
    const float typical = as_float(typical_bits);
    float kept[KEPT], sigma = INFINITY;
    FOR_UNROLLED (k, 0, KEPT)
        kept[k] = fitted_at(values, first + item() + k * ITEMS, first, end, typical);
    Baseline line = {first < end ? values[first] : 0, 0, 0, middle, 0, 0};
    for (int round = 0; round < ROUNDS; round++) {
        float sums[TERMS] = {0};
        FOR_UNROLLED (k, 0, KEPT)
            add_terms(sums, kept[k], first + item() + k * ITEMS - middle, line, CLIP * sigma);
        for (uint i = first + item() + KEPT * ITEMS; i < end; i += ITEMS)
            add_terms(sums, fitted_at(values, i, first, end, typical), i - middle, line,
                      CLIP * sigma);
        sigma = fit(&line, sums, round, end - first, &scratch);
        if (IS_WARY && round % WARY_ROUNDS == WARY_ROUNDS - 1) {
            line.scale = scale_of(line, sigma, as_float(known_sigma));
            measure_redness(&line, values, prelude, first, end, &scratch);
            if (count_of(leave_out_pulses(line, kept, &scratch), &scratch) == 0)
                break;
        }
    }
    const float drop = fabs(line.slope) * (middle - first);
    if (typical > 0 && (sigma <= 0 || line.level - drop < FADED * typical)) {
        line.level = fmax(line.level + drop, typical);
        line.slope = 0;
        sigma = ORDER ? line.level * rsqrt((float)ORDER) : fmax(sigma, as_float(known_sigma));
    }
    if (IS_WARY && sigma <= 0 && known_sigma) {
        line = (Baseline){.middle = middle};
        sigma = as_float(known_sigma);
    }
    line.scale = scale_of(line, sigma, as_float(known_sigma));
    if (item() == 0)
        baselines[get_group_id(0)] = line;
}

/* The variance of a sum of `width` samples. */
INLINE float variance(Baseline line, uint width)
{
    const float rise = fmax(line.red_64 - line.red_16, 0) / 48;
    return !IS_WARY     ? width
           : width < 16 ? width * (1 + line.red_16 * width / 16)
                        : width * (1 + line.red_16 + rise * (width - 16));
}

INLINE float significance(float snr, uint width)
{
    const float order = (float)ORDER * width, excess = snr * rsqrt(order);
    return ORDER ? sqrt(2 * order * (excess - log1p(excess))) + rsqrt(order) / 3 : snr;
}

/* The best boxcar of `shortest` to `longest` samples from one work-item's share of a cell. Nearly
 * all widths fall short of the threshold, and then the best boxcar's place is not looked for. */
INLINE Find best_boxcar(local const float *sums, Baseline line, uint first, uint held, float least,
                        uint shortest, uint longest)
{
    const uint widths[] = {WIDTHS}, team = CELL / HELD;
    Find best = {0, 0, 0, 0};
    FOR_UNROLLED (w, 0, (int)(sizeof widths / sizeof *widths)) {
        if (widths[w] < shortest || widths[w] > longest)
            continue;
        float most = 0;
        FOR_UNROLLED (k, 0, HELD)
            most = fmax(most, sums[first + k * team + widths[w]] - sums[first + k * team]);
        if (most * rsqrt((float)widths[w]) < least)
            continue;
        most = 0;
        uint place = 0;
        for (uint at = first; at < first + CELL; at += team) {
            const float sum = sums[at + widths[w]] - sums[at];
            if (sum > most && at + widths[w] <= held) {
                most = sum;
                place = at;
            }
        }
        /* After a huge spike, the sums' rounding must not pass for a pulse. */
        const float snr = (most - 1e-6f * fabs(sums[place])) * rsqrt(variance(line, widths[w]));
        const float sigma = snr >= least ? significance(snr, widths[w]) : 0;
        const float score = fmax(sigma, snr / 5);
        if (sigma >= least && score > best.score)
            best = (Find){score, snr, place, w};
    }
    return best;
}

/* The best narrow boxcar that starts in each cell and, in the second half of `cells`, the best wide
 * one, from running sums in local memory. No boxcar is longer than `longest`. One group for each of
 * `count` tiles of each series. */
KERNEL_OF(ITEMS)
void find_boxcars(SEGMENT_ARGS, global const Baseline *restrict baselines, uint least, uint longest,
                  global Find *restrict cells)
{
    local float sums[1 + TILE + WIDEST], scratch[SCRATCH];
    local Find finds[ITEMS];
    const uint row = (uint)get_group_id(0) / count, tile = (uint)get_group_id(0) % count * TILE;
    const uint held = sub_sat(sub_sat(left, shortfalls[row]), skip + tile);
    const Baseline line = baselines[get_group_id(0) / (BLOCK / TILE)];
    const uint start = skip + tile, end = start + min(held, (uint)(TILE + WIDEST));
    for (uint i = item(); i < TILE + WIDEST; i += ITEMS)
        sums[1 + i] =
            start + i < end ? counted(line, series + row * pitch, start + i, start, end) : 0;
    if (item() == 0)
        sums[0] = 0;
    accumulate(sums + 1, TILE + WIDEST, (TILE + WIDEST + ITEMS - 1) / ITEMS | 1, ITEMS, false,
               scratch);

    const uint team = CELL / HELD, first = item() / team * CELL + item() % team;
    FOR_UNROLLED (wide, 0, 2) {
        Find best = finds[item()] =
            best_boxcar(sums, line, first, held, as_float(least), wide ? NARROW + 1 : 1,
                        wide ? longest : min(longest, (uint)NARROW));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item() % team == 0) {
            for (uint k = 1; k < team; k++) {
                if (finds[item() + k].score > best.score)
                    best = finds[item() + k];
            }
            best.place += tile;
            cells[(wide * get_global_size(0) + get_global_id(0)) / team] = best;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

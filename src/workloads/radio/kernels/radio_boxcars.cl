/* The search for single pulses in a segment of each of several series. boxcar_plan.h has the rule.
 *
 * Places count from the start of a series' row. The segment starts at `skip`, and the series ends
 * at `left` less its shortfall. Defined by the host: WIDTHS (a list), WIDEST, BLOCK, CELL, NARROW
 * and ORDER, which is that of the noise's gamma distribution, or 0 if it is normal. */

#define SEGMENT_ARGS                                                                               \
    global const float *restrict series, uint pitch, global const uint *restrict shortfalls,       \
        uint left, uint skip, uint count
#define WINDOW (BLOCK + WIDEST)
#define TILE 2048
#define HELD (TILE / ITEMS)
#define ROUNDS (ORDER ? 2 : 5)
#define CLIP (ORDER ? 12.0f : 3.0f)
#define CLIPPED_SIGMA 0.9866f /* What is left of a normal deviation at 3. */

#define CANCELLED 1e-6f /* While a spike keeps the level far off, rounding may take so much. */
#define DROPOUT 1e-3f   /* These two are shares of the typical power of voltages. */
#define FADED 0.7f

typedef struct {
    float level, slope; /* At the window's middle. */
    float scale;        /* 1 / sigma, or 0. */
    uint middle;
} Baseline;

INLINE bool is_padding(global const float *values, uint at, uint first, uint end)
{
    return values[at] == values[max(at, first + 1) - 1] &&
           values[at] == values[min(at + 1, end - 1)];
}

/* A line and a deviation for each of `count` blocks of each series. One group for each. */
KERNEL_OF(ITEMS)
void fit_baselines(SEGMENT_ARGS, uint typical_bits, global Baseline *restrict baselines)
{
    local float scratch[SCRATCH];
    const uint row = (uint)get_group_id(0) / count,
               start = skip + (uint)get_group_id(0) % count * BLOCK;
    const uint end = min(start + WINDOW, sub_sat(left, shortfalls[row]));
    const uint first = start < end ? sub_sat(end, (uint)WINDOW) : end, middle = (first + end) / 2;
    global const float *values = series + row * pitch;
    const float typical = as_float(typical_bits);
    float level = first < end ? values[first] : 0, slope = 0, sigma = 0, limit = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        float sums[6] = {0};
        for (uint i = first + item(); i < end; i += ITEMS) {
            const float u = (int)(i - middle), rest = values[i] - level - slope * u;
            if (fabs(rest) <= limit &&
                (ORDER ? values[i] > DROPOUT * typical : !is_padding(values, i, first, end))) {
                sums[0] += 1;
                sums[1] += rest;
                sums[2] += u;
                sums[3] += u * u;
                sums[4] += u * rest;
                sums[5] += rest * rest;
            }
        }
        FOR_UNROLLED (k, 0, 6)
            sums[k] = team_sums(scratch, sums[k], ITEMS).y;
        const float n = fmax(sums[0], 1), mean = sums[1] / n, mean_u = sums[2] / n;
        const float spread = sums[3] / n - mean_u * mean_u, joint = sums[4] / n - mean_u * mean;
        const float tilt = round > 0 && spread > 0 && 2 * n > end - first ? joint / spread : 0;
        level += mean - tilt * mean_u;
        slope += tilt;
        sigma =
            ORDER ? level * rsqrt((float)ORDER)
                  : sqrt(fmax(sums[5] / n - mean * mean - tilt * joint, CANCELLED * sums[5] / n)) /
                        (round ? CLIPPED_SIGMA : 1);
        sigma = 8 * n > end - first ? sigma : 0;
        limit = CLIP * sigma;
    }
    if (ORDER && (sigma <= 0 || level - fabs(slope) * (middle - first) < FADED * typical)) {
        level = fmax(level + fabs(slope) * (middle - first), typical);
        slope = 0;
        sigma = level * rsqrt((float)ORDER);
    }
    if (item() == 0)
        baselines[get_group_id(0)] =
            (Baseline){level, slope, sigma > 1e-6f * fabs(level) + 1e-18f ? 1 / sigma : 0, middle};
}

INLINE float significance(float snr, uint width)
{
    const float order = (float)ORDER * width, excess = snr * rsqrt(order);
    return ORDER ? sqrt(2 * order * (excess - log1p(excess))) + rsqrt(order) / 3 : snr;
}

/* The best narrow or wide boxcar from one work-item's share of a cell. */
INLINE Find best_boxcar(local const float *sums, uint first, uint held, float least, bool wide)
{
    const uint widths[] = {WIDTHS}, team = CELL / HELD;
    Find best = {0, 0, 0, 0};
    FOR_UNROLLED (w, 0, (int)(sizeof widths / sizeof *widths)) {
        if ((widths[w] > NARROW) != wide)
            continue;
        float most = 0;
        uint place = 0;
        FOR_UNROLLED (k, 0, HELD) {
            const uint at = first + k * team;
            const float sum = sums[at + widths[w]] - sums[at];
            if (sum > most && at + widths[w] <= held) {
                most = sum;
                place = at;
            }
        }
        /* After a huge spike, the sums' rounding must not pass for a pulse. */
        const float snr = (most - 1e-6f * fabs(sums[place])) * rsqrt((float)widths[w]);
        const float sigma = snr >= least ? significance(snr, widths[w]) : 0;
        const float score = fmax(sigma, snr / 5);
        if (sigma >= least && score > best.score)
            best = (Find){score, snr, place, w};
    }
    return best;
}

/* The best narrow boxcar that starts in each cell and, in the second half of `cells`, the best wide
 * one, from running sums in local memory. One group for each of `count` tiles of each series. */
KERNEL_OF(ITEMS)
void find_boxcars(SEGMENT_ARGS, global const Baseline *restrict baselines, uint least,
                  global Find *restrict cells)
{
    local float sums[1 + TILE + WIDEST], scratch[SCRATCH];
    local Find finds[ITEMS];
    const uint row = (uint)get_group_id(0) / count, tile = (uint)get_group_id(0) % count * TILE;
    const uint held = sub_sat(sub_sat(left, shortfalls[row]), skip + tile);
    const Baseline line = baselines[get_group_id(0) / (BLOCK / TILE)];
    for (uint i = item(); i < TILE + WIDEST; i += ITEMS) {
        const uint at = skip + tile + i;
        sums[1 + i] =
            i < held
                ? (series[row * pitch + at] - line.level - line.slope * (int)(at - line.middle)) *
                      line.scale
                : 0;
    }
    if (item() == 0)
        sums[0] = 0;
    accumulate(sums + 1, TILE + WIDEST, (TILE + WIDEST + ITEMS - 1) / ITEMS | 1, ITEMS, false,
               scratch);

    const uint team = CELL / HELD, first = item() / team * CELL + item() % team;
    FOR_UNROLLED (wide, 0, 2) {
        Find best = finds[item()] = best_boxcar(sums, first, held, as_float(least), wide);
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

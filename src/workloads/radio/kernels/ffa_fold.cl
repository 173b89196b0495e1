/* The fast folding algorithm, three levels of its tree to a pass. The top pass scores its rows and
 * does not store them.
 *
 * A row of a pass is the sum of 8 shifted rows of the pass below. Neighbouring rows have most of
 * those in common, so memory is read about once. A team does a row, and a group a tile of rows of
 * one transform; `tiles` says which. `work` has the downsampled series and then two areas of `area`
 * cells, which the passes fill in turn. Places in the tables count from the first transform of the
 * plan, and `series_origin` and `work_origin` are those of the first in `work`.
 *
 * Defined by the host: TEAM, MOST_BINS, WIDTHS (a list) and WIDEST. */

#define ROWS (ITEMS / TEAM)
#define LEGS 8
#define NONE 0xFFFFFFFFu
#define FOLD_ARGS                                                                                  \
    global float *work, uint area, global const Fold *restrict folds,                              \
        global const uint *restrict tiles, uint first_tile, uint series_origin, uint work_origin

/* As QnDeviceFold. */
typedef struct {
    uint series, work, bins, rows, kept, first_trial, first_tile, passes;
    float scale;
} Fold;

/* The row that a leg of `row` is, and its shift, three levels below `depth`. A node of m rows has
 * the first m / 2 as its head, so a lone row is its own tail. */
INLINE uint2 find_leg(Fold fold, uint row, uint depth, uint leg)
{
    uint first = 0, rows = fold.rows, shift = 0;
    for (uint level = 0; level < depth; level++) {
        const bool in_tail = row - first >= rows / 2;
        first += in_tail ? rows / 2 : 0;
        rows = in_tail ? rows - rows / 2 : rows / 2;
    }
    uint drift = row - first;
    for (uint bit = LEGS / 2; bit > 0 && rows > 0; bit /= 2) {
        const uint part = leg & bit ? rows - rows / 2 : rows / 2;
        const uint within = part > 1 ? (2ul * drift * (part - 1) + rows - 1) / (2 * (rows - 1)) : 0;
        first += leg & bit ? rows / 2 : 0;
        shift += leg & bit ? drift - within : 0;
        drift = within;
        rows = part;
    }
    return rows > 0 && row < fold.rows ? (uint2)((first + drift) * fold.bins, shift % fold.bins)
                                       : (uint2)(NONE, 0);
}

/* Fills `legs` for this team's row, and returns that. */
INLINE uint find_legs(Fold fold, uint tile, uint pass, local uint2 *shared, uint2 *legs)
{
    const uint first_row = (tile - fold.first_tile) * ROWS;
    if (item() < ROWS * LEGS)
        shared[item()] = find_leg(fold, first_row + item() / LEGS, 3 * pass, item() % LEGS);
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (k, 0, LEGS)
        legs[k] = shared[item() / TEAM * LEGS + k];
    return first_row + item() / TEAM;
}

INLINE uint place_of_pass(Fold fold, uint pass, uint area, uint series_origin, uint work_origin)
{
    return pass == fold.passes ? fold.series - series_origin
                               : (1 + pass % 2) * area + (fold.work - work_origin);
}

INLINE float sum_legs(global const float *below, const uint2 *legs, uint bin, uint bins)
{
    float v[LEGS];
    FOR_UNROLLED (k, 0, LEGS) {
        const uint at = bin + legs[k].y;
        v[k] = legs[k].x == NONE ? 0 : below[legs[k].x + min(at, at - bins)];
    }
    return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]));
}

KERNEL_OF(ITEMS) void merge_rows(FOLD_ARGS, uint pass)
{
    local uint2 shared[ROWS * LEGS];
    const uint tile = first_tile + get_group_id(0);
    const Fold fold = folds[tiles[tile]];
    uint2 legs[LEGS];
    const uint row = find_legs(fold, tile, pass, shared, legs);
    global const float *below =
        work + place_of_pass(fold, pass + 1, area, series_origin, work_origin);
    global float *out =
        work + place_of_pass(fold, pass, area, series_origin, work_origin) + row * fold.bins;
    for (uint bin = item() % TEAM; bin < fold.bins && row < fold.rows; bin += TEAM)
        out[bin] = sum_legs(below, legs, bin, fold.bins);
}

/* Writes redness[width][trial - first_measured]: the factor by which red noise raises the S/N that
 * chance reaches. It comes from the changes of a boxcar from one turn to the next, to which a
 * steady pulsar adds nothing. These changes overstate the noise of a profile, which loses its mean.
 * Against that, a few turns may well look alike by chance. One group for each fold from
 * `first_fold` on. */
KERNEL_OF(ITEMS)
void measure_folds(global const float *work, global const Fold *restrict folds, uint first_fold,
                   uint series_origin, uint first_measured, uint measured,
                   global float *restrict redness)
{
    const uint widths[] = {WIDTHS};
    local float scratch[SCRATCH];
    const Fold fold = folds[first_fold + get_group_id(0)];
    global const float *bins = work + (fold.series - series_origin) +
                               (ulong)item() * ((fold.rows - 1) * fold.bins - WIDEST) / (ITEMS - 1);
    float change = 0;
    for (uint w = 0, bin = 0; w < sizeof widths / sizeof *widths; w++) {
        for (; bin < widths[w]; bin++)
            change += bins[bin + fold.bins] - bins[bin];
        const float mean = team_sums(scratch, fabs(change), ITEMS).y / ITEMS;
        const float noise = mean / M_2_SQRTPI_F * fold.scale * sqrt((float)fold.rows / widths[w]);
        const float turns = fold.rows - 1;
        const float chance = 1.5f * rsqrt(fmin(turns * fold.bins / widths[w], ITEMS));
        for (uint row = item(); row < fold.kept; row += ITEMS)
            redness[w * measured + (fold.first_trial - first_measured) + row] =
                1 + fmax(noise - 1 - chance, 0) * (0.4f + 4 / turns);
    }
}

/* Writes snr[width][trial]. Running sums of a row less its mean come back to 0, so they repeat. */
KERNEL_OF(ITEMS) void score_rows(FOLD_ARGS, global float *restrict snr, uint trials)
{
    const uint widths[] = {WIDTHS};
    enum {
        COUNT = sizeof widths / sizeof *widths,
        CELLS = MOST_BINS + WIDEST > COUNT * (TEAM + 1) ? MOST_BINS + WIDEST : COUNT * (TEAM + 1),
    };
    local uint2 shared[ROWS * LEGS];
    local float all_cells[ROWS * CELLS], scratch[SCRATCH];
    local float *cells = all_cells + item() / TEAM * CELLS;
    const uint tile = first_tile + get_group_id(0), lane = item() % TEAM;
    const Fold fold = folds[tiles[tile]];
    uint2 legs[LEGS];
    const uint row = find_legs(fold, tile, 0, shared, legs);
    global const float *below = work + place_of_pass(fold, 1, area, series_origin, work_origin);
    for (uint bin = lane; bin < fold.bins; bin += TEAM)
        cells[bin] = sum_legs(below, legs, bin, fold.bins);
    accumulate(cells, fold.bins, (MOST_BINS + TEAM - 1) / TEAM | 1, TEAM, true, scratch);
    for (uint bin = lane; bin < WIDEST; bin += TEAM)
        cells[fold.bins + bin] = cells[bin];
    barrier(CLK_LOCAL_MEM_FENCE);

    float most[COUNT];
    FOR_UNROLLED (w, 0, COUNT)
        most[w] = -INFINITY;
    for (uint bin = lane; bin < fold.bins; bin += TEAM) {
        const float before = cells[bin];
        FOR_UNROLLED (w, 0, COUNT)
            most[w] = fmax(most[w], cells[bin + widths[w]] - before);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float width = 0;
    FOR_UNROLLED (w, 0, COUNT) {
        cells[w * (TEAM + 1) + lane] = most[w];
        width = lane == (uint)w ? widths[w] : width;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < COUNT && row < fold.kept) {
        float best = -INFINITY;
        for (uint i = 0; i < TEAM; i++)
            best = fmax(best, cells[lane * (TEAM + 1) + i]);
        snr[lane * trials + fold.first_trial + row] =
            best * fold.scale * rsqrt(width * (1 - width / fold.bins));
    }
}

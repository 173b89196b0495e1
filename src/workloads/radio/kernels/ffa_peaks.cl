/* The peaks of a periodogram snr[width][trial], as riptide finds them, in work that does not grow
 * with the data: trials above a threshold that follows the noise, chained while they are close.
 *
 * Frequencies are cut into cells as wide as the longest link of a chain, so that all of a cell's
 * trials above the threshold are in one chain. */

#define LINK 1024 /* In the units of a trial's position. */
#define WALK 64   /* Cells. A longer chain may have several peaks. */

/* As QnDeviceTrial. */
typedef struct {
    uint position; /* Wraps around. */
    float x;       /* What the threshold is a polynomial in. */
} Trial;

typedef struct {
    float snr;              /* Of the best; 0 if none is above the threshold. */
    uint best, first, last; /* The last two are positions. */
} Cell;

/* Sorts as the floats do. */
INLINE uint key_of(float value)
{
    return as_uint(value) ^ (as_int(value) < 0 ? 0xFFFFFFFFu : 0x80000000u);
}

INLINE float value_of(uint key)
{
    return as_float(key ^ (as_int(key) < 0 ? 0x80000000u : 0xFFFFFFFFu));
}

/* The median and six deviations, by the quartiles, of each of `runs` runs of `length` trials of
 * each width. One group for each. The quartiles' keys are found bit by bit. */
KERNEL_OF(ITEMS)
void level_runs(global const float *snr, uint trials, uint runs, uint length, global float *levels)
{
    local uint below[33][3], next[3];
    global const float *values =
        snr + (uint)get_group_id(0) / runs * trials + (uint)get_group_id(0) % runs * length;
    uint keys[3] = {0};
    if (item() < 33 * 3)
        below[item() / 3][item() % 3] = 0;
    if (item() < 3)
        next[item()] = 0xFFFFFFFFu;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bit = 31; bit >= 0; bit--) {
        uint counts[3] = {0};
        for (uint i = item(); i < length; i += ITEMS) {
            const uint key = key_of(values[i]);
            FOR_UNROLLED (q, 0, 3)
                counts[q] += key < (keys[q] | 1u << bit);
        }
        FOR_UNROLLED (q, 0, 3)
            atomic_add(&below[bit][q], counts[q]);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_UNROLLED (q, 0, 3)
            keys[q] |= below[bit][q] <= (q + 1) * (length - 1) / 4 ? 1u << bit : 0;
    }
    FOR_UNROLLED (q, 0, 3) {
        uint count = 0, above = 0xFFFFFFFFu;
        for (uint i = item(); i < length; i += ITEMS) {
            const uint key = key_of(values[i]);
            count += key <= keys[q];
            above = key > keys[q] ? min(above, key) : above;
        }
        atomic_add(&below[32][q], count);
        atomic_min(&next[q], above);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float quartiles[3];
    FOR_UNROLLED (q, 0, 3) {
        const uint rank = (q + 1) * (length - 1);
        const bool repeats = below[32][q] > rank / 4 + 1 || below[32][q] == length;
        quartiles[q] =
            mix(value_of(keys[q]), value_of(repeats ? keys[q] : next[q]), rank % 4 / 4.0f);
    }
    if (item() == 0)
        levels[get_group_id(0)] = quartiles[1] + 6 / 1.349f * (quartiles[2] - quartiles[0]);
}

/* Least squares are linear in the levels, with `weights` for each run. One group a width. */
KERNEL_OF(ITEMS)
void fit_levels(global const float *levels, uint runs, global const float4 *weights,
                global float4 *polynomials)
{
    local float scratch[SCRATCH];
    float4 sum = 0;
    for (uint i = item(); i < runs; i += ITEMS)
        sum += weights[i] * levels[get_group_id(0) * runs + i];
    sum.x = team_sums(scratch, sum.x, ITEMS).y;
    sum.y = team_sums(scratch, sum.y, ITEMS).y;
    sum.z = team_sums(scratch, sum.z, ITEMS).y;
    if (item() == 0)
        polynomials[get_group_id(0)] = sum;
}

/* One work-item for each of `count` cells of each width. `starts` has each cell's first trial. The
 * last `measured` trials must also be `least` times their `redness`. */
KERNEL_OF(ITEMS)
void survey_cells(global const float *snr, uint trials, global const Trial *places,
                  global const uint *starts, uint count, global const float4 *polynomials,
                  uint least, global const float *redness, uint measured, global Cell *cells)
{
    const uint width = (uint)get_global_id(0) / count, index = (uint)get_global_id(0) % count;
    const float4 fit = polynomials[width];
    Cell cell = {0, 0, 0, 0};
    for (uint i = starts[index]; i < starts[index + 1]; i++) {
        const float value = snr[width * trials + i];
        if (!(value > as_float(least)) ||
            value <= fit.x + places[i].x * (fit.y + places[i].x * fit.z) ||
            (trials - i <= measured &&
             value <= as_float(least) * redness[(width + 1) * measured - (trials - i)]))
            continue;
        cell.last = places[i].position;
        cell.first = cell.snr > 0 ? cell.first : cell.last;
        cell.best = value > cell.snr ? i : cell.best;
        cell.snr = fmax(cell.snr, value);
    }
    cells[get_global_id(0)] = cell;
}

INLINE bool tops_chain(global const Cell *cells, uint count, uint index)
{
    const float snr = cells[index].snr;
    bool before = true, after = true;
    for (uint k = 1; k <= WALK && (before || after); k++) {
        before = before && k <= index && cells[index - k].snr > 0 &&
                 cells[index - k + 1].first - cells[index - k].last <= LINK;
        after = after && index + k < count && cells[index + k].snr > 0 &&
                cells[index + k].first - cells[index + k - 1].last <= LINK;
        if ((before && cells[index - k].snr >= snr) || (after && cells[index + k].snr > snr))
            return false;
    }
    return true;
}

/* The best peak in each cell. Its detail is its width's number, and 256 for each peak there. */
KERNEL_OF(ITEMS)
void pick_peaks(global const Cell *cells, uint count, uint widths, global Find *finds)
{
    const uint index = get_global_id(0);
    Find best = {0, 0, 0, 0};
    uint peaks = 0;
    for (uint width = 0; width < widths; width++) {
        const Cell cell = cells[width * count + index];
        if (cell.snr > 0 && tops_chain(cells + width * count, count, index)) {
            peaks++;
            if (cell.snr > best.score)
                best = (Find){cell.snr, cell.snr, cell.best, width};
        }
    }
    best.detail += 256 * peaks;
    finds[index] = best;
}

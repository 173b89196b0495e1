/* The plane of power against frequency and its derivative, and the sums of its harmonics.
 *
 * A word of the plane has the powers at +z and at -z, each as the upper half of a float. Whole bins
 * and half bins have a buffer each. STAGES is defined by the host. */

#define POINTS 4096
#define COLUMNS_A_CELL 32
#define HARMONICS (1 << (STAGES - 1))
#define ROWS_A_GROUP 17
#define CODES 0x7FFu /* The lowest bits of a sum say which row and sign gave it. */

/* A part of the plane, whose first group of `correlate` has the number `first_group`. */
typedef struct {
    uint offset, first_bin, pitch, rows, first_group;
} Window;

/* As QnFourierStage. */
typedef struct {
    uint first, end;
    float threshold, log_trials;
} Stage;

INLINE float2 times(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE float2 conjugate(float2 a)
{
    return (float2)(a.x, -a.y);
}

/* exp(-2 pi i turns / 2^32) */
INLINE float2 root(uint turns)
{
    const float angle = as_int(turns) * (-M_PI_F * 0x1p-31f);
    return (float2)(native_cos(angle), native_sin(angle));
}

INLINE void fft4(float2 *a, float2 *b, float2 *c, float2 *d)
{
    const float2 sum = *a + *c, difference = *a - *c, other = *b + *d;
    const float2 turned = (float2)(b->y - d->y, d->x - b->x);
    *a = sum + other;
    *b = difference + turned;
    *c = sum - other;
    *d = difference - turned;
}

/* Leaves output k in v[PLACE(k)]. */
#define PLACE(k) ((k) % 4 * 4 + (k) / 4)
INLINE void fft16(float2 *v)
{
    const float c = 0.92387953f, s = 0.38268343f, h = M_SQRT1_2_F;
    FOR_UNROLLED (i, 0, 4)
        fft4(&v[i], &v[i + 4], &v[i + 8], &v[i + 12]);
    v[5] = times(v[5], (float2)(c, -s));
    v[6] = (float2)(v[6].x + v[6].y, v[6].y - v[6].x) * h;
    v[7] = times(v[7], (float2)(s, -c));
    v[9] = (float2)(v[9].x + v[9].y, v[9].y - v[9].x) * h;
    v[10] = (float2)(v[10].y, -v[10].x);
    v[11] = (float2)(v[11].y - v[11].x, -v[11].x - v[11].y) * h;
    v[13] = times(v[13], (float2)(s, -c));
    v[14] = (float2)(v[14].y - v[14].x, -v[14].x - v[14].y) * h;
    v[15] = times(v[15], (float2)(-c, s));
    FOR_UNROLLED (i, 0, 4)
        fft4(&v[4 * i], &v[4 * i + 1], &v[4 * i + 2], &v[4 * i + 3]);
}

/* Where the exchange keeps a point. The last digit is mixed with the first, so that no pattern of
 * access has two work-items in one bank. */
INLINE uint slot(uint first, uint second, uint third)
{
    return 256 * first + 16 * second + (third ^ first);
}

INLINE void fft16_and_twiddle(float2 *v, float2 step)
{
    fft16(v);
    SETTLE(step);
    float2 twiddle = step;
    FOR_UNROLLED (k, 1, 16) {
        v[PLACE(k)] = times(v[PLACE(k)], twiddle);
        twiddle = times(twiddle, step);
    }
}

/* The group's FFT. v[i] is point item() + ITEMS i, and v[PLACE(i)] becomes that bin. */
INLINE void fft_block(float2 *v, local float2 *exchange)
{
    const uint high = item() / 16, low = item() % 16;
    fft16_and_twiddle(v, root(item() << 20));
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (k, 0, 16)
        exchange[slot(k, high, low)] = v[PLACE(k)];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (i, 0, 16)
        v[i] = exchange[slot(high, i, low)];
    fft16_and_twiddle(v, root(low << 24));
    FOR_UNROLLED (k, 0, 16)
        exchange[slot(high, k, low)] = v[PLACE(k)];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (i, 0, 16)
        v[i] = exchange[slot(low, high, i)];
    fft16(v);
}

/* The time of a work-item's point from the series' middle, in units of 1 / POINTS of its length. */
INLINE int time_of(int i)
{
    return (int)item() + ITEMS * (i < 8 ? i : i - 16);
}

INLINE uint rounded_power(float2 value)
{
    return as_uint(value.x * value.x + value.y * value.y) + 0x8000;
}

/* Fills the windows. A group takes one block of bins, whole or half, for ROWS_A_GROUP rows. The
 * inverse FFT of a block is the series in that band, and a template is there a plain chirp. So no
 * template is stored, and a power costs one pass through an FFT in local memory. */
KERNEL_OF(ITEMS)
void correlate(global const float2 *restrict spectrum, uint bins, global uint *whole_bins,
               global uint *half_bins, global const Window *windows, uint first_group, uint margin)
{
    local float2 exchange[POINTS];
    uint group = first_group + get_group_id(0), index = 0;
    for (uint i = 1; i < HARMONICS; i++)
        index += windows[i].first_group <= group;
    const Window window = windows[index];
    const uint step = POINTS - 2 * margin, blocks = window.pitch / step;
    group -= window.first_group;
    const uint is_half = group % 2, start = group / 2 % blocks * step;
    const uint first_row = group / 2 / blocks * ROWS_A_GROUP;

    float2 series[16], v[16];
    FOR_UNROLLED (i, 0, 16) {
        const uint bin = window.first_bin + start - margin + item() + ITEMS * i;
        v[i] = bin < bins ? conjugate(spectrum[bin]) : 0;
    }
    fft_block(v, exchange);
    FOR_UNROLLED (i, 0, 16)
        series[i] = times(conjugate(v[PLACE(i)]), root(is_half * time_of(i) << 19)) / POINTS;

    global uint *plane = (is_half ? half_bins : whole_bins) + window.offset + start;
    uint rising[16] = {0};
    for (uint pass = 2 * first_row; pass < 2 * min(first_row + ROWS_A_GROUP, window.rows); pass++) {
        const uint row = pass / 2, rate = (pass % 2 ? -row : row) << 8;
        FOR_UNROLLED (i, 0, 16)
            v[i] = times(series[i], root(rate * (uint)(time_of(i) * time_of(i))));
        fft_block(v, exchange);
        FOR_UNROLLED (i, 0, 16) {
            const uint bin = item() + ITEMS * i - margin, power = rounded_power(v[PLACE(i)]);
            if (pass % 2 && bin < step)
                plane[row * window.pitch + bin] = (rising[i] & 0xFFFF0000) | power >> 16;
            rising[i] = power;
        }
    }
}

/* A work-item's column in the window of each harmonic of the highest stage. */
typedef struct {
    global const uint *tops[HARMONICS];
    uint pitches[HARMONICS];
} Column;

INLINE uint fraction(uint top, int h)
{
    return (uint)(((ulong)top * h + HARMONICS / 2) / HARMONICS);
}

INLINE float2 unpack(uint word)
{
    return (float2)(as_float(word & 0xFFFF0000), as_float(word << 16));
}

/* Raises each stage's best sum by `count` rows from `first` on. If they are several, then `first`
 * is a multiple of HARMONICS, and rows that share a lower harmonic's word load it once. */
INLINE void sum_rows(const Column *column, uint first, int count, uint *best)
{
    float2 sums[HARMONICS];
    FOR_UNROLLED (i, 0, count)
        sums[i] = 0;
    FOR_UNROLLED (stage, 0, STAGES) {
        FOR_UNROLLED (odd, 0, ((1 << stage) + 1) / 2) {
            const int h = (2 * odd + 1) * HARMONICS >> stage;
            uint pitch = column->pitches[h - 1];
            SETTLE(pitch);
            global const uint *from = column->tops[h - 1] + fraction(first, h) * pitch;
            FOR_UNROLLED (i, 0, count)
                sums[i] += unpack(from[fraction(i, h) * pitch]);
            FOR_UNROLLED (i, 0, count)
                SETTLE(sums[i]);
        }
        FOR_UNROLLED (i, 0, count) {
            const uint2 coded =
                (as_uint2(sums[i]) & ~CODES) | (CODES - 2 * (first + i) - (uint2)(0, 1));
            best[stage] = max(best[stage], max(coded.x, coded.y));
        }
    }
}

/* Minus the logarithm of the chance that noise gives so many terms this sum, times the trials
 * that so many terms have over one. */
INLINE float surprise(uint terms, float sum)
{
    float over_last = 1, factorial = 1;
    sum = fmax(sum, terms);
    for (uint k = 1; k < terms; k++) {
        over_last = 1 + over_last * k / sum;
        factorial *= k;
    }
    return sum - (terms - 1) * log(sum) - log(over_last / factorial / terms);
}

/* Whether the multiples of one harmonic are more surprising than all. They are then a signal of
 * their own, which is found at its own frequency, and whose fractions would crowd out faint
 * pulsars. */
INLINE bool is_outdone(const float *powers, uint count, float whole)
{
    for (uint every = 2; every <= count; every++) {
        const uint terms = count / every;
        float sum = 0;
        for (uint k = 1; k <= terms; k++)
            sum += powers[k * every - 1];
        if (surprise(terms, sum) > whole)
            return true;
    }
    return false;
}

INLINE global const uint *top_of(global const uint *whole_bins, global const uint *half_bins,
                                 global const Window *windows, uint column, int h)
{
    const uint at = fraction(column, h);
    return (at % 2 ? half_bins : whole_bins) + windows[h - 1].offset +
           (at / 2 - windows[h - 1].first_bin);
}

/* Writes the best detection of each cell. One work-item a column, from `first` on; it goes down the
 * rows with one register for each stage, and looks closer only at a sum above the threshold. */
KERNEL_OF(ITEMS)
void sum_harmonics(global const uint *restrict whole_bins, global const uint *restrict half_bins,
                   global const Window *restrict windows, global const Stage *restrict stages,
                   uint first, uint rows, global Find *restrict cells)
{
    local float scores[ITEMS];
    const uint own = first + get_global_id(0);
    Column column;
    FOR_UNROLLED (i, 0, HARMONICS) {
        column.tops[i] = top_of(whole_bins, half_bins, windows, own, i + 1);
        column.pitches[i] = windows[i].pitch;
    }
    uint best[STAGES] = {0}, row = 0;
    for (; row + HARMONICS <= rows; row += HARMONICS)
        sum_rows(&column, row, HARMONICS, best);
    for (; row < rows; row++)
        sum_rows(&column, row, 1, best);

    Find find = {0, 0, own, 0};
    for (uint stage = 0; stage < STAGES; stage++) {
        uint coded = 0;
        FOR_UNROLLED (i, 0, STAGES)
            coded = i == stage ? best[i] : coded;
        if (as_float(coded) <= stages[stage].threshold || own < stages[stage].first ||
            own >= stages[stage].end)
            continue;
        const uint code = CODES - (coded & CODES), count = 1 << stage;
        float powers[HARMONICS], sum = 0;
        for (uint k = 0; k < count; k++) {
            const int h = (k + 1) * HARMONICS >> stage;
            global const uint *top = top_of(whole_bins, half_bins, windows, own, h);
            const float2 both = unpack(top[fraction(code / 2, h) * windows[h - 1].pitch]);
            sum += powers[k] = code % 2 ? both.y : both.x;
        }
        const float whole = surprise(count, sum);
        const float score = whole - log((float)count) - stages[stage].log_trials;
        if (!(score <= find.score) && !is_outdone(powers, count, whole))
            find = (Find){score, sqrt(2 * (sum - count)), own, 8 * code + stage};
    }

    scores[item()] = find.score;
    barrier(CLK_LOCAL_MEM_FENCE);
    bool is_best = find.score != 0 || item() % COLUMNS_A_CELL == 0;
    for (uint i = item() / COLUMNS_A_CELL * COLUMNS_A_CELL;
         is_best && i < (item() / COLUMNS_A_CELL + 1) * COLUMNS_A_CELL; i++)
        is_best = !(scores[i] > find.score || (scores[i] == find.score && i < item()));
    if (is_best)
        cells[own / COLUMNS_A_CELL] = find;
}

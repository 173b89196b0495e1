/* The work on each sample of `--clean auto`. clean/plan.h has the words and the structs,
 * clean/cleaner.h the two passes, and clean/reference.c the same arithmetic in plain C.
 *
 * Defined by the host: how the file stores a spectrum (CHANNELS, POLARISATIONS, SUMMED, BITS,
 * SIGNED, HIGHEST_FIRST, SCALED), and the plan (ROWS, BANDS, BLOCK, STRETCH). */
#pragma OPENCL FP_CONTRACT OFF

#define ZERO 80
#define STRIPS 8
#define STRIP (BLOCK / STRIPS)
#define COUNT_BITS 12
#define ABSENT 0xFFFFFFFFu
#define LARGEST_SAMPLE 1e12f

#define PACKED_ARGS                                                                                \
    global const uchar *restrict data, global const uint *restrict row_of,                         \
        global const float2 *restrict scales, global const uint *restrict channels

typedef struct {
    float count, mean, squares, steps, peak, hole;
    uint peak_place;
} Strip;

typedef struct {
    float level, gain, hole;
    uint masked;
} Cell;

INLINE float stored_at(global const uchar *data, uint index)
{
#if BITS == 32
    const uchar4 bytes = ((global const uchar4 *)data)[index];
    return as_float(HIGHEST_FIRST ? bytes.wzyx : bytes);
#else
#if BITS == 16
    const uchar2 bytes = ((global const uchar2 *)data)[index];
    const uint bits = as_ushort(HIGHEST_FIRST ? bytes.yx : bytes);
#else
    const uint place = index % (8 / BITS) * BITS;
    const uint bits =
        data[index / (8 / BITS)] >> (HIGHEST_FIRST ? 8 - BITS - place : place) & ((1 << BITS) - 1);
#endif
    const uint sign = SIGNED << (BITS - 1);
    return (int)(bits ^ sign) - (int)sign;
#endif
}

/* NaN if the sample is absent. */
INLINE float power_at(global const uchar *data, global const uint *row_of,
                      global const float2 *scales, uint time, uint channel)
{
    const uint row = row_of[time];
    float power = 0;
    FOR_UNROLLED (p, 0, SUMMED) {
        const float raw = stored_at(data, (time * POLARISATIONS + p) * CHANNELS + channel);
        const float2 scale =
            SCALED ? scales[((row == ABSENT ? 0 : row) * SUMMED + p) * CHANNELS + channel] : 0;
        power += SCALED ? raw * scale.x + scale.y : raw;
    }
    return row != ABSENT && fabs(power) <= LARGEST_SAMPLE ? power : NAN;
}

#define POWER_AT(time, channel) power_at(data, row_of, scales, time, channel)

/* Offers the sum of the `width` samples around `time` as the strip's peak. */
INLINE void offer_peak(Strip *strip, float sum, uint time, uint width)
{
    const float peak = sum * sum / width;
    strip->peak_place = peak > strip->peak ? time / width * 2 * width + width : strip->peak_place;
    strip->peak = fmax(strip->peak, peak);
}

/* Surveys the first `count` strips of all rows, in two readings. One work-item a strip; neighbours
 * take neighbouring channels, so their reads join. */
KERNEL_OF(ITEMS)
void survey_strips(PACKED_ARGS, uint count, global Strip *restrict strips)
{
    const uint id = get_global_id(0), first = id / ROWS * STRIP;
    if (id >= count * ROWS)
        return;
    const uint channel = channels[id % ROWS];
    float pivot = NAN, last = NAN, lowest = INFINITY, second = INFINITY, sum = 0;
    uint present = 0, lows = 0, runs = 0;
    for (uint t = first; t < first + STRIP; t += 8) {
        FOR_UNROLLED (k, 0, 8) {
            const float x = POWER_AT(t + k, channel);
            pivot = present ? pivot : x;
            second = x < lowest ? lowest : x > lowest && x < second ? x : second;
            lows = x < lowest ? 1 : lows + (x == lowest);
            runs = x < lowest ? 1 : runs + (x == lowest && x != last);
            lowest = x < lowest ? x : lowest;
            sum += isnan(x) ? 0 : x - pivot;
            present += !isnan(x);
            last = x;
        }
    }
    const float rest = pivot + (sum - lows * (lowest - pivot)) / max(present - lows, 1u);
    const float gap = second - lowest, spread = rest - second;
    const bool has_hole = lows < present && 32 * runs <= STRIP && gap > spread &&
                          (lows >= 8 * runs || 8 * spread > gap);
    Strip strip = {has_hole ? present - lows : present, 0, 0, 0, 0, has_hole ? lowest : NAN, 1};
    const float mean = has_hole ? rest : present ? pivot + sum / present : 0;
    float total = 0, of_16 = 0, of_64 = 0;
    last = NAN;
    for (uint t = first; t < first + STRIP; t += 4) {
        float of_4 = 0;
        FOR_UNROLLED (k, 0, 4) {
            const float x = POWER_AT(t + k, channel);
            const bool is_absent = isnan(x) || x == strip.hole;
            const float distance = is_absent ? 0 : x - mean;
            const float step = is_absent || isnan(last) ? 0 : x - last;
            last = is_absent ? last : x;
            strip.squares += distance * distance;
            strip.steps += step * step;
            offer_peak(&strip, distance, t - first + k, 1);
            of_4 += distance;
        }
        total += of_4;
        of_16 = (t % 16 ? of_16 : 0) + of_4;
        of_64 = ((t - first) % 64 ? of_64 : 0) + of_4;
        offer_peak(&strip, of_4, t - first, 4);
        offer_peak(&strip, of_16, t - first, 16);
        offer_peak(&strip, of_64, t - first, 64);
    }
    strip.mean = mean + total / fmax(strip.count, 1);
    strips[id] = strip;
}

/* Four random bytes for four samples of a row. Without dither, rounding would shift the mean of a
 * channel of few bits, and would lose a correction of less than a unit. */
INLINE uint dither_of(uint word, uint row, uint pass)
{
    uint bits = word * 0x9E3779B1u + (2 * row + pass) * 0x85EBCA77u;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
    bits = (bits ^ bits >> 12) * 0x297A2D39u;
    return bits ^ bits >> 15;
}

INLINE uint to_byte(float value, uint dither, int k)
{
    return (uint)fmin(fmax(value + ((dither >> 8 * k & 0xFF) + 0.5f) / 256, 1), 255);
}

#define SIDE 32 /* A tile has so many rows, and so many words of each. */
#define LANES (ITEMS / SIDE)

/* The first pass: turns spectra into equalised rows from word `place` on, and adds up each band.
 * `first_word` is that word's number in the file. One group for each band and 128 spectra; a tile
 * in local memory lets both the reads and the writes join. */
KERNEL_OF(ITEMS)
void equalise(PACKED_ARGS, global const Cell *restrict cells, global uint *restrict rows,
              uint pitch, uint place, uint first_word, global uint *restrict sums)
{
    local uint tile[SIDE][SIDE + 1], totals[LANES][4 * SIDE];
    const uint band = (uint)get_group_id(0) % BANDS, first = (uint)get_group_id(0) / BANDS * SIDE;
    const uint block = 4 * first / BLOCK, across = item() % SIDE, lane = item() / SIDE;
    const uint end = (band + 1) * ROWS / BANDS;
    uint mine[4] = {0};
    for (uint top = band * ROWS / BANDS; top < end; top += SIDE) {
        const uint row = min(top + across, end - 1), channel = channels[row];
        const Cell cell = cells[block * ROWS + row];
        for (uint word = first + lane; word < first + SIDE; word += LANES) {
            const uint dither = dither_of(first_word + word, row, 0);
            uint bytes = 0;
            FOR_UNROLLED (k, 0, 4) {
                const float x = POWER_AT(4 * word + k, channel);
                if (!isnan(x) && x != cell.hole)
                    bytes |= to_byte((x - cell.level) * cell.gain + ZERO, dither, k) << 8 * k;
            }
            tile[across][word - first] = cell.masked >> 4 * word % BLOCK / STRIP & 1 ? 0 : bytes;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = lane; i < min((uint)SIDE, end - top); i += LANES) {
            const uint bytes = tile[i][across];
            rows[(size_t)(top + i) * pitch + place + first + across] = bytes;
            FOR_UNROLLED (k, 0, 4) {
                const uint byte = bytes >> 8 * k & 0xFF;
                mine[k] += byte << COUNT_BITS | (byte != 0);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    FOR_UNROLLED (k, 0, 4)
        totals[lane][4 * across + k] = mine[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() < 4 * SIDE) {
        uint total = 0;
        FOR_UNROLLED (i, 0, LANES)
            total += totals[i][item()];
        sums[(block * BANDS + band) * BLOCK + 4 * first % BLOCK + item()] = total;
    }
}

/* The second pass, in place, on `words` words of each row. One work-item a word. */
KERNEL_OF(ITEMS)
void correct(global uint *restrict rows, uint pitch, uint place, uint first_word, uint words,
             global const float *restrict restored, global const float4 *restrict common)
{
    const uint row = (uint)get_global_id(0) / words, word = (uint)get_global_id(0) % words;
    const uint band = ((row + 1) * BANDS - 1) / ROWS, each = STRETCH / 4;
    global uint *at = rows + (size_t)row * pitch + place + word;
    const float4 change = restored[4 * word / BLOCK * ROWS + row] -
                          common[(word / each * BANDS + band) * each + word % each];
    const float changes[4] = {change.x, change.y, change.z, change.w};
    const uint before = *at, dither = dither_of(first_word + word, row, 1);
    uint after = 0;
    FOR_UNROLLED (k, 0, 4) {
        const uint byte = before >> 8 * k & 0xFF;
        after |= (byte && !isnan(changes[k]) ? to_byte(byte + changes[k], dither, k) : ZERO)
                 << 8 * k;
    }
    *at = after;
}

/* For checks: `count` bytes of each row, from the row's own place on. One work-item a byte. */
KERNEL_OF(ITEMS)
void gather(global const uchar *restrict rows, uint pitch, global const uint *restrict places,
            uint count, global uchar *restrict out)
{
    const uint id = get_global_id(0), row = id / count;
    if (row < ROWS)
        out[id] = rows[(size_t)row * pitch * 4 + places[row] + id % count];
}

/* From a series to its whitened spectrum. The FFT between centre_series and untangle is VkFFT's,
 * and takes two samples as one complex point. */

#define KNEE 32.0f
#define FEW_BINS 256
#define FIRST_BIN 4
#define CAUTION 8.0f
#define CLIP 4.0f             /* Powers above so many levels do not count towards the level, */
#define CLIPPED_MEAN 0.92537f /* and the rest have this mean. */
#define FLOOR 1e-6f           /* Noise has a level of about the count of samples. */
#define EULER 0.57721566f

INLINE float group_sum(local float *scratch, float mine)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    return team_sums(scratch, mine, ITEMS).y;
}

/* Each of ITEMS groups gives its share of the mean distance from the first sample: with the sign,
 * and without. */
KERNEL_OF(ITEMS)
void survey_series(global const float *series, uint offset, uint count, global float2 *shares)
{
    local float scratch[SCRATCH];
    float2 sum = 0;
    for (uint i = get_global_id(0); i < count; i += ITEMS * ITEMS) {
        const float distance = series[offset + i] - series[offset];
        sum += (float2)(distance, fabs(distance));
    }
    sum = (float2)(group_sum(scratch, sum.x), group_sum(scratch, sum.y));
    if (item() == 0)
        shares[get_group_id(0)] = sum / count;
}

/* Takes off the mean, scales the samples to about 1 so that no power overflows, and pads them with
 * zeros to `length`. ITEMS groups. */
KERNEL_OF(ITEMS)
void centre_series(global const float *series, uint offset, uint count, global const float2 *shares,
                   global float *centred, uint length)
{
    local float scratch[SCRATCH];
    const float mean = group_sum(scratch, shares[item()].x);
    const float size = group_sum(scratch, shares[item()].y);
    const float gain = size > FLT_MIN ? 1 / size : 0;
    for (uint i = get_global_id(0); i < length; i += ITEMS * ITEMS)
        centred[i] = i < count ? (series[offset + i] - series[offset] - mean) * gain : 0;
}

/* The real series' spectrum, with the origin of time in its middle. One work-item a bin. */
KERNEL_OF(ITEMS)
void untangle(global const float2 *restrict points, global float2 *restrict spectrum, uint bins)
{
    const uint bin = get_global_id(0);
    if (bin >= bins)
        return;
    const float2 own = points[bin], other = points[bin ? bins - bin : 0];
    const float2 even = (float2)(own.x + other.x, own.y - other.y);
    const float2 odd = (float2)(own.y + other.y, other.x - own.x);
    const float c = cospi((float)bin / bins), s = sinpi((float)bin / bins);
    const float2 sum = even + (float2)(c * odd.x + s * odd.y, c * odd.y - s * odd.x);
    spectrum[bin] = bin < FIRST_BIN ? 0 : bin % 2 ? -sum / 2 : sum / 2;
}

/* The logarithm of the noise's mean power in each stretch: from the mean logarithm, which no line
 * moves far, and then three times from the powers that are not far above. A level from few bins
 * is raised, as its error would else make high powers far likelier. One group a stretch. */
KERNEL_OF(ITEMS)
void measure_levels(global const float2 *spectrum, global const uint *edges, global float *levels)
{
    local float scratch[SCRATCH];
    const uint first = edges[get_group_id(0)], end = edges[get_group_id(0) + 1];
    float logs = 0;
    for (uint bin = first + item(); bin < end; bin += ITEMS)
        logs += log(dot(spectrum[bin], spectrum[bin]) + FLOOR);
    float level = exp(group_sum(scratch, logs) / (end - first) + EULER);
    for (int round = 0; round < 3; round++) {
        float sum = 0, count = 0;
        for (uint bin = first + item(); bin < end; bin += ITEMS) {
            const float power = dot(spectrum[bin], spectrum[bin]);
            sum += power < CLIP * level ? power : 0;
            count += power < CLIP * level;
        }
        sum = group_sum(scratch, sum);
        level = sum / fmax(group_sum(scratch, count), 1) / CLIPPED_MEAN + FLOOR;
    }
    if (item() == 0)
        levels[get_group_id(0)] = log(level * (1 + CAUTION / (end - first)));
}

/* A stretch's middle and its level. Noise does not rise with frequency, so a narrow stretch whose
 * level is low by chance takes that of the next. */
INLINE float2 node(global const uint *edges, global const float *levels, uint stretch)
{
    const uint first = edges[stretch], end = edges[stretch + 1];
    const bool leans = end - first < FEW_BINS && stretch + 1 < get_num_groups(0);
    return (float2)(sqrt((float)first * end), fmax(levels[stretch], levels[stretch + leans]));
}

/* Divides by the level, which is a power law between the stretches' middles, and flattens the
 * powers above the knee. A bright line then leaves no sidelobes among the templates, and the host
 * can undo the flattening. One group a stretch. */
KERNEL_OF(ITEMS)
void whiten(global float2 *spectrum, global const uint *edges, global const float *levels)
{
    const uint stretch = get_group_id(0);
    const float2 own = node(edges, levels, stretch);
    const float2 before = node(edges, levels, stretch ? stretch - 1 : 0);
    const float2 after = node(edges, levels, min(stretch + 1, (uint)get_num_groups(0) - 1));
    for (uint bin = edges[stretch] + item(); bin < edges[stretch + 1]; bin += ITEMS) {
        const float2 other = bin < own.x && stretch ? before : after;
        const float slope = other.x == own.x ? 0 : (other.y - own.y) / log(other.x / own.x);
        const float2 value = spectrum[bin] * exp(-0.5f * (own.y + slope * log(bin / own.x)));
        const float size = length(value), over = size * rsqrt(KNEE);
        spectrum[bin] = over > 1 ? value / size * sqrt(KNEE * (1 + 2 * log(over))) : value;
    }
}

/* Copies pieces of PIECE bins, with 0 beyond the ends. One work-item a bin. */
#define PIECE 128
KERNEL_OF(ITEMS)
void gather_bins(global const float2 *restrict spectrum, uint bins,
                 global const uint *restrict firsts, uint pieces, global float2 *restrict gathered)
{
    const uint i = get_global_id(0);
    if (i / PIECE >= pieces)
        return;
    const uint bin = firsts[i / PIECE] + i % PIECE;
    gathered[i] = bin < bins ? spectrum[bin] : 0;
}

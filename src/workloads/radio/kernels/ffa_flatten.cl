/* From a series to the running sums that every downsampling is made from: it loses its running
 * median, and is scaled to a mean of 0 and a variance of 1. */

#define SPAN 2048 /* Sums run in floats within so many samples, and in fixed point between. */
#define UNIT 0x1p-24f

/* The means of `count` runs of `run` samples. A team of 32 for each. */
KERNEL_OF(ITEMS)
void average_runs(global const float *series, uint offset, uint run, uint count,
                  global float *means)
{
    local float scratch[SCRATCH];
    const uint index = get_global_id(0) / 32;
    float sum = 0;
    for (uint i = item() % 32; i < run && index < count; i += 32)
        sum += series[offset + index * run + i];
    sum = team_sums(scratch, sum, 32).y;
    if (item() % 32 == 0 && index < count)
        means[index] = sum / run;
}

/* One group for each, in which a work-item ranks one value of the window. */
KERNEL_OF(ITEMS)
void find_medians(global const float *means, uint count, uint window, global float *medians)
{
    local float values[ITEMS];
    const int at = (int)get_group_id(0) + (int)item() - (int)window / 2;
    const float mine = values[item()] = means[clamp(at, 0, (int)count - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint rank = 0;
    for (uint i = 0; i < window && item() < window; i++)
        rank += values[i] < mine || (values[i] == mine && i < item());
    if (item() < window && rank == window / 2)
        medians[get_group_id(0)] = mine;
}

INLINE float trend_at(global const float *medians, uint count, uint run, uint sample)
{
    const uint twice = sub_sat(2 * sample + 1, run), before = min(twice / (2 * run), count - 1);
    const float share = (float)(twice % (2 * run)) / (2 * run);
    return medians[before] + share * (medians[min(before + 1, count - 1)] - medians[before]);
}

/* Also each span's sum and sum of squares. One group a span. */
KERNEL_OF(ITEMS)
void sum_flattened(global const float *series, uint offset, uint samples,
                   global const float *medians, uint run, uint count, global float *sums,
                   global float2 *totals)
{
    local float cells[SPAN], scratch[SCRATCH];
    const uint first = get_group_id(0) * SPAN;
    float squares = 0;
    for (uint i = item(); i < SPAN; i += ITEMS) {
        const uint at = first + i;
        const float value =
            at < samples ? series[offset + at] - trend_at(medians, count, run, at) : 0;
        cells[i] = value;
        squares += value * value;
    }
    squares = team_sums(scratch, squares, ITEMS).y;
    const float total = accumulate(cells, SPAN, SPAN / ITEMS + 1, ITEMS, false, scratch);
    for (uint i = item(); i < SPAN; i += ITEMS)
        sums[first + i] = cells[i];
    if (item() == 0)
        totals[get_group_id(0)] = (float2)(total, squares);
}

/* bases[0] is 1 / sigma and the scaled mean; the scaled sum before each span follows. One group. */
KERNEL_OF(ITEMS)
void sum_spans(global const float2 *totals, uint spans, uint samples, global long *bases)
{
    local float scratch[SCRATCH];
    local long runs[ITEMS];
    const uint each = (spans + ITEMS - 1) / ITEMS, first = item() * each,
               end = min(first + each, spans);
    float2 own = 0;
    for (uint i = first; i < end; i++)
        own += totals[i] / samples;
    const float mean = team_sums(scratch, own.x, ITEMS).y;
    const float variance = team_sums(scratch, own.y, ITEMS).y - mean * mean;
    const float scale = variance > 1e-30f ? rsqrt(variance) : 0;
    long sum = 0;
    for (uint i = first; i < end; i++)
        sum += convert_long_sat_rte(totals[i].x * scale / UNIT);
    runs[item()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint i = 0; i < item(); i++)
        sum += runs[i];
    for (uint i = first; i < end; i++) {
        bases[1 + i] = sum;
        sum += convert_long_sat_rte(totals[i].x * scale / UNIT);
    }
    if (item() == 0)
        bases[0] = as_long((float2)(scale, mean * scale));
}

/* As QnDeviceStep. The factor is `whole` and `part` / 2^64. */
typedef struct {
    ulong part;
    uint whole, start;
} Step;

/* The integral up to the edge of a downsampled bin, from the start of the span that it lies in. */
INLINE float integral(global const float *sums, uint samples, Step step, uint bin, uint *span)
{
    const ulong whole = (ulong)bin * step.whole + mul_hi((ulong)bin, step.part);
    const uint at = min(whole, (ulong)samples - 1);
    const float share = whole < samples ? (uint)(bin * step.part >> 32) * 0x1p-32f : 1;
    const float before = at % SPAN ? sums[at - 1] : 0;
    *span = at / SPAN;
    return before + share * (sums[at] - before);
}

/* The steps from `first` on, one after another. Each has whole groups, and a work-item a bin. */
KERNEL_OF(ITEMS)
void downsample(global const float *sums, global const long *bases, uint samples,
                global const Step *steps, uint first, global float *out)
{
    const uint origin = steps[first].start, id = get_global_id(0);
    while (steps[first + 1].start - origin <= id)
        first++;
    const Step step = steps[first];
    const uint bin = id - (step.start - origin);
    const float2 scaling = as_float2(bases[0]);
    uint from, to;
    const float within =
        integral(sums, samples, step, bin + 1, &to) - integral(sums, samples, step, bin, &from);
    out[id] = (bases[1 + to] - bases[1 + from]) * UNIT + within * scaling.x -
              (step.whole + (uint)(step.part >> 32) * 0x1p-32f) * scaling.y;
}

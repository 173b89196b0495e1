/* What the radio kernels share. All run in groups of ITEMS, cut into teams of 32 or more. */

#define ITEMS 256
#define SCRATCH (ITEMS + ITEMS / 8)

/* As QnDeviceDetection. A score of 0 is none. */
typedef struct {
    float score, snr;
    uint place, detail;
} Find;

INLINE uint item(void)
{
    return get_local_id(0);
}

/* The sum of `mine` over the team's work-items before this one, and over all. */
INLINE float2 team_sums(local float *scratch, float mine, uint team)
{
    const uint id = item();
    float before = 0, eight = 0, total = 0;
    scratch[id] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (i, 0, 8) {
        const float value = scratch[id / 8 * 8 + i];
        before += (uint)i < id % 8 ? value : 0;
        eight += value;
    }
    if (id % 8 == 0)
        scratch[ITEMS + id / 8] = eight;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < team / 8; i++) {
        const float value = scratch[ITEMS + id / team * (team / 8) + i];
        before += i < id % team / 8 ? value : 0;
        total += value;
    }
    return (float2)(before, total);
}

/* Turns a team's cells into their running sums, less their mean if `centre`, and returns their
 * total. Each work-item takes a run of `each`, which is odd so that the runs start in different
 * banks. */
INLINE float accumulate(local float *cells, uint count, uint each, uint team, bool centre,
                        local float *scratch)
{
    const uint first = item() % team * each, end = min(first + each, count);
    float sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = first; i < end; i++)
        sum += cells[i];
    const float2 sums = team_sums(scratch, sum, team);
    const float mean = centre ? sums.y / count : 0;
    sum = sums.x - mean * first;
    for (uint i = first; i < end; i++) {
        sum += cells[i] - mean;
        cells[i] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums.y;
}

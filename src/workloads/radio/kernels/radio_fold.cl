/* Folds many candidates from the cleaned rows of a filterbank. */

#define CELLS 4096 /* The most that a candidate's bands times its bins may be. */
#define MOST_PHASES 512
#define MOST_BANDS 32
#define TILE 8192
#define SUMS (CELLS + MOST_PHASES + 2)
#define CLEAN_ZERO 80

/* The first three members are a QnTurns. */
typedef struct {
    ulong start, step, bend;
    uint bins, bands;
    uint ends[MOST_BANDS]; /* The row after each band's last. */
} Candidate;

/* Adds `count` samples, from `first` in the window on, to each candidate's SUMS words: the sums by
 * band and bin, the counts by bin, and the two halves of the sum of the squared series. A group
 * takes a tile of one candidate, and neighbouring groups share their tile in the cache. All sums
 * are whole numbers, so their order does not matter. */
KERNEL_OF(ITEMS)
void fold_rows(global const uchar *restrict window, uint pitch, uint rows, uint first, uint count,
               global const Candidate *restrict candidates, global const uint *restrict delays,
               uint n_candidates, uint first_candidate, global uint *restrict all_sums)
{
    local uint sums[SUMS];
    const uint index = first_candidate + get_group_id(0) % n_candidates;
    const uint start = get_group_id(0) / n_candidates * TILE;
    global const Candidate *candidate = candidates + index;
    const uint bins = candidate->bins;
    delays += index * rows;
    for (uint i = item(); i < SUMS; i += ITEMS)
        sums[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong squares = 0;
    for (uint time = start + item(); time < min(start + TILE, count); time += 4 * ITEMS) {
        uint places[4], bin[4];
        int totals[4] = {0};
        FOR_UNROLLED (i, 0, 4) {
            const ulong at = min(time + i * ITEMS, count - 1);
            const ulong phase = candidate->start + (candidate->step + candidate->bend * at) * at;
            bin[i] = mul_hi((uint)(phase >> 32), bins);
            places[i] = first + (uint)at;
        }
        for (uint band = 0, row = 0; band < candidate->bands; band++) {
            const uint end = candidate->ends[band];
            int own[4];
            FOR_UNROLLED (i, 0, 4)
                own[i] = -CLEAN_ZERO * (int)(end - row);
            for (; row < end; row++) {
                global const uchar *from = window + (ulong)row * pitch + delays[row];
                FOR_UNROLLED (i, 0, 4)
                    own[i] += from[places[i]];
            }
            FOR_UNROLLED (i, 0, 4) {
                totals[i] += own[i];
                if (time + i * ITEMS < count)
                    atomic_add(&sums[band * bins + bin[i]], (uint)own[i]);
            }
        }
        FOR_UNROLLED (i, 0, 4) {
            if (time + i * ITEMS < count) {
                atomic_inc(&sums[CELLS + bin[i]]);
                squares += (long)totals[i] * totals[i];
            }
        }
    }
    const uint carry = atomic_add(&sums[SUMS - 2], (uint)squares) > ~(uint)squares;
    atomic_add(&sums[SUMS - 1], (uint)(squares >> 32) + carry);
    barrier(CLK_LOCAL_MEM_FENCE);

    all_sums += index * SUMS;
    for (uint i = item(); i < SUMS; i += ITEMS) {
        if (sums[i] != 0 && atomic_add(&all_sums[i], sums[i]) > ~sums[i] && i == SUMS - 2)
            atomic_inc(&all_sums[SUMS - 1]);
    }
}

/* Up to 32 squarings in one launch, which spares the host and the device the cost of all but one.
 *
 * A lap is the chained column pass and then the row pass: `tiles` + 1 turns and then `rows`, each
 * the work of one group. A group draws the next turn, waits until all turns of the passes before it
 * have ended, does it, and draws again. It thus waits only for turns that running groups hold, so
 * any count of groups will do, in any order. Turns drawn and ended are counted in `health`, from
 * `drawn` and `ended` on. Bit i of `scaled` multiplies what lap i carries by `base`.
 *
 * Not portable: it needs a fence between groups, and has barriers in a branch. */

#ifdef QN_NVIDIA
INLINE uint load_acquiring(global uint *count)
{
    uint value;
    __asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(count) : "memory");
    return value;
}

INLINE void increase_releasing(global uint *count)
{
    __asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(count) : "memory");
}
#else
/* These do for a simulator, which has no caches. */
#define load_acquiring(count) atomic_or(count, 0)
#define increase_releasing(count) atomic_inc(count)
#endif

/* For one work-item of the group. It ends the turn that the group had, if any. */
INLINE uint take_turn(global uint *health, bool had_one, uint drawn, uint ended, uint turns,
                      uint column_turns, uint lap_turns)
{
    const uint turn = atomic_inc(health + HEALTH_DRAWN) - drawn;
    if (had_one)
        increase_releasing(health + HEALTH_ENDED);
    const uint into_lap = turn % lap_turns;
    const uint before = turn - into_lap + (into_lap < column_turns ? 0 : column_turns);
    uint polls = 0;
    while (turn < turns && load_acquiring(health + HEALTH_ENDED) - ended < before &&
           may_wait_longer(&polls, health))
        continue;
    return turn;
}

KERNEL_OF(ITEMS)
void laps(COLUMNS_ARGS, volatile global Letter *mail, global uint *health, uint tag, uint base,
          uint less, uint scaled, uint drawn, uint ended, uint turns, uint rows,
          global const uint2 *restrict starts, global const RootPart *restrict twists,
          global const RootPart *restrict row_twiddles)
{
    local union {
        Cell columns[ALL_CELLS];
        RowCell rows[ROW_CELLS];
    } cells ALIGNED;
    local uint next;
    const uint lap_turns = tiles + 1 + rows;
    for (bool had_one = false;; had_one = true) {
        if (get_local_id(0) == 0)
            next = take_turn(health, had_one, drawn, ended, turns, tiles + 1, lap_turns);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const uint turn = next, lap = turn / lap_turns, group = turn % lap_turns;
        if (turn >= turns)
            return;
        const uint nil = turn >> 31; /* As `zero`, but from one turn to the next. */
        if (group > tiles)
            convolve(DATA, group - tiles - 1, starts, twists, row_twiddles + nil, zero, cells.rows,
                     0, DATA, DATA);
        else
            chain_tile(DATA, pitch + nil, group, tiles, twiddles + nil, DIGITS, zero, cells.columns,
                       mail, health, (tag + lap) % TAG_MASK, scaled >> lap & 1 ? base : 1, less);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

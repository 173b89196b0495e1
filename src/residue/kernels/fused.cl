/* Many squarings in one launch, which spares the host and the device the cost of all but one.
 *
 * A lap is the chained column pass and then the row pass: `tiles` + 1 turns and then `rows`, each
 * the work of one group. A turn waits until all turns of the passes before it have ended, which are
 * counted in `health` from `ended` on. Bit i of `scaled` multiplies what lap i carries by `base`.
 *
 * There is a group for each turn, and they start in order, as for columns_chained. But if a pass
 * does not fill the device, its groups would then crowd on the compute units that the waiting ones
 * leave free. So with DRAWS, each of a few groups draws one turn after another from a count in
 * `health`, which starts at `drawn`. Either way a group waits only for turns that are running.
 *
 * Not portable: it needs a fence between groups, and has barriers in a branch. */

#ifdef QN_NVIDIA
INLINE void increase_releasing(global uint *count)
{
    __asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(count) : "memory");
}
#define peek(count) (*(volatile global uint *)(count))
#else
/* These do for a simulator, which has no caches. */
#define increase_releasing(count) atomic_inc(count)
#define peek(count) atomic_or(count, 0)
#endif

/* For one work-item of the group. All that a turn takes from earlier ones is loaded as FRESH, so
 * the wait needs no fence, which would empty the compute unit's cache of the tables. */
INLINE void await_turn(uint turn, global uint *health, uint ended, uint column_turns,
                       uint lap_turns)
{
    const uint into_lap = turn % lap_turns;
    const uint before = turn - into_lap + (into_lap < column_turns ? 0 : column_turns);
    uint polls = 0;
    while (peek(health + HEALTH_ENDED) - ended < before && may_wait_longer(&polls, health))
        continue;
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
    DIGITS_ROOM;
    local uint next;
    const uint lap_turns = tiles + 1 + rows;
    const bool is_first = get_local_id(0) == 0;
    uint own = DRAWS && is_first ? atomic_inc(health + HEALTH_DRAWN) - drawn : get_group_id(0);
    do {
        if (is_first && own < turns)
            await_turn(own, health, ended, tiles + 1, lap_turns);
        if (DRAWS && is_first)
            next = own;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const uint turn = DRAWS ? next : own, lap = turn / lap_turns, group = turn % lap_turns;
        if (turn >= turns)
            return;
        const uint nil = turn >> 31; /* As `zero`, but from one turn to the next. */
        if (group > tiles)
            convolve(DATA, group - tiles - 1, rows, starts, twists, row_twiddles + nil, zero,
                     cells.rows, 0, DATA, DATA);
        else
            chain_tile(DATA, pitch + nil, group, tiles, twiddles + nil,
                       DIGITS(tile_of(group, tiles)), zero, cells.columns, mail, health,
                       (tag + lap) % TAG_MASK, scaled >> lap & 1 ? base : 1, less);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (DRAWS && is_first)
            own = atomic_inc(health + HEALTH_DRAWN) - drawn;
        if (is_first)
            increase_releasing(health + HEALTH_ENDED);
    } while (DRAWS);
}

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

INLINE void add_releasing(global uint *count, uint more)
{
    __asm volatile("red.release.gpu.global.add.u32 [%0], %1;" : : "l"(count), "r"(more) : "memory");
}
#else
/* These do for a simulator, which has no caches. */
#define load_acquiring(count) atomic_or(count, 0)
#define add_releasing(count, more) atomic_add(count, more)
#endif

/* The first turn of the pass that has this one. */
INLINE uint pass_of(uint turn, uint column_turns, uint lap_turns)
{
    const uint into_lap = turn % lap_turns;
    return turn - into_lap + (into_lap < column_turns ? 0 : column_turns);
}

/* What the first work-item keeps of its group's turns. */
typedef struct {
    uint turn;
    uint pass;
    uint unreported; /* Turns of that pass which have ended. A fence for each would take long. */
} Turns;

/* For the first work-item, which has drawn `turn`. It reports at once if the last turn was so late
 * in its pass that others may be waiting. */
INLINE void begin_turn(local Turns *own, uint turn, global uint *health, uint ended, uint turns,
                       uint column_turns, uint lap_turns)
{
    uint unreported = own->unreported;
    if (unreported && pass_of(own->turn + RESIDENT, column_turns, lap_turns) != own->pass) {
        add_releasing(health + HEALTH_ENDED, unreported);
        unreported = 0;
    }
    const uint pass = pass_of(turn, column_turns, lap_turns);
    if (pass != own->pass) {
        if (unreported)
            add_releasing(health + HEALTH_ENDED, unreported);
        unreported = 0;
        uint polls = 0;
        while (turn < turns && load_acquiring(health + HEALTH_ENDED) - ended < pass &&
               may_wait_longer(&polls, health))
            continue;
    }
    *own = (Turns){turn, pass, unreported + 1};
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
    local Turns own;
    const uint lap_turns = tiles + 1 + rows;
    if (get_local_id(0) == 0)
        own = (Turns){0, 0, 0};
    for (;;) {
        const uint ticket = get_local_id(0) == 0 ? atomic_inc(health + HEALTH_DRAWN) : 0;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            begin_turn(&own, ticket - drawn, health, ended, turns, tiles + 1, lap_turns);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const uint turn = own.turn, lap = turn / lap_turns, group = turn % lap_turns;
        if (turn >= turns)
            return;
        const uint nil = turn >> 31; /* As `zero`, but from one turn to the next. */
        if (group > tiles)
            convolve(DATA, group - tiles - 1, starts, twists, row_twiddles + nil, zero, cells.rows,
                     0, DATA, DATA);
        else
            chain_tile(DATA, pitch + nil, group, tiles, twiddles + nil, DIGITS(tile_of(group, tiles)), zero, cells.columns,
                       mail, health, (tag + lap) % TAG_MASK, scaled >> lap & 1 ? base : 1, less);
    }
}

/* A work-group's FFT of a tile: LANES interleaved lines of LENGTH points, held in registers.
 *
 * Point i of lane b has position i * LANES + b. Each stage does butterflies of one radix in place,
 * so the forward FFT leaves frequencies in digit-reversed order and the inverse takes them so.
 * A stage splits each block of the stage before, a polynomial modulo x^n - r^n, into blocks of its
 * own: leg k is turned by r^(k n / radix), and then goes through a DFT. Twiddles thus depend on the
 * block alone, and a twist of the line changes them but adds no work.
 *
 * A work-item does one butterfly a round, and keeps round r's legs in v[r * legs ...]. Between
 * stages the points change hands through local memory.
 *
 * Defined by the host (programs.c):
 *   RADIX0..5  the stages' radices, 1 beyond STAGES     ITEMS   work-items in the group
 *   LANES      lines in the tile                        HELD    most points in a work-item
 *   PAIRED     a last-stage butterfly spans both lanes  WHOLE   local memory holds whole points,
 *   FOLDED     see below                                        not one part of each at a time
 *   STAGED     bytes of the table of twiddles, if it is copied to local memory; else 0
 *   AHEAD      how many groups further on a group fetches points into the cache; or 0
 *
 * In a FOLDED tile a work-item has all lanes in the first stage, one a round. The blocks that this
 * stage leaves are lines with no twist, since its caller turns them. In the later stages the blocks
 * of the second half lie beside those of the first, as if they were more lanes.
 *
 * Tile kernels take an argument `zero`, and add it to what their second half has in common with
 * their first. Compilers otherwise keep every twiddle and address in registers, and spill. And no
 * barrier stands in a branch, even one that all work-items take: PoCL 3.1 miscompiles that. */

#define LENGTH (RADIX0 * RADIX1 * RADIX2 * RADIX3 * RADIX4 * RADIX5)
#define POINTS (LENGTH * LANES)
#define LAST (STAGES - 1)
#define RADIX_OF(s)                                                                                \
    ((s) == 0   ? RADIX0                                                                           \
     : (s) == 1 ? RADIX1                                                                           \
     : (s) == 2 ? RADIX2                                                                           \
     : (s) == 3 ? RADIX3                                                                           \
     : (s) == 4 ? RADIX4                                                                           \
                : RADIX5)

/* Local memory has a gap after each block of the last stage, which spreads blocks over the banks.
 * If FOLDED, each half of each lane has a LINE of its own. */
#define BLOCK (RADIX_OF(LAST) * LANES)
#define GAP (PAIRED ? 1 : LANES % 16)
#define LINE ((LENGTH + LENGTH / RADIX_OF(LAST)) / 2 + ((WHOLE ? 4 : 8) + LANES - 1) / LANES)
#define CELLS (FOLDED ? 2 * LANES * LINE : POINTS + POINTS / BLOCK * GAP)

#if WHOLE
typedef Elem Cell;
#else
typedef Scalar Cell;
#endif

/* The table follows the cells. */
#define TABLE_CELL ((CELLS + 3) / 4 * 4)
#define ALL_CELLS (STAGED ? TABLE_CELL + (STAGED + sizeof(Cell) - 1) / sizeof(Cell) : CELLS)
#define ALIGNED __attribute__((aligned(16)))

#undef TABLE
#undef TABLE_ROOT_AT
#if STAGED
#define TABLE local const RootPart
/* Only a field whose roots have one part is staged. */
#define TABLE_ROOT_AT(first, step) ((void)(step), *(first))
#else
#define TABLE global const RootPart
#define TABLE_ROOT_AT root_at
#endif

INLINE int radix(int stage)
{
    return RADIX_OF(stage);
}

/* Points of one lane from one leg of a butterfly to the next. */
INLINE int span(int stage)
{
    return (stage < 1 ? RADIX1 : 1) * (stage < 2 ? RADIX2 : 1) * (stage < 3 ? RADIX3 : 1) *
           (stage < 4 ? RADIX4 : 1) * (stage < 5 ? RADIX5 : 1);
}

INLINE int legs(int stage)
{
    return PAIRED && stage == LAST ? BLOCK : radix(stage);
}

/* Positions from one leg to the next. */
INLINE int stride(int stage)
{
    return PAIRED && stage == LAST ? 1 : span(stage) * LANES;
}

INLINE int butterflies(int stage)
{
    return POINTS / legs(stage);
}

INLINE uint butterfly(int round)
{
    return (uint)get_local_id(0) + round * ITEMS;
}

INLINE int rounds(int stage)
{
    return FOLDED && stage == 0 ? LANES : (butterflies(stage) + ITEMS - 1) / ITEMS;
}

/* Only a stage's last round can leave work-items idle, or all of a FOLDED first stage. */
INLINE bool is_busy(int stage, int round)
{
    if (FOLDED && stage == 0)
        return ITEMS <= span(0) || butterfly(0) < span(0);
    return (round + 1) * ITEMS <= butterflies(stage) || butterfly(round) < butterflies(stage);
}

#define FOR_EACH_ROUND(round, stage)                                                               \
    FOR_UNROLLED (round, 0, rounds(stage))                                                         \
        if (is_busy(stage, round))

INLINE uint cell_at(uint position)
{
    return position + position / BLOCK * GAP;
}

INLINE local Cell *folded_cell(local Cell *cells, int stage, int round, int leg)
{
    const uint b = butterfly(stage ? round : 0), step = span(stage), last = radix(LAST);
    const uint in_line = b / (2 * LANES);
    const uint point = stage ? in_line / step * step * radix(stage) + in_line % step : b;
    const int side = stage ? 0 : leg / (RADIX0 / 2), own_leg = leg - side * (RADIX0 / 2);
    local Cell *first = cells + (point + point / last + (stage ? b % (2 * LANES) * LINE : 0));
    return first + own_leg * (step + step / last) + (stage ? 0 : (side * LANES + round) * LINE);
}

/* Where a leg lives in local memory. Legs differ by a constant, which folds into the access only if
 * it is added to the pointer, and not to the index. */
INLINE local Cell *cell(local Cell *cells, int stage, int round, int leg)
{
    if (FOLDED)
        return folded_cell(cells, stage, round, leg);
    const uint b = butterfly(round), step = stride(stage);
    return cells + cell_at(b / step * step * legs(stage) + b % step) + leg * cell_at(step);
}

/* A cell as a place for one scalar. */
INLINE local Scalar *scalar_at(local Cell *place)
{
    return (local Scalar *)place;
}

/* Butterflies in a row that work on the same blocks. */
INLINE int abreast(int stage)
{
    return stride(stage) * (FOLDED ? 2 : 1);
}

/* Among those that exchange points after the stage. The flags of a barrier must be a constant
 * expression: the SPIR-V translator behind Intel's and Mesa's compilers aborts on any other, or
 * drops the fence. */
INLINE void synchronise(int stage, bool with_global_memory)
{
    /* Barriers that span warps are numbered, and two stages must not share a number. */
    const bool is_apart = (stage == 1 || (stage > 1 && abreast(stage) <= 32)) &&
                          legs(stage) == legs(stage + 1) && may_meet_apart(abreast(stage), ITEMS);
    if (with_global_memory)
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    else if (is_apart)
        meet_apart(abreast(stage));
    else
        barrier(CLK_LOCAL_MEM_FENCE);
}

/* Hands the points from their holders in one stage to their holders in another. A work-item writes
 * only cells that it was the last to read, so no barrier is needed before or after. */
INLINE void exchange(Elem *v, local Cell *cells, int from, int to)
{
    /* Paired lanes may have loaded the same points, which one of them is soon to overwrite. */
    const bool is_before_stores = PAIRED && to == 0;
    const int earlier = from < to ? from : to;
#if WHOLE
    FOR_EACH_ROUND (r, from)
        FOR_UNROLLED (leg, 0, legs(from))
            *cell(cells, from, r, leg) = v[r * legs(from) + leg];
    synchronise(earlier, is_before_stores);
    FOR_EACH_ROUND (r, to)
        FOR_UNROLLED (leg, 0, legs(to))
            v[r * legs(to) + leg] = *cell(cells, to, r, leg);
#else
    Scalar parts[HELD][PARTS];
    FOR_UNROLLED (part, 0, PARTS) {
        FOR_UNROLLED (i, 0, HELD)
            parts[i][part] = 0;
        FOR_EACH_ROUND (r, from)
            FOR_UNROLLED (leg, 0, legs(from))
                *cell(cells, from, r, leg) = part_of(v[r * legs(from) + leg], part);
        synchronise(earlier, is_before_stores && part == PARTS - 1);
        FOR_EACH_ROUND (r, to)
            FOR_UNROLLED (leg, 0, legs(to))
                parts[r * legs(to) + leg][part] = *cell(cells, to, r, leg);
        if (part < PARTS - 1)
            synchronise(earlier, false);
    }
    FOR_UNROLLED (i, 0, HELD)
        v[i] = from_parts(parts[i]);
#endif
}

/* The table as the stages read it, after await_table. */
INLINE TABLE *stage_table(local Cell *cells, global const RootPart *table)
{
#if STAGED
    const int count = STAGED / sizeof(RootPart);
    local RootPart *copy = (local RootPart *)(cells + TABLE_CELL);
    FOR_UNROLLED (r, 0, (count + ITEMS - 1) / ITEMS) {
        const RootPart part = table[min(butterfly(r), count - 1u)];
        if (butterfly(r) < count)
            copy[butterfly(r)] = part;
    }
    return copy;
#else
    (void)cells;
    return table;
#endif
}

/* Loads that come between these two are in flight together with the table's. */
INLINE void await_table(void)
{
    if (STAGED)
        barrier(CLK_LOCAL_MEM_FENCE);
}

/* A table of `entries` has, for each stage, (radix - 1) * blocks twiddles, leg by leg. The stages
 * before add up to one less than `blocks`. With FOLDED, the table is that of one block of the first
 * stage, as a line with no twist. */
#define TWIDDLE_IN(table, stage, round, leg)                                                       \
    ((table) + block_of(stage, round) + ((leg)*blocks(stage) - 1))

INLINE int blocks(int stage)
{
    return (FOLDED && stage > 0 ? span(0) : LENGTH) / radix(stage) / span(stage);
}

INLINE uint block_of(int stage, int round)
{
    const uint block = butterfly(round) / abreast(stage);
    return FOLDED ? block % blocks(stage) : block;
}

/* The points are results of a DFT: that of the stage before, or the inverse one of this stage. */
INLINE void turn_legs(Elem *points, TABLE *table, uint entries, int stage, int round, bool inverse)
{
    points[0] = tidy_after(points[0], inverse ? radix(stage) : stage ? radix(stage - 1) : 2);
    FOR_UNROLLED (leg, 1, FOLDED && stage == 1 ? 1 : radix(stage)) {
        const Root root = TABLE_ROOT_AT(TWIDDLE_IN(table, stage, round, leg), entries);
        points[leg] = mul_root(points[leg], inverse ? inverse_root(root) : root);
    }
}

INLINE void stage_forward(Elem *v, TABLE *table, uint entries, int stage, bool turns)
{
    FOR_EACH_ROUND (r, stage) {
        if (turns)
            turn_legs(v + r * radix(stage), table, entries, stage, r, false);
        dft(v + r * radix(stage), radix(stage));
    }
}

INLINE void stage_inverse(Elem *v, TABLE *table, uint entries, int stage, bool turns)
{
    FOR_EACH_ROUND (r, stage) {
        dft_inverse(v + r * radix(stage), radix(stage));
        if (turns)
            turn_legs(v + r * radix(stage), table, entries, stage, r, true);
    }
}

INLINE void inner_stage(Elem *v, local Cell *cells, TABLE *table, uint entries, int stage,
                        bool inverse)
{
    if (stage >= LAST)
        return;
    if (inverse) {
        exchange(v, cells, stage + 1, stage);
        stage_inverse(v, table, entries, stage, true);
    } else {
        stage_forward(v, table, entries, stage, true);
        exchange(v, cells, stage, stage + 1);
    }
}

/* From the results of the first stage to the points of the last. Those two are the caller's. */
INLINE void tile_forward(Elem *v, local Cell *cells, TABLE *table, uint entries)
{
    exchange(v, cells, 0, 1);
    inner_stage(v, cells, table, entries, 1, false);
    inner_stage(v, cells, table, entries, 2, false);
    inner_stage(v, cells, table, entries, 3, false);
    inner_stage(v, cells, table, entries, 4, false);
}

/* Undoes tile_forward, but for a factor. */
INLINE void tile_inverse(Elem *v, local Cell *cells, TABLE *table, uint entries)
{
    inner_stage(v, cells, table, entries, 4, true);
    inner_stage(v, cells, table, entries, 3, true);
    inner_stage(v, cells, table, entries, 2, true);
    inner_stage(v, cells, table, entries, 1, true);
    exchange(v, cells, 1, 0);
}

/* Idle work-items take part in the arithmetic's data flow, so their points must be defined. */
INLINE void tile_clear(Elem *v)
{
    FOR_UNROLLED (i, 0, HELD)
        v[i] = nothing();
}

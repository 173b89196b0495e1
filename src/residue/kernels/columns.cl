/* The column pass: from the last convolution to words, and from words to the next transform.
 *
 * The N / 2 points are a matrix of LENGTH rows. One work-group takes LANES neighbouring columns.
 * Carries run along rows, so each tile needs the carries out of the tile before it, and the first
 * tile those of the last one's previous row. They pass through global memory, either from one
 * kernel to the next (columns_out, columns_in) or within one (columns_chained).
 *
 * A register holds each tile's words by position, then the carries still owed to each tile by row,
 * all guarded.
 * The transform holds WEAVE rows interleaved, LANES points at a time, so that this pass reads runs
 * of WEAVE * LANES points; such bands are `pitch` points apart. */

#define COLUMNS_ARGS                                                                               \
    global Stored *restrict buffer, uint plane, uint pitch, uint tiles,                            \
        global const RootPart *restrict twiddles, DIGITS_ARGS, uint zero
#define DATA place_of(buffer, plane)

/* The block of the last stage whose frequencies are those of this one, negated. */
INLINE uint mirror_of(uint block)
{
    uint mirror = 0;
    bool borrows = false;
    FOR_UNROLLED (stage, 0, LAST) {
        const uint digit = block / (span(stage) / radix(LAST)) % radix(stage) + borrows;
        borrows = digit > 0;
        mirror = mirror * radix(stage) + (borrows ? radix(stage) - digit : 0);
    }
    return mirror;
}

/* Leg k of the last stage's block b is kept in row k * blocks + b. With MIRRORED, each row of the
 * first half of those is followed by its mirror from the second. */
INLINE Place stored_point(Place data, uint pitch, uint tile, int round, int leg)
{
    const uint block = butterfly(round) / LANES, count = LENGTH / radix(LAST);
    const bool is_mirror = MIRRORED && 2 * leg >= radix(LAST);
    const uint row = !MIRRORED ? block : is_mirror ? 2 * mirror_of(block) + 1 : 2 * block;
    const uint rows_more = (is_mirror ? radix(LAST) - 1 - leg : leg) * count * (MIRRORED ? 2 : 1);
    return moved(data, row / WEAVE * pitch + (tile * WEAVE + row % WEAVE) * LANES +
                           butterfly(round) % LANES + rows_more / WEAVE * pitch);
}

INLINE uint lane(int round)
{
    return butterfly_of(0, round) % LANES;
}

INLINE uint row(int round, int leg)
{
    return butterfly_of(0, round) / LANES + leg * span(0);
}

INLINE global StoredPoint *stored_words(global StoredPoint *reg, uint tile, int round, int leg)
{
    return reg + (tile * POINTS + butterfly_of(0, round)) + leg * stride(0);
}

INLINE global StoredCarry *owed_carries(global StoredPoint *reg, uint tiles)
{
    return (global StoredCarry *)(reg + tiles * POINTS);
}

INLINE uint row_of_share(int share)
{
    return butterfly(0) + share * SHARE_ROWS;
}

/* Where the carry out of a share's row goes, among the carries owed: so far from the first term. */
INLINE uint first_owed(uint tile, uint tiles)
{
    return (tile + 1 < tiles ? (tile + 1) * LENGTH : 1) + butterfly(0);
}

INLINE int owed_offset(uint tile, uint tiles, int share)
{
    const bool is_last = share == SHARES - 1 && tile + 1 == tiles && row_of_share(share) == LENGTH - 1;
    return share * SHARE_ROWS - (is_last ? LENGTH : 0);
}

/* The carries out of the last tile go into the next row. */
INLINE void wrap_edges(Scalar *edges, Digits digits, uint tile, uint tiles)
{
    if (tile + 1 < tiles)
        return;
    FOR_EACH_SHARE (s)
        edges[s] = wrapped(edges[s], digits, row_of_share(s));
}

INLINE void find_words(Words *words, Digits digits, uint tile, uint zero)
{
    FOR_UNROLLED (r, 0, FIRST_ROUNDS) {
        const uint first_row = is_busy(0, r) ? row(r, 0) : 0;
        words[r] = afresh(words_at(digits, first_row, tile * LANES + lane(r)), zero);
    }
}

/* With ACROSS, the results of the first stage are turned by roots that go by their row, and so
 * serve all of a work-item's lanes. They follow the table of the later stages. */
INLINE void turn_rows(Elem *v, global const RootPart *twiddles, bool inverse)
{
    FOR_UNROLLED (leg, 1, ACROSS ? RADIX0 : 1) {
        FOR_EACH_ROUND (r, 0) {
            const Root root = root_at(twiddles + butterfly(0) + leg * span(0), LENGTH);
            v[r * RADIX0 + leg] =
                mul_root(v[r * RADIX0 + leg], inverse ? inverse_root(root) : root);
        }
    }
}

INLINE void load_and_invert(Elem *v, local Cell *cells, Place data, uint pitch, uint tile,
                            global const RootPart *twiddles, TABLE *table)
{
    tile_clear(v);
    FOR_EACH_ROUND (r, LAST)
        FOR_UNROLLED (leg, 0, radix(LAST))
            v[r * radix(LAST) + leg] = get(stored_point(data, pitch, tile, r, leg));
    await_table();
    stage_inverse(v, table, LENGTH, LAST, true);
    tile_inverse(v, cells, table, LENGTH);
    turn_rows(v, twiddles, true);
    stage_inverse(v, table, LENGTH, 0, false);
}

/* From the results of the first stage. */
INLINE void transform_and_store(Elem *v, local Cell *cells, Place data, uint pitch, uint tile,
                                global const RootPart *twiddles, TABLE *table, bool stores)
{
    turn_rows(v, twiddles, false);
    tile_forward(v, cells, table, LENGTH);
    if (!stores)
        return;
    FOR_EACH_ROUND (r, LAST) {
        turn_legs(v + r * radix(LAST), table, LENGTH, LAST, r, false);
        dft(v + r * radix(LAST), radix(LAST));
        FOR_UNROLLED (leg, 0, radix(LAST))
            put(stored_point(data, pitch, tile, r, leg), v[r * radix(LAST) + leg]);
    }
}

/* Every work-item has a slot of its own in `health`, so that watching round-off takes no atomics.
 */
INLINE global uint *roundoff_slot(global uint *health, uint group)
{
    return health + HEALTH_ROUNDOFF + (group * ITEMS + (uint)get_local_id(0));
}

/* Once every point is words: takes `less` from the tile's first, and reports the round-off. */
INLINE void end_rounding(Elem *v, uint less, uint watch, uint known, global uint *slot)
{
    v[0] = less_in_first(v[0], butterfly(0) ? 0 : less);
    if (worst_seen(watch) > known)
        *slot = worst_seen(watch);
}

#ifndef FUSED
/* Register to transform. One group a tile. */
KERNEL_OF(ITEMS)
void columns_in(COLUMNS_ARGS, global StoredPoint *restrict reg, global uint *restrict health)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    const uint tile = get_group_id(0);
    global const StoredCarry *owed = owed_carries(reg, tiles) + tile * LENGTH;
    Elem v[HELD];
    Words words[FIRST_ROUNDS];
    uint seen = 0;
    TABLE *table = stage_table(cells, twiddles);
    tile_clear(v);
    find_words(words, DIGITS, tile, zero);
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0) {
            const Elem stored = unguard_point(*stored_words(reg, tile, r, leg), &seen);
            const Scalar carry = unguard_carry((owed + row(r, 0))[leg * span(0)], &seen);
            const Elem point = carry_in(stored, lane(r) ? (Scalar)0 : carry, DIGITS, words[r], leg);
            v[r * RADIX0 + leg] = weigh(point, DIGITS, words[r], leg);
        }
    }
    report_damage(seen, health);
    await_table();
    stage_forward(v, table, LENGTH, 0, false);
    transform_and_store(v, cells, DATA, pitch, tile, twiddles, table, true);
}

/* Transform to register, times and less small numbers. One group a tile. */
KERNEL_OF(ITEMS)
void columns_out(COLUMNS_ARGS, global StoredPoint *restrict reg, global uint *restrict health,
                 uint times, uint less)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    const uint tile = get_group_id(0);
    Elem v[HELD];
    Words words[FIRST_ROUNDS];
    Scalar edges[SHARES];
    uint watch = 0;
    load_and_invert(v, cells, DATA, pitch, tile, twiddles, stage_table(cells, twiddles));
    find_words(words, DIGITS, tile, zero);
    const uint known = *roundoff_slot(health, tile);
    give_carries(v, edges, cells, DIGITS, words, times, &watch);
    wrap_edges(edges, DIGITS, tile, tiles);
    FOR_EACH_SHARE (s) {
        (owed_carries(reg, tiles) + first_owed(tile, tiles))[owed_offset(tile, tiles, s)] =
            guard_carry(edges[s]);
        edges[s] = 0;
    }
    pass_carries(v, DIGITS, words, times, &watch);
    end_rounding(v, tile ? 0 : less, watch, known, roundoff_slot(health, tile));
    take_carries(v, edges, cells, DIGITS, words, zero);
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            *stored_words(reg, tile, r, leg) = guard_point(v[r * RADIX0 + leg]);
}
#endif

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
#define NEIGHBOURS 32 /* Tiles that are fetched ahead together. */

/* Leg k of last-stage butterfly b is kept in row k * (LENGTH / radix) + b / LANES. */
INLINE Place stored_point(Place data, uint pitch, uint tile, int round, int leg)
{
    const uint b = butterfly(round), run = WEAVE * LANES;
    return moved(moved(data, b / run * pitch + tile * run + b % run),
                 leg * (butterflies(LAST) / run) * pitch);
}

/* Asks for a share of the points of the tiles about AHEAD further on, so that memory is at work
 * while this one is transformed. Runs of neighbouring tiles are much quicker to get than one's. */
INLINE void fetch_ahead(Place data, uint pitch, uint tile, uint tiles)
{
#if AHEAD
    const uint run = WEAVE * LANES, piece = 64 / sizeof(Elem), later = tile + AHEAD;
    const uint length = run * NEIGHBOURS;
    FOR_UNROLLED (r, 0, (POINTS / piece + ITEMS - 1) / ITEMS) {
        const uint point = later % NEIGHBOURS * POINTS + butterfly(r) * piece;
        if (later / NEIGHBOURS < tiles / NEIGHBOURS && butterfly(r) < POINTS / piece)
            fetch_later(data +
                        (point / length * pitch + later / NEIGHBOURS * length + point % length));
    }
#else
    (void)data, (void)pitch, (void)tile, (void)tiles;
#endif
}

/* These two are of a first-stage butterfly. */
INLINE uint lane(int round)
{
    return FOLDED ? round : butterfly(round) % LANES;
}

INLINE uint row(int round, int leg)
{
    return (FOLDED ? butterfly(0) : butterfly(round) / LANES) + leg * span(0);
}

INLINE global StoredPoint *stored_words(global StoredPoint *reg, uint tile, int round, int leg)
{
    return reg + (tile * POINTS + row(round, 0) * LANES + lane(round)) + leg * stride(0);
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
    const bool is_last =
        share == SHARES - 1 && tile + 1 == tiles && row_of_share(share) == LENGTH - 1;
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

INLINE void find_words(Words *words, Digits digits, uint zero)
{
    FOR_UNROLLED (r, 0, FIRST_ROUNDS) {
        const uint first_row = is_busy(0, r) ? row(r, 0) : 0;
        words[r] = afresh(words_at(digits, first_row, lane(r)), zero);
    }
}

/* Between the first stage of a FOLDED tile and its blocks. Result k of a row is turned by the kth
 * power of that row's root. Result -k takes the inverse of that power, and its conjugate becomes
 * block k of the second half. Every later step is then the same for a point and for the conjugate
 * of its mirror, and those end side by side, as the row pass takes them.
 *
 * A power is the product of two from the table, by the row's upper digits and by its last. */
INLINE void fold(Elem *v, TABLE *table, bool inverse)
{
#if FOLDED
    const int middle = RADIX0 / 2, last = radix(LAST), uppers = span(0) / last;
    const uint own_row = is_busy(0, 0) ? butterfly(0) : 0;
    Elem given[HELD];
    FOR_UNROLLED (i, 0, LANES * RADIX0)
        given[i] = v[i];
    FOR_UNROLLED (k, 1, middle + 1) {
        TABLE *powers = table + span(0) + (k - 1) * (uppers + last);
        const Root power = mul(powers[own_row / last], powers[uppers + own_row % last]);
        const Root root = inverse ? inverse_root(power) : power;
        FOR_UNROLLED (r, 0, LANES) {
            const int own = r * RADIX0 + k, result = (r + 1) * RADIX0 - k, block = own + middle;
            v[own] = mul_root(given[own], root);
            if (k < middle && inverse)
                v[result] = conjugate(mul_root(given[block], root));
            else if (k < middle)
                v[block] = mul_root(conjugate(given[result]), root);
        }
    }
#else
    (void)v, (void)table, (void)inverse;
#endif
}

INLINE void load_and_invert(Elem *v, local Cell *cells, Place data, uint pitch, uint tile,
                            TABLE *table)
{
    tile_clear(v);
    FOR_EACH_ROUND (r, LAST)
        FOR_UNROLLED (leg, 0, radix(LAST))
            v[r * radix(LAST) + leg] = get(stored_point(data, pitch, tile, r, leg));
    await_table();
    stage_inverse(v, table, LENGTH, LAST, true);
    tile_inverse(v, cells, table, LENGTH);
    fold(v, table, true);
    stage_inverse(v, table, LENGTH, 0, false);
}

/* From the results of the first stage. */
INLINE void transform_and_store(Elem *v, local Cell *cells, Place data, uint pitch, uint tile,
                                TABLE *table, bool stores)
{
    fold(v, table, false);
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

/* Once every point is words: takes `less` from the tile's first, and reports the round-off. The
 * slots are many, so that few work-items meet at one. */
INLINE void end_rounding(Elem *v, uint less, uint watch, uint group, global uint *health)
{
    v[0] = less_in_first(v[0], butterfly(0) ? 0 : less);
    atomic_max(health + HEALTH_ROUNDOFF + (group * ITEMS + butterfly(0)) % ROUNDOFF_SLOTS,
               worst_seen(watch));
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
    DIGITS_ROOM;
    const Digits digits = DIGITS(tile);
    barrier(CLK_LOCAL_MEM_FENCE);
    tile_clear(v);
    find_words(words, digits, zero);
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0) {
            const Elem stored = unguard_point(*stored_words(reg, tile, r, leg), &seen);
            const Scalar carry = unguard_carry((owed + row(r, 0))[leg * span(0)], &seen);
            const Elem point = carry_in(stored, lane(r) ? (Scalar)0 : carry, digits, words[r], leg);
            v[r * RADIX0 + leg] = weigh(point, digits, words[r], leg);
        }
    }
    report_damage(seen, health);
    stage_forward(v, table, LENGTH, 0, false);
    transform_and_store(v, cells, DATA, pitch, tile, table, true);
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
    DIGITS_ROOM;
    const Digits digits = DIGITS(tile);
    load_and_invert(v, cells, DATA, pitch, tile, stage_table(cells, twiddles));
    find_words(words, digits, zero);
    give_carries(v, edges, cells, digits, words, times, &watch);
    wrap_edges(edges, digits, tile, tiles);
    FOR_EACH_SHARE (s) {
        (owed_carries(reg, tiles) + first_owed(tile, tiles))[owed_offset(tile, tiles, s)] =
            guard_carry(edges[s]);
        edges[s] = 0;
    }
    fetch_ahead(DATA, pitch + zero, tile, tiles);
    pass_carries(v, digits, words, times, &watch);
    end_rounding(v, tile ? 0 : less, watch, tile, health);
    take_carries(v, edges, cells, digits, words, zero);
    FOR_EACH_ROUND (r, 0)
        FOR_UNROLLED (leg, 0, RADIX0)
            *stored_words(reg, tile, r, leg) = guard_point(v[r * RADIX0 + leg]);
}
#endif

/* columns_out and columns_in as one kernel, so that words never reach memory. Not portable: a group
 * waits for the carries of the group before it, so groups must start in order and volatile accesses
 * must reach other groups. The wait is bounded; running out is reported, and fails the check.
 *
 * There is one group more than tiles. Group 0 works out the last tile's carries, for the first
 * tile, and stores nothing else; group g then does tile g - 1. The low byte of the letter that
 * holds a carry is free for `tag`, which differs from one pass to the next. Data and flag are
 * thus one word, and no fence is needed. */

#define TAG_MASK 0xFFu

/* Its low byte is not 0 if the letter has another tag. Each word of a wide letter has the tag. */
INLINE uint staleness(Letter letter, uint tag)
{
#if WIDE_CARRIES
    return ((uint)letter.x ^ tag) | ((uint)letter.y ^ tag);
#else
    return (uint)letter ^ tag;
#endif
}

INLINE bool may_wait_longer(uint *polls, volatile global uint *health)
{
    if (++*polls < MAX_POLLS && (*polls % 64 != 0 || !health[HEALTH_WAIT]))
        return true;
    health[HEALTH_WAIT] = 1;
    return false;
}

INLINE void receive_carries(Scalar *edges, volatile global const Letter *owed, uint tag,
                            volatile global uint *health)
{
    Letter letters[SHARES];
    uint polls = 0, stale;
    do {
        stale = 0;
        FOR_UNROLLED (s, 0, SHARES)
            letters[s] = s * SHARE_ROWS + ITEMS <= LENGTH ? (owed + butterfly(0))[s * SHARE_ROWS]
                                                          : owed[min(row_of_share(s), LENGTH - 1u)];
        FOR_UNROLLED (s, 0, SHARES)
            stale |= staleness(letters[s], tag);
    } while ((stale & TAG_MASK) && may_wait_longer(&polls, health));
    FOR_UNROLLED (s, 0, SHARES)
        edges[s] = carry_of(letters[s] & ~(ulong)TAG_MASK);
}

/* From words to the results of the first stage, in the rounds from `first` up to `end`. */
INLINE void weigh_and_start(Elem *v, Digits digits, const Words *words, uint zero, int first,
                            int end)
{
    FOR_UNROLLED (r, first, end) {
        if (!is_busy(0, r))
            continue;
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] = weigh(v[r * RADIX0 + leg], digits, afresh(words[r], zero), leg);
        dft(v + r * RADIX0, RADIX0);
    }
}

INLINE uint tile_of(uint group, uint tiles)
{
    return (group ? group : tiles) - 1;
}

INLINE void chain_tile(Place data, uint pitch, uint group, uint tiles,
                       global const RootPart *twiddles, Digits digits, uint zero, local Cell *cells,
                       volatile global Letter *mail, global uint *health, uint tag, uint times,
                       uint less)
{
    const uint tile = tile_of(group, tiles);
    Elem v[HELD];
    Words words[FIRST_ROUNDS];
    Scalar edges[SHARES];
    uint watch = 0;
    TABLE *table = stage_table(cells, twiddles);
    load_and_invert(v, cells, data, pitch, tile, table);
    find_words(words, digits, zero);
    give_carries(v, edges, cells, digits, words, times, &watch);
    wrap_edges(edges, digits, tile, tiles);
    if (group < tiles) {
        FOR_EACH_SHARE (s)
            (mail + first_owed(tile, tiles))[owed_offset(tile, tiles, s)] =
                (letter_of(edges[s]) & ~(ulong)TAG_MASK) | (ulong)tag;
    }
    fetch_ahead(data, pitch + zero, tile, tiles);
    pass_carries(v, digits, words, times, &watch);
    end_rounding(v, tile ? 0 : less, watch, group, health);
    weigh_and_start(v, digits, words, zero, OPEN_ROUNDS, FIRST_ROUNDS);

    FOR_UNROLLED (s, 0, SHARES)
        edges[s] = 0;
    if (group > 0)
        receive_carries(edges, mail + tile * LENGTH, tag, health);
    /* The last group overwrites what group 0 reads. Any carry from there shows that it has. */
    if (group == tiles && get_local_id(0) == 0) {
        uint polls = 0;
        while ((staleness(mail[0], tag) & TAG_MASK) && may_wait_longer(&polls, health))
            continue;
    }
    take_carries(v, edges, cells, digits, words, zero);
    weigh_and_start(v, digits, words, zero, 0, OPEN_ROUNDS);
    release_cells();
    transform_and_store(v, cells, data, pitch + zero, tile, table + zero, group > 0);
}

#ifndef FUSED
KERNEL_OF(ITEMS)
void columns_chained(COLUMNS_ARGS, volatile global Letter *mail, global uint *health, uint tag,
                     uint times, uint less)
{
    local Cell cells[ALL_CELLS] ALIGNED;
    DIGITS_ROOM;
    const uint group = get_group_id(0);
    chain_tile(DATA, pitch, group, tiles, twiddles, DIGITS(tile_of(group, tiles)), zero, cells,
               mail, health, tag, times, less);
}
#endif

/* How carries cross a tile of the column pass (columns.cl) whose lanes are in different work-items:
 * each through the cell of its point. A pass calls the last four functions in their order.
 *
 * The work-items share out the rows to pass carries between tiles, which makes those accesses
 * contiguous. `edges` has the carries of a work-item's shares. */

#define SHARES ((LENGTH + ITEMS - 1) / ITEMS)
#define SHARE_ROWS ITEMS
#define FOR_EACH_SHARE(share)                                                                      \
    FOR_UNROLLED (share, 0, SHARES)                                                                \
        if ((share + 1) * ITEMS <= LENGTH || butterfly(share) < LENGTH)

/* The first stage's rounds; and the first of them, whose words wait for take_carries. */
#define FIRST_ROUNDS ((POINTS / RADIX0 + ITEMS - 1) / ITEMS)
#define OPEN_ROUNDS FIRST_ROUNDS

/* Holds the carry out of the last lane of a share's row, and later the carry into its first. */
INLINE local Scalar *edge_carry(local Cell *cells, int share)
{
    return scalar_at(cells + cell_at(butterfly(share) * LANES + LANES - 1));
}

/* The carry in the cell of the lane before; for lane 0, of the last lane. */
INLINE Scalar carry_from_neighbour(local Cell *cells, int round, int leg)
{
    local Cell *first = cell(cells, 0, round, 0) + (butterfly(round) % LANES ? -1 : LANES - 1);
    return *scalar_at(first + leg * cell_at(stride(0)));
}

/* Turns `times` enough of the points into words to give the carries out of the tile. */
INLINE void give_carries(Elem *v, Scalar *edges, local Cell *cells, Digits digits,
                         const Words *words, uint times, uint *watch)
{
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0)
            *scalar_at(cell(cells, 0, r, leg)) =
                carry_out(v + r * RADIX0 + leg, digits, words[r], leg, times, watch);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_SHARE (s)
        edges[s] = *edge_carry(cells, s);
}

/* Does the same to the rest of the points, of which there are none here. */
INLINE void pass_carries(Elem *v, Digits digits, const Words *words, uint times, uint *watch)
{
    (void)v, (void)digits, (void)words, (void)times, (void)watch;
}

/* Adds the carries into the tile, and all that are still to be added within it. */
INLINE void take_carries(Elem *v, const Scalar *edges, local Cell *cells, Digits digits,
                         const Words *words, uint zero)
{
    FOR_EACH_SHARE (s)
        *edge_carry(cells, s) = edges[s];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ROUND (r, 0) {
        FOR_UNROLLED (leg, 0, RADIX0)
            v[r * RADIX0 + leg] = carry_in(v[r * RADIX0 + leg], carry_from_neighbour(cells, r, leg),
                                           digits, afresh(words[r], zero), leg);
    }
}

/* After it, the cells are free for an exchange. */
INLINE void release_cells(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
}

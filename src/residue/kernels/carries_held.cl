/* How carries cross a tile of the column pass (columns.cl) that is FOLDED, where a work-item holds
 * its rows whole: in registers, with no barrier. It offers what carries_local.cl does. The last
 * lane comes first, so that the next tile's carries are on their way while the others are worked
 * on. */

#define SHARES RADIX0
#define SHARE_ROWS (LENGTH / RADIX0)
#define FOR_EACH_SHARE(share)                                                                      \
    FOR_UNROLLED (share, 0, SHARES)                                                                \
        if (is_busy(0, 0))

#define FIRST_ROUNDS LANES
#define OPEN_ROUNDS 1

INLINE void give_carries(Elem *v, Scalar *edges, local Cell *cells, Digits digits,
                         const Words *words, uint times, uint *watch)
{
    (void)cells;
    FOR_EACH_SHARE (leg)
        edges[leg] =
            carry_out(v + (LANES - 1) * RADIX0 + leg, digits, words[LANES - 1], leg, times, watch);
}

INLINE void pass_carries(Elem *v, Digits digits, const Words *words, uint times, uint *watch)
{
    FOR_UNROLLED (step, 1, LANES) {
        const int r = LANES - step;
        FOR_EACH_SHARE (leg) {
            Elem *point = v + r * RADIX0 + leg;
            const Scalar carry = carry_out(point - RADIX0, digits, words[r - 1], leg, times, watch);
            *point = carry_in(*point, carry, digits, words[r], leg);
        }
    }
}

INLINE void take_carries(Elem *v, const Scalar *edges, local Cell *cells, Digits digits,
                         const Words *words, uint zero)
{
    (void)cells;
    FOR_EACH_SHARE (leg)
        v[leg] = carry_in(v[leg], edges[leg], digits, afresh(words[0], zero), leg);
}

INLINE void release_cells(void)
{
}

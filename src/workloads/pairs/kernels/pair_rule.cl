/* The rule of rule.c and the factors of factors.c, operation for operation. Doubles that are not
 * negative are ordered as their bits are, so they are compared as integers. */

/* How many of the thresholds, each times `scale`, are at most `value`. */
INLINE uint exact_rank(global const ulong *thresholds, uint count, bool scaled, ulong scale,
                       ulong value)
{
    uint first = 0;
    while (count > 0) {
        const ulong threshold = thresholds[first + count / 2];
        const bool passed = (scaled ? double_mul(threshold, scale) : threshold) <= value;
        first += passed ? count / 2 + 1 : 0;
        count = (count - passed) / 2;
    }
    return first;
}

INLINE ulong exact_dot(const ulong u[3], const ulong v[3])
{
    return double_add(double_add(double_mul(u[0], v[0]), double_mul(u[1], v[1])),
                      double_mul(u[2], v[2]));
}

INLINE void load_vector(global const ulong (*vectors)[TILE_POINTS], uint point, ulong vector[3])
{
    FOR_UNROLLED (axis, 0, 3) {
        vector[axis] = vectors[axis][point];
    }
}

INLINE ulong exact_chord2(global const Tile *a, uint i, global const Tile *b, uint j)
{
    ulong s[3] = {0, 0, 0};
#if DIRECTIONS
    FOR_UNROLLED (axis, 0, 3) {
        s[axis] = double_sub(b->direction[axis][j], a->direction[axis][i]);
    }
#else
    (void)a, (void)i, (void)b, (void)j;
#endif
    return exact_dot(s, s);
}

INLINE ulong vector_between(global const Setup *setup, const ulong a[3], const ulong b[3],
                            ulong s[3])
{
    FOR_UNROLLED (axis, 0, 3) {
        s[axis] = double_sub(b[axis], a[axis]);
        if (PERIODIC) {
            const ulong length = s[axis] & ~SIGN_BIT;
            const ulong around = double_sub(setup->exact_box[axis], length);
            s[axis] = around < length ? around | (~s[axis] & SIGN_BIT) : s[axis];
        }
    }
    return exact_dot(s, s);
}

typedef struct {
    ulong projection, scale, whole, along, across;
} Sight;

/* The pair is from `a` to `b`, or if `reversed` from `b` to `a`. The vector s is from `a`. */
INLINE Sight sight_of(global const Setup *setup, const ulong a[3], const ulong b[3],
                      const ulong s[3], ulong q, bool reversed)
{
    const uint index = setup->los_index;
    ulong l[3];
    FOR_UNROLLED (axis, 0, 3) {
        l[axis] = LOS == MIDPOINT     ? double_add(a[axis], b[axis])
                  : index != reversed ? b[axis]
                                      : a[axis];
    }
    Sight sight;
    sight.projection = LOS != AXIS ? exact_dot(s, l) : index == 0 ? s[0] : index == 1 ? s[1] : s[2];
    sight.projection ^= reversed ? SIGN_BIT : 0;
    const ulong l2 = LOS == AXIS ? 0 : exact_dot(l, l);
    sight.scale = l2 ? l2 : DOUBLE_ONE;
    sight.whole = double_mul(q, sight.scale);
    sight.along = double_mul(sight.projection, sight.projection);
    sight.across = sight.whole > sight.along ? double_sub(sight.whole, sight.along) : 0;
    return sight;
}

/* Returns the pair's ranks in one word, for unpack_ranks. Not inlined: few pairs come here, and the
 * loop that calls it is unrolled. */
static __attribute__((noinline)) uint exact_ranks(global const Setup *setup, global const Tile *a,
                                                  uint i, global const Tile *b, uint j,
                                                  uint reversed)
{
    const uint n_edges = setup->n_bins + 1;
    if (THETA_CUT && exact_chord2(a, i, b, j) < setup->exact_theta)
        return n_edges;
    ulong from[3];
    ulong to[3];
    ulong s[3];
    load_vector(a->exact, i, from);
    load_vector(b->exact, j, to);
    const ulong q = vector_between(setup, from, to, s);
    global const ulong *thresholds = table_at(setup, setup->thresholds_at);
    if (SIGHT == THETA_OR_R)
        return exact_rank(thresholds, n_edges, false, 0, q);

    const Sight sight = sight_of(setup, from, to, s, q, reversed);
    if (RP_CUT && sight.across < double_mul(setup->exact_rp, sight.scale))
        return n_edges;
    const bool of_pi = SIGHT == RP_PI;
    const uint bin = exact_rank(thresholds, n_edges, of_pi, sight.scale, of_pi ? sight.across : q);
    const uint side_rank = !of_pi && q == 0
                               ? 1
                               : exact_rank(thresholds + n_edges, setup->n_sides + of_pi, true,
                                            of_pi ? sight.scale : sight.whole, sight.along);
    return bin | ((side_rank - 1) & 0x7FFF) << 16 | (sight.projection > SIGN_BIT ? 1U << 31 : 0);
}

INLINE Ranks unpack_ranks(uint word)
{
    if (SIGHT == THETA_OR_R)
        return (Ranks){word, 0, false};
    return (Ranks){word & 0xFFFF, word >> 16 & 0x7FFF, word >> 31};
}

INLINE ulong exact_arc(global const Setup *setup, ulong q)
{
    const ulong unit = 1UL << 52; /* Adding it doubles a number. */
    const ulong two = DOUBLE_ONE + unit;
    const ulong four = two + unit;
    ulong factor = DOUBLE_ONE;
    for (int turn = 0; turn < 5 && q > DOUBLE_ONE - 4 * unit; turn++, factor += unit)
        q = double_sub(two, double_sqrt(q < four ? double_sub(four, q) : 0));
    ulong sum = 0;
    for (int k = ARC_TERMS - 1; k >= 0; k--)
        sum = double_add(double_mul(sum, q), setup->arc_terms[k]);
    return double_mul(double_mul(double_sqrt(q), sum), factor);
}

/* As qn_rule_separation. */
INLINE ulong exact_separation(global const Setup *setup, ulong scale, const ulong a[3],
                              const ulong b[3], bool reversed)
{
    ulong s[3];
    const ulong q = vector_between(setup, a, b, s);
    if (SIGHT != RP_PI)
        return double_mul(ON_SKY ? exact_arc(setup, q) : double_sqrt(q), scale);
    const Sight sight = sight_of(setup, a, b, s, q, reversed);
    return double_mul(
        double_sqrt(LOS == AXIS ? sight.across : double_div(sight.across, sight.scale)), scale);
}

/* As qn_weight_times. */
INLINE long weight_times(long weight, ulong factor)
{
    return double_to_long(double_mul(double_from_long(weight), factor));
}

INLINE ulong factor_of_bits(global const Setup *setup, global const Tile *a, uint i,
                            global const Tile *b, uint j)
{
    const uint runs = 64 * BIT_WORDS + 1;
    uint first = 0;
    uint second = 0;
    uint both = 0;
#if BIT_WORDS
    for (uint word = 0; word < BIT_WORDS; word++) {
        first += (uint)popcount(a->bits[word][i]);
        second += (uint)popcount(b->bits[word][j]);
        both += (uint)popcount(a->bits[word][i] & b->bits[word][j]);
    }
#else
    (void)a, (void)i, (void)b, (void)j;
#endif
    global const ulong *table = table_at(setup, setup->bits_at);
    return double_mul(table[both], table[(1 + first) * runs + second]);
}

INLINE ulong factor_of_angle(global const Setup *setup, uint kind, ulong chord2)
{
    const uint count = setup->n_nodes[kind];
    global const ulong *nodes = table_at(setup, setup->angles_at[kind]);
    if (chord2 < nodes[0] || chord2 >= nodes[count - 1])
        return DOUBLE_ONE;
    global const ulong *node = nodes + exact_rank(nodes + 1, count - 2, false, 0, chord2);
    return double_add(node[count], double_mul(node[2 * count], double_sub(chord2, node[0])));
}

/* The weight times qn_factors_of. Not inlined, as the pairs of randoms, which are most, never come
 * here. */
static __attribute__((noinline)) long with_factors(global const Setup *setup, uint factors,
                                                   global const Tile *a, uint i,
                                                   global const Tile *b, uint j, long weight)
{
    ulong factor = BIT_WORDS && factors & BY_BITS ? factor_of_bits(setup, a, i, b, j) : DOUBLE_ONE;
    if (ANGULAR && factors & (BY_ANGLE_DD | BY_ANGLE_DR))
        factor = double_mul(factor, factor_of_angle(setup, factors & BY_ANGLE_DR ? 1 : 0,
                                                    exact_chord2(a, i, b, j)));
    return weight_times(weight, factor);
}

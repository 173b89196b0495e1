/* The rule of rule.c, operation for operation. Doubles that are not negative are ordered as their
 * bits are, so they are compared as integers. */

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

/* Not inlined: few pairs come here, and the loop that calls it is unrolled. */
static __attribute__((noinline)) uint exact_slot(global const Setup *setup, global const Tile *a,
                                                 uint i, global const Tile *b, uint j)
{
    ulong s[3];
    ulong l[3];
    FOR_UNROLLED (axis, 0, 3) {
        l[axis] = double_add(a->exact[axis][i], b->exact[axis][j]);
        s[axis] = double_sub(b->exact[axis][j], a->exact[axis][i]);
        if (PERIODIC) {
            const ulong length = s[axis] & ~SIGN_BIT;
            s[axis] = min(length, double_sub(setup->exact_box[axis], length));
        }
    }
    const ulong q = exact_dot(s, s);
    const Setup own = *setup;
    global const ulong *thresholds = thresholds_of(setup);
    if (SIGHT == THETA_OR_R)
        return exact_rank(thresholds, own.n_bins + 1, false, 0, q);

    global const ulong *sight = thresholds + own.n_bins + 2;
    const ulong projection = PERIODIC ? s[2] : exact_dot(s, l);
    const ulong along = double_mul(projection, projection);
    const ulong l2 = PERIODIC ? 0 : exact_dot(l, l);
    const ulong scale = l2 ? l2 : DOUBLE_ONE;
    const ulong whole = double_mul(q, scale);
    if (SIGHT == S_MU)
        return slot_from(&own, exact_rank(thresholds, own.n_bins + 1, false, 0, q),
                         q ? exact_rank(sight, own.n_sight - 1, true, whole, along) : 0);
    const ulong across = whole > along ? double_sub(whole, along) : 0;
    return slot_from(&own, exact_rank(thresholds, own.n_bins + 1, true, scale, across),
                     exact_rank(sight, own.n_sight, true, scale, along));
}

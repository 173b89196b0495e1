/* The middle pass, for lengths beyond what two tiles cover: it cuts each row of the column pass
 * into MIDDLE shorter rows, by a twist and one butterfly in registers. Bound by memory, with every
 * access contiguous. One work-item a butterfly, in groups of 128; `count` of them in all.
 *
 * `part` is the points of one short row times WEAVE. `twists` has MIDDLE powers for each row. */

#define MIDDLE_ARGS                                                                                \
    global Elem *restrict data, global const Elem *restrict twists, uint pitch, uint part,         \
        uint count

INLINE void middle_pass(global Elem *data, global const Elem *twists, uint pitch, uint part,
                        uint count, bool forward)
{
    const uint id = get_global_id(0), band = id / part, offset = id % part;
    if (id >= count)
        return;
    data += band * pitch + offset;
    twists += (band * WEAVE + offset / RUN % WEAVE) * MIDDLE;
    Elem v[MIDDLE];
    FOR_UNROLLED (leg, 0, MIDDLE)
        v[leg] = data[leg * part];
    if (!forward)
        dft_inverse(v, MIDDLE);
    FOR_UNROLLED (leg, 1, MIDDLE)
        v[leg] = mul(v[leg], forward ? twists[leg] : conjugate(twists[leg]));
    if (forward)
        dft(v, MIDDLE);
    FOR_UNROLLED (leg, 0, MIDDLE)
        data[leg * part] = v[leg];
}

KERNEL_OF(128) void middle_forward(MIDDLE_ARGS)
{
    middle_pass(data, twists, pitch, part, count, true);
}

KERNEL_OF(128) void middle_inverse(MIDDLE_ARGS)
{
    middle_pass(data, twists, pitch, part, count, false);
}

/* Between a register of the integer transform (columns.cl) and plain words in their natural order.
 * One work-item a point, in the register's order, in groups of 128. */

INLINE uint natural_index(uint id, uint rows, uint lanes, uint tiles)
{
    return (id / lanes % rows * tiles + id / lanes / rows) * lanes + id % lanes;
}

INLINE global long *owed_to(global long2 *reg, uint id, uint rows, uint lanes, uint tiles)
{
    return (global long *)(reg + rows * lanes * tiles) + id / lanes * (1 + WIDE_CARRIES);
}

/* What a carry adds to each word of the point. */
INLINE long2 share_out(global const long *carry, uint p, ulong word, uint words, uint *seen)
{
    const long low = unguard_long(carry[0], seen);
    if (!WIDE_CARRIES)
        return (long2)(low, 0);
    const uint bits = (uint)((p * (word + 1) + words - 1) / words - (p * word + words - 1) / words);
    const long middle = unguard_long(carry[1], seen);
    return (long2)(low + ((middle & ((1L << (bits - 32)) - 1)) << 32), middle >> (bits - 32));
}

KERNEL_OF(128)
void words_import(global long2 *reg, global const long2 *words, uint p, uint rows, uint legs,
                  uint lanes, uint tiles)
{
    const uint id = get_global_id(0);
    (void)p, (void)legs;
    if (id >= rows * lanes * tiles)
        return;
    const long2 point = words[natural_index(id, rows, lanes, tiles)];
    reg[id] = (long2)(guard_long(point.x), guard_long(point.y));
    for (int i = 0; id % lanes == 0 && i <= WIDE_CARRIES; i++)
        owed_to(reg, id, rows, lanes, tiles)[i] = guard_long(0);
}

/* The carries owed are added in. */
KERNEL_OF(128)
void words_export(global long2 *reg, global ulong2 *words, uint p, uint rows, uint legs, uint lanes,
                  uint tiles, global uint *health)
{
    const uint id = get_global_id(0), points = rows * lanes * tiles;
    (void)legs;
    if (id >= points)
        return;
    const uint index = natural_index(id, rows, lanes, tiles);
    uint seen = 0;
    const long2 owed = id % lanes ? (long2)0
                                  : share_out(owed_to(reg, id, rows, lanes, tiles), p, 2 * index,
                                              2 * points, &seen);
    const long2 own = {unguard_long(reg[id].x, &seen), unguard_long(reg[id].y, &seen)};
    words[index] = as_ulong2(own) + as_ulong2(owed);
    report_damage(seen, health);
}

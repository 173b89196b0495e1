/* Between a register of the integer transform (columns.cl) and plain words in their natural order.
 * One work-item a point, in the register's order, in groups of 128. */

INLINE uint natural_index(uint id, uint rows, uint lanes, uint tiles)
{
    return (id / lanes % rows * tiles + id / lanes / rows) * lanes + id % lanes;
}

INLINE global long *owed_to(global long2 *reg, uint id, uint rows, uint lanes, uint tiles)
{
    return (global long *)(reg + rows * lanes * tiles) + id / lanes;
}

KERNEL_OF(128)
void words_import(global long2 *reg, global const long2 *words, uint unused, uint rows, uint lanes,
                  uint tiles)
{
    const uint id = get_global_id(0);
    (void)unused;
    if (id >= rows * lanes * tiles)
        return;
    const long2 point = words[natural_index(id, rows, lanes, tiles)];
    reg[id] = (long2)(guard_long(point.x), guard_long(point.y));
    if (id % lanes == 0)
        *owed_to(reg, id, rows, lanes, tiles) = guard_long(0);
}

/* The carries owed are added in. */
KERNEL_OF(128)
void words_export(global long2 *reg, global long2 *words, uint unused, uint rows, uint lanes,
                  uint tiles, global uint *health)
{
    const uint id = get_global_id(0);
    (void)unused;
    if (id >= rows * lanes * tiles)
        return;
    uint seen = 0;
    const long owed = id % lanes ? 0 : unguard_long(*owed_to(reg, id, rows, lanes, tiles), &seen);
    words[natural_index(id, rows, lanes, tiles)] =
        (long2)((long)((ulong)unguard_long(reg[id].x, &seen) + (ulong)owed),
                unguard_long(reg[id].y, &seen));
    report_damage(seen, health);
}

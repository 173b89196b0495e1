/* How the groups of a launch stand to each other. */

/* Where other groups of the launch have written the points, loads go past a compute unit's cache.
 */
#ifdef FUSED
#define FRESH volatile
#else
#define FRESH
#endif

/* A pass that does not carry can take each prime of a field on its own. Then CHANNELS groups in a
 * row do the same work, each in the channel of one prime. */

INLINE uint channel(void)
{
    return (uint)get_group_id(0) % CHANNELS;
}

/* Among those of its channel. */
INLINE uint own_group(void)
{
    return (uint)get_group_id(0) / CHANNELS;
}

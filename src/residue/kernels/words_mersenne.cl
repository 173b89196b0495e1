/* Between a register (columns.cl) and what the host sends and fetches, modulo 2^p - 1.
 * One work-item a point, in the register's order, in groups of 128. Shapes are arguments, so this
 * is compiled once; it runs only at checks. */

typedef struct {
    uint index;   /* Of the point in the number. */
    uint owed;    /* Where the register has the carry owed to this point's row of its tile. */
    bool is_owed; /* Only a tile's first lane is. */
    uint bit[3];  /* Where its two words, and the next point, start. */
    int2 doubled; /* 1 for a word that is held doubled (carry_mersenne.cl). */
} Place;

/* N times how far the word's first bit is from p / N times its index. */
static uint phase_of(uint word, uint p, uint words)
{
    return (ulong)p * (words - word) % words;
}

static Place place_of(uint id, uint p, uint rows, uint legs, uint lanes, uint tiles)
{
    const uint tile = id / lanes / rows, row = id / lanes % rows, points = rows * lanes * tiles;
    Place place = {(row * tiles + tile) * lanes + id % lanes, points + id / lanes, id % lanes == 0};
    for (int i = 0; i < 3; i++)
        place.bit[i] = ((ulong)p * (2 * place.index + i) + 2 * points - 1) / (2 * points);
    const uint of_leg = phase_of(row / (rows / legs) * (2 * points / legs), p, 2 * points);
    place.doubled = (int2)(phase_of(2 * place.index, p, 2 * points) >= of_leg,
                           phase_of(2 * place.index + 1, p, 2 * points) >= of_leg);
    return place;
}

static uint bits_at(global const uint *number, uint start, uint count)
{
    const ulong window = upsample(number[start / 32 + 1], number[start / 32]);
    return (uint)(window >> start % 32) & ((1u << count) - 1);
}

/* A word with its top bit set goes negative, and the next word makes that good. */
static int balanced_word(global const uint *number, uint p, uint start, uint end)
{
    const uint word = bits_at(number, start, end - start);
    return word - (bits_at(number, end - 1, 1) << (end - start)) +
           bits_at(number, (start ? start : p) - 1, 1);
}

/* `number` is p bits, little-endian, followed by at least 32 more. */
KERNEL_OF(128)
void words_import(global int2 *reg, global const uint *number, uint p, uint rows, uint legs,
                  uint lanes, uint tiles)
{
    const uint id = get_global_id(0);
    if (id >= rows * lanes * tiles)
        return;
    const Place place = place_of(id, p, rows, legs, lanes, tiles);
    reg[id] = guard((int2)(balanced_word(number, p, place.bit[0], place.bit[1]),
                           balanced_word(number, p, place.bit[1], place.bit[2]))
                    << place.doubled);
    if (place.is_owed)
        reg[place.owed] = guard((int2)(0, 0));
}

/* Writes the signed words in natural order, with the carries owed added in. */
KERNEL_OF(128)
void words_export(global const int2 *reg, global int2 *words, uint p, uint rows, uint legs,
                  uint lanes, uint tiles, global uint *health)
{
    const uint id = get_global_id(0);
    if (id >= rows * lanes * tiles)
        return;
    const Place place = place_of(id, p, rows, legs, lanes, tiles);
    const uint bits = place.bit[1] - place.bit[0];
    uint seen = 0;
    const int2 point = unguard(reg[id], &seen);
    const int2 owed = place.is_owed ? unguard(reg[place.owed], &seen) : (int2)(0, 0);
    report_damage(seen, health);
    const long low = (point.x + owed.x + owed.y * (1L << CARRY_LOW_BITS)) >> place.doubled.x;
    words[place.index] =
        (int2)((int)low & ((1 << bits) - 1), (point.y >> place.doubled.y) + (int)(low >> bits));
}

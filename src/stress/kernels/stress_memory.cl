/* One sweep over tiles of memory: it compares them with one pattern, writes another, or does both.
 *
 * A group of 256 takes a tile of 16 KiB, as four runs of whole cache lines. All of an item's loads
 * come before its first comparison, so that enough are in flight to fill the bus. Group g takes
 * tile (start + g stride) mod tiles, which walks up, down or all over; g stride < 2^32. */

#define HELD 4
#define TILE_VECTORS (256 * HELD)

#define PATTERN_ADDRESS 0
#define PATTERN_SOLID 1
#define PATTERN_WALKING 2

#define CHECKS 1
#define WRITES 2

/* The four words from `word` on, of the tile that has that number among all. */
INLINE uint4 pattern_at(uint pattern, uint seed, uint tile, uint word)
{
    const uint4 words = word + (uint4)(0, 1, 2, 3);
    const uint4 address = rotate(tile, 12u) ^ words;
    if (pattern == PATTERN_ADDRESS)
        return address ^ seed;
    if (pattern == PATTERN_SOLID)
        return (uint4)seed;
    if (pattern == PATTERN_WALKING)
        return rotate((uint4)seed, words);
    const uint4 mixed = (address + seed) * 0x9E3779B1u;
    return (mixed ^ mixed >> 15) * 0x85EBCA6Bu;
}

INLINE void report_vector(global Score *score, uint tile, uint word, uint4 expected, uint4 found)
{
    const uint4 wrong = expected ^ found;
    const uint4 ones = min(wrong, (uint4)1);
    const uint first = wrong.x ? 0 : wrong.y ? 1 : wrong.z ? 2 : 3;
    if (ones.x | ones.y | ones.z | ones.w)
        report(score, ones.x + ones.y + ones.z + ones.w, wrong.x | wrong.y | wrong.z | wrong.w,
               tile, word + first, shuffle(expected, (uint4)first).x,
               shuffle(found, (uint4)first).x);
}

KERNEL_OF(256)
void sweep(global uint4 *restrict memory, global Score *restrict score, uint first_tile, uint tiles,
           uint start, uint stride, uint duties, uint pattern, uint old_seed, uint new_seed)
{
    const uint place = (start + (uint)get_group_id(0) * stride) % tiles;
    const uint tile = first_tile + place;
    const uint lane = get_local_id(0);
    global uint4 *own = memory + (size_t)place * TILE_VECTORS + lane;
    if (duties & CHECKS) {
        uint4 found[HELD];
        uint4 expected[HELD];
        uint4 wrong = 0;
        FOR_UNROLLED (i, 0, HELD)
            found[i] = own[256 * i];
        FOR_UNROLLED (i, 0, HELD) {
            expected[i] = pattern_at(pattern, old_seed, tile, 4 * (256 * i + lane));
            wrong |= found[i] ^ expected[i];
        }
        if (wrong.x | wrong.y | wrong.z | wrong.w) {
            FOR_UNROLLED (i, 0, HELD)
                report_vector(score, tile, 4 * (256 * i + lane), expected[i], found[i]);
        }
    }
    if (duties & WRITES) {
        FOR_UNROLLED (i, 0, HELD)
            own[256 * i] = pattern_at(pattern, new_seed, tile, 4 * (256 * i + lane));
    }
    count_group(score);
}

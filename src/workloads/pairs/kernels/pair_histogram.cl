/* A work-group's histogram, and adding it to the tally. Only 32-bit atomics are needed: a carry is
 * found from the value that one returns.
 *
 * A slot is its count, with weights a 96-bit sum, and with means a second sum. Each of these words
 * has a plane of its own, so that neighbouring slots lie in different banks. Each word has COPIES,
 * one for each of so many neighbouring work-items, since atomics on one address take turns. */

#define SUMS (WEIGHTED + MEANS)
#define WORDS (1 + 3 * SUMS)
#define SLOT_BYTES (4U * COPIES)
#define PLANE (MAX_SLOTS * COPIES)
#define HISTOGRAM_WORDS (WORDS * PLANE)
#define CELL_WORDS (2 + 4 * SUMS) /* In the tally: a 64-bit count and 128-bit sums. */

#if IN_LOCAL
#define SHARED volatile local
#define FENCES CLK_LOCAL_MEM_FENCE
#else
#define SHARED volatile global
#define FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

#if ITEMS == 1
#define ADD(word, amount) ((*(word) += (amount)) - (amount))
#define INCREMENT(word) ((*(word))++)
#else
#define ADD atomic_add
#define INCREMENT atomic_inc
#endif

/* a * b + c. NVIDIA's compiler would widen `a` before the loop, and then multiply 64 bits by 64. */
INLINE long wide_mad(int a, int b, long c)
{
#ifdef QN_NVIDIA
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(c) : "r"(a), "r"(b));
    return c;
#else
    return (long)a * b + c;
#endif
}

/* As qn_weight_product. */
INLINE long weight_product(int2 a, int2 b)
{
    return wide_mad(a.x, b.x, wide_mad(a.x, b.y, wide_mad(a.y, b.x, 1 << 27)) >> 28);
}

/* `copy` is the work-item's copy of the first word, and `place` is a slot times SLOT_BYTES. */
INLINE SHARED uint *count_at(SHARED uint *copy, uint place)
{
    return (SHARED uint *)((SHARED char *)copy + place);
}

/* `index` is 0 for the sum of weights, and 1 for that of separations. */
INLINE void add_to_sum(SHARED uint *count, uint index, long amount)
{
    SHARED uint *sum = count + (1 + 3 * index) * PLANE;
    const uint low = (uint)amount;
    const int high = (int)(amount >> 32) + (ADD(sum, low) > ~low);
    const int top = (high >> 31) + (ADD(sum + PLANE, (uint)high) > ~(uint)high);
    if (top)
        ADD(sum + 2 * PLANE, (uint)top);
}

INLINE void clear_slots(SHARED uint *histogram, uint first, uint end)
{
    for (uint at = first * COPIES + get_local_id(0); at < end * COPIES; at += ITEMS) {
        FOR_UNROLLED (word, 0, WORDS) {
            histogram[word * PLANE + at] = 0;
        }
    }
}

/* Adds a number of `words` words, which `value` holds up to four of. */
INLINE void add_number(volatile global uint *to, const uint *value, int words)
{
    ulong carry = 0;
    for (int i = 0; i < words; i++) {
        carry += value[i];
        const uint word = (uint)carry;
        carry = (carry >> 32) + (word && atomic_add(to + i, word) > ~word);
    }
}

INLINE ulong sum_of_copies(SHARED const uint *histogram, uint slot, uint word)
{
    ulong total = 0;
    for (uint copy = 0; copy < COPIES; copy++)
        total += histogram[word * PLANE + slot * COPIES + (copy + slot) % COPIES];
    return total;
}

/* Makes a cell of the tally from a slot. The sign of each sum is extended to a fourth word. */
INLINE void gather(SHARED const uint *histogram, uint slot, uint cell[CELL_WORDS])
{
    cell[0] = (uint)sum_of_copies(histogram, slot, 0);
    cell[1] = 0;
    FOR_UNROLLED (index, 0, SUMS) {
        ulong total = 0;
        FOR_UNROLLED (word, 0, 3) {
            total = (total >> 32) + sum_of_copies(histogram, slot, 1 + 3 * index + word);
            cell[2 + 4 * index + word] = (uint)total;
        }
        cell[5 + 4 * index] = (uint)((int)total >> 31);
    }
}

/* As in recount.c. */
INLINE uint stir(uint hash, uint word)
{
    hash = (hash ^ word) * 0x9E3779B1U;
    return hash ^ hash >> 15;
}

/* Adds a cell to one of the rule's slots, in the task's rows of each tally that the mask `sides`
 * names. Returns the cell's share of the digest. */
INLINE uint add_cell(const Setup *setup, const uint cell[CELL_WORDS], uint slot,
                     global const Task *task, global uint *tallies, uint sides)
{
    const uint slots = setup->n_bins * setup->n_sides * (1 + SIGNED) + 2;
    for (uint side = 0; side < 2; side++) {
        for (uint k = 0; k < min(task->n_rows, 3U) && (sides >> side & 1); k++) {
            global uint *to =
                tallies + side * setup->tally_words + (task->rows[k] * slots + slot) * CELL_WORDS;
            add_number(to, cell, 2);
            FOR_UNROLLED (index, 0, SUMS) {
                add_number(to + 2 + 4 * index, cell + 2 + 4 * index, 4);
            }
        }
    }
    uint hash = stir(stir(1, slot), cell[0]);
    FOR_UNROLLED (word, 2, CELL_WORDS) {
        hash = stir(hash, cell[word]);
    }
    return hash;
}

/* The rule's slot for one of the window's, or for its mirror image. */
INLINE uint rule_slot(const Setup *setup, const Pass *pass, uint slot, bool mirrored)
{
    const uint n_sides = setup->n_sides;
    const uint n_sight = n_sides * (1 + SIGNED);
    if (slot == 0 || (!SIGNED && !WINDOWS))
        return slot;
    if (slot == pass->last_slot)
        return setup->n_bins * n_sight + 1;
    const uint row = (slot - 1) / pass->n_columns;
    const uint column = slot - 1 - row * pass->n_columns;
    const uint side = column < n_sides ? column : column - n_sides;
    return 1 + (pass->first_bin + row) * n_sight +
           (!SIGNED                         ? side
            : mirrored || column >= n_sides ? n_sides - 1 - side
                                            : n_sides + side);
}

/* Adds a slot of the window to the tallies, and returns its share of the digest. The pairs outside
 * the window belong to other windows, unless they are outside all bins. */
INLINE uint flush_slot(const Setup *setup, const Pass *pass, SHARED const uint *histogram,
                       uint slot, global const Task *task, global uint *tallies, uint sides)
{
    uint cell[CELL_WORDS];
    gather(histogram, slot, cell);
    if (cell[0] == 0 || (slot == 0 && pass->first_bin > 0) ||
        (slot == pass->last_slot && !pass->is_top))
        return 0;
    const uint images = SIGNED && pass->negative_column == 0 ? 2 : 1;
    uint digest = 0;
    for (uint image = 0; image < images; image++)
        digest += add_cell(setup, cell, rule_slot(setup, pass, slot, image), task, tallies, sides);
    return digest;
}

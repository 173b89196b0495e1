/* A work-group's histogram, and adding it to the tally. Only 32-bit atomics are needed: a carry is
 * found from the value that one returns.
 *
 * A slot is its count and, with weights, a 96-bit sum. Each word has COPIES, one for each of so
 * many neighbouring work-items, since atomics on one address take turns. */

#define WORDS (WEIGHTED ? 4 : 1)
#define SLOT_BYTES (4U * WORDS * COPIES)
#define HISTOGRAM_WORDS (MAX_SLOTS * WORDS * COPIES)
#define CELL_WORDS (WEIGHTED ? 6 : 2) /* In the tally: a 64-bit count and a 128-bit sum. */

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

INLINE void add_weight(SHARED uint *count, long product)
{
    SHARED uint *sum = count + COPIES;
    const uint low = (uint)product;
    const int high = (int)(product >> 32) + (ADD(sum, low) > ~low);
    const int top = (high >> 31) + (ADD(sum + COPIES, (uint)high) > ~(uint)high);
    if (top)
        ADD(sum + 2 * COPIES, (uint)top);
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

/* The sum over the copies, with the weights' sign extended to a fourth word. Slot 0 keeps none. */
INLINE void gather(SHARED const uint *histogram, uint slot, uint count[2], uint sum[4])
{
    ulong totals[4] = {0, 0, 0, 0};
    for (uint copy = 0; copy < COPIES; copy++) {
        FOR_UNROLLED (word, 0, WORDS) {
            totals[word] += histogram[(slot * WORDS + word) * COPIES + (copy + slot) % COPIES];
        }
    }
    totals[2] += totals[1] >> 32;
    totals[3] += totals[2] >> 32;
    count[0] = (uint)totals[0];
    count[1] = 0;
    FOR_UNROLLED (word, 0, 3) {
        sum[word] = slot ? (uint)totals[word + 1] : 0;
    }
    sum[3] = (uint)((int)sum[2] >> 31);
}

/* As in recount.c. */
INLINE uint stir(uint hash, uint word)
{
    hash = (hash ^ word) * 0x9E3779B1U;
    return hash ^ hash >> 15;
}

/* Adds a slot to the task's rows in each tally that the mask `sides` names. Returns its share of
 * the histogram's digest. */
INLINE uint flush_slot(const Setup *setup, SHARED const uint *histogram, uint slot,
                       global const Task *task, global uint *tallies, uint sides)
{
    uint count[2];
    uint sum[4];
    gather(histogram, slot, count, sum);
    if (count[0] == 0)
        return 0;
    const uint slots = setup->n_bins * setup->n_sight + 2;
    for (uint side = 0; side < 2; side++) {
        for (uint k = 0; k < min(task->n_rows, 3U) && (sides >> side & 1); k++) {
            global uint *cell =
                tallies + side * setup->tally_words + (task->rows[k] * slots + slot) * CELL_WORDS;
            add_number(cell, count, 2);
            if (WEIGHTED)
                add_number(cell + 2, sum, 4);
        }
    }
    return stir(stir(stir(stir(stir(1, slot), count[0]), sum[0]), sum[1]), sum[2]);
}

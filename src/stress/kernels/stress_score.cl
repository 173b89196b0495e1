/* What the kernels of the stress test report, as score.h lays it out. */

#define KEPT 16
#define MOST_COUNTED 1000000

typedef struct {
    uint groups; /* That have run. */
    uint wrong;  /* Words. It stops at about MOST_COUNTED. */
    uint bits;   /* Every bit that was wrong in some word. */
    uint first_place, last_place;
    uint records[KEPT][4]; /* Place, word within it, expected, found. */
} Score;

INLINE void count_group(global Score *score)
{
    if (get_local_id(0) == 0)
        atomic_inc(&score->groups);
}

/* Takes `count` wrong words, with the first of them in full. On a card where all are wrong it soon
 * stops counting, which keeps its launches short. */
INLINE void report(global Score *score, uint count, uint bits, uint place, uint word, uint expected,
                   uint found)
{
    if (atomic_or(&score->wrong, 0) >= MOST_COUNTED)
        return;
    const uint before = atomic_add(&score->wrong, count);
    atomic_or(&score->bits, bits);
    atomic_min(&score->first_place, place);
    atomic_max(&score->last_place, place);
    if (before < KEPT)
        vstore4((uint4)(place, word, expected, found), before, &score->records[0][0]);
}

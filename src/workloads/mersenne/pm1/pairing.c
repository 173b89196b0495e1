#include "workloads/mersenne/pm1/pairing.h"

#include <math.h>

#include "workloads/mersenne/pm1/primes.h"

/* In multiplications by a pair: one step of a walk of squares, and the start of a pass. */
static const double WALK_COST = 2.3;
static const double PASS_COST = 250;
/* What the passes after the first may add, with as much memory as is useful. */
static const double SPARE_SHARE = 0.02;

enum {
    USUAL_BATCH = 160, /* The span cannot depend on the grant, so it suits this batch. */
};

static gboolean shares_a_factor(uint32_t a, uint32_t b)
{
    while (b) {
        const uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a != 1;
}

static uint32_t count_babies(uint32_t span)
{
    uint32_t count = 0;
    for (uint32_t j = 1; j < span; j += QN_BABY_STRIDE)
        count += shares_a_factor(j, span) ? 0 : 1;
    return count;
}

static uint32_t count_blocks(uint32_t span, uint64_t low, uint64_t high)
{
    return (uint32_t)(high / span + 2 - low / span);
}

static double pass_cost(uint32_t span, uint64_t low, uint64_t high)
{
    return WALK_COST * count_blocks(span, low, high) + PASS_COST;
}

uint32_t qn_pairing_span(uint64_t b1, uint64_t low, uint64_t high)
{
    static const struct {
        uint32_t span, largest_prime;
    } spans[] = {{6, 3},     {48, 3},     {384, 3},    {30, 5},      {300, 5},
                 {210, 7},   {420, 7},    {1050, 7},   {2310, 11},   {4620, 11},
                 {9240, 11}, {30030, 13}, {60060, 13}, {120120, 13}, {QN_MAX_SPAN, 17}};
    const double density = 1 / log((double)high);
    uint32_t best = spans[0].span;
    double least = INFINITY;
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        const uint32_t span = spans[i].span;
        const double babies = count_babies(span);
        const double paired = fmin(1, density * span / (2 * babies));
        const double cost = (double)(high - low) * density * (1 - paired / 2) +
                            WALK_COST * span / QN_BABY_STRIDE +
                            ceil(babies / USUAL_BATCH) * pass_cost(span, low, high);
        if (spans[i].largest_prime <= b1 && cost < least) {
            best = span;
            least = cost;
        }
    }
    return best;
}

gboolean qn_pairing_span_fits(uint32_t span, uint64_t b1)
{
    if (span == 0 || span > QN_MAX_SPAN || span % QN_BABY_STRIDE != 0)
        return FALSE;
    for (uint32_t factor = 2; factor <= b1 && span > 1; factor++) {
        while (span % factor == 0)
            span /= factor;
    }
    return span == 1;
}

uint32_t qn_useful_batch(uint32_t span, uint64_t low, uint64_t high, uint64_t pairs)
{
    const uint32_t passes =
        1 + (uint32_t)(SPARE_SHARE * (double)pairs / pass_cost(span, low, high));
    return (count_babies(span) + passes - 1) / passes;
}

static gboolean is_set(const QnPairing *pairing, uint64_t cell)
{
    return pairing->bits[cell / 8] >> cell % 8 & 1;
}

gboolean qn_pairing_has(const QnPairing *pairing, uint32_t block, uint32_t baby)
{
    return is_set(pairing, (uint64_t)block * pairing->n_babies + baby);
}

typedef struct {
    QnPairing *pairing;
    uint32_t *baby_of; /* By j / 6: the index of baby j plus one, or 0 if j is no baby. */
    uint32_t high;
} Builder;

/* UINT64_MAX for a number that has a factor in common with the span. */
static uint64_t cell_of(const Builder *builder, uint32_t number)
{
    const QnPairing *pairing = builder->pairing;
    const gboolean below = number % QN_BABY_STRIDE != 1;
    const uint32_t j = below ? pairing->span - number % pairing->span : number % pairing->span;
    const uint32_t baby = j % QN_BABY_STRIDE == 1 ? builder->baby_of[j / QN_BABY_STRIDE] : 0;
    const uint64_t block = number / pairing->span + (below ? 1 : 0) - pairing->first_block;
    return baby ? block * pairing->n_babies + baby - 1 : UINT64_MAX;
}

static void serve(const Builder *builder, uint32_t prime)
{
    QnPairing *pairing = builder->pairing;
    for (uint64_t multiple = prime; multiple <= builder->high; multiple += 2 * (uint64_t)prime) {
        const uint64_t cell = cell_of(builder, (uint32_t)multiple);
        if (cell != UINT64_MAX && is_set(pairing, cell))
            return;
    }
    const uint64_t cell = cell_of(builder, prime);
    pairing->bits[cell / 8] |= (uint8_t)(1 << cell % 8);
    pairing->pairs++;
}

static void serve_range(const Builder *builder, uint64_t low, uint64_t high)
{
    g_auto(QnPrimes) primes;
    qn_primes_init(&primes, low, high);
    for (uint64_t prime = 0; (prime = primesieve_next_prime(&primes)) <= high;)
        serve(builder, (uint32_t)prime);
}

QnPairing *qn_pairing_new(uint32_t span, uint64_t low, uint64_t high)
{
    QnPairing *pairing = g_new(QnPairing, 1);
    *pairing = (QnPairing){
        .span = span,
        .first_block = (uint32_t)(low / span),
        .blocks = count_blocks(span, low, high),
        .babies = g_new(uint32_t, span / QN_BABY_STRIDE),
    };
    g_autofree uint32_t *baby_of = g_new0(uint32_t, span / QN_BABY_STRIDE);
    for (uint32_t j = 1; j < span; j += QN_BABY_STRIDE) {
        if (shares_a_factor(j, span))
            continue;
        pairing->babies[pairing->n_babies++] = j;
        baby_of[j / QN_BABY_STRIDE] = pairing->n_babies;
    }
    pairing->bits = g_malloc0((uint64_t)pairing->blocks * pairing->n_babies / 8 + 1);
    /* The large primes go first, as no multiple of theirs is in range. */
    const Builder builder = {pairing, baby_of, (uint32_t)high};
    for (uint64_t top = high; top > low; top /= 4)
        serve_range(&builder, MAX(low, top / 4), top);
    return pairing;
}

void qn_pairing_free(QnPairing *pairing)
{
    if (!pairing)
        return;
    g_free(pairing->babies);
    g_free(pairing->bits);
    g_free(pairing);
}

/* A factor is 2 k p + 1, and one of between b and b + db bits exists with the chance db / b. It is
 * found if k is smooth, and Dickman's rho gives the chance that k is. */
#include "workloads/mersenne/pm1/bounds.h"

#include <math.h>

enum {
    STEPS = 64, /* The table's entries for each unit of u. */
    REACH = 16, /* Beyond this u, rho is below 10^-21. */
    STRIPS = 16,
    LEAST_CHOSEN_B1 = 1000,
};

static const double SLICE_BITS = 0.5;
/* What stage 2 spends on a prime, in squarings: 0.82 multiplications of 1.3 each. */
static const double PRIME_COST = 1.07;

typedef struct {
    double rho[STEPS * REACH + 1];
} Dickman;

/* u rho(u) is the integral of rho over the unit before u. */
static void tabulate(Dickman *table)
{
    for (int i = 0; i <= STEPS * REACH; i++) {
        double sum = 0;
        for (int j = 1; i > STEPS && j <= STEPS; j++)
            sum += table->rho[i - j] / (j == STEPS ? 2 : 1);
        table->rho[i] = i > STEPS ? sum / (i - 0.5) : 1;
    }
}

static double rho(const Dickman *table, double u)
{
    if (u <= 1 || u >= REACH)
        return u <= 1 ? 1 : 0;
    const int i = (int)(u * STEPS);
    return table->rho[i] + (u * STEPS - i) * (table->rho[i + 1] - table->rho[i]);
}

/* The chance that a number of about B1^u is smooth but for one prime of at most B1^reach. */
static double nearly_smooth(const Dickman *table, double u, double reach)
{
    const double width = (fmin(reach, u) - 1) / STRIPS;
    double sum = 0;
    for (int strip = 0; width > 0 && strip < STRIPS; strip++) {
        const double size = 1 + (strip + 0.5) * width;
        sum += width * rho(table, u - size) / size;
    }
    return sum;
}

typedef struct {
    double first, both;
} Chance;

static Chance chance_of(const Dickman *table, const QnProspect *prospect, QnPm1Bounds bounds)
{
    const double known_bits = log2(2.0 * prospect->p);
    const double b1_bits = log2((double)bounds.b1);
    const double reach = log2((double)MAX(bounds.b1, bounds.b2)) / b1_bits;
    const double least_bits = fmax(prospect->bits_factored, known_bits);
    double first = 0;
    double second = 0;
    for (int slice = 0; slice < REACH * b1_bits / SLICE_BITS; slice++) {
        const double bits = least_bits + (slice + 0.5) * SLICE_BITS;
        const double u = (bits - known_bits) / b1_bits;
        const double factors = bits < prospect->p ? SLICE_BITS / bits : 0;
        first += factors * rho(table, u);
        second += factors * nearly_smooth(table, u, reach);
    }
    return (Chance){-expm1(-first), -expm1(-first - second)};
}

double qn_usual_bits_factored(uint32_t p)
{
    return round(3 * log2(p)) - 4;
}

double qn_pm1_chance(const QnProspect *prospect, QnPm1Bounds bounds)
{
    Dickman table;
    tabulate(&table);
    return chance_of(&table, prospect, bounds).both;
}

static double primes_up_to(uint64_t n)
{
    return (double)n / fmax(log((double)n) - 1.07, 1);
}

static double profit(const Dickman *table, const QnProspect *prospect, QnPm1Bounds bounds)
{
    const Chance chance = chance_of(table, prospect, bounds);
    const double primes = fmax(0, primes_up_to(bounds.b2) - primes_up_to(bounds.b1));
    return chance.both * prospect->tests_saved * prospect->p - (double)bounds.b1 / G_LN2 -
           (1 - chance.first) * primes * PRIME_COST;
}

/* The round number `place` steps on from 1000, with twelve steps for each power of ten. */
static uint64_t round_number(int place)
{
    static const uint64_t leads[] = {10, 12, 15, 18, 20, 25, 30, 40, 50, 60, 70, 80};
    uint64_t number = leads[place % (int)G_N_ELEMENTS(leads)] * (LEAST_CHOSEN_B1 / 10);
    for (int i = 0; i < place / (int)G_N_ELEMENTS(leads); i++)
        number *= 10;
    return number;
}

QnPm1Bounds qn_pm1_choose_bounds(const QnProspect *prospect, QnPm1Bounds given)
{
    Dickman table;
    tabulate(&table);
    QnPm1Bounds best = given;
    double most = -INFINITY;
    for (int i = 0; given.b1 ? i == 0 : round_number(i) <= QN_MAX_B1; i++) {
        QnPm1Bounds bounds = {given.b1 ? given.b1 : round_number(i), given.b2};
        if (!given.b1 && given.b2 >= QN_MIN_B1)
            bounds.b1 = MIN(bounds.b1, given.b2);
        double last = -INFINITY; /* The profit rises with B2, and then falls. */
        for (int j = 0; given.b2 ? j == 0 : round_number(j) <= QN_MAX_B2; j++) {
            if (!given.b2 && round_number(j + 1) <= bounds.b1)
                continue;
            bounds.b2 = MAX(given.b2 ? given.b2 : round_number(j), bounds.b1);
            const double now = profit(&table, prospect, bounds);
            if (now < last)
                break;
            last = now;
            best = now > most ? bounds : best;
            most = fmax(most, now);
        }
    }
    return best;
}

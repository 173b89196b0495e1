/* The parts of P-1 against plain arithmetic, and its chances against AutoPrimeNet's. */
#include "support/support.h"
#include "workloads/mersenne/pm1/pm1.h"
#include "workloads/mersenne/pm1/product.h"

static gboolean is_prime(uint64_t n)
{
    for (uint64_t divisor = 2; divisor * divisor <= n; divisor++) {
        if (n % divisor == 0)
            return FALSE;
    }
    return n > 1;
}

static void test_exponent(void)
{
    static const uint64_t bounds[] = {3, 4, 26, 27, 1023, 1024, 2187};
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        g_auto(QnInt) got;
        g_auto(QnInt) want;
        mpz_init(got);
        mpz_init_set_ui(want, 1);
        for (uint64_t n = 2; n <= bounds[i]; n++)
            mpz_lcm_ui(want, want, n);
        mpz_mul_ui(want, want, UINT64_C(2) * 999999937);
        qn_stage1_exponent(got, 999999937, bounds[i]);
        g_assert_cmpint(mpz_cmp(got, want), ==, 0);
    }
}

static void assert_covers(uint64_t b1, uint64_t low, uint64_t high)
{
    g_autoptr(QnPairing) pairing = qn_pairing_new(qn_pairing_span(b1, low, high), low, high);
    const uint64_t reach = high + 3 * (uint64_t)pairing->span;
    g_autofree uint8_t *covered = g_malloc0(reach - low);
    uint64_t pairs = 0;
    for (uint32_t block = 0; block < pairing->blocks; block++) {
        const int64_t middle = (int64_t)(pairing->first_block + block) * pairing->span;
        for (uint32_t baby = 0; baby < pairing->n_babies; baby++) {
            pairs += qn_pairing_has(pairing, block, baby);
            for (int sign = -1; sign <= 1 && qn_pairing_has(pairing, block, baby); sign += 2) {
                const int64_t number = middle + sign * (int64_t)pairing->babies[baby];
                if (number > (int64_t)low)
                    covered[number - low] = TRUE;
            }
        }
    }
    uint64_t primes = 0;
    for (uint64_t prime = low + 1; prime <= high; prime++) {
        if (!is_prime(prime))
            continue;
        uint64_t multiple = prime;
        while (multiple < reach && !covered[multiple - low])
            multiple += prime;
        g_assert_cmpuint(multiple, <, reach);
        primes++;
    }
    g_assert_cmpuint(pairs, ==, pairing->pairs);
    g_assert_cmpuint(pairs, <=, high > 100 * low ? primes * 4 / 5 : primes);
}

static void test_pairing(void)
{
    assert_covers(29, 29, 2000000);
    assert_covers(1000, QN_MAX_B2 - 20000, QN_MAX_B2);
    for (int i = 0; i < 200; i++) {
        const uint64_t b1 = g_test_rand_int_range(3, i % 2 ? 20 : 5000);
        const uint64_t low = b1 + (i % 3 ? 0 : g_test_rand_int_range(0, 3000));
        assert_covers(b1, low, low + g_test_rand_int_range(0, i % 5 ? 30000 : 10));
    }
}

static void test_chances(void)
{
    static const struct {
        QnProspect prospect;
        QnPm1Bounds bounds;
        double percent;
    } cases[] = {
        {{105809299, 76, 1}, {300000, 9000000}, 2.89},
        {{105809299, 76, 1}, {700000, 24000000}, 3.97},
        {{105809299, 76, 1}, {1200000, 45000000}, 4.75},
        {{136279841, 77, 1}, {400000, 12000000}, 2.99},
        {{136279841, 77, 1}, {1500000, 65000000}, 4.88},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_close(100 * qn_pm1_chance(&cases[i].prospect, cases[i].bounds), cases[i].percent,
                     0.02);

    /* Its choice for the least work in all is 400,000 and 12,000,000, at a dearer stage 2. */
    const QnPm1Bounds one = qn_pm1_choose_bounds(&cases[3].prospect, (QnPm1Bounds){0});
    const QnPm1Bounds two = qn_pm1_choose_bounds(&(QnProspect){136279841, 77, 2}, (QnPm1Bounds){0});
    assert_close((double)one.b1, 400000, 0.5);
    assert_close((double)one.b2, 12000000, 0.5);
    g_assert_true(two.b1 > one.b1 && two.b2 > one.b2);
    g_assert_cmpuint(qn_pm1_choose_bounds(&cases[3].prospect, (QnPm1Bounds){0, 500}).b1, ==, 500);
}

static void multiply_all_pairs(mpz_t product, const QnPairing *pairing, const mpz_t x,
                               const mpz_t modulus)
{
    g_auto(QnInt) giant;
    g_auto(QnInt) term;
    mpz_inits(giant, term, NULL);
    for (uint32_t block = 0; block < pairing->blocks; block++) {
        const uint64_t middle = (uint64_t)(pairing->first_block + block) * pairing->span;
        mpz_powm_ui(giant, x, middle * middle, modulus);
        for (uint32_t baby = 0; baby < pairing->n_babies; baby++) {
            if (!qn_pairing_has(pairing, block, baby))
                continue;
            mpz_powm_ui(term, x, (uint64_t)pairing->babies[baby] * pairing->babies[baby], modulus);
            mpz_sub(term, giant, term);
            mpz_mul(product, product, term);
            mpz_mod(product, product, modulus);
        }
    }
}

/* Stopped at random, and taken up with another batch each time. */
static void test_product(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnShape shape;
    g_assert_true(qn_shape_parse("8.8x4:1:4.2:split", &shape, NULL));
    g_autoptr(QnRing) ring =
        qn_ring_new(rig->stream, &shape, (QnModulus[]){qn_mersenne(7177)}, 3, NULL);
    g_autoptr(QnPairing) pairing = qn_pairing_new(210, 50, 9000);
    g_assert_true(qn_ring_add_slots(ring, QN_PRODUCT_OWN_SLOTS + 30, NULL));
    g_autofree uint32_t *blocks_done = g_new0(uint32_t, pairing->n_babies);
    g_auto(QnInt) x;
    g_auto(QnInt) got;
    g_auto(QnInt) want;
    g_auto(QnInt) modulus;
    mpz_inits(x, got, want, modulus, NULL);
    oracle_mersenne(modulus, qn_ring_layout(ring)->modulus.p);
    qn_value_sample(&qn_ring_layout(ring)->modulus, x, 7000, 1);
    qn_value_sample(&qn_ring_layout(ring)->modulus, got, 7000, 2);
    mpz_set(want, got);
    multiply_all_pairs(want, pairing, x, modulus);
    for (gint32 left = (gint32)pairing->pairs; left > 0;) {
        const gint32 pairs = g_test_rand_int_range(1, MIN(left, 120) + 1);
        const uint32_t batch = g_test_rand_int_range(1, g_test_rand_bit() ? 31 : 4);
        QnPairProduct *product = qn_product_new(ring, pairing, batch, blocks_done, x, got, NULL);
        for (int half = 0; half < 2; half++) {
            gboolean sound = FALSE;
            g_assert_true(qn_product_advance(product, (pairs + half) / 2, NULL));
            g_assert_true(qn_product_read(product, got, &sound, NULL) && sound);
        }
        qn_product_free(product);
        left -= pairs;
    }
    g_assert_cmpint(mpz_cmp(got, want), ==, 0);
}

/* In multiplications: a pass takes two for each block, and somewhat more with its checks and start.
 */
static double stage_cost(const QnPairing *pairing, uint32_t batch)
{
    const uint32_t passes = (pairing->n_babies + batch - 1) / batch;
    return (double)pairing->pairs + passes * (2.3 * pairing->blocks + 250);
}

static void test_memory_is_worth_its_loan(void)
{
    for (uint64_t b2 = 3000000; b2 <= 30000000; b2 *= 10) {
        const uint32_t span = qn_pairing_span(20000, 20000, b2);
        g_autoptr(QnPairing) pairing = qn_pairing_new(span, 20000, b2);
        const uint32_t batch = qn_useful_batch(span, 20000, b2, pairing->pairs);
        const double cost = stage_cost(pairing, batch);
        g_test_message("B2 = %d: %u buffers for %u values", (int)b2, batch, pairing->n_babies);
        g_assert_cmpfloat(stage_cost(pairing, batch / 2) - cost, >=, 0.02 * (double)pairing->pairs);
        g_assert_cmpfloat(cost - stage_cost(pairing, pairing->n_babies), <, 0.02 * cost);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pm1/exponent", test_exponent);
    g_test_add_func("/pm1/pairing", test_pairing);
    g_test_add_func("/pm1/chances", test_chances);
    g_test_add_func("/pm1/product", test_product);
    g_test_add_func("/pm1/memory-is-worth-its-loan", test_memory_is_worth_its_loan);
    return g_test_run();
}

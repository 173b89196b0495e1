/* The register interface and the Gerbicz check, against GMP. */
#include "residue/gerbicz.h"
#include "support/support.h"

static QnRing *ring_new(Rig *rig, uint32_t p)
{
    QnShape shape;
    g_assert_true(qn_shape_parse("8.8x4:1:4.2:split", &shape, NULL));
    g_autoptr(GError) error = NULL;
    QnRing *ring = qn_ring_new(rig->stream, &shape, (QnModulus[]){qn_mersenne(p)},
                               QN_GERBICZ_REGISTERS, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(qn_stream_peak_bytes(rig->stream), ==,
                     qn_ring_bytes(&shape, QN_GERBICZ_REGISTERS));
    return ring;
}

static void assert_register(QnRing *ring, unsigned reg, const mpz_t want)
{
    g_auto(QnInt) got;
    mpz_init(got);
    g_assert_true(qn_ring_read(ring, reg, got, NULL));
    g_assert_cmpint(mpz_cmp(got, want), ==, 0);
}

/* Biased to what makes carries and borrows run far: 0, 1, -1, and runs of equal bits. */
static void awkward_value(mpz_t value, const mpz_t modulus, gmp_randstate_t random)
{
    const mp_bitcnt_t bits = mpz_sizeinbase(modulus, 2);
    const int kind = g_test_rand_int_range(0, 5);
    if (kind == 0)
        mpz_set_si(value, g_test_rand_int_range(-2, 3));
    else if (kind == 1)
        mpz_ui_pow_ui(value, 2, g_test_rand_int_range(0, (gint32)bits));
    else if (kind == 2)
        mpz_rrandomb(value, random, bits);
    else
        mpz_urandomb(value, random, bits);
    mpz_mod(value, value, modulus);
}

static void random_operation(QnRing *ring, QnInt *model, const mpz_t modulus,
                             gmp_randstate_t random)
{
    const unsigned a = g_test_rand_int_range(0, QN_GERBICZ_REGISTERS);
    const unsigned b = g_test_rand_int_range(0, QN_GERBICZ_REGISTERS);
    const int operation = g_test_rand_int_range(0, 5);
    if (operation == 0) {
        awkward_value(model[a], modulus, random);
        g_assert_true(qn_ring_write(ring, a, model[a], NULL));
    } else if (operation == 1) {
        mpz_set(model[a], model[b]);
        g_assert_true(qn_ring_copy(ring, a, b, NULL));
    } else if (operation == 2) {
        oracle_power(model[a], qn_ring_layout(ring)->modulus.p, b);
        g_assert_true(qn_ring_square(ring, a, b, NULL));
    } else if (operation == 3) {
        mpz_mul(model[a], model[a], model[b]);
        mpz_mod(model[a], model[a], modulus);
        g_assert_true(qn_ring_multiply(ring, a, b, NULL));
    } else {
        assert_register(ring, a, model[a]);
    }
}

static void test_random_programs(void)
{
    static const uint32_t exponents[] = {3, 1009, 6151, 16384, 21701};
    gmp_randstate_t random;
    gmp_randinit_default(random);
    gmp_randseed_ui(random, (guint32)g_test_rand_int());
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++) {
        g_autoptr(Rig) rig = rig_new();
        g_autoptr(QnRing) ring = ring_new(rig, exponents[i]);
        g_assert_cmpuint(qn_ring_layout(ring)->modulus.p % exponents[i], ==, 0);
        g_auto(QnInt) modulus;
        mpz_init(modulus);
        oracle_mersenne(modulus, qn_ring_layout(ring)->modulus.p);
        QnInt model[QN_GERBICZ_REGISTERS];
        for (unsigned reg = 0; reg < QN_GERBICZ_REGISTERS; reg++) {
            mpz_init_set_ui(model[reg], reg);
            g_assert_true(qn_ring_write(ring, reg, model[reg], NULL));
        }
        for (int step = 0; step < 1000; step++)
            random_operation(ring, model, modulus, random);
        for (unsigned reg = 0; reg < QN_GERBICZ_REGISTERS; reg++) {
            assert_register(ring, reg, model[reg]);
            mpz_clear(model[reg]);
        }
    }
    gmp_randclear(random);
}

static QnGerbicz *chain_from(QnRing *ring, unsigned long start)
{
    g_auto(QnInt) x;
    mpz_init_set_ui(x, start);
    QnGerbicz *chain = qn_gerbicz_new(ring, x, NULL);
    g_assert_nonnull(chain);
    return chain;
}

static void test_checks_anywhere(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnRing) ring = ring_new(rig, 9973);
    g_autoptr(QnGerbicz) chain = chain_from(ring, 3);
    g_auto(QnInt) want;
    mpz_init_set_ui(want, 3);
    for (uint64_t block = 1; block <= 4; block++) {
        for (uint64_t count = 0; count <= 3 * block + 1; count++) {
            QnHealth health;
            g_assert_true(qn_gerbicz_square(chain, count / 2, block, NULL));
            g_assert_true(
                qn_gerbicz_square(chain, count - count / 2, count / 2 ? 99 : block, NULL));
            const uint64_t end = count + qn_gerbicz_slack(chain);
            g_assert_true(end % block == 0 && (count == 0 || end >= 2 * block));
            g_assert_true(qn_gerbicz_check(chain, &health, NULL));
            oracle_power(want, 9973, count);
            g_assert_cmpint(mpz_cmp(qn_gerbicz_checked(chain), want), ==, 0);
        }
    }
}

static void assert_check_fails(QnGerbicz *chain, unsigned long last_good)
{
    g_autoptr(GError) error = NULL;
    QnHealth health;
    g_assert_false(qn_gerbicz_check(chain, &health, &error));
    assert_error_code(error, QN_ERROR_CHECK);
    g_assert_cmpint(mpz_cmp_ui(qn_gerbicz_checked(chain), last_good), ==, 0);
}

/* With p = 3 a check modulo 7 would miss one error in seven; the ring's modulus is wider. */
static void test_catches_damage_anywhere(void)
{
    static const uint32_t exponents[] = {3, 9973};
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++) {
        g_autoptr(Rig) rig = rig_new();
        g_autoptr(QnRing) ring = ring_new(rig, exponents[i]);
        for (unsigned reg = 0; reg < 2; reg++) { /* The residue, then the product. */
            for (uint64_t at = reg; at <= 14; at++) {
                g_autoptr(QnGerbicz) chain = chain_from(ring, 3);
                g_assert_true(qn_gerbicz_square(chain, at, 4, NULL));
                g_assert_true(qn_ring_damage(ring, reg, NULL));
                g_assert_true(qn_gerbicz_square(chain, 14 - at, 4, NULL));
                assert_check_fails(chain, 3);
            }
        }
    }
}

/* Zero satisfies the identity, and is what a dead device tends to give. */
static void test_refuses_zero(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnRing) ring = ring_new(rig, 9973);
    g_autoptr(QnGerbicz) chain = chain_from(ring, 0);
    g_assert_true(qn_gerbicz_square(chain, 8, 4, NULL));
    assert_check_fails(chain, 0);
}

static void test_catches_round_off(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnRing) ring = ring_new(rig, (uint32_t)(22.73 * 1024));
    g_autoptr(QnGerbicz) chain = chain_from(ring, 3);
    g_assert_true(qn_gerbicz_square(chain, 500, 500, NULL));
    assert_check_fails(chain, 3);
}

/* All ones make the largest carries, and p = 3 the narrowest words. */
static void test_follows_bits(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnRing) ring = ring_new(rig, 3);
    g_auto(QnInt) bits;
    g_auto(QnInt) want;
    g_auto(QnInt) modulus;
    mpz_inits(bits, want, modulus, NULL);
    oracle_mersenne(modulus, qn_ring_layout(ring)->modulus.p);
    for (int round = 0; round < 3; round++) {
        if (round == 0)
            mpz_fdiv_r_2exp(bits, modulus, 900);
        else
            qn_value_sample(&qn_ring_layout(ring)->modulus, bits, 900, round);
        g_autoptr(QnGerbicz) chain = chain_from(ring, 1);
        qn_gerbicz_follow(chain, bits, 900);
        for (gint32 left = 900; left > 0;) {
            const gint32 count = g_test_rand_int_range(1, MIN(left, 200) + 1);
            QnHealth health;
            g_assert_true(qn_gerbicz_square(chain, count, g_test_rand_int_range(1, 30), NULL));
            g_assert_true(qn_gerbicz_check(chain, &health, NULL) && !health.damaged);
            left -= count;
        }
        mpz_set_ui(want, 3);
        mpz_powm(want, want, bits, modulus);
        g_assert_cmpint(mpz_cmp(qn_gerbicz_checked(chain), want), ==, 0);
    }
}

static QnHealth health_of(QnRing *ring)
{
    QnHealth health;
    g_assert_true(qn_ring_health(ring, &health, NULL));
    return health;
}

static void test_flipped_bits_show(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnRing) ring = ring_new(rig, 19937);
    g_auto(QnInt) x;
    mpz_init(x);
    g_assert_true(qn_ring_add_slots(ring, 2, NULL) && qn_ring_test_slots(ring, NULL));
    g_assert_true(qn_ring_multiply_kept(ring, 0, 1, NULL) && health_of(ring).roundoff < 0.1);
    g_assert_true(qn_ring_flip_slot(ring, 1, NULL) && qn_ring_multiply_kept(ring, 0, 1, NULL));
    g_assert_cmpfloat(health_of(ring).roundoff, >, 0.46);
    for (int read = 0; read < 2; read++) {
        mpz_set_ui(x, 5);
        g_assert_true(qn_ring_write(ring, 0, x, NULL) && qn_ring_square(ring, 0, 20, NULL));
        g_assert_false(health_of(ring).damaged);
        g_assert_true(qn_ring_flip_register(ring, 0, NULL));
        g_assert_true(read ? qn_ring_read(ring, 0, x, NULL) : qn_ring_square(ring, 0, 1, NULL));
        g_assert_true(health_of(ring).damaged);
    }
}

static void test_best_block(void)
{
    g_assert_cmpuint(qn_gerbicz_best_block(1, 1000), ==, 1);
    g_assert_cmpuint(qn_gerbicz_best_block(2e6, 0.1), ==, 1);
    g_assert_cmpuint(qn_gerbicz_best_block(2e6, 500), ==, 500);
    const double block = (double)qn_gerbicz_best_block(2e6, 1e9);
    g_assert_cmpfloat(2.3 / block + block / 2e6, <, 0.0022);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ring/random-programs", test_random_programs);
    g_test_add_func("/gerbicz/checks-anywhere", test_checks_anywhere);
    g_test_add_func("/gerbicz/catches-damage-anywhere", test_catches_damage_anywhere);
    g_test_add_func("/gerbicz/refuses-zero", test_refuses_zero);
    g_test_add_func("/gerbicz/catches-round-off", test_catches_round_off);
    g_test_add_func("/gerbicz/follows-bits", test_follows_bits);
    g_test_add_func("/ring/flipped-bits-show", test_flipped_bits_show);
    g_test_add_func("/gerbicz/best-block", test_best_block);
    return g_test_run();
}

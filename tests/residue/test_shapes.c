/* The planner and the host's side of the digits; no device is needed. */
#include "residue/footprint.h"
#include "residue/modulus.h"
#include "residue/planner.h"
#include "residue/ring.h"
#include "support/support.h"

static const QnDeviceInfo BIG_CARD = {.name = "big",
                                      .compiler = QN_VENDOR_NVIDIA,
                                      .fp64 = TRUE,
                                      .local_bytes = 48 << 10,
                                      .max_items = 1024,
                                      .compute_units = 132,
                                      .nvidia_generation = 9};
static const QnDeviceInfo LEAST_CARD = {
    .name = "least", .fp64 = TRUE, .local_bytes = 32 << 10, .max_items = 256, .compute_units = 4};

static gboolean is_portable(const QnShape *shape)
{
    return !shape->chained && qn_shape_fits(shape, 256, 32 << 10);
}

static void check_plan(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) shapes = qn_shapes_plan(device, request, &error);
    g_assert_no_error(error);
    gboolean has_sure_one = FALSE;
    for (guint i = 0; i < shapes->len; i++) {
        const QnShape *shape = &g_array_index(shapes, QnShape, i);
        has_sure_one |= qn_shape_fits(shape, device->max_items, device->local_bytes);
        g_assert_cmpint(shape->tier, >=, i ? shape[-1].tier : QN_TIER_FIRST);
        const uint32_t words = qn_shape_words(shape);
        const uint32_t p = request->modulus.p;
        QnLayout layout;
        g_assert_true(qn_layout_fit(&request->modulus, shape, &layout) && layout.is_safe);
        g_assert_true(p ? layout.modulus.p % p == 0
                        : (uint64_t)layout.digits * words % (1U << request->modulus.n) == 0);
        g_assert_true(shape->field != QN_FIELD_FP64 || (p && device->fp64 && !request->integer));
        g_assert_true(qn_field_is_fermats(shape->field) == !p);
        g_assert_cmpuint(words, >=, request->min_words);
        g_assert_cmpfloat(layout.spare_bits, >=, request->spare_bits);
        g_assert_true(is_portable(shape) || (device == &BIG_CARD && !request->portable));
        if (i == 0 && p > 5000000 && request->min_words == 0 && !request->integer &&
            request->spare_bits == 0)
            g_assert_cmpfloat(qn_shape_max_exponent(shape), <, 1.15 * p);
        g_assert_true(i > 0 || shape->tier == QN_TIER_FIRST);
        QnShape again;
        g_assert_true(qn_shape_parse(qn_shape_name(shape).text, &again, NULL));
        g_assert_cmpmem(&again.rows, sizeof again.rows, &shape->rows, sizeof again.rows);
        g_assert_cmpstr(qn_shape_name(&again).text, ==, qn_shape_name(shape).text);
    }
    g_assert_true(has_sure_one);
}

static void test_every_size_has_a_plan(void)
{
    for (uint32_t p = 1000000000; p >= 3; p -= p / 12 + 1) {
        check_plan(&BIG_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p)});
        check_plan(&BIG_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p), .portable = TRUE});
        check_plan(&LEAST_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p)});
        check_plan(&LEAST_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p), .min_words = p / 12});
        check_plan(&BIG_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p), .integer = TRUE});
        check_plan(&LEAST_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p), .spare_bits = 1.33});
        check_plan(
            &LEAST_CARD,
            &(QnShapeRequest){.modulus = qn_mersenne(p), .integer = TRUE, .spare_bits = 1.33});
        check_plan(&LEAST_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p), .integer = TRUE});
    }
    for (uint32_t n = 5; n <= 23; n++) {
        for (uint32_t half = 1000000000; half >= 3; half -= half / 8 + 1) {
            check_plan(&BIG_CARD, &(QnShapeRequest){.modulus = {0, n, 2 * half, 2}});
            check_plan(&LEAST_CARD, &(QnShapeRequest){.modulus = {0, n, 2 * half, 63}});
            QnShapeRequest roomy = {.modulus = {0, n, 2 * half, 2}};
            roomy.spare_bits = qn_ample_bits(&roomy.modulus);
            check_plan(&LEAST_CARD, &roomy);
            roomy.modulus.base = 63;
            g_autoptr(GArray) shapes = qn_shapes_plan(&LEAST_CARD, &roomy, NULL);
            g_assert_nonnull(shapes);
            roomy.spare_bits = 1;
            check_plan(&LEAST_CARD, &roomy);
        }
    }
}

static void test_lengths_are_not_only_powers_of_two(void)
{
    g_autoptr(GArray) shapes =
        qn_shapes_plan(&BIG_CARD, &(QnShapeRequest){.modulus = qn_mersenne(136279841)}, NULL);
    const QnShape *best = &g_array_index(shapes, QnShape, 0);
    g_assert_cmpuint(qn_shape_words(best), <=, 7680 << 10);
    g_assert_true(best->middle == 1 && best->chained);
}

/* Against the work of a length that would be filled to the brim, with the best count of primes. */
static void test_fitted_lengths_are_tight(void)
{
    static const QnDeviceInfo radeon = {.name = "radeon",
                                        .type = QN_DEVICE_GPU,
                                        .compiler = QN_VENDOR_AMD,
                                        .local_bytes = 64 << 10,
                                        .max_items = 256,
                                        .compute_units = 60};
    for (int i = 0; i < 60; i++) {
        const uint32_t p =
            (uint32_t)g_test_rand_int_range(50000000, i % 2 ? 200000000 : 1000000000);
        g_autoptr(GArray) shapes =
            qn_shapes_plan(&radeon, &(QnShapeRequest){.modulus = qn_mersenne(p)}, NULL);
        gboolean has_two_passes = FALSE;
        for (guint k = 0; k < shapes->len; k++) {
            const QnShape *shape = &g_array_index(shapes, QnShape, k);
            g_assert_true(qn_field_is_fitted(shape->field) && qn_shape_fits(shape, 256, 64 << 10));
            has_two_passes |= shape->middle == 1;
        }
        g_assert_true(has_two_passes || p > 200000000);
        g_assert_cmpfloat(qn_shape_max_exponent(&g_array_index(shapes, QnShape, 0)), <, 1.15 * p);
    }
}

/* The fields of the shapes that a first start builds, as their endings in a row. */
static void assert_built_first(QnDeviceInfo device, uint32_t p, const char *want)
{
    device.type = QN_DEVICE_GPU;
    g_autoptr(GArray) shapes =
        qn_shapes_plan(&device, &(QnShapeRequest){.modulus = qn_mersenne(p)}, NULL);
    g_autoptr(GString) got = g_string_new(NULL);
    for (guint i = 0; i < shapes->len; i++) {
        const QnShape *shape = &g_array_index(shapes, QnShape, i);
        if (shape->tier == QN_TIER_FIRST)
            g_string_append(got, shape->field == QN_FIELD_FP64 ? "doubles " : "primes ");
    }
    g_assert_cmpstr(g_strchomp(got->str), ==, want);
}

static void test_first_start_builds_little(void)
{
    QnDeviceInfo geforce = BIG_CARD;
    geforce.nvidia_generation = 8;
    geforce.nvidia_revision = 9;
    QnDeviceInfo radeon = LEAST_CARD;
    radeon.compiler = QN_VENDOR_AMD;
    for (uint32_t p = 1257787; p < 400000000; p += p / 3) {
        assert_built_first(BIG_CARD, p, "doubles");
        assert_built_first(geforce, p, "primes");
        assert_built_first(radeon, p, "doubles primes");
    }
    /* The stress test tries doubles even where they are slow. */
    const QnModulus modulus = qn_mersenne(136279841);
    QnShape shape;
    geforce.type = QN_DEVICE_GPU;
    g_assert_true(qn_plain_shape(&geforce, &modulus, FALSE, &shape, NULL));
    g_assert_cmpint(shape.field, ==, QN_FIELD_FP64);
}

/* The passes of a squaring take the host 12 to 21 us, which may be over 15 % of it for these. */
static void test_short_squarings_are_fused(void)
{
    for (uint32_t p = 1257787; p < 150000000; p += p / 20) {
        g_autoptr(GArray) shapes =
            qn_shapes_plan(&BIG_CARD, &(QnShapeRequest){.modulus = qn_mersenne(p)}, NULL);
        g_assert_true(g_array_index(shapes, QnShape, 0).fused);
    }
    for (uint32_t n = 15; n <= 20; n++) {
        for (uint32_t half = 1000000000; half > 1000; half /= 2) {
            g_autoptr(GArray) shapes =
                qn_shapes_plan(&BIG_CARD, &(QnShapeRequest){.modulus = {0, n, 2 * half, 2}}, NULL);
            g_assert_true(g_array_index(shapes, QnShape, 0).fused);
        }
    }
}

static unsigned count_fused(const QnDeviceInfo *device, QnShapeRequest request)
{
    g_autoptr(GArray) shapes = qn_shapes_plan(device, &request, NULL);
    unsigned count = 0;
    for (guint i = 0; shapes && i < shapes->len; i++)
        count += g_array_index(shapes, QnShape, i).fused;
    return count;
}

static void test_fusing(void)
{
    const QnModulus fermat = {0, 21, 910000, 2};
    QnDeviceInfo older = BIG_CARD;
    older.type = QN_DEVICE_GPU;
    older.nvidia_generation = 6;
    QnShape shape;
    g_assert_true(qn_shape_parse("8.8.8x4:1:8.8.8.4:fused:2p", &shape, NULL));
    g_assert_cmpuint(count_fused(&BIG_CARD, (QnShapeRequest){.modulus = fermat}), >, 0);
    g_assert_cmpuint(count_fused(&BIG_CARD, (QnShapeRequest){.modulus = qn_mersenne(200000033)}),
                     ==, 0);
    g_assert_cmpuint(count_fused(&BIG_CARD, (QnShapeRequest){.modulus = {0, 22, 2000000, 2}}), >,
                     0);
    g_assert_cmpuint(
        count_fused(&BIG_CARD,
                    (QnShapeRequest){.modulus = fermat, .shape = &shape, .portable = TRUE}),
        ==, 0);
    g_assert_cmpuint(count_fused(&older, (QnShapeRequest){.modulus = fermat}), ==, 0);
    g_assert_null(
        qn_shapes_plan(&older, &(QnShapeRequest){.modulus = fermat, .shape = &shape}, NULL));
    g_assert_false(qn_shape_parse("8.8.8x4:2:8.8.4.4:fused", &shape, NULL));
}

static void test_unfit_devices(void)
{
    QnDeviceInfo device = LEAST_CARD;
    QnShape large;
    g_assert_true(qn_shape_parse("16.16.16x2:1:4.4:split", &large, NULL));
    g_autoptr(GError) too_large = NULL;
    g_assert_null(qn_shapes_plan(
        &device, &(QnShapeRequest){.modulus = qn_mersenne(2000003), .shape = &large}, &too_large));
    assert_error_code(too_large, QN_ERROR_INPUT);

    device.fp64 = FALSE;
    g_autoptr(GError) no_fp64 = NULL;
    check_plan(&device, &(QnShapeRequest){.modulus = qn_mersenne(127)});
    g_assert_true(qn_shape_parse("8.8x4:1:4.2:split", &large, NULL));
    g_assert_null(qn_shapes_plan(
        &device, &(QnShapeRequest){.modulus = qn_mersenne(127), .shape = &large}, &no_fp64));
    assert_error_code(no_fp64, QN_ERROR_INPUT);
}

static void test_bad_shapes(void)
{
    static const char *const bad[] = {
        "",
        ":",
        "8.8x4:1:4.2",
        "8x4:1:4.2:split",
        "8.8:1:4.2:split",
        "8.17x4:1:4.2:split",
        "8.8x4:0:4.2:split",
        "8.8x4:1:4.3:split",
        "8.8x4:1:4.16:split",
        "8.8x3:1:4.2:split",
        "8.8x4w3:1:4.4:split",
        "8.8x4w2:1:4.2:split",
        "2.2.2.2.2.2.2x1:1:4.2:split",
        "8.4294967304x4:1:4.2:split",
        "16.16.16.16x1:16:16.16.16.8:split",
        "8.8x4:1:4.2:splits",
        "8.8x4:1:4.2:split:m31",
        "8.8x4:1:4.2:split:m61",
        "8.8x4:3:4.2:split:2p",
        "9.5x1:3:7.4:split:3q",
        "8.8.8x4:16:8.8.4.4:split:2p",
        "7.8x2f1:1:4.2:split",
        "8.8x2f1:2:4.2:split",
        "16.8x4f1:1:4.2:split",
        "4.4.4x2f1:1:4.2:split:2q",
        "8.8x4:1:21.4:split",
        "8.8x4:1:34.2:split",
        "8.8x4:1:32.2:split:2q",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        QnShape shape;
        g_autoptr(GError) error = NULL;
        g_assert_false(qn_shape_parse(bad[i], &shape, &error));
        assert_error_code(error, QN_ERROR_INPUT);
    }
}

/* Word j stands at bit ceil(p j / N), and any 32-bit value may be in it. */
static void test_words_to_integer(void)
{
    enum {
        WORDS = 60,
    };
    g_auto(QnInt) want;
    g_auto(QnInt) got;
    g_auto(QnInt) term;
    mpz_inits(want, got, term, NULL);
    for (uint32_t p = 4 * WORDS; p < 23 * WORDS; p++) {
        const int32_t extremes[] = {0, -1, 1, INT32_MIN, INT32_MAX, g_test_rand_int()};
        int32_t words[WORDS];
        mpz_set_ui(want, 0);
        for (uint32_t j = 0; j < WORDS; j++) {
            words[j] = extremes[g_test_rand_int_range(0, (gint32)(p % G_N_ELEMENTS(extremes)) + 1)];
            mpz_set_si(term, words[j]);
            mpz_mul_2exp(term, term, (p * j + WORDS - 1) / WORDS);
            mpz_add(want, want, term);
        }
        oracle_mersenne(term, p);
        mpz_mod(want, want, term);
        qn_digits_to_int(got, words, sizeof *words, WORDS, p);
        g_assert_cmpint(mpz_cmp(got, want), ==, 0);
        qn_mersenne_reduce(term, p);
        g_assert_cmpint(mpz_sgn(term), ==, 0);
    }
}

/* Word j of the `count` from `first` on stands at bit ceil(p j / N); the sum is over that of the
 * first. */
/* NOLINTNEXTLINE(misc-no-recursion): adding word by word would take quadratic time. */
static void sum_words(mpz_t sum, const int32_t *words, uint64_t first, uint64_t count, uint64_t p,
                      uint64_t n)
{
    if (count == 1) {
        mpz_set_si(sum, words[first]);
        return;
    }
    const uint64_t middle = first + count / 2;
    g_auto(QnInt) upper;
    mpz_init(upper);
    sum_words(sum, words, first, count / 2, p, n);
    sum_words(upper, words, middle, count - count / 2, p, n);
    mpz_mul_2exp(upper, upper, (p * middle + n - 1) / n - (p * first + n - 1) / n);
    mpz_add(sum, sum, upper);
}

/* The host packs runs of 256K words side by side. A borrow may cross a whole run of zeros. */
static void test_many_words_to_integer(void)
{
    enum {
        WORDS = (3 << 18) + 2,
    };
    g_autofree int32_t *words = g_new(int32_t, WORDS);
    g_auto(QnInt) want;
    g_auto(QnInt) got;
    g_auto(QnInt) modulus;
    mpz_inits(want, got, modulus, NULL);
    for (uint32_t random_words = WORDS; random_words > 0; random_words /= 30) {
        const uint32_t p = (uint32_t)g_test_rand_int_range(10 * WORDS, 22 * WORDS);
        for (uint32_t j = 0; j < WORDS; j++)
            words[j] = j < random_words ? g_test_rand_int() : 0;
        words[random_words - 1] = INT32_MIN;
        sum_words(want, words, 0, WORDS, p, WORDS);
        oracle_mersenne(modulus, p);
        mpz_mod(want, want, modulus);
        qn_digits_to_int(got, words, sizeof *words, WORDS, p);
        g_assert_cmpint(mpz_cmp(got, want), ==, 0);
    }
}

static void test_remainders_of_digits(void)
{
    const QnModulus modulus = {0, 5, 2000000000, 2};
    const uint64_t prime = UINT64_MAX - 58;
    g_auto(QnInt) want;
    g_auto(QnInt) value;
    mpz_inits(want, value, NULL);
    for (int length = 0; length <= 33; length++) { /* The last number is b^N, which is -1. */
        int64_t digits[32] = {length == 33 ? -1 : 0};
        mpz_set_ui(want, length == 33 ? 1 : 0);
        for (int i = 32; i-- > 0;) {
            mpz_mul_ui(want, want, modulus.b);
            if (i < length % 33) {
                digits[i] = g_test_rand_int_range(0, (gint32)modulus.b);
                mpz_add_ui(want, want, digits[i]);
            }
        }
        qn_value_from_digits(&modulus, value, digits);
        g_assert_cmpuint(qn_value_remainder(&modulus, value, prime), ==,
                         qn_mpz_mod_u64(want, prime));
        g_assert_cmpuint(qn_value_remainder(&modulus, value, 0), ==, qn_mpz_get_u64(want));
    }
}

/* A word that is read has the carry owed to it added in, which takes up to 55 bits. */
static void check_wide_words(QnModulus modulus, const char *shape_name, int bits)
{
    const uint64_t shift = modulus.p / 1024 + 1; /* Where the second word starts. */
    QnShape shape;
    QnLayout layout;
    g_assert_true(qn_shape_parse(shape_name, &shape, NULL) &&
                  qn_layout_fit(&modulus, &shape, &layout));
    g_auto(QnInt) want;
    g_auto(QnInt) got;
    mpz_inits(want, got, NULL);
    int64_t words[1024] = {-5, (INT64_C(1) << bits) + 3};
    mpz_set_si(want, words[1]);
    mpz_mul_ui(want, want, modulus.p ? UINT64_C(1) << shift : layout.radix);
    mpz_sub_ui(want, want, 5);
    qn_layout_from_words(&layout, got, words);
    g_assert_cmpuint(qn_value_remainder(&modulus, got, 1000003), ==, mpz_fdiv_ui(want, 1000003));
    for (size_t j = 0; j < G_N_ELEMENTS(words); j++) /* For the sanitizer. */
        words[j] = j / 32 % 2 ? INT64_MIN : INT64_MAX;
    qn_layout_from_words(&layout, got, words);
}

static void test_wide_words(void)
{
    check_wide_words(qn_mersenne(40009), "4.4.4x4:1:4.2:split:3q", 55);
    check_wide_words((QnModulus){0, 11, 1000000, 2}, "4.4.4x4:1:4.2:split:3p", 55);
    check_wide_words((QnModulus){0, 5, 2000000000, 2}, "4.4.4x4:1:4.2:split:3p", 40);
}

/* Each holds 8 bytes a word and a row more, and NVIDIA has pages of 2 MiB. */
static void test_slots_fill_their_pages(void)
{
    static const struct {
        const char *shape;
        uint64_t kib;
    } cases[] = {{"16.8.16x2w2:1:15.16.8:chained", 62 << 10}, /* 7680K words. */
                 {"16.16x8:1:11.16.8:chained", 6 << 10},      /* 704K */
                 {"8.4.4x4:1:8.8.4:fused", 1 << 10}};         /* 64K */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        QnShape shape;
        g_assert_true(qn_shape_parse(cases[i].shape, &shape, NULL));
        g_assert_cmpuint(qn_ring_slot_bytes(&shape), ==, cases[i].kib << 10);
    }
}

static void assert_decimal(const mpz_t x, const char *want)
{
    char text[64];
    g_assert_cmpstr(mpz_get_str(text, 10, x), ==, want);
}

static void test_64_bit_values(void)
{
    static const struct {
        uint64_t value;
        const char *text;
    } cases[] = {{0, "0"},
                 {UINT64_C(1) << 32, "4294967296"},
                 {UINT64_C(0x8000000100000003), "9223372041149743107"},
                 {UINT64_MAX, "18446744073709551615"}};
    g_auto(QnInt) x;
    mpz_init(x);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        qn_mpz_set_u64(x, cases[i].value);
        assert_decimal(x, cases[i].text);
        assert_decimal(QN_MPZ_U64(cases[i].value), cases[i].text);
        mpz_set_str(x, cases[i].text, 10);
        g_assert_cmpuint(qn_mpz_get_u64(x), ==, cases[i].value);
    }
    /* 2^64 is 59 more than this prime, so 2^128 leaves 59^2. */
    const uint64_t prime = UINT64_MAX - 58;
    mpz_ui_pow_ui(x, 2, 128);
    g_assert_cmpuint(qn_mpz_mod_u64(x, prime), ==, 3481);
    mpz_neg(x, x);
    g_assert_cmpuint(qn_mpz_mod_u64(x, prime), ==, prime - 3481);
    g_assert_cmpuint(qn_mpz_mod_u64(x, UINT64_C(1) << 40), ==, 0);
    g_assert_cmpuint(qn_mpz_mod_u64(QN_MPZ_U64(0), prime), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/planner/every-size-has-a-plan", test_every_size_has_a_plan);
    g_test_add_func("/planner/not-only-powers-of-two", test_lengths_are_not_only_powers_of_two);
    g_test_add_func("/planner/fitted-lengths-are-tight", test_fitted_lengths_are_tight);
    g_test_add_func("/planner/first-start-builds-little", test_first_start_builds_little);
    g_test_add_func("/planner/short-squarings-are-fused", test_short_squarings_are_fused);
    g_test_add_func("/planner/unfit-devices", test_unfit_devices);
    g_test_add_func("/shape/bad", test_bad_shapes);
    g_test_add_func("/digits/words-to-integer", test_words_to_integer);
    g_test_add_func("/digits/many-words-to-integer", test_many_words_to_integer);
    g_test_add_func("/digits/remainders", test_remainders_of_digits);
    g_test_add_func("/digits/wide-words", test_wide_words);
    g_test_add_func("/digits/64-bit-values", test_64_bit_values);
    g_test_add_func("/shapes/fusing", test_fusing);
    g_test_add_func("/shapes/slots", test_slots_fill_their_pages);
    return g_test_run();
}

/* Every kind of kernel variant against GMP, through the harness that `quern bench` uses, at the
 * largest exponent that its length takes. `-m slow` adds production sizes, for a GPU. */
#include "residue/footprint.h"
#include "residue/planner.h"
#include "residue/ring.h"
#include "support/support.h"

/* Together: every radix, in first, inner and last stages; two to four stages; idle work-items;
 * whole and half points in local memory; a weave; a middle pass; an odd number of rows; twiddles
 * in local and in global memory; folded columns; each way to a first radix above 16. */
static const char *const PORTABLE[] = {
    "8.8x4:1:4.2:split",         "3.5x1:3:7.4:split",      "15.8.16x2w2:1:2.2:split",
    "2.6.2.9x2w4:10:11.2:split", "13.4x16:1:2.8:split",    "14.12x1:1:2.3.2.2:split",
    "2.2x2:1:15.16.8:split",     "6.3.4x2f2:1:24.2:split", "2.8x4f1:1:32.2:split",
    "8.4x1f4:1:30.2:split",
};

static const char *const CHAINED[] = {"8.8x4:1:4.2:chained", "5.6.3x2w2:1:4.2:chained",
                                      "4.2.4x4f2:1:20.4:chained"};

static const char *const INTEGER[] = {"4.4.4x4:1:4.2:split:2q", "6.5x2w2:3:8.2:split:4q",
                                      "4.2x2:1:7.16:split:3q",  "4.4.4x4:1:4.2:split:2p",
                                      "4.4.4x4:1:4.2:split:3p", "2.8x2w2:2:2.16:split:2p",
                                      "4.4x2:1:4.8:split:2w",   "4.4.2x2:1:4.4:split:3w"};
static const char *const CHAINED_INTEGER[] = {"4.4.4x4:1:4.2:chained:4q",
                                              "4.4.4x4:1:4.2:chained:2p"};

/* Either pass with fewer work-items than the other, and with more. */
static const char *const FUSED[] = {"8.8x4:1:4.2:fused", "4.4x2:1:4.4.4:fused",
                                    "4.4.4x4:1:4.2:fused:2p", "4.4.4x4:1:4.2:fused:2q",
                                    "4.8x2f2:1:4.8.4:fused"};

static void try_shape(Rig *rig, const QnShape *shape, QnModulus modulus)
{
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(QnShape));
    g_array_append_vals(shapes, shape, 1);
    g_auto(QnVariants) variants = qn_ring_variants(shapes, &modulus, 2);
    g_autoptr(GError) error = NULL;
    double unit_s = 0;
    qn_variant_trial(rig->stream, &variants, variants.names->pdata[0], TRUE, 0, &unit_s, &error);
    g_assert_no_error(error);
}

static QnModulus largest_mersenne(const QnShape *shape)
{
    return qn_mersenne((qn_shape_max_exponent(shape) - 1) | 1);
}

static void test_shape(const void *name)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    QnShape shape;
    qn_shape_parse(name, &shape, &error);
    g_assert_no_error(error);
    g_assert_true(qn_shape_fits(&shape, QN_PORTABLE_ITEMS, QN_PORTABLE_LOCAL_BYTES));
    const uint32_t n = g_bit_storage(qn_shape_words(&shape)) - 1;
    if (qn_field_is_fermats(shape.field)) {
        /* Negacyclic with one digit a word and with two, nearly full; and cyclic. */
        static const uint32_t bases[QN_FIELDS][2] = {
            [QN_FIELD_TWO_PRIMES] = {80000000, 9000},
            [QN_FIELD_TWO_WIDE_PRIMES] = {240000000, 15500},
            [QN_FIELD_THREE_PRIMES] = {2000000000, 1500000},
            [QN_FIELD_THREE_WIDE_PRIMES] = {2000000000, 3350000}};
        for (uint32_t more = 0; more < 2; more++)
            try_shape(rig, &shape, (QnModulus){0, n + more, bases[shape.field][more], 2});
        try_shape(rig, &shape, (QnModulus){0, 5, 6, 2});
        return;
    }
    const QnModulus mersenne = largest_mersenne(&shape);
    try_shape(rig, &shape, mersenne);
    if (!strstr(name, "8.8x4") && !strstr(name, "3.5x1") && !strstr(name, "w2") &&
        !strstr(name, "x2f2") && !g_test_slow())
        return;
    /* P-1's kernels differ from the others in little, and take as long again to compile. */
    g_autoptr(QnRing) ring = qn_ring_new(rig->stream, &shape, &mersenne, 2, &error);
    g_assert_true(ring && qn_ring_add_slots(ring, 2, NULL) && qn_ring_test_slots(ring, NULL) &&
                  qn_ring_test_scaling(ring, NULL));
}

/* Over several launches, of which the first goes on from another tweak. */
static void try_laps(Rig *rig, const QnShape *shape, QnModulus modulus)
{
    const gboolean scales = !modulus.p;
    const int count = qn_device_info(rig->device)->type == QN_DEVICE_GPU ? 700 : scales ? 34 : 2;
    g_auto(QnInt) x;
    g_auto(QnInt) want;
    g_auto(QnInt) bits;
    g_auto(QnInt) base;
    mpz_inits(x, want, bits, NULL);
    mpz_init_set_ui(base, modulus.base);
    mpz_ui_pow_ui(bits, 7, count);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnRing) ring = qn_ring_new(rig->stream, shape, &modulus, 1, &error);
    g_assert_no_error(error);
    qn_value_sample(&modulus, x, qn_modulus_places(&modulus) - 1, 5);
    mpz_set(want, x);
    for (int i = count + 3; i-- > 0;) {
        qn_value_multiply(&modulus, want, want, i < 3 ? 2 : 0);
        if (scales && i >= 3 && mpz_tstbit(bits, i - 3))
            qn_value_multiply(&modulus, want, base, 0);
    }
    g_assert_true(qn_ring_write(ring, 0, x, NULL) &&
                  qn_ring_square_by_bits(ring, 0, scales ? bits : NULL, count, count, NULL) &&
                  qn_ring_square_less(ring, 0, 2, 3, NULL) && qn_ring_read(ring, 0, x, NULL));
    g_assert_cmpint(mpz_cmp(x, want), ==, 0);
}

static void test_fused(const void *name)
{
    g_autoptr(Rig) rig = rig_new();
    QnDeviceInfo *device = rig->devices->pdata[0];
    if (!qn_device_may_fuse(device) && !strstr(device->platform, "Oclgrind")) {
        g_test_skip("it needs NVIDIA's fences, or Oclgrind");
        return;
    }
    QnShape shape;
    g_assert_true(qn_shape_parse(name, &shape, NULL));
    /* On a device of that size, its groups draw their turns; on one of a single unit, most do not.
     */
    for (device->compute_units = 16; device->compute_units > 0; device->compute_units /= 16) {
        g_assert_true(qn_shape_draws_turns(device, &shape) || device->compute_units == 1);
        try_laps(rig, &shape,
                 qn_field_is_fermats(shape.field) ? (QnModulus){0, 11, 7000, 2}
                                                  : largest_mersenne(&shape));
    }
}

/* The length that the planner gives an exponent, filled to its limit, must keep round-off clear of
 * 0.5 by a margin that covers a whole test: see docs/performance.md. */
static void test_limit(const void *row)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) shapes = qn_shapes_plan(qn_device_info(rig->device), row, &error);
    g_assert_no_error(error);
    const QnShape *shape = &g_array_index(shapes, QnShape, 0);
    const QnModulus modulus = largest_mersenne(shape);
    const uint32_t p = modulus.p;
    try_shape(rig, shape, modulus);

    g_autoptr(QnRing) ring = qn_ring_new(rig->stream, shape, &modulus, 2, &error);
    QnHealth health = {0};
    g_assert_true(ring && qn_ring_self_test(ring, &error) && qn_ring_square(ring, 0, 200, &error) &&
                  qn_ring_health(ring, &health, &error));
    g_test_message("%s at %u: round-off %.3f", qn_shape_name(shape).text, p, health.roundoff);
    g_assert_cmpfloat(health.roundoff, >, 0.15);
    g_assert_cmpfloat(health.roundoff, <, 0.4);
}

/* Two of its stages could each have barriers that span some of NVIDIA's warps. */
static void test_many_warps(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnShape shape;
    g_assert_true(qn_shape_parse("2.4.4.4.4x4:1:8.8.4:split", &shape, NULL));
    if (qn_shape_fits(&shape, qn_device_info(rig->device)->max_items, QN_PORTABLE_LOCAL_BYTES))
        try_shape(rig, &shape, largest_mersenne(&shape));
    else
        g_test_skip("it needs 512 work-items");
}

static void add_shapes(const char *group, const char *const *names, size_t count,
                       GTestDataFunc test)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf("/kernels/%s/%s", group, names[i]);
        g_test_add_data_func(path, names[i], test);
    }
}

int main(int argc, char **argv)
{
    /* On PoCL's threads, whether a waiting group's neighbour is running depends on the host's load.
     */
    g_setenv("POCL_MAX_PTHREAD_COUNT", "1", TRUE);
    g_test_init(&argc, &argv, NULL);
    add_shapes("portable", PORTABLE, G_N_ELEMENTS(PORTABLE), test_shape);
    add_shapes("chained", CHAINED, G_N_ELEMENTS(CHAINED), test_shape);
    add_shapes("portable", INTEGER, G_N_ELEMENTS(INTEGER), test_shape);
    add_shapes("chained", CHAINED_INTEGER, G_N_ELEMENTS(CHAINED_INTEGER), test_shape);
    add_shapes("fused", FUSED, G_N_ELEMENTS(FUSED), test_fused);
    if (g_test_slow())
        g_test_add_func("/kernels/many-warps", test_many_warps);
    static const uint32_t exponents[] = {20000,    80000,    1257787,   3021377,   13466917,
                                         57885161, 82589933, 136279841, 199999991, 332192831};
    static QnShapeRequest requests[2 * G_N_ELEMENTS(exponents)];
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(requests) : 5); i++) {
        requests[i] = (QnShapeRequest){.modulus = qn_mersenne(exponents[i / 2]), .integer = i % 2};
        g_autofree char *path =
            g_strdup_printf("/kernels/limit/%u%s", exponents[i / 2], i % 2 ? "-integer" : "");
        g_test_add_data_func(path, &requests[i], test_limit);
    }
    return g_test_run();
}

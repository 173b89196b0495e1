#include "stress/trials.h"

#include <inttypes.h>

#include "residue/gerbicz.h"
#include "stress/arithmetic.h"

enum {
    GPU_LAPS = 256,
    CPU_LAPS = 32,
    MOST_GROUPS = 1 << 20,
    SHARE_OF_A_RING = 8, /* A ring takes at most one part in 8 of the memory. */
    BLOCK = 50,
};

static const QnRuntime *runtime_of(const QnTrial *trial)
{
    return qn_device_runtime(qn_stream_device(trial->stream));
}

static const QnDeviceInfo *device_of(const QnTrial *trial)
{
    return qn_device_info(qn_stream_device(trial->stream));
}

/* Memory */

static gboolean flip_if_asked(QnTrial *trial, GError **error)
{
    if (!trial->damaged)
        return TRUE;
    const uint64_t words = qn_arena_bytes(trial->arena) / sizeof(uint32_t);
    const uint64_t address = sizeof(uint32_t) * (uint64_t)(g_random_double() * (double)words);
    const unsigned bit = (unsigned)g_random_int_range(0, 32);
    trial->damaged = FALSE;
    qn_log(runtime_of(trial), QN_LOG_WARNING, "injected fault: flipping bit %u at 0x%010" PRIx64,
           bit, address);
    return qn_arena_flip(trial->arena, address, bit, error);
}

/* Each odd step has the seed of the one before, inverted. */
static uint32_t seed_of(QnPattern pattern, unsigned round, unsigned step)
{
    static const uint32_t solids[] = {0,          0x55555555, 0x33333333,
                                      0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF};
    const unsigned turn = 7 * round + step / 2;
    const uint32_t seeds[] = {[QN_PATTERN_ADDRESS] = 0,
                              [QN_PATTERN_SOLID] = solids[turn % G_N_ELEMENTS(solids)],
                              [QN_PATTERN_WALKING] = 1U << turn % 32,
                              [QN_PATTERN_RANDOM] = (turn + 1) * 0x6C8E9CF5U};
    return step % 2 ? ~seeds[pattern] : seeds[pattern];
}

static gboolean sweep(QnTrial *trial, QnSweep how, GError **error)
{
    trial->work += (double)qn_arena_bytes(trial->arena) * (how.checks && how.writes ? 2 : 1);
    return qn_arena_sweep(trial->arena, &how, error);
}

/* Moving inversions: a sweep reads each word and writes the next pattern there, up and down in
 * turn. The random pattern is written, and then read all over the place. */
static gboolean test_pattern(QnTrial *trial, int variant, GError **error)
{
    const QnPattern pattern = (QnPattern)variant;
    const gboolean scatters = pattern == QN_PATTERN_RANDOM;
    if (!qn_arena_grow(trial->arena, qn_stream_room_bytes(trial->stream) - QN_STRESS_OWN_BYTES / 2,
                       error))
        return FALSE;
    QnSweep how = {
        .pattern = pattern, .writes = TRUE, .new_seed = seed_of(pattern, trial->round, 0)};
    if (!qn_arena_sweep(trial->arena, &how, error) || !flip_if_asked(trial, error) ||
        !qn_stream_finish(trial->stream, error))
        return FALSE;
    const double start_s = qn_now_s();
    for (unsigned step = 1; how.writes; step++) {
        how = (QnSweep){.pattern = pattern,
                        .direction = scatters   ? QN_SCATTERED
                                     : step % 2 ? QN_UPWARD
                                                : QN_DOWNWARD,
                        .checks = TRUE,
                        .writes = trial->goes_on(trial) || step == 1,
                        .old_seed = how.new_seed,
                        .new_seed = seed_of(pattern, trial->round, step)};
        QnSweep reading = how;
        QnSweep writing = how;
        reading.writes = writing.checks = FALSE;
        writing.direction = QN_UPWARD;
        if (scatters
                ? !sweep(trial, reading, error) || (how.writes && !sweep(trial, writing, error))
                : !sweep(trial, how, error))
            return FALSE;
    }
    const gboolean ok = qn_score_take(trial->score, &trial->found, error);
    trial->seconds = qn_now_s() - start_s;
    return ok &&
           (!scatters ||
            qn_arena_sweep(trial->arena,
                           &(QnSweep){pattern, QN_UPWARD, FALSE, TRUE, 0, trial->round}, error));
}

/* What the random test has left has since lain beside the hottest work. */
static gboolean test_retention(QnTrial *trial, int variant, GError **error)
{
    (void)variant;
    const QnSweep how = {QN_PATTERN_RANDOM, QN_UPWARD, TRUE, FALSE, trial->round, 0};
    return flip_if_asked(trial, error) && qn_arena_sweep(trial->arena, &how, error) &&
           qn_score_take(trial->score, &trial->found, error);
}

/* Arithmetic */

static void announce_damage(const QnTrial *trial)
{
    qn_log(runtime_of(trial), QN_LOG_WARNING, "injected fault: flipping a bit of the work");
}

/* Doubles a launch until it takes a good part of a slice. The first may include compiling. */
static gboolean size_launch(const QnTrial *trial, QnChains *chains, uint32_t *groups,
                            GError **error)
{
    *groups = MAX(device_of(trial)->compute_units, 1);
    for (gboolean first = TRUE; *groups < MOST_GROUPS; first = FALSE) {
        const double start_s = qn_now_s();
        if (!qn_chains_launch(chains, *groups, &(double){0}, error) ||
            !qn_stream_finish(trial->stream, error))
            return FALSE;
        if (!first && qn_now_s() - start_s > qn_stream_slice_s(trial->stream) / 8)
            break;
        *groups *= first ? 1 : 2;
    }
    return TRUE;
}

static gboolean test_arithmetic(QnTrial *trial, int variant, GError **error)
{
    const uint32_t laps = device_of(trial)->type == QN_DEVICE_GPU ? GPU_LAPS : CPU_LAPS;
    g_autoptr(QnChains) chains =
        qn_chains_new(trial->stream, trial->score, (QnChainKind)variant, laps, trial->round, error);
    uint32_t groups = 0;
    if (!chains || !size_launch(trial, chains, &groups, error))
        return FALSE;
    if (trial->damaged)
        announce_damage(trial);
    if (trial->damaged && !qn_chains_damage(chains, error))
        return FALSE;
    const double start_s = qn_now_s();
    do {
        if (!qn_chains_launch(chains, groups, &trial->work, error))
            return FALSE;
    } while (trial->goes_on(trial));
    const gboolean ok = qn_score_take(trial->score, &trial->found, error);
    trial->seconds = qn_now_s() - start_s;
    return ok;
}

/* Transforms */

/* Opens the ring of the largest listed exponent that leaves the arena most of its memory. */
static QnRing *open_ring(QnTrial *trial, gboolean integer, GError **error)
{
    static const uint32_t exponents[] = {136279841, 57885161, 13466917, 1257787, 19937};
    const uint32_t *last = exponents + G_N_ELEMENTS(exponents) - 1;
    const uint64_t room = qn_stream_peak_bytes(trial->stream) / SHARE_OF_A_RING;
    for (const uint32_t *p = device_of(trial)->type == QN_DEVICE_GPU ? exponents : last;; p++) {
        const QnModulus modulus = qn_mersenne(*p);
        QnShape shape;
        if (!qn_plain_shape(device_of(trial), &modulus, integer, &shape, error))
            return NULL;
        const uint64_t bytes = qn_ring_bytes(&shape, QN_GERBICZ_REGISTERS);
        if (bytes > room && p < last)
            continue;
        qn_arena_make_room(trial->arena, bytes + bytes / 8);
        g_snprintf(trial->detail, sizeof trial->detail, "2^%u - 1 on %s", *p,
                   qn_shape_name(&shape).text);
        return qn_ring_new(trial->stream, &shape, &modulus, QN_GERBICZ_REGISTERS, error);
    }
}

static gboolean test_transform(QnTrial *trial, int integer, GError **error)
{
    g_autoptr(QnRing) ring = open_ring(trial, integer, error);
    if (!ring || !qn_ring_self_test(ring, error))
        return FALSE;
    const QnModulus *modulus = &qn_ring_layout(ring)->modulus;
    g_auto(QnInt) start;
    mpz_init(start);
    qn_value_sample(modulus, start, qn_modulus_places(modulus), trial->round + 1);
    g_autoptr(QnGerbicz) chain = qn_gerbicz_new(ring, start, error);
    if (!chain || !qn_stream_finish(trial->stream, error))
        return FALSE;
    const double start_s = qn_now_s();
    do {
        if (!qn_gerbicz_square(chain, BLOCK, BLOCK, error))
            return FALSE;
        trial->work += BLOCK;
    } while (trial->goes_on(trial));
    if (!qn_stream_finish(trial->stream, error))
        return FALSE;
    trial->seconds = qn_now_s() - start_s;
    if (trial->damaged)
        announce_damage(trial);
    QnHealth health;
    return (!trial->damaged || qn_ring_flip_register(ring, 0, error)) &&
           qn_gerbicz_check(chain, &health, error);
}

const QnStressTest qn_stress_tests[QN_STRESS_TESTS] = {
    {"address", "GB/s", 1e9, TRUE, FALSE, test_pattern, QN_PATTERN_ADDRESS},
    {"inversions", "GB/s", 1e9, TRUE, FALSE, test_pattern, QN_PATTERN_SOLID},
    {"walking", "GB/s", 1e9, TRUE, FALSE, test_pattern, QN_PATTERN_WALKING},
    {"random", "GB/s", 1e9, TRUE, FALSE, test_pattern, QN_PATTERN_RANDOM},
    {"fp32", "GFLOP/s", 1e9, FALSE, FALSE, test_arithmetic, QN_CHAINS_FP32},
    {"fp64", "GFLOP/s", 1e9, FALSE, TRUE, test_arithmetic, QN_CHAINS_FP64},
    {"integer", "GOP/s", 1e9, FALSE, FALSE, test_arithmetic, QN_CHAINS_INTEGER},
    {"fft", "it/s", 1, FALSE, TRUE, test_transform, FALSE},
    {"ntt", "it/s", 1, FALSE, FALSE, test_transform, TRUE},
    {"retention", NULL, 1, TRUE, FALSE, test_retention, 0},
};

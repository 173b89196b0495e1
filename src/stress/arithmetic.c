#include "stress/arithmetic.h"

#include <math.h>

extern const QnSource qn_cl_stress_arithmetic;

enum {
    ITEMS = 256,
    /* As the kernel has them. */
    LANES = 64,
    CHAINS = 8,
    STEPS_A_LAP = 8,
    OPERATIONS_A_STEP = 4,
};

struct QnChains {
    QnStream *stream;
    QnScoreKeeper *score;
    QnKernel *kernel;
    QnBuffer *starts, *ends;
    uint32_t laps;
};

void qn_chains_free(QnChains *chains)
{
    if (!chains)
        return;
    qn_buffer_free(chains->starts);
    qn_buffer_free(chains->ends);
    qn_kernel_free(chains->kernel);
    g_free(chains);
}

/* Each of these three appends a chain's start, and gives the bits of its end. */

static void run_floats(GRand *random, uint32_t steps, GByteArray *starts, uint32_t end[2])
{
    float v[3];
    for (int i = 0; i < 3; i++)
        v[i] = (float)g_rand_double_range(random, 0.5, 1);
    g_byte_array_append(starts, (const guint8 *)v, sizeof v);
    for (uint32_t step = 0; step < steps; step++) {
        v[0] = fmaf(v[2], v[1], v[0]);
        v[1] = fmaf(-v[2], v[0], v[1]);
    }
    memcpy(end, v, 2 * sizeof *end);
}

static void run_doubles(GRand *random, uint32_t steps, GByteArray *starts, uint32_t end[2])
{
    double v[3];
    for (int i = 0; i < 3; i++)
        v[i] = g_rand_double_range(random, 0.5, 1);
    g_byte_array_append(starts, (const guint8 *)v, sizeof v);
    for (uint32_t step = 0; step < steps; step++) {
        v[0] = fma(v[2], v[1], v[0]);
        v[1] = fma(-v[2], v[0], v[1]);
    }
    uint32_t halves[4];
    memcpy(halves, v, sizeof halves);
    end[0] = halves[0] ^ halves[1];
    end[1] = halves[2] ^ halves[3];
}

static void run_integers(GRand *random, uint32_t steps, GByteArray *starts, uint32_t end[2])
{
    uint32_t v[3];
    for (int i = 0; i < 3; i++)
        v[i] = g_rand_int(random) | 0x80000001;
    g_byte_array_append(starts, (const guint8 *)v, sizeof v);
    for (uint32_t step = 0; step < steps; step++) {
        v[0] += (uint32_t)((uint64_t)v[1] * v[2] >> 32);
        v[1] = v[1] * v[2] + v[0];
    }
    memcpy(end, v, 2 * sizeof *end);
}

QnChains *qn_chains_new(QnStream *stream, QnScoreKeeper *score, QnChainKind kind, uint32_t laps,
                        uint32_t seed, GError **error)
{
    static void (*const run[])(GRand *, uint32_t, GByteArray *,
                               uint32_t[2]) = {run_floats, run_doubles, run_integers};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GByteArray *numbers = g_byte_array_new();
    uint32_t digests[LANES] = {0};
    for (unsigned i = 0; i < LANES * CHAINS; i++) {
        uint32_t end[2];
        run[kind](random, laps * STEPS_A_LAP, numbers, end);
        digests[i / CHAINS] = (digests[i / CHAINS] * 0x9E3779B1U + end[0]) * 0x9E3779B1U + end[1];
    }
    g_autoptr(GBytes) starts = g_byte_array_free_to_bytes(numbers);
    g_autoptr(GBytes) ends = g_bytes_new(digests, sizeof digests);
    g_autofree char *options = g_strdup_printf("-DKIND=%d", kind);
    const QnProgram program = {
        (const QnSource *const[]){&qn_cl_stress_score, &qn_cl_stress_arithmetic, NULL}, options, 0};
    g_autoptr(QnChains) chains = g_new(QnChains, 1);
    *chains = (QnChains){.stream = stream, .score = score, .laps = laps};
    if (!(chains->kernel =
              qn_kernel_new(qn_stream_device(stream), &program, "chains", ITEMS, error)) ||
        !(chains->starts = qn_buffer_new_from(stream, starts, error)) ||
        !(chains->ends = qn_buffer_new_from(stream, ends, error)))
        return NULL;
    return g_steal_pointer(&chains);
}

gboolean qn_chains_launch(QnChains *chains, uint32_t groups, double *operations, GError **error)
{
    const QnArg args[] = {QN_BUFFER(chains->starts), QN_BUFFER(chains->ends),
                          QN_BUFFER(chains->score->buffer), QN_NUMBER(chains->laps)};
    chains->score->groups += groups;
    *operations += (double)groups * ITEMS * CHAINS * STEPS_A_LAP * OPERATIONS_A_STEP * chains->laps;
    return qn_stream_launch(chains->stream, chains->kernel, groups, args, G_N_ELEMENTS(args),
                            error);
}

/* Bit 8 of the first x is far down in a real's fraction. */
gboolean qn_chains_damage(QnChains *chains, GError **error)
{
    return qn_buffer_flip_bit(chains->starts, 0, 8, error);
}

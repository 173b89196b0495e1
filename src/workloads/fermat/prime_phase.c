/* prime_phase.c: a proof of primality by Brillhart, Lehmer and Selfridge. E + 1 is prime if each
 * prime p of b has a base a with a^E = 1 and a^(E/p) not 1. The phase tries one base, and repeats
 * until the answer is known. Its input has the base, the primes that are done, and the result's
 * lines so far. */
#include "base/error.h"
#include "workloads/fermat/fermat.h"

enum {
    MAX_PRIMES = 9, /* The most distinct primes that a b below 2^32 has. */
    MAX_BASE = 255,
    VALUE = 1, /* The first register is the chain's own. */
    /* A bit of the findings. Each lower bit stands for a prime p whose a^(E/p) is not 1. */
    IS_COMPOSITE = 1 << MAX_PRIMES,
};

typedef struct {
    unsigned count;
    uint32_t primes[MAX_PRIMES];
    uint32_t product;
} Radical;

typedef struct {
    QnPower power;
    uint32_t findings;
} Trial;

static Radical radical_of(uint32_t b)
{
    Radical radical = {.product = 1};
    for (uint32_t prime = 2; b > 1; prime = prime * prime > b ? b : prime + 1) {
        if (b % prime)
            continue;
        radical.primes[radical.count++] = prime;
        radical.product *= prime;
        while (b % prime == 0)
            b /= prime;
    }
    return radical;
}

/* If the number is prime, a base with the Jacobi symbol -1 settles the prime 2. */
static uint32_t first_base(const QnModulus *number)
{
    g_auto(QnInt) base;
    g_auto(QnInt) rest;
    mpz_inits(base, rest, NULL);
    for (uint32_t a = 3; a <= MAX_BASE; a += 2) {
        mpz_set_ui(base, a);
        mpz_set_ui(rest, number->b);
        mpz_powm_ui(rest, rest, qn_modulus_places(number), base);
        mpz_add_ui(rest, rest, 1);
        if (mpz_jacobi(rest, base) == -1)
            return a;
    }
    return 3;
}

static uint32_t base_of(const QnPhaseContext *ctx, const QnGfnState *input)
{
    return qn_gfn_state_get(input, "base") ? (uint32_t)qn_gfn_state_get(input, "base")
                                           : first_base(qn_gfn_number(ctx));
}

/* After the first base come the other numbers from 2 up, except squares. */
static uint32_t next_base(const QnModulus *number, uint32_t base)
{
    uint32_t next = base == first_base(number) ? 2 : base + 1;
    while (next == first_base(number) || mpz_perfect_square_p(QN_MPZ_U64(next)))
        next++;
    return next;
}

/* The exponent is E over the radical; it is shorter than E, and starts with zeros. */
static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    g_auto(QnGfnState) input = {0};
    if (!qn_gfn_state_read(ctx, ctx->input, 0, &input, error))
        return FALSE;
    if (qn_gfn_state_get(&input, "base") > MAX_BASE)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's base is above %d", MAX_BASE);
    qn_engine_set_base(ctx, base_of(ctx, &input));
    out->units = qn_gfn_bits(qn_gfn_number(ctx));
    return qn_engine_plan(ctx, 12, out, error);
}

static void *open_trial(QnPhaseContext *ctx, GError **error)
{
    return qn_power_open(ctx, sizeof(Trial), error);
}

static gboolean load(void *state, GBytes *saved, uint64_t done, GError **error)
{
    QnPower *power = state;
    const QnModulus *number = &power->engine.modulus;
    qn_gfn_exponent(number, power->exponent);
    mpz_divexact_ui(power->exponent, power->exponent, radical_of(number->b).product);
    return qn_power_load(power, NULL, qn_gfn_bits(number), saved, done, error);
}

/* Each a^(E/p) is raised on to a^E from the host's copy. The check is that all results agree. */
static gboolean examine(Trial *trial, GError **error)
{
    QnEngine *engine = &trial->power.engine;
    const Radical radical = radical_of(engine->modulus.b);
    g_autoptr(GBytes) first = NULL;
    for (unsigned i = 0; i < radical.count; i++) {
        if (!qn_engine_put(engine, VALUE, g_bytes_get_data(trial->power.residue, NULL), error) ||
            !qn_ring_raise(engine->ring, VALUE, radical.product / radical.primes[i], error))
            return FALSE;
        g_autoptr(GBytes) part = qn_engine_get(engine, VALUE, error);
        g_autoptr(GBytes) whole =
            part && qn_engine_put(engine, VALUE, g_bytes_get_data(part, NULL), error) &&
                    qn_ring_raise(engine->ring, VALUE, radical.primes[i], error)
                ? qn_engine_get(engine, VALUE, error)
                : NULL;
        if (!whole)
            return FALSE;
        first = first ? first : g_bytes_ref(whole);
        if (!g_bytes_equal(whole, first) ||
            !qn_gfn_is_sound(&engine->modulus, g_bytes_get_data(whole, NULL)))
            return qn_fail(error, QN_ERROR_CHECK, "the last powers came out in two ways");
        trial->findings |=
            (qn_gfn_is_one(&engine->modulus, g_bytes_get_data(part, NULL)) ? 0 : 1U << i) |
            (qn_gfn_is_one(&engine->modulus, g_bytes_get_data(whole, NULL)) ? 0 : IS_COMPOSITE);
    }
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Trial *trial = state;
    return qn_power_check(state, checked, error) &&
           (trial->power.done < trial->power.units || examine(trial, error));
}

static GBytes *save(void *state)
{
    const Trial *trial = state;
    if (trial->power.done < trial->power.units)
        return qn_power_save(state);
    g_auto(QnGfnState) end = {0};
    qn_gfn_state_set(&end, "findings", trial->findings);
    qn_gfn_state_set(&end, "stamp", qn_engine_stamp(&trial->power.engine));
    return qn_gfn_state_seal(&end);
}

/* The last state holds no residue. */
static GBytes *witness(void *state, uint64_t done)
{
    return done < ((const Trial *)state)->power.units ? qn_engine_witness(state, done) : NULL;
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done;
    const QnModulus *number = qn_gfn_number(ctx);
    g_auto(QnGfnState) input = {0};
    g_auto(QnGfnState) end = {0};
    if (!qn_gfn_state_read(ctx, ctx->input, 0, &input, error) ||
        !qn_gfn_state_read(ctx, saved, 0, &end, error))
        return FALSE;
    const Radical radical = radical_of(number->b);
    const uint32_t base = base_of(ctx, &input);
    const uint64_t fresh = qn_gfn_state_get(&end, "findings") & ~qn_gfn_state_get(&input, "done");
    const uint64_t settled = qn_gfn_state_get(&input, "done") | fresh;
    const gboolean composite = (fresh & IS_COMPOSITE) != 0;
    g_autoptr(GString) lines = g_string_new(qn_json_get_text(input.facts, "lines"));
    for (unsigned i = 0; i < (composite ? 1 : radical.count); i++) {
        if (fresh >> i & 1)
            g_string_append_printf(lines, "%u^{(N - 1)/%u} != 1.\n", base, radical.primes[i]);
    }
    g_string_append_printf(lines, "%u^{N - 1} %s 1.\n", base, composite ? "!=" : "=");
    if (composite || settled == (1U << radical.count) - 1) {
        const char *verdict = composite ? "composite" : "prime";
        qn_gfn_report(ctx, verdict, "", qn_json_pack("{ss}", "verdict", verdict),
                      (uint32_t)qn_gfn_state_get(&end, "stamp"), outcome);
        g_string_append(lines, outcome->record);
        g_free(outcome->record);
        outcome->record = g_strdup(lines->str);
        return TRUE;
    }
    if (next_base(number, base) > MAX_BASE)
        return qn_fail(error, QN_ERROR_UNSUPPORTED, "no base up to %d settles whether it is prime",
                       MAX_BASE);
    g_auto(QnGfnState) next = {.facts = qn_json_pack("{si si ss}", "base", next_base(number, base),
                                                     "done", (int)settled, "lines", lines->str)};
    *outcome = (QnOutcome){.next = &qn_gfn_prime_phase, .output = qn_gfn_state_seal(&next)};
    return TRUE;
}

const QnPhase qn_gfn_prime_phase = {
    .name = "prime",
    .unit = "iteration",
    .plan = plan,
    .open = open_trial,
    .load = load,
    .step = qn_power_step,
    .slack = qn_engine_slack,
    .check = check,
    .save = save,
    .witness = witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = qn_power_close,
    .finish = finish,
};

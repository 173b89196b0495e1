#include "workloads/fermat/compat/genefer.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"

static const char LOOKED[] = "genefer_looked"; /* In the phase's notes. */

/* The numbers of 32 bits that a file starts with. */
enum {
    VERSION_AT,
    WORK_AT,     /* 0 for a test. */
    NEXT_BIT_AT, /* -1 once all bits are done. Then comes the time so far, as a double. */
    KIND_AT = 5,
    HEADER_WORDS,
};

enum {
    ON_GPU = -1,
    ON_CPU = 1,
    KIND_TWO_PRIMES = 6,
    KIND_THREE_PRIMES = 7,
    RESIDUE = 0, /* The registers. Up to n = 17, a proof's residues fill all from the fourth on. */
    PRODUCT = 1,
    FIRST_POINT = 3,
    POINTS = 1 << QN_GFN_DEPTH,
    MAX_FILE_BYTES = 256 << 20,
};

/* A register holds small signed digits, so the first two remainders agree only in the right layout.
 * Until 2025 these two were interleaved, and the third remainders came after all registers. */
typedef struct QnGfnLayout {
    uint32_t primes[2];
    gboolean is_interleaved;
} Layout;

static const Layout LAYOUTS[] = {
    {{(127U << 24) + 1, (63U << 25) + 1}, FALSE},
    {{(125U << 25) + 1, (243U << 24) + 1}, FALSE},
    {{(125U << 25) + 1, (243U << 24) + 1}, TRUE},
};

static int64_t digit_of(const QnGfnContext *context, unsigned reg, size_t place, unsigned prime)
{
    const size_t places = qn_modulus_places(&context->number);
    const size_t word = context->layout->is_interleaved
                            ? 2 * (reg * places + place) + prime
                            : ((size_t)reg * context->primes + prime) * places + place;
    const int64_t rest = qn_gfn_number_at(context->file, 4 * (HEADER_WORDS + word));
    const int64_t modulus = context->layout->primes[prime];
    return rest < modulus / 2 ? rest : rest - modulus;
}

static gboolean layout_fits(const QnGfnContext *context)
{
    for (size_t place = 0; place < qn_modulus_places(&context->number); place++) {
        for (unsigned reg = RESIDUE; reg <= PRODUCT; reg++) {
            if (digit_of(context, reg, place, 0) != digit_of(context, reg, place, 1))
                return FALSE;
        }
    }
    return TRUE;
}

static void read_register(const QnGfnContext *context, unsigned reg, mpz_t value)
{
    const size_t places = qn_modulus_places(&context->number);
    g_autofree int64_t *digits = g_new(int64_t, places);
    for (size_t place = 0; place < places; place++)
        digits[place] = digit_of(context, reg, place, 0);
    qn_value_from_digits(&context->number, value, digits);
}

gboolean qn_gfn_context_parse(GBytes *file, const QnModulus *number, QnGfnContext *context,
                              GError **error)
{
    const size_t size = g_bytes_get_size(file);
    int32_t header[HEADER_WORDS];
    if (size < sizeof header + 4 || !qn_gfn_has_trailer(file))
        return qn_fail(error, QN_ERROR_DAMAGED, "its checksum is wrong");
    memcpy(header, g_bytes_get_data(file, NULL), sizeof header);
    if (header[VERSION_AT] == ON_CPU)
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "it is of genefer's CPU build, which alone can read it");
    if (header[VERSION_AT] != ON_GPU || header[WORK_AT] != 0 ||
        (header[KIND_AT] != KIND_TWO_PRIMES && header[KIND_AT] != KIND_THREE_PRIMES))
        return qn_fail(error, QN_ERROR_DAMAGED,
                       "it is not of a test, or is of an unknown version of genefer");
    const unsigned primes = header[KIND_AT] == KIND_TWO_PRIMES ? 2 : 3;
    const size_t data_bytes = size - sizeof header - 4;
    const size_t register_bytes = primes * qn_value_size(number);
    *context = (QnGfnContext){.file = file,
                              .number = *number,
                              .bits_left = (uint64_t)((int64_t)header[NEXT_BIT_AT] + 1),
                              .registers = (unsigned)(data_bytes / register_bytes),
                              .primes = primes};
    const gboolean has_shape = data_bytes % register_bytes == 0 && context->registers > PRODUCT &&
                               context->bits_left <= qn_gfn_bits(number);
    for (size_t i = 0; has_shape && i < G_N_ELEMENTS(LAYOUTS); i++) {
        context->layout = &LAYOUTS[i];
        if (layout_fits(context))
            return TRUE;
    }
    return qn_fail(error, QN_ERROR_DAMAGED, "it is not of this number");
}

/* genefer has one chain for the whole test, from 1, and its blocks end at multiples of their length
 * before the exponent's end. It has already multiplied by a residue at which a block starts. */
static QnBlocks blocks_of(const QnGfnContext *context)
{
    const uint64_t bits = qn_gfn_bits(&context->number);
    const uint64_t block = (bits - 1) / (UINT64_C(2) << (g_bit_storage(bits) - 1) / 2) + 1;
    const uint64_t left = context->bits_left;
    const uint64_t blocks_left = left ? (left - 1) / block : 0;
    return (QnBlocks){block, (bits - 1) / block + 1 - blocks_left, left - blocks_left * block};
}

static GBytes *checked_residue(QnPower *power, const QnGfnContext *context, GError **error)
{
    QnEngine *engine = &power->engine;
    g_auto(QnInt) x;
    g_auto(QnInt) product;
    g_auto(QnInt) one;
    mpz_inits(x, product, NULL);
    mpz_init_set_ui(one, 1);
    read_register(context, RESIDUE, x);
    read_register(context, PRODUCT, product);
    if (!qn_engine_start(engine, x, error))
        return NULL;
    qn_gerbicz_follow(engine->chain, power->exponent, context->bits_left);
    return qn_engine_confirm(engine, x, &(QnWitness){blocks_of(context), one, product}, error)
               ? qn_value_bytes(&engine->modulus, x)
               : NULL;
}

static GBytes *read_point(const QnPhaseContext *ctx, const QnGfnContext *context, unsigned index,
                          GError **error)
{
    if (context->registers >= FIRST_POINT + POINTS) {
        g_auto(QnInt) point;
        mpz_init(point);
        read_register(context, FIRST_POINT + index, point);
        return qn_value_bytes(&context->number, point);
    }
    g_autofree char *ending = g_strdup_printf("_%u.ckpt", index);
    g_autofree char *path = qn_gfn_path(ctx->rt, qn_gfn_params(ctx), ending);
    g_autoptr(GBytes) file = qn_file_read(path, 2 * qn_value_size(&context->number), NULL);
    GBytes *point = file ? qn_gfn_point_decode(file, &context->number) : NULL;
    if (!point)
        qn_error_set(error, QN_ERROR_DAMAGED, "the proof needs %s, which is missing or damaged",
                     path);
    return point;
}

/* The points are checked only when the proof is verified. */
static gboolean take_points(QnPhaseContext *ctx, const QnGfnContext *context, GError **error)
{
    const uint64_t span = qn_gfn_span(&context->number, QN_GFN_DEPTH);
    for (unsigned index = 1; index * span < qn_gfn_bits(&context->number); index++) {
        if (index * span < context->bits_left)
            continue;
        g_autoptr(GBytes) point = read_point(ctx, context, index, error);
        if (!point || !qn_gfn_point_write(ctx, index, point, error) || !qn_pause(ctx->rt, 0, error))
            return FALSE;
    }
    return TRUE;
}

/* Leaves *saved NULL if the file is of no use. */
static gboolean take_file(QnPower *power, const char *path, uint64_t last, uint64_t *done,
                          GBytes **saved, GError **error)
{
    QnPhaseContext *ctx = power->engine.ctx;
    const QnModulus *number = qn_gfn_number(ctx);
    g_autoptr(GBytes) file = qn_file_read(path, MAX_FILE_BYTES, error);
    QnGfnContext context;
    if (!file || !qn_gfn_context_parse(file, number, &context, error))
        return FALSE;
    const uint64_t reached = qn_gfn_bits(number) - context.bits_left;
    if (reached <= *done || reached > last)
        return TRUE;
    g_autoptr(GBytes) residue = checked_residue(power, &context, error);
    if (!residue ||
        (qn_gfn_params(ctx)->mode == QN_GFN_TEST_AND_PROVE && !take_points(ctx, &context, error)))
        return FALSE;
    *saved = qn_state_join(qn_engine_stamp(&power->engine), &residue, 1);
    *done = reached;
    qn_log(ctx->rt, QN_LOG_INFO, "%s: taking over from %s, which has passed the check",
           ctx->job->id, path);
    return TRUE;
}

gboolean qn_gfn_take_over(QnPower *power, uint64_t last, uint64_t *done, GBytes **saved,
                          GError **error)
{
    static const char *const endings[] = {".ctx", ".ctx.old"};
    QnPhaseContext *ctx = power->engine.ctx;
    for (size_t i = 0; i < G_N_ELEMENTS(endings) && !*saved && !json_object_get(ctx->notes, LOOKED);
         i++) {
        g_autofree char *path = qn_gfn_path(ctx->rt, qn_gfn_params(ctx), endings[i]);
        g_autoptr(GError) failure = NULL;
        if (take_file(power, path, last, done, saved, &failure) ||
            qn_error_is(failure, QN_ERROR_MISSING))
            continue;
        if (!qn_error_is(failure, QN_ERROR_DAMAGED) && !qn_error_is(failure, QN_ERROR_INPUT))
            return qn_fail_with(error, &failure);
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: not taking over %s: %s", ctx->job->id, path,
               failure->message);
    }
    json_object_set_new(ctx->notes, LOOKED, json_true());
    return TRUE;
}

gboolean qn_gfn_report_in_old_form(const QnPhaseContext *ctx, const void *residue,
                                   QnOutcome *outcome, GError **error)
{
    const QnModulus *number = qn_gfn_number(ctx);
    const uint32_t places = qn_modulus_places(number);
    g_autofree char *spent = qn_gfn_time_spent(ctx);
    g_autofree char *verdict =
        qn_gfn_is_one(number, residue)
            ? g_strdup("a probable prime.")
            : g_strdup_printf("composite. (RES=%016" PRIx64 ")", qn_gfn_old64(number, residue));
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *clock = g_date_time_format(now, "%T");
    g_autofree char *line =
        g_strdup_printf("%u^%u+1 is %s (%.0f digits) (err = 0.0000) (time = %s) %s", number->b,
                        places, verdict, floor(places * log10(number->b)) + 1, spent, clock);
    g_autofree char *path = qn_folder_file(ctx->folder, "out");
    g_free(outcome->summary);
    outcome->summary = g_strdup_printf("%u^%u+1 is complete, time = %s.", number->b, places, spent);
    return qn_file_append_once(ctx->rt, path, line, &(QnFileMark){0}, error);
}

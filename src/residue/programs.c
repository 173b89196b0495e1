#include "residue/programs.h"

#include "residue/footprint.h"
#include "residue/primes.h"

/* Made from kernels/NAME.cl by cmake/embed.cmake. */
extern const QnSource qn_cl_groups, qn_cl_field_fp64, qn_cl_exact_steps, qn_cl_prime_fitted,
    qn_cl_field_fitted, qn_cl_field_primes, qn_cl_tile, qn_cl_guard, qn_cl_stored_integer,
    qn_cl_carry_mersenne, qn_cl_carry_fitted, qn_cl_carry_fermat, qn_cl_columns,
    qn_cl_columns_chained, qn_cl_products_paired, qn_cl_products_single, qn_cl_rows,
    qn_cl_rows_kept, qn_cl_second_tile, qn_cl_fused, qn_cl_middle, qn_cl_words_mersenne,
    qn_cl_words_integer, qn_cl_carries_held, qn_cl_carries_local, qn_cl_streaming;

typedef enum {
    COLUMNS,
    CHAINED,
    ROWS,
    KEPT,
    FUSED,
    MIDDLE,
    WORDS,
} Kind;

static const struct {
    const char *kernel;
    Kind kind;
} PASSES[QN_PASSES] = {
    [QN_PASS_COLUMNS_IN] = {"columns_in", COLUMNS},
    [QN_PASS_COLUMNS_OUT] = {"columns_out", COLUMNS},
    [QN_PASS_COLUMNS_CHAINED] = {"columns_chained", CHAINED},
    [QN_PASS_ROWS_SQUARE] = {"rows_square", ROWS},
    [QN_PASS_ROWS_MULTIPLY] = {"rows_multiply", ROWS},
    [QN_PASS_ROWS_KEEP] = {"rows_keep", ROWS},
    [QN_PASS_LAPS] = {"laps", FUSED},
    [QN_PASS_MIDDLE_FORWARD] = {"middle_forward", MIDDLE},
    [QN_PASS_MIDDLE_INVERSE] = {"middle_inverse", MIDDLE},
    [QN_PASS_IMPORT] = {"words_import", WORDS},
    [QN_PASS_EXPORT] = {"words_export", WORDS},
    [QN_PASS_TRIPLED_OUT] = {"columns_out", COLUMNS},
    [QN_PASS_TRIPLED_CHAINED] = {"columns_chained", CHAINED},
    [QN_PASS_ROWS_DIFFERENCE] = {"rows_difference", KEPT},
    [QN_PASS_ROWS_PRODUCT] = {"rows_product", KEPT},
};

/* Meant as a fraction of a second either way: a CPU polls its own cache, a GPU its memory. */
enum {
    GPU_POLLS = 1 << 18,
    CPU_POLLS = 1 << 26,
};

static void add(GPtrArray *sources, gboolean wanted, const QnSource *source)
{
    if (wanted)
        g_ptr_array_add(sources, (void *)source);
}

/* The QnSource of a program, in order, and then NULL. */
static GPtrArray *sources_of(Kind kind, QnField field, gboolean folded)
{
    const gboolean real = field == QN_FIELD_FP64;
    const gboolean fermat = qn_field_is_fermats(field);
    const gboolean fitted = qn_field_is_fitted(field);
    const gboolean carries = kind == COLUMNS || kind == CHAINED || kind == FUSED;
    const gboolean multiplies = kind == ROWS || kind == KEPT || kind == FUSED;
    GPtrArray *sources = g_ptr_array_new();
    add(sources, kind != WORDS, &qn_cl_groups);
    add(sources, kind != WORDS, &qn_cl_streaming);
    add(sources, kind != WORDS && real, &qn_cl_field_fp64);
    add(sources, kind != WORDS && !real, &qn_cl_exact_steps);
    add(sources, kind != WORDS && fitted, &qn_cl_prime_fitted);
    add(sources, kind != WORDS && fitted, &qn_cl_field_fitted);
    add(sources, kind != WORDS && fermat, &qn_cl_field_primes);
    add(sources, carries || multiplies, &qn_cl_tile);
    add(sources, multiplies, fermat ? &qn_cl_products_single : &qn_cl_products_paired);
    add(sources, multiplies, &qn_cl_rows);
    add(sources, kind == FUSED, &qn_cl_second_tile);
    add(sources, kind == FUSED, &qn_cl_tile);
    add(sources, carries || kind == WORDS, &qn_cl_guard);
    add(sources, carries && real, &qn_cl_carry_mersenne);
    add(sources, carries && !real, &qn_cl_stored_integer);
    add(sources, carries && !real, fermat ? &qn_cl_carry_fermat : &qn_cl_carry_fitted);
    add(sources, carries, folded ? &qn_cl_carries_held : &qn_cl_carries_local);
    add(sources, carries, &qn_cl_columns);
    add(sources, kind == CHAINED || kind == FUSED, &qn_cl_columns_chained);
    add(sources, kind == FUSED, &qn_cl_fused);
    add(sources, kind == KEPT, &qn_cl_rows_kept);
    add(sources, kind == MIDDLE, &qn_cl_middle);
    add(sources, kind == WORDS, real ? &qn_cl_words_mersenne : &qn_cl_words_integer);
    add(sources, TRUE, NULL);
    return sources;
}

static void define_field(GString *options, const QnShape *shape, unsigned channels)
{
    g_string_append_printf(options, " -DCHANNELS=%u", channels);
    if (shape->field != QN_FIELD_FP64)
        g_string_append_printf(options, " -DPRIMES=%u", qn_field_primes(shape->field));
    if (qn_field_is_fermats(shape->field))
        g_string_append_printf(options, " -DWIDE=%d", qn_field_is_wide(shape->field));
    if (qn_field_is_fitted(shape->field))
        qn_fitted_constants(shape, g_string_append(options, " -DPRIME_CONSTANTS="));
}

static void define_tile(GString *options, const char *prefix, const QnTile *tile,
                        const QnFootprint *footprint)
{
    for (uint32_t stage = 0; stage < QN_MAX_STAGES; stage++)
        g_string_append_printf(options, " -D%sRADIX%u=%u", prefix, stage,
                               stage < tile->stages ? tile->radix[stage] : 1);
    const struct {
        const char *name;
        size_t value;
    } figures[] = {{"STAGES", tile->stages},      {"LANES", tile->lanes},
                   {"PAIRED", tile->paired},      {"FOLDED", tile->folded},
                   {"HELD", footprint->held},     {"WHOLE", footprint->whole},
                   {"STAGED", footprint->staged}, {"AHEAD", footprint->ahead}};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        g_string_append_printf(options, " -D%s%s=%zu", prefix, figures[i].name, figures[i].value);
}

static void program_clear(QnProgram *program)
{
    g_free((void *)program->sources);
    g_free((void *)program->options);
}

/* Free the result with program_clear. Sets *items to the size of the pass's work-groups. */
static QnProgram program_of(const QnDeviceInfo *info, const QnShape *shape, QnPass pass,
                            uint32_t *items)
{
    Kind kind = PASSES[pass].kind;
    if (kind == COLUMNS && (shape->chained || qn_device_may_chain(info)))
        kind = CHAINED; /* This program has the same kernels, so one build serves both variants. */
    const gboolean has_columns = kind == COLUMNS || kind == CHAINED || kind == FUSED;
    const gboolean has_rows = kind == ROWS || kind == KEPT || kind == FUSED;
    const gboolean triples = pass == QN_PASS_TRIPLED_OUT || pass == QN_PASS_TRIPLED_CHAINED;
    const QnFootprint columns = qn_footprint(info, shape, QN_COLUMNS, kind == FUSED);
    const QnFootprint rows = qn_footprint(info, shape, QN_ROWS, kind == FUSED);
    *items = has_columns ? columns.items : has_rows ? rows.items : QN_PLAIN_ITEMS;
    unsigned registers = 0;
    GString *options = g_string_new(NULL);
    if (has_columns || kind == WORDS)
        g_string_append_printf(options, "-DWIDE_CARRIES=%d",
                               qn_carry_bytes(shape->field) > sizeof(int64_t));
    if (kind != WORDS) {
        g_string_append_printf(options, " -DITEMS=%u -DWEAVE=%u -DSTREAMS=%d", *items, shape->weave,
                               info->nvidia_generation >= 8);
        define_field(options, shape, has_columns ? columns.channels : rows.channels);
    }
    if (has_rows || kind == MIDDLE)
        g_string_append_printf(options, " -DRUN=%u", shape->weave > 1 ? shape->columns.lanes : 1);
    if (kind == MIDDLE)
        g_string_append_printf(options, " -DMIDDLE=%u", shape->middle);
    if (has_rows) {
        define_tile(options, "", &shape->rows, &rows);
        registers = rows.registers;
        /* Fermat's field has enough arithmetic to fill the wait. */
        g_string_append_printf(options, " -DFETCH_TWISTS=%d -DTWISTS_AT_ONCE=%d",
                               !qn_field_is_fermats(shape->field) && kind != FUSED,
                               shape->field != QN_FIELD_FP64);
    }
    if (has_columns) {
        define_tile(options, has_rows ? "COLUMN_" : "", &shape->columns, &columns);
        registers = MAX(registers, columns.registers);
        g_string_append_printf(options, " -DSTAGED_WEIGHTS=%d -DTIMES=%d -DMAX_POLLS=%d",
                               columns.has_weights, triples ? 3 : 1,
                               info->type == QN_DEVICE_GPU ? GPU_POLLS : CPU_POLLS);
    }
    if (kind == FUSED)
        g_string_append_printf(options, " -DFUSED -DDRAWS=%d", qn_shape_draws_turns(info, shape));
    void *sources = g_ptr_array_free(sources_of(kind, shape->field, shape->columns.folded), FALSE);
    return (QnProgram){sources, g_string_free(options, FALSE), registers};
}

QnKernel *qn_pass_build(QnDevice *device, const QnShape *shape, QnPass pass, GError **error)
{
    uint32_t items = 0;
    QnProgram program = program_of(qn_device_info(device), shape, pass, &items);
    QnKernel *kernel = qn_kernel_new(device, &program, PASSES[pass].kernel, items, error);
    program_clear(&program);
    return kernel;
}

gboolean qn_passes_prepare(QnDevice *device, const QnShape *shape, GError **error)
{
    /* One pass of each program, the slowest to build first. */
    const QnPass passes[] = {
        shape->fused ? QN_PASS_LAPS : QN_PASSES, QN_PASS_ROWS_SQUARE, QN_PASS_COLUMNS_IN,
        shape->middle > 1 ? QN_PASS_MIDDLE_FORWARD : QN_PASSES, QN_PASS_IMPORT};
    QnProgram programs[G_N_ELEMENTS(passes)];
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++) {
        if (passes[i] != QN_PASSES)
            programs[count++] =
                program_of(qn_device_info(device), shape, passes[i], &(uint32_t){0});
    }
    const gboolean ok = qn_programs_build(device, programs, count, error);
    for (size_t i = 0; i < count; i++)
        program_clear(&programs[i]);
    return ok;
}

char *qn_passes_fingerprint(const QnModulus *modulus)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 2 * QN_FIELDS * QN_PASSES; i++) {
        if (qn_field_is_fermats(i % QN_FIELDS) != !modulus->p)
            continue;
        g_autoptr(GPtrArray) sources =
            sources_of(PASSES[i / QN_FIELDS / 2].kind, i % QN_FIELDS, i / QN_FIELDS % 2);
        for (void **each = sources->pdata; *each; each++) {
            const QnSource *source = *each;
            if (g_hash_table_add(seen, *each))
                g_checksum_update(hash, (const guchar *)source->text, -1);
        }
    }
    return g_strdup(g_checksum_get_string(hash));
}

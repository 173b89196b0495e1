#include "residue/programs.h"

#include "residue/primes.h"
#include "residue/tables.h"

/* Made from kernels/NAME.cl by cmake/embed.cmake. */
extern const QnSource qn_cl_channels, qn_cl_field_fp64, qn_cl_exact_steps, qn_cl_prime_fitted,
    qn_cl_field_fitted, qn_cl_field_primes, qn_cl_tile, qn_cl_guard, qn_cl_stored_integer,
    qn_cl_carry_mersenne, qn_cl_carry_fitted, qn_cl_carry_fermat, qn_cl_columns,
    qn_cl_columns_chained, qn_cl_products_paired, qn_cl_products_single, qn_cl_rows,
    qn_cl_rows_kept, qn_cl_second_tile, qn_cl_fused, qn_cl_middle, qn_cl_words_mersenne,
    qn_cl_words_integer, qn_cl_carries_held, qn_cl_carries_local;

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

/* Ends with NULL. */
static GPtrArray *sources_of(Kind kind, QnField field, gboolean folded)
{
    const gboolean real = field == QN_FIELD_FP64;
    const gboolean fermat = qn_field_is_fermats(field);
    const gboolean fitted = qn_field_is_fitted(field);
    const gboolean carries = kind == COLUMNS || kind == CHAINED || kind == FUSED;
    const gboolean multiplies = kind == ROWS || kind == KEPT || kind == FUSED;
    GPtrArray *sources = g_ptr_array_new();
    add(sources, kind != WORDS, &qn_cl_channels);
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

/* Twice the points' own registers leaves room for two large groups. Fitted primes gain from a
 * quarter more, and from all that as many groups leave over. */
static unsigned registers_for(uint32_t held, uint32_t items, QnField field, unsigned channels)
{
    const unsigned own = (unsigned)qn_point_bytes(field) / channels / 4 * held;
    const unsigned all = (1U << 16) / items;
    const unsigned least = MAX(2 * own, field == QN_FIELD_FP64 ? 80 : 64);
    const unsigned groups = MAX(all / MAX(own * 5 / 2, least), MIN(all / least, 2));
    const unsigned wanted = qn_field_is_fitted(field) && groups > 0 ? all / groups / 8 * 8 : least;
    return MIN(MIN(wanted, 255), all / 8 * 8);
}

/* The local memory in which a group may exchange whole points, which takes fewer barriers. NVIDIA
 * has several times as much for each compute unit as it lets a group have. Points of four primes
 * would share its banks. */
static size_t room_for_points(const QnDeviceInfo *device, QnField field, unsigned channels)
{
    if (field == QN_FIELD_FITTED_4 && channels == 1)
        return 0;
    const gboolean gains = device->vendor == QN_VENDOR_NVIDIA && field != QN_FIELD_FP64;
    return gains ? device->local_bytes - sizeof(double[2]) : QN_PORTABLE_LOCAL_BYTES;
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

/* Returns the registers that it wants. */
static unsigned define_tile(GString *options, const char *prefix, const QnTile *tile,
                            uint32_t items, QnField field, unsigned channels, size_t room)
{
    for (uint32_t stage = 0; stage < QN_MAX_STAGES; stage++)
        g_string_append_printf(options, " -D%sRADIX%u=%u", prefix, stage,
                               stage < tile->stages ? tile->radix[stage] : 1);
    const gboolean whole = qn_point_bytes(field) / channels * qn_tile_cells(tile) <= room;
    const uint32_t held = MAX(qn_tile_held(tile), qn_tile_held_by(tile, items));
    g_string_append_printf(options, " -D%sSTAGES=%u -D%sLANES=%u -D%sHELD=%u", prefix, tile->stages,
                           prefix, tile->lanes, prefix, held);
    g_string_append_printf(options, " -D%sPAIRED=%d -D%sWHOLE=%d", prefix, tile->paired, prefix,
                           whole);
    g_string_append_printf(options, " -D%sFOLDED=%d", prefix, tile->folded);
    return registers_for(held, items, field, channels);
}

QnKernel *qn_pass_build(QnDevice *device, const QnShape *shape, QnPass pass, GError **error)
{
    const QnDeviceInfo *info = qn_device_info(device);
    Kind kind = PASSES[pass].kind;
    if (kind == COLUMNS && (shape->chained || qn_device_may_chain(info)))
        kind = CHAINED; /* It has the same kernels, so one build serves both variants. */
    const gboolean has_columns = kind == COLUMNS || kind == CHAINED || kind == FUSED;
    const gboolean has_rows = kind == ROWS || kind == KEPT || kind == FUSED;
    const gboolean triples = pass == QN_PASS_TRIPLED_OUT || pass == QN_PASS_TRIPLED_CHAINED;
    const uint32_t items = kind == FUSED ? qn_shape_fused_items(shape)
                           : has_columns ? qn_tile_items(&shape->columns)
                           : has_rows    ? qn_tile_items(&shape->rows)
                                         : QN_PLAIN_ITEMS;
    const unsigned channels = has_columns ? 1 : qn_field_channels(shape->field);
    const size_t room = room_for_points(info, shape->field, channels);
    g_autoptr(GPtrArray) sources = sources_of(kind, shape->field, shape->columns.folded);
    QnProgram program = {.sources = (const QnSource *const *)sources->pdata};
    g_autoptr(GString) options = g_string_new(NULL);
    if (has_columns || kind == WORDS)
        g_string_append_printf(options, "-DWIDE_CARRIES=%d",
                               qn_carry_bytes(shape->field) > sizeof(int64_t));
    if (kind != WORDS) {
        g_string_append_printf(options, " -DITEMS=%u -DWEAVE=%u", items, shape->weave);
        define_field(options, shape, channels);
    }
    if (has_rows || kind == MIDDLE)
        g_string_append_printf(options, " -DRUN=%u", shape->weave > 1 ? shape->columns.lanes : 1);
    if (kind == MIDDLE)
        g_string_append_printf(options, " -DMIDDLE=%u", shape->middle);
    if (has_rows) {
        program.max_registers =
            define_tile(options, "", &shape->rows, items, shape->field, channels, room);
        const size_t twists = qn_table_bytes(shape, QN_TABLE_ROW_TWISTS) / qn_shape_row_groups(shape) / channels;
        g_string_append_printf(options, " -DSTAGED=%zu", getenv("NSR") ? 0 : twists);
        /* Fermat's field has enough arithmetic to fill the wait. */
        g_string_append_printf(options, " -DFETCH_TWISTS=%d -DTWISTS_AT_ONCE=%d",
                               !qn_field_is_fermats(shape->field) && kind != FUSED,
                               shape->field != QN_FIELD_FP64);
    }
    if (has_columns) {
        const unsigned registers = define_tile(options, has_rows ? "COLUMN_" : "", &shape->columns,
                                               items, shape->field, channels, room);
        const size_t table = qn_table_bytes(shape, QN_TABLE_COLUMN_TWIDDLES);
        g_string_append_printf(options, " -D%sSTAGED=%zu", has_rows ? "COLUMN_" : "", getenv("NSC") || table > 17000 ? 0 : table);
        program.max_registers = MAX(program.max_registers, registers);
        g_string_append_printf(options, " -DTIMES=%d -DMAX_POLLS=%d", triples ? 3 : 1,
                               info->type == QN_DEVICE_GPU ? GPU_POLLS : CPU_POLLS);
    }
    if (kind == FUSED) {
        g_string_append(options, " -DFUSED");
        program.max_registers =
            MAX(program.max_registers, registers_for(8, items, shape->field, 1));
    }
    g_string_append(options, " -DRESIDENT=264 -DAHEAD=0 -DWHEN=2 -DNEIGHBOURS=32");
    program.options = options->str;
    return qn_kernel_new(device, &program, PASSES[pass].kernel, items, error);
}

char *qn_passes_fingerprint(const QnModulus *modulus)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 2 * QN_FIELDS * QN_PASSES; i++) {
        if (qn_field_is_fermats(i % QN_FIELDS) != !modulus->p)
            continue;
        g_autoptr(GPtrArray) sources = sources_of(PASSES[i / QN_FIELDS / 2].kind, i % QN_FIELDS, i / QN_FIELDS % 2);
        for (void **each = sources->pdata; *each; each++) {
            const QnSource *source = *each;
            if (g_hash_table_add(seen, *each))
                g_checksum_update(hash, (const guchar *)source->text, -1);
        }
    }
    return g_strdup(g_checksum_get_string(hash));
}

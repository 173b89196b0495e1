#include "residue/programs.h"

/* Made from kernels/NAME.cl by cmake/embed.cmake. */
extern const QnSource qn_cl_field_fp64, qn_cl_tile, qn_cl_guard, qn_cl_carry_mersenne,
    qn_cl_columns, qn_cl_columns_chained, qn_cl_rows, qn_cl_rows_kept, qn_cl_middle,
    qn_cl_words_mersenne;

static const QnSource *const COLUMNS[] = {&qn_cl_field_fp64,     &qn_cl_tile,    &qn_cl_guard,
                                          &qn_cl_carry_mersenne, &qn_cl_columns, NULL};
static const QnSource *const CHAINED[] = {
    &qn_cl_field_fp64,      &qn_cl_tile, &qn_cl_guard, &qn_cl_carry_mersenne, &qn_cl_columns,
    &qn_cl_columns_chained, NULL};
static const QnSource *const ROWS[] = {&qn_cl_field_fp64, &qn_cl_tile, &qn_cl_rows, NULL};
static const QnSource *const KEPT[] = {&qn_cl_field_fp64, &qn_cl_tile, &qn_cl_rows,
                                       &qn_cl_rows_kept, NULL};
static const QnSource *const MIDDLE[] = {&qn_cl_field_fp64, &qn_cl_middle, NULL};
static const QnSource *const WORDS[] = {&qn_cl_guard, &qn_cl_words_mersenne, NULL};

static const struct {
    const char *kernel;
    const QnSource *const *sources;
} PASSES[QN_PASSES] = {
    [QN_PASS_COLUMNS_IN] = {"columns_in", COLUMNS},
    [QN_PASS_COLUMNS_OUT] = {"columns_out", COLUMNS},
    [QN_PASS_COLUMNS_CHAINED] = {"columns_chained", CHAINED},
    [QN_PASS_ROWS_SQUARE] = {"rows_square", ROWS},
    [QN_PASS_ROWS_MULTIPLY] = {"rows_multiply", ROWS},
    [QN_PASS_ROWS_KEEP] = {"rows_keep", ROWS},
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

static void define_tile(GString *options, const QnTile *tile)
{
    for (uint32_t stage = 0; stage < QN_MAX_STAGES; stage++)
        g_string_append_printf(options, " -DRADIX%u=%u", stage,
                               stage < tile->stages ? tile->radix[stage] : 1);
    const gboolean whole = sizeof(double) * 2 * qn_tile_cells(tile) <= QN_PORTABLE_LOCAL_BYTES;
    g_string_append_printf(options, " -DSTAGES=%u -DLANES=%u -DITEMS=%u -DHELD=%u", tile->stages,
                           tile->lanes, qn_tile_items(tile), qn_tile_held(tile));
    g_string_append_printf(options, " -DPAIRED=%d -DWHOLE=%d", tile->paired, whole);
}

QnKernel *qn_pass_build(QnDevice *device, const QnShape *shape, QnPass pass, GError **error)
{
    const QnDeviceInfo *info = qn_device_info(device);
    const QnSource *const *sources = PASSES[pass].sources;
    if (sources == COLUMNS && (shape->chained || qn_device_may_chain(info)))
        sources = CHAINED; /* It has the same kernels, so one build serves both variants. */
    const QnTile *tile = sources == ROWS || sources == KEPT ? &shape->rows : NULL;
    g_autoptr(GString) options = g_string_new(NULL);
    if (sources == COLUMNS || sources == CHAINED) {
        g_string_append_printf(options, "-DWEAVE=%u -DTIMES=%d -DMAX_POLLS=%d", shape->weave,
                               pass == QN_PASS_TRIPLED_OUT || pass == QN_PASS_TRIPLED_CHAINED ? 3
                                                                                              : 1,
                               info->type == QN_DEVICE_GPU ? GPU_POLLS : CPU_POLLS);
        tile = &shape->columns;
    } else if (sources != WORDS) {
        g_string_append_printf(options, "-DWEAVE=%u -DRUN=%u", shape->weave,
                               shape->weave > 1 ? shape->columns.lanes : 1);
    }
    if (sources == MIDDLE)
        g_string_append_printf(options, " -DMIDDLE=%u", shape->middle);
    QnProgram program = {.sources = sources};
    if (tile) {
        define_tile(options, tile);
        /* A point takes four registers. Twice the points' own leaves room for two large groups. */
        program.max_registers = MAX(8 * qn_tile_held(tile), 80);
    }
    program.options = options->str;
    return qn_kernel_new(device, &program, PASSES[pass].kernel,
                         tile ? qn_tile_items(tile) : QN_PLAIN_ITEMS, error);
}

char *qn_passes_fingerprint(void)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (int pass = 0; pass < QN_PASSES; pass++) {
        for (const QnSource *const *source = PASSES[pass].sources; *source; source++)
            g_checksum_update(hash, (const guchar *)(*source)->text, -1);
    }
    return g_strdup(g_checksum_get_string(hash));
}

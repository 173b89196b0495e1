#include "workloads/pairs/program.h"

#include "workloads/pairs/setup.h"

extern const QnSource qn_cl_pair_data, qn_cl_soft_double, qn_cl_pair_rule, qn_cl_pair_slots,
    qn_cl_pair_histogram, qn_cl_count_pairs;

static const QnSource *const SOURCES[] = {
    &qn_cl_pair_data,
    &qn_cl_soft_double,
    &qn_cl_pair_rule,
    &qn_cl_pair_slots,
    &qn_cl_pair_histogram,
    &qn_cl_count_pairs,
    NULL,
};

enum {
    TILE_LOCAL_BYTES = 7 << 10, /* The kernel's Shared, without the edges and the exact points. */
    EXACT_LOCAL_BYTES = 3 * sizeof(double) * QN_TILE_POINTS,
    COPIES_BYTES = 24 << 10, /* Copies beyond this would keep other groups off the unit. */
    LARGE_BYTES = 48 << 10,  /* Groups that need more than this are made larger. */
    SMALL_GROUP_BYTES = 12 << 10,
    GROUP_OVERHEAD_BYTES = 1 << 10, /* The local memory that a driver may keep for each group. */
    MAX_COPIES = 32,
    MAX_ITEMS = 1024,
    MAX_WINDOW_KIB = 1024,
    MAX_WINDOWS = 64,
    /* With more windows, pairs are looked at so often that global memory may be faster. */
    FEW_WINDOWS = 16,
    /* A histogram with more slots is added to the tally only after a run of tiles. Longer runs
     * would leave more of the card idle at the end of each launch. */
    FEW_SLOTS = 1024,
    RUN_TILES = 2,
};

/* Sizes are rounded up, so that a few bins more or fewer compile nothing. */
static uint32_t rounded_up(uint32_t count)
{
    const uint32_t step = MAX(32, 1U << g_bit_storage(count) >> 3);
    return (count + step - 1) / step * step;
}

static size_t slot_bytes(const QnSurvey *survey, const QnCountShape *shape)
{
    return sizeof(uint32_t) * shape->copies * (survey->rule.means ? 7 : survey->weighted ? 4 : 1);
}

/* The slots that the kernel's histogram has room for. */
static uint32_t slots_of(const QnSurvey *survey, const QnCountShape *shape)
{
    const uint32_t all = rounded_up(qn_rule_slots(&survey->rule));
    const size_t room = ((size_t)shape->window_kib << 10) / slot_bytes(survey, shape);
    return shape->window_kib ? (uint32_t)MIN(all, room) : all;
}

/* UINT32_MAX if a window cannot hold one bin of the first axis. */
static uint32_t windows_of(const QnSurvey *survey, const QnCountShape *shape)
{
    const uint32_t height = (MAX(slots_of(survey, shape), 2) - 2) / survey->rule.n_sight;
    return height ? (survey->rule.n_bins + height - 1) / height : UINT32_MAX;
}

static uint32_t run_tiles(const QnSurvey *survey, const QnCountShape *shape)
{
    return qn_rule_slots(&survey->rule) > FEW_SLOTS && shape->items > 1 ? RUN_TILES : 1;
}

uint32_t qn_count_pieces(const QnSurvey *survey, const QnCountShape *shape)
{
    const QnPairsRule *rule = &survey->rule;
    const uint32_t orders = qn_rule_is_ordered(rule) && !qn_rule_is_mirrored(rule) ? 2 : 1;
    return QN_BLOCK_TILES / run_tiles(survey, shape) * windows_of(survey, shape) * orders;
}

size_t qn_count_histogram_bytes(const QnSurvey *survey, const QnCountShape *shape)
{
    return slot_bytes(survey, shape) * slots_of(survey, shape);
}

/* The kernel's Shared. */
static size_t fixed_local_bytes(const QnSurvey *survey)
{
    return TILE_LOCAL_BYTES + (survey->rule.means ? EXACT_LOCAL_BYTES : 0) +
           sizeof(float) * qn_count_edge_places(survey);
}

gboolean qn_count_shape_fits(const QnSurvey *survey, const QnCountShape *shape,
                             const QnDeviceInfo *device)
{
    const size_t histogram = shape->in_local ? qn_count_histogram_bytes(survey, shape) : 0;
    return fixed_local_bytes(survey) + histogram <= device->local_bytes &&
           windows_of(survey, shape) <= MAX_WINDOWS && shape->items <= device->max_items &&
           (device->fp64 || !shape->fp64);
}

gboolean qn_count_fits_local(const QnSurvey *survey, const QnDeviceInfo *device)
{
    return qn_count_shape_fits(survey, &(QnCountShape){.copies = 1, .in_local = TRUE}, device);
}

static void add_shape(GArray *shapes, QnCountShape shape, uint32_t held, uint32_t copies)
{
    shape.held = held;
    shape.copies = copies;
    for (guint i = 0; i < shapes->len; i++) {
        if (memcmp(&g_array_index(shapes, QnCountShape, i), &shape, sizeof shape) == 0)
            return;
    }
    g_array_append_val(shapes, shape);
}

/* Adds a shape whose groups have `local` bytes each, unless it would need over `most` windows. */
static void add_windowed(GArray *shapes, const QnSurvey *survey, QnCountShape shape, size_t local,
                         uint32_t most)
{
    shape.in_local = TRUE;
    shape.window_kib =
        (uint32_t)MIN((local - MIN(local, fixed_local_bytes(survey))) >> 10, MAX_WINDOW_KIB);
    if (shape.window_kib > 0 && windows_of(survey, &shape) <= most)
        add_shape(shapes, shape, shape.held, 1);
}

/* A large histogram leaves room for few groups on a compute unit, so each needs many work-items. */
static void add_large_shapes(GArray *shapes, const QnSurvey *survey, QnCountShape shape,
                             size_t local, uint32_t max_items)
{
    QnCountShape wide = shape;
    while (2 * wide.items <= MIN(max_items, MAX_ITEMS))
        wide.items *= 2;
    QnCountShape half = wide;
    half.items = MAX(wide.items / 2, shape.items);
    const size_t half_local = local / 2 - GROUP_OVERHEAD_BYTES;
    add_windowed(shapes, survey, half, half_local, 1);
    add_windowed(shapes, survey, wide, local, FEW_WINDOWS);
    add_windowed(shapes, survey, half, half_local, FEW_WINDOWS);
    shape.in_local = FALSE;
    add_shape(shapes, shape, shape.held, 1);
    add_windowed(shapes, survey, wide, local, MAX_WINDOWS);
}

GArray *qn_count_shapes(const QnSurvey *survey, const QnDeviceInfo *device, gboolean portable)
{
    const size_t local = MIN(device->local_bytes, portable ? QN_PORTABLE_LOCAL_BYTES : SIZE_MAX);
    const size_t fixed = fixed_local_bytes(survey);
    const size_t room = local - MIN(local, fixed);
    QnCountShape shape = {.items = 256, .copies = 1, .fp64 = device->fp64};
    const size_t bytes = qn_count_histogram_bytes(survey, &shape);
    shape.in_local = bytes <= room;
    GArray *shapes = g_array_new(FALSE, FALSE, sizeof(QnCountShape));
    if (device->type == QN_DEVICE_CPU) {
        /* A lone work-item needs no atomics, which cost a CPU more than all the rest. */
        shape.items = 1;
        add_shape(shapes, shape, 8, 1);
        return shapes;
    }
    while (shape.items > device->max_items)
        shape.items /= 2;
    const uint32_t held = qn_rule_has_sight(&survey->rule) ? 2 : 4;
    if (bytes + fixed > MIN(local, LARGE_BYTES)) {
        shape.held = survey->rule.means ? 1 : held; /* The exact points take many registers. */
        add_large_shapes(shapes, survey, shape, local, portable ? shape.items : device->max_items);
        return g_array_set_size(shapes, portable ? 1 : shapes->len);
    }
    uint32_t copies = 1;
    while (copies < MAX_COPIES && 2 * copies * bytes <= MIN(room, COPIES_BYTES))
        copies *= 2;
    /* NVIDIA's cards merge the increments that a warp makes to one address. */
    const gboolean merges = device->compiler == QN_VENDOR_NVIDIA && !survey->weighted;
    /* Small groups wait less at barriers, if each can have its own local memory. */
    if (shape.in_local && (merges ? 1 : copies) * bytes + fixed <= SMALL_GROUP_BYTES)
        shape.items = MIN(shape.items, 128);
    add_shape(shapes, shape, held, merges ? 1 : copies);
    if (!portable) {
        add_shape(shapes, shape, held, merges ? copies : MAX(copies / 4, 1));
        shape.items = MIN(shape.items, 128);
        add_shape(shapes, shape, 2 * held, merges ? 1 : MAX(copies / 2, 1));
    }
    return shapes;
}

char *qn_count_shape_name(const QnCountShape *shape)
{
    g_autofree char *window = g_strdup_printf("%uk", shape->window_kib);
    const char *place = shape->window_kib ? window : shape->in_local ? "local" : "global";
    return g_strdup_printf("%ux%u:%u:%s:%s", shape->items, shape->held, shape->copies, place,
                           shape->fp64 ? "fp64" : "soft");
}

static gboolean read_power_of_two(const char *text, uint32_t most, uint32_t *value)
{
    guint64 number = 0;
    const gboolean ok = g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL);
    *value = (uint32_t)number;
    return ok && (number & (number - 1)) == 0;
}

gboolean qn_count_shape_parse(const char *name, QnCountShape *shape)
{
    g_auto(GStrv) parts = g_strsplit_set(name, "x:", -1);
    if (g_strv_length(parts) != 5 || !read_power_of_two(parts[0], MAX_ITEMS, &shape->items) ||
        !read_power_of_two(parts[1], 16, &shape->held) ||
        !read_power_of_two(parts[2], MAX_COPIES, &shape->copies))
        return FALSE;
    shape->window_kib = (uint32_t)MIN(g_ascii_strtoull(parts[3], NULL, 10), MAX_WINDOW_KIB);
    shape->in_local = !g_str_equal(parts[3], "global");
    shape->fp64 = g_str_equal(parts[4], "fp64");
    g_autofree char *again = qn_count_shape_name(shape);
    return g_str_equal(again, name);
}

QnKernel *qn_count_kernel_new(QnDevice *device, const QnSurvey *survey, const QnCountShape *shape,
                              const char *name, GError **error)
{
    g_autofree char *of_survey = qn_count_survey_options(survey);
    g_autofree char *options = g_strdup_printf(
        "%s -DMAX_SLOTS=%u -DWINDOWS=%d -DRUN_TILES=%u -DITEMS=%u -DHELD=%u -DCOPIES=%u "
        "-DIN_LOCAL=%d -DHAS_FP64=%d",
        of_survey, slots_of(survey, shape), windows_of(survey, shape) > 1, run_tiles(survey, shape),
        shape->items, shape->held, shape->copies, shape->in_local, shape->fp64);
    /* More groups at once gain more than a few spills lose. The largest groups fit with no more. */
    const unsigned registers = shape->held < 8 || shape->items == MAX_ITEMS ? 64 : 80;
    return qn_kernel_new(device, &(QnProgram){SOURCES, options, registers}, name, shape->items,
                         error);
}

char *qn_count_fingerprint(const QnSurvey *survey)
{
    g_autofree char *options = qn_count_survey_options(survey);
    g_autoptr(GString) all = g_string_new(options);
    g_string_append_printf(all, " %u", rounded_up(qn_rule_slots(&survey->rule)));
    for (const QnSource *const *source = SOURCES; *source; source++)
        g_string_append(all, (*source)->text);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, -1);
}

#include "workloads/pairs/program.h"

#include "workloads/pairs/guess.h"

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
    TILE_LOCAL_BYTES = 7 << 10, /* The kernel's Shared, without the edges. */
    COPIES_BYTES = 24 << 10,    /* Copies beyond this would keep other groups off the unit. */
    SMALL_GROUP_BYTES = 12 << 10,
    MAX_COPIES = 32,
};

/* As in pair_data.cl. */
typedef struct {
    double exact_box[3];
    uint32_t n_bins, n_sight;
    float box[3];
    float limit;
    float sight_scale;
    float scale, offset, terms[QN_GUESS_MAX_DEGREE], margin, spread;
    uint32_t tally_words;
} Setup;

/* Sizes are rounded up, so that a few bins more or fewer compile nothing. */
static uint32_t rounded_up(uint32_t count)
{
    const uint32_t step = MAX(32, 1U << g_bit_storage(count) >> 3);
    return (count + step - 1) / step * step;
}

/* With room for an infinite edge after the last. */
static uint32_t edge_places(const QnPairsRule *rule, const QnPairsGuess *guess)
{
    const uint32_t least = guess->kind == QN_GUESS_NONE ? 16 : 32;
    return MAX(least, 1U << g_bit_storage(rule->n_bins + 1));
}

size_t qn_count_histogram_bytes(const QnSurvey *survey, const QnCountShape *shape)
{
    return sizeof(uint32_t) * (survey->weighted ? 4 : 1) * shape->copies *
           rounded_up(qn_rule_slots(&survey->rule));
}

/* The kernel's Shared. */
static size_t fixed_local_bytes(const QnSurvey *survey)
{
    const QnPairsGuess guess = qn_guess_fit(&survey->rule);
    return TILE_LOCAL_BYTES + sizeof(float) * edge_places(&survey->rule, &guess);
}

gboolean qn_count_shape_fits(const QnSurvey *survey, const QnCountShape *shape,
                             const QnDeviceInfo *device)
{
    const size_t histogram = shape->in_local ? qn_count_histogram_bytes(survey, shape) : 0;
    return fixed_local_bytes(survey) + histogram <= device->local_bytes &&
           shape->items <= device->max_items && (device->fp64 || !shape->fp64);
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
    uint32_t copies = 1;
    while (copies < MAX_COPIES && 2 * copies * bytes <= MIN(room, COPIES_BYTES))
        copies *= 2;
    /* NVIDIA's cards merge the increments that a warp makes to one address. */
    const gboolean merges = device->vendor == QN_VENDOR_NVIDIA && !survey->weighted;
    /* Small groups wait less at barriers, if each can have its own local memory. */
    if (shape.in_local && (merges ? 1 : copies) * bytes + fixed <= SMALL_GROUP_BYTES)
        shape.items = MIN(shape.items, 128);
    const uint32_t held = qn_rule_has_sight(&survey->rule) ? 2 : 4;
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
    return g_strdup_printf("%ux%u:%u:%s:%s", shape->items, shape->held, shape->copies,
                           shape->in_local ? "local" : "global", shape->fp64 ? "fp64" : "soft");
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
    if (g_strv_length(parts) != 5 || !read_power_of_two(parts[0], 256, &shape->items) ||
        !read_power_of_two(parts[1], 16, &shape->held) ||
        !read_power_of_two(parts[2], MAX_COPIES, &shape->copies))
        return FALSE;
    shape->in_local = g_str_equal(parts[3], "local");
    shape->fp64 = g_str_equal(parts[4], "fp64");
    g_autofree char *again = qn_count_shape_name(shape);
    return g_str_equal(again, name);
}

GBytes *qn_count_setup(const QnSurvey *survey)
{
    const QnPairsRule *rule = &survey->rule;
    const QnPairsGuess guess = qn_guess_fit(rule);
    Setup setup;
    memset(&setup, 0, sizeof setup); /* Its padding too is sent, and summed. */
    for (int axis = 0; axis < 3; axis++) {
        setup.exact_box[axis] = rule->box[axis];
        setup.box[axis] = (float)rule->box[axis];
    }
    setup.n_bins = rule->n_bins;
    setup.n_sight = rule->n_sight;
    setup.limit = (float)rule->limit;
    setup.sight_scale = (float)(rule->n_sight / rule->sight_max);
    setup.scale = guess.scale;
    setup.offset = guess.offset;
    for (int i = 0; i < guess.degree; i++)
        setup.terms[i] = guess.terms[i] * 0x1p-22F; /* See ROUNDER in pair_slots.cl. */
    setup.margin = guess.margin;
    setup.spread = guess.spread;
    setup.tally_words = (uint32_t)(qn_tally_bytes(survey) / sizeof(uint32_t));

    g_autofree float *edges = qn_guess_edges(rule);
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)&setup, sizeof setup);
    g_byte_array_append(bytes, (const guint8 *)rule->thresholds,
                        (guint)sizeof(double) * (rule->n_bins + rule->n_sight + 2));
    g_byte_array_append(bytes, (const guint8 *)edges, (guint)sizeof(float) * (rule->n_bins + 1));
    return g_byte_array_free_to_bytes(bytes);
}

static char *survey_options(const QnSurvey *survey)
{
    const QnPairsRule *rule = &survey->rule;
    const QnPairsGuess guess = qn_guess_fit(rule);
    return g_strdup_printf("-DSIGHT=%d -DPERIODIC=%d -DWEIGHTED=%d -DGUESS=%d -DDEGREE=%d "
                           "-DMAX_EDGES=%u -DMAX_SLOTS=%u",
                           qn_rule_has_sight(rule) ? (int)rule->mode - QN_PAIRS_R : 0,
                           qn_rule_is_periodic(rule), survey->weighted, guess.kind, guess.degree,
                           edge_places(rule, &guess), rounded_up(qn_rule_slots(rule)));
}

QnKernel *qn_count_kernel_new(QnDevice *device, const QnSurvey *survey, const QnCountShape *shape,
                              const char *name, GError **error)
{
    g_autofree char *of_survey = survey_options(survey);
    g_autofree char *options = g_strdup_printf(
        "%s -DITEMS=%u -DHELD=%u -DCOPIES=%u -DIN_LOCAL=%d -DHAS_FP64=%d", of_survey, shape->items,
        shape->held, shape->copies, shape->in_local, shape->fp64);
    /* More groups at once gain more than a few spills lose. */
    const unsigned registers = shape->held < 8 ? 64 : 80;
    return qn_kernel_new(device, &(QnProgram){SOURCES, options, registers}, name, shape->items,
                         error);
}

char *qn_count_fingerprint(const QnSurvey *survey)
{
    g_autofree char *options = survey_options(survey);
    g_autoptr(GString) all = g_string_new(options);
    for (const QnSource *const *source = SOURCES; *source; source++)
        g_string_append(all, (*source)->text);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, -1);
}

#include "residue/shape.h"

#include "base/error.h"

enum {
    MAX_LANES = 64,
    LONGEST_RADIX = 32,
    MAX_WORDS = 1 << 28,
    MIN_INTEGER_WORDS = 1 << 10,
    MAX_INTEGER_WORDS = 1 << 26, /* The phases of kernels/carry_fitted.cl have no more bits. */
    MAX_FERMAT_WORDS = 1 << 23,  /* The primes have roots of no higher order. */
};

const char *qn_field_ending(QnField field)
{
    static const char *const endings[QN_FIELDS] = {"",    ":2p", ":3p", ":2q",
                                                   ":3q", ":4q", ":2w", ":3w"};
    return endings[field];
}

gboolean qn_field_is_fermats(QnField field)
{
    return field != QN_FIELD_FP64 && !qn_field_is_fitted(field);
}

gboolean qn_field_is_fitted(QnField field)
{
    return field >= QN_FIELD_FITTED_2 && field <= QN_FIELD_FITTED_4;
}

gboolean qn_field_is_wide(QnField field)
{
    return field == QN_FIELD_TWO_WIDE_PRIMES || field == QN_FIELD_THREE_WIDE_PRIMES;
}

unsigned qn_field_primes(QnField field)
{
    static const unsigned primes[QN_FIELDS] = {0, 2, 3, 2, 3, 4, 2, 3};
    return primes[field];
}

size_t qn_point_bytes(QnField field)
{
    return sizeof(uint32_t[2]) * MAX(qn_field_primes(field), 2);
}

size_t qn_carry_bytes(QnField field)
{
    return field == QN_FIELD_FITTED_4 ? 16 : 8;
}

unsigned qn_field_channels(QnField field)
{
    return qn_field_is_fitted(field) ? qn_field_primes(field) : 1;
}

uint32_t qn_tile_length(const QnTile *tile)
{
    uint32_t length = 1;
    for (uint32_t stage = 0; stage < tile->stages; stage++)
        length *= tile->radix[stage];
    return length;
}

uint32_t qn_tile_points(const QnTile *tile)
{
    return qn_tile_length(tile) * tile->lanes;
}

static uint32_t legs_of(const QnTile *tile, uint32_t stage)
{
    const gboolean spans_lanes =
        stage == 0 ? tile->folded : tile->paired && stage + 1 == tile->stages;
    return tile->radix[stage] * (spans_lanes ? tile->lanes : 1);
}

uint32_t qn_tile_held(const QnTile *tile)
{
    uint32_t held = 1;
    for (uint32_t stage = 0; stage < tile->stages; stage++)
        held = MAX(held, legs_of(tile, stage));
    /* Room for two butterflies of radix 8 costs little more than room for one of 13 to 15. */
    return held > 24 ? MAX(held, 32) : held > 12 ? MAX(held, 16) : held;
}

uint32_t qn_tile_items(const QnTile *tile)
{
    const uint32_t points = qn_tile_points(tile);
    const uint32_t held = qn_tile_held(tile);
    uint32_t items = 1;
    for (uint32_t stage = 0; stage < tile->stages; stage++) {
        const uint32_t legs = legs_of(tile, stage);
        g_assert(legs > 0 && legs <= held);
        const uint32_t rounds = tile->folded && stage == 0 ? 1 : held / legs;
        items = MAX(items, (points / legs + rounds - 1) / rounds);
    }
    return items;
}

uint32_t qn_tile_held_by(const QnTile *tile, uint32_t items)
{
    uint32_t held = 1;
    for (uint32_t stage = 0; stage < tile->stages; stage++) {
        const uint32_t legs = legs_of(tile, stage);
        held = MAX(held, (qn_tile_points(tile) / legs + items - 1) / items * legs);
    }
    return held;
}

uint32_t qn_tile_cells(const QnTile *tile)
{
    const uint32_t points = qn_tile_points(tile);
    const uint32_t blocks = points / (tile->radix[tile->stages - 1] * tile->lanes);
    if (tile->folded)
        return points + (blocks + 2) * tile->lanes + 16;
    return points + blocks * (tile->paired ? 1 : tile->lanes % 16);
}

uint32_t qn_shape_words(const QnShape *shape)
{
    return 2 * qn_tile_length(&shape->columns) * shape->middle * qn_tile_length(&shape->rows);
}

uint32_t qn_shape_tiles(const QnShape *shape)
{
    return shape->middle * qn_tile_length(&shape->rows) / shape->columns.lanes;
}

uint32_t qn_shape_row_groups(const QnShape *shape)
{
    const uint32_t rows = qn_tile_length(&shape->columns) * shape->middle;
    return shape->rows.paired ? rows / 2 + 1 : rows;
}

uint32_t qn_shape_pitch(const QnShape *shape)
{
    return shape->middle * qn_tile_length(&shape->rows) * shape->weave;
}

gboolean qn_device_may_chain(const QnDeviceInfo *device)
{
    return device->compiler == QN_VENDOR_NVIDIA || device->compiler == QN_VENDOR_AMD;
}

gboolean qn_device_may_fuse(const QnDeviceInfo *device)
{
    return device->nvidia_generation >= 7;
}

static gboolean in_range(uint32_t value, uint32_t min, uint32_t max)
{
    return value >= min && value <= max;
}

static gboolean tile_is_valid(const QnTile *tile, QnField field)
{
    if (!in_range(tile->stages, 2, QN_MAX_STAGES) || !in_range(tile->lanes, 1, MAX_LANES))
        return FALSE;
    for (uint32_t stage = 0; stage < tile->stages; stage++) {
        const uint32_t radix = tile->radix[stage];
        const gboolean may_be_long =
            field == QN_FIELD_FP64 && tile->paired && stage == 0 && radix % 2 == 0;
        if (!in_range(radix, 2, may_be_long ? LONGEST_RADIX : QN_MAX_RADIX))
            return FALSE;
    }
    const uint32_t most_legs = QN_MAX_RADIX * (qn_field_is_fitted(field) ? 2 : 1);
    return !tile->paired || most_legs % legs_of(tile, tile->stages - 1) == 0;
}

gboolean qn_shape_is_valid(const QnShape *shape)
{
    const QnTile *columns = &shape->columns;
    if (!tile_is_valid(columns, shape->field) || !tile_is_valid(&shape->rows, shape->field) ||
        !in_range(shape->middle, 1, shape->fused ? 1 : QN_MAX_RADIX) ||
        !in_range(shape->weave, 1, MAX_LANES))
        return FALSE;
    /* The twiddles of the integer fields hold weights, and so cannot go by the row. */
    if (columns->folded && (shape->field != QN_FIELD_FP64 || columns->radix[0] % 2 ||
                            shape->middle > 1 || legs_of(columns, 0) > LONGEST_RADIX))
        return FALSE;
    const uint32_t height = qn_tile_length(columns);
    const uint32_t width = qn_tile_length(&shape->rows);
    const uint32_t run_divides = shape->weave > 1 ? width / shape->rows.radix[0] : width;
    const uint64_t words = UINT64_C(2) * height * shape->middle * width;
    const uint32_t most = qn_field_is_fermats(shape->field) ? MAX_FERMAT_WORDS : MAX_INTEGER_WORDS;
    const gboolean has_roots =
        qn_field_is_fitted(shape->field) ? words % 32 == 0 : !(words & (words - 1));
    if (shape->field != QN_FIELD_FP64 && (!has_roots || words < MIN_INTEGER_WORDS || words > most))
        return FALSE;
    return words < MAX_WORDS && height / columns->radix[columns->stages - 1] % shape->weave == 0 &&
           run_divides % columns->lanes == 0;
}

/* Skips `prefix` and reads a number. Leaves the text as it is if they are not there. */
static gboolean read_number(const char **text, const char *prefix, uint32_t *number)
{
    if (!g_str_has_prefix(*text, prefix) || !g_ascii_isdigit((*text)[strlen(prefix)]))
        return FALSE;
    char *end = NULL;
    const guint64 value = g_ascii_strtoull(*text + strlen(prefix), &end, 10);
    *number = (uint32_t)MIN(value, UINT32_MAX);
    *text = end;
    return TRUE;
}

static void read_radices(const char **text, const char *prefix, QnTile *tile)
{
    while (tile->stages < QN_MAX_STAGES &&
           read_number(text, tile->stages ? "." : prefix, &tile->radix[tile->stages]))
        tile->stages++;
}

static const char *variant_of(const QnShape *shape)
{
    return shape->fused ? ":fused" : shape->chained ? ":chained" : ":split";
}

gboolean qn_shape_parse(const char *text, QnShape *shape, GError **error)
{
    *shape = (QnShape){.weave = 1};
    const char *rest = text;
    read_radices(&rest, "", &shape->columns);
    read_number(&rest, "x", &shape->columns.lanes);
    shape->columns.folded = read_number(&rest, "f", &shape->weave);
    if (!shape->columns.folded)
        read_number(&rest, "w", &shape->weave);
    read_number(&rest, ":", &shape->middle);
    read_radices(&rest, ":", &shape->rows);
    shape->fused = g_str_has_prefix(rest, ":fused");
    shape->chained = shape->fused || g_str_has_prefix(rest, ":chained");
    rest = g_str_has_prefix(rest, variant_of(shape)) ? rest + strlen(variant_of(shape)) : "?";
    while (shape->field < QN_FIELDS && !g_str_equal(rest, qn_field_ending(shape->field)))
        shape->field++;
    shape->rows.paired = !qn_field_is_fermats(shape->field);
    shape->rows.lanes = shape->rows.paired ? 2 : 1;
    if (shape->field == QN_FIELDS || !qn_shape_is_valid(shape))
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is not a transform shape; `quern bench` prints some, such as "
                       "8.8x4:1:8.4:split",
                       text);
    return TRUE;
}

static void append_radices(GString *name, const QnTile *tile)
{
    for (uint32_t stage = 0; stage < tile->stages; stage++)
        g_string_append_printf(name, "%s%u", stage ? "." : "", tile->radix[stage]);
}

QnShapeName qn_shape_name(const QnShape *shape)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_radices(text, &shape->columns);
    g_string_append_printf(text, "x%u", shape->columns.lanes);
    if (shape->weave > 1 || shape->columns.folded)
        g_string_append_printf(text, "%c%u", shape->columns.folded ? 'f' : 'w', shape->weave);
    g_string_append_printf(text, ":%u:", shape->middle);
    append_radices(text, &shape->rows);
    QnShapeName name;
    g_snprintf(name.text, sizeof name.text, "%s%s%s", text->str, variant_of(shape),
               qn_field_ending(shape->field));
    return name;
}

QnShapeName qn_length_name(uint32_t words)
{
    QnShapeName name;
    const gboolean round = words % 1024 == 0;
    g_snprintf(name.text, sizeof name.text, "%u%s", round ? words / 1024 : words, round ? "K" : "");
    return name;
}

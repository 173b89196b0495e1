/* The shapes for b^N + 1, whose lengths are powers of two. */
#include "residue/ranking.h"

/* By rising length, and the fastest of a length on an H100 first. Each length has a portable shape.
 * Up to 2M words, the first of a length has as many work-items in both passes, so that it can be
 * fused; at 4M words the second has. */
static const char *const SHAPES[] = {
    "4.4.4x4:1:4.2",         "4.4.4x4:1:4.4",         "4.4.4x4:1:4.4.2",
    "4.4.4x4:1:4.4.4",       "4.4.4x2:1:4.4.4.2",     "4.4.4x4:1:4.4.4.4",
    "4.4.4.2x2:1:4.4.4.4",   "4.4.4.2x4:1:4.4.4.4.2", "4.4.4.2x8:1:4.4.4.4.4",
    "4.4.4.4x2:1:4.4.4.4.2", "8.8.4x4:1:2.8.8.8",     "4.4.4.4x4:1:4.4.4.4.4",
    "8.8.4x8:1:4.8.8.8",     "8.8.8x2w2:1:4.4.8.8",   "4.4.4.4.2x4:1:4.4.4.4.4",
    "8.8.8x4:1:4.8.8.8",     "8.8.4.4x2w2:1:4.4.8.8", "8.8.8x4:1:8.8.8.8",
    "8.8.8x8:1:8.8.8.8",     "4.4.8.8x2w2:1:4.8.8.8", "4.8.8.8x2w2:1:4.8.8.8",
    "8.8.4.4x2w2:1:8.8.8.8", "8.8.8x4:8:4.4.8.8",
};

/* The fields, each with the cost of a word. */
static const struct {
    QnField field;
    double cost;
} FIELDS[] = {{QN_FIELD_TWO_PRIMES, 25},
              {QN_FIELD_TWO_WIDE_PRIMES, 27.5},
              {QN_FIELD_THREE_PRIMES, 38},
              {QN_FIELD_THREE_WIDE_PRIMES, 42}};

/* The factor on the cost of a long shape that holds only four points in a work-item. */
static const double FEW_POINTS = 1.2;
/* A shape that costs this many times the best is not tried. */
static const double HOPELESS = 1.25;

static void add_shape(const QnDeviceInfo *device, const QnShapeRequest *request, const char *tiles,
                      GArray *found)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        g_autofree char *name =
            g_strconcat(tiles, ":split", qn_field_ending(FIELDS[i].field), NULL);
        QnShape shape;
        if (!qn_shape_parse(name, &shape, NULL) || !qn_shape_suits(device, request, &shape))
            continue;
        const uint32_t words = qn_shape_words(&shape);
        const gboolean has_few = words >= 1 << 19 && qn_tile_held(&shape.rows) < 8;
        const double cost = FIELDS[i].cost * words * (has_few ? FEW_POINTS : 1);
        const QnCandidate candidate = {shape, qn_cost_with_launches(device, request, &shape, cost)};
        g_array_append_val(found, candidate);
        return;
    }
}

GArray *qn_rank_fermat(const QnDeviceInfo *device, const QnShapeRequest *request)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    /* With a large base, the longest transform may have fewer spare bits than are wanted. */
    for (QnShapeRequest own = *request; found->len == 0 && own.spare_bits >= 0; own.spare_bits--) {
        for (size_t i = 0; i < G_N_ELEMENTS(SHAPES); i++)
            add_shape(device, &own, SHAPES[i], found);
    }
    g_array_sort(found, qn_cheapest_first); /* It keeps the order of equals. */
    while (found->len > 1 && g_array_index(found, QnCandidate, found->len - 1).cost >
                                 HOPELESS * g_array_index(found, QnCandidate, 0).cost)
        g_array_set_size(found, found->len - 1);
    return found;
}

#include "residue/planner.h"

#include "base/error.h"
#include "base/order.h"
#include "device/abilities.h"
#include "residue/footprint.h"
#include "residue/ranking.h"

/* By the model, a shape of another field cannot win if it costs this many times the best. */
static const double HOPELESS = 1.15;

enum {
    /* At greater lengths, launches cost the host little, and fusing loses a few percent. */
    FUSED_REAL_WORDS = 1 << 23,
    FUSED_FITTED_WORDS = 1 << 20,
    FUSED_FERMAT_WORDS = 1 << 22,
};

int qn_cheapest_first(const void *left, const void *right)
{
    const double a = ((const QnCandidate *)left)->cost;
    const double b = ((const QnCandidate *)right)->cost;
    return QN_ORDER(a, b);
}

/* Whether the device may run the shape; without `may_hope`, within the limits that it reports. */
static gboolean device_runs(const QnDeviceInfo *device, const QnShape *shape, gboolean may_hope)
{
    return qn_shape_fits(shape, device->max_items,
                         may_hope ? qn_hoped_local_bytes(device) : device->local_bytes);
}

gboolean qn_shape_suits(const QnDeviceInfo *device, const QnShapeRequest *request,
                        const QnShape *shape)
{
    const gboolean portable = request->portable || !qn_device_may_chain(device);
    QnLayout layout;
    /* Larger tiles gain nothing in integers. */
    return qn_shape_words(shape) >= request->min_words && qn_shape_is_valid(shape) &&
           device_runs(device, shape, shape->field == QN_FIELD_FP64) &&
           (!portable || qn_shape_fits(shape, QN_PORTABLE_ITEMS, QN_PORTABLE_LOCAL_BYTES)) &&
           qn_layout_fit(&request->modulus, shape, &layout) && layout.is_safe &&
           layout.spare_bits >= request->spare_bits;
}

/* Whether the shape's fused variant can be as fast as its chained one. */
static gboolean fuses_well(const QnDeviceInfo *device, const QnShapeRequest *request,
                           const QnShape *shape)
{
    const uint32_t words = qn_shape_words(shape);
    const uint32_t held = qn_tile_held(&shape->rows);
    /* Otherwise some work-items are idle in one of the passes. */
    const gboolean is_even = qn_tile_items(&shape->columns) == qn_tile_items(&shape->rows);
    QnShape fused = *shape;
    fused.chained = fused.fused = TRUE;
    if (!qn_device_may_fuse(device) || request->portable || shape->middle > 1 ||
        !device_runs(device, &fused, FALSE))
        return FALSE;
    /* Fused, the rows have all primes at once. With three and eight points in a work-item, the code
     * of both passes outgrows the cache for instructions. */
    if (qn_field_is_fitted(shape->field))
        return words <= FUSED_FITTED_WORDS && held <= 4;
    if (qn_field_is_fermats(shape->field))
        return words <= FUSED_FERMAT_WORDS && held * qn_field_primes(shape->field) <= 16 &&
               (words <= 1 << 21 || is_even);
    return words <= FUSED_REAL_WORDS && (words <= 1 << 18 || is_even);
}

double qn_cost_with_launches(const QnDeviceInfo *device, const QnShapeRequest *request,
                             const QnShape *shape, double cost)
{
    if (!qn_device_may_fuse(device) || fuses_well(device, request, shape))
        return cost;
    const double seconds_each = 1e-12 * 132 / MAX(device->compute_units, 1);
    return qn_time_with_launches(cost * seconds_each, shape->middle > 1 ? 4 : 2) / seconds_each;
}

static gboolean add_users_shape(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes, GError **error)
{
    QnShape shape = *request->shape;
    shape.chained = shape.chained && !request->portable;
    shape.fused = shape.fused && shape.chained;
    if (shape.field == QN_FIELD_FP64 && !device->fp64)
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs double precision, which %s has not",
                       qn_shape_name(&shape).text, device->name);
    if (shape.fused && device->type == QN_DEVICE_GPU && !qn_device_may_fuse(device))
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs an NVIDIA card from Volta on; try it as `chained`",
                       qn_shape_name(&shape).text);
    if (!device_runs(device, &shape, TRUE))
        return qn_fail(error, QN_ERROR_INPUT,
                       "transform %s needs more work-items or local memory than %s has",
                       qn_shape_name(&shape).text, device->name);
    g_array_append_val(shapes, shape);
    return TRUE;
}

static void add_variants(const QnDeviceInfo *device, const QnShapeRequest *request, QnShape shape,
                         QnTier tier, GArray *shapes)
{
    shape.tier = tier;
    shape.chained = qn_device_may_chain(device) && !request->portable;
    shape.fused = fuses_well(device, request, &shape);
    if (shape.fused) {
        g_array_append_val(shapes, shape);
        shape.tier = MAX(tier, QN_TIER_LATER);
        shape.fused = FALSE;
    }
    if (shape.chained) {
        g_array_append_val(shapes, shape);
        /* On NVIDIA's cards a third pass has never paid. */
        shape.tier =
            device->compiler == QN_VENDOR_NVIDIA ? QN_TIER_RESERVE : MAX(tier, QN_TIER_LATER);
        shape.chained = FALSE;
    }
    g_array_append_val(shapes, shape);
}

/* Puts the best shape in `tier`, and the next shapes in QN_TIER_LATER at the earliest. One of the
 * shapes keeps to the limits that the device reports. */
static void add_ranked(const QnDeviceInfo *device, const QnShapeRequest *request,
                       const GArray *ranked, QnTier tier, GArray *shapes)
{
    /* On a CPU, compiling more shapes would take longer than the jobs it is fit for. */
    const guint most =
        device->type == QN_DEVICE_GPU && tier != QN_TIER_RESERVE ? QN_RANKED_SHAPES : 1;
    gboolean has_sure_one = FALSE;
    for (guint i = 0; i < ranked->len && (i < most || !has_sure_one); i++) {
        const QnShape *shape = &g_array_index(ranked, QnCandidate, i).shape;
        const gboolean is_sure = device_runs(device, shape, FALSE);
        if (i < most || is_sure)
            add_variants(device, request, *shape,
                         i == 0 ? tier : MAX(tier, i < most ? QN_TIER_LATER : QN_TIER_RESERVE),
                         shapes);
        has_sure_one |= is_sure;
    }
}

static double best_cost(const GArray *ranked)
{
    return ranked->len > 0 ? g_array_index(ranked, QnCandidate, 0).cost : G_MAXFLOAT;
}

/* The costs are those of a card with fast double precision. */
static QnTier tier_by_cost(const GArray *own, const GArray *other)
{
    return best_cost(own) <= best_cost(other)             ? QN_TIER_FIRST
           : best_cost(own) < HOPELESS * best_cost(other) ? QN_TIER_LATER
                                                          : QN_TIER_RESERVE;
}

static void add_mersenne_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes)
{
    g_autoptr(GArray) real = device->fp64 && !request->integer
                                 ? qn_rank_real(device, request)
                                 : g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    g_autoptr(GArray) fitted = device->type == QN_DEVICE_GPU || real->len == 0
                                   ? qn_rank_fitted(device, request)
                                   : g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    const QnFp64Rate rate = qn_fp64_rate(device);
    QnTier real_tier = rate == QN_FP64_SLOW && fitted->len > 0 ? QN_TIER_RESERVE : QN_TIER_FIRST;
    QnTier fitted_tier = QN_TIER_FIRST;
    if (rate == QN_FP64_FAST) {
        real_tier = tier_by_cost(real, fitted);
        fitted_tier = tier_by_cost(fitted, real);
    }
    add_ranked(device, request, real, real_tier, shapes);
    add_ranked(device, request, fitted, fitted_tier, shapes);
}

static int soonest_first(const void *left, const void *right)
{
    return (int)((const QnShape *)left)->tier - (int)((const QnShape *)right)->tier;
}

static gboolean add_best_shapes(const QnDeviceInfo *device, const QnShapeRequest *request,
                                GArray *shapes, GError **error)
{
    if (request->modulus.p) {
        add_mersenne_shapes(device, request, shapes);
    } else {
        g_autoptr(GArray) ranked = qn_rank_fermat(device, request);
        add_ranked(device, request, ranked, QN_TIER_FIRST, shapes);
    }
    g_array_sort(shapes, soonest_first); /* It keeps the order of equals. */
    return shapes->len > 0 ||
           qn_fail(error, QN_ERROR_NO_DEVICE, "%s can run no transform that is long enough%s",
                   device->name, request->min_words ? " for --fft; leave that option out" : "");
}

GArray *qn_shapes_plan(const QnDeviceInfo *device, const QnShapeRequest *request, GError **error)
{
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(QnShape));
    const gboolean chosen = request->shape && qn_shape_words(request->shape) >= request->min_words;
    if (!(chosen ? add_users_shape : add_best_shapes)(device, request, shapes, error))
        return NULL;
    return g_steal_pointer(&shapes);
}

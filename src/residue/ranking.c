#include "residue/ranking.h"

#include "device/abilities.h"
#include "device/variants.h"
#include "residue/footprint.h"

enum {
    /* Beyond these, launches cost the host little, and fusing costs the device a few percent. */
    FUSED_REAL_WORDS = 5376 << 10,
    FUSED_FITTED_WORDS = 1 << 20,
    FUSED_FERMAT_WORDS = 1 << 21,
};

int qn_cheapest_first(const void *left, const void *right)
{
    const double a = ((const QnCandidate *)left)->cost;
    const double b = ((const QnCandidate *)right)->cost;
    return (a > b) - (a < b);
}

gboolean qn_device_runs(const QnDeviceInfo *device, const QnShape *shape, gboolean may_hope)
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
           qn_device_runs(device, shape, shape->field == QN_FIELD_FP64) &&
           (!portable || qn_shape_fits(shape, QN_PORTABLE_ITEMS, QN_PORTABLE_LOCAL_BYTES)) &&
           qn_layout_fit(&request->modulus, shape, &layout) && layout.is_safe &&
           layout.spare_bits >= request->spare_bits;
}

gboolean qn_shape_fuses_well(const QnDeviceInfo *device, const QnShapeRequest *request,
                             const QnShape *shape)
{
    const uint32_t words = qn_shape_words(shape);
    const uint32_t held = qn_tile_held(&shape->rows);
    QnShape fused = *shape;
    fused.chained = fused.fused = TRUE;
    if (!qn_device_may_fuse(device) || request->portable || shape->middle > 1 ||
        !qn_device_runs(device, &fused, FALSE))
        return FALSE;
    /* Fused, the rows have all primes at once. With three and eight points in a work-item, the code
     * of both passes outgrows the cache for instructions. */
    if (qn_field_is_fitted(shape->field))
        return words <= FUSED_FITTED_WORDS && held <= 4;
    if (qn_field_is_fermats(shape->field))
        return words <= FUSED_FERMAT_WORDS && held * qn_field_primes(shape->field) <= 16;
    return words <= FUSED_REAL_WORDS &&
           (words <= 1 << 18 || qn_tile_items(&shape->columns) == qn_tile_items(&shape->rows));
}

double qn_cost_with_launches(const QnDeviceInfo *device, const QnShapeRequest *request,
                             const QnShape *shape, double cost)
{
    if (!qn_device_may_fuse(device) || qn_shape_fuses_well(device, request, shape))
        return cost;
    const double seconds_each = 1e-12 * 132 / MAX(device->compute_units, 1);
    return qn_time_with_launches(cost * seconds_each, shape->middle > 1 ? 4 : 2) / seconds_each;
}

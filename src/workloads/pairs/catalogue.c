#include "workloads/pairs/catalogue.h"

#include <math.h>

#include "astro/cosmology.h"
#include "base/error.h"
#include "workloads/pairs/columns.h"

static const double MAX_REDSHIFT = 20;
static const double MAX_DISTANCE = 1e12;
static const double MAX_WEIGHT = 1e100;

typedef struct {
    const QnPairsGeometry *geometry;
    QnPairsChoice choice;
} Conversion;

static gboolean refuse_dec(const double *values, const Conversion *conversion, GError **error)
{
    const double ra = fabs(values[0]);
    const double dec = fabs(values[1]);
    const char *cause = "check --units and --columns";
    if (conversion->choice.units[1] == QN_ANGLE_DEG && ra <= 90 && dec <= 360)
        cause = "the columns may be swapped (use --columns), or in arcminutes (--units arcmin)";
    else if (conversion->choice.units[1] == QN_ANGLE_DEG && dec <= 90 * 60)
        cause = "the angles may be in arcminutes (use --units arcmin), or the columns swapped or "
                "others (--columns)";
    else if (conversion->choice.units[1] != QN_ANGLE_ARCSEC && dec > 90 * 60 && dec <= 90 * 3600)
        cause = "the angles may be in arcseconds (use --units arcsec), or the columns swapped or "
                "others (--columns)";
    return qn_fail(error, QN_ERROR_INPUT, "Dec is %.10g %s, beyond the pole; %s", values[1],
                   qn_angle_unit_name(conversion->choice.units[1]), cause);
}

static gboolean find_distance(const QnPairsGeometry *geometry, double value, double *distance,
                              GError **error)
{
    *distance = value * geometry->distance_scale;
    if (geometry->coordinates == QN_AT_DISTANCE)
        return (*distance >= 0 && *distance <= MAX_DISTANCE) ||
               qn_fail(error, QN_ERROR_INPUT, "the distance %g is not between 0 and %g", *distance,
                       MAX_DISTANCE);
    if (*distance < 0 || *distance > MAX_REDSHIFT)
        return qn_fail(error, QN_ERROR_INPUT, "the redshift %g is not between 0 and %g; %s",
                       *distance, MAX_REDSHIFT,
                       *distance < 0 ? "remove such rows"
                                     : "for cz in km/s, add --distance-scale 3.33564095198e-6");
    *distance = qn_comoving_distance(*distance, geometry->omega_m);
    return TRUE;
}

static gboolean place_on_sky(const Conversion *conversion, const double *values, QnPoint *point,
                             GError **error)
{
    const double ra = qn_angle_to_degrees(values[0], conversion->choice.units[0]);
    const double dec = qn_angle_to_degrees(values[1], conversion->choice.units[1]);
    /* Pi/2 in single precision is a little more than that. */
    if (fabs(dec) > (conversion->choice.units[1] == QN_ANGLE_RAD ? 90.00001 : 90))
        return refuse_dec(values, conversion, error);
    if (fabs(ra) > 1e6)
        return qn_fail(error, QN_ERROR_INPUT, "RA is %g, which cannot be meant; check --columns",
                       values[0]);
    qn_unit_vector(ra, dec, point->at);
    double distance = 1;
    if (conversion->choice.n_coordinates == 3 &&
        !find_distance(conversion->geometry, values[2], &distance, error))
        return FALSE;
    for (int axis = 0; axis < 3; axis++)
        point->at[axis] *= distance;
    return TRUE;
}

/* Simulations leave points a little outside the box, and some centre it on 0. */
static gboolean place_in_box(const double box[3], const double *values, QnPoint *point,
                             GError **error)
{
    for (int axis = 0; axis < 3; axis++) {
        const double value = values[axis];
        if (value < -0.75 * box[axis] || value > 1.25 * box[axis])
            return qn_fail(error, QN_ERROR_INPUT,
                           "%c is %g, far outside a box of %g; check --box and its unit",
                           "xyz"[axis], value, box[axis]);
        const double inside = value < 0 ? value + box[axis] : value;
        point->at[axis] = inside >= box[axis] ? inside - box[axis] : inside;
    }
    return TRUE;
}

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const Conversion *conversion = user;
    QnPoint point = {.weight = 1};
    if (conversion->geometry->coordinates == QN_IN_BOX
            ? !place_in_box(conversion->geometry->box, values, &point, error)
            : !place_on_sky(conversion, values, &point, error))
        return FALSE;
    qn_point_flush(&point);
    values += conversion->choice.n_coordinates;
    for (size_t i = 0; i < conversion->choice.n_weights; i++)
        point.weight *= *values++;
    if (!(fabs(point.weight) <= MAX_WEIGHT))
        return qn_fail(error, QN_ERROR_INPUT, "the weight %g is above %g", point.weight,
                       MAX_WEIGHT);
    if (conversion->choice.has_patch && (*values != floor(*values) || fabs(*values) > INT32_MAX))
        return qn_fail(error, QN_ERROR_INPUT, "the patch %.10g is not a whole number below 2^31",
                       *values);
    point.patch = conversion->choice.has_patch ? (int32_t)*values : 0;
    *(QnPoint *)record = point;
    return TRUE;
}

/* Products of weights are rounded relative to the largest, and most must keep six digits. */
static gboolean check_weights(const char *path, const QnCatalogue *catalogue, GError **error)
{
    const double largest = ldexp(1, QN_WEIGHT_BITS) / qn_catalogue_weight_scale(catalogue);
    size_t small = 0;
    size_t zero = 0;
    for (size_t i = 0; i < catalogue->count && catalogue->weighted; i++) {
        zero += catalogue->points[i].weight == 0;
        small += fabs(catalogue->points[i].weight) < largest * 0x1p-18;
    }
    if (2 * (small - zero) <= catalogue->count - zero)
        return TRUE;
    return qn_fail(
        error, QN_ERROR_INPUT,
        "%s: some weight is above %.2g, over 10^5 times most others, which would be rounded "
        "away; it may mark a missing value",
        path, largest / 2);
}

gboolean qn_catalogue_read(const QnRuntime *rt, const QnPairsOrigin *origin,
                           const QnPairsGeometry *geometry, QnReview review, QnCatalogue *catalogue,
                           GError **error)
{
    *catalogue = (QnCatalogue){.weighted = origin->weights != NULL};
    g_autoptr(QnTable) table = qn_table_open(origin->path, error);
    if (!table)
        return FALSE;
    Conversion conversion = {.geometry = geometry};
    QnRowReader reader = {.record_bytes = sizeof(QnPoint),
                          .most_rows = QN_MAX_POINTS,
                          .convert = convert,
                          .user = &conversion,
                          .review = review};
    /* With no columns it has no rows, but may have a count line to answer for. */
    if (qn_table_columns(table)->len > 0 &&
        !qn_columns_choose(rt, table, origin, geometry, &conversion.choice, &reader, error))
        return FALSE;
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, rt, &reader, &records, error);
    catalogue->points = records.data;
    catalogue->count = records.count;
    if (ok && records.count == 0)
        qn_log(rt, QN_LOG_WARNING, "%s has no rows", origin->path);
    return ok && check_weights(origin->path, catalogue, error);
}

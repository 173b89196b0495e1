#include "workloads/pairs/catalogue.h"

#include <math.h>

#include "astro/barycentre.h"
#include "astro/cosmology.h"
#include "base/error.h"
#include "table/input.h"
#include "workloads/pairs/columns.h"
#include "workloads/pairs/sentinels.h"
#include "workloads/pairs/wrap.h"

static const double MAX_REDSHIFT = 20;
static const double MAX_DISTANCE = 1e12;
static const double MAX_WEIGHT = 1e100;
static const double MIN_WEIGHT = 1e-100; /* For the largest weight of a catalogue. */

typedef struct {
    const QnPairsGeometry *geometry;
    const QnPairsColumns *columns;
    QnSentinelCensus *censuses; /* One for each coordinate. */
} Conversion;

/* From rows to points */

static gboolean refuses_sentinels(const Conversion *conversion)
{
    return !(conversion->geometry->allowed & QN_ALLOW_SENTINELS);
}

static gboolean is_sentinel(const Conversion *conversion, double value)
{
    return refuses_sentinels(conversion) && qn_is_sentinel(value);
}

static gboolean refuse_sentinel(const char *what, double value, GError **error)
{
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s is %.7g, which marks a missing value; leave such rows out with --where, or "
                   "give --allow sentinels if it is meant",
                   what, value);
}

static gboolean refuse_dec(const double *values, const Conversion *conversion, GError **error)
{
    const double ra = fabs(values[0]);
    const double dec = fabs(values[1]);
    const QnAngleUnit unit = conversion->columns->angle_units[1];
    if (unit == QN_ANGLE_DEG && is_sentinel(conversion, values[1]))
        return qn_fail(error, QN_ERROR_INPUT,
                       "Dec is %.7g, beyond the pole, and may mark a missing value; leave such "
                       "rows out with --where, or check --units",
                       values[1]);
    const char *cause = "check --units and --columns";
    if (unit == QN_ANGLE_DEG && ra <= 90 && dec <= 360)
        cause = "the columns may be swapped (use --columns), or in arcminutes (--units arcmin)";
    else if (unit == QN_ANGLE_DEG && dec <= 90 * 60)
        cause = "the angles may be in arcminutes (use --units arcmin), or the columns swapped or "
                "others (--columns)";
    else if (unit != QN_ANGLE_ARCSEC && dec > 90 * 60 && dec <= 90 * 3600)
        cause = "the angles may be in arcseconds (use --units arcsec), or the columns swapped or "
                "others (--columns)";
    return qn_fail(error, QN_ERROR_INPUT, "Dec is %.10g %s, beyond the pole; %s", values[1],
                   qn_angle_unit_name(unit), cause);
}

static gboolean find_distance(const Conversion *conversion, double value, double *distance,
                              GError **error)
{
    const QnPairsGeometry *geometry = conversion->geometry;
    *distance = value * conversion->columns->length_scales[2];
    /* Rows with no redshift would all lie at the observer, and pair with each other. */
    if (value == 0 && refuses_sentinels(conversion))
        return refuse_sentinel(
            geometry->coordinates == QN_AT_DISTANCE ? "the distance" : "the redshift", 0, error);
    if (geometry->coordinates == QN_AT_DISTANCE)
        return (*distance >= 0 && *distance <= MAX_DISTANCE) ||
               qn_fail(error, QN_ERROR_INPUT, "the distance %g is not between 0 and %g", *distance,
                       MAX_DISTANCE);
    if (*distance < 0 || *distance > MAX_REDSHIFT)
        return qn_fail(error, QN_ERROR_INPUT, "the redshift %g is not between 0 and %g; %s",
                       *distance, MAX_REDSHIFT,
                       *distance < 0 ? "leave such rows out with --where"
                                     : "for cz in km/s, add --distance-scale 3.33564095198e-6");
    *distance = qn_comoving_distance(*distance, geometry->omega_m);
    return TRUE;
}

static gboolean place_on_sky(const Conversion *conversion, const double *values, QnPoint *point,
                             GError **error)
{
    const double ra = qn_angle_to_degrees(values[0], conversion->columns->angle_units[0]);
    const double dec = qn_angle_to_degrees(values[1], conversion->columns->angle_units[1]);
    /* Pi/2 in single precision is a little more than 90 degrees. */
    if (fabs(dec) > (conversion->columns->angle_units[1] == QN_ANGLE_RAD ? 90.00001 : 90))
        return refuse_dec(values, conversion, error);
    if (fabs(ra) > 1e6)
        return qn_fail(error, QN_ERROR_INPUT, "RA is %g, which cannot be meant; check --columns",
                       values[0]);
    /* A field that runs through 0 may go on past 360 degrees. */
    if (fabs(ra) > 720 && refuses_sentinels(conversion))
        return qn_fail(error, QN_ERROR_INPUT,
                       "RA is %.10g degrees, beyond two turns, and may mark a missing value; leave "
                       "such rows out with --where, or give --allow sentinels to wrap them",
                       ra);
    qn_unit_vector(ra, dec, point->at);
    double distance = 1;
    if (conversion->columns->n_coordinates == 3 &&
        !find_distance(conversion, values[2], &distance, error))
        return FALSE;
    for (int axis = 0; axis < 3; axis++)
        point->at[axis] *= distance;
    return TRUE;
}

/* Simulations leave points a little outside the box, and some centre it on 0. One coordinate may
 * equal a sentinel by chance, but hardly all three. */
static gboolean place_in_space(const Conversion *conversion, const double *values, QnPoint *point,
                               GError **error)
{
    const double *box = conversion->geometry->box;
    if (values[0] == values[1] && values[0] == values[2] && is_sentinel(conversion, values[0]))
        return refuse_sentinel("each of x, y and z", values[0], error);
    for (int axis = 0; axis < 3; axis++) {
        const double value = values[axis] * conversion->columns->length_scales[axis];
        if (conversion->columns->coordinates == QN_IN_BOX &&
            (value < -0.75 * box[axis] || value > 1.25 * box[axis]))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%c is %g, far outside a box of %g; check --box and its unit",
                           "xyz"[axis], value, box[axis]);
        if (fabs(value) > MAX_DISTANCE)
            return qn_fail(error, QN_ERROR_INPUT, "%c is %g, and may be at most %g in size",
                           "xyz"[axis], value, MAX_DISTANCE);
        point->at[axis] = value;
    }
    return TRUE;
}

static gboolean find_weight(const Conversion *conversion, const double *values, double *weight,
                            GError **error)
{
    const QnPairsColumns *columns = conversion->columns;
    *weight = 1;
    for (size_t i = 0; i < columns->n_weights; i++) {
        if (is_sentinel(conversion, values[i]))
            return refuse_sentinel("a column of the weight", values[i], error);
        *weight *= values[i];
    }
    if (columns->weight && !qn_expression_evaluate(columns->weight, values, weight, error))
        return FALSE;
    if (!isfinite(*weight))
        return qn_fail(error, QN_ERROR_INPUT,
                       "the weight comes to %s, as after a division by 0; leave such rows out with "
                       "--where",
                       isnan(*weight) ? "NaN" : "infinity");
    return fabs(*weight) <= MAX_WEIGHT ||
           qn_fail(error, QN_ERROR_INPUT, "the weight %g is above %g", *weight, MAX_WEIGHT);
}

static gboolean find_patch(const Conversion *conversion, double value, int32_t *patch,
                           GError **error)
{
    if (is_sentinel(conversion, value))
        return refuse_sentinel("the patch", value, error);
    if (value != floor(value) || fabs(value) > INT32_MAX)
        return qn_fail(error, QN_ERROR_INPUT, "the patch %.10g is not a whole number below 2^31",
                       value);
    *patch = (int32_t)value;
    return TRUE;
}

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const Conversion *conversion = user;
    const QnPairsColumns *columns = conversion->columns;
    const double *weights = values + columns->n_coordinates;
    QnPoint point = {0};
    if (qn_coordinates_are_cartesian(columns->coordinates)
            ? !place_in_space(conversion, values, &point, error)
            : !place_on_sky(conversion, values, &point, error))
        return FALSE;
    qn_point_flush(&point);
    if (!find_weight(conversion, weights, &point.weight, error) ||
        (columns->has_patch &&
         !find_patch(conversion, weights[columns->n_weights], &point.patch, error)))
        return FALSE;
    for (size_t axis = 0; axis < columns->n_coordinates; axis++)
        qn_census_add(&conversion->censuses[axis], values[axis]);
    *(QnPoint *)record = point;
    return TRUE;
}

/* The catalogue as a whole */

/* Each record is a point and then its words. The words move out, and the points close up. */
static gboolean take_bits(const char *path, size_t n_words, QnCatalogue *catalogue, GError **error)
{
    const size_t bytes = n_words * sizeof(uint64_t);
    catalogue->bit_words = (uint32_t)n_words;
    catalogue->bits = g_try_malloc_n(MAX(catalogue->count, 1), bytes);
    if (!catalogue->bits)
        return qn_fail(error, QN_ERROR_NO_FIT, "%s: the host has no memory for its bits", path);
    for (size_t row = 0; row < catalogue->count; row++) {
        const char *record = (const char *)catalogue->points + row * (sizeof(QnPoint) + bytes);
        memcpy(catalogue->bits + row * n_words, record + sizeof(QnPoint), bytes);
        memmove(&catalogue->points[row], record, sizeof(QnPoint));
        catalogue->points[row].row = (uint32_t)row;
    }
    return TRUE;
}

static gboolean check_censuses(const char *path, const Conversion *conversion, GError **error)
{
    static const char *const names[][3] = {{"RA", "Dec", "the redshift"}, {"x", "y", "z"}};
    const gboolean cartesian = qn_coordinates_are_cartesian(conversion->columns->coordinates);
    for (size_t axis = 0; axis < 3 && refuses_sentinels(conversion); axis++) {
        double mark = 0;
        const size_t rows = qn_census_missing(&conversion->censuses[axis], &mark);
        if (rows == 0)
            continue;
        g_autofree char *what = g_strdup_printf("%s: in %zu row%s, %s", path, rows,
                                                rows == 1 ? "" : "s", names[cartesian][axis]);
        return refuse_sentinel(what, mark, error);
    }
    return TRUE;
}

/* Distances that could all be redshifts, and are all below the top edge, are redshifts. */
static gboolean check_distances(const char *path, const QnPairsGeometry *geometry,
                                const QnCatalogue *catalogue, GError **error)
{
    const double bound = MIN(MAX_REDSHIFT, geometry->top_edge);
    double furthest = 0;
    for (size_t i = 0; i < catalogue->count && furthest < bound; i++) {
        const double *at = catalogue->points[i].at;
        furthest = MAX(furthest, sqrt(qn_dot(at, at)));
    }
    return catalogue->count == 0 || furthest >= bound ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s: the third column reaches only %.3g, and the bins %g, so it seems to hold "
                   "redshifts; give --omega-m, such as 0.31, or --distance-scale 1 if it holds "
                   "distances",
                   path, furthest, geometry->top_edge);
}

/* A condition that keeps nothing is a slip, though an empty file is not. */
static gboolean tell_of_rows(const QnRuntime *rt, const QnPairsOrigin *origin,
                             const QnRecords *records, GError **error)
{
    const size_t rows = records->count + records->left_out;
    if (rows == 0)
        qn_log(rt, qn_input_named(rt->inputs, origin->path) ? QN_LOG_INFO : QN_LOG_WARNING,
               "%s has no rows", origin->path);
    else if (records->count == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: '%.200s' is true for none of its %zu rows; check %swhere%s",
                       origin->path, origin->where, rows, origin->prefix, origin->suffix);
    else if (records->undecided > 0)
        qn_log(rt, QN_LOG_WARNING,
               "%s: --where keeps %zu of %zu rows; it leaves out %zu because a value is missing",
               origin->path, records->count, rows, records->undecided);
    else if (origin->where)
        qn_log(rt, QN_LOG_INFO, "%s: --where keeps %zu of %zu rows", origin->path, records->count,
               rows);
    return TRUE;
}

/* Products of weights are rounded relative to the largest, and most must keep six digits. */
static gboolean check_weights(const char *path, const QnCatalogue *catalogue, GError **error)
{
    const double largest = ldexp(1, QN_WEIGHT_BITS) / qn_catalogue_weight_scale(catalogue);
    size_t small = 0;
    size_t zero = 0;
    double top = 0;
    for (size_t i = 0; i < catalogue->count && catalogue->weighted; i++) {
        top = MAX(top, fabs(catalogue->points[i].weight));
        zero += catalogue->points[i].weight == 0 ? 1 : 0;
        small += fabs(catalogue->points[i].weight) < largest * 0x1p-18 ? 1 : 0;
    }
    if (2 * (small - zero) <= catalogue->count - zero)
        return TRUE;
    if (top < MIN_WEIGHT)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the largest weight is %.2g, and must be at least %g; multiply them all "
                       "by a constant, as in --weights 'W*1e%.0f'",
                       path, top, MIN_WEIGHT, fmin(-log10(top), 308));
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
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, origin->path, NULL, error);
    if (!table)
        return FALSE;
    g_auto(QnPairsColumns) columns = {0};
    QnSentinelCensus censuses[3] = {[2].of_redshifts = geometry->coordinates == QN_AT_REDSHIFT};
    const Conversion conversion = {geometry, &columns, censuses};
    QnRowReader reader = {.most_rows = QN_MAX_POINTS, .convert = convert, .user = &conversion};
    /* With no columns it has no rows, but may have a count line to answer for. */
    if (qn_table_columns(table)->len > 0 &&
        !qn_pairs_columns_choose(rt, table, origin, geometry, &columns, &reader, error))
        return FALSE;
    reader.record_bytes = sizeof(QnPoint) + reader.n_words * sizeof(uint64_t);
    reader.review = reader.n_words ? (QnReview){0} : review;
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, rt, &reader, &records, error);
    catalogue->points = records.data;
    catalogue->count = records.count;
    if (!ok || !tell_of_rows(rt, origin, &records, error) ||
        !check_censuses(origin->path, &conversion, error))
        return FALSE;
    if (reader.n_words &&
        (!take_bits(origin->path, reader.n_words, catalogue, error) ||
         (review.call && !review.call(review.user, catalogue->points, 0, catalogue->count, error))))
        return FALSE;
    return (!columns.may_be_redshift ||
            check_distances(origin->path, geometry, catalogue, error)) &&
           (geometry->coordinates != QN_IN_BOX ||
            qn_catalogue_wrap(origin->path, geometry, catalogue, error)) &&
           check_weights(origin->path, catalogue, error);
}

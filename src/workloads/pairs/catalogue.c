#include "workloads/pairs/catalogue.h"

#include <math.h>

#include "astro/cosmology.h"
#include "astro/table.h"
#include "base/error.h"

static const double MAX_REDSHIFT = 20;
static const double MAX_DISTANCE = 1e12;
static const double MAX_WEIGHT = 1e100;

typedef struct {
    const QnGeometry *geometry;
    QnAngleUnit units[2];
    size_t n_coordinates, n_weights;
    gboolean has_patch;
} Conversion;

static gboolean refuse_dec(const double *values, const Conversion *conversion, GError **error)
{
    const double ra = fabs(values[0]);
    const double dec = fabs(values[1]);
    const char *cause = "check --units and --columns";
    if (conversion->units[1] == QN_ANGLE_DEG && ra <= 90 && dec <= 360)
        cause = "the columns may be swapped (use --columns), or in arcminutes (--units arcmin)";
    else if (conversion->units[1] == QN_ANGLE_DEG && dec <= 90 * 60)
        cause = "the angles may be in arcminutes (use --units arcmin), or the columns swapped or "
                "others (--columns)";
    else if (conversion->units[1] != QN_ANGLE_ARCSEC && dec > 90 * 60 && dec <= 90 * 3600)
        cause = "the angles may be in arcseconds (use --units arcsec), or the columns swapped or "
                "others (--columns)";
    return qn_fail(error, QN_ERROR_INPUT, "Dec is %.10g %s, beyond the pole; %s", values[1],
                   qn_angle_unit_name(conversion->units[1]), cause);
}

static gboolean find_distance(const QnGeometry *geometry, double value, double *distance,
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
    const double ra = qn_angle_to_degrees(values[0], conversion->units[0]);
    const double dec = qn_angle_to_degrees(values[1], conversion->units[1]);
    /* Pi/2 in single precision is a little more than that. */
    if (fabs(dec) > (conversion->units[1] == QN_ANGLE_RAD ? 90.00001 : 90))
        return refuse_dec(values, conversion, error);
    if (fabs(ra) > 1e6)
        return qn_fail(error, QN_ERROR_INPUT, "RA is %g, which cannot be meant; check --columns",
                       values[0]);
    qn_unit_vector(ra, dec, point->at);
    double distance = 1;
    if (conversion->n_coordinates == 3 &&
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
    values += conversion->n_coordinates;
    for (size_t i = 0; i < conversion->n_weights; i++)
        point.weight *= *values++;
    if (!(fabs(point.weight) <= MAX_WEIGHT))
        return qn_fail(error, QN_ERROR_INPUT, "the weight %g is above %g", point.weight,
                       MAX_WEIGHT);
    if (conversion->has_patch && (*values != floor(*values) || fabs(*values) > INT32_MAX))
        return qn_fail(error, QN_ERROR_INPUT, "the patch %.10g is not a whole number below 2^31",
                       *values);
    point.patch = conversion->has_patch ? (int32_t)*values : 0;
    *(QnPoint *)record = point;
    return TRUE;
}

/* Columns */

static const char *const *usual_names(QnCoordinates coordinates, size_t axis)
{
    static const char *const names[][15] = {
        {"ra", "ra_deg", "ra_rad", "ra_arcmin", "ra_arcsec", "raj2000", "_raj2000", "ra_j2000",
         "ra_icrs", "alpha_j2000", "right_ascension", "lon"},
        {"dec", "dec_deg", "dec_rad", "dec_arcmin", "dec_arcsec", "dej2000", "_dej2000", "decj2000",
         "dec_j2000", "de_icrs", "delta_j2000", "declination", "lat"},
        {"z", "redshift"},
        {"distance", "dist", "chi"},
        {"x"},
        {"y"},
        {"z"},
    };
    if (coordinates == QN_IN_BOX)
        return names[4 + axis];
    return names[axis + (axis == 2 && coordinates == QN_AT_DISTANCE)];
}

static const char *coordinate_names(QnCoordinates coordinates)
{
    static const char *const names[] = {"RA,DEC", "RA,DEC,REDSHIFT", "RA,DEC,DISTANCE", "X,Y,Z"};
    return names[coordinates];
}

static const QnColumn *column_at(const QnTable *table, size_t index)
{
    return &g_array_index(qn_table_columns(table), QnColumn, index);
}

/* By the usual names; else the first columns of numbers, unless a header offers a choice. */
static gboolean guess_coordinates(const QnTable *table, QnCoordinates coordinates, size_t wanted,
                                  QnRowReader *reader)
{
    const guint count = qn_table_columns(table)->len;
    for (size_t axis = 0; axis < wanted; axis++) {
        const int found = qn_table_guess(table, usual_names(coordinates, axis));
        if (found >= 0 && qn_table_find(table, column_at(table, (size_t)found)->name,
                                        &reader->columns[reader->n_columns], NULL))
            reader->n_columns++;
    }
    /* A third column with no name is more often a redshift than a distance. */
    if (reader->n_columns > 0 || coordinates == QN_AT_DISTANCE ||
        (column_at(table, 0)->name && count != wanted))
        return reader->n_columns == wanted;
    for (guint i = 0; i < count && reader->n_columns < wanted; i++) {
        if (column_at(table, i)->numeric)
            reader->columns[reader->n_columns++] = i;
    }
    return reader->n_columns == wanted;
}

static gboolean add_columns(const QnTable *table, const char *list, const char *separator,
                            QnRowReader *reader, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, separator, -1);
    for (char **name = names; *name; name++) {
        if (reader->n_columns == QN_TABLE_MAX_READ)
            return qn_fail(error, QN_ERROR_INPUT, "at most %d columns can be read",
                           QN_TABLE_MAX_READ);
        if (!qn_table_find(table, g_strstrip(*name), &reader->columns[reader->n_columns++], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean choose_coordinates(const QnTable *table, const QnOrigin *origin,
                                   const Conversion *conversion, QnRowReader *reader,
                                   GError **error)
{
    const QnCoordinates coordinates = conversion->geometry->coordinates;
    if (origin->columns && !add_columns(table, origin->columns, ",", reader, error))
        return FALSE;
    const size_t *columns = reader->columns;
    if (origin->columns ? reader->n_columns == conversion->n_coordinates && columns[0] != columns[1]
                        : guess_coordinates(table, coordinates, conversion->n_coordinates, reader))
        return TRUE;
    g_autofree char *known = qn_table_describe(table);
    return qn_fail(error, QN_ERROR_INPUT, "%s: name its columns with %scolumns%s %s%s; %s",
                   origin->path, origin->prefix, origin->suffix, coordinate_names(coordinates),
                   coordinates == QN_AT_DISTANCE ? ", or give --omega-m for redshifts" : "", known);
}

static gboolean choose_columns(const QnTable *table, const QnOrigin *origin, Conversion *conversion,
                               QnRowReader *reader, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!choose_coordinates(table, origin, conversion, reader, error))
        return FALSE;
    if (origin->weights && !add_columns(table, origin->weights, "*", reader, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %sweights%s sets its weights, and takes 'none'",
                       failure->message, origin->prefix, origin->suffix);
    conversion->n_weights = reader->n_columns - conversion->n_coordinates;
    if (origin->patch && !add_columns(table, origin->patch, "\n", reader, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %spatch-column%s sets its patches",
                       failure->message, origin->prefix, origin->suffix);
    return TRUE;
}

/* What the file says of a column's unit holds for that file, since --units is for all of them. */
static void choose_units(const QnRuntime *rt, const QnTable *table, const QnRowReader *reader,
                         Conversion *conversion)
{
    const QnAngleUnit asked = conversion->geometry->unit;
    for (size_t axis = 0; axis < 2 && conversion->geometry->coordinates != QN_IN_BOX; axis++) {
        const QnColumn *column = column_at(table, reader->columns[axis]);
        const QnAngleUnit stated = qn_angle_unit_named(column->unit);
        conversion->units[axis] = stated ? stated : asked ? asked : QN_ANGLE_DEG;
        if (stated && stated != (asked ? asked : QN_ANGLE_DEG))
            qn_log(rt, asked ? QN_LOG_WARNING : QN_LOG_INFO,
                   "%s: reading %s in %s, as the file says", qn_table_path(table), column->name,
                   qn_angle_unit_name(stated));
    }
}

gboolean qn_catalogue_read(const QnRuntime *rt, const QnOrigin *origin, const QnGeometry *geometry,
                           QnCatalogue *catalogue, GError **error)
{
    *catalogue = (QnCatalogue){.weighted = origin->weights != NULL};
    g_autoptr(QnTable) table = qn_table_open(origin->path, error);
    if (!table)
        return FALSE;
    Conversion conversion = {
        .geometry = geometry,
        .n_coordinates = geometry->coordinates == QN_ON_SKY ? 2 : 3,
        .has_patch = origin->patch != NULL,
    };
    QnRowReader reader = {.record_bytes = sizeof(QnPoint), .convert = convert, .user = &conversion};
    const guint width = qn_table_columns(table)->len;
    if (width > 0) { /* Else it has no rows, but may have a count line to answer for. */
        if (!choose_columns(table, origin, &conversion, &reader, error))
            return FALSE;
        choose_units(rt, table, &reader, &conversion);
        const gboolean plain = !column_at(table, 0)->name && width == reader.n_columns;
        if (!origin->columns && !plain &&
            qn_table_guess(table, usual_names(geometry->coordinates, 0)) < 0)
            qn_log(rt, QN_LOG_INFO, "%s has no usual column names: taking its first numbers as %s",
                   origin->path, coordinate_names(geometry->coordinates));
    }
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, rt, &reader, &records, error);
    catalogue->points = records.data;
    catalogue->count = records.count;
    if (ok && records.count == 0)
        qn_log(rt, QN_LOG_WARNING, "%s has no rows", origin->path);
    return ok;
}

#include "workloads/pairs/catalogue.h"

#include <math.h>

#include "astro/cosmology.h"
#include "base/error.h"

static const double MAX_REDSHIFT = 20;
static const double MAX_DISTANCE = 1e12;
static const double MAX_WEIGHT = 1e100;

/* A row's values are the coordinates, the factors of the weight, and the patch. */
typedef struct {
    const QnPairsGeometry *geometry;
    size_t n_coordinates, n_weights;
    gboolean has_patch;
    QnAngleUnit units[2];
} Conversion;

/* Which columns make the catalogue, and in what units */

#define QUALIFIED "([_ ]?(deg|rad|arcmin|arcsec|j?2000|icrs))*"

static const char *const COORDINATE_NAMES[] = {"RA,DEC", "RA,DEC,REDSHIFT", "RA,DEC,DISTANCE",
                                               "X,Y,Z"};

static const QnColumn *column_at(const QnTable *table, size_t index)
{
    return &g_array_index(qn_table_columns(table), QnColumn, index);
}

/* Names count in pairs, so that RA is never taken with a galactic latitude. The last pair could be
 * proper motions or errors, and is only for tables with room for nothing else. */
static void guess_angles(const QnTable *table, int found[2])
{
    static const char *const pairs[][2] = {
        {"ra", "dec"},
        {"_?(ra|alpha|right[_ ]?ascension)" QUALIFIED, "_?(dec?|delta|declination)" QUALIFIED},
        {"g?lon", "g?lat"},
        {"\\w+_ra|ra_\\w+", "\\w+_dec|dec_\\w+"},
    };
    const size_t count = G_N_ELEMENTS(pairs) - (qn_table_columns(table)->len > 3 ? 1 : 0);
    for (size_t i = 0; i < count; i++) {
        const int both[] = {qn_table_guess(table, pairs[i][0]), qn_table_guess(table, pairs[i][1])};
        const gboolean whole = both[0] >= 0 && both[1] >= 0;
        const gboolean numeric =
            whole && column_at(table, both[0])->numeric && column_at(table, both[1])->numeric;
        if (numeric || (whole && MIN(found[0], found[1]) < 0) || MAX(found[0], found[1]) < 0)
            memcpy(found, both, sizeof both);
        if (numeric)
            return;
    }
}

/* Beside g, r and i, z is a magnitude. */
static int guess_depth(const QnTable *table, QnCoordinates coordinates)
{
    if (coordinates == QN_AT_DISTANCE)
        return qn_table_guess(table, "distance|dist|chi");
    const int redshift = qn_table_guess(table, "redshift");
    const gboolean bands = qn_table_guess(table, "g") >= 0 && qn_table_guess(table, "i") >= 0;
    return redshift >= 0 || bands ? redshift : qn_table_guess(table, "z");
}

/* Goes by the usual names; else takes the first columns of numbers, unless a header offers a
 * choice. */
static gboolean guess_coordinates(const QnTable *table, QnCoordinates coordinates, size_t wanted,
                                  QnRowReader *reader, gboolean *by_name)
{
    int found[3] = {-1, -1, -1};
    for (size_t axis = 0; axis < 3 && coordinates == QN_IN_BOX; axis++)
        found[axis] = qn_table_guess(table, (char[]){"xyz"[axis], '\0'});
    if (coordinates != QN_IN_BOX) {
        guess_angles(table, found);
        found[2] = wanted == 3 ? guess_depth(table, coordinates) : -1;
    }
    for (size_t axis = 0; axis < wanted; axis++) {
        *by_name |= found[axis] >= 0;
        if (found[axis] >= 0 &&
            qn_table_find(table, column_at(table, found[axis])->name, &reader->columns[axis], NULL))
            reader->n_columns++;
    }
    const guint count = qn_table_columns(table)->len;
    /* A third column with no name is more often a redshift than a distance. */
    if (*by_name || coordinates == QN_AT_DISTANCE || (column_at(table, 0)->name && count != wanted))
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

static gboolean are_distinct(const size_t *columns, size_t count)
{
    return columns[0] != columns[1] &&
           (count < 3 || (columns[2] != columns[0] && columns[2] != columns[1]));
}

/* A guess by place among more columns than are needed may well be wrong. */
static void own_to_guess(const QnRuntime *rt, const QnTable *table, const QnPairsOrigin *origin,
                         QnCoordinates coordinates, const QnRowReader *reader, gboolean by_name)
{
    const gboolean spare = qn_table_columns(table)->len > reader->n_columns;
    if (!spare && (by_name || !column_at(table, 0)->name))
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < reader->n_columns; i++) {
        const char *name = column_at(table, reader->columns[i])->name;
        g_string_append(list, i ? "," : "");
        if (name)
            g_string_append(list, name);
        else
            g_string_append_printf(list, "%zu", reader->columns[i] + 1);
    }
    qn_log(rt, by_name ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s: taking the columns %s as %s; %scolumns%s sets them", origin->path, list->str,
           COORDINATE_NAMES[coordinates], origin->prefix, origin->suffix);
}

static gboolean choose_coordinates(const QnRuntime *rt, const QnTable *table,
                                   const QnPairsOrigin *origin, QnCoordinates coordinates,
                                   QnRowReader *reader, GError **error)
{
    const size_t wanted = coordinates == QN_ON_SKY ? 2 : 3;
    gboolean by_name = FALSE;
    if (origin->columns && !add_columns(table, origin->columns, ",", reader, error))
        return FALSE;
    if (origin->columns)
        return (reader->n_columns == wanted && are_distinct(reader->columns, wanted)) ||
               qn_fail(error, QN_ERROR_INPUT,
                       "%s: '%s' must be %zu different columns, as in %scolumns%s %s", origin->path,
                       origin->columns, wanted, origin->prefix, origin->suffix,
                       COORDINATE_NAMES[coordinates]);
    if (guess_coordinates(table, coordinates, wanted, reader, &by_name)) {
        own_to_guess(rt, table, origin, coordinates, reader, by_name);
        return TRUE;
    }
    g_autofree char *known = qn_table_describe(table);
    return qn_fail(error, QN_ERROR_INPUT, "%s: name its columns with %scolumns%s %s%s; %s",
                   origin->path, origin->prefix, origin->suffix, COORDINATE_NAMES[coordinates],
                   coordinates == QN_AT_DISTANCE ? ", or give --omega-m for redshifts" : "", known);
}

/* What a file says of a column's unit holds for that file, since --units is for all of them. */
static gboolean choose_unit(const QnRuntime *rt, const char *path, const QnColumn *column,
                            QnAngleUnit asked, QnAngleUnit *unit, GError **error)
{
    const QnAngleUnit stated = qn_angle_unit_named(column->unit);
    const QnAngleUnit otherwise = asked ? asked : QN_ANGLE_DEG;
    *unit = stated ? stated : otherwise;
    if (*unit != otherwise)
        qn_log(rt, asked ? QN_LOG_WARNING : QN_LOG_INFO, "%s: reading %s in %s, as the file says",
               path, column->name, qn_angle_unit_name(stated));
    /* An epoch or a frame often stands where a unit would. */
    if (stated || asked || !column->unit || !column->numeric ||
        g_regex_match_simple("^([jb]?(19|20)[0-9.]+|icrs|fk[45]|.*deg.*|-*)$", column->unit,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return TRUE;
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s: %s is in '%.40s', which is not a known unit; say what it is with --units",
                   path, column->name, column->unit);
}

/* Fills in the reader's columns. Logs any choice that it had to make. */
static gboolean choose_columns(const QnRuntime *rt, const QnTable *table,
                               const QnPairsOrigin *origin, Conversion *conversion,
                               QnRowReader *reader, GError **error)
{
    const QnPairsGeometry *geometry = conversion->geometry;
    g_autoptr(GError) failure = NULL;
    if (!choose_coordinates(rt, table, origin, geometry->coordinates, reader, error))
        return FALSE;
    conversion->n_coordinates = reader->n_columns;
    conversion->has_patch = origin->patch != NULL;
    if (origin->weights && !add_columns(table, origin->weights, "*", reader, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %sweights%s sets its weights, and takes 'none'",
                       failure->message, origin->prefix, origin->suffix);
    conversion->n_weights = reader->n_columns - conversion->n_coordinates;
    if (origin->patch && !add_columns(table, origin->patch, "\n", reader, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %spatch-column%s sets its patches",
                       failure->message, origin->prefix, origin->suffix);
    for (size_t axis = 0; axis < 2 && geometry->coordinates != QN_IN_BOX; axis++) {
        if (!choose_unit(rt, origin->path, column_at(table, reader->columns[axis]), geometry->unit,
                         &conversion->units[axis], error))
            return FALSE;
    }
    return TRUE;
}

/* From rows to points */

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
    const double ra = qn_angle_to_degrees(values[0], conversion->units[0]);
    const double dec = qn_angle_to_degrees(values[1], conversion->units[1]);
    /* Pi/2 in single precision is a little more than 90 degrees. */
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

/* Products of weights are rounded relative to the largest, and most must keep six digits. */
static gboolean check_weights(const char *path, const QnCatalogue *catalogue, GError **error)
{
    const double largest = ldexp(1, QN_WEIGHT_BITS) / qn_catalogue_weight_scale(catalogue);
    size_t small = 0;
    size_t zero = 0;
    for (size_t i = 0; i < catalogue->count && catalogue->weighted; i++) {
        zero += catalogue->points[i].weight == 0 ? 1 : 0;
        small += fabs(catalogue->points[i].weight) < largest * 0x1p-18 ? 1 : 0;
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
        !choose_columns(rt, table, origin, &conversion, &reader, error))
        return FALSE;
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, rt, &reader, &records, error);
    catalogue->points = records.data;
    catalogue->count = records.count;
    if (ok && records.count == 0)
        qn_log(rt, QN_LOG_WARNING, "%s has no rows", origin->path);
    return ok && check_weights(origin->path, catalogue, error);
}

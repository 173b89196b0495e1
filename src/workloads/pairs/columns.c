#include "workloads/pairs/columns.h"

#include <stdatomic.h>

#include "base/error.h"

#define QUALIFIED "([_ ]?(deg|rad|arcmin|arcsec|j?2000|icrs))*"

#define RA_NAMES "_?(ra|alpha|right[_ ]?ascension)" QUALIFIED
#define DISTANCE_NAMES "distance|dist|chi"
#define ANY_DISTANCE_NAMES "\\w*dist\\w*|chi"
#define REDSHIFT_NAMES "\\w*redshift\\w*|c?z|c?z_\\w+|\\w+_z|z(spec|phot|obs|cmb|helio|cos|rsd)\\w*"
#define POSITION_NAMES "(\\w*_)?(pos|positions?|coordinates|xyz)"

static const char *const COORDINATE_NAMES[] = {"RA,DEC", "RA,DEC,REDSHIFT", "RA,DEC,DISTANCE",
                                               "X,Y,Z", "X,Y,Z"};

/* What a choice of columns is made from, and what it fills in. */
typedef struct {
    const QnRuntime *rt;
    const QnTable *table;
    const QnPairsOrigin *origin;
    const QnPairsGeometry *geometry;
    QnPairsColumns *columns;
    QnRowReader *reader;
} Choice;

static gboolean is_named(const QnColumn *column, const char *pattern)
{
    g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
    return column->name &&
           g_regex_match_simple(whole, column->name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Guessing the coordinates */

/* Names count in pairs, so that RA is never taken with a galactic latitude. The last pair could be
 * proper motions or errors, and is only for tables with room for nothing else. */
static void guess_angles(const QnTable *table, int found[2])
{
    static const char *const pairs[][2] = {
        {"ra", "dec"},
        {RA_NAMES, "_?(dec?|delta|declination)" QUALIFIED},
        {"g?lon", "g?lat"},
        {"\\w+_ra|ra_\\w+", "\\w+_dec|dec_\\w+"},
    };
    const size_t count = G_N_ELEMENTS(pairs) - (qn_table_columns(table)->len > 3 ? 1 : 0);
    for (size_t i = 0; i < count; i++) {
        const int both[] = {qn_table_guess(table, pairs[i][0]), qn_table_guess(table, pairs[i][1])};
        const gboolean whole = both[0] >= 0 && both[1] >= 0;
        const gboolean numeric = whole && qn_table_column(table, both[0])->numeric &&
                                 qn_table_column(table, both[1])->numeric;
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
        return qn_table_guess(table, DISTANCE_NAMES);
    const int redshift = qn_table_guess(table, "redshift");
    const gboolean bands = qn_table_guess(table, "g") >= 0 && qn_table_guess(table, "i") >= 0;
    return redshift >= 0 || bands ? redshift : qn_table_guess(table, "z");
}

/* The column of three numbers a row that has a usual name of a position, or -1. */
static int guess_position(const QnTable *table)
{
    const int found = qn_table_guess(table, POSITION_NAMES);
    return found >= 0 && qn_table_column(table, found)->vector == 3 ? found : -1;
}

/* Beside RA or Dec, x and y are more often pixels, and z a redshift. */
static gboolean has_only_cartesian_names(const QnTable *table)
{
    int angles[2] = {-1, -1};
    guess_angles(table, angles);
    return MAX(angles[0], angles[1]) < 0 &&
           (guess_position(table) >= 0 ||
            (qn_table_guess(table, "x") >= 0 && qn_table_guess(table, "y") >= 0 &&
             qn_table_guess(table, "z") >= 0));
}

/* Goes by the usual names; else takes the first columns of numbers, unless a header offers a
 * choice. */
static gboolean guess_coordinates(const QnTable *table, QnCoordinates coordinates, size_t wanted,
                                  QnRowReader *reader, gboolean *by_name)
{
    int found[3] = {-1, -1, -1};
    for (size_t axis = 0; axis < 3 && qn_coordinates_are_cartesian(coordinates); axis++)
        found[axis] = qn_table_guess(table, (char[]){"xyz"[axis], '\0'});
    if (!qn_coordinates_are_cartesian(coordinates)) {
        guess_angles(table, found);
        found[2] = wanted == 3 ? guess_depth(table, coordinates) : -1;
    } else if (found[0] < 0 && guess_position(table) >= 0) {
        found[0] = guess_position(table);
        found[1] = found[2] = -1;
    }
    for (size_t axis = 0; axis < wanted; axis++) {
        *by_name |= found[axis] >= 0;
        if (found[axis] >= 0)
            qn_table_select(table, qn_table_column(table, found[axis])->name, reader, NULL);
    }
    const guint count = qn_table_columns(table)->len;
    /* A third column with no name is more often a redshift than a distance. */
    if (*by_name || coordinates == QN_AT_DISTANCE ||
        (qn_table_column(table, 0)->name && count != wanted))
        return reader->n_columns == wanted;
    for (guint i = 0; i < count && reader->n_columns < wanted; i++) {
        if (qn_table_column(table, i)->numeric)
            reader->columns[reader->n_columns++] = i;
    }
    return reader->n_columns == wanted;
}

static gboolean add_columns(const QnTable *table, const char *list, const char *separator,
                            QnRowReader *reader, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, separator, -1);
    for (char **name = names; *name; name++) {
        if (!qn_table_select(table, g_strstrip(*name), reader, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean are_distinct(const QnRowReader *reader)
{
    for (size_t i = 0; i < reader->n_columns; i++) {
        for (size_t k = 0; k < i; k++) {
            if (reader->columns[i] == reader->columns[k] &&
                reader->elements[i] == reader->elements[k])
                return FALSE;
        }
    }
    return TRUE;
}

/* A guess by place among more columns than are needed may well be wrong. */
static void own_to_guess(const QnRuntime *rt, const QnTable *table, const QnPairsOrigin *origin,
                         QnCoordinates coordinates, const QnRowReader *reader, gboolean by_name)
{
    const gboolean spare = qn_table_columns(table)->len > reader->n_columns;
    if (!spare && (by_name || !qn_table_column(table, 0)->name))
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < reader->n_columns; i++) {
        const char *name = qn_table_column(table, reader->columns[i])->name;
        g_string_append(list, i ? "," : "");
        if (name)
            g_string_append(list, name);
        else
            g_string_append_printf(list, "%zu", reader->columns[i] + 1);
        if (reader->elements[i])
            g_string_append_printf(list, "[%zu]", reader->elements[i]);
    }
    qn_log(rt, by_name ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s: taking the columns %s as %s; %scolumns%s sets them", origin->path, list->str,
           COORDINATE_NAMES[coordinates], origin->prefix, origin->suffix);
}

static gboolean find_coordinates(const QnRuntime *rt, const QnTable *table,
                                 const QnPairsOrigin *origin, QnCoordinates coordinates,
                                 QnRowReader *reader, GError **error)
{
    const size_t wanted = coordinates == QN_ON_SKY ? 2 : 3;
    gboolean by_name = FALSE;
    if (origin->columns && !add_columns(table, origin->columns, ",", reader, error))
        return FALSE;
    if (origin->columns)
        return (reader->n_columns == wanted && are_distinct(reader)) ||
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
                   coordinates == QN_AT_DISTANCE
                       ? ", or give --omega-m for redshifts or --cartesian for x, y, z"
                       : "",
                   known);
}

/* What the coordinates' names say they are */

/* Whether two names differ only where the first has an x and the second has `letter`. */
static gboolean is_next_axis(const char *x, const char *other, char letter)
{
    if (!x || !other || strlen(x) != strlen(other))
        return FALSE;
    size_t changes = 0;
    for (; *x; x++, other++) {
        const gboolean is_axis = g_ascii_tolower(*x) == 'x' && g_ascii_tolower(*other) == letter;
        changes += *x == *other ? 0 : is_axis ? 1 : 2;
    }
    return changes == 1;
}

/* Takes x, y, z, also as in pos_x, and a vector such as Position. Two angles may be called x and y
 * in a table with no z. */
static gboolean are_named_cartesian(const QnTable *table, const QnRowReader *chosen)
{
    const QnColumn *first = qn_table_column(table, chosen->columns[0]);
    if (chosen->columns[0] == chosen->columns[1])
        return first->vector == 3 && is_named(first, POSITION_NAMES);
    if (!is_next_axis(first->name, qn_table_column(table, chosen->columns[1])->name, 'y'))
        return FALSE;
    return chosen->n_columns == 2
               ? has_only_cartesian_names(table)
               : is_next_axis(first->name, qn_table_column(table, chosen->columns[2])->name, 'z');
}

/* Why the options cannot be right for columns of these names and units; or NULL. */
static const char *find_slip(const Choice *choice, const QnRowReader *chosen)
{
    const QnCoordinates coordinates = choice->columns->coordinates;
    const QnColumn *last = qn_table_column(choice->table, chosen->columns[chosen->n_columns - 1]);
    if (qn_coordinates_are_cartesian(coordinates))
        return is_named(qn_table_column(choice->table, chosen->columns[0]), RA_NAMES)
                   ? "are angles, and not x, y, z; leave out --box or --cartesian"
                   : NULL;
    if (are_named_cartesian(choice->table, chosen))
        return "are Cartesian, and not RA and Dec; give --mode r, smu or rppi, all three columns, "
               "and no --omega-m";
    if (coordinates == QN_AT_REDSHIFT && !choice->geometry->is_scaled &&
        (is_named(last, DISTANCE_NAMES) || qn_length_unit_named(last->unit)))
        return "end with a distance, and not a redshift; leave out --omega-m";
    if (coordinates == QN_AT_DISTANCE && !choice->geometry->is_scaled &&
        is_named(last, REDSHIFT_NAMES) && !is_named(last, ANY_DISTANCE_NAMES) &&
        !qn_length_unit_named(last->unit))
        return "end with a redshift, and not a distance; give --omega-m, such as 0.31, or for cz "
               "in km/s --distance-scale 0.01";
    return NULL;
}

static gboolean check_names(const Choice *choice, const QnRowReader *chosen, GError **error)
{
    const char *slip =
        choice->geometry->allowed & QN_ALLOW_NAMES ? NULL : find_slip(choice, chosen);
    if (!slip)
        return TRUE;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < chosen->n_columns; i++) {
        const char *name = qn_table_column(choice->table, chosen->columns[i])->name;
        g_string_append_printf(names, "%s'%.40s'", i ? ", " : "", name ? name : "");
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s: the columns %s %s. --allow names takes them as the options say",
                   choice->origin->path, names->str, slip);
}

/* Units */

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

/* Sets the factor that turns the column's lengths into those of the bins. */
static gboolean choose_length_scale(const Choice *choice, const QnColumn *column, double *scale,
                                    GError **error)
{
    const QnPairsGeometry *geometry = choice->geometry;
    const QnLengthUnit *stated = qn_length_unit_named(column->unit);
    const QnLengthUnit *wanted = geometry->length_unit;
    *scale = geometry->distance_scale;
    if (!stated || choice->columns->coordinates == QN_AT_REDSHIFT ||
        geometry->allowed & QN_ALLOW_UNITS)
        return TRUE;
    if (!wanted && geometry->stated_unit &&
        !atomic_compare_exchange_strong(geometry->stated_unit, &wanted, stated) && wanted != stated)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s: %s is in %s, and other coordinates are in %s; give the unit of the bins "
            "with --length-unit, and all are converted",
            choice->origin->path, column->name, stated->name, wanted->name);
    if (wanted && wanted->over_h != stated->over_h)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: %s is in %s, which cannot become %s without h; convert the column, or "
                       "give --allow units if the file's unit is wrong",
                       choice->origin->path, column->name, stated->name, wanted->name);
    *scale *= wanted ? stated->parsecs / wanted->parsecs : 1;
    return TRUE;
}

static gboolean choose_units(const Choice *choice, const QnRowReader *chosen, GError **error)
{
    QnPairsColumns *columns = choice->columns;
    for (size_t axis = 0; axis < chosen->n_columns; axis++) {
        const QnColumn *column = qn_table_column(choice->table, chosen->columns[axis]);
        if (axis < 2 && !qn_coordinates_are_cartesian(columns->coordinates)
                ? !choose_unit(choice->rt, choice->origin->path, column, choice->geometry->unit,
                               &columns->angle_units[axis], error)
                : !choose_length_scale(choice, column, &columns->length_scales[axis], error))
            return FALSE;
        columns->may_be_redshift =
            columns->coordinates == QN_AT_DISTANCE && !choice->geometry->is_scaled &&
            !is_named(column, ANY_DISTANCE_NAMES) && !qn_length_unit_named(column->unit);
    }
    return TRUE;
}

/* The whole choice */

static gboolean choose_coordinates(const Choice *choice, QnRowReader *chosen, GError **error)
{
    QnCoordinates *coordinates = &choice->columns->coordinates;
    const gboolean may_be_cartesian = *coordinates == QN_AT_DISTANCE;
    if (may_be_cartesian && !choice->origin->columns && has_only_cartesian_names(choice->table))
        *coordinates = QN_CARTESIAN;
    if (!find_coordinates(choice->rt, choice->table, choice->origin, *coordinates, chosen, error))
        return FALSE;
    if (may_be_cartesian && !(choice->geometry->allowed & QN_ALLOW_NAMES) &&
        are_named_cartesian(choice->table, chosen))
        *coordinates = QN_CARTESIAN;
    choice->columns->n_coordinates = chosen->n_columns;
    return check_names(choice, chosen, error) && choose_units(choice, chosen, error);
}

/* Whether the weights are columns with stars between: all by number, or all by their names,
 * whatever signs those have. Beside a name, a number is a constant. */
static gboolean is_product_of_columns(const QnTable *table, const char *weights)
{
    g_auto(GStrv) factors = g_strsplit(weights, "*", -1);
    guint numbers = 0;
    guint names = 0;
    for (char **factor = factors; *factor; factor++) {
        size_t column = 0;
        if (*g_strstrip(*factor) && !(*factor)[strspn(*factor, "0123456789")])
            numbers++;
        else if (**factor && qn_table_find(table, *factor, &column, NULL) &&
                 !qn_table_column(table, column)->vector)
            names++;
    }
    return *factors && MAX(numbers, names) == g_strv_length(factors);
}

static gboolean add_expression(const Choice *choice, const char *text, QnExpression **expression,
                               GError **error)
{
    *expression = qn_expression_parse(text, error);
    if (!*expression)
        g_prefix_error(error, "'%.200s': ", text);
    return *expression && qn_table_select_for(choice->table, *expression, choice->reader, error);
}

/* `--weights 1` looks like a weight of 1, and means the first column. With no header,
 * numbers are the only way to name columns, and so are meant as such. */
static gboolean check_numbered_weight(const Choice *choice, const QnRowReader *coordinates,
                                      GError **error)
{
    const char *weights = choice->origin->weights;
    guint64 number = 0;
    if (!weights || !qn_table_column(choice->table, 0)->name ||
        !g_ascii_string_to_unsigned(weights, 10, 1, G_MAXINT, &number, NULL))
        return TRUE;
    for (size_t axis = 0; axis < coordinates->n_columns; axis++) {
        if (coordinates->columns[axis] == number - 1)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: the weight %s means column %s, which is a coordinate; if that is "
                           "meant, write '$%s'",
                           choice->origin->path, weights, weights, weights);
    }
    return TRUE;
}

static gboolean choose_weights(const Choice *choice, GError **error)
{
    const char *weights = choice->origin->weights;
    const size_t before = choice->reader->n_columns;
    const gboolean ok =
        !weights || (is_product_of_columns(choice->table, weights)
                         ? add_columns(choice->table, weights, "*", choice->reader, error)
                         : add_expression(choice, weights, &choice->columns->weight, error));
    choice->columns->n_weights = choice->reader->n_columns - before;
    return ok;
}

static gboolean choose_patch(const Choice *choice, GError **error)
{
    const char *patch = choice->origin->patch;
    const size_t before = choice->reader->n_columns;
    choice->columns->has_patch = patch != NULL;
    return !patch || (qn_table_select(choice->table, patch, choice->reader, error) &&
                      (choice->reader->n_columns == before + 1 ||
                       qn_fail(error, QN_ERROR_INPUT, "%s: %s does not hold one number a row",
                               choice->origin->path, patch)));
}

/* Puts the columns of --where first, and the coordinates after them. */
static gboolean choose_where(const Choice *choice, const QnRowReader *coordinates, GError **error)
{
    QnRowReader *reader = choice->reader;
    if (choice->origin->where &&
        !add_expression(choice, choice->origin->where, &choice->columns->where, error))
        return FALSE;
    reader->where = choice->columns->where;
    reader->n_tested = reader->n_columns;
    if (reader->n_columns + coordinates->n_columns > QN_TABLE_MAX_READ)
        return qn_fail(error, QN_ERROR_INPUT, "%s: at most %d numbers of a row can be read",
                       choice->origin->path, QN_TABLE_MAX_READ);
    for (size_t axis = 0; axis < coordinates->n_columns; axis++, reader->n_columns++) {
        reader->columns[reader->n_columns] = coordinates->columns[axis];
        reader->elements[reader->n_columns] = coordinates->elements[axis];
    }
    return TRUE;
}

void qn_pairs_columns_clear(QnPairsColumns *columns)
{
    qn_expression_free(columns->where);
    qn_expression_free(columns->weight);
}

gboolean qn_pairs_columns_choose(const QnRuntime *rt, const QnTable *table,
                                 const QnPairsOrigin *origin, const QnPairsGeometry *geometry,
                                 QnPairsColumns *columns, QnRowReader *reader, GError **error)
{
    *columns = (QnPairsColumns){.coordinates = geometry->coordinates};
    const Choice choice = {rt, table, origin, geometry, columns, reader};
    QnRowReader coordinates = {0};
    g_autoptr(GError) failure = NULL;
    if (!choose_coordinates(&choice, &coordinates, error))
        return FALSE;
    if (!choose_where(&choice, &coordinates, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %swhere%s sets its rows, and takes 'all'",
                       failure->message, origin->prefix, origin->suffix);
    if (!check_numbered_weight(&choice, &coordinates, &failure) ||
        !choose_weights(&choice, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %sweights%s sets its weights, and takes 'none'",
                       failure->message, origin->prefix, origin->suffix);
    if (!choose_patch(&choice, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. %spatch-column%s sets its patches",
                       failure->message, origin->prefix, origin->suffix);
    const size_t n_numbers = reader->n_columns;
    if (origin->bits && !add_columns(table, origin->bits, ",", reader, &failure))
        return qn_fail(error, QN_ERROR_INPUT, "%s. --bits sets its bits", failure->message);
    reader->n_words = reader->n_columns - n_numbers;
    return TRUE;
}

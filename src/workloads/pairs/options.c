/* options.c: the command line of `quern pairs`. */
#include <errno.h>

#include "base/error.h"
#include "table/input.h"
#include "task/outputs.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/fibres.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/patches.h"

/* An option that each catalogue may have its own value of. */
/* clang-format off */
#define FOR_EACH_CATALOGUE(name, value, help)                                                      \
    {name, value, help, QN_TEXT},                                                                  \
    {"random-" name, value, "as --" name ", for the randoms alone", QN_TEXT},                      \
    {name "2", value, "as --" name ", for --data2 and --random2", QN_TEXT},                        \
    {"random-" name "2", value, "as --" name ", for --random2 alone", QN_TEXT}
/* clang-format on */

static gboolean parse_kernel(QnOptionValue *value, const char *what, GError **error)
{
    return qn_count_shape_parse(value->text, &(QnCountShape){0}) ||
           qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not a variant from `quern bench`", what,
                   value->text);
}

const QnOption qn_pair_kernel_options[] = {
    {"pair-kernel", "NAME", "count pairs with this variant from `quern bench`",
     .parse = parse_kernel},
    {0},
};

const QnOption qn_pairs_options[] = {
    {"bins", "BINS", "the bins: lin:LO:HI:N, log:LO:HI:N, edges such as 1,2,5, or a file of edges",
     QN_TEXT},
    {"units", "UNIT", "the unit of the catalogues' angles: deg (default), arcmin, arcsec or rad",
     QN_TEXT},
    {"bin-units", "UNIT", "the unit of angular bins (default: deg, whatever --units is)", QN_TEXT},
    {"jackknife", "K", "jackknife over K patches that are fitted to the randoms",
     QN_COUNT(2, QN_MAX_PATCHES)},
    {"cross-patch", "RULE",
     "how a jackknife weighs pairs across patches: match (default), mean, or simple",
     QN_CHOICE(qn_cross_patch_rules)},
    {"split-above", "S", "from this separation up, count RR only within each file of randoms",
     QN_REAL(0, QN_LARGEST_EDGE)},
    {"data2", "FILE", "cross-correlate DATA with this catalogue", QN_TEXT},
    {"random2", "FILE", "the randoms of --data2 (default: RANDOM); may be repeated", QN_TEXT},
    {"shifted", "FILE", "the randoms that a reconstruction has shifted; may be repeated", QN_TEXT},
    {"shifted2", "FILE", "the shifted randoms of --data2 (default: --shifted); may be repeated",
     QN_TEXT},
    {"mode", "MODE",
     "bin by theta (default), or in 3-D by r, smu (with multipoles) or rppi (with wp)",
     QN_CHOICE(qn_pairs_modes)},
    {"mu-bins", "N", "the number of bins of mu, for --mode smu", QN_COUNT(1, QN_MAX_SIGHT_BINS),
     .preset = "20"},
    {"pi-max", "X", "the depth along the line of sight, for --mode rppi",
     QN_REAL(1e-6, QN_LARGEST_EDGE)},
    {"pi-bins", "N", "the number of bins up to --pi-max (default: one for each unit of length)",
     QN_COUNT(1, QN_MAX_SIGHT_BINS)},
    {"pi-edges", "BINS", "any bins of pi, given as --bins are, in place of --pi-max and --pi-bins",
     QN_TEXT},
    {"los", "LOS",
     "the line of sight: midpoint (default), firstpoint, endpoint, x, y or z (a box's default)",
     QN_CHOICE(qn_pairs_lines_of_sight)},
    {"signed", NULL, "keep the sign of mu or pi: the bins are mirrored below 0, and so doubled",
     QN_FLAG},
    {"min-theta", "DEG", "leave out the pairs that are closer than DEG on the sky",
     QN_REAL(1e-9, 90)},
    {"min-rp", "X", "leave out the pairs that are closer than X across the line of sight",
     QN_REAL(1e-9, QN_LARGEST_EDGE)},
    {"mean-separations", NULL, "also give the mean separation of the pairs in each bin", QN_FLAG},
    {"omega-m", "X",
     "the third coordinate is a redshift in flat LCDM of this Omega_m; lengths are Mpc/h",
     QN_REAL(0.05, 1)},
    {"cartesian", NULL, "the coordinates are x, y, z with no box, whatever their names", QN_FLAG},
    {"length-unit", "UNIT",
     "convert the lengths that files state to this unit, such as Mpc or kpc/h", QN_TEXT},
    {"allow", "CHECKS",
     "turn off these checks: names, units, sentinels, box, shared, coverage, fields, patches",
     QN_TEXT},
    {"distance-scale", "X",
     "multiply the third coordinate, or x, y and z, by X, such as 0.01 for cz",
     QN_REAL(1e-30, 1e30)},
    {"box", "L",
     "the points are x, y, z in a periodic box of side L or LX,LY,LZ, and need no randoms",
     QN_TEXT},
    {"convention", "galaxyz", "use GalaXYZ's bins, doubled counts and overflow bin",
     QN_CHOICE((const char *const[]){"galaxyz", NULL})},
    FOR_EACH_CATALOGUE("columns", "A,B[,C]",
                       "the columns of the coordinates, by name or by number from 1"),
    FOR_EACH_CATALOGUE("where", "EXPR",
                       "keep only the rows where this is true, as in '0.4 <= Z < 0.6', or 'all'"),
    FOR_EACH_CATALOGUE("weights", "EXPR",
                       "weigh each point by a column or by arithmetic on columns, or 'none'"),
    FOR_EACH_CATALOGUE("patch-column", "A", "jackknife over the patches that this column numbers"),
    {"bits", "A[,B...]", "weigh pairs by PIP, from these columns of 64-bit words of the data",
     QN_TEXT},
    {"bits2", "A[,B...]", "as --bits, for --data2, or 'none'", QN_TEXT, .needs = "data2"},
    {"pip", "RULE", "normalise PIP weights by pair, with counter (default), or by their total",
     QN_CHOICE(qn_pip_rules), .needs = "bits"},
    {"angular-weights", "FILE",
     "weigh DD and DR by angle, from the columns theta_dd, a_dd, theta_dr, a_dr", QN_TEXT},
    {"parent-counts", "FILE", "make angular weights from these saved angular counts of all targets",
     QN_TEXT, .needs = "fibred-counts"},
    {"fibred-counts", "FILE", "the saved angular counts of the targets that got a fibre", QN_TEXT,
     .needs = "parent-counts"},
    {"save-rr", "FILE", "write the random-random counts here, for --load-rr", QN_TEXT},
    {"load-rr", "FILE", "take the random-random counts from a file that --save-rr wrote", QN_TEXT},
    {"recheck", "WHAT", "sample (default): the host recounts some tiles; all: count all twice too",
     QN_CHOICE((const char *const[]){"sample", "all", NULL})},
    QN_RESULT_OPTIONS,
    {"patch-labels", "FILE", "write here the patch that --jackknife gave each point of DATA",
     QN_TEXT, .needs = "jackknife"},
    {0},
};

/* The most specific option that was given: --random-NAME2, --random-NAME, --NAME2, --NAME. */
static char *option_for(const QnArgs *args, const char *name, QnPairsRole role)
{
    for (int random = qn_role_is_data(role) ? 0 : 1; random >= 0; random--) {
        for (int second = qn_role_is_second(role) ? 1 : 0; second >= 0; second--) {
            g_autofree char *option =
                g_strconcat(random ? "random-" : "", name, second ? "2" : "", NULL);
            if (qn_args_get(args, option))
                return g_strdup(qn_args_get(args, option));
        }
    }
    return NULL;
}

static gboolean parse_origin(const QnArgs *args, QnPairsRole role, const char *path,
                             QnPairsOrigin *origin, GError **error)
{
    origin->prefix = qn_role_is_data(role) ? "--" : "--random-";
    origin->suffix = qn_role_is_second(role) ? "2" : "";
    /* Shifted randoms take the options of the randoms. */
    const gboolean is_shared =
        role >= QN_SHIFTED ||
        (!qn_role_is_data(role) && qn_args_has(args, *origin->suffix ? "shifted2" : "shifted"));
    static const char *const names[] = {"columns", "where", "weights", "patch-column"};
    char **const values[] = {&origin->columns, &origin->where, &origin->weights, &origin->patch};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *own = g_strconcat(origin->prefix, names[i], origin->suffix, NULL);
        if (!path && !is_shared && qn_args_get(args, own + 2))
            return qn_fail(error, QN_ERROR_INPUT, "%s is for a catalogue that is not given", own);
        *values[i] = path ? option_for(args, names[i], role) : NULL;
    }
    if (origin->weights && g_ascii_strcasecmp(origin->weights, "none") == 0)
        g_clear_pointer(&origin->weights, g_free);
    if (origin->where && g_ascii_strcasecmp(origin->where, "all") == 0)
        g_clear_pointer(&origin->where, g_free);
    origin->path = g_strdup(path);
    return TRUE;
}

/* Borrowed pointers to the paths of a role. */
static GPtrArray *paths_of(const QnArgs *args, QnPairsRole role)
{
    if (role > QN_DATA2)
        return qn_args_get_all(args, qn_role_name(role));
    GPtrArray *paths = g_ptr_array_new();
    const char *only = role == QN_DATA ? args->operands[0] : qn_args_get(args, "data2");
    if (role != QN_RANDOM && only)
        g_ptr_array_add(paths, (char *)only);
    for (const char *const *path = args->operands + 1; role == QN_RANDOM && *path; path++)
        g_ptr_array_add(paths, (char *)*path);
    return paths;
}

static gboolean parse_role(const QnArgs *args, QnPairsRole role, QnPairsParams *params,
                           GError **error)
{
    g_autoptr(GPtrArray) paths = paths_of(args, role);
    if (paths->len > QN_MAX_RANDOM_FILES)
        return qn_fail(error, QN_ERROR_INPUT, "%u files of randoms are more than %d; join some",
                       paths->len, QN_MAX_RANDOM_FILES);
    params->more_paths[role] = g_new0(char *, paths->len + 1);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *file = qn_table_file(paths->pdata[i]);
        if (!qn_input_named(args->inputs, paths->pdata[i]) && !qn_file_is_readable(file))
            return qn_fail(error, errno == ENOENT ? QN_ERROR_MISSING : QN_ERROR_INPUT,
                           "cannot read %s: %s%s", (char *)paths->pdata[i], g_strerror(errno),
                           role == QN_RANDOM && i > 0
                               ? "; the operands after DATA are randoms, so give -o for the table"
                               : "");
        if (i > 0)
            params->more_paths[role][i - 1] = g_strdup(paths->pdata[i]);
    }
    params->survey->members[role].present = paths->len > 0;
    return parse_origin(args, role, paths->len ? paths->pdata[0] : NULL, &params->origins[role],
                        error);
}

static gboolean parse_origins(const QnArgs *args, QnPairsParams *params, GError **error)
{
    const char *const *operands = args->operands;
    if (!operands[0] || (operands[1] && operands[2] && params->galaxyz))
        return qn_fail(error, QN_ERROR_INPUT,
                       "pairs takes a catalogue and its randoms, and -o for the table, as in: %s",
                       qn_pairs_workload.example);
    if (qn_args_has(args, "random2") && (!qn_args_has(args, "data2") || !operands[1]))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--random2 needs --data2, and randoms for the first data");
    if (qn_args_has(args, "shifted2") &&
        (!qn_args_has(args, "data2") || !qn_args_has(args, "shifted")))
        return qn_fail(error, QN_ERROR_INPUT, "--shifted2 needs --data2 and --shifted");
    if (qn_args_has(args, "shifted") && qn_args_has(args, "random2") &&
        !qn_args_has(args, "shifted2"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--data2 has randoms of its own, so give its shifted ones with --shifted2");
    if (qn_args_has(args, "shifted") && !operands[1] && !qn_args_has(args, "box"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--shifted needs the unshifted randoms too, or --box");
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        const QnPairsOrigin *origin = &params->origins[role];
        if (!parse_role(args, role, params, error))
            return FALSE;
        if (origin->path && !origin->patch != !params->origins[QN_DATA].patch)
            return qn_fail(error, QN_ERROR_INPUT,
                           "every catalogue needs patches: give --patch-column");
    }
    return TRUE;
}

static gboolean parse_split(const QnArgs *args, QnPairsParams *params, GError **error)
{
    static const QnPairsRole couples[][2] = {{QN_RANDOM, QN_RANDOM2}, {QN_SHIFTED, QN_SHIFTED2}};
    QnSurvey *survey = params->survey;
    if (!qn_args_has(args, "split-above"))
        return TRUE;
    uint32_t joined = 0;
    while (joined < survey->rule.n_bins &&
           survey->rule.edges[joined] < qn_args_number(args, "split-above"))
        joined++;
    survey->joined_bins = joined;
    guint most = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(couples); i++) {
        const guint files = 1 + g_strv_length(params->more_paths[couples[i][0]]);
        const guint others = 1 + g_strv_length(params->more_paths[couples[i][1]]);
        if (survey->members[couples[i][1]].present && others != files)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--split-above pairs the files one to one, so --%s needs %u and not %u",
                           qn_role_name(couples[i][1]), files, others);
        for (size_t k = 0; k < 2 && files > 1 && joined < survey->rule.n_bins; k++)
            survey->members[couples[i][k]].n_files =
                survey->members[couples[i][k]].present ? files : 0;
        most = MAX(most, files);
    }
    return most > 1 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--split-above needs several files of randoms, as in: pairs DATA R1 R2");
}

static gboolean parse_geometry(const QnArgs *args, const QnPairsRule *rule,
                               QnPairsGeometry *geometry, GError **error)
{
    const char *unit = qn_args_get(args, "units");
    const char *omega_m = qn_args_get(args, "omega-m");
    const char *scale = qn_args_get(args, "distance-scale");
    *geometry = (QnPairsGeometry){.omega_m = qn_args_number(args, "omega-m"),
                                  .distance_scale = qn_args_or(args, "distance-scale", 1)};
    if (qn_rule_is_periodic(rule)) {
        geometry->coordinates = QN_IN_BOX;
        memcpy(geometry->box, rule->box, sizeof rule->box);
        if (unit || omega_m || scale)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--box takes x, y and z as they are, with no --units, --omega-m or "
                           "--distance-scale");
    } else if (rule->mode != QN_PAIRS_THETA) {
        geometry->coordinates = omega_m ? QN_AT_REDSHIFT : QN_AT_DISTANCE;
    }
    return !unit || qn_unit_parse("--units", unit, &geometry->unit, error);
}

static gboolean parse_allowed(const char *text, unsigned *allowed, GError **error)
{
    static const char *const checks[] = {"names",    "units",  "sentinels", "box", "shared",
                                         "coverage", "fields", "patches",   NULL};
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name; name++) {
        size_t check = 0;
        while (checks[check] && !g_str_equal(checks[check], g_strstrip(*name)))
            check++;
        g_autofree char *known = g_strjoinv(", ", (char **)checks);
        if (!checks[check])
            return qn_fail(error, QN_ERROR_INPUT, "--allow: '%s' is not one of %s", *name, known);
        *allowed |= 1U << check;
    }
    return TRUE;
}

/* The rest of the geometry: what the columns are taken for, and what is checked. */
static gboolean parse_reading(const QnArgs *args, QnPairsParams *params, GError **error)
{
    QnPairsGeometry *geometry = &params->geometry;
    const QnPairsRule *rule = &params->survey->rule;
    const char *unit = qn_args_get(args, "length-unit");
    geometry->is_scaled = qn_args_get(args, "distance-scale") != NULL;
    geometry->length_unit = qn_length_unit_named(unit);
    geometry->stated_unit = &params->stated_unit;
    geometry->top_edge = rule->edges[rule->n_bins];
    geometry->must_fill_box = !params->origins[QN_RANDOM].path;
    if (unit && !geometry->length_unit)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--length-unit: '%s' is not pc, kpc, Mpc or Gpc, with or without /h", unit);
    const gboolean cartesian = qn_args_has(args, "cartesian");
    if ((unit || cartesian) && geometry->coordinates < QN_AT_DISTANCE)
        return qn_fail(error, QN_ERROR_INPUT, "--%s needs --mode r, smu or rppi, and no --omega-m",
                       unit ? "length-unit" : "cartesian");
    if (cartesian && geometry->coordinates == QN_AT_DISTANCE)
        geometry->coordinates = QN_CARTESIAN;
    g_autoptr(GPtrArray) lists = qn_args_get_all(args, "allow");
    for (guint i = 0; i < lists->len; i++) {
        if (!parse_allowed(lists->pdata[i], &geometry->allowed, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_jackknife(const QnArgs *args, QnPairsParams *params, GError **error)
{
    const char *text = qn_args_get(args, "jackknife");
    const gboolean by_column = params->origins[QN_DATA].patch != NULL;
    params->made_patches = qn_args_count(args, "jackknife");
    if (text && by_column)
        return qn_fail(error, QN_ERROR_INPUT, "give either --jackknife K or --patch-column");
    static const char *const dependent[] = {"covariance", "samples", "cross-patch"};
    for (size_t i = 0; i < G_N_ELEMENTS(dependent) && !text && !by_column; i++) {
        if (qn_args_has(args, dependent[i]))
            return qn_fail(error, QN_ERROR_INPUT, "--%s needs --jackknife K or --patch-column",
                           dependent[i]);
    }
    if (!text && !by_column)
        return TRUE;
    params->cross_patch = qn_args_count(args, "cross-patch");
    params->survey->patches_apart = params->cross_patch != QN_CROSS_SIMPLE;
    if (!params->origins[QN_RANDOM].path &&
        (by_column || !qn_rule_is_periodic(&params->survey->rule)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "a jackknife needs randoms, unless it is --jackknife K in a --box; `quern "
                       "mock` makes some");
    if (params->survey->rule.n_bins > QN_MAX_JACKKNIFE_BINS)
        return qn_fail(error, QN_ERROR_INPUT, "a jackknife takes at most %d bins",
                       QN_MAX_JACKKNIFE_BINS);
    return qn_survey_check_counters(params->survey, params->made_patches, error);
}

static gboolean check_convention(const QnPairsParams *params, GError **error)
{
    const QnPairsOrigin *origins = params->origins;
    if (params->galaxyz &&
        (params->survey->rule.mode != QN_PAIRS_THETA || origins[QN_DATA2].path ||
         origins[QN_DATA].weights || origins[QN_RANDOM].weights || origins[QN_DATA].patch ||
         params->made_patches || origins[QN_SHIFTED].path || params->survey->rule.means))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "--convention galaxyz is for plain angular counts, with no weights, means, patches or "
            "second catalogue");
    return TRUE;
}

static gboolean parse_files(const QnArgs *args, QnPairsParams *params, GError **error)
{
    params->rr_path = g_strdup(qn_args_get(args, "load-rr"));
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_ptr_array_add(inputs, params->rr_path);
    static const char *const tables[] = {"bins", "pi-edges", "angular-weights", "parent-counts",
                                         "fibred-counts"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_ptr_array_add(inputs, (char *)qn_args_get(args, tables[i]));
    for (QnPairsRole role = QN_DATA2; role < QN_ROLES; role++)
        g_ptr_array_extend_and_steal(inputs, paths_of(args, role));
    if (!qn_outputs_parse(args, qn_pairs_file_options, params->outputs, QN_FILES,
                          (const char *const *)inputs->pdata, inputs->len, error))
        return FALSE;
    if (params->galaxyz && params->outputs[QN_FILE_COUNTS])
        return qn_fail(error, QN_ERROR_INPUT,
                       "--save-counts keeps each pair once, so leave out --convention galaxyz");
    const gboolean has_randoms = params->origins[QN_RANDOM].path != NULL;
    if (!has_randoms && (params->rr_path || params->outputs[QN_FILE_RR]))
        return qn_fail(error, QN_ERROR_INPUT, "--save-rr and --load-rr need the randoms, for DR");
    if (!has_randoms && !qn_rule_is_periodic(&params->survey->rule) &&
        params->outputs[QN_FILE_PLOT])
        return qn_fail(error, QN_ERROR_INPUT,
                       "--plot: with no randoms there is no correlation to draw");
    return TRUE;
}

void qn_pairs_read_kernel(const QnArgs *args, QnPairsParams *params)
{
    const char *shape = qn_args_get(args, "pair-kernel");
    params->has_shape = shape && qn_count_shape_parse(shape, &params->shape);
}

gboolean qn_pairs_parse_options(const QnArgs *args, QnPairsParams *params, GError **error)
{
    const char *bins = qn_args_get(args, "bins");
    params->galaxyz = qn_args_has(args, "convention");
    params->twice = qn_args_count(args, "recheck") == 1;
    qn_pairs_read_kernel(args, params);
    if (!parse_origins(args, params, error))
        return FALSE;
    if (!bins && (!params->galaxyz || qn_args_get(args, "bin-units")))
        return qn_fail(error, QN_ERROR_INPUT, "pairs needs --bins, as in: %s",
                       qn_pairs_workload.example);
    QnPairsRule *rule = &params->survey->rule;
    return qn_rule_parse(bins ? bins : "lin:0:64:256", args, rule, error) &&
           parse_geometry(args, rule, &params->geometry, error) &&
           parse_reading(args, params, error) && parse_split(args, params, error) &&
           parse_jackknife(args, params, error) && check_convention(params, error) &&
           qn_fibres_parse(args, params, error) && parse_files(args, params, error);
}

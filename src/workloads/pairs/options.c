/* options.c: the command line of `quern pairs`. */
#include <errno.h>

#include "base/error.h"
#include "table/table.h"
#include "task/outputs.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/patches.h"

enum {
    MAX_JACKKNIFE_BINS = 1000, /* The covariance has the square of this count. */
};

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
    {"data2", "FILE", "cross-correlate DATA with this catalogue", QN_TEXT},
    {"random2", "FILE", "the randoms of --data2 (default: RANDOM)", QN_TEXT},
    {"mode", "MODE",
     "bin by theta (default), or in 3-D by r, smu (with multipoles) or rppi (with wp)",
     QN_CHOICE(qn_pairs_modes)},
    {"mu-bins", "N", "the number of bins of mu, for --mode smu", QN_COUNT(1, QN_MAX_SIGHT_BINS),
     .preset = "20"},
    {"pi-max", "X", "the depth along the line of sight, for --mode rppi",
     QN_REAL(1e-6, QN_LARGEST_EDGE)},
    {"pi-bins", "N", "the number of bins up to --pi-max (default: one for each unit of length)",
     QN_COUNT(1, QN_MAX_SIGHT_BINS)},
    {"omega-m", "X",
     "the third coordinate is a redshift in flat LCDM of this Omega_m; lengths are Mpc/h",
     QN_REAL(0.05, 1)},
    {"distance-scale", "X", "multiply the third coordinate by X, such as 0.01 for cz",
     QN_REAL(1e-30, 1e30)},
    {"box", "L",
     "the points are x, y, z in a periodic box of side L or LX,LY,LZ, and need no randoms",
     QN_TEXT},
    {"convention", "galaxyz", "use GalaXYZ's bins, doubled counts and overflow bin",
     QN_CHOICE((const char *const[]){"galaxyz", NULL})},
    FOR_EACH_CATALOGUE("columns", "A,B[,C]",
                       "the columns of the coordinates, by name or by number from 1"),
    FOR_EACH_CATALOGUE("weights", "A[*B...]",
                       "weigh each point by this column or product of columns, or 'none'"),
    FOR_EACH_CATALOGUE("patch-column", "A", "jackknife over the patches that this column numbers"),
    {"save-rr", "FILE", "write the random-random counts here, for --load-rr", QN_TEXT},
    {"load-rr", "FILE", "take the random-random counts from a file that --save-rr wrote", QN_TEXT},
    {"recheck", "WHAT", "sample (default): the host recounts some tiles; all: count all twice too",
     QN_CHOICE((const char *const[]){"sample", "all", NULL})},
    {"output", "FILE", "write the table here and not to stdout; also -o", QN_TEXT},
    {"plot", "FILE", "draw the correlation, with error bars, as SVG", QN_TEXT},
    {"covariance", "FILE", "write the jackknife's covariance matrix here", QN_TEXT},
    {0},
};

static const char *const FILE_OPTIONS[QN_FILES] = {"output", "plot", "covariance", "save-rr"};

/* The most specific option that was given: --random-NAME2, --random-NAME, --NAME2, --NAME. */
static char *option_for(const QnArgs *args, const char *name, QnPairsRole role)
{
    for (int random = role == QN_RANDOM || role == QN_RANDOM2 ? 1 : 0; random >= 0; random--) {
        for (int second = role >= QN_DATA2 ? 1 : 0; second >= 0; second--) {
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
    if (role >= QN_SHIFTED)
        return TRUE;
    origin->prefix = role == QN_RANDOM || role == QN_RANDOM2 ? "--random-" : "--";
    origin->suffix = role >= QN_DATA2 ? "2" : "";
    static const char *const names[] = {"columns", "weights", "patch-column"};
    char **const values[] = {&origin->columns, &origin->weights, &origin->patch};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *own = g_strconcat(origin->prefix, names[i], origin->suffix, NULL);
        if (!path && qn_args_get(args, own + 2))
            return qn_fail(error, QN_ERROR_INPUT, "%s is for a catalogue that is not given", own);
        *values[i] = path ? option_for(args, names[i], role) : NULL;
    }
    if (origin->weights && g_ascii_strcasecmp(origin->weights, "none") == 0)
        g_clear_pointer(&origin->weights, g_free);
    origin->path = g_strdup(path);
    g_autofree char *file = path ? qn_table_file(path) : NULL;
    if (file && !qn_file_is_readable(file))
        return qn_fail(error, QN_ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    return TRUE;
}

static gboolean parse_origins(const QnArgs *args, QnPairsParams *params, GError **error)
{
    const char *const *operands = args->operands;
    if (!operands[0] || (operands[1] && operands[2]))
        return qn_fail(error, QN_ERROR_INPUT,
                       "pairs takes a catalogue and its randoms, and -o for the table, as in: %s",
                       qn_pairs_workload.example);
    const char *paths[QN_ROLES] = {operands[0], operands[1], qn_args_get(args, "data2"),
                                   qn_args_get(args, "random2")};
    if (paths[QN_RANDOM2] && (!paths[QN_DATA2] || !paths[QN_RANDOM]))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--random2 needs --data2, and randoms for the first data");
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        if (!parse_origin(args, role, paths[role], &params->origins[role], error))
            return FALSE;
        params->survey->members[role].present = paths[role] != NULL;
        if (paths[role] && !params->origins[role].patch != !params->origins[QN_DATA].patch)
            return qn_fail(error, QN_ERROR_INPUT,
                           "every catalogue needs patches: give --patch-column");
    }
    return TRUE;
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

static gboolean parse_jackknife(const QnArgs *args, QnPairsParams *params, GError **error)
{
    const char *text = qn_args_get(args, "jackknife");
    const gboolean by_column = params->origins[QN_DATA].patch != NULL;
    params->made_patches = qn_args_count(args, "jackknife");
    if (text && by_column)
        return qn_fail(error, QN_ERROR_INPUT, "give either --jackknife K or --patch-column");
    if (!text && !by_column)
        return !qn_args_get(args, "covariance") ||
               qn_fail(error, QN_ERROR_INPUT, "--covariance needs --jackknife K or --patch-column");
    if (!params->origins[QN_RANDOM].path)
        return qn_fail(error, QN_ERROR_INPUT,
                       "a jackknife needs randoms, also in a box; `quern mock` makes some");
    if (params->survey->rule.n_bins > MAX_JACKKNIFE_BINS)
        return qn_fail(error, QN_ERROR_INPUT, "a jackknife takes at most %d bins",
                       MAX_JACKKNIFE_BINS);
    return qn_survey_check_counters(params->survey, params->made_patches, error);
}

static gboolean check_convention(const QnPairsParams *params, GError **error)
{
    const QnPairsOrigin *origins = params->origins;
    if (params->galaxyz && (params->survey->rule.mode != QN_PAIRS_THETA || origins[QN_DATA2].path ||
                            origins[QN_DATA].weights || origins[QN_RANDOM].weights ||
                            origins[QN_DATA].patch || params->made_patches))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "--convention galaxyz is for plain angular counts, with no weights, patches or "
            "second catalogue");
    return TRUE;
}

static gboolean parse_files(const QnArgs *args, QnPairsParams *params, GError **error)
{
    params->rr_path = g_strdup(qn_args_get(args, "load-rr"));
    const char *const inputs[] = {params->rr_path, qn_args_get(args, "bins"),
                                  params->origins[QN_DATA2].path, params->origins[QN_RANDOM2].path};
    if (!qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_FILES, inputs,
                          G_N_ELEMENTS(inputs), error))
        return FALSE;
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
           parse_jackknife(args, params, error) && check_convention(params, error) &&
           parse_files(args, params, error);
}

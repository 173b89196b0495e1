#include "workloads/pairs/bins.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "io/text.h"
#include "table/cells.h"
#include "table/table.h"

enum {
    MAX_CELLS = 1 << 18,
};

/* The least edge other than 0, in degrees or units of length. */
static const double LEAST = 1e-9;

/* So that a computed edge is 0.3, not 0.30000000000000004, and the same on every host. */
static double to_15_digits(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL);
}

static gboolean parse_series(char **parts, GArray *edges, GError **error)
{
    const gboolean log = g_str_equal(parts[0], "log");
    double low = 0;
    double high = 0;
    uint64_t count = 0;
    if (g_strv_length(parts) != 4)
        return qn_fail(error, QN_ERROR_INPUT, "give %s:LO:HI:N, as in %s", parts[0],
                       log ? "log:0.01:10:20" : "lin:0:64:256");
    if (!qn_parse_number("LO", parts[1], 0, QN_LARGEST_EDGE, &low, error) ||
        !qn_parse_number("HI", parts[2], 0, QN_LARGEST_EDGE, &high, error) ||
        !qn_parse_uint("N", parts[3], 1, QN_MAX_BINS, &count, error))
        return FALSE;
    if (high <= low || (log && low == 0))
        return qn_fail(error, QN_ERROR_INPUT, "%s",
                       high <= low ? "HI must be above LO"
                                   : "logarithmic bins cannot start at 0; LO is an edge, not its "
                                     "logarithm");
    for (uint64_t k = 0; k <= count; k++) {
        const double share = (double)k / (double)count;
        const double inner = log ? low * pow(high / low, share) : low + (high - low) * share;
        const double edge = k == 0 ? low : k == count ? high : to_15_digits(inner);
        g_array_append_val(edges, edge);
    }
    return TRUE;
}

static gboolean parse_list(const char *text, GArray *edges)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    for (char **part = parts; *part; part++) {
        double edge = 0;
        if (!qn_parse_number("", g_strstrip(*part), -INFINITY, INFINITY, &edge, NULL))
            return FALSE;
        g_array_append_val(edges, edge);
    }
    return TRUE;
}

/* One edge a line, under any lines of words. */
static gboolean take_edge(void *user, char *line, GError **error)
{
    GArray *edges = user;
    g_strstrip(g_strdelimit(line, "\";", ' '));
    double edge = 0;
    const gboolean number = qn_number_read(line, line + strlen(line), '.', &edge);
    const gboolean words = edges->len == 0 && !number && g_ascii_isalpha(line[0]) &&
                           !g_ascii_isdigit(line[1]) && line[1] != '.';
    if (number && isfinite(edge))
        g_array_append_val(edges, edge);
    else if (!words && line[strspn(line, QN_CELL_FILLERS)])
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%.60s' is not an edge; give one a line, or LO HI for each bin", line);
    return TRUE;
}

static gboolean read_edge_lines(const char *path, GArray *edges, GError **error)
{
    g_autoptr(GBytes) file = qn_file_read(path, QN_LIST_BYTES, error);
    return file && qn_lines_parse(file, path, "#", take_edge, edges, error);
}

static gboolean copy_pair(const void *user, const double *values, void *record, GError **error)
{
    (void)user, (void)error;
    memcpy(record, values, 2 * sizeof *values);
    return TRUE;
}

static gboolean read_edge_pairs(QnTable *table, GArray *edges, GError **error)
{
    const char *path = qn_table_path(table);
    QnRowReader reader = {.columns = {0, 1},
                          .n_columns = 2,
                          .record_bytes = 2 * sizeof(double),
                          .most_rows = QN_MAX_BINS,
                          .convert = copy_pair};
    if ((qn_table_columns(table)->len > 2 || qn_table_guess(table, "hi") >= 0) &&
        (!qn_table_find(table, "lo", &reader.columns[0], NULL) ||
         !qn_table_find(table, "hi", &reader.columns[1], NULL)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: give one edge a line, LO HI for each bin, or columns named lo and hi",
                       path);
    QnRecords bins = {0};
    const gboolean ok = qn_table_read(table, &(QnRuntime){0}, &reader, &bins, error);
    g_autofree double *pairs = bins.data;
    for (size_t k = 0; ok && k < bins.count; k++) {
        if (k > 0 && fabs(pairs[2 * k] - pairs[2 * k - 1]) > 1e-9 * pairs[2 * k])
            return qn_fail(
                error, QN_ERROR_INPUT,
                "%s: bin %zu starts at %g, and the one before ends at %g; bins must adjoin", path,
                k + 1, pairs[2 * k], pairs[2 * k - 1]);
        g_array_append_vals(edges, pairs + 2 * k, k + 1 < bins.count ? 1 : 2);
    }
    return ok;
}

static gboolean parse_edges(const char *text, GArray *edges, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    if (parts[1] && (g_str_equal(parts[0], "lin") || g_str_equal(parts[0], "log")))
        return parse_series(parts, edges, error);
    if (!g_file_test(text, G_FILE_TEST_EXISTS))
        return parse_list(text, edges) ||
               qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is neither lin:LO:HI:N, log:LO:HI:N, a list such as 1,2,5, nor a file",
                       text);
    g_autoptr(QnTable) table = qn_table_open(text, NULL);
    return table && qn_table_columns(table)->len >= 2 ? read_edge_pairs(table, edges, error)
                                                      : read_edge_lines(text, edges, error);
}

static gboolean check_edges(const QnPairsRule *rule, const GArray *edges, guint most,
                            GError **error)
{
    if (edges->len < 2 || edges->len > most + 1)
        return qn_fail(error, QN_ERROR_INPUT,
                       "give 2 to %u edges and not %u, or a series such as log:0.01:10:20",
                       most + 1, edges->len);
    const gboolean angles = rule->mode == QN_PAIRS_THETA;
    for (guint k = 0; k < edges->len; k++) {
        const double edge = g_array_index(edges, double, k);
        const double size = angles ? qn_angle_to_degrees(edge, rule->unit) : edge;
        if (k > 0 && edge <= g_array_index(edges, double, k - 1))
            return qn_fail(error, QN_ERROR_INPUT, "edges must rise, and %g follows %g", edge,
                           g_array_index(edges, double, k - 1));
        if (angles && size > 180 + 1e-12)
            return qn_fail(error, QN_ERROR_INPUT,
                           "the edge %g %s is above 180 degrees; --bin-units sets the unit of the "
                           "bins, and --units that of the catalogues",
                           edge, qn_angle_unit_name(rule->unit));
        if (size != 0 && (size < LEAST || size > QN_LARGEST_EDGE))
            return qn_fail(error, QN_ERROR_INPUT, "the edge %g is out of range; use 0, or %g to %g",
                           edge, LEAST, angles ? 180 : QN_LARGEST_EDGE);
    }
    return TRUE;
}

gboolean qn_edges_parse(const char *what, const char *text, GArray *edges, GError **error)
{
    if (parse_edges(text, edges, error) &&
        check_edges(&(QnPairsRule){.mode = QN_PAIRS_R}, edges, QN_MAX_BINS, error))
        return TRUE;
    g_prefix_error(error, "%s: ", what);
    return FALSE;
}

gboolean qn_unit_parse(const char *what, const char *text, QnAngleUnit *unit, GError **error)
{
    *unit = qn_angle_unit_named(text);
    if (*unit == QN_ANGLE_UNKNOWN || *unit == QN_ANGLE_HOUR)
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not deg, arcmin, arcsec or rad", what,
                       text);
    return TRUE;
}

gboolean qn_box_parse(const char *text, double box[3], GError **error)
{
    g_auto(GStrv) sides = g_strsplit(text, ",", -1);
    const guint count = g_strv_length(sides);
    if (count != 1 && count != 3)
        return qn_fail(error, QN_ERROR_INPUT, "--box: '%s' is neither L nor LX,LY,LZ", text);
    for (guint axis = 0; axis < 3; axis++) {
        if (!qn_parse_number("--box", sides[axis % count], 1e-6, 1e9, &box[axis], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_mode(const QnArgs *args, QnPairsRule *rule, GError **error)
{
    const char *box = qn_args_get(args, "box");
    const char *unit = qn_args_get(args, "bin-units");
    rule->mode = box ? QN_PAIRS_R : QN_PAIRS_THETA;
    if (qn_args_has(args, "mode"))
        rule->mode = (QnPairsMode)qn_args_count(args, "mode");
    const struct {
        const char *option, *modes;
        gboolean fits;
    } restricted[] = {
        {"box", "r, smu or rppi", rule->mode != QN_PAIRS_THETA},
        {"omega-m", "r, smu or rppi", rule->mode != QN_PAIRS_THETA},
        {"distance-scale", "r, smu or rppi", rule->mode != QN_PAIRS_THETA},
        {"bin-units", "theta", rule->mode == QN_PAIRS_THETA},
        {"mu-bins", "smu", rule->mode == QN_PAIRS_SMU},
        {"pi-max", "rppi", rule->mode == QN_PAIRS_RPPI},
        {"pi-bins", "rppi", rule->mode == QN_PAIRS_RPPI},
        {"pi-edges", "rppi", rule->mode == QN_PAIRS_RPPI},
        {"los", "smu or rppi", qn_rule_has_sight(rule)},
        {"signed", "smu or rppi", qn_rule_has_sight(rule)},
        {"min-rp", "smu or rppi", qn_rule_has_sight(rule)},
        {"min-theta", "r, smu or rppi", rule->mode != QN_PAIRS_THETA},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(restricted); i++) {
        if (qn_args_has(args, restricted[i].option) && !restricted[i].fits)
            return qn_fail(error, QN_ERROR_INPUT, "--%s needs --mode %s", restricted[i].option,
                           restricted[i].modes);
    }
    return (!box || qn_box_parse(box, rule->box, error)) &&
           (!unit || qn_unit_parse("--bin-units", unit, &rule->unit, error));
}

static gboolean parse_pi_edges(const char *text, QnPairsRule *rule, GError **error)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(double));
    if (!parse_edges(text, edges, error))
        return FALSE;
    const double first = edges->len ? g_array_index(edges, double, 0) : 0;
    if (first < 0 || (first > 0 && rule->is_signed))
        return qn_fail(error, QN_ERROR_INPUT,
                       "the first edge is %g; give the edges from 0 up, and --signed mirrors them",
                       first);
    if (!check_edges(rule, edges, QN_MAX_SIGHT_BINS, error))
        return FALSE;
    rule->n_sight = edges->len - 1;
    rule->sight_max = g_array_index(edges, double, rule->n_sight);
    gboolean even = TRUE;
    for (uint32_t k = 0; k <= rule->n_sight; k++)
        even &= g_array_index(edges, double, k) == rule->sight_max * k / rule->n_sight;
    if (even)
        return TRUE;
    rule->sight_edges = g_array_steal(edges, NULL);
    rule->sight_edges[0] = fabs(first); /* Not -0. */
    return TRUE;
}

/* Sets the bins of |pi|. */
static gboolean parse_pi(const QnArgs *args, QnPairsRule *rule, GError **error)
{
    const char *edges = qn_args_get(args, "pi-edges");
    if (edges && (qn_args_has(args, "pi-max") || qn_args_has(args, "pi-bins")))
        return qn_fail(error, QN_ERROR_INPUT, "give either --pi-edges, or --pi-max and --pi-bins");
    if (edges && !parse_pi_edges(edges, rule, error)) {
        g_prefix_error(error, "--pi-edges: ");
        return FALSE;
    }
    if (edges)
        return TRUE;
    if (!qn_args_has(args, "pi-max"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--mode rppi needs --pi-max, such as --pi-max 40, or --pi-edges");
    rule->sight_max = qn_args_number(args, "pi-max");
    rule->n_sight =
        (uint32_t)qn_args_or(args, "pi-bins", fmin(ceil(rule->sight_max), QN_MAX_SIGHT_BINS));
    return TRUE;
}

static gboolean parse_sight(const QnArgs *args, QnPairsRule *rule, GError **error)
{
    const gboolean of_mu = rule->mode == QN_PAIRS_SMU;
    const gboolean periodic = qn_rule_is_periodic(rule);
    rule->is_signed = qn_args_has(args, "signed");
    rule->min_rp = qn_args_or(args, "min-rp", 0);
    rule->los = (QnPairsLos)(qn_args_has(args, "los") ? qn_args_count(args, "los")
                             : periodic               ? QN_LOS_Z
                                                      : QN_LOS_MIDPOINT);
    if (periodic && rule->los < QN_LOS_X)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--los %s: a periodic box has no observer; give x, y or z",
                       qn_pairs_lines_of_sight[rule->los]);
    if (of_mu)
        rule->n_sight = qn_args_count(args, "mu-bins");
    else if (!parse_pi(args, rule, error))
        return FALSE;
    rule->n_sight *= rule->is_signed ? 2 : 1;
    if (rule->n_bins * rule->n_sight > MAX_CELLS)
        return qn_fail(error, QN_ERROR_INPUT, "%u by %u bins are more than %d; lower %s",
                       rule->n_bins, rule->n_sight, MAX_CELLS, of_mu ? "--mu-bins" : "--pi-bins");
    return TRUE;
}

/* Beyond half the box, a point has more than one image in range. */
static gboolean check_box(const QnPairsRule *rule, GError **error)
{
    if (qn_rule_is_periodic(rule) && rule->min_theta > 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--min-theta: a periodic box has no observer; --min-rp cuts pairs across "
                       "the line of sight");
    for (int axis = 0; axis < 3 && qn_rule_is_periodic(rule); axis++) {
        const gboolean depth = (int)rule->los == QN_LOS_X + axis && rule->mode == QN_PAIRS_RPPI;
        const double reach = depth ? rule->sight_max : rule->edges[rule->n_bins];
        if (reach > rule->box[axis] / 2)
            return qn_fail(error, QN_ERROR_INPUT, "%s: %g is more than half the box, %g",
                           depth ? (rule->sight_edges ? "--pi-edges" : "--pi-max") : "--bins",
                           reach, rule->box[axis] / 2);
    }
    return TRUE;
}

gboolean qn_rule_parse(const char *bins, const QnArgs *args, QnPairsRule *rule, GError **error)
{
    *rule = (QnPairsRule){.unit = QN_ANGLE_DEG, .n_sight = 1, .sight_max = 1};
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(double));
    if (!parse_mode(args, rule, error))
        return FALSE;
    if (!parse_edges(bins, edges, error) || !check_edges(rule, edges, QN_MAX_BINS, error)) {
        g_prefix_error(error, "--bins: ");
        return FALSE;
    }
    rule->n_bins = edges->len - 1;
    rule->edges = g_array_steal(edges, NULL);
    rule->edges[0] = fabs(rule->edges[0]); /* Not -0. */
    rule->min_theta = qn_args_or(args, "min-theta", 0);
    rule->means = qn_args_has(args, "mean-separations");
    if ((qn_rule_has_sight(rule) && !parse_sight(args, rule, error)) || !check_box(rule, error))
        return FALSE;
    qn_rule_prepare(rule);
    return TRUE;
}

json_t *qn_rule_to_json(const QnPairsRule *rule)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(hash, (const guchar *)rule->thresholds,
                      (gssize)sizeof(double) * qn_rule_thresholds(rule));
    g_checksum_update(hash, (const guchar *)rule->box, sizeof rule->box);
    json_t *json =
        qn_json_pack("{ss si si ss}", "mode", qn_pairs_modes[rule->mode], "bins", rule->n_bins,
                     "sight_bins", rule->n_sight, "hash", g_checksum_get_string(hash));
    if (rule->los != (qn_rule_is_periodic(rule) ? QN_LOS_Z : QN_LOS_MIDPOINT))
        json_object_set_new(json, "los", qn_json_text(qn_pairs_lines_of_sight[rule->los]));
    if (rule->is_signed)
        json_object_set_new(json, "signed", json_true());
    if (rule->min_theta > 0)
        json_object_set_new(json, "min_theta", json_real(rule->min_theta));
    if (rule->min_rp > 0)
        json_object_set_new(json, "min_rp", json_real(rule->min_rp));
    if (rule->means)
        json_object_set_new(json, "means", json_true());
    return json;
}

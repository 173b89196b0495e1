/* `quern pairs` and `quern combine` against pycorr on a small survey. Its files are not part of the
 * project: QUERN_TEST_DATA names the folder that holds pairs/survey/, and without it the tests are
 * skipped. Counts must be equal, and the rest agree to 1e-9 of their column's largest value. */
#include <math.h>

#include "support/program.h"
#include "workloads/pairs/counts_file.h"
#include "workloads/pairs/fibres.h"

#define SLICE "--where 'Z >= 0.45 and Z < 0.55' --columns RA,DEC,DIST --random-weights WEIGHT_FKP "
#define BOSS SLICE "--weights 'WEIGHT_FKP*WEIGHT_SYSTOT*(WEIGHT_CP+WEIGHT_NOZ-1)' "
#define NGC "pairs ngc_data.csv ngc_ran0.csv " BOSS
#define SMU "--mode smu --bins lin:2:42:10 --mu-bins 5 "
#define RPPI "--mode rppi --bins 1,2,4,8,16,24 --pi-max 20 --pi-bins 4 "

/* An object with an array of values under each column's name. A NaN is null. */
static json_t *read_columns(const char *dir, const char *name)
{
    g_autofree char *text = read_file(dir, name, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_auto(GStrv) names = g_strsplit(lines[0] + strlen("# "), " ", -1);
    json_t *columns = json_object();
    for (char **key = names; *key; key++)
        json_object_set_new(columns, *key, json_array());
    for (char **line = lines; *line; line++) {
        char *at = *line;
        for (char **key = names; *key && **line != '#'; key++)
            json_array_append_new(json_object_get(columns, *key),
                                  qn_json_pack("f", g_ascii_strtod(at, &at)));
    }
    return columns;
}

static double value_at(const json_t *values, size_t index)
{
    const json_t *value = json_array_get(values, index);
    g_assert_nonnull(value);
    return json_is_null(value) ? NAN : json_number_value(value);
}

static void assert_column(const char *name, const json_t *got, const json_t *want)
{
    g_assert_cmpuint(json_array_size(want), >, 0);
    if (json_array_size(got) != json_array_size(want))
        g_error("%s has %zu values, not %zu", name, json_array_size(got), json_array_size(want));
    double largest = 0;
    for (size_t i = 0; i < json_array_size(want); i++)
        largest = fmax(largest, fabs(value_at(want, i)));
    for (size_t i = 0; i < json_array_size(want); i++) {
        const double values[] = {value_at(got, i), value_at(want, i)};
        if (isnan(values[0]) != isnan(values[1]) || fabs(values[0] - values[1]) > 1e-9 * largest)
            g_error("%s is %.15g in row %zu, not %.15g", name, values[0], i, values[1]);
    }
}

/* Runs the command, and compares each column of the peer's file but the one named `other`. */
static void assert_table(const char *dir, const char *command, const char *name, const char *other)
{
    g_test_message("%s", name);
    quern_do(dir, "%s -o table", command);
    g_autoptr(json_t) got = read_columns(dir, "table");
    g_autoptr(json_t) want = read_columns(dir, name);
    const char *key = NULL;
    json_t *column = NULL;
    json_object_foreach(want, key, column)
    {
        if (g_strcmp0(key, other) != 0)
            assert_column(key, json_object_get(got, key), column);
    }
}

static void test_regions(const char *dir)
{
    quern_do(dir, NGC SMU "--save-counts north");
    quern_do(dir, "pairs sgc_data.csv sgc_ran0.csv " BOSS
                  "--mode smu --bins lin:0:44:22 --mu-bins 10 --save-counts south");
    assert_table(dir, "combine north south --bins lin:2:42:10 --mu-bins 5", "02_regions.txt", NULL);
}

static void test_split_randoms(const char *dir)
{
    const char *name = "03_split_randoms.txt";
    assert_table(dir, NGC SMU "ngc_ran1.csv ngc_ran2.csv --split-above 0", name, "xi_joined");
    g_autoptr(json_t) want = read_columns(dir, name);
    static const double scales[] = {20, 1000};
    for (size_t k = 0; k < G_N_ELEMENTS(scales); k++) {
        quern_do(dir, NGC SMU "ngc_ran1.csv ngc_ran2.csv --split-above %g -o table", scales[k]);
        g_autoptr(json_t) got = read_columns(dir, "table");
        g_autoptr(json_t) xi = json_array();
        const json_t *lows = json_object_get(want, "lo");
        for (size_t i = 0; i < json_array_size(lows); i++) {
            const char *key = value_at(lows, i) < scales[k] ? "xi_joined" : "xi";
            json_array_append(xi, json_array_get(json_object_get(want, key), i));
        }
        assert_column("xi", json_object_get(got, "xi"), xi);
    }
}

/* Of one row for each bin, the values of each of `series` in turn. */
static json_t *summary_of(const Quern *quern, const char *const *series, const char *suffix)
{
    json_t *values = json_array();
    const json_t *bins = json_object_get(quern->json, "bins");
    for (; *series; series++) {
        g_autofree char *key = g_strconcat(*series, suffix, NULL);
        for (size_t i = 0; i < json_array_size(bins); i++) {
            if (i == 0 || bin_value(quern, i, "lo") > bin_value(quern, i - 1, "lo"))
                json_array_append(values, json_object_get(json_array_get(bins, i), key));
        }
    }
    return values;
}

static void assert_jackknife(const char *dir, const Quern *quern, const char *const *series,
                             const char *name)
{
    assert_status(quern, 0);
    g_autoptr(json_t) want = read_columns(dir, name);
    g_autoptr(json_t) values = summary_of(quern, series, "");
    g_autoptr(json_t) errors = summary_of(quern, series, "_err");
    assert_column("value", values, json_object_get(want, "value"));
    assert_column("err", errors, json_object_get(want, "err"));
    const json_t *const tables[] = {
        json_object_get(json_object_get(quern->json, "jackknife"), "samples"),
        json_object_get(quern->json, "covariance")};
    g_assert_cmpuint(2 + json_array_size(tables[0]) + json_array_size(tables[1]), ==,
                     json_object_size(want));
    for (size_t k = 0; k < G_N_ELEMENTS(tables); k++) {
        for (size_t i = 0; i < json_array_size(tables[k]); i++) {
            g_autofree char *key = g_strdup_printf("%s_%zu", k ? "cov" : "without", i);
            assert_column(key, json_array_get(tables[k], i), json_object_get(want, key));
        }
    }
}

/* Each rule is tried both in a count of its own, and on the saved counts of the default rule. */
static void test_jackknife(const char *dir)
{
    static const struct {
        const char *name, *bins, *series[4];
    } kinds[] = {{"poles", SMU, {"xi0", "xi2", "xi4"}}, {"wp", RPPI, {"wp"}}};
    static const char *const rules[] = {"match", "mean", "simple"};
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
            g_autofree char *name =
                g_strdup_printf("04_jackknife_%s_%s.txt", kinds[k].name, rules[i]);
            g_autoptr(Quern) counted =
                quern_run(dir, NGC "%s --patch-column PATCH --json %s %s", kinds[k].bins,
                          i ? "--cross-patch" : "--save-counts", i ? rules[i] : "saved");
            assert_jackknife(dir, counted, kinds[k].series, name);
            g_autoptr(Quern) saved =
                quern_run(dir, "combine saved --json --cross-patch %s", rules[i]);
            assert_jackknife(dir, saved, kinds[k].series, name);
        }
    }
}

static void test_shifted_randoms(const char *dir)
{
    assert_table(dir, NGC SMU "--shifted ngc_shifted.csv", "07_shifted_randoms.txt", NULL);
}

static void test_empty_cells(const char *dir)
{
    assert_table(dir, NGC "--mode smu --bins 1.5,3,5,9 --mu-bins 40", "09_empty_cells_poles.txt",
                 NULL);
    g_autofree char *table = read_file(dir, "table", NULL);
    assert_contains(table, "\n# empty_cells: 9\n");
    assert_table(dir, NGC "--mode rppi --bins 0.3,0.5,1,3 --pi-max 40", "09_empty_cells_wp.txt",
                 NULL);
}

static void test_means(const char *dir)
{
    quern_do(dir, NGC SMU "--mean-separations --save-rr rr");
    assert_table(dir, NGC SMU "--mean-separations --load-rr rr", "01_cut_weights_mean.txt", NULL);
}

static void test_cuts(const char *dir)
{
    assert_table(dir, NGC SMU "--min-theta 0.05", "05_theta_cut.txt", NULL);
    assert_table(dir, NGC SMU "--min-rp 2.5", "05_rp_cut.txt", NULL);
}

static void test_lines_of_sight(const char *dir)
{
    static const char *const lines[] = {"midpoint", "firstpoint", "endpoint", "x", "y", "z"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const gboolean in_box = lines[i][1] == '\0';
        g_autofree char *name =
            g_strdup_printf("06_%s_%s.txt", in_box ? "box_los" : "cross", lines[i]);
        g_autofree char *command =
            g_strconcat(in_box ? "pairs box.csv --box 150 --weights w " RPPI
                               : NGC SMU "--data2 ngc_data2.csv --random2 ngc_ran1.csv --signed",
                        " --los ", lines[i], NULL);
        assert_table(dir, command, name, NULL);
    }
}

#define FIBRED                                                                                     \
    "ngc_ran0.csv " SMU                                                                            \
    "--columns RA,DEC,DIST --weights WEIGHT_FKP*WEIGHT_SYSTOT --random-weights WEIGHT_FKP "        \
    "--where 'OBSERVED == 1 and Z >= 0.45 and Z < 0.55' --random-where 'Z >= 0.45 and Z < 0.55' "
#define PIP "pairs pip_parent.csv " FIBRED "--bits BITWEIGHT0,BITWEIGHT1 "

static void test_pip(const char *dir)
{
    assert_table(dir, PIP, "08_pip_counter.txt", NULL);
    assert_table(dir, "pairs pip_parent.fits " FIBRED "--bits BITWEIGHTS --pip total",
                 "08_pip_total.txt", NULL);
    assert_table(dir, PIP "--angular-weights 08_angular_weights.txt", "08_pip_angular.txt", NULL);
}

static QnCounts *load_counts(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    QnCounts *counts = qn_counts_load(NULL, path, NULL);
    g_assert_nonnull(counts);
    return counts;
}

static void test_angular_weights(const char *dir)
{
    const char *sky = "pairs pip_parent.csv ngc_ran0.csv --bins 08_angular_weights.txt";
    quern_do(dir, "%s --mean-separations --save-counts parent", sky);
    quern_do(dir,
             "%s --where 'OBSERVED == 1' --random-where all --bits BITWEIGHT0,BITWEIGHT1 "
             "--save-counts fibred",
             sky);
    g_autoptr(QnCounts) parent = load_counts(dir, "parent");
    g_autoptr(QnCounts) fibred = load_counts(dir, "fibred");
    g_autoptr(GArray) nodes = qn_fibres_nodes(parent, fibred, NULL);
    g_autoptr(json_t) want = read_columns(dir, "08_angular_weights.txt");
    static const char *const names[] = {"theta_dd", "a_dd", "theta_dr", "a_dr"};
    for (guint column = 0; column < G_N_ELEMENTS(names); column++) {
        g_autoptr(json_t) got = json_array();
        for (guint i = column / 2; i < nodes->len; i += 2) {
            const QnAngularNode node = g_array_index(nodes, QnAngularNode, i);
            json_array_append_new(got, json_real(column % 2 ? node.weight : node.theta));
        }
        assert_column(names[column], got, json_object_get(want, names[column]));
    }
    assert_table(dir, PIP "--parent-counts parent --fibred-counts fibred", "08_pip_angular.txt",
                 NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        PeersTest test;
    } TESTS[] = {
        {"/survey-peers/means", {"pairs/survey", test_means}},
        {"/survey-peers/cuts", {"pairs/survey", test_cuts}},
        {"/survey-peers/lines-of-sight", {"pairs/survey", test_lines_of_sight}},
        {"/survey-peers/pip", {"pairs/survey", test_pip}},
        {"/survey-peers/angular-weights", {"pairs/survey", test_angular_weights}},
        {"/survey-peers/regions", {"pairs/survey", test_regions}},
        {"/survey-peers/split-randoms", {"pairs/survey", test_split_randoms}},
        {"/survey-peers/jackknife", {"pairs/survey", test_jackknife}},
        {"/survey-peers/shifted-randoms", {"pairs/survey", test_shifted_randoms}},
        {"/survey-peers/empty-cells", {"pairs/survey", test_empty_cells}},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(TESTS); i++)
        g_test_add_data_func(TESTS[i].path, &TESTS[i].test, with_peers_files);
    return g_test_run();
}

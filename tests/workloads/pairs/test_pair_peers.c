/* `quern pairs` against the counts of Corrfunc, TreeCorr, FCFC and exact arithmetic. Their files
 * are not part of the project: QUERN_TEST_DATA names the folder that holds pairs/, and without it
 * the tests are skipped. `-m slow` adds the jobs that need a GPU. */
#include <math.h>
#include <zlib.h>

#include "support/program.h"

#define COURSE "data_100k_arcmin.txt.gz flat_100k_arcmin.txt.gz --units arcmin"

static char *read_data(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    gzFile file = gzopen(path, "rb");
    g_assert_nonnull(file);
    GString *text = g_string_new(NULL);
    char piece[1 << 16];
    for (int size = 0; (size = gzread(file, piece, sizeof piece)) > 0;)
        g_string_append_len(text, piece, size);
    gzclose(file);
    return g_string_free(text, FALSE);
}

/* The numbers of each line that starts with `prefix`, as arrays. With "", of those with no word. */
static json_t *read_rows(const char *dir, const char *name, const char *prefix)
{
    g_autofree char *text = read_data(dir, name);
    json_t *rows = json_array();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!g_str_has_prefix(line, prefix))
            continue;
        g_autoptr(json_t) row = json_array();
        char *end = NULL;
        for (char *at = line + strlen(prefix);; at = end) {
            const double value = g_ascii_strtod(at, &end);
            if (end == at)
                break;
            json_array_append_new(row, json_real(value));
        }
        if (json_array_size(row) > 0)
            json_array_append(rows, row);
    }
    g_assert_cmpuint(json_array_size(rows), >, 0);
    return rows;
}

static double at(const json_t *rows, size_t row, size_t column)
{
    const json_t *value = json_array_get(json_array_get(rows, row), column);
    g_assert_true(json_is_number(value));
    return json_number_value(value);
}

/* `factor` times the key of each bin is that column, to the relative `tolerance`. */
static void assert_column(const Quern *quern, const char *key, double factor, const json_t *rows,
                          size_t column, double tolerance)
{
    assert_status(quern, 0);
    g_assert_cmpuint(json_array_size(json_object_get(quern->json, "bins")), ==,
                     json_array_size(rows));
    for (size_t bin = 0; bin < json_array_size(rows); bin++)
        assert_close(factor * bin_value(quern, bin, key), at(rows, bin, column), tolerance);
}

/* The files that start: bin lo hi DD DR RR. `moved` pairs of each term may be one bin off. */
static void assert_counts(const char *dir, const Quern *quern, const char *name,
                          const double moved[3])
{
    static const char *const terms[] = {"dd", "dr", "rr"};
    static const char *const totals[] = {"below", "above", "total"};
    assert_status(quern, 0);
    g_autoptr(json_t) rows = read_rows(dir, name, "");
    g_assert_cmpuint(json_array_size(json_object_get(quern->json, "bins")), ==,
                     json_array_size(rows));
    for (size_t term = 0; term < 3; term++) {
        double surplus = 0;
        double crossings = 0;
        for (size_t bin = 0; bin < json_array_size(rows); bin++) {
            surplus += bin_value(quern, bin, terms[term]) - at(rows, bin, 3 + term);
            crossings += fabs(surplus);
        }
        g_test_message("%s: %g pairs of %s are in a neighbouring bin", name, crossings,
                       terms[term]);
        g_assert_cmpfloat(crossings, <=, moved[term]);
        for (size_t i = 0; i < 3; i++) {
            g_autofree char *prefix = g_strconcat("# ", totals[i], NULL);
            g_autoptr(json_t) want = read_rows(dir, name, prefix);
            const json_t *got =
                json_object_get(json_object_get(quern->json, "totals"), terms[term]);
            g_assert_cmpfloat((double)get_int(got, totals[i]), ==,
                              at(want, 0, term) - (i == 1) * surplus);
        }
    }
}

static const double EXACT[3] = {0};

static void test_course_log(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, "pairs " COURSE " --bins log:0.001:1:30 --json");
    assert_counts(dir, quern, "abo_log.txt", EXACT);
    g_autoptr(json_t) rows = read_rows(dir, "abo_log.txt", "");
    assert_column(quern, "w", 1, rows, 6, 1e-9);
}

static void test_course_linear(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, "pairs " COURSE " --bins lin:0:90:360 --json");
    assert_counts(dir, quern, "abo_lin.txt", EXACT);
    g_autoptr(json_t) rows = read_rows(dir, "abo_lin.txt", "");
    assert_column(quern, "w", 1, rows, 6, 1e-9);
}

/* The course's own figures. */
static void test_course_convention(const char *dir)
{
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs " COURSE " --convention galaxyz --bins lin:0:1.25:5 --json");
    assert_status(quern, 0);
    g_assert_cmpfloat(bin_value(quern, 0, "dd"), ==, 2353476);
    g_assert_cmpfloat(bin_value(quern, 0, "dr"), ==, 397208);
    g_assert_cmpfloat(bin_value(quern, 0, "rr"), ==, 1141990);
    static const double w[] = {2.365213, 1.744057, 1.418117, 1.215438, 1.086645};
    for (size_t bin = 0; bin < G_N_ELEMENTS(w); bin++)
        assert_close(bin_value(quern, bin, "w"), w[bin], 5e-7);
}

static void write_jackknife_subset(const char *dir, const char *from, const char *to)
{
    g_autoptr(json_t) rows = read_rows(dir, from, "");
    g_autoptr(GString) text = g_string_new("ra,dec,w,patch\n");
    for (size_t k = 0; k + 1 < json_array_size(rows); k += 4) {
        const double ra = at(rows, k + 1, 0);
        const double dec = at(rows, k + 1, 1);
        g_string_append_printf(text, "%.17g,%.17g,%g,%g\n", ra, dec, 1 + (double)(k % 7) / 8,
                               floor(ra / 60 / 15) + 6 * (dec / 60 >= 30));
    }
    write_file(dir, to, text->str, -1);
}

static void test_jackknife(const char *dir)
{
    write_jackknife_subset(dir, "data_100k_arcmin.txt.gz", "d.csv");
    write_jackknife_subset(dir, "flat_100k_arcmin.txt.gz", "r.csv");
    g_autoptr(Quern) quern = quern_run(
        dir, "pairs d.csv r.csv --units arcmin --bins log:0.03:3:8 --json "
             "--weights w --random-weights none --patch-column patch --cross-patch simple");
    g_autoptr(json_t) rows = read_rows(dir, "abo_jackknife.txt", "");
    static const char *const keys[] = {"dd", "dr", "rr", "dd_weight", "dr_weight", "w"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        assert_column(quern, keys[i], 1, rows, 3 + i, i < 5 ? 0 : 1e-11);
    g_autoptr(json_t) covariance = read_rows(dir, "abo_jackknife.txt", "cov");
    for (size_t i = 0; i < 8; i++) {
        assert_close(bin_value(quern, i, "w_err"), sqrt(at(rows, i, 9)), 1e-11);
        for (size_t j = 0; j < 8; j++)
            assert_close(at(json_object_get(quern->json, "covariance"), i, j), at(covariance, i, j),
                         1e-11);
    }
}

static void test_corrfunc_angles(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, "pairs mr19_mock.csv.gz --bins angular_bins "
                                            "--weights weight --json");
    g_autoptr(json_t) rows = read_rows(dir, "Mr19_mock_wtheta.DD", "");
    assert_column(quern, "dd", 2, rows, 0, 0);
    for (size_t bin = 0; bin < json_array_size(rows); bin++)
        assert_close(bin_value(quern, bin, "dd_weight") / bin_value(quern, bin, "dd"),
                     at(rows, bin, 4), 3e-8);
}

static void test_fits(const char *dir)
{
    g_autoptr(json_t) rows = read_rows(dir, "mr19_every10.txt", "");
    const char *common = "pairs mr19_every10.fits --bins angular_bins --weights weight --json";
    g_autoptr(Quern) alone = quern_run(dir, "%s", common);
    if (strstr(alone->err, "without CFITSIO")) {
        g_test_skip("built without CFITSIO");
        return;
    }
    assert_column(alone, "dd", 1, rows, 1, 0);
    assert_column(alone, "dd_weight", 1, rows, 2, 1e-11);
    g_autoptr(Quern) cross = quern_run(dir, "%s --data2 mr19_mock.csv.gz", common);
    assert_column(cross, "dd", 1, rows, 3, 0);
}

#define MR19_3D                                                                                    \
    "pairs mr19_mock.csv.gz --columns ra,dec,cz --distance-scale 0.01 --weights weight "           \
    "--bins 0.5,1,2,3,5,8,12,16,20 --json"

static void test_smu(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, MR19_3D " --mode smu --mu-bins 10");
    g_autoptr(json_t) rows = read_rows(dir, "mr19_3d.txt", "smu");
    static const char *const keys[] = {"lo", "hi", "mu_lo", "mu_hi", "dd", "dd_weight"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        assert_column(quern, keys[i], 1, rows, i, i < 5 ? 0 : 1e-11);
}

static void test_rppi(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, MR19_3D " --mode rppi --pi-max 20");
    assert_status(quern, 0);
    g_autoptr(json_t) rows = read_rows(dir, "mr19_3d.txt", "rppi");
    for (size_t cell = 0; cell < json_array_size(rows) * 20; cell++)
        g_assert_cmpfloat(bin_value(quern, cell, "dd"), ==, at(rows, cell / 20, 2 + cell % 20));
}

static void test_edge_cases(const char *dir)
{
    g_autofree char *text = read_data(dir, "edge_cases.txt");
    g_auto(GStrv) cases = g_strsplit(text, "\npoints ", -1);
    g_assert_cmpuint(g_strv_length(cases), ==, 6);
    for (char **each = cases + 1; *each; each++) {
        g_auto(GStrv) lines = g_strsplit(*each, "\n", 3);
        write_file(dir, "points.csv", g_strdelimit(lines[0], " ", '\n'), -1);
        g_autoptr(Quern) quern = quern_run(dir, "pairs points.csv --bins lin:0:180:720 --json");
        assert_status(quern, 0);
        g_autoptr(GString) got = g_string_new("expect");
        for (size_t bin = 0; bin < 720; bin++) {
            if (bin_value(quern, bin, "dd") > 0)
                g_string_append_printf(got, " %zu:%g", bin, bin_value(quern, bin, "dd"));
        }
        g_assert_cmpstr(got->str, ==, lines[1]);
    }
}

static void run_benchmark(const char *dir, size_t points, const char *bins, const char *name,
                          const double moved[3])
{
    for (int seed = 1; seed <= 2; seed++) {
        g_autoptr(Quern) mock = quern_run(dir, "mock %zu --seed %d -o %d.txt", points, seed, seed);
        assert_status(mock, 0);
    }
    g_autoptr(Quern) quern = quern_run(dir, "pairs 1.txt 2.txt --bins %s --json", bins);
    assert_counts(dir, quern, name, moved);
}

static void test_w1(const char *dir)
{
    run_benchmark(dir, 430932, "lin:0:64:256", "w1.txt", EXACT);
}

static void test_w2(const char *dir)
{
    run_benchmark(dir, 4309320, "log:0.01:1:20", "w2.txt", EXACT);
}

/* Its file allows for the pairs that are nearer to an edge than doubles can tell. */
static void test_w3(const char *dir)
{
    run_benchmark(dir, 4309320, "lin:0:64:256", "w3.txt", (const double[]){7, 11, 3});
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        PeersTest test;
        gboolean slow;
    } TESTS[] = {
        {"/pair-peers/course-log", {"pairs", test_course_log}, FALSE},
        {"/pair-peers/course-convention", {"pairs", test_course_convention}, FALSE},
        {"/pair-peers/jackknife", {"pairs", test_jackknife}, FALSE},
        {"/pair-peers/corrfunc-angles", {"pairs", test_corrfunc_angles}, FALSE},
        {"/pair-peers/fits", {"pairs", test_fits}, FALSE},
        {"/pair-peers/smu", {"pairs", test_smu}, FALSE},
        {"/pair-peers/rppi", {"pairs", test_rppi}, FALSE},
        {"/pair-peers/edge-cases", {"pairs", test_edge_cases}, FALSE},
        {"/pair-peers/course-linear", {"pairs", test_course_linear}, TRUE},
        {"/pair-peers/w1", {"pairs", test_w1}, TRUE},
        {"/pair-peers/w2", {"pairs", test_w2}, TRUE},
        {"/pair-peers/w3", {"pairs", test_w3}, TRUE},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(TESTS); i++) {
        if (!TESTS[i].slow || g_test_slow())
            g_test_add_data_func(TESTS[i].path, &TESTS[i].test, with_peers_files);
    }
    return g_test_run();
}

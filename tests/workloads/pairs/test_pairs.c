/* `quern pairs` and `quern mock` as a user runs them: the estimates against sums done here by the
 * textbook, the files, and the refusals. */
#include <math.h>

#include "support/program.h"

enum {
    POINTS = 150,
    BINS = 4,
    PATCHES = 4, /* Labelled 10 apart. The data have none in the last, and the randoms one point. */
    NO_PATCH = -1,
};

#define WIDE_BINS "--bins log:0.5:8:4"

typedef struct {
    double ra, dec, w1, w2;
    int patch;
} Galaxy;

typedef struct {
    Galaxy rows[POINTS];
} Sample;

static Sample write_sample(const char *dir, const char *name, gboolean random)
{
    Sample sample;
    g_autoptr(GString) text = g_string_new("ra,dec,w1,w2,patch\n");
    for (Galaxy *row = sample.rows; row < sample.rows + POINTS; row++) {
        *row = (Galaxy){g_test_rand_double_range(-3, 3), g_test_rand_double_range(40, 46),
                        g_test_rand_double_range(0.5, 2), g_test_rand_double_range(1e3, 1e4), 0};
        row->patch = random && row == sample.rows ? PATCHES - 1 : (int)(row->dec - 40) / 2;
        g_string_append_printf(text, "%.17g,%.17g,%.17g,%.17g,%d\n", row->ra, row->dec, row->w1,
                               row->w2, 10 * row->patch);
    }
    write_file(dir, name, text->str, -1);
    return sample;
}

/* By the haversine. */
static int bin_of(const Galaxy *a, const Galaxy *b)
{
    const double half = G_PI / 360;
    const double h =
        pow(sin((a->dec - b->dec) * half), 2) +
        cos(2 * a->dec * half) * cos(2 * b->dec * half) * pow(sin((a->ra - b->ra) * half), 2);
    return (int)floor(log2(asin(sqrt(h)) / half / 0.5));
}

/* A pair with one point in the patch that is left out loses `alpha` of its weight. */
static double share(const Sample *first, const Sample *second, int bin, int left_out, double alpha)
{
    double in_bin = 0;
    double all = 0;
    for (const Galaxy *a = first->rows; a < first->rows + POINTS; a++) {
        for (const Galaxy *b = second->rows; b < second->rows + POINTS; b++) {
            const int inside = (a->patch == left_out) + (b->patch == left_out);
            if (a == b || inside == 2)
                continue;
            const double weight = a->w1 * a->w2 * b->w1 * b->w2 * (1 - inside * alpha);
            all += weight;
            in_bin += bin_of(a, b) == bin ? weight : 0;
        }
    }
    return in_bin / all;
}

/* The samples are D1, R1, D2 and R2. */
static void assert_estimates(const Quern *quern, const Sample *const samples[4], double alpha)
{
    assert_status(quern, 0);
    double w[1 + PATCHES][BINS];
    double mean[BINS] = {0};
    for (int patch = NO_PATCH; patch < PATCHES; patch++) {
        for (int bin = 0; bin < BINS; bin++) {
            const double rr = share(samples[1], samples[3], bin, patch, alpha);
            w[1 + patch][bin] = (share(samples[0], samples[2], bin, patch, alpha) -
                                 share(samples[0], samples[3], bin, patch, alpha) -
                                 share(samples[1], samples[2], bin, patch, alpha) + rr) /
                                rr;
            mean[bin] += patch == NO_PATCH ? 0 : w[1 + patch][bin] / PATCHES;
        }
    }
    for (int i = 0; i < BINS; i++) {
        g_assert_cmpfloat_with_epsilon(bin_value(quern, i, "w"), w[0][i], 1e-11);
        for (int j = 0; j < BINS; j++) {
            double want = 0;
            for (int patch = 1; patch <= PATCHES; patch++)
                want += (w[patch][i] - mean[i]) * (w[patch][j] - mean[j]) * (PATCHES - 1) / PATCHES;
            const json_t *row = json_array_get(json_object_get(quern->json, "covariance"), i);
            g_assert_cmpfloat_with_epsilon(json_real_value(json_array_get(row, j)), want, 1e-11);
            if (i == j)
                assert_close(bin_value(quern, i, "w_err"), sqrt(want), 1e-7);
        }
    }
}

static void test_estimates(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Sample d1 = write_sample(dir, "d1", FALSE);
    const Sample r1 = write_sample(dir, "r1", TRUE);
    const Sample d2 = write_sample(dir, "d2", FALSE);
    const Sample r2 = write_sample(dir, "r2", TRUE);
    const char *common = "pairs d1 r1 " WIDE_BINS " --weights 'w1*w2' --patch-column patch --json";
    const double match = PATCHES / (2 + sqrt(2) * (PATCHES - 1));
    g_autoptr(Quern) alone = quern_run(dir, "%s", common);
    assert_estimates(alone, (const Sample *const[]){&d1, &r1, &d1, &r1}, match);
    g_autoptr(Quern) simple = quern_run(dir, "%s --cross-patch simple", common);
    assert_estimates(simple, (const Sample *const[]){&d1, &r1, &d1, &r1}, 1);
    g_autoptr(Quern) cross = quern_run(dir, "%s --data2 d2 --random2 r2", common);
    assert_estimates(cross, (const Sample *const[]){&d1, &r1, &d2, &r2}, match);
    g_autoptr(Quern) shared = quern_run(dir, "%s --data2 d2 --cross-patch mean", common);
    assert_estimates(shared, (const Sample *const[]){&d1, &r1, &d2, &r1}, 0.5);
    g_assert_false(file_exists(dir, "results.txt"));
}

/* Rungs a bin apart: every pair is exactly on an edge, and belongs above it. */
static void test_ladders(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) meridian = g_string_new(NULL);
    g_autoptr(GString) equator = g_string_new(NULL);
    for (int i = 0; i < 300; i++) {
        g_string_append_printf(meridian, "600 %d\n", 15 * i - 1000);
        g_string_append_printf(equator, "%d 0\n", (15 * i + 20000) % 21600);
    }
    write_file(dir, "meridian", meridian->str, -1);
    write_file(dir, "equator", equator->str, -1);
    g_autoptr(Quern) quern = quern_run(
        dir, "pairs meridian equator --allow coverage --units arcmin --convention galaxyz --json");
    assert_status(quern, 0);
    g_assert_cmpuint(json_array_size(json_object_get(quern->json, "bins")), ==, 257);
    double cross = 0;
    for (int bin = 0; bin <= 256; bin++) {
        const double want = bin == 0 ? 300 : bin < 256 ? 2 * (300 - bin) : 44 * 45;
        g_assert_cmpfloat(bin_value(quern, bin, "dd"), ==, want);
        g_assert_cmpfloat(bin_value(quern, bin, "rr"), ==, want);
        assert_close(bin_value(quern, bin, "w"), 2 - 2 * bin_value(quern, bin, "dr") / want, 1e-12);
        cross += bin_value(quern, bin, "dr");
    }
    g_assert_cmpfloat(cross, ==, 300 * 300);
    g_assert_cmpfloat(bin_value(quern, 256, "hi"), ==, 180);
    g_assert_cmpint(
        get_int(json_object_get(json_object_get(quern->json, "totals"), "dd"), "histogram_count"),
        ==, 300 * 300 - 44 * 45);
}

static void test_few_points(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "none", "ra,dec\n", -1);
    write_file(dir, "one", "10 20\n", -1);
    write_file(dir, "two", "10 20\n10 21\n", -1);
    static const struct {
        const char *files;
        double dd, dr, rr;
    } cases[] = {
        {"none none", 0, 0, 0}, {"one none", 0, 0, 0}, {"one two", 0, 1, 1}, {"two one", 1, 1, 0}};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "pairs %s " WIDE_BINS " --json --plot p.svg %s", cases[i / 2].files,
                      i % 2 ? "--jackknife 5 --covariance c --samples s --patch-labels l" : "");
        assert_status(quern, 0);
        g_assert_cmpfloat(bin_value(quern, 1, "dd"), ==, cases[i / 2].dd);
        g_assert_cmpfloat(bin_value(quern, 1, "dr"), ==, cases[i / 2].dr);
        g_assert_cmpfloat(bin_value(quern, 1, "rr"), ==, cases[i / 2].rr);
        g_assert_true(isnan(bin_value(quern, 1, "w")));
    }
}

/* A cubic lattice of step 2 has 6 neighbours at 2, 12 at 2.83 and 8 at 3.46, also across the faces.
 */
static void test_box(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) text = g_string_new("Z X Y\n");
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(text, "%d %d %d\n", i % 10 * 2 - 10, i / 10 % 10 * 2,
                               i / 100 * 2 + 2);
    write_file(dir, "box", text->str, -1);
    const double density = 1000.0 * 999 / 2 / 8000;
    g_autoptr(Quern) r = quern_run(dir, "pairs box --box 20 --bins lin:0:4:8 --json");
    assert_status(r, 0);
    static const double neighbours[] = {0, 0, 0, 0, 6, 12, 8, 0};
    for (int bin = 0; bin < 8; bin++) {
        const double rr = density * 4 / 3 * G_PI * (pow(bin + 1, 3) - pow(bin, 3)) / 8;
        g_assert_cmpfloat(bin_value(r, bin, "dd"), ==, 500 * neighbours[bin]);
        assert_close(bin_value(r, bin, "rr"), rr, 1e-14);
        assert_close(bin_value(r, bin, "w"), 500 * neighbours[bin] / rr - 1, 1e-13);
    }

    /* In [2, 2.5), four neighbours have mu = 0 and two mu = 1. */
    g_autoptr(Quern) smu = quern_run(
        dir, "pairs box --box 20 --bins lin:2:2.5:1 --mode smu --mu-bins 2 --weights '1*1' --json");
    assert_status(smu, 0);
    g_assert_cmpfloat(bin_value(smu, 0, "dd"), ==, 2000);
    g_assert_cmpfloat(bin_value(smu, 1, "dd"), ==, 1000);
    const double low = bin_value(smu, 0, "w");
    const double high = bin_value(smu, 1, "w");
    assert_close(bin_value(smu, 0, "xi0"), (low + high) / 2, 1e-13);
    assert_close(bin_value(smu, 1, "xi2"), (high - low) * 15 / 16, 1e-13);
    assert_close(bin_value(smu, 1, "xi4"), (low - high) * 135 / 256, 1e-13);

    /* With rp in [1, 2.5), four have pi = 0 and eight pi = 2. */
    g_autoptr(Quern) rppi = quern_run(
        dir, "pairs box --box 20 --bins log:1:2.5:1 --mode rppi --pi-max 3 --pi-bins 2 --json");
    assert_status(rppi, 0);
    const double rr = density * G_PI * (2.5 * 2.5 - 1) * 2 * 1.5;
    assert_close(bin_value(rppi, 0, "wp"), 2 * 1.5 * (2000 / rr - 1 + 4000 / rr - 1), 1e-13);
}

/* Half the weights are 0, so only a quarter of the pairs tell anything. The side has 17 digits. */
static void test_poisson_errors(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) text = g_string_new("x y z w\n");
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(text, "%d %d %d %d\n", i % 10, i / 10 % 10, i / 100, i % 2 * 7);
    write_file(dir, "box", text->str, -1);
    const char *job =
        "pairs box --box 11.071744917330977 --bins lin:2:2.5:1 --mode smu --mu-bins 2 --json";
    g_autoptr(Quern) quern = quern_run(dir, "%s --weights w", job);
    assert_status(quern, 0);
    const double expected =
        1000 * 999 / 2.0 * 2 / 3 * G_PI * (pow(2.5, 3) - 8) / pow(11.071744917330977, 3);
    assert_close(bin_value(quern, 0, "w_err"), 2 * sqrt(bin_value(quern, 0, "dd")) / expected,
                 1e-12);
    write_file(dir, "box", g_string_append(text, "1 1 1 1e9\n")->str, -1);
    g_autoptr(Quern) outlier = quern_run(dir, "%s --weights w", job);
    assert_status(outlier, 2);
    assert_contains(outlier->err, "would be rounded away");
}

/* With Omega_m = 1 the distance is 2c/H0 (1 - 1/sqrt(1 + z)): 2997.92458 at z = 3, and 4/3 of it
 * at 8. */
static void test_redshifts(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "z", "z,redshift,ra,dec\n15,3,10,20\n17,8,10,20\n", -1);
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs z --mode rppi --omega-m 1 --bins 0,1e-3,1,5 --pi-max 999.3083 "
                       "--pi-bins 1 --weights redshift --json");
    assert_status(quern, 0);
    g_assert_cmpfloat(bin_value(quern, 0, "dd_weight"), ==, 24);
    g_autoptr(Quern) shallower =
        quern_run(dir, "pairs z --mode rppi --omega-m 1 --bins 0,1e-3,1,5 --pi-max 999.3081 "
                       "--pi-bins 1 --weights redshift --json");
    g_assert_cmpfloat(bin_value(shallower, 0, "dd"), ==, 0);
}

static void test_bins_files(void)
{
    static const char *const forms[] = {
        "0.5 1\n1 2\n2 4\n4 8\n",
        "edges\r\n0.5\r\n1\r\n\r\n2 # two\r\n4\r\n8",
        "lo;hi\n0,5;1\n1;2\n2;4\n4;8\n",
        "# hi lo n\n1 0.5 7\n2 1 7\n4 2 7\n8 4 7\n",
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", FALSE);
    g_autoptr(Quern) want = quern_run(dir, "pairs d " WIDE_BINS);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        write_file(dir, "bins", forms[i], -1);
        g_autoptr(Quern) got = quern_run(dir, "pairs d --bins bins");
        assert_status(got, 0);
        g_assert_cmpstr(got->out, ==, want->out);
    }
    g_autoptr(Quern) degrees = quern_run(dir, "pairs d --bins 0.5,1,2,4,8 --json");
    g_autoptr(Quern) minutes =
        quern_run(dir, "pairs d --bins log:30:480:4 --bin-units arcmin --json");
    for (int bin = 0; bin < BINS; bin++)
        g_assert_cmpfloat(bin_value(minutes, bin, "dd"), ==, bin_value(degrees, bin, "dd"));
}

static void count_circles(GMarkupParseContext *context, const char *element, const char **names,
                          const char **values, void *count, GError **error)
{
    (void)context, (void)names, (void)error;
    *(int *)count += g_str_equal(element, "circle");
    for (; *values; values++)
        g_assert_true(!strstr(*values, "nan") && !strstr(*values, "inf"));
}

static void test_files(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", FALSE);
    write_sample(dir, "r", TRUE);
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs d r " WIDE_BINS " --jackknife 6 --json --dir new -o new/t.txt "
                       "--plot p.svg --covariance c.txt");
    assert_status(quern, 0);
    g_assert_cmpint(get_int(json_object_get(quern->json, "settings"), "patches"), ==, 6);
    g_autofree char *table = read_file(dir, "new/t.txt", NULL);
    g_assert_true(g_str_has_prefix(table, "# lo hi dd dr rr w w_err\n# program: quern "));
    static const char *const keys[] = {"lo", "hi", "dd", "dr", "rr", "w", "w_err"};
    char *at = strchr(strrchr(table, '#'), '\n');
    for (size_t i = 0; i < BINS * G_N_ELEMENTS(keys); i++)
        assert_close(strtod(at, &at),
                     bin_value(quern, i / G_N_ELEMENTS(keys), keys[i % G_N_ELEMENTS(keys)]), 1e-14);
    g_assert_cmpstr(at, ==, "\n");
    g_autofree char *matrix = read_file(dir, "c.txt", NULL);
    assert_close(strtod(strrchr(matrix, ' '), NULL), pow(bin_value(quern, BINS - 1, "w_err"), 2),
                 1e-13);
    g_autofree char *svg = read_file(dir, "p.svg", NULL);
    int circles = 0;
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(
        &(GMarkupParser){.start_element = count_circles}, 0, &circles, NULL);
    g_assert_true(g_markup_parse_context_parse(parser, svg, -1, NULL) &&
                  g_markup_parse_context_end_parse(parser, NULL));
    g_assert_cmpint(circles, ==, 2 * BINS);
    g_autoptr(Quern) to_device =
        quern_run(dir, "pairs d r " WIDE_BINS " --jackknife 6 -o /dev/stdout");
    g_assert_cmpstr(to_device->out, ==, table);
}

static void test_saved_rr(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", FALSE);
    write_sample(dir, "r", TRUE);
    write_file(dir, "other", "ra,dec,w1,patch\n1,41,2,-5\n2,42,3,10\n0,43,1,77\n", -1);
    static const char *const kinds[][2] = {
        {"", "--weights w1 --random-weights none"},
        {"--weights w1 --patch-column patch", "--weights w1 --patch-column patch"},
        {"--jackknife 3", "--jackknife 3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(Quern) saving =
            quern_run(dir, "pairs d r " WIDE_BINS " --save-rr rr %s", kinds[i][0]);
        assert_status(saving, 0);
        g_autoptr(Quern) want = quern_run(dir, "pairs other r " WIDE_BINS " %s", kinds[i][1]);
        g_autoptr(Quern) got =
            quern_run(dir, "pairs other r " WIDE_BINS " --load-rr rr %s", kinds[i][1]);
        assert_status(got, 0);
        g_assert_cmpstr(got->out, ==, want->out);
        if (i == 0)
            assert_contains(got->err, "make 2 units");
    }
    quern_fails(2, "other bins", dir, "pairs d r --bins log:0.5:8.1:4 --jackknife 3 --load-rr rr");
    quern_fails(2, "other randoms", dir, "pairs r d " WIDE_BINS " --jackknife 3 --load-rr rr");
    quern_fails(2, "other randoms", dir, "pairs d r " WIDE_BINS " --jackknife 4 --load-rr rr");
    quern_fails(2, "other randoms", dir,
                "pairs d r " WIDE_BINS " --jackknife 3 --weights w1 --load-rr rr");

    /* A file with the patches apart serves the simple rule, and not the other way round. */
    const char *job = "pairs d r " WIDE_BINS " --jackknife 3";
    g_autoptr(Quern) simple = quern_run(dir, "%s --cross-patch simple --save-rr simple", job);
    g_autoptr(Quern) loaded = quern_run(dir, "%s --cross-patch simple --load-rr rr", job);
    assert_status(loaded, 0);
    g_assert_cmpstr(loaded->out, ==, simple->out);
    g_assert_null(strstr(loaded->err, "warning"));
    g_autoptr(Quern) match = quern_run(dir, "%s", job);
    g_autoptr(Quern) anew = quern_run(dir, "%s --load-rr simple", job);
    g_assert_cmpstr(anew->out, ==, match->out);
    assert_contains(anew->err, "RR is counted anew");
    flip_bit(dir, "rr", 4000);
    quern_fails(2, "cannot use rr", dir, "pairs d r " WIDE_BINS " --jackknife 3 --load-rr rr");
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"pairs", "takes a catalogue"},
        {"pairs d r out.txt --convention galaxyz", "-o for the table"},
        {"pairs d r out.txt " WIDE_BINS, "-o for the table"},
        {"pairs d r r " WIDE_BINS, "r and r have the same points"},
        {"pairs d r " WIDE_BINS " --split-above 1", "needs several files"},
        {"pairs d r d " WIDE_BINS " --split-above 1 --data2 d --random2 r", "needs 2 and not 1"},
        {"pairs d " WIDE_BINS " --shifted r", "unshifted randoms"},
        {"pairs d r " WIDE_BINS " --shifted gaps -o gaps", "would overwrite"},
        {"pairs d r " WIDE_BINS " --cross-patch mean", "needs --jackknife"},
        {"pairs d " WIDE_BINS " --box 50 --patch-column patch", "needs randoms"},
        {"pairs d r --convention galaxyz --save-counts c", "each pair once"},
        {"pairs d r", "needs --bins"},
        {"pairs d gone " WIDE_BINS, "cannot read gone"},
        {"pairs d --bins log:0:1:5", "cannot start at 0"},
        {"pairs d --bins lin:0:1", "lin:LO:HI:N"},
        {"pairs d --bins lin:0:5400:360 --units arcmin", "--bin-units"},
        {"pairs d --bins 1,3,2", "2 follows 3"},
        {"pairs d --bins gaps", "bins must adjoin"},
        {"pairs d --bins many", "says 4001 rows, and the limit is 4000"},
        {"pairs d --bins linear", "is neither"},
        {"pairs d " WIDE_BINS " --units parsec", "'parsec'"},
        {"pairs d " WIDE_BINS " --omega-m 0.3", "needs --mode"},
        {"pairs d " WIDE_BINS " --mode r", "--omega-m for redshifts"},
        {"pairs d " WIDE_BINS " --mode rppi", "needs --pi-max"},
        {"pairs d " WIDE_BINS " --box 15", "half the box"},
        {"pairs d " WIDE_BINS " --box 20 --columns 3,2,1", "d:2: y is"},
        {"pairs d " WIDE_BINS " --jackknife 4", "needs randoms"},
        {"pairs gaps r --bins lin:0:1:100 --mode smu --mu-bins 100 --jackknife 559",
         "10000 bins in 559 patches are more than 16777216 counters"},
        {"pairs d r " WIDE_BINS " --covariance c", "needs --jackknife"},
        {"pairs d r " WIDE_BINS " --random2 r", "needs --data2"},
        {"pairs d r " WIDE_BINS " --weights2 w1", "not given"},
        {"pairs d gaps " WIDE_BINS " --weights w1", "--random-weights"},
        {"pairs d r --convention galaxyz --weights w1", "plain angular"},
        {"pairs d r " WIDE_BINS " -o ./r", "would overwrite"},
        {"pairs d r " WIDE_BINS " -o same --plot same", "would overwrite"},
        {"pairs d r " WIDE_BINS " -o", "needs a value"},
        {"pairs 'd[1]' " WIDE_BINS " -o d", "would overwrite"},
        {"pairs d r " WIDE_BINS " --plot -", "needs a file"},
        {"pairs d " WIDE_BINS " --mode r --columns 1,2,2", "must be 3 different columns"},
        {"prp 127 -o x", "not an option"},
        {"prp 127 --device all", "does not divide"},
        {"mock", "number of points"},
        {"mock 5 --region 0:10,5:5", "is empty"},
        {"mock 5 --box 10 --region sphere", "neither"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", FALSE);
    write_sample(dir, "r", TRUE);
    write_file(dir, "gaps", "1 2\n3 4\n", -1);
    quern_do(dir, "mock 4001 -o many");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "%s", cases[i][0]);
    quern_fails(5, "make its folder", dir, "pairs d r " WIDE_BINS " -o nowhere/t");
    quern_fails(3, "--vram allows 100 KiB", dir, "pairs d r " WIDE_BINS " --vram 100K");
}

/* A reader that went on to the last row would refuse that instead. */
static void test_labels_are_counted_as_read(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) text = g_string_new("ra,dec,over,most,others\n");
    for (int i = 0; text->len < 3 << 20; i++)
        g_string_append_printf(text, "1.5,2.5,%d,%d,%d\n", i % 1025, i % 1024, 1 + i % 1024);
    write_file(dir, "d", g_string_append(text, "1.5,x,0,0,1\n")->str, -1);
    const char *command = "pairs d d --bins lin:0:1:100 --patch-column";
    quern_fails(2, "'x', which is not a number", dir, "%s most", command);
    quern_fails(2, "more than 1024 different labels", dir, "%s over", command);
    quern_fails(2, "10000 bins in 1024 patches", dir,
                "%s most --mode smu --mu-bins 100 --columns 1,2,others", command);
    write_file(dir, "d", g_string_truncate(text, text->len - strlen("1.5,x,0,0,1\n"))->str, -1);
    quern_fails(2, "more than 1024 different labels", dir, "%s most --random-patch-column others",
                command);
}

static void test_mock(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) octant = quern_run(dir, "mock 430932 --seed 2");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, octant->out, -1);
    g_assert_cmpstr(hash, ==, "262d4c939904b5f964d21850bc73124ae36501d1c006cfe93901291f26460c31");

    /* Half the area is below Dec -60.02, and half the volume within 165.1. */
    const int count = 20000;
    g_autoptr(Quern) wedge =
        quern_run(dir, "mock %d --region 350:30,-90:-47.1 --distance 100:200", count);
    char *at = strstr(wedge->out, "distance") + strlen("distance");
    int below[3] = {0};
    for (int i = 0; i < count; i++) {
        const double ra = strtod(at, &at);
        const double dec = strtod(at, &at);
        const double distance = strtod(at, &at);
        g_assert_true(ra >= 0 && ra < 360 && (ra >= 350 || ra < 30) && dec >= -90 && dec < -47.1 &&
                      distance >= 100 && distance <= 200);
        below[0] += ra >= 350 || ra < 10;
        below[1] += dec < -60.02;
        below[2] += distance < 165.1;
    }
    for (int i = 0; i < 3; i++)
        assert_close(below[i], count / 2.0, 0.03);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pairs/estimates", test_estimates);
    g_test_add_func("/pairs/ladders", test_ladders);
    g_test_add_func("/pairs/few-points", test_few_points);
    g_test_add_func("/pairs/box", test_box);
    g_test_add_func("/pairs/poisson-errors", test_poisson_errors);
    g_test_add_func("/pairs/redshifts", test_redshifts);
    g_test_add_func("/pairs/bins-files", test_bins_files);
    g_test_add_func("/pairs/files", test_files);
    g_test_add_func("/pairs/saved-rr", test_saved_rr);
    g_test_add_func("/pairs/refusals", test_refusals);
    g_test_add_func("/pairs/labels", test_labels_are_counted_as_read);
    g_test_add_func("/pairs/mock", test_mock);
    return g_test_run();
}

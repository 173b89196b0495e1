/* Saved counts, `quern combine`, and randoms that are split or shifted, against sums done here. */
#include <math.h>

#include "base/sealed.h"
#include "support/program.h"

enum {
    BINS = 4,
    MU_BINS = 2,
    CELLS = BINS * MU_BINS,
    PATCHES = 4,
    NO_PATCH = -1,
    MOST_POINTS = 240,
};

#define COLUMNS "--mode smu --weights w --patch-column patch"
#define JOB COLUMNS " --bins lin:2:18:4 --mu-bins 2"

typedef struct {
    double at[3], weight;
    int patch;
} Galaxy;

typedef struct {
    int count;
    Galaxy rows[MOST_POINTS];
} Sample;

/* A field of 3 by 3 degrees from `ra`, with the patches `first_patch` and the next two. */
static Sample write_sample(const char *dir, const char *name, int count, double ra, int first_patch)
{
    Sample sample = {.count = count};
    g_autoptr(GString) text = g_string_new("ra,dec,distance,w,patch\n");
    for (Galaxy *row = sample.rows; row < sample.rows + count; row++) {
        const double east = g_test_rand_double_range(0, 3);
        const double dec = g_test_rand_double_range(0, 3);
        const double distance = g_test_rand_double_range(500, 525);
        const double angles[] = {(ra + east) * G_PI / 180, dec * G_PI / 180};
        *row = (Galaxy){{distance * cos(angles[0]) * cos(angles[1]),
                         distance * sin(angles[0]) * cos(angles[1]), distance * sin(angles[1])},
                        g_test_rand_double_range(0.5, 2),
                        first_patch + (int)east};
        g_string_append_printf(text, "%.17g,%.17g,%.17g,%.17g,%d\n", ra + east, dec, distance,
                               row->weight, row->patch);
    }
    write_file(dir, name, text->str, -1);
    return sample;
}

static int cell_of(const Galaxy *a, const Galaxy *b)
{
    double square = 0;
    double sight = 0;
    double along = 0;
    for (int axis = 0; axis < 3; axis++) {
        square += pow(b->at[axis] - a->at[axis], 2);
        sight += pow(b->at[axis] + a->at[axis], 2);
        along += (b->at[axis] - a->at[axis]) * (b->at[axis] + a->at[axis]);
    }
    const int bin = (int)floor((sqrt(square) - 2) / 4);
    return bin < 0 || bin >= BINS ? -1 : bin * MU_BINS + (fabs(along) >= sqrt(square * sight) / 2);
}

typedef struct {
    double cells[CELLS], norm;
} Sums;

/* Adds `scale` times the pairs of two samples, in both orders if they are the same sample. */
static void add_pairs(Sums *sums, const Sample *first, const Sample *second, int patch, int patches,
                      double scale)
{
    const double alpha = patches / (2 + sqrt(2) * (patches - 1));
    for (const Galaxy *a = first->rows; a < first->rows + first->count; a++) {
        for (const Galaxy *b = second->rows; b < second->rows + second->count; b++) {
            const int inside = (a->patch == patch) + (b->patch == patch);
            if (a == b || inside == 2)
                continue;
            const double weight = scale * a->weight * b->weight * (1 - inside * alpha);
            sums->norm += weight;
            if (cell_of(a, b) >= 0)
                sums->cells[cell_of(a, b)] += weight;
        }
    }
}

static double share(const Sums *sums, int cell)
{
    return sums->cells[cell] / sums->norm;
}

/* Compares xi, or the monopole of a patch's sample, which is the mean over mu. */
static void assert_xi(const Quern *quern, int patch, const double xi[CELLS])
{
    assert_status(quern, 0);
    const json_t *samples = json_object_get(json_object_get(quern->json, "jackknife"), "samples");
    for (size_t cell = 0; cell < CELLS && patch == NO_PATCH; cell++)
        g_assert_cmpfloat_with_epsilon(bin_value(quern, cell, "w"), xi[cell], 1e-10);
    for (size_t bin = 0; bin < BINS && patch != NO_PATCH; bin++)
        g_assert_cmpfloat_with_epsilon(
            json_real_value(json_array_get(json_array_get(samples, patch), bin)),
            (xi[2 * bin] + xi[2 * bin + 1]) / 2, 1e-10);
}

/* The regions have 1.3 and 3 randoms for each galaxy, and two of their patches share labels. */
static void test_regions(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Sample data[] = {write_sample(dir, "d0", 150, 10, 0), write_sample(dir, "d1", 80, 90, 1)};
    const Sample randoms[] = {write_sample(dir, "r0", 200, 10, 0),
                              write_sample(dir, "r1", 240, 90, 1)};
    quern_do(dir, "pairs d0 r0 " JOB " --save-counts north");
    quern_do(dir, "pairs d1 r1 " JOB " --save-counts south");
    g_autoptr(Quern) quern = quern_run(dir, "OCL_ICD_VENDORS=/none combine north south --json");
    for (int patch = NO_PATCH; patch < PATCHES; patch++) {
        Sums sums[3] = {0};
        for (int region = 0; region < 2; region++) {
            const Sample *const order[] = {&data[region], &data[region], &randoms[region],
                                           &randoms[region]};
            Sums whole[3] = {0};
            for (int kind = 0; kind < 3; kind++) {
                add_pairs(&whole[kind], order[kind], order[kind + 1], NO_PATCH, PATCHES, 1);
                add_pairs(&sums[kind], order[kind], order[kind + 1], patch, PATCHES,
                          whole[0].norm / whole[kind].norm);
            }
        }
        double xi[CELLS];
        for (int cell = 0; cell < CELLS; cell++)
            xi[cell] =
                (share(&sums[0], cell) - 2 * share(&sums[1], cell)) / share(&sums[2], cell) + 1;
        assert_xi(quern, patch, xi);
    }
    g_autoptr(Quern) both = quern_run(dir, "combine north south --save-counts both");
    g_autoptr(Quern) again = quern_run(dir, "combine both");
    g_assert_cmpstr(again->out, ==, both->out);
}

/* The first two bins have the pairs of both files of a kind, and the others those within each. */
static void test_split_and_shifted(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Sample data = write_sample(dir, "d", 120, 10, 0);
    const Sample files[][2] = {
        {write_sample(dir, "r0", 200, 10, 0), write_sample(dir, "r1", 130, 10, 0)},
        {write_sample(dir, "s0", 110, 10, 0), write_sample(dir, "s1", 170, 10, 0)}};
    g_autoptr(Quern) joined = quern_run(dir, "pairs d r0 r1 " JOB " --json");
    const char *job = "pairs d r0 r1 " JOB " --json --split-above 7 --mean-separations";
    g_autoptr(Quern) split = quern_run(dir, "%s --save-rr rr", job);
    g_autoptr(Quern) shifted = quern_run(dir, "%s --shifted s0 --shifted s1 --load-rr rr", job);
    for (int patch = NO_PATCH; patch < 3; patch++) {
        Sums dd = {0};
        Sums dr[2] = {0};
        Sums rr[2][2] = {0}; /* Of plain and of shifted randoms: joined, and split. */
        add_pairs(&dd, &data, &data, patch, 3, 1);
        for (int i = 0; i < 8; i++) {
            const Sample *a = &files[i / 4][i / 2 % 2];
            const Sample *b = &files[i / 4][i % 2];
            add_pairs(&rr[i / 4][0], a, b, patch, 3, 1);
            add_pairs(&rr[i / 4][1], a, b, patch, 3, a == b);
            add_pairs(&dr[i / 4], &data, a, patch, 3, a == b);
        }
        const Quern *const runs[] = {joined, split, shifted};
        for (int run = 0; run < 3; run++) {
            double xi[CELLS];
            for (int cell = 0; cell < CELLS; cell++) {
                const int is_split = run > 0 && cell >= 2 * MU_BINS;
                xi[cell] = (share(&dd, cell) - 2 * share(&dr[run / 2], cell) +
                            share(&rr[run / 2][is_split], cell)) /
                           share(&rr[0][is_split], cell);
            }
            assert_xi(runs[run], patch, xi);
        }
    }
    for (size_t cell = 0; cell < CELLS; cell++) {
        const double mean = bin_value(shifted, cell, "rr_mean");
        g_assert_true(mean > bin_value(split, cell, "lo") && mean < bin_value(split, cell, "hi"));
        g_assert_cmpfloat(mean, ==, bin_value(split, cell, "rr_mean"));
    }
    quern_fails(2, "split in another way", dir,
                "pairs d r0 r1 " JOB " --mean-separations --load-rr rr");
    write_sample(dir, "far", 200, 90, 0);
    quern_fails(2, "r0 and far cover different places", dir,
                "pairs d r0 far " JOB " --split-above 0");
}

/* Three cells, of which the middle one has no random pair. */
static void test_empty_cells(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "d", "ra,dec,distance\n10,0,100\n10,0,100.5\n10,0,102\n", -1);
    write_file(dir, "r", "ra,dec,distance\n10,0,100.1\n10,0,100.4\n10,0,102.6\n", -1);
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs d r --mode rppi --bins 0,1,2 --pi-max 3 --json --plot p.svg");
    assert_status(quern, 0);
    g_assert_cmpint(get_int(json_object_get(quern->json, "settings"), "empty_cells"), ==, 4);
    const double first = (1 / 3.0 - 2 * 5 / 9.0 + 1 / 3.0) * 3;
    const double last = (1 / 3.0 - 2 * 2 / 9.0 + 2 / 3.0) * 3 / 2;
    assert_close(bin_value(quern, 0, "wp"), 2 * 3 * (first + last) / 2, 1e-12);
    g_assert_true(isnan(bin_value(quern, 1, "w")) && isnan(bin_value(quern, 3, "wp")));
    g_autofree char *svg = read_file(dir, "p.svg", NULL);
    assert_contains(svg, "Grey: no RR");
}

/* The integrals of P1 and P3 from 0 to 1 are 1/2 and -1/8. */
static void test_odd_multipoles_and_uneven_pi(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", 100, 10, 0);
    write_sample(dir, "e", 100, 10, 0);
    write_sample(dir, "r", 200, 10, 0);
    const char *job = "pairs d r --data2 e --bins 2,9 --signed --json";
    g_autoptr(Quern) smu = quern_run(dir, "%s --mode smu --mu-bins 1", job);
    assert_status(smu, 0);
    const double step = bin_value(smu, 1, "w") - bin_value(smu, 0, "w");
    g_assert_cmpfloat(step, !=, 0);
    g_assert_cmpfloat_with_epsilon(bin_value(smu, 0, "xi1"), 3 * step / 4, 1e-13);
    g_assert_cmpfloat_with_epsilon(bin_value(smu, 0, "xi3"), -7 * step / 16, 1e-13);
    g_autoptr(Quern) rppi = quern_run(dir, "%s --mode rppi --pi-edges 0,2,7", job);
    assert_status(rppi, 0);
    const double wp = 5 * (bin_value(rppi, 0, "w") + bin_value(rppi, 3, "w")) +
                      2 * (bin_value(rppi, 1, "w") + bin_value(rppi, 2, "w"));
    g_assert_cmpfloat_with_epsilon(bin_value(rppi, 0, "wp"), wp, 1e-12);
}

/* The box is 40 by 20 by 20, and each of its 16 patches is a cube of side 10. */
static const double BOX[] = {40, 20, 20};

static int cube_of(const double at[3])
{
    int cube = 0;
    for (int axis = 0; axis < 3; axis++)
        cube = 2 * cube + (int)(fmod(at[axis] + BOX[axis], BOX[axis]) / 10);
    return cube;
}

/* Adds a pair to each cube's sum, with what the cube's sample keeps of it. */
static void add_to_cubes(double sums[16], int a, int b, double weight)
{
    const double alpha = 16 / (2 + 15 * sqrt(2));
    for (int cube = 0; cube < 16; cube++)
        sums[cube] += weight * (a != cube && b != cube ? 1 : a != b ? 1 - alpha : 0);
}

/* Pairs a point with a place at random in its bin: rp from 2 to 6, and |pi| below 3. */
static void add_neighbour(double sums[16], const double at[3], double weight)
{
    const double rp = sqrt(g_test_rand_double_range(4, 36));
    const double turn = g_test_rand_double_range(0, 2 * G_PI);
    const double other[] = {at[0] + rp * cos(turn), at[1] + rp * sin(turn),
                            at[2] + g_test_rand_double_range(-3, 3)};
    add_to_cubes(sums, cube_of(at), cube_of(other), weight);
}

static gboolean is_in_bin(const double a[3], const double b[3])
{
    const double rp = hypot(remainder(a[0] - b[0], BOX[0]), remainder(a[1] - b[1], BOX[1]));
    return rp >= 2 && rp < 6 && fabs(remainder(a[2] - b[2], BOX[2])) < 3;
}

/* The samples of a box with no randoms are those of Landy and Szalay with endless randoms, which
 * are drawn here. The points crowd toward low x, so that DD / RR - 1 would be far off. */
static void test_box_jackknife(void)
{
    enum {
        COUNT = 200,
        DRAWS = 2560
    };
    g_autoptr(Scratch) dir = scratch_new();
    double at[COUNT][3];
    g_autoptr(GString) text = g_string_new("x y z\n");
    for (int i = 0; i < 3 * COUNT; i++) {
        at[i / 3][i % 3] = BOX[i % 3] * pow(g_test_rand_double(), i % 3 ? 1 : 1.5);
        g_string_append_printf(text, "%.17g%c", at[i / 3][i % 3], i % 3 == 2 ? '\n' : ' ');
    }
    write_file(dir, "box", text->str, -1);
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs box --box 40,20,20 --mode rppi --bins 2,6 --pi-max 3 "
                       "--pi-bins 1 --jackknife 16 --json --patch-labels labels --samples samples");
    assert_status(quern, 0);
    double sums[3][16] = {0};
    double norms[3][16] = {0};
    g_autoptr(GString) labels = g_string_new("# patch\n");
    const double volume = G_PI * 32 * 6 / (BOX[0] * BOX[1] * BOX[2]);
    for (int i = 0; i < COUNT; i++) {
        g_string_append_printf(labels, "%d\n", cube_of(at[i]));
        for (int j = 0; j < i; j++) {
            add_to_cubes(sums[0], cube_of(at[i]), cube_of(at[j]), is_in_bin(at[i], at[j]));
            add_to_cubes(norms[0], cube_of(at[i]), cube_of(at[j]), 1);
        }
        for (int draw = 0; draw < DRAWS; draw++) {
            const double even[] = {BOX[0] * g_test_rand_double(), BOX[1] * g_test_rand_double(),
                                   BOX[2] * g_test_rand_double()};
            add_neighbour(sums[1], at[i], volume);
            add_neighbour(sums[2], even, volume);
            add_to_cubes(norms[1], cube_of(at[i]), draw % 16, 1);
            add_to_cubes(norms[2], cube_of(even), draw % 16, 1);
        }
    }
    assert_file(dir, "labels", labels->str);
    const json_t *samples = json_object_get(json_object_get(quern->json, "jackknife"), "samples");
    for (int cube = 0; cube < 16; cube++) {
        const double xi = (sums[0][cube] / norms[0][cube] - 2 * sums[1][cube] / norms[1][cube]) /
                              (sums[2][cube] / norms[2][cube]) +
                          1;
        g_assert_cmpfloat_with_epsilon(
            json_real_value(json_array_get(json_array_get(samples, cube), 0)) / 6, xi, 3e-3);
    }
    g_autofree char *table = read_file(dir, "samples", NULL);
    g_assert_true(g_str_has_prefix(table, "# patch x y z wp_0\n"));
    assert_contains(table, "\n6 15 15 5 ");
}

/* A box's RR and its mean separation under a cut in rp, against a sum over a fine grid. */
static void test_box_with_cut(void)
{
    enum {
        STEPS = 1500
    };
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 200 --box 20 -o box");
    g_autoptr(Quern) quern =
        quern_run(dir, "pairs box --box 20 --mode smu --bins 2,4,6 --mu-bins 4 "
                       "--signed --min-rp 3 --mean-separations --jackknife 8 --json");
    assert_status(quern, 0);
    for (size_t cell = 0; cell < 16; cell++) {
        double volume = 0;
        double moment = 0;
        for (int i = 0; i < STEPS; i++) {
            const double s = bin_value(quern, cell, "lo") + 2 * (i + 0.5) / STEPS;
            const double low = bin_value(quern, cell, "mu_lo");
            for (int j = 0; j < STEPS; j++) {
                const double mu = low + (j + 0.5) / STEPS / 4;
                const double part = s * s * (1 - mu * mu) >= 9 ? G_PI * s * s / STEPS / STEPS : 0;
                volume += part;
                moment += part * s;
            }
        }
        assert_close(bin_value(quern, cell, "rr"), 200 * 199 * volume / 8000, 2e-3);
        g_assert_cmpint(isnan(bin_value(quern, cell, "w")) != 0, ==, volume == 0);
        if (volume > 0)
            assert_close(bin_value(quern, cell, "rr_mean"), moment / volume, 2e-4);
        g_assert_true(isfinite(bin_value(quern, cell, "xi2_err")));
    }
}

/* A job whose table cannot be written leaves its checkpoint. */
static void test_checkpoint_of_simple_rule(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", 100, 10, 0);
    write_sample(dir, "r", 200, 10, 0);
    quern_fails(5, "safe in its checkpoint", dir,
                "pairs d r " JOB " --cross-patch simple -o /dev/full");
    g_autoptr(Quern) match = quern_run(dir, "pairs d r " JOB);
    assert_status(match, 0);
    assert_contains(match->err, "holds this count under --cross-patch simple");
    g_autoptr(Quern) simple = quern_run(dir, "pairs d r " JOB " --cross-patch simple");
    assert_contains(simple->err, "resuming from");
}

/* The two objects have the same keys. Their real numbers are close, and all else is equal. */
static void assert_alike(json_t *got, const json_t *want)
{
    g_assert_cmpuint(json_object_size(want), >, 0);
    g_assert_cmpuint(json_object_size(got), ==, json_object_size(want));
    for (void *at = json_object_iter(got); at; at = json_object_iter_next(got, at)) {
        const json_t *value = json_object_iter_value(at);
        const json_t *other = json_object_get(want, json_object_iter_key(at));
        if (json_is_real(value) && json_is_real(other))
            g_assert_cmpfloat_with_epsilon(json_real_value(value), json_real_value(other),
                                           1e-10 * (1 + fabs(json_real_value(other))));
        else
            g_assert_true(json_equal(value, other));
    }
}

static void assert_same_result(const json_t *got, const json_t *want)
{
    assert_alike(json_object_get(got, "settings"), json_object_get(want, "settings"));
    json_t *totals = json_object_get(want, "totals");
    for (void *at = json_object_iter(totals); at; at = json_object_iter_next(totals, at))
        assert_alike(json_object_get(json_object_get(got, "totals"), json_object_iter_key(at)),
                     json_object_iter_value(at));
    const json_t *bins[] = {json_object_get(got, "bins"), json_object_get(want, "bins")};
    g_assert_cmpuint(json_array_size(bins[0]), ==, json_array_size(bins[1]));
    for (size_t i = 0; i < json_array_size(bins[1]); i++)
        assert_alike(json_array_get(bins[0], i), json_array_get(bins[1], i));
}

static void test_rebinning(void)
{
    static const struct {
        const char *common, *fine, *merging, *coarse;
    } cases[] = {
        {COLUMNS, "--bins lin:0:20:10 --mu-bins 6", "--bins 2,6,16 --mu-bins 2 --cross-patch mean",
         "--bins 2,6,16 --mu-bins 2 --cross-patch mean"},
        {COLUMNS " --signed --mean-separations --los firstpoint --min-theta 0.2",
         "--bins lin:2:18:4 --mu-bins 4", "--rebin 2 --mu-bins 2", "--bins 2,10,18 --mu-bins 2"},
        {"--mode rppi --signed --bins 0,4,9", "--pi-max 12", "--pi-edges 0,1,3,8",
         "--pi-edges 0,1,3,8"},
        {"--mode rppi --weights w", "--bins lin:0:12:6 --pi-max 12", "--rebin 3 --pi-max 8",
         "--bins 0,6,12 --pi-max 8"},
        {"--mode rppi --jackknife 5", "--bins 1,3,9 --pi-max 12",
         "--pi-bins 3 --cross-patch simple",
         "--bins 1,3,9 --pi-max 12 --pi-bins 3 --cross-patch simple"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", 150, 10, 0);
    write_sample(dir, "r", 240, 10, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) fine = quern_run(dir, "pairs d r %s %s --save-counts c --plot a.svg",
                                          cases[i].common, cases[i].fine);
        g_autoptr(Quern) same = quern_run(dir, "combine c --plot b.svg");
        assert_status(same, 0);
        g_assert_cmpstr(same->out, ==, fine->out);
        g_autofree char *plot = read_file(dir, "a.svg", NULL);
        assert_file(dir, "b.svg", plot);
        g_autoptr(Quern) got = quern_run(dir, "combine c %s --json", cases[i].merging);
        g_autoptr(Quern) want =
            quern_run(dir, "pairs d r %s %s --json", cases[i].common, cases[i].coarse);
        assert_status(got, 0);
        assert_same_result(got->json, want->json);
    }
}

/* Copies the file "c" to "forged", with one key of its header changed and a sound checksum. */
static void forge(const char *dir, const char *key, json_t *value)
{
    static const QnSealFormat format = {"counts", 1};
    g_autofree char *path = g_build_filename(dir, "c", NULL);
    g_auto(QnSealed) file = {0};
    g_assert_true(qn_unseal_file(&format, path, &file, NULL));
    json_object_set_new(file.header, key, value);
    g_autoptr(GBytes) forged = qn_seal(&format, file.header, &file.body, 1);
    write_file(dir, "forged", g_bytes_get_data(forged, NULL), (gssize)g_bytes_get_size(forged));
}

static void test_refusals(void)
{
    static const char *const others[][2] = {
        {"e r " COLUMNS " --bins lin:2:18:8 --mu-bins 2", "their bins differ"},
        {"e r --mode r --bins lin:2:18:4", "their modes are smu and r"},
        {"e r --mode smu --bins lin:2:18:4 --mu-bins 2", "only one has the patches"},
        {"e r " JOB " --distance-scale 1.01", "they differ in distance_scale"},
        {"e r " JOB " --data2 d", "only one has rd pairs"},
        {"e r " JOB " --min-theta 0.05", "they differ in min_theta"},
        {"e r " JOB " --los endpoint", "they differ in convention"},
        {"d e " JOB, "they have the same data"},
        {"e r " JOB " --cross-patch simple", "their jackknives are match and simple"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_sample(dir, "d", 60, 10, 0);
    write_sample(dir, "e", 60, 10, 0);
    write_sample(dir, "r", 90, 10, 0);
    quern_do(dir, "pairs d r " JOB " --save-counts c");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        quern_do(dir, "pairs %s --save-counts other", others[i][0]);
        g_autofree char *text = g_strconcat("c and other do not go together: ", others[i][1], NULL);
        quern_fails(2, text, dir, "combine c other");
    }
    quern_do(dir, "combine c other --cross-patch simple");
    static const char *const cases[][2] = {
        {"", "combine takes"},
        {"c other --cross-patch match", "other: it was counted with --cross-patch simple"},
        {"c --bins 2,7", "c: 7 is not an edge"},
        {"c --mu-bins 3", "bins of mu"},
        {"c --rebin 3", "does not divide its 4 bins"},
        {"c --pi-max 3", "its mode is smu"},
        {"c -o c", "would overwrite"},
        {"c gone", "cannot use gone"},
        {"d", "cannot use d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "combine %s", cases[i][0]);
    static const char *const sizes[] = {"bins", "sight_bins", "patches", "kinds", "settings"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(sizes); i++) {
        forge(dir, sizes[i / 2], json_integer(i % 2 ? 1000 : -1));
        quern_fails(2, "does not describe its counts", dir, "combine forged");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/combine/regions", test_regions);
    g_test_add_func("/combine/split-and-shifted", test_split_and_shifted);
    g_test_add_func("/combine/empty-cells", test_empty_cells);
    g_test_add_func("/combine/odd-multipoles-and-uneven-pi", test_odd_multipoles_and_uneven_pi);
    g_test_add_func("/combine/box-jackknife", test_box_jackknife);
    g_test_add_func("/combine/box-with-cut", test_box_with_cut);
    g_test_add_func("/combine/checkpoint-of-simple-rule", test_checkpoint_of_simple_rule);
    g_test_add_func("/combine/rebinning", test_rebinning);
    g_test_add_func("/combine/refusals", test_refusals);
    return g_test_run();
}

/* Slips in the inputs of `quern pairs` give the right value or a refusal, and catalogues that only
 * look odd still run. */
#include <math.h>

#include "support/program.h"

static void assert_bin(const char *dir, const char *arguments, const char *key, double want)
{
    g_autoptr(Quern) quern = quern_run(dir, "pairs %s --json", arguments);
    assert_status(quern, 0);
    assert_close(bin_value(quern, 0, key), want, 1e-12);
}

static void test_columns(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    /* The separations are 1, 3 and 3.16. */
    write_file(dir, "xyz", "x y z\n10 20 30\n11 20 30\n10 23 30\n", -1);
    write_file(dir, "stems", "id pos_x pos_y pos_z\n1 10 20 30\n2 11 20 30\n3 10 23 30\n", -1);
    write_file(dir, "bare", "10 20 30\n11 20 30\n10 23 30\n", -1);
    assert_bin(dir, "xyz --mode r --bins 2,5", "dd", 2);
    assert_bin(dir, "stems --mode r --bins 2,5 --columns 2,3,4", "dd", 2);
    assert_bin(dir, "bare --mode r --bins 20,31 --cartesian --distance-scale 10", "dd", 1);
    quern_fails(2, "are Cartesian", dir, "pairs xyz --bins 2,5 --columns x,y");
    assert_bin(dir, "xyz --bins 2,5 --columns x,y --allow names", "dd", 2);

    write_file(dir, "z", "ra dec redshift q dist\n10 0 0.5 0.5 5\n10 0 0.7 0.7 7\n", -1);
    quern_fails(2, "end with a redshift", dir, "pairs z --mode r --bins 0.1,0.3 --columns 1,2,3");
    quern_fails(2, "seems to hold redshifts", dir, "pairs z --mode r --bins 1,9 --columns 1,2,q");
    quern_fails(2, "end with a distance", dir,
                "pairs z --mode r --bins 1,9 --columns 1,2,dist --omega-m 0.3");
    quern_fails(2, "are angles", dir, "pairs z --box 20 --bins 1,9 --columns 1,2,dist");
    assert_bin(dir, "z --mode r --bins 0.1,9 --columns 1,2,q --distance-scale 1", "dd", 1);
    assert_bin(dir, "z --mode r --bins 1,9", "dd", 1);

    write_file(dir, "mpc", "ra,dec,distance\ndeg,deg,Mpc\n10,0,100\n", -1);
    write_file(dir, "kpc", "ra,dec,distance (kpc)\n10,0,103000\n", -1);
    write_file(dir, "h", "ra,dec,distance [h^-1 Mpc]\n10,0,103\n", -1);
    quern_fails(2, "--length-unit", dir, "pairs mpc --data2 kpc --mode r --bins 1,5");
    assert_bin(dir, "mpc --data2 kpc --mode r --bins 2.9,3.1 --length-unit Mpc", "dd", 1);
    quern_fails(2, "without h", dir, "pairs h --mode r --bins 1,5 --length-unit Mpc");
    assert_bin(dir, "mpc --data2 h --mode r --bins 2.9,3.1 --allow units", "dd", 1);

    static const char *const headers[] = {
        "x,y,z\nkpc/h,kpc/h,kpc/h",
        "x,y,z\nh^-1 kpc,h^-1 kpc,h^-1 kpc",
        "x [kpc/h],y [kpc/h],z [kpc/h]",
        "# x(kpc/h) y(kpc/h) z(kpc/h)",
        "x/kpc/h,y/kpc/h,z/kpc/h",
        "x_kpc/h,y_kpc/h,z_kpc/h",
        "# 1 x [kpc/h]\n# 2 y [kpc/h]\n# 3 z [kpc/h]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_test_message("%s", headers[i]);
        g_autofree char *text = g_strconcat(headers[i], "\n1000,2000,0\n1000,2000,3000\n", NULL);
        write_file(dir, "xyz", text, -1);
        assert_bin(dir,
                   "xyz --columns 1,2,3 --cartesian --mode r --bins 2.9,3.1 --length-unit Mpc/h",
                   "dd", 1);
    }
}

static void test_rows(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "d",
               "ra,dec,w,w-2\n10,0,3,5\n10.5,0,3,5\n-999,0,1,1\n10.2,0,-99,1\n10.3,0,,1\n", -1);
#define GOOD "d --bins 0.1,1 --where 'ra > 0 && w > 0' "
    assert_bin(dir, GOOD "--weights 'w*2'", "dd_weight", 36);
    assert_bin(dir, GOOD "--weights '3*4'", "dd_weight", 225);
    assert_bin(dir, GOOD "--weights 'w*w-2'", "dd_weight", 225);
    assert_bin(dir, GOOD "--weights '1/(1+$3)'", "dd_weight", 0.0625);
    quern_fails(2, "d:2: the weight comes to infinity", dir, "pairs " GOOD "--weights '1/(w-3)'");
    quern_fails(2, "largest weight is 3e-200", dir, "pairs " GOOD "--weights 'w*1e-200'");
    quern_fails(2, "d:4: RA is -999", dir, "pairs d --bins 0.1,1");
    quern_fails(2, "d:5: a column of the weight is -99", dir,
                "pairs d --bins 0.1,1 --where 'ra > 0' --weights w");
    assert_bin(dir, "d --bins 0.1,1 --allow sentinels --where 'w != 1' --weights w", "dd_weight",
               9 - 2 * 297);
    quern_fails(2, "none of its 5 rows", dir, "pairs d --bins 0.1,1 --where 'w > 9'");
    quern_fails(2, "at character 5", dir, "pairs d --bins 0.1,1 --where 'w > > 9'");
    quern_fails(2, "'all' is not one of", dir, "pairs d --bins 0.1,1 --allow all");
    write_file(dir, "sum", "name,ra,dec\nA,20,1\nB,20.5,1\nTotal,40.5,2\n", -1);
    quern_fails(2, "sum:4: the row 'Total", dir, "pairs sum --bins 0,180");
}

/* Writes `count` rows of RA, Dec and redshift with so many decimals, and then `more`. */
static void write_wedge(const char *dir, double first_ra, int count, int decimals, const char *more)
{
    g_autoptr(GString) text = g_string_new("ra dec z\n");
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%.*f %d 0.5\n", decimals, first_ra + i * 40.0 / count,
                               i % 80);
    write_file(dir, "d", g_string_append(text, more)->str, -1);
}

static void assert_points(const char *dir, const char *options, int want)
{
    g_autoptr(Quern) quern = quern_run(dir, "pairs d --bins 0.1,1 --json %s", options);
    assert_status(quern, 0);
    const json_t *catalogues = json_object_get(quern->json, "catalogues");
    g_assert_cmpint(get_int(json_object_get(catalogues, "data"), "points"), ==, want);
}

/* A sentinel is refused unless the other rows make it a likely coordinate. */
static void test_sentinels(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_wedge(dir, 240, 400, 4, "-99 5 0.5\n");
    quern_fails(2, "d: in 1 row, RA is -99, which marks", dir, "pairs d --bins 0.1,1");
    assert_points(dir, "--where 'ra != -99'", 400);
    assert_points(dir, "--allow sentinels", 401);
    write_wedge(dir, -20, 400, 4, "-99.9 5 0.5\n");
    quern_fails(2, "RA is -99.9,", dir, "pairs d --bins 0.1,1");
    write_wedge(dir, -120, 1000, 0, "");
    assert_points(dir, "", 1000);
    write_wedge(dir, -120.01, 400, 4, "-99 5 0.5\n");
    assert_points(dir, "", 401);
    g_autoptr(GString) pile = g_string_new(NULL);
    for (int i = 0; i < 20; i++)
        g_string_append_printf(pile, "-99 %d 0.5\n", i);
    write_wedge(dir, -120.01, 400, 4, pile->str);
    quern_fails(2, "in 20 rows, RA is -99,", dir, "pairs d --bins 0.1,1");

    static const char *const cases[][3] = {
        {"ra dec\n10 20\n10 -999\n", "--units arcmin", "Dec is -999,"},
        {"x y z\n10 20 30\n10 -99 30\n", "--box 1000", "y is -99,"},
        {"x y z\n10 20 30\n-9999 20 30\n", "--mode r", "x is -9999,"},
        {"ra dec z\n1 2 0.5\n1 2 9.999\n", "--mode r --omega-m 0.3", "the redshift is 9.999,"},
        {"ra dec z\n1 2 0.5\n1 2 0\n", "--mode r --omega-m 0.3", "d:3: the redshift is 0,"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file(dir, "d", cases[i][0], -1);
        quern_fails(2, cases[i][2], dir, "pairs d --bins 0.1,1 %s", cases[i][1]);
    }
}

/* The user's line break must not end the header's comment. */
static void test_expressions_in_header(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "d", "ra,dec,w,kind\n10,0,3,QSO\n10.5,0,5,ELG\n10.2,0,7,STAR\n", -1);
    const char *job = "d --bins 0.1,1 --where 'kind != \"STAR\" and\nw > 0' "
                      "--weights 'w + (kind == \"QSO\")'";
    assert_bin(dir, job, "dd_weight", 20);
    g_autoptr(Quern) quern = quern_run(dir, "pairs %s --save-counts c", job);
    assert_contains(quern->out, ", weights w + (kind == \"QSO\"), where kind != \"STAR\" and");
    g_assert_null(strstr(quern->out, "\nw > 0"));
    g_autoptr(Quern) again = quern_run(dir, "combine c");
    g_assert_cmpstr(again->out, ==, quern->out);
    quern_fails(2, "the weight 1 means column 1", dir, "pairs d --bins 0.1,1 --weights 1");
}

static void test_units_of_regions(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    static const char *const units[] = {" (Mpc)", " (Mpc/h)", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autofree char *text =
            g_strdup_printf("ra,dec,dist%s\n%zu,0,100\n%zu,0,103\n", units[i], i, i);
        write_file(dir, "d", text, -1);
        quern_do(dir, "pairs d --mode r --bins 1,5 --save-counts c%zu", i);
    }
    quern_fails(2, "they differ in bin_units", dir, "combine c0 c1");
    g_autoptr(Quern) quern = quern_run(dir, "combine c0 c2 --json");
    assert_status(quern, 0);
    g_assert_cmpfloat(bin_value(quern, 0, "dd"), ==, 2);
}

/* Clumps of 100 points, whose centres are uniform in a square or cube from `low`. */
static void add_clumps(GString *text, GRand *rand, int clumps, int axes, double low, double side)
{
    for (int clump = 0; clump < clumps; clump++) {
        double centre[3];
        for (int axis = 0; axis < axes; axis++)
            centre[axis] = g_rand_double_range(rand, 0, side) + (axis ? 0 : low);
        for (int i = 0; i < 100 * axes; i++)
            g_string_append_printf(text, "%.6f%c",
                                   centre[i % axes] + g_rand_double_range(rand, -0.01, 0.01) * side,
                                   i % axes == axes - 1 ? '\n' : ' ');
    }
}

static void test_box(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 3000 --box 100 -o b");
    quern_do(dir, "mock 3000 --box 100,100,10 -o slab");
    quern_do(dir, "mock 3000 --box 100,100,10 --seed 2 -o slab-randoms");
    quern_fails(2, "fills 68 % of a box of 147", dir, "pairs b --bins 1,2 --box 147");
    quern_fails(2, "fills 95 % of a box of 105", dir, "pairs b --bins 1,2 --box 105");
    quern_fails(2, "more than a box of 90", dir, "pairs b --bins 1,2 --box 90");
    quern_fails(2, "z runs from", dir, "pairs slab --bins 1,2 --box 100");
    quern_do(dir, "pairs b --bins 1,2 --box 147 --allow box");
    quern_do(dir, "pairs slab --bins 1,2 --box 100,100,10");
    quern_do(dir, "pairs slab slab-randoms --bins 1,2 --box 100");
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int clumps = 2; clumps <= 128; clumps *= 4) {
        add_clumps(g_string_truncate(text, 0), rand, clumps, 3, 0, 100);
        write_file(dir, "clumps", text->str, -1);
        quern_do(dir, "pairs clumps --bins 1,2 --box 100");
    }
    g_string_truncate(text, 0); /* Three wide clumps that overlap along each axis. */
    for (int i = 0; i < 3 * 600; i++)
        g_string_append_printf(text, i % 3 == 2 ? "%f\n" : "%f ",
                               30 + 15 * ((i / 3 + i % 3) % 3) + g_rand_double_range(rand, 0, 15));
    write_file(dir, "wide", text->str, -1);
    quern_do(dir, "pairs wide --bins 1,2 --box 100");
    g_string_truncate(text, 0); /* Redshift space moves points across the faces. */
    for (int i = 0; i < 3 * 5000; i++)
        g_string_append_printf(text, i % 3 == 2 ? "%f\n" : "%f ",
                               g_rand_double_range(rand, 0, 100) +
                                   (i % 3 == 2 ? g_rand_double_range(rand, -9, 9) : 0));
    write_file(dir, "moved", text->str, -1);
    quern_do(dir, "pairs moved --bins 1,2 --box 100");
}

static void assert_alike(const char *dir, const char *first, const char *second, const char *key)
{
    g_autoptr(Quern) want = quern_run(dir, "pairs %s --json", first);
    assert_status(want, 0);
    assert_bin(dir, second, key, bin_value(want, 0, key));
}

static void test_shared(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 1000 --region 0:3,0:3 --seed 1 -o d");
    quern_do(dir, "mock 1000 --region 0:3,0:3 --seed 2 -o d2");
    quern_do(dir, "mock 3000 --region 0:3,0:3 --seed 3 -o r");
    quern_do(dir, "mock 3000 --region 0:3,0:3 --seed 3 -o copy");
    quern_do(dir, "mock 3000 --region 0:3,0:3 --seed 1 -o same-seed");
    assert_alike(dir, "d r --data2 d2 --bins 0,0.02", "d r --data2 d2 --random2 copy --bins 0,0.02",
                 "w");
    assert_alike(dir, "d r --bins 0,0.02", "d r --data2 d --bins 0,0.02", "w");
    assert_alike(dir, "r --bins 0,0.02", "r --data2 copy --bins 0,0.02", "dd");
    quern_fails(2, "another --seed", dir, "pairs d same-seed --bins 0,0.02");
    assert_bin(dir, "d same-seed --bins 0,1e-7 --allow shared", "dr", 1000);
    g_autoptr(Quern) above = quern_run(dir, "pairs d same-seed --bins 0.01,0.02");
    assert_status(above, 0);
    assert_contains(above->err, "are in same-seed too");
    g_autofree char *text = read_file(dir, "r", NULL);
    g_autoptr(GRegex) digits = g_regex_new("(\\.[0-9]{4})[0-9]+", 0, 0, NULL);
    g_autofree char *rounded = g_regex_replace(digits, text, -1, 0, "\\g<1>5", 0, NULL);
    write_file(dir, "rounded", rounded, -1);
    quern_fails(2, "with themselves", dir, "pairs r --data2 rounded --bins 0,0.02");
}

static void join_files(const char *dir, const char *first, const char *second, const char *name)
{
    g_autofree char *a = read_file(dir, first, NULL);
    g_autofree char *b = read_file(dir, second, NULL);
    g_autofree char *both = g_strconcat(strchr(a, '\n') + 1, strchr(b, '\n') + 1, NULL);
    write_file(dir, name, both, -1);
}

static void test_randoms(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 1000 --region 0:3,0:3 --seed 1 -o n");
    quern_do(dir, "mock 1000 --region 180:183,0:3 --seed 2 -o s");
    quern_do(dir, "mock 3000 --region 0:3,0:3 --seed 3 -o nr");
    quern_do(dir, "mock 3000 --region 180:183,0:3 --seed 4 -o sr");
    quern_do(dir, "mock 6000 --region 180:183,0:3 --seed 5 -o dense");
    quern_do(dir, "mock 70 --region 0:3,0:3 --seed 6 -o sparse");
    join_files(dir, "n", "s", "ns");
#define BINS " --bins 0.01,0.02"
    quern_fails(2, "400 of 400 points", dir, "pairs n sr" BINS);
    quern_fails(2, "nr does not cover n", dir, "pairs n nr --random-where '$1 < 2.4'" BINS);
    quern_do(dir, "pairs n sr --allow coverage" BINS);
    quern_do(dir, "pairs n sparse" BINS);
    quern_do(dir, "pairs ns nr sr" BINS);
    quern_fails(2, "has 50 % of the data's weight and 33 %", dir, "pairs ns nr dense" BINS);
    quern_fails(2, "`quern combine`", dir, "pairs n nr sr" BINS);
    quern_do(dir, "pairs ns nr dense --allow fields" BINS);
    quern_do(dir, "pairs ns nr dense --random-weights '1 + ($1 < 90)'" BINS);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    add_clumps(text, rand, 8, 2, 0, 3); /* Chance gives one field twice the clumps of the other. */
    add_clumps(text, rand, 16, 2, 180, 3);
    write_file(dir, "clumps", text->str, -1);
    quern_do(dir, "pairs clumps nr sr" BINS);
}

/* The data are the uniform mock with a cut that the randoms lack, or the reverse. */
static void test_footprints(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 6000 --region 350:10,0:20 --distance 900:1000 --seed 1 -o d");
    quern_do(dir, "mock 9000 --region 350:10,0:20 --distance 900:1000 --seed 2 -o r");
    quern_do(dir, "mock 9000 --region 180:200,0:20 --distance 900:1000 --seed 3 -o far");
#define JOB "pairs d r --mode r --bins 1,2 "
    static const char *const cuts[][2] = {
        {"distance < 990", "by distance or redshift"},
        {"abs(distance - 950) > 8", "by distance or redshift"},
        {"ra < 9 or ra > 300", "on the sky"},
        {"abs((ra + 10) % 360 - dec) > 1.5", "on the sky"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_autofree char *text = g_strconcat("r reaches beyond d: ", cuts[i][1], NULL);
        quern_fails(2, text, dir, JOB "--where '%s' --random-where all", cuts[i][0]);
        quern_fails(2, "r does not cover d", dir, JOB "--random-where '%s'", cuts[i][0]);
        quern_do(dir, JOB "--where '%s'", cuts[i][0]);
    }
    quern_do(dir, JOB "--where 'dec < 15' --random-where all --allow coverage");
    quern_do(dir, JOB "--where 'dec < 15' --random-where all --random-weights 'dec < 15'");
    quern_fails(2, "far does not cover d", dir, JOB "--shifted far");

    quern_do(dir, "mock 3000 --box 100,100,80 -o low");
    quern_do(dir, "mock 3000 --box 100 --seed 2 -o whole");
    quern_fails(2, "whole reaches beyond low: in space", dir, "pairs low whole --box 100" BINS);
    quern_do(dir, "mock 300 --region 10:11,10:11 -o field");
    quern_do(dir, "mock 3000 --seed 2 -o octant");
    quern_fails(2, "octant reaches beyond field", dir, "pairs field octant" BINS);
}

/* Strips of Dec, of which the column `next` counts from 1. */
static void write_strips(const char *dir, const char *name, int count, GRand *rand)
{
    g_autoptr(GString) text = g_string_new("ra dec strip next\n");
    for (int i = 0; i < count; i++) {
        const double dec = g_rand_double_range(rand, 0, 4);
        g_string_append_printf(text, "%f %f %d %d\n", g_rand_double_range(rand, 0, 4), dec,
                               (int)dec, (int)dec + 1);
    }
    write_file(dir, name, text->str, -1);
}

static void test_patches_and_files(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    write_strips(dir, "d", 300, rand);
    write_strips(dir, "r", 600, rand);
    const char *job = "pairs d r --patch-column strip" BINS;
    quern_do(dir, "%s", job);
    quern_fails(2, "label their patches differently", dir, "%s --random-patch-column next", job);
    quern_do(dir, "%s --random-patch-column next --allow patches", job);

    quern_do(dir, "mock 500 --region 0:4,0:4 -o r1");
    quern_do(dir, "mock 700 --region 0:4,0:4 -o r2");
    quern_fails(2, "r1 and the files after it stand twice", dir, "pairs d r1 r2 --bins 0,0.02");
    assert_bin(dir, "d r1 r2 --bins 0,1e-7 --allow shared", "rr", 500);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pair-slips/columns", test_columns);
    g_test_add_func("/pair-slips/rows", test_rows);
    g_test_add_func("/pair-slips/box", test_box);
    g_test_add_func("/pair-slips/shared", test_shared);
    g_test_add_func("/pair-slips/randoms", test_randoms);
    g_test_add_func("/pair-slips/sentinels", test_sentinels);
    g_test_add_func("/pair-slips/expressions-in-header", test_expressions_in_header);
    g_test_add_func("/pair-slips/units-of-regions", test_units_of_regions);
    g_test_add_func("/pair-slips/footprints", test_footprints);
    g_test_add_func("/pair-slips/patches-and-files", test_patches_and_files);
    return g_test_run();
}

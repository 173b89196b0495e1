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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pair-slips/columns", test_columns);
    g_test_add_func("/pair-slips/rows", test_rows);
    g_test_add_func("/pair-slips/box", test_box);
    g_test_add_func("/pair-slips/shared", test_shared);
    g_test_add_func("/pair-slips/randoms", test_randoms);
    return g_test_run();
}

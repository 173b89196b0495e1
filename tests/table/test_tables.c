/* Catalogues as people save them, and as they go wrong. */
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include "base/number.h"
#include "support/support.h"
#include "workloads/pairs/catalogue.h"

static QnCatalogue read_with(const char *dir, QnPairsOrigin origin, GError **error)
{
    g_autofree char *path = g_build_filename(dir, origin.path, NULL);
    origin.path = path;
    origin.prefix = "--";
    origin.suffix = "";
    QnCatalogue catalogue;
    qn_catalogue_read(&(QnRuntime){0}, &origin, &(QnPairsGeometry){.coordinates = QN_ON_SKY},
                      (QnReview){0}, &catalogue, error);
    return catalogue;
}

static const double CLEAN[][2] = {{10.5, -20.25}, {200, 30.125}, {0.5, 7}};

static void assert_clean(const char *dir, const char *name, const char *what)
{
    g_autoptr(GError) error = NULL;
    const QnCatalogue catalogue = read_with(dir, (QnPairsOrigin){.path = (char *)name}, &error);
    g_autofree QnPoint *points = catalogue.points;
    if (error || catalogue.count != G_N_ELEMENTS(CLEAN))
        g_error("%zu rows from '%s': %s", catalogue.count, what, error ? error->message : "");
    for (size_t i = 0; i < catalogue.count; i++) {
        double want[3];
        qn_unit_vector(CLEAN[i][0], CLEAN[i][1], want);
        if (points[i].at[0] != want[0] || points[i].at[1] != want[1] || points[i].at[2] != want[2])
            g_error("row %zu of '%s' is misread", i + 1, what);
    }
}

static const char *const FORMS[] = {
    "10.5 -20.25\n200 30.125\n0.5 7\n",
    "3\r\n10.5\t-20.25\r\n200\t30.125\r\n0.5\t7",
    "3\r10.5 -20.25\r200 30.125\r0.5 7\r",
    "\xEF\xBB\xBFra,dec\r\n10.5,-20.25\r\n200,30.125\r\n0.5,7\r\n",
    "RA;DEC\n10,5;-20,25\n200;30,125\n0,5;7\n",
    "10,5 -20,25\n200 30,125\n0,5 7\n",
    "\"Ra\",\"Dec\"\n\"10,5\",\"-20,25\"\n\"200\",\"30,125\"\n\"0,5\",\"7\"\n",
    "Survey 2, release 2024\n\nid,Dec,RA\n,,\na,-20.25,10.5\n\n\"b, c\",30.125,200\n,7,0.5\n,,\n",
    "My galaxies;;\n;;\nra;dec;\n10.5;-20.25;\n200;30.125;\n0.5;7;\n",
    "Galaxies of 2024\n10.5 -20.25\n200 30.125\n0.5 7\n",
    "sep=;\nra;dec\n10.5;-20.25\n200;30.125\n0.5;7\n",
    ("# made in 2020 from 3 fields\n# dec ra\n# a remark\n-20.25 10.5\n30.125 200 # odd\n# more\n7 "
     "0.5\n"),
    "  1.05E+01   -2.025D1  \n\t2e2 \t +30.125\n.5\t\t7.\n\x1A",
    "10.5\u00A0\u221220.25\n200 30.125\n0.5 7\n",
    "name\tra\tnote\tdec\nNGC 1\t10.5\t\t-20.25\nNGC 2\t200\tfar off\t30.125\n\t0.5\t\t7\n",
    "RAJ2000|DEJ2000\ndeg|deg\n-------|-------\n10.5|-20.25\n200|30.125\n0.5|7\n",
    "Dec (arcmin) RA (arcmin)\n-1215 630\n1807.5 12000\n420 30\n",
    "ra_arcmin,dec_arcmin\n630,-1215\n12000,1807.5\n30,420\n",
    ",ra,dec,z\n0,10.5,-20.25,nan\n1,200,30.125,\n2,0.5,7,#N/A\n",
    "ra,dec\n10.5,-20.25\n\xEF\xBB\xBFra,dec\n200,30.125\n0.5,7\n",
    "3\nra dec\n10.5 -20.25\n200 30.125\n0.5 7\n",
    "ra\t\tdec\n10.5\t-20.25\n200\t\t30.125\n0.5 7\n",
    "ra,dec,flags\n10.5,-20.25,a|b\n200,30.125,a|c\n0.5,7,d|e\n",
    "My galaxies\n10.5 -20.25\n200 30.125\n0.5 7\n",
    " ra , dec \n10.5,-20.25\n200,30.125\n0.5,7\n",
    "hms\tra\tdec\n00 42 00\t10.5\t-20.25\n13 20 00\t200\t30.125\n00 02 00\t0.5\t7\n",
    "# dec,ra\n-20.25 10.5\n30.125 200\n7 0.5\n",
    "# dec, ra\n-20.25 10.5\n30.125 200\n7 0.5\n",
    "# Columns: dec ra\n-20.25 10.5\n30.125 200\n7 0.5\n",
    "# z TARGET_RA TARGET_DEC\n1,10.5,-20.25\n2,200,30.125\n3,0.5,7\n",
    "# ra dec\n# units: arcmin\n# h removed\n10.5 -20.25\n200 30.125\n0.5 7\n",
    "# n ra dec size\n#   deg deg arcsec\n1 10.5 -20.25 1\n2 200 30.125 1\n3 0.5 7 1\n",
    "Obj #,ra,dec,3.6,4.5\n1,10.5,-20.25,1,1\n2,200,30.125,1,1\n3,0.5,7,1,1\n",
    "DEdeg,RAdeg\n-20.25,10.5\n30.125,200\n7,0.5\n",
    "RA,DE,lon,lat\n10.5,-20.25,1,2\n200,30.125,1,2\n0.5,7,1,2\n",
    ("RAJ2000;DEJ2000;_RAJ2000;_DEJ2000\n00 42 00;-20 15 00;10.5;-20.25\n13 20 00;+30 07 "
     "30;200;30.125\n00 02 00;+07 00 00;0.5;7\n"),
    ("#  1 NUMBER Running\n#  2 ALPHA_J2000 RA [deg]\n#  3 DELTA_J2000 Dec [arcmin]\n1 10.5 "
     "-1215\n2 200 1807.5\n3 0.5 420\n"),
    ("# %ECSV 1.0\n# ---\n# datatype:\n# - {name: ra, datatype: float64}\n# - {name: dec, unit: "
     "arcmin, datatype: float64}\nra dec\n10.5 -1215\n200 1807.5\n0.5 420\n"),
    ("\\fixlen = T\n|  ra|   dec|\n|double|double|\n| deg|arcmin|\n|null|  null|\n 10.5 -1215\n "
     "200 "
     "1807.5\n 0.5 420\n"),
    "==== ======\nra dec\n==== ======\n10.5 -20.25\n200 30.125\n0.5 7\n==== ======\n",
    "RA(J2000)[deg],Dec/arcmin\n10.5,-1215\n200,1807.5\n0.5,420\n",
    "\"ra\" \"dec\"\n\"1\" 10.5 -20.25\n\"2\" 200 30.125\n\"3\" 0.5 7\n",
    "a,10.5,-20.25,NA,NA\nb,200,30.125,20.1,0.3\nc,0.5,7,20.2,0.4\n",
    "a 10.5 -20.25\nb 200 30.125\nc 0.5 7\n",
    "10.5, -20.25\n200, 30.125\n0.5, 7\n",
};

static void write_gzipped(const char *dir, const char *name, const char *text, size_t size)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    gzFile file = gzopen(path, "wb1");
    g_assert_cmpint(gzwrite(file, text, (unsigned)size), ==, size);
    g_assert_cmpint(gzclose(file), ==, Z_OK);
}

static void test_forms(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++) {
        write_file(dir, "plain", FORMS[i], -1);
        assert_clean(dir, "plain", FORMS[i]);
        write_gzipped(dir, "zipped", FORMS[i], strlen(FORMS[i]));
        assert_clean(dir, "zipped", FORMS[i]);
        gsize size = 0;
        g_autofree char *wide = g_convert(FORMS[i], -1, "UTF-16", "UTF-8", NULL, &size, NULL);
        write_file(dir, "wide", wide, (gssize)size);
        assert_clean(dir, "wide", FORMS[i]);
    }
}

static void assert_refused(const char *dir, QnPairsOrigin origin, const char *place,
                           const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_free(read_with(dir, origin, &error).points);
    assert_error_code(error, QN_ERROR_INPUT);
    assert_contains(error->message, place);
    assert_contains(error->message, cause);
}

static void test_long_number(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *digits = g_strnfill(401, '0');
    g_autofree char *table = g_strconcat("1 2\n3 4\n5 ", digits, NULL);
    write_file(dir, "f", table, -1);
    assert_refused(dir, (QnPairsOrigin){.path = "f"},
                   "f:3:", "has 401 characters, and a number may have 400");
    g_autoptr(GError) error = NULL;
    g_assert_true(qn_parse_number("x", digits + 1, 0, 1, &(double){0}, NULL));
    g_assert_false(qn_parse_number("x", digits, 0, 1, &(double){0}, &error));
    assert_contains(error->message, "may have 400 characters");
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"3\n1 2\n3 4\n", "f:1:", "says 3 rows, and there are 2; the file may have been cut short"},
        {"1\n1 2\n3 4\n", "f:1:", "says 1 rows"},
        {"5\n", "f:1:", "says 5 rows"},
        {"3000000001\n1 2\n3 4\n", "f:1:", "says 3000000001 rows, and the limit is 3000000000"},
        {"1 2\n3 nan\n5 6\n", "f:2:", "column 2 is NaN"},
        {"NaN NaN\n3 4\n5 6\n", "f:1:", "column 1 is NaN"},
        {"ra,dec\n1,2\n-inf,4\n", "f:3:", "column 1 (ra) is infinite"},
        {"1 2\n3 1e999\n", "f:2:", "infinite"},
        {"1 2\n\n3\n5 6\n", "f:3:", "too short"},
        {"1.5\n3 4\n5 6\n", "f:1:", "too short"},
        {"ra,dec,z\n1,2,3\n4,5,6\n7,8.", "f:4:", "cut short"},
        {"ra,dec\n1,\n3,4\n5,6\n", "f:2:", "(dec) is empty"},
        {"ra,dec\nNA,NA\n3,4\n5,6\n", "f:2:", "'NA', which is not a number"},
        {"NA NA\n3 4\n5 6\n", "f:1:", "'NA'"},
        {"1 x\n3 4\n5 6\n", "f:1:", "'x'"},
        {"1.2x 3.4x\n3 4\n5 6\n", "f:1:", "'1.2x'"},
        {"ra,dec\n#N/A,2\n3,4\n5,6\n", "f:2:", "'#N/A'"},
        {"1 2\n3 4\n5 6 7 8\n", "f:3:", "run together"},
        {"ra,dec\n1,5,2,5\n3,5,4,5\n", "f:2:", "decimal commas"},
        {"ra;dec\n1,5;2,5\n1.234;4,5\n", "f:3:", "decimal commas"},
        {"1 2\n3 4\nTotal 2\n", "f:3:", "'Total'"},
        {"2\n4646.98 3749.51\n4644.35 3749.52\n", "f:2:", "--units arcmin"},
        {"10 20\n30 200\n", "f:2:", "swapped"},
        {"10 20\n30 -90.0001\n", "f:2:", "beyond the pole"},
        {"12:30:45 +10:20:30\n", "f:1:", "sexagesimal"},
        {"ra,dec\n12 30 45,10 20 30\n12 31 45,11 20 30\n", "f:2:", "sexagesimal"},
        {"12 30 45;+10 20 30\n", "f:1:", "not a row"},
        {"g1,NA,NA\ng2,1,2\ng3,3,4\n", "f:1:", "'NA'"},
        {"M31 00:42:44 +41:16:09\ng2 1 2\ng3 3 4\n", "f:1:", "sexagesimal"},
        {"g0,,\ng2,1,2\ng3,3,4\n", "f:1:", "is empty"},
        {"12.5 3.5\n1,2\n3,4\n5,6\n", "f:1:", "too short"},
        {"12.5,3.5\n1 2\n3 4\n5 6\n", "f:1:", "too short"},
        {"****** ******\n1 2\n3 4\n", "f:1:", "'******'"},
        {"ra dec\n-- --\n1 2\n3 4\n", "f:2:", "'--'"},
        {"ra;dec\n1;2\n#WERT!;4\n3;4\n", "f:3:", "'#WERT!'"},
        {"ra,dec\n1,2\n######,4\n3,4\n", "f:3:", "'######'"},
        {"ra (mas),dec (mas)\n1,2\n", "f: ra is in 'mas'", "--units"},
        {"just some prose\n", "f:1:", "not a row"},
        {"a,b,c\n1,2,3\n", "f: name its columns with --columns RA,DEC", "'a', 'b', 'c'"},
        {"ra,dec,ra\n1,2,3\n", "f: name its columns", "'ra', 'dec', 'ra'"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        write_file(dir, "f", cases[i][0], -1);
        assert_refused(dir, (QnPairsOrigin){.path = "f"}, cases[i][1], cases[i][2]);
    }
    write_file(dir, "f", "1 2\n", -1);
    assert_refused(dir, (QnPairsOrigin){.path = "f[1]"}, "f is not a FITS file", "[1]");
    write_file(dir, "f", "PK\3\4\0\0", 6);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f is neither", "CSV");
    write_file(dir, "f", "ra,dec,p\n1,2,0.5\n", -1);
    assert_refused(dir, (QnPairsOrigin){.path = "f", .patch = "P"}, "f:2:", "whole number");
    assert_refused(dir, (QnPairsOrigin){.path = "f", .weights = "p*w"}, "no column 'w'", "'none'");
    assert_refused(dir, (QnPairsOrigin){.path = "f", .columns = "1,4"}, "no column '4'", "'p'");
}

static void test_empty(void)
{
    static const char *const forms[] = {"",         "\n\n",        "0\n",
                                        "ra,dec\n", "# nothing\n", "RA DEC\n0\n"};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(GError) error = NULL;
        write_file(dir, "f", forms[i], -1);
        const QnCatalogue catalogue = read_with(dir, (QnPairsOrigin){.path = "f"}, &error);
        g_assert_no_error(error);
        g_assert_cmpuint(catalogue.count, ==, 0);
        g_free(catalogue.points);
    }
}

/* Longer than a run of the stream, so rows and line numbers must carry over runs and pieces. */
static void test_long_file(void)
{
    const unsigned rows = 450000;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) text = g_string_new("ra dec w\r\n");
    for (unsigned i = 0; i < rows; i++)
        g_string_append_printf(text, "1.000000 2.000000 %u\r\n%s", i, i % 1000 ? "" : "\r\n");
    write_gzipped(dir, "f", text->str, text->len);
    g_autoptr(GError) error = NULL;
    const QnCatalogue catalogue =
        read_with(dir, (QnPairsOrigin){.path = "f", .weights = "w*DEC"}, &error);
    g_autofree QnPoint *points = catalogue.points;
    g_assert_no_error(error);
    g_assert_cmpuint(catalogue.count, ==, rows);
    for (unsigned i = 0; i < rows; i++)
        g_assert_cmpfloat(points[i].weight, ==, 2.0 * i);

    gsize size = 0;
    g_autofree char *zipped = read_file(dir, "f", &size);
    write_file(dir, "f", zipped, (gssize)size - 100);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f: the gzip data", "cut short");
    write_file(dir, "f", g_string_append(text, "1 91 1\r\n1 nan 1\r\n")->str, -1);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f:450452:", "beyond the pole");
}

/* Dec is scaled integers in arcminutes, before RA. */
static GString *fits_file(double last_ra, const char *rows)
{
    GString *file = g_string_new(NULL);
    g_autofree char *cards = g_strdup_printf(
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=14;NAXIS2=%s;PCOUNT=0;GCOUNT=1;TFIELDS=3;"
        "TTYPE1='NAME';TFORM1='2A';TTYPE2='Dec';TFORM2='J';TSCAL2=0.5;TUNIT2='arcmin';"
        "TTYPE3='RA';TFORM3='D';EXTNAME='GALAXIES'",
        rows);
    add_fits_header(file, "SIMPLE=T;BITPIX=8;NAXIS=0");
    add_fits_header(file, cards);
    for (size_t i = 0; i < G_N_ELEMENTS(CLEAN); i++) {
        const uint32_t dec = GUINT32_TO_BE((uint32_t)(int32_t)(CLEAN[i][1] * 120));
        uint64_t ra = 0;
        memcpy(&ra, i == 2 ? &last_ra : &CLEAN[i][0], sizeof ra);
        ra = GUINT64_TO_BE(ra);
        g_string_append_len(g_string_append(file, "ab"), (const char *)&dec, sizeof dec);
        g_string_append_len(file, (const char *)&ra, sizeof ra);
    }
    while (file->len % 2880)
        g_string_append_c(file, '\0');
    return file;
}

static void lengthen(const char *dir, const char *name, off_t size)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_assert_no_errno(truncate(path, size));
}

static void assert_fits_limits(const char *dir)
{
    const QnPairsOrigin origin = {.path = "f"};
    g_autoptr(GString) file = fits_file(0, "3000000001");
    write_file(dir, "f", file->str, (gssize)file->len);
    assert_refused(dir, origin, "should have 3000000001 rows and has 205", "cut short");
    lengthen(dir, "f", 43000000000);
    assert_refused(dir, origin, "f has over 3000000000 rows", "limit");
    for (gssize start = 0; start <= 2880; start += 2880) {
        write_file(dir, "f", file->str, start + 240);
        lengthen(dir, "f", 20000000000);
        assert_refused(dir, origin, "f: a header has no END", "damaged");
    }
    static const char *const rows[][2] = {{"3.x", "card 5 of a table's header should give NAXIS2"},
                                          {"9000000000000000000", "an absurd size"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GString) odd = fits_file(0, rows[i][0]);
        odd->str[2880 + strlen("XTENSION")] = i ? '=' : '/';
        write_file(dir, "f", odd->str, (gssize)odd->len);
        assert_refused(dir, origin, rows[i][1], "damaged");
    }
    memset(strstr(file->str, "TTYPE1") + 9, 't', 71);
    write_file(dir, "f", file->str, (gssize)file->len);
    assert_refused(dir, origin, "name has no quotes", "damaged");
}

static void test_fits(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) file = fits_file(CLEAN[2][0], "3");
    write_file(dir, "f", file->str, (gssize)file->len);
    g_autoptr(GError) error = NULL;
    g_free(read_with(dir, (QnPairsOrigin){.path = "f"}, &error).points);
    if (qn_error_is(error, QN_ERROR_UNSUPPORTED)) {
        g_test_skip("built without CFITSIO");
        return;
    }
    assert_clean(dir, "f", "FITS");
    assert_clean(dir, "f[1]", "FITS by number");
    assert_clean(dir, "f[galaxies]", "FITS by name");
    write_gzipped(dir, "f.gz", file->str, file->len);
    assert_clean(dir, "f.gz", "gzipped FITS");
    write_gzipped(dir, "f.gz", file->str, 2 * 2880 + 3 * 14);
    assert_clean(dir, "f.gz", "gzipped FITS whose last block is not filled");
    assert_refused(dir, (QnPairsOrigin){.path = "f[2]"}, "f[2]", "no such table");
    assert_refused(dir, (QnPairsOrigin){.path = "f", .weights = "name"}, "(NAME)",
                   "one number a row");
    write_file(dir, "f", file->str, 2 * 2880 + 20);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f: ", "cut short");
    g_autoptr(GString) with_nan = fits_file(NAN, "3");
    write_file(dir, "f", with_nan->str, (gssize)with_nan->len);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f: row 3:", "(RA) is NaN");
    g_autoptr(GString) no_columns = g_string_new(NULL);
    add_fits_header(no_columns, "SIMPLE=T;BITPIX=8;NAXIS=0");
    add_fits_header(
        no_columns,
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=0;NAXIS2=2;PCOUNT=0;GCOUNT=1;TFIELDS=0");
    write_file(dir, "f", no_columns->str, (gssize)no_columns->len);
    assert_refused(dir, (QnPairsOrigin){.path = "f"}, "f: ", "rows but no columns");
    assert_fits_limits(dir);

    /* An image before the table makes it longer than what is unpacked at a time. */
    const size_t pixels = (size_t)3000 * 2880;
    g_autoptr(GString) large = g_string_new(NULL);
    add_fits_header(large, "SIMPLE=T;BITPIX=8;NAXIS=2;NAXIS1=3000;NAXIS2=2880");
    memset(g_string_set_size(large, 2880 + pixels)->str + 2880, 0, pixels);
    for (size_t i = 0; i < pixels; i += 100)
        large->str[2880 + i] = (char)g_test_rand_int();
    g_string_append_len(large, file->str + 2880, (gssize)file->len - 2880);
    write_gzipped(dir, "f.gz", large->str, large->len);
    assert_clean(dir, "f.gz", "long gzipped FITS");
}

static GString *repeated(const char *start, const char *unit, size_t count, const char *end)
{
    GString *text = g_string_new(start);
    for (size_t i = 0; i < count; i++)
        g_string_append(text, unit);
    return g_string_append(text, end);
}

static void test_limits(void)
{
    static const struct {
        const char *start, *unit;
        size_t count;
        const char *place, *cause;
    } cases[] = {
        {"", "\n", 10000, "f has no row", "first 10000 lines"},
        {"", "# remark\n", 10000, "f has no row", "first 10000 lines"},
        {"", "1 ", 600000, "f has no row", "1 MiB"},
        {"1 2\n3 4\n", "1 ", 600000, "f:3:", "over 1 MiB long"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = repeated(cases[i].start, cases[i].unit, cases[i].count, "1 2\n");
        write_file(dir, "f", text->str, -1);
        assert_refused(dir, (QnPairsOrigin){.path = "f"}, cases[i].place, cases[i].cause);
    }
    g_autoptr(GString) remarks = repeated("10.5 -20.25\n", "# 1 2\n", 20000, "200 30.125\n0.5 7\n");
    write_file(dir, "f", remarks->str, -1);
    assert_clean(dir, "f", "many comments among the rows");
    g_autoptr(GString) same = repeated("", "1 2\n", 3 << 20, "");
    write_gzipped(dir, "f", same->str, same->len);
    g_autoptr(GError) error = NULL; /* It has shrunk a thousand times, and is sound. */
    const QnCatalogue catalogue = read_with(dir, (QnPairsOrigin){.path = "f"}, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(catalogue.count, ==, 3 << 20);
    g_free(catalogue.points);
}

static void test_numbers(void)
{
    for (int i = 0; i < 200000; i++) {
        char text[80];
        const double value =
            g_test_rand_double_range(-1, 1) * pow(10, g_test_rand_int_range(-30, 30));
        g_snprintf(text, sizeof text, i % 2 ? "%.*f" : "%.*e", g_test_rand_int_range(0, 22), value);
        double got = 0;
        g_assert_true(qn_number_read(text, text + strlen(text), '.', &got));
        g_assert_cmpfloat(got, ==, strtod(text, NULL));
        g_assert_cmpfloat(strtod(qn_format_number(value).text, NULL), ==, value);
    }
    static const char *const others[] = {"",      "-",    ".",  "1e",  "1e+", "e5",
                                         "1.2.3", "0x10", "1 ", "1,5", "--1", "nano"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(qn_number_read(others[i], others[i] + strlen(others[i]), '.', &(double){0}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tables/forms", test_forms);
    g_test_add_func("/tables/refusals", test_refusals);
    g_test_add_func("/tables/long-number", test_long_number);
    g_test_add_func("/tables/empty", test_empty);
    g_test_add_func("/tables/long-file", test_long_file);
    g_test_add_func("/tables/fits", test_fits);
    g_test_add_func("/tables/limits", test_limits);
    g_test_add_func("/tables/numbers", test_numbers);
    return g_test_run();
}

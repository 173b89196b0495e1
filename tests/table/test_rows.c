/* Expressions against the same arithmetic in C, and the rows that they keep of each format. */
#include <math.h>

#include "support/support.h"
#include "table/table.h"

/* The columns are a, b and c, in any order. */
static double value_of(const char *text, const double abc[3])
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnExpression) expression = qn_expression_parse(text, &error);
    g_assert_no_error(error);
    double values[3];
    const char *const *names = qn_expression_columns(expression);
    for (size_t i = 0; names[i]; i++)
        values[i] = abc[*names[i] - 'a'];
    double result = 0;
    g_assert_true(qn_expression_evaluate(expression, values, &result, NULL));
    return result;
}

static void assert_values(double a, double b, double c)
{
    const struct {
        const char *text;
        double want;
    } cases[] = {
        {"a*b*(c+a-1)", a * b * (c + a - 1)},
        {"1/(1+abs(a)*1e4)", 1 / (1 + fabs(a) * 1e4)},
        {"a-b-c", a - b - c},
        {"a/2/.5 + +b", a / 2 / .5 + b},
        {"-a**2", -(a * a)},
        {"2^-a^2", pow(2, -(a * a))},
        {"a % 3", a - 3 * floor(a / 3)},
        {"min(a, max(b, c+1))", fmin(a, fmax(b, c + 1))},
        {"SQRT(exp(a)) + log(9) * log10(100) - floor(b/2)",
         sqrt(exp(a)) + log(9) * 2 - floor(b / 2)},
        {"a <= b < c", a <= b && b < c},
        {"2 > a >= b > c", 2 > a && a >= b && b > c},
        {"a<b and b<c or c==0", (a < b && b < c) || c == 0},
        {"a = 1 || b != 1 && c > 0", a == 1 || (b != 1 && c > 0)},
        {"NOT a > 0 AND !(b > 0)", a <= 0 && b <= 0},
        {"~(a > 0) & (b > 0) | (c < 0)", (a <= 0 && b > 0) || c < 0},
        {"a>0 & b>1", a > 0 && b > 1},
        {"(a & 0x2) == 0", ((int)a & 2) == 0},
        {"a | b", (int)a | (int)b},
        {"\"a\" * (`b` > 0)", a * (b > 0)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const double got = value_of(cases[i].text, (double[]){a, b, c});
        if (!(fabs(got - cases[i].want) <= 1e-15 * fabs(cases[i].want)))
            g_error("%s is %g at %g, %g, %g", cases[i].text, got, a, b, c);
    }
}

static void test_values(void)
{
    for (int i = 0; i < 7 * 7 * 7; i++) {
        const int abc[] = {i % 7 - 3, i / 7 % 7 - 3, i / 49 - 3};
        assert_values(abc[0], abc[1], abc[2]);
    }
}

static void test_missing(void)
{
    const double abc[] = {NAN, 1, 0};
    static const char *const unknown[] = {"a > 0",      "not a > 0", "a != 1", "a > 0 and b",
                                          "a > 0 or c", "min(b, a)", "b ** a", "a & 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        g_assert_true(isnan(value_of(unknown[i], abc)));
    g_assert_cmpfloat(value_of("a > 0 and c", abc), ==, 0);
    g_assert_cmpfloat(value_of("isfinite(a) and a > 0", abc), ==, 0);
    g_assert_cmpfloat(value_of("isnan(a) | (a > 0)", abc), ==, 1);
}

static void assert_refused(const char *text, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(qn_expression_parse(text, &error));
    assert_contains(error->message, cause);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"", "at its end, a column"},
        {"a >", "at its end"},
        {"a b", "character 3 ('b'), an operator"},
        {"a > 0,4", "character 6 (',4'), a comma"},
        {"2 * (a + 1", "character 5 ('(a + 1'), this bracket is not closed"},
        {"a)", "never opened"},
        {"a and or b", "character 7"},
        {"sin(a)", "no such function"},
        {"min(a)", "two numbers"},
        {"abs(a, b)", "a comma"},
        {"a < b > c", "point one way"},
        {"a == b == c", "point one way"},
        {"a & 4 == 0", "(FLAGS & 4) == 0"},
        {"a < 'QSO'", "a text must follow a column and == or !="},
        {"'QSO' == a", "a text must follow"},
        {"2 * a == 'QSO'", "a text must follow"},
        {"a == 'QSO", "character 6 (''QSO'), this quote is not closed"},
        {"a == 9007199254740993", "would be rounded"},
        {"2mass > 1", "not a number"},
        {"a[x]", "element's number"},
        {"\"a > 1", "not closed"},
        {"1 + 2", "names no column"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
    g_autoptr(GString) tower = g_string_new("a");
    for (int i = 0; i < QN_EXPRESSION_MAX_DEPTH; i++)
        g_string_append(tower, "^a");
    g_assert_cmpfloat(value_of(tower->str, (double[3]){1}), ==, 1);
    assert_refused(g_string_append(tower, "^a")->str, "too deeply");
    g_autofree char *name = g_strnfill(QN_EXPRESSION_MAX_LENGTH + 1, 'a');
    assert_refused(name, "may have 4096");
    g_autoptr(QnExpression) bits = qn_expression_parse("a & 1", NULL);
    g_assert_false(qn_expression_evaluate(bits, &(double){0x1p53}, &(double){0}, NULL));
    g_assert_false(qn_expression_evaluate(bits, &(double){0.5}, &(double){0}, NULL));
}

/* Tables */

typedef struct {
    double value;
    uint64_t word;
} Record;

static gboolean copy(const void *user, const double *values, void *record, GError **error)
{
    (void)user, (void)error;
    ((Record *)record)->value = *values;
    return TRUE;
}

/* Gives "VALUE:WORD " for each row that is kept, or the error's message. */
static char *rows_of(GString *content, const char *where, const char *value, const char *word)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "f", content->str, (gssize)content->len);
    g_autofree char *path = g_build_filename(dir, "f", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnExpression) condition = qn_expression_parse(where, NULL);
    g_autoptr(QnTable) table = qn_table_open(path, &error);
    QnRowReader reader = {.where = condition,
                          .n_words = word ? 1 : 0,
                          .record_bytes = sizeof(Record),
                          .convert = copy};
    QnRecords records = {0};
    gboolean ok = table && qn_table_select_for(table, condition, &reader, &error);
    reader.n_tested = reader.n_columns;
    ok = ok && qn_table_select(table, value, &reader, &error) &&
         (!word || qn_table_select(table, word, &reader, &error)) &&
         qn_table_read(table, &(QnRuntime){0}, &reader, &records, &error);
    g_autofree Record *rows = records.data;
    GString *text = g_string_new(ok ? "" : error->message);
    for (size_t i = 0; ok && i < records.count; i++)
        g_string_append_printf(text, "%.10g:%" G_GINT64_MODIFIER "x ", rows[i].value,
                               word ? rows[i].word : 0);
    return g_string_free(text, FALSE);
}

/* `want` is all the rows if it ends with a blank, and else a part of the error. */
static void assert_rows(GString *content, const char *where, const char *value, const char *word,
                        const char *want)
{
    g_autofree char *got = rows_of(content, where, value, word);
    if (g_str_has_suffix(want, " "))
        g_assert_cmpstr(got, ==, want);
    else
        assert_contains(got, want);
}

static void test_text(void)
{
    g_autoptr(GString) file =
        g_string_new("6\nv,z,ok,bits\n1,0.5,True,-1\n2,0.7,True,9007199254740993\n"
                     ",0.1,True,\n4,,True,1\noops,NA,False,1\n"
                     "6,0.5,false,1e3\n");
    assert_rows(file, "ok and z > 0.4", "v", "bits", "1:ffffffffffffffff 2:20000000000001 ");
    assert_rows(file, "$3 and not z < 0.6", "v", NULL, "2:0 ");
    assert_rows(file, "ok and isnan(z)", "v", NULL, "4:0 ");
    assert_rows(file, "isfinite(v)", "v", NULL, "f:7: column 1 (v) is 'oops'");
    assert_rows(file, "ok", "v", NULL, "f:5: column 1 (v) is empty");
    assert_rows(file, "z == 0.5 and not ok", "v", "bits", "'1e3', which is not a 64-bit integer");
    assert_rows(file, "z > 0.6", "z", NULL, "0.7:0 ");
    assert_rows(file, "w > 0", "v", NULL, "no column 'w'");
}

static void add_number(GString *file, uint64_t bits, size_t bytes, gboolean big_endian)
{
    for (size_t i = 0; i < bytes; i++)
        g_string_append_c(file, (char)(bits >> 8 * (big_endian ? bytes - 1 - i : i)));
}

static GString *npy_file(const char *type, const char *order, const char *shape)
{
    g_autofree char *header =
        g_strdup_printf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
    GString *file = g_string_new_len("\x93NUMPY\1\0", 8);
    add_number(file, strlen(header), 2, FALSE);
    return g_string_append(file, header);
}

static void test_npy_types(void)
{
    static const struct {
        const char *type;
        uint64_t bits;
        const char *want;
    } cases[] = {
        {"f8", 0xC004000000000000, "-2.5:0 "},
        {"f4", 0xC0200000, "-2.5:0 "},
        {"f2", 0xC100, "-2.5:0 "},
        {"i8", UINT64_MAX - 1, "-2:0 "},
        {"i4", 0xFFFFFFFE, "-2:0 "},
        {"i2", 0xFFFE, "-2:0 "},
        {"i1", 0xFE, "-2:0 "},
        {"u4", 0xFFFFFFFE, "4294967294:0 "},
        {"u2", 0xFFFE, "65534:0 "},
        {"b1", 1, "1:0 "},
    };
    for (size_t i = 0; i < 4 * G_N_ELEMENTS(cases); i++) {
        const gboolean big_endian = i % 2 == 1;
        const gboolean by_column = i / 2 % 2 == 1;
        g_autofree char *type = g_strdup_printf("'%c%s'", "<>"[big_endian], cases[i / 4].type);
        g_autoptr(GString) file = npy_file(type, by_column ? "True" : "False", "(3, 2)");
        for (int cell = 0; cell < 6; cell++) /* Only the first row's second number is not 0. */
            add_number(file, cell == (by_column ? 3 : 1) ? cases[i / 4].bits : 0,
                       (size_t)(cases[i / 4].type[1] - '0'), big_endian);
        assert_rows(file, "$2 != $1", "2", NULL, cases[i / 4].want);
    }
}

/* The rows that are kept lie in different batches. */
static void test_npy_fields(void)
{
    g_autoptr(GString) file =
        npy_file("[('name', '<U1'), ('', '|V3'), ('pos', '>i4', (3,)), ('bits', '<i8', (2,))]",
                 "False", "(140000,)");
    for (uint64_t row = 0; row < 140000; row++) {
        g_string_append(file, "abcdefg");
        for (uint64_t axis = 0; axis < 3; axis++)
            add_number(file, row + axis, 4, TRUE);
        add_number(file, 0, 8, FALSE);
        add_number(file, ~row, 8, FALSE);
    }
    assert_rows(file, "pos[1] % 135000 == 1", "POS[3]", "bits[2]",
                "3:fffffffffffffffe 135003:fffffffffffdf0a6 ");
    assert_rows(file, "pos > 0", "pos[1]", NULL, "name one, as in pos[1]");
    assert_rows(file, "pos[0] > 0", "pos[1]", NULL, "count from 1 to 3");
    assert_rows(file, "pos[1] > 0", "name", NULL, "one number a row");
    assert_rows(file, "pos[1] > 0", "pos[1]", "pos[2]", "64-bit integers");
    assert_rows(g_string_truncate(file, file->len - 1), "pos[1] > 0", "pos[1]", NULL, "cut short");
}

static void test_npy_refusals(void)
{
    static const char *const cases[][3] = {
        {"'|O'", "(2, 2)", "pickled"},
        {"[('a', '<f8'), ('b', '|O')]", "(2,)", "pickled"},
        {"[('a', [('b', '<f8')])]", "(2,)", "nested"},
        {"[('a', '<f8', (999999999999,))]", "(2,)", "at most"},
        {"'<c16'", "(2, 2)", "float64"},
        {"'<f8'", "(3, 500)", "transpose"},
        {"'<f8'", "(2, 2, 2)", "2-D array"},
        {"'<f8'", "(9223372036854775807, 2)", "cut short"},
        {"'<f8'", "(-2, 2)", "damaged"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) file = npy_file(cases[i][0], "False", cases[i][1]);
        assert_rows(file, "$1 > 0", "1", NULL, cases[i][2]);
    }
}

static GString *fits_file(const char *cards)
{
    GString *file = g_string_new(NULL);
    add_fits_header(file, "SIMPLE=T;BITPIX=8;NAXIS=0");
    add_fits_header(file, cards);
    return file;
}

static void fill_block(GString *file, char filler)
{
    while (file->len % 2880)
        g_string_append_c(file, filler);
}

static void test_fits(void)
{
    g_autoptr(GString) file =
        fits_file("XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=31;NAXIS2=3;PCOUNT=0;GCOUNT=1;"
                  "TFIELDS=4;TTYPE1='Position';TFORM1='3I';TTYPE2='BITS';TFORM2='2K';TTYPE3='U';"
                  "TFORM3='K';TZERO3=9223372036854775808;TTYPE4='OK';TFORM4='L'");
    for (uint64_t row = 0; row < 3; row++) {
        add_number(file, 0x000100020003 + row, 6, TRUE);
        add_number(file, 0, 8, TRUE);
        add_number(file, 0x8000000000000001 + row, 8, TRUE);
        add_number(file, 1 + row, 8, TRUE);
        g_string_append_c(file, "TF"[row]); /* The third is undefined. */
    }
    fill_block(file, '\0');
    g_autofree char *probe = rows_of(file, "OK", "U", NULL);
    if (strstr(probe, "without CFITSIO")) {
        g_test_skip("built without CFITSIO");
        return;
    }
    assert_rows(file, "OK", "Position[3]", "BITS[2]", "3:8000000000000001 ");
    assert_rows(file, "not OK", "Position[3]", "U", "4:8000000000000002 ");
    assert_rows(file, "Position[3] > 3", "OK", NULL, "row 3: column 4 (OK) is NaN or blank");
    g_autoptr(GString) ascii =
        fits_file("XTENSION='TABLE';BITPIX=8;NAXIS=2;NAXIS1=8;NAXIS2=3;PCOUNT=0;GCOUNT=1;TFIELDS=2;"
                  "TTYPE1='A';TBCOL1=1;TFORM1='F4.1';TTYPE2='B';TBCOL2=5;TFORM2='I4'");
    fill_block(g_string_append(ascii, "0.0    1"
                                      "       2"
                                      " 1.5    "),
               ' ');
    assert_rows(ascii, "B < 2", "A", NULL, "0:0 ");
    assert_rows(ascii, "B < 3", "A", NULL, "row 2: column 1 (A) is NaN or blank");
}

/* The rows are (1, QSO, 0.45), (2, QSO2, 0.7), (3, blank, -0.1) and (4, qso, 0.6). */
static void assert_kinds_and_edges(GString *file)
{
    assert_rows(file, "kind == 'QSO'", "v", NULL, "1:0 ");
    assert_rows(file, "kind = \"QSO2\" | (kind == '')", "v", NULL, "2:0 3:0 ");
    assert_rows(file, "kind != 'QSO' and not $2 == 'qso' and v > 2", "v", NULL, "3:0 ");
    assert_rows(file, "kind > 0", "v", NULL, "a text in quotes, as in");
    assert_rows(file, "v == \"z\"", "v", NULL, "write `z`");
    assert_rows(file, "0.45 <= z < 0.7", "v", NULL, "1:0 4:0 ");
    assert_rows(file, "z >= -0.1 and abs(z) <= 0.1 or z == 0.6", "v", NULL, "3:0 4:0 ");
}

static void add_kinds(GString *file, size_t letter_bytes, char padding)
{
    static const char kinds[][5] = {"QSO", "QSO2", "", "qso"};
    static const float redshifts[] = {0.45F, 0.7F, -0.1F, 0.6F};
    for (size_t row = 0; row < G_N_ELEMENTS(kinds); row++) {
        add_number(file, 1 + row, 2, TRUE);
        for (size_t i = 0; i < 4; i++)
            add_number(file, (uint64_t)(kinds[row][i] ? kinds[row][i] : padding), letter_bytes,
                       TRUE);
        uint32_t bits = 0;
        memcpy(&bits, &redshifts[row], sizeof bits);
        add_number(file, bits, sizeof bits, TRUE);
    }
}

/* A cut on text, or at a value that single precision rounds, keeps the same rows in each format. */
static void test_kinds_and_edges(void)
{
    g_autoptr(GString) text =
        g_string_new("v,kind,z\n1,QSO,0.45\n2,\"QSO2\",0.7\n3,,-0.1\n4, qso,0.6\n");
    assert_kinds_and_edges(text);
    assert_rows(text, "z == '0.7'", "z", NULL, "0.7:0 ");
    g_autoptr(GString) bytes =
        npy_file("[('v', '>i2'), ('kind', '|S4'), ('z', '>f4')]", "False", "(4,)");
    add_kinds(bytes, 1, '\0');
    assert_kinds_and_edges(bytes);
    assert_rows(bytes, "v == '1'", "v", NULL, "does not hold one text a row");
    g_autoptr(GString) unicode =
        npy_file("[('v', '>i2'), ('kind', '>U4'), ('z', '>f4')]", "False", "(4,)");
    add_kinds(unicode, 4, '\0');
    assert_kinds_and_edges(unicode);
    for (int blanks = 0; blanks < 2; blanks++) {
        g_autoptr(GString) fits = fits_file(
            "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=10;NAXIS2=4;PCOUNT=0;GCOUNT=1;TFIELDS=3;"
            "TTYPE1='V';TFORM1='I';TTYPE2='KIND';TFORM2='4A';TTYPE3='Z';TFORM3='E'");
        add_kinds(fits, 1, blanks ? ' ' : '\0');
        fill_block(fits, '\0');
        g_autofree char *probe = rows_of(fits, "v", "v", NULL);
        if (!strstr(probe, "without CFITSIO"))
            assert_kinds_and_edges(fits);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rows/values", test_values);
    g_test_add_func("/rows/missing", test_missing);
    g_test_add_func("/rows/refusals", test_refusals);
    g_test_add_func("/rows/text", test_text);
    g_test_add_func("/rows/npy-types", test_npy_types);
    g_test_add_func("/rows/npy-fields", test_npy_fields);
    g_test_add_func("/rows/npy-refusals", test_npy_refusals);
    g_test_add_func("/rows/fits", test_fits);
    g_test_add_func("/rows/kinds-and-edges", test_kinds_and_edges);
    return g_test_run();
}

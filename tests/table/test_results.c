/* The result table: each of its forms, against text that is written out here. */
#include <math.h>

#include "table/results.h"

static const QnResultColumn COLUMNS[] = {
    {.name = "sample", QN_RESULT_INTEGER, "%.0f"}, {.name = "sums", QN_RESULT_REAL, .length = 2},
    {.name = "s", QN_RESULT_SCORE, "%.2f", "snr"}, {.name = "site.x", QN_RESULT_REAL, "%.3g", "x"},
    {.name = "site.n", QN_RESULT_INTEGER},
};

static QnResults *three_rows(void)
{
    QnResults *table = qn_results_new(COLUMNS, G_N_ELEMENTS(COLUMNS));
    qn_results_add(table, (double[]){0x1p53, 1, 2.5, 6.123456, 1.0 / 3, 7});
    qn_results_add(table, (double[]){5, 3, 4, 10, NAN, NAN});
    qn_results_add(table, (double[]){5, 0, -1, 2, -1e-20, -2});
    return table;
}

/* These two take their first argument. */
static void assert_csv(GBytes *csv, const char *want)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(csv, NULL), g_bytes_get_size(csv));
    g_assert_cmpstr(text, ==, want);
    g_bytes_unref(csv);
}

static void assert_json(json_t *value, const char *want)
{
    g_autofree char *line = g_strdelimit(qn_json_line(value), "\"", '\'');
    g_assert_cmpstr(line, ==, want);
    json_decref(value);
}

static void test_text(void)
{
    g_autoptr(QnResults) table = three_rows();
    assert_csv(qn_results_csv(table),
               "sample,snr,x\n9007199254740992,6.12,0.333\n5,10.00,\n5,2.00,-1e-20\n");
    g_autoptr(GString) text = g_string_new("% ");
    qn_results_append_text(table, ' ', text);
    g_assert_true(g_str_has_prefix(text->str, "% sample snr x\n9007199254740992 6.12 0.333\n"));
}

static void test_layout(void)
{
    g_autoptr(QnResults) table = three_rows();
    g_autoptr(GString) text = g_string_new("head\n");
    qn_results_append_layout(table, "<{site.n:%3.0f}\t{s:%.6f}>\n", text);
    g_assert_cmpstr(text->str, ==, "head\n<  7\t6.123456>\n<\t10.000000>\n< -2\t2.000000>\n");
}

static void test_json(void)
{
    g_autoptr(QnResults) table = three_rows();
    assert_json(qn_results_json(table, "s absent sample"),
                "[{'s': 6.1235, 'sample': 9007199254740992}, {'s': 10.0, 'sample': 5}, "
                "{'s': 2.0, 'sample': 5}]");
    assert_json(qn_results_json(table, "site.n sums site"),
                "[{'site': {'n': 7, 'x': 0.333333333333333}, 'sums': [1.0, 2.5]}, "
                "{'site': {'n': null, 'x': null}, 'sums': [3.0, 4.0]}, "
                "{'site': {'n': -2, 'x': -1e-20}, 'sums': [0.0, -1.0]}]");
    assert_json(qn_results_json(table, NULL),
                "[{'sample': 9007199254740992, 's': 6.1235, 'site': {'x': 0.333333333333333}}, "
                "{'sample': 5, 's': 10.0, 'site': {'x': null}}, "
                "{'sample': 5, 's': 2.0, 'site': {'x': -1e-20}}]");
}

static void test_full_precision(void)
{
    g_autoptr(QnResults) table = three_rows();
    g_autoptr(json_t) values = qn_results_column_json(table, "site.x");
    g_assert_cmpuint(json_array_size(values), ==, 3);
    g_assert_cmpfloat(json_real_value(json_array_get(values, 0)), ==, 1.0 / 3);
}

static void test_sort(void)
{
    g_autoptr(QnResults) table = three_rows();
    qn_results_sort(table, "sample");
    assert_json(qn_results_column_json(table, "s"), "[10.0, 2.0, 6.1235]");
    qn_results_sort(table, "s");
    assert_json(qn_results_column_json(table, "site.n"), "[-2, 7, null]");
}

static void test_empty(void)
{
    g_autoptr(QnResults) table = qn_results_new(COLUMNS, 3);
    qn_results_sort(table, "s");
    assert_csv(qn_results_csv(table), "sample,snr\n");
    assert_json(qn_results_json(table, "sample"), "[]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/results/text", test_text);
    g_test_add_func("/results/layout", test_layout);
    g_test_add_func("/results/json", test_json);
    g_test_add_func("/results/full-precision", test_full_precision);
    g_test_add_func("/results/sort", test_sort);
    g_test_add_func("/results/empty", test_empty);
    return g_test_run();
}

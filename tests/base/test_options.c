/* Typed options, and the tables of every workload. */
#include "support/support.h"
#include "workloads/workloads.h"

static const QnOption TABLE[] = {
    {"ratio", "X", "", QN_REAL(0.5, 2), .preset = "1.5"},
    {"seed", "N", "", QN_COUNT(0, UINT64_MAX)},
    {"room", "SIZE", "", QN_SIZE, .needs = "seed"},
    {"share", "P", "", QN_PERCENT(1)},
    {"side", "WHICH", "", QN_CHOICE((const char *const[]){"left", "middle", "right", NULL})},
    {0},
};

static gboolean parse(const QnOption *table, QnArgs *args, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const QnOption *option = table; option && option->name; option++)
        g_ptr_array_add(known, (void *)option);
    return qn_args_parse(args, known, error);
}

static void give(QnArgs *args, const char *name, const char *text)
{
    qn_args_add(args, qn_option_named(TABLE, name), text);
}

static void test_values(void)
{
    QnArgs args = {0};
    give(&args, "side", "nowhere"); /* Only the last value counts. */
    give(&args, "side", "RIGHT");
    give(&args, "seed", "18446744073709551615");
    give(&args, "room", "2K");
    g_assert_true(parse(TABLE, &args, NULL));
    g_assert_cmpuint(qn_args_count(&args, "side"), ==, 2);
    g_assert_cmpuint(qn_args_value(&args, "seed").count, ==, UINT64_MAX);
    g_assert_cmpuint(qn_args_size(&args, "room"), ==, 2048);
    g_assert_cmpfloat(qn_args_number(&args, "ratio"), ==, 1.5);
    g_assert_false(qn_args_has(&args, "ratio"));
    g_assert_cmpfloat(qn_args_or(&args, "share", 7), ==, 7);

    QnArgs child = {0};
    give(&child, "side", "middle");
    give(&child, "ratio", "2");
    qn_args_inherit(&child, &args);
    g_assert_true(parse(TABLE, &child, NULL));
    g_assert_cmpuint(qn_args_count(&child, "side"), ==, 1);
    g_assert_cmpfloat(qn_args_number(&child, "ratio"), ==, 2);
    g_assert_cmpuint(qn_args_size(&child, "room"), ==, 2048);
    qn_args_clear(&child);
    qn_args_clear(&args);
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"ratio", "0.25", "--ratio: 0.25 is out of range; use 0.5 to 2"},
        {"seed", "18446744073709551616", "--seed: 18446744073709551616 is out of range"},
        {"room", "1G", "--room needs --seed"},
        {"share", "101%", "--share: 101 is out of range; use 1 to 100"},
        {"side", "up", "--side: 'up' is not left, middle or right"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        QnArgs args = {0};
        g_autoptr(GError) error = NULL;
        give(&args, cases[i][0], cases[i][1]);
        g_assert_false(parse(TABLE, &args, &error));
        assert_contains(error->message, cases[i][2]);
        qn_args_clear(&args);
    }
}

/* Each default has its option's type and range, and each option that another needs exists. */
static void test_tables(void)
{
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        const QnOption *table = (*workload)->options;
        QnArgs args = {0};
        g_autoptr(GError) error = NULL;
        parse(table, &args, &error);
        g_assert_no_error(error);
        for (const QnOption *option = table; option && option->name; option++) {
            g_assert_true(!option->needs || qn_option_named(table, option->needs));
            g_assert_true(!option->preset || !strstr(option->help, "(default"));
        }
        qn_args_clear(&args);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/options/values", test_values);
    g_test_add_func("/options/refusals", test_refusals);
    g_test_add_func("/options/tables", test_tables);
    return g_test_run();
}

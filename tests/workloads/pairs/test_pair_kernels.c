/* The counting kernel against brute force, on catalogues made to be hard. Each case is a program to
 * compile, so `-m slow`, for a GPU, adds the rest of the combinations and larger catalogues. */
#include <inttypes.h>
#include <math.h>

#include "support/support.h"
#include "support/surveys.h"
#include "workloads/pairs/counter.h"
#include "workloads/pairs/guess.h"

typedef struct {
    const char *name, *bins, *options;
    QnPairsGuessKind guess;
    gboolean weighted;
    const char *shape; /* NULL for the device's own. */
} Case;

static const Case CASES[] = {
    {"whole-sky", "lin:0:180:720", "", QN_GUESS_ARC, FALSE, NULL},
    {"linear", "lin:0:64:256", "", QN_GUESS_ROOT, FALSE, NULL},
    {"log", "log:0.0001:10:25", "", QN_GUESS_LOG, TRUE, "256x4:8:local:fp64"},
    {"listed", "0,1e-7,0.25,0.5,0.50001,10.9,21.8,179.75,180", "", QN_GUESS_NONE, FALSE,
     "256x8:1:local:soft"},
    {"smu", "lin:0:30:12", "mode=smu mu-bins=10", QN_GUESS_ROOT, TRUE, "64x2:2:global:soft"},
    {"rppi", "0,0.1,1,2,3,5,8,12,16,20", "mode=rppi pi-max=20", QN_GUESS_NONE, TRUE, NULL},
    {"box-r", "lin:0:50:25", "box=100", QN_GUESS_ROOT, FALSE, NULL},
    {"box-rppi", "log:0.01:10:9", "box=20,30,40 mode=rppi pi-max=20 pi-bins=8", QN_GUESS_LOG, FALSE,
     NULL},
    {"box-smu", "lin:0:30:12", "box=60 mode=smu mu-bins=10", QN_GUESS_ROOT, TRUE, NULL},
    {"fibres-windows", "lin:1:30:29",
     "mode=smu mu-bins=10 signed= min-theta=0.05 mean-separations=", QN_GUESS_ROOT, TRUE,
     "128x2:1:4k:fp64"},
    {"endpoint", "log:0.1:20:9",
     "mode=rppi pi-edges=0,0.5,1,5,12 signed= los=endpoint min-rp=1 mean-separations=",
     QN_GUESS_LOG, TRUE, "32x2:1:1k:soft"},
    {"box-signed", "lin:0:10:10", "box=20,30,40 mode=rppi pi-max=15 pi-bins=5 signed= los=y",
     QN_GUESS_ROOT, FALSE, NULL},
    {"fibres-sky", "lin:0:180:90", "mean-separations=", QN_GUESS_ARC, FALSE, NULL},
};

static const Case SLOW_CASES[] = {
    {"r", "log:0.001:100:40", "mode=r", QN_GUESS_LOG, FALSE, NULL},
    {"wide-log", "log:0.01:120:200", "", QN_GUESS_NONE, TRUE, NULL},
    {"fine", "lin:0:4:4000", "", QN_GUESS_ROOT, TRUE, NULL},
    {"many-cells", "lin:0:40:200", "mode=smu mu-bins=100", QN_GUESS_ROOT, FALSE, NULL},
    {"soft-rppi", "log:0.1:30:12", "mode=rppi pi-max=40", QN_GUESS_LOG, FALSE,
     "256x4:1:local:soft"},
    {"soft-box", "lin:0:30:12", "box=60 mode=rppi pi-max=30", QN_GUESS_ROOT, FALSE,
     "128x1:4:local:soft"},
    {"fibres-many-cells", "lin:0:40:200",
     "mode=smu mu-bins=100 signed= min-theta=0.05 mean-separations=", QN_GUESS_ROOT, TRUE, NULL},
    {"weighted-cells", "lin:0:40:200", "mode=smu mu-bins=100", QN_GUESS_ROOT, TRUE, NULL},
    {"portable-cells", "lin:2:42:200", "mode=smu mu-bins=100", QN_GUESS_ROOT, TRUE,
     "256x2:1:23k:fp64"},
    {"box-cells", "lin:0:30:150",
     "box=60 mode=rppi pi-max=30 pi-bins=150 los=x mean-separations=", QN_GUESS_ROOT, FALSE, NULL},
    {"firstpoint", "lin:0:30:12", "mode=smu mu-bins=10 los=firstpoint min-rp=2.5", QN_GUESS_ROOT,
     FALSE, NULL},
    {"open-axis", "0,1,2,5,20", "mode=rppi pi-edges=0.5,1,2.5,10 los=z min-theta=1", QN_GUESS_NONE,
     TRUE, NULL},
    {"r-cut", "lin:0:50:25", "mode=r min-theta=10", QN_GUESS_ROOT, FALSE, NULL},
    {"fibres-soft-sky", "log:0.001:10:20", "mean-separations=", QN_GUESS_LOG, TRUE,
     "128x4:2:local:soft"},
};

static QnCountShape shape_of(const Rig *rig, const QnSurvey *survey, const char *name)
{
    g_autoptr(GArray) shapes = qn_count_shapes(survey, qn_device_info(rig->device), FALSE);
    QnCountShape shape = g_array_index(shapes, QnCountShape, 0);
    g_assert_true(!name || qn_count_shape_parse(name, &shape));
    return shape;
}

/* In launches of any size, and with the least memory if `cramped`. */
static QnTally *count(Rig *rig, const QnPairsSchedule *schedule, const QnCountShape *shape,
                      gboolean cramped, gboolean twice, GError **error)
{
    const QnPairsBudget budget = qn_budget_for(schedule, qn_device_info(rig->device), shape, 0);
    const uint64_t grant = cramped ? budget.least_bytes : budget.useful_bytes;
    g_autoptr(QnTally) tally = qn_tally_new(schedule->survey);
    if (schedule->units == 0)
        return g_steal_pointer(&tally);
    g_autoptr(QnStream) stream =
        qn_stream_new(rig->device, &(QnStreamOptions){grant, 0.05, 600, FALSE, NULL}, error);
    g_autoptr(QnCounter) counter =
        stream ? qn_counter_new(stream, schedule, shape, twice, error) : NULL;
    gboolean ok = counter && qn_counter_seek(counter, 0, schedule->units, error);
    for (uint64_t left = schedule->units; ok && left > 0;) {
        const uint64_t units = (uint64_t)g_test_rand_int_range(1, (gint32)left + 1);
        ok = qn_counter_count(counter, units, error);
        left -= units;
    }
    return ok && qn_counter_collect(counter, tally, error) ? g_steal_pointer(&tally) : NULL;
}

/* What the schedule prunes is in no row yet, so the last slot is compared in the totals alone. */
static void assert_counts(Rig *rig, QnSurvey *survey, const char *shape_name)
{
    g_autoptr(GError) error = NULL;
    g_assert_true(qn_survey_arrange(survey, NULL));
    g_autoptr(QnPairsSchedule) schedule = qn_schedule_new(survey);
    const QnCountShape shape = shape_of(rig, survey, shape_name);
    g_autoptr(QnTally) got =
        count(rig, schedule, &shape, g_test_rand_bit(), g_test_rand_bit(), &error);
    g_assert_no_error(error);
    g_autoptr(QnTally) want = brute_force(survey);
    const uint32_t last = qn_rule_slots(&survey->rule) - 1;
    for (uint32_t term = 0; term < survey->n_terms; term++)
        qn_tally_add(got, qn_tally_total_row(survey, term), last,
                     (QnPairsCount){.count = schedule->pruned[term]});
    qn_tally_add_mirrors(got);
    for (uint32_t row = 0; row < qn_tally_rows(survey); row++) {
        const uint32_t total = qn_tally_total_row(survey, qn_tally_term_of_row(survey, row));
        for (uint32_t slot = 0; slot < last + (row == total); slot++) {
            const QnPairsCount a = qn_tally_get(got, row, slot);
            const QnPairsCount b = qn_tally_get(want, row, slot);
            if (a.count != b.count || a.sum != b.sum || a.separations != b.separations)
                g_error("row %u, slot %u: %" PRIu64 " pairs weighing %g, not %" PRIu64
                        " weighing %g",
                        row, slot, a.count, (double)a.sum, b.count, (double)b.sum);
        }
    }
}

/* The cases that are named for fibres have bits and angular weights. */
static void add_factors(QnSurvey *survey, const Case *test)
{
    if (!g_str_has_prefix(test->name, "fibres"))
        return;
    add_bits(&survey->members[QN_DATA].catalogue, 2);
    survey->factors.pip = g_test_rand_bit() ? QN_PIP_COUNTER : QN_PIP_TOTAL;
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "angular.txt", NULL);
    g_assert_true(g_file_set_contents(
        path,
        "theta_dd a_dd theta_dr a_dr\n0.001 9 0 0.5\n0.25 0 0.1 1.5\n1 1.25 3 0.75\n20 2 90 3\n",
        -1, NULL));
    g_assert_true(qn_factors_read_angular(NULL, path, &survey->factors, NULL));
}

static void try_case(Rig *rig, const Case *test, Layout layout, size_t data, size_t randoms)
{
    g_autoptr(QnSurvey) survey = survey_with_rule(test->bins, test->options);
    survey->by_patch = g_test_rand_bit();
    survey->patches_apart = survey->by_patch && g_test_rand_bit();
    g_test_message("layout %d, %zu and %zu points, by patch: %d", layout, data, randoms,
                   survey->by_patch);
    add_points(survey, QN_DATA, layout, data, test->weighted);
    add_points(survey, QN_RANDOM, layout, randoms, test->weighted && g_test_rand_bit());
    add_factors(survey, test);
    assert_counts(rig, survey, test->shape);
}

static void test_case(const void *data)
{
    const Case *test = data;
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnSurvey) bare = survey_with_rule(test->bins, test->options);
    g_assert_cmpint(qn_guess_fit(&bare->rule).kind, ==, test->guess);
    const gint32 most = g_test_slow() ? 3000 : 900;
    for (Layout layout = 0; layout < LAYOUTS; layout++)
        try_case(rig, test, layout, g_test_rand_int_range(1, 600),
                 g_test_rand_int_range(most / 2, most));
    static const size_t sizes[][2] = {{0, 0}, {0, 5}, {1, 1}, {2, 0}, {255, 257}, {256, 512}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        try_case(rig, test, g_test_rand_int_range(0, LAYOUTS), sizes[i][0], sizes[i][1]);
    if (g_test_slow())
        try_case(rig, test, g_test_rand_int_range(0, LAYOUTS), 100, QN_BLOCK_POINTS + 1);
}

/* Small enough for Oclgrind. */
static void test_portable(const void *data)
{
    g_autoptr(Rig) rig = rig_new();
    const Case *test = data;
    g_autoptr(QnSurvey) survey = survey_with_rule(test->bins, test->options);
    add_points(survey, QN_DATA, LATTICE, 270, test->weighted);
    add_factors(survey, test);
    assert_counts(rig, survey, test->shape);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* With thresholds at the very q of some pairs and at the next double, any other rounding shows. */
static void test_last_bit(const void *shape)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnSurvey) survey = survey_with_rule("lin:1:30:30", "");
    add_points(survey, QN_DATA, SPREAD, 100, FALSE);
    const QnPoint *points = survey->members[QN_DATA].catalogue.points;
    double *thresholds = survey->rule.thresholds;
    for (uint32_t k = 0; k <= survey->rule.n_bins; k++) {
        const double *a = points[k / 2].at;
        const double *b = points[50 + k / 2].at;
        const double s[] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
        thresholds[k] = nextafter((s[0] * s[0] + s[1] * s[1]) + s[2] * s[2], k % 2 ? 5 : 0);
        thresholds[k] = k % 2 ? thresholds[k] : nextafter(thresholds[k], 5);
    }
    qsort(thresholds, survey->rule.n_bins + 1, sizeof(double), by_value);
    survey->rule.limit = 3;
    assert_counts(rig, survey, shape);
}

extern const QnSource qn_cl_soft_double;

/* Near powers of two, and with few bits set, is where carries and ties are. */
static double awkward_double(void)
{
    const double sign = g_test_rand_bit() ? -1 : 1;
    const double fractions[] = {0, g_test_rand_double(), ldexp(g_test_rand_int_range(0, 8), -52),
                                1 - ldexp(g_test_rand_int_range(1, 8), -52),
                                ldexp(1, -g_test_rand_int_range(1, 53))};
    const int exponent =
        g_test_rand_bit() ? g_test_rand_int_range(-1, 2) : g_test_rand_int_range(-70, 70);
    const double value = ldexp(1 + fractions[g_test_rand_int_range(0, 5)], exponent);
    return g_test_rand_int_range(0, 50) ? sign * value : 0;
}

typedef struct {
    double sum, product, quotient, root, whole;
} Results;

static void test_soft_double(void)
{
    static const QnSource source = {
        "all.cl", "KERNEL_OF(64) void operate(global ulong *words)\n"
                  "{\n"
                  "    global ulong *x = words + 5 * get_global_id(0);\n"
                  "    const ulong a = x[0], b = x[1];\n"
                  "    x[0] = double_add(a, b);\n"
                  "    x[1] = double_mul(a, b);\n"
                  "    x[2] = b << 1 ? double_div(a & ~SIGN_BIT, b & ~SIGN_BIT) : 0;\n"
                  "    x[3] = double_sqrt(a & ~SIGN_BIT);\n"
                  "    x[4] = double_from_long(double_to_long(x[4]) + 513);\n"
                  "}\n"};
    const size_t count = 1 << 18;
    const size_t bytes = count * sizeof(Results);
    g_autoptr(Rig) rig = rig_new();
    g_autofree Results *given = g_new(Results, count);
    g_autofree Results *got = g_new(Results, count);
    for (size_t i = 0; i < count; i++)
        given[i] =
            (Results){awkward_double(), awkward_double(), 0, 0, fmod(awkward_double(), 0x1p62)};
    const QnProgram program = {(const QnSource *const[]){&qn_cl_soft_double, &source, NULL},
                               "-DHAS_FP64=0", 0};
    g_autoptr(QnKernel) kernel = qn_kernel_new(rig->device, &program, "operate", 64, NULL);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(rig->stream, bytes, NULL);
    g_assert_true(kernel && buffer && qn_buffer_write(buffer, 0, given, bytes, NULL) &&
                  qn_stream_launch(rig->stream, kernel, count / 64, &QN_BUFFER(buffer), 1, NULL) &&
                  qn_buffer_read(buffer, 0, got, bytes, NULL));
    for (size_t i = 0; i < count; i++) {
        const double a = given[i].sum;
        const double b = given[i].product;
        const Results *r = &got[i];
        if (r->sum != a + b || r->product != a * b || r->quotient != (b == 0 ? 0 : fabs(a / b)) ||
            r->root != sqrt(fabs(a)) || r->whole != (double)((int64_t)given[i].whole + 513))
            g_error("%a, %a and %a give %a, %a, %a, %a and %a", a, b, given[i].whole, r->sum,
                    r->product, r->quotient, r->root, r->whole);
    }
}

/* A device that bins wrongly keeps every total right. The host's rule moves in its place. */
static void test_recount_catches_a_wrong_bin(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(QnSurvey) survey = survey_with_rule("lin:0:64:256", "");
    add_points(survey, QN_DATA, WRAP, 200, FALSE);
    g_assert_true(qn_survey_arrange(survey, NULL));
    g_autoptr(QnPairsSchedule) schedule = qn_schedule_new(survey);
    const QnCountShape shape = shape_of(rig, survey, NULL);
    g_autoptr(QnCounter) counter = qn_counter_new(rig->stream, schedule, &shape, FALSE, &error);
    g_assert_no_error(error);
    survey->rule.thresholds[3] *= 1.1;
    g_autoptr(QnTally) tally = qn_tally_new(survey);
    g_assert_true(qn_counter_seek(counter, 0, 1, NULL) && qn_counter_count(counter, 1, NULL));
    g_assert_false(qn_counter_collect(counter, tally, &error));
    assert_error_code(error, QN_ERROR_CHECK);
    assert_contains(error->message, "differs from the host's recount");
}

static void test_twice_launches_twice(void)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnSurvey) survey = survey_with_rule("lin:0:64:256", "");
    add_points(survey, QN_DATA, WRAP, 200, FALSE);
    g_assert_true(qn_survey_arrange(survey, NULL));
    g_autoptr(QnPairsSchedule) schedule = qn_schedule_new(survey);
    const QnCountShape shape = shape_of(rig, survey, NULL);
    for (gboolean twice = FALSE; twice <= TRUE; twice++) {
        g_autoptr(QnStream) stream =
            qn_stream_new(rig->device, &(QnStreamOptions){1 << 24, 0.05, 600, TRUE, NULL}, NULL);
        g_autoptr(QnCounter) counter = qn_counter_new(stream, schedule, &shape, twice, NULL);
        g_assert_nonnull(counter);
        g_assert_true(qn_counter_seek(counter, 0, 1, NULL) && qn_counter_count(counter, 1, NULL));
        g_autoptr(GArray) profile = qn_stream_take_profile(stream);
        g_assert_cmpstr(g_array_index(profile, QnKernelTime, 0).kernel, ==, "count_pairs");
        g_assert_cmpuint(g_array_index(profile, QnKernelTime, 0).launches, ==, 1 + twice);
    }
}

/* Whatever the job, a modest card is offered only what it can run. */
static void test_modest_card(void)
{
    const QnDeviceInfo card = {
        .type = QN_DEVICE_GPU, .local_bytes = 32 << 10, .max_items = 256, .fp64 = FALSE};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES) + G_N_ELEMENTS(SLOW_CASES); i++) {
        const Case *test =
            i < G_N_ELEMENTS(CASES) ? &CASES[i] : &SLOW_CASES[i - G_N_ELEMENTS(CASES)];
        g_autoptr(QnSurvey) survey = survey_with_rule(test->bins, test->options);
        survey->weighted = test->weighted;
        g_autoptr(GArray) shapes = qn_count_shapes(survey, &card, FALSE);
        for (guint k = 0; k < shapes->len; k++) {
            g_assert_false(g_array_index(shapes, QnCountShape, k).fp64);
            g_assert_true(
                qn_count_shape_fits(survey, &g_array_index(shapes, QnCountShape, k), &card));
        }
    }
}

/* Launches are sized in units, so a unit of tiny tasks must not be far cheaper than one of large.
 */
static void test_units_follow_cost(void)
{
    g_autoptr(QnSurvey) survey = survey_with_rule("lin:0:180:720", "");
    add_points(survey, QN_DATA, SPREAD, 200, FALSE);
    add_points(survey, QN_RANDOM, SPREAD, 3 * QN_BLOCK_POINTS, FALSE);
    g_assert_true(qn_survey_arrange(survey, NULL));
    g_autoptr(QnPairsSchedule) schedule = qn_schedule_new(survey);
    QnPairsCursor cursor = qn_schedule_seek(schedule, 0);
    const double each = (double)QN_BLOCK_POINTS * QN_BLOCK_POINTS / 4096;
    for (QnBlockPair block_pair; qn_cursor_next(&cursor, &block_pair);) {
        const uint64_t pairs = qn_block_pairs(qn_survey_block(survey, block_pair.a),
                                              qn_survey_block(survey, block_pair.b));
        assert_close((double)pairs / (double)(cursor.unit - block_pair.unit), each, 0.5);
    }
    g_assert_cmpuint(schedule->block_pairs, ==, 1 + 3 + 6);
}

static void add_case(const char *group, const Case *test, GTestDataFunc function)
{
    g_autofree char *path = g_strdup_printf("/pair-kernels/%s/%s", group, test->name);
    g_test_add_data_func(path, test, function);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const Case *test = CASES; test < CASES + G_N_ELEMENTS(CASES); test++) {
        add_case("cases", test, test_case);
        if (test->shape)
            add_case("portable", test, test_portable);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(SLOW_CASES) && g_test_slow(); i++)
        add_case("cases", &SLOW_CASES[i], test_case);
    g_test_add_data_func("/pair-kernels/last-bit/fp64", NULL, test_last_bit);
    g_test_add_data_func("/pair-kernels/last-bit/soft", "256x8:1:local:soft", test_last_bit);
    g_test_add_func("/pair-kernels/soft-double", test_soft_double);
    g_test_add_func("/pair-kernels/recount", test_recount_catches_a_wrong_bin);
    g_test_add_func("/pair-kernels/twice", test_twice_launches_twice);
    g_test_add_func("/pair-kernels/modest-card", test_modest_card);
    g_test_add_func("/pair-kernels/units", test_units_follow_cost);
    return g_test_run();
}

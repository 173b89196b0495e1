/* Angles and distances against long double arithmetic, and the pair rule against trigonometry. */
#include <math.h>

#include "astro/angles.h"
#include "astro/cosmology.h"
#include "io/plot.h"
#include "search/axis.h"
#include "support/support.h"
#include "support/surveys.h"

static const long double DEGREE = 3.14159265358979323846264338327950288L / 180;

static void test_sincos(void)
{
    double sine = 0;
    double cosine = 0;
    for (int i = 0; i < 200000; i++) {
        const double degrees = g_test_rand_double_range(-1, 1) * (i % 2 ? 800 : 1e-3);
        qn_sincos_degrees(degrees, &sine, &cosine);
        g_assert_cmpfloat(fabsl(sine - sinl(degrees * DEGREE)), <,
                          2e-16 * MIN(1, fabs(degrees) / 30));
        g_assert_cmpfloat(fabsl(cosine - cosl(degrees * DEGREE)), <, 2e-16);
    }
    for (int quarter = -8; quarter <= 8; quarter++) {
        qn_sincos_degrees(90 * quarter, &sine, &cosine);
        g_assert_cmpfloat(sine, ==, roundl(sinl(90 * quarter * DEGREE)));
        g_assert_cmpfloat(cosine, ==, roundl(cosl(90 * quarter * DEGREE)));
    }
}

static void test_angle_texts(void)
{
    static const struct {
        const char *text;
        QnAngleKind kind;
        double degrees; /* NaN if it is refused. */
    } cases[] = {
        {"01:30:36", QN_RIGHT_ASCENSION, 22.65}, {"1h30m36s", QN_RIGHT_ASCENSION, 22.65},
        {"22.65deg", QN_RIGHT_ASCENSION, 22.65}, {"-00:30:00", QN_DECLINATION, -0.5},
        {"-4d30m36s", QN_DECLINATION, -4.51},    {"+1rad", QN_DECLINATION, 180 / G_PI},
        {"3arcmin", QN_SEPARATION, 0.05},        {"22.65", QN_RIGHT_ASCENSION, NAN},
        {"25:00:00", QN_RIGHT_ASCENSION, NAN},   {"01:61:00", QN_RIGHT_ASCENSION, NAN},
        {"91deg", QN_DECLINATION, NAN},          {"-1arcsec", QN_SEPARATION, NAN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double radians = 0;
        g_assert_cmpint(qn_parse_angle("angle", cases[i].text, cases[i].kind, &radians, NULL), ==,
                        !isnan(cases[i].degrees));
        if (!isnan(cases[i].degrees))
            assert_close(radians * 180 / G_PI, cases[i].degrees, 1e-14);
    }
    g_assert_true(
        g_str_has_prefix(qn_format_angle(-G_PI / 360, QN_DECLINATION).text, "-00:30:00.0"));
    g_assert_true(
        g_str_has_prefix(qn_format_angle(G_PI - 1e-15, QN_RIGHT_ASCENSION).text, "12:00:00.0"));
}

static void test_axes(void)
{
    g_assert_cmpuint(qn_axis_over((QnRange){148.1, 148.14, 1e-6}, 1).count, ==, 40001);
    g_assert_cmpuint(qn_axis_over((QnRange){-2.2e-9, -1.8e-9, 2e-11}, 1).count, ==, 21);
    g_assert_cmpuint(qn_axis_over((QnRange){0, 1, 0.3}, 1).count, ==, 4);
    const QnAxis parts = qn_axis_over((QnRange){1, 2, 0}, 0.3);
    g_assert_cmpuint(parts.count, ==, 4);
    g_assert_cmpfloat(qn_axis_at(&parts, 3), ==, 1.875);
    g_assert_cmpfloat(qn_axis_over((QnRange){5, 5, 0}, 0.3).first, ==, 5);
}

/* Simpson's rule on dz / E(z). */
static double distance_by_simpson(double redshift, double omega_m)
{
    const int steps = 100000;
    long double sum = 0;
    for (int i = 0; i <= steps; i++) {
        const long double a = 1 + (long double)redshift * i / steps;
        sum +=
            (i == 0 || i == steps ? 1 : 2 + i % 2 * 2) / sqrtl(omega_m * a * a * a + 1 - omega_m);
    }
    return (double)(2997.92458L * sum * redshift / steps / 3);
}

static void test_distance(void)
{
    static const double redshifts[] = {1e-9, 0.01, 0.5, 1, 4, 20};
    static const double densities[] = {0.05, 0.3, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(redshifts); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(densities); k++)
            assert_close(qn_comoving_distance(redshifts[i], densities[k]),
                         distance_by_simpson(redshifts[i], densities[k]),
                         redshifts[i] <= 4 ? 1e-12 : 1e-10);
    }
    g_assert_cmpfloat(qn_comoving_distance(0, 0.3), ==, 0);
}

/* The separation and mu or pi by their textbook formulas. */
static void measure(const QnPairsRule *rule, const double a[3], const double b[3],
                    long double out[2])
{
    long double s2 = 0;
    long double l2 = 0;
    long double sl = 0;
    for (int axis = 0; axis < 3; axis++) {
        const gboolean periodic = qn_rule_is_periodic(rule);
        const long double apart = (long double)b[axis] - a[axis];
        const long double s = periodic ? remainderl(apart, rule->box[axis]) : apart;
        const long double l = periodic ? axis == 2 : (long double)a[axis] + b[axis];
        s2 += s * s;
        l2 += l * l;
        sl += s * l;
    }
    const long double pi = fabsl(sl) / sqrtl(l2);
    const long double firsts[] = {2 * atan2l(sqrtl(s2), sqrtl(l2)) / DEGREE, sqrtl(s2), sqrtl(s2),
                                  sqrtl(s2 - pi * pi)};
    const long double seconds[] = {0, 0, pi / sqrtl(s2), pi};
    out[0] = firsts[rule->mode];
    out[1] = seconds[rule->mode];
}

static void test_rule(const void *options)
{
    g_autoptr(QnSurvey) survey = survey_with_rule("lin:10:50:8", options);
    const QnPairsRule *rule = &survey->rule;
    add_points(survey, QN_DATA, SPREAD, 20000, FALSE);
    const QnPoint *points = survey->members[QN_DATA].catalogue.points;
    size_t in_bins = 0;
    for (size_t i = 0; i < 20000; i += 2) {
        long double values[2];
        measure(rule, points[i].at, points[i + 1].at, values);
        const uint32_t column = (uint32_t)(values[1] / rule->sight_max * rule->n_sight);
        uint32_t want = qn_rule_slots(rule) - 1;
        if (values[0] < 50 && column < rule->n_sight)
            want =
                values[0] < 10 ? 0 : 1 + (uint32_t)((values[0] - 10) / 5) * rule->n_sight + column;
        g_assert_cmpuint(qn_rule_slot(rule, points[i].at, points[i + 1].at), ==, want);
        g_assert_cmpuint(qn_rule_slot(rule, points[i + 1].at, points[i].at), ==, want);
        in_bins += want > 0 && want < qn_rule_slots(rule) - 1;
    }
    g_assert_cmpuint(in_bins, >, 500);
}

static void test_rule_at_the_ends(void)
{
    g_autoptr(QnSurvey) smu = survey_with_rule("0,0.3,0.6", "mode=smu mu-bins=5");
    const double origin[] = {0, 0, 0};
    const double near[] = {0, 0, 0.4};
    const double far[] = {0, 0, 0.7};
    const double opposite[] = {0, 0, -0.1};
    g_assert_cmpuint(qn_rule_slot(&smu->rule, near, far), ==,
                     1 + 5 + 4); /* On an edge, at mu = 1. */
    g_assert_cmpuint(qn_rule_slot(&smu->rule, far, far), ==, 1);
    g_assert_cmpuint(qn_rule_slot(&smu->rule, origin, origin), ==, 1);
    g_assert_cmpuint(qn_rule_slot(&smu->rule, (const double[]){0, 0, 0.1}, opposite), ==, 1);
    g_autoptr(QnSurvey) rppi = survey_with_rule("0,1", "mode=rppi pi-max=0.3 pi-bins=3");
    g_assert_cmpuint(qn_rule_slot(&rppi->rule, near, far), ==, 4); /* pi-max is outside. */
    g_assert_cmpuint(qn_rule_slot(&rppi->rule, origin, opposite), ==, 2);
}

static void test_weight_product(void)
{
    for (int i = 0; i < 100000; i++) {
        QnPairsWeight weights[2];
        for (int k = 0; k < 2; k++) {
            const double weight =
                ldexp(g_test_rand_double_range(-1, 1), -g_test_rand_int_range(0, 4));
            weights[k] = qn_weight_of(&(QnPoint){.weight = weight}, 0x1p56);
            g_assert_cmpfloat(fabsl(qn_weight_value(weights[k]) - weight * 0x1p56L), <=, 0.5);
        }
        const QnInt128 exact = (QnInt128)qn_weight_value(weights[0]) * qn_weight_value(weights[1]);
        const QnInt128 off =
            qn_weight_product(weights[0], weights[1]) * ((QnInt128)1 << 56) - exact;
        g_assert_cmpfloat(fabs((double)off), <, 0x1p56);
    }
}

static void test_plot_text(void)
{
    g_autoptr(GBytes) svg =
        qn_plot_svg(&(QnPlot){.title = "</text>&\x1B\xFF", .x_label = "", .y_label = ""});
    g_autofree char *text = g_strndup(g_bytes_get_data(svg, NULL), g_bytes_get_size(svg));
    assert_contains(text, ">&lt;/text&gt;&amp;?\uFFFD</text>");
    g_assert_null(strstr(text, ">0.5<")); /* With nothing to show, it has no scale. */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/astro/sincos", test_sincos);
    g_test_add_func("/astro/angle-texts", test_angle_texts);
    g_test_add_func("/astro/axes", test_axes);
    g_test_add_func("/astro/plot-text", test_plot_text);
    g_test_add_func("/astro/distance", test_distance);
    g_test_add_data_func("/rule/theta", "", test_rule);
    g_test_add_data_func("/rule/r", "mode=r", test_rule);
    g_test_add_data_func("/rule/smu", "mode=smu", test_rule);
    g_test_add_data_func("/rule/rppi", "mode=rppi pi-max=30", test_rule);
    g_test_add_data_func("/rule/box-smu", "mode=smu box=100,110,120", test_rule);
    g_test_add_data_func("/rule/box-rppi", "mode=rppi pi-max=30 box=100", test_rule);
    g_test_add_func("/rule/ends", test_rule_at_the_ends);
    g_test_add_func("/rule/weight-product", test_weight_product);
    return g_test_run();
}

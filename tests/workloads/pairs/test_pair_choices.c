/* Lines of sight, signs, cuts, means and fibre weights as a user asks for them, against sums done
 * here by the textbook, with angles and divisions in the place of the rule's squares. */
#include <inttypes.h>
#include <math.h>

#include "astro/barycentre.h"
#include "support/program.h"
#include "support/surveys.h"
#include "workloads/pairs/counts_file.h"
#include "workloads/pairs/fibres.h"

enum {
    POINTS = 120,
    PATCHES = 3,
    BITS = 64,
    MOST_CELLS = 64,
};

typedef struct {
    double at[3], weight;
    uint64_t bits;
    int patch;
} Galaxy;

typedef struct {
    const char *options;
    QnPairsLos los;
    gboolean both_orders, by_bits, by_total, by_angle;
    double min_theta, min_rp;
} Choice;

static const Choice CHOICES[] = {
    {"--mode smu --mu-bins 3 --signed --los firstpoint --min-theta 4 --bits bits",
     QN_LOS_FIRSTPOINT, TRUE, .by_bits = TRUE, .min_theta = 4},
    {"--mode rppi --pi-edges 0,1,4,15 --signed --min-rp 3 --bits bits --pip total "
     "--angular-weights angles",
     QN_LOS_MIDPOINT, TRUE, TRUE, TRUE, TRUE, .min_rp = 3},
    {"--mode rppi --pi-edges 1,2,9 --los y", .los = QN_LOS_Y},
    {"--mode theta", .los = QN_LOS_MIDPOINT},
};

static void write_sample(const char *dir, const char *name, Galaxy rows[POINTS])
{
    g_autoptr(GString) text = g_string_new("ra,dec,dist,w,patch,bits\n");
    for (Galaxy *row = rows; row < rows + POINTS; row++) {
        const double ra = g_test_rand_double_range(10, 40);
        const double dec = g_test_rand_double_range(-10, 20);
        const double r = g_test_rand_double_range(40, 60);
        const double from_axis = r * cos(dec * G_PI / 180);
        *row = (Galaxy){{from_axis * cos(ra * G_PI / 180), from_axis * sin(ra * G_PI / 180),
                         r * sin(dec * G_PI / 180)},
                        g_test_rand_double_range(0.5, 2),
                        0,
                        (int)((dec + 10) / 10)};
        const double chance = g_test_rand_double();
        for (int bit = 0; bit < BITS; bit++)
            row->bits = 2 * row->bits + (g_test_rand_double() < chance);
        g_string_append_printf(text, "%.17g,%.17g,%.17g,%.17g,%d,%" PRId64 "\n", ra, dec, r,
                               row->weight, row->patch, (int64_t)row->bits);
    }
    write_file(dir, name, text->str, -1);
}

static double inverse_probability(uint64_t bits)
{
    return (BITS + 1.0) / (1 + __builtin_popcountll(bits));
}

static double log_choose(int n, int k)
{
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

static double if_independent(const Galaxy *first, const Galaxy *second)
{
    const int a = __builtin_popcountll(first->bits);
    const int b = __builtin_popcountll(second->bits);
    double mean = 0;
    for (int k = MAX(0, a + b - BITS); k <= MIN(a, b); k++)
        mean += exp(log_choose(a, k) + log_choose(BITS - a, b - k) - log_choose(BITS, b)) *
                (BITS + 1) / (1 + k);
    return mean;
}

#define ANGLES "theta_dd a_dd theta_dr a_dr\n2 5 3 0.5\n20 0.5 15 2\n"

static double angular_weight(QnPairKind kind, double theta)
{
    static const double nodes[2][4] = {{2, 5, 20, 0.5}, {3, 0.5, 15, 2}};
    const double *node = nodes[kind != QN_DD];
    const double low = cos(node[0] * G_PI / 180);
    const double share = (cos(theta * G_PI / 180) - low) / (cos(node[2] * G_PI / 180) - low);
    return kind == QN_RR || share < 0 || share > 1 ? 1 : node[1] + share * (node[3] - node[1]);
}

/* Returns the pair's weight, and sets its share of the normalisation. */
static double weight_of(const Choice *choice, QnPairKind kind, const Galaxy *a, const Galaxy *b,
                        double *norm)
{
    const double plain = a->weight * b->weight;
    *norm = plain;
    if (choice->by_bits && (kind == QN_DD || kind == QN_DR))
        *norm *= inverse_probability(a->bits);
    if (choice->by_bits && (kind == QN_DD || kind == QN_RD))
        *norm *= inverse_probability(b->bits);
    if (!choice->by_bits || kind != QN_DD)
        return *norm;
    const double pip = inverse_probability(a->bits & b->bits);
    if (!choice->by_total)
        return *norm * pip / if_independent(a, b);
    *norm = plain * if_independent(a, b);
    return plain * pip;
}

static int bin_of(const double *edges, uint32_t count, double value)
{
    for (uint32_t bin = 0; bin < count; bin++) {
        if (edges[bin] <= value && value < edges[bin + 1])
            return (int)bin;
    }
    return -1;
}

/* The pair's cell, or -1. */
static int cell_of(const Choice *choice, const QnCounts *counts, const double a[3],
                   const double b[3], double *theta, double *separation)
{
    double s[3];
    double l[3];
    for (int axis = 0; axis < 3; axis++) {
        s[axis] = b[axis] - a[axis];
        l[axis] = choice->los == QN_LOS_Y            ? axis == 1
                  : choice->los == QN_LOS_FIRSTPOINT ? a[axis]
                                                     : (a[axis] + b[axis]) / 2;
    }
    const double length = sqrt(qn_dot(s, s));
    const double pi = qn_dot(s, l) / sqrt(qn_dot(l, l));
    const double rp = sqrt(length * length - pi * pi);
    *theta = acos(qn_dot(a, b) / sqrt(qn_dot(a, a) * qn_dot(b, b))) * 180 / G_PI;
    *separation = counts->mode == QN_PAIRS_THETA ? *theta
                  : counts->mode == QN_PAIRS_SMU ? length
                                                 : rp;
    const double along = counts->mode == QN_PAIRS_THETA ? 0
                         : counts->mode == QN_PAIRS_SMU ? pi / length
                                                        : pi;
    const int bin = bin_of(counts->edges, counts->n_bins, *separation);
    const int column =
        bin_of(counts->sight_edges, counts->n_sight, choice->both_orders ? along : fabs(along));
    if (bin < 0 || column < 0 || *theta < choice->min_theta || rp < choice->min_rp)
        return -1;
    return bin * (int)counts->n_sight + column;
}

typedef struct {
    uint64_t pairs[MOST_CELLS];
    double weights[MOST_CELLS], separations[MOST_CELLS];
    double norms[1 + 2 * PATCHES]; /* In the order of the counts' rows. */
} Sums;

static Sums sum_pairs(const Choice *choice, const QnCounts *counts, QnPairKind kind,
                      const Galaxy *first, const Galaxy *second)
{
    Sums sums = {0};
    for (const Galaxy *a = first; a < first + POINTS; a++) {
        for (const Galaxy *b = second; b < second + POINTS; b++) {
            if (a == b || (first == second && !choice->both_orders && b < a))
                continue;
            double theta = 0;
            double separation = 0;
            double norm = 0;
            const int cell = cell_of(choice, counts, a->at, b->at, &theta, &separation);
            const double weight = weight_of(choice, kind, a, b, &norm) *
                                  (choice->by_angle ? angular_weight(kind, theta) : 1);
            sums.norms[0] += norm;
            for (int patch = 0; patch < PATCHES; patch++) {
                const int inside = (a->patch == patch) + (b->patch == patch);
                if (inside < 2)
                    sums.norms[1 + inside * PATCHES + patch] += norm;
            }
            if (cell >= 0) {
                sums.pairs[cell]++;
                sums.weights[cell] += weight;
                sums.separations[cell] += weight * separation;
            }
        }
    }
    return sums;
}

static void test_choice(const void *data)
{
    const Choice *choice = data;
    g_autoptr(Scratch) dir = scratch_new();
    Galaxy galaxies[POINTS];
    Galaxy randoms[POINTS];
    write_sample(dir, "d", galaxies);
    write_sample(dir, "r", randoms);
    write_file(dir, "angles", ANGLES, -1);
    quern_do(dir,
             "pairs d r --bins 2,5,9,16,35 --weights w --patch-column patch --mean-separations "
             "--save-counts saved %s",
             choice->options);
    g_autofree char *path = g_build_filename(dir, "saved", NULL);
    g_autoptr(QnCounts) counts = qn_counts_load(NULL, path, NULL);
    g_assert_cmpint(counts->kinds[QN_RD].present, ==, choice->both_orders);
    for (QnPairKind kind = QN_DD; kind <= QN_RR; kind++) {
        const QnKindCounts *got = &counts->kinds[kind];
        const Sums want = sum_pairs(choice, counts, kind, kind < QN_RD ? galaxies : randoms,
                                    kind == QN_DD || kind == QN_RD ? galaxies : randoms);
        for (size_t cell = 0; cell < qn_counts_cells(counts) && got->present; cell++) {
            g_assert_cmpuint(got->pairs[cell], ==, want.pairs[cell]);
            g_assert_cmpfloat_with_epsilon(got->weights[cell], want.weights[cell],
                                           1e-9 * (1 + want.weights[cell]));
            g_assert_cmpfloat_with_epsilon(got->separations[cell], want.separations[cell],
                                           1e-9 * (1 + want.separations[cell]));
        }
        for (size_t row = 0; row < G_N_ELEMENTS(want.norms) && got->present; row++)
            g_assert_cmpfloat_with_epsilon(got->norms[row * counts->n_bins], want.norms[row],
                                           1e-10 * want.norms[0]);
    }
}

/* On a lattice, many pairs have a pi of 0 or lie on an edge. */
static void test_signed_folds_to_unsigned(void)
{
    QnPairsRule rules[2];
    for (uint32_t sign = 0; sign < 2; sign++) {
        rules[sign] = (QnPairsRule){.mode = QN_PAIRS_RPPI,
                                    .n_bins = 1,
                                    .edges = g_memdup2((double[]){0, 5}, 2 * sizeof(double)),
                                    .n_sight = 2 + 2 * sign,
                                    .sight_max = 2,
                                    .is_signed = (gboolean)sign,
                                    .los = QN_LOS_Z};
        qn_rule_prepare(&rules[sign]);
    }
    static const uint32_t slots[][2] = {{3, 5}, {2, 1}, {1, 3}, {2, 4}, {3, 5}};
    for (int pi = -2; pi <= 2; pi++) {
        const double *origin = (double[]){0, 0, 0};
        const double *other = (double[]){1, 0, pi};
        for (size_t sign = 0; sign < 2; sign++)
            g_assert_cmpuint(qn_rule_slot(&rules[sign], origin, other), ==, slots[pi + 2][sign]);
        g_assert_cmpuint(qn_rule_slot_in_order(&rules[1], origin, other, 0), ==,
                         slots[2 + abs(pi)][1]);
        g_assert_cmpuint(qn_rule_slot_in_order(&rules[1], origin, other, 1), ==,
                         abs(pi) == 2 ? 5 : 2 - abs(pi));
    }
    qn_rule_clear(&rules[0]);
    qn_rule_clear(&rules[1]);
}

/* Two blocks of points with one bit each, of which the first and the last change places. */
static uint32_t layout_of(gboolean at_one_place, gboolean swapped)
{
    const uint32_t count = 2 * QN_BLOCK_POINTS;
    g_autoptr(QnSurvey) survey = survey_with_rule("1,2", "mode=r");
    add_points(survey, QN_DATA, SPREAD, count, FALSE);
    QnCatalogue *data = &survey->members[QN_DATA].catalogue;
    add_bits(data, 1);
    for (uint32_t i = 0; i < count; i++) {
        data->points[i] = (QnPoint){{at_one_place ? 1 : i, 0, 0}, 1, .row = i};
        data->bits[i] = i < count / 2 ? 1 : 2;
    }
    if (swapped)
        qn_points_swap(&data->points[0], &data->points[count - 1]);
    g_assert_true(qn_survey_arrange(survey, NULL));
    return qn_fibres_layout(survey);
}

static void test_layout(void)
{
    g_assert_cmpuint(layout_of(FALSE, FALSE), ==, layout_of(FALSE, TRUE));
    g_assert_cmpuint(layout_of(TRUE, FALSE), !=, layout_of(TRUE, TRUE));
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"--signed", "needs --mode smu or rppi"},
        {"--min-theta 1", "needs --mode r, smu or rppi"},
        {"--mode smu --box 100 --los endpoint", "has no observer"},
        {"--mode smu --box 100 --min-theta 1", "has no observer"},
        {"--box 100 --angular-weights angles", "has no observer"},
        {"--mode rppi --box 100,30,100 --los y --pi-edges 0,1,16",
         "--pi-edges: 16 is more than half"},
        {"--mode rppi --pi-edges=-5,0,5", "--signed mirrors them"},
        {"--mode rppi --pi-edges 1,5 --signed", "from 0 up"},
        {"--mode rppi --pi-edges 0,5,3", "--pi-edges: edges must rise"},
        {"--mode rppi --pi-edges lin:0:5:1001", "2 to 1001 edges"},
        {"--mode rppi --pi-edges 0,5 --pi-max 5", "either --pi-edges"},
        {"--pip total", "--bits"},
        {"--bits bits --convention galaxyz", "plain angular"},
        {"--bits bits --data2 r --bits2 bits,patch", "64 and 128 bits"},
        {"--angular-weights d", "theta_dd"},
        {"--angular-weights falling", "falling: theta_dr must rise"},
        {"--angular-weights negative", "a_dd is -1"},
        {"--angular-weights angles -o angles", "would overwrite"},
        {"--parent-counts plain --fibred-counts plain", "--mean-separations"},
        {"--parent-counts d --fibred-counts plain", "--parent-counts"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    Galaxy rows[POINTS];
    write_sample(dir, "d", rows);
    write_sample(dir, "r", rows);
    write_file(dir, "angles", ANGLES, -1);
    write_file(dir, "falling", ANGLES "30 1 14 1\n", -1);
    write_file(dir, "negative", ANGLES "30 -1 30 1\n", -1);
    quern_do(dir, "pairs d r --bins log:0.5:8:4 --save-counts plain");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "pairs d --bins 1,2 %s", cases[i][0]);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"firstpoint", "midpoint", "axis", "sky"};
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CHOICES); i++) {
        g_autofree char *path = g_strconcat("/pair-choices/", names[i], NULL);
        g_test_add_data_func(path, &CHOICES[i], test_choice);
    }
    g_test_add_func("/pair-choices/ties", test_signed_folds_to_unsigned);
    g_test_add_func("/pair-choices/layout", test_layout);
    g_test_add_func("/pair-choices/refusals", test_refusals);
    return g_test_run();
}

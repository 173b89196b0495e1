#include "workloads/pairs/slips.h"

#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/pairs/fields.h"
#include "workloads/pairs/neighbours.h"

enum {
    SAMPLE_POINTS = 16384,
    PROBES = 400,       /* The points of a sample whose neighbours are searched for. */
    LEAST_RANDOMS = 64, /* Fewer say too little of their footprint. */
    /* A point is outside the randoms if its nearest random is twice as far from it as from its own
     * eighth neighbour. Among uniform randoms on the sky, the chance of this is about 5^-8. */
    SPACING_RANK = 8,
};

/* As a share of the largest coordinate: single precision, or degrees with four decimals. */
static const double ROUNDING = 1.5e-6;
static const double MOST_UNCOVERED = 0.05;
static const double MOST_BIAS = 0.01;
static const double NOTABLE_BIAS = 0.001;

typedef struct {
    const QnRuntime *rt;
    const QnPairsParams *params;
    const QnSurvey *survey;
    GPtrArray *samples[QN_ROLES];
} Check;

typedef struct {
    const QnSurvey *survey;
    const GPtrArray *sample;
    QnPairsRole among;
    gboolean with_spacing;
    guint count;
    double distances2[PROBES]; /* From each probe to its nearest neighbour. */
    double spacings2[PROBES];  /* From that neighbour to its own of SPACING_RANK. */
} Probes;

static void probe(void *data, size_t index)
{
    Probes *probes = data;
    const QnNeighbour nearest =
        qn_survey_neighbour(probes->survey, probes->among, probes->sample->pdata[index], 1, TRUE);
    probes->distances2[index] = nearest.distance2;
    if (probes->with_spacing)
        probes->spacings2[index] =
            qn_survey_neighbour(probes->survey, probes->among, nearest.point, SPACING_RANK, FALSE)
                .distance2;
}

static Probes probe_all(const Check *check, QnPairsRole from, QnPairsRole among,
                        gboolean with_spacing)
{
    Probes probes = {check->survey, check->samples[from], among, with_spacing,
                     .count = MIN(check->samples[from]->len, PROBES)};
    qn_parallel_for(probes.count, probe, &probes);
    return probes;
}

static const char *path_of(const Check *check, QnPairsRole role)
{
    return check->params->origins[role].path;
}

static size_t count_of(const Check *check, QnPairsRole role)
{
    return check->survey->members[role].catalogue.count;
}

/* Points in two catalogues */

static gboolean are_twins(const QnPairsMember *a, const QnPairsMember *b)
{
    if (a->catalogue.count == 0 || !g_str_equal(a->fingerprint, b->fingerprint) ||
        a->catalogue.bits || b->catalogue.bits)
        return FALSE;
    g_autoptr(json_t) a_files = qn_member_files_to_json(a);
    g_autoptr(json_t) b_files = qn_member_files_to_json(b);
    return a_files == b_files || json_equal(a_files, b_files);
}

static void join_twins(const QnRuntime *rt, QnPairsParams *params)
{
    QnSurvey *survey = params->survey;
    for (QnPairsTerm *term = survey->terms; term < survey->terms + survey->n_terms; term++) {
        if (term->first == term->second ||
            !are_twins(&survey->members[term->first], &survey->members[term->second]))
            continue;
        const gboolean like_roles = qn_role_is_data(term->first) == qn_role_is_data(term->second);
        qn_log(rt, like_roles ? QN_LOG_INFO : QN_LOG_WARNING,
               "%s and %s are one catalogue, so %s has each pair once and no self pairs",
               params->origins[term->first].path, params->origins[term->second].path, term->name);
        term->second = term->first;
        params->has_twins = TRUE;
    }
}

static double largest_coordinate(const GPtrArray *sample)
{
    double largest = 0;
    for (guint i = 0; i < sample->len * 3; i++)
        largest = MAX(largest, fabs(((const QnPoint *)sample->pdata[i / 3])->at[i % 3]));
    return largest;
}

static double share_between(const Probes *probes, double least2, double most2)
{
    double found = 0;
    for (guint i = 0; i < probes->count; i++)
        found += probes->distances2[i] >= least2 && probes->distances2[i] <= most2 ? 1 : 0;
    return found / MAX(probes->count, 1);
}

/* Points of a dense or coarsely rounded catalogue coincide by chance, and then do so within the
 * larger catalogue just as often. */
static gboolean check_shared(const Check *check, const QnPairsTerm *term, GError **error)
{
    const gboolean in_order = count_of(check, term->first) <= count_of(check, term->second);
    const QnPairsRole small = in_order ? term->first : term->second;
    const QnPairsRole large = in_order ? term->second : term->first;
    const double rounding = ROUNDING * largest_coordinate(check->samples[small]);
    const Probes across = probe_all(check, small, large, FALSE);
    const double shared = share_between(&across, 0, rounding * rounding);
    if (shared * across.count < 10)
        return TRUE;
    const Probes within = probe_all(check, large, large, FALSE);
    const double chance = share_between(&within, 0, rounding * rounding);
    if (shared < chance + 5 * sqrt(2 * chance / across.count))
        return TRUE;
    const double binned =
        share_between(&across, check->survey->rule.thresholds[0], rounding * rounding);
    g_autofree char *finding =
        g_strdup_printf("about %.0f %% of the points of %s are in %s too", 100 * shared,
                        path_of(check, small), path_of(check, large));
    const gboolean of_data = qn_role_is_data(small) && qn_role_is_data(large);
    const char *seeds = of_data ? "" : "; randoms must be drawn afresh, as with another --seed";
    if (10 * binned > shared)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s, and would pair with themselves in the first bin of %s%s. Start the bins "
            "above 0, or give --allow shared to count those pairs",
            finding, term->name, seeds);
    qn_log(check->rt, of_data ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s, and their self pairs are below the bins%s", finding, seeds);
    return TRUE;
}

/* Data and their randoms */

static gboolean check_coverage(const Check *check, QnPairsRole data, QnPairsRole randoms,
                               GError **error)
{
    const Probes probes = probe_all(check, data, randoms, TRUE);
    guint outside = 0;
    double furthest2 = 0;
    for (guint i = 0; i < probes.count; i++) {
        outside += probes.distances2[i] > 4 * probes.spacings2[i] ? 1 : 0;
        furthest2 = MAX(furthest2, probes.distances2[i]);
    }
    if (outside == 0 || outside < MIN(probes.count, 5))
        return TRUE;
    const gboolean on_sky = check->survey->rule.mode == QN_PAIRS_THETA;
    const double furthest = sqrt(furthest2);
    g_autofree char *finding = g_strdup_printf(
        "%s does not cover %s: %u of %u points tried lie outside the randoms, as far as %.3g%s "
        "from "
        "the nearest",
        path_of(check, randoms), path_of(check, data), outside, probes.count,
        on_sky ? asin(MIN(furthest / 2, 1)) * 360 / G_PI : furthest, on_sky ? " degrees" : "");
    /* A few randoms do not reach far into a tail of the redshifts. */
    if (outside > (MOST_UNCOVERED + 10.0 / (double)count_of(check, randoms)) * probes.count)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s. Check that both have the same field, mask, cuts and units; --allow "
                       "coverage goes on as it is",
                       finding);
    qn_log(check->rt, QN_LOG_WARNING, "%s", finding);
    return TRUE;
}

static gboolean check_fields(const Check *check, QnPairsRole data, QnPairsRole randoms,
                             GError **error)
{
    const QnFieldBalance balance = qn_fields_weigh(check->samples[data], check->samples[randoms]);
    if (balance.bias < NOTABLE_BIAS)
        return TRUE;
    g_autofree char *finding = g_strdup_printf(
        "%s has separate fields whose randoms differ in density: the field at RA %.1f, Dec %.1f "
        "has "
        "%.0f %% of the data's weight and %.0f %% of the randoms', which adds about %.2g to the "
        "correlation. Count each field with --where and --save-counts, and add them with `quern "
        "combine`",
        path_of(check, randoms), balance.odd.ra_deg, balance.odd.dec_deg,
        100 * balance.odd.data_share, 100 * balance.odd.random_share, balance.bias);
    if (balance.bias > MOST_BIAS)
        return qn_fail(error, QN_ERROR_INPUT, "%s; --allow fields goes on as it is", finding);
    qn_log(check->rt, QN_LOG_WARNING, "%s", finding);
    return TRUE;
}

static gboolean check_randoms(const Check *check, QnPairsRole data, QnPairsRole randoms,
                              GError **error)
{
    const unsigned allowed = check->params->geometry.allowed;
    if (count_of(check, randoms) < LEAST_RANDOMS)
        return TRUE;
    return (allowed & QN_ALLOW_COVERAGE || check_coverage(check, data, randoms, error)) &&
           (allowed & QN_ALLOW_FIELDS || qn_rule_is_periodic(&check->survey->rule) ||
            check_fields(check, data, randoms, error));
}

static void take_sample(void *data, size_t role)
{
    Check *check = data;
    check->samples[role] = qn_survey_sample(check->survey, (QnPairsRole)role, SAMPLE_POINTS);
}

gboolean qn_pairs_check_slips(const QnRuntime *rt, QnPairsParams *params, GError **error)
{
    const QnSurvey *survey = params->survey;
    if (survey->n_terms == 1 && survey->terms[0].first == survey->terms[0].second)
        return TRUE;
    /* GalaXYZ's convention has self pairs anyway. */
    const gboolean may_share = params->galaxyz || params->geometry.allowed & QN_ALLOW_SHARED;
    if (!may_share)
        join_twins(rt, params);
    Check check = {rt, params, .survey = survey};
    qn_parallel_for(QN_ROLES, take_sample, &check);
    gboolean ok =
        check_randoms(&check, QN_DATA, QN_RANDOM, error) &&
        check_randoms(&check, QN_DATA2,
                      survey->members[QN_RANDOM2].present ? QN_RANDOM2 : QN_RANDOM, error);
    for (uint32_t i = 0; i < survey->n_terms && ok && !may_share; i++) {
        const QnPairsTerm *term = &survey->terms[i];
        ok = term->first == term->second || term->span == QN_ACROSS_FILES ||
             check_shared(&check, term, error);
    }
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        g_ptr_array_unref(check.samples[role]);
    return ok;
}

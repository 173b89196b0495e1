#include "workloads/pairs/slips.h"

#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "workloads/pairs/fields.h"
#include "workloads/pairs/holes.h"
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
/* As shares of a catalogue. A reconstruction moves some data past the edges of the plain randoms.
 */
static const double MOST_UNCOVERED = 0.01;
static const double MOST_DISPLACED = 0.05;
static const double MOST_BIAS = 0.001; /* About the correlation at the acoustic peak. */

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
    QnNeighbour nearest[PROBES];
    QnNeighbour spacings[PROBES]; /* The nearest point's own neighbour of SPACING_RANK. */
} Probes;

static void probe(void *data, size_t index)
{
    Probes *probes = data;
    probes->nearest[index] =
        qn_survey_neighbour(probes->survey, probes->among, probes->sample->pdata[index], 1, TRUE);
    if (probes->with_spacing)
        probes->spacings[index] = qn_survey_neighbour(
            probes->survey, probes->among, probes->nearest[index].point, SPACING_RANK, FALSE);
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
        found +=
            probes->nearest[i].distance2 >= least2 && probes->nearest[i].distance2 <= most2 ? 1 : 0;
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

/* Files of randoms that were drawn with one seed begin with the same points. */
static gboolean check_repeats(const Check *check, QnPairsRole role, GError **error)
{
    char *const *more_paths = check->params->more_paths[role];
    if (!more_paths || !more_paths[0] || check->survey->rule.thresholds[0] > 0 ||
        count_of(check, role) < LEAST_RANDOMS)
        return TRUE;
    const Probes probes = probe_all(check, role, role, FALSE);
    const double repeated = share_between(&probes, 0, 0);
    return repeated < 0.1 ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "about %.0f %% of the points of %s and the files after it stand twice, and would "
               "pair with themselves in the first bin; draw each file with another --seed. "
               "--allow shared counts those pairs",
               100 * repeated, path_of(check, role));
}

/* Data and their randoms */

#define COVERAGE_CURE                                                                              \
    "Check that both have the same field, mask, cuts and units; --allow coverage goes on as it is"

/* Finds data that stray from the randoms, also one by one or into the small holes of a mask. */
static gboolean check_strays(const Check *check, const Probes *probes, QnPairsRole data,
                             double most_share, GError **error)
{
    guint outside = 0;
    double furthest2 = 0;
    for (guint i = 0; i < probes->count; i++) {
        outside += probes->nearest[i].distance2 > 4 * probes->spacings[i].distance2 ? 1 : 0;
        furthest2 = MAX(furthest2, probes->nearest[i].distance2);
    }
    /* A few randoms do not reach far into a tail of the redshifts. */
    if (outside < MIN(probes->count, 5) ||
        outside <= (most_share + 10.0 / (double)count_of(check, probes->among)) * probes->count)
        return TRUE;
    const gboolean on_sky = check->survey->rule.mode == QN_PAIRS_THETA;
    const double furthest = sqrt(furthest2);
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s does not cover %s: %u of %u points tried lie outside the randoms, as far as "
                   "%.3g%s from the nearest. " COVERAGE_CURE,
                   path_of(check, probes->among), path_of(check, data), outside, probes->count,
                   on_sky ? asin(MIN(furthest / 2, 1)) * 360 / G_PI : furthest,
                   on_sky ? " degrees" : "");
}

static gboolean check_footprints(const Check *check, QnPairsRole data, QnPairsRole randoms,
                                 double most_uncovered, GError **error)
{
    const QnPairsRule *rule = &check->survey->rule;
    const QnHoles lacking = qn_holes_find(rule, check->samples[randoms], check->samples[data]);
    if (lacking.share > most_uncovered)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s does not cover %s: %s, at least %.0f %% of the data lie where there are no "
            "randoms. " COVERAGE_CURE,
            path_of(check, randoms), path_of(check, data), lacking.place,
            floor(100 * lacking.share));
    const QnHoles spare = qn_holes_find(rule, check->samples[data], check->samples[randoms]);
    return spare.share <= MOST_UNCOVERED ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s reaches beyond %s: %s, at least %.0f %% of the randoms lie where there are "
                   "no data, "
                   "which would pass for clustering. " COVERAGE_CURE,
                   path_of(check, randoms), path_of(check, data), spare.place,
                   floor(100 * spare.share));
}

static gboolean check_fields(const Check *check, QnPairsRole data, QnPairsRole randoms,
                             GError **error)
{
    const QnFieldBalance balance =
        qn_sky_fields_weigh(check->samples[data], check->samples[randoms]);
    return balance.bias <= MOST_BIAS ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "%s has separate fields whose randoms differ in density: the field at RA %.1f, "
               "Dec %.1f has %.0f %% of the data's weight and %.0f %% of the randoms', which "
               "adds about %.2g to the correlation. Count each field with --where and "
               "--save-counts, and add them with `quern combine`; --allow fields goes on as it is",
               path_of(check, randoms), balance.odd.ra_deg, balance.odd.dec_deg,
               100 * balance.odd.data_share, 100 * balance.odd.random_share, balance.bias);
}

/* Near a border, a point and its nearest random may be in different patches. But that random and
 * its own further neighbour then differ more often still. */
static gboolean check_patches(const Check *check, const Probes *probes, QnPairsRole data,
                              GError **error)
{
    guint unlike = 0;
    guint at_borders = 0;
    for (guint i = 0; i < probes->count; i++) {
        const QnPoint *point = probes->sample->pdata[i];
        const QnPoint *nearest = probes->nearest[i].point;
        const QnPoint *further = probes->spacings[i].point;
        unlike += point->patch != nearest->patch ? 1 : 0;
        at_borders += further && further->patch != nearest->patch ? 1 : 0;
    }
    return unlike <= at_borders + 5 * sqrt(at_borders) + 0.05 * probes->count + 5 ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "%s and %s label their patches differently: %u of %u points tried are not in the "
               "patch of their nearest random. Label both alike, or give --jackknife K; --allow "
               "patches goes on as it is",
               path_of(check, data), path_of(check, probes->among), unlike, probes->count);
}

/* If `is_displaced`, a reconstruction has moved the data and not these randoms. */
static gboolean check_randoms(const Check *check, QnPairsRole data, QnPairsRole randoms,
                              gboolean is_displaced, GError **error)
{
    if (count_of(check, randoms) < LEAST_RANDOMS || count_of(check, data) == 0)
        return TRUE;
    const unsigned allowed = check->params->geometry.allowed;
    const gboolean any_cover = allowed & QN_ALLOW_COVERAGE;
    const double most_uncovered = is_displaced ? MOST_DISPLACED : MOST_UNCOVERED;
    const Probes probes = probe_all(check, data, randoms, TRUE);
    return (any_cover || check_strays(check, &probes, data, most_uncovered, error)) &&
           (allowed & QN_ALLOW_FIELDS || qn_rule_is_periodic(&check->survey->rule) ||
            check_fields(check, data, randoms, error)) &&
           (any_cover || check_footprints(check, data, randoms, most_uncovered, error)) &&
           (allowed & QN_ALLOW_PATCHES || !check->params->origins[data].patch ||
            check_patches(check, &probes, data, error));
}

/* The second data take the first's randoms if they have none of their own. */
static gboolean check_data(const Check *check, QnPairsRole data, GError **error)
{
    const QnPairsMember *members = check->survey->members;
    const gboolean is_second = data == QN_DATA2;
    const QnPairsRole plain = is_second && members[QN_RANDOM2].present ? QN_RANDOM2 : QN_RANDOM;
    const QnPairsRole shifted =
        is_second && members[QN_SHIFTED2].present ? QN_SHIFTED2 : QN_SHIFTED;
    return check_randoms(check, data, plain, members[shifted].present, error) &&
           check_randoms(check, data, shifted, FALSE, error);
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
    gboolean ok = check_data(&check, QN_DATA, error) && check_data(&check, QN_DATA2, error);
    for (QnPairsRole role = 0; role < QN_ROLES && ok && !may_share; role++)
        ok = check_repeats(&check, role, error);
    for (uint32_t i = 0; i < survey->n_terms && ok && !may_share; i++) {
        const QnPairsTerm *term = &survey->terms[i];
        ok = term->first == term->second || term->span == QN_ACROSS_FILES ||
             check_shared(&check, term, error);
    }
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        g_ptr_array_unref(check.samples[role]);
    return ok;
}

/* Sums are taken in integers and rounded once, so that an empty cell is exactly 0 in every row. */
#include "workloads/pairs/normalise.h"

#include <math.h>

#include "workloads/pairs/box.h"
#include "workloads/pairs/fibres.h"

typedef struct {
    uint64_t count;
    QnInt128 sum, squares; /* In the units of QnPairsWeight, and of their products. */
} Moments;

typedef struct {
    const QnTally *tally;
    const QnSurvey *survey;
    QnCounts *counts;
    /* For each file, the moments of each patch and then of all points. The last file is the sum of
     * the files. */
    Moments *moments[QN_ROLES];
    double scales[QN_ROLES];
} Work;

/* The moments of points */

static Moments *moments_at(const Work *work, QnPairsRole role, uint32_t file, uint32_t patch)
{
    return work->moments[role] + (size_t)file * (work->counts->n_patches + 1) + patch;
}

static uint32_t all_files(const Work *work, QnPairsRole role)
{
    return work->survey->members[role].n_files;
}

static Moments whole(const Work *work, QnPairsRole role)
{
    return *moments_at(work, role, all_files(work, role), work->counts->n_patches);
}

static void add_moments(Moments *sum, Moments more)
{
    *sum = (Moments){sum->count + more.count, sum->sum + more.sum, sum->squares + more.squares};
}

static void measure(Work *work, QnPairsRole role)
{
    const QnPairsMember *member = &work->survey->members[role];
    const uint32_t patches = work->counts->n_patches;
    work->moments[role] = g_new0(Moments, (size_t)(member->n_files + 1) * (patches + 1));
    work->scales[role] = 1;
    for (uint32_t i = 0; i < member->n_blocks; i++) {
        const QnPairsBlock *block = qn_survey_block(work->survey, member->first_block + i);
        Moments part = {.count = block->count};
        for (uint32_t j = 0; j < block->count && member->catalogue.weighted; j++) {
            const QnPairsWeight weight = qn_weight_of(&block->points[j], block->weight_scale);
            part.sum += qn_weight_value(weight);
            part.squares += qn_weight_product(weight, weight);
        }
        work->scales[role] = block->weight_scale;
        const uint32_t files[] = {member->n_files, block->file};
        for (size_t k = 0; k < (member->n_files ? 2U : 1U); k++) {
            add_moments(moments_at(work, role, files[k], patches), part);
            if (patches > 0)
                add_moments(moments_at(work, role, files[k], block->patch), part);
        }
    }
}

static Moments moments_outside(const Work *work, QnPairsRole role, uint32_t file, uint32_t patch)
{
    const Moments all = *moments_at(work, role, file, work->counts->n_patches);
    const Moments out = *moments_at(work, role, file, patch);
    return (Moments){all.count - out.count, all.sum - out.sum, all.squares - out.squares};
}

static double weight_of(const Work *work, QnPairsRole role, Moments moments)
{
    return work->survey->members[role].catalogue.weighted ? (double)moments.sum / work->scales[role]
                                                          : (double)moments.count;
}

static double from_products(const Work *work, const QnPairsTerm *term, QnInt128 sum)
{
    return ldexp((double)sum, QN_WEIGHT_BITS) / work->scales[term->first] /
           work->scales[term->second];
}

/* The weight of `count` pairs whose products of weights add up to `sum`. */
static double weight_of_pairs(const Work *work, const QnPairsTerm *term, uint64_t count,
                              QnInt128 sum)
{
    return qn_term_is_weighted(work->survey, term) ? from_products(work, term, sum) : (double)count;
}

/* Normalisations */

/* The weight of all pairs between two sets of points, which in an auto term are the same set. */
static double norm_among(const Work *work, const QnPairsTerm *term, Moments first, Moments second)
{
    const double product =
        weight_of(work, term->first, first) * weight_of(work, term->second, second);
    if (term->first != term->second || work->counts->galaxyz)
        return product;
    return first.count < 2
               ? 0
               : (product - weight_of_pairs(work, term, first.count, first.squares)) / 2;
}

/* The normalisation of a row, for one file of each of the term's members. */
static double norm_of_files(const Work *work, const QnPairsTerm *term, const uint32_t files[2],
                            uint32_t row)
{
    const uint32_t patches = work->counts->n_patches;
    if (row == 0)
        return norm_among(work, term, *moments_at(work, term->first, files[0], patches),
                          *moments_at(work, term->second, files[1], patches));
    const uint32_t patch = (row - 1) % patches;
    const Moments first = moments_outside(work, term->first, files[0], patch);
    const Moments second = moments_outside(work, term->second, files[1], patch);
    if (row == qn_counts_outside_row(patch))
        return norm_among(work, term, first, second);
    const double leaving =
        weight_of(work, term->first, *moments_at(work, term->first, files[0], patch)) *
        weight_of(work, term->second, second);
    const double arriving =
        weight_of(work, term->first, first) *
        weight_of(work, term->second, *moments_at(work, term->second, files[1], patch));
    return term->first == term->second ? leaving : leaving + arriving;
}

static void list_norms(const Work *work, const QnPairsTerm *term, double *norms)
{
    const uint32_t all[] = {all_files(work, term->first), all_files(work, term->second)};
    const gboolean is_split = term->span == QN_WITHIN_FILES;
    for (uint32_t row = 0; row < qn_counts_rows(work->counts); row++) {
        const double joined = norm_of_files(work, term, all, row);
        double split = 0;
        for (uint32_t file = 0; file < all[0] && is_split; file++)
            split += norm_of_files(work, term, (uint32_t[]){file, file}, row);
        for (uint32_t bin = 0; bin < work->counts->n_bins; bin++)
            *norms++ = qn_term_orders(work->survey, term) *
                       (is_split && bin >= work->survey->joined_bins ? split : joined);
    }
}

/* Cells */

static QnPairsCount less(QnPairsCount a, QnPairsCount b)
{
    return (QnPairsCount){.count = a.count - b.count, .sum = a.sum - b.sum};
}

/* A slot of one term, for a row of the counts. */
static QnPairsCount slot_of_term(const Work *work, uint32_t term, uint32_t row, uint32_t slot)
{
    const QnSurvey *survey = work->survey;
    const QnPairsCount all = qn_tally_get(work->tally, qn_tally_total_row(survey, term), slot);
    if (row == 0)
        return all;
    const uint32_t patch = (row - 1) % work->counts->n_patches;
    const QnPairsCount touching =
        qn_tally_get(work->tally, qn_tally_patch_row(survey, term, patch), slot);
    if (row != qn_counts_outside_row(patch))
        return touching;
    const QnPairsCount rest = less(all, touching);
    return survey->patches_apart
               ? less(rest,
                      qn_tally_get(work->tally, qn_tally_inner_row(survey, term, patch), slot))
               : rest;
}

/* Below the scale of a split, the pairs across files are added. */
static QnPairsCount slot_of_kind(const Work *work, uint32_t index, uint32_t row, uint32_t slot)
{
    const QnSurvey *survey = work->survey;
    const QnPairsTerm *term = &survey->terms[index];
    QnPairsCount count = slot_of_term(work, index, row, slot);
    if (term->span == QN_WITHIN_FILES && survey->joined_bins > 0 &&
        slot <= survey->joined_bins * work->counts->n_sight) {
        const QnPairsCount more = slot_of_term(work, index + 1, row, slot);
        count.count += more.count;
        count.sum += more.sum;
        count.separations += more.separations;
    }
    return count;
}

/* GalaXYZ counts each pair of one catalogue twice, and each point once with itself. */
static uint64_t as_galaxyz(const Work *work, const QnPairsTerm *term, uint32_t cell, uint64_t count)
{
    if (!work->counts->galaxyz || term->first != term->second)
        return count;
    return 2 * count +
           (cell == 0 && work->counts->edges[0] == 0 ? whole(work, term->first).count : 0);
}

static QnPairKind kind_of(const QnPairsTerm *term)
{
    QnPairKind kind = QN_DD;
    while (!g_str_equal(qn_pair_kinds[kind], term->name))
        kind++;
    return kind;
}

static void list_cells(const Work *work, uint32_t index)
{
    QnCounts *counts = work->counts;
    const QnPairsTerm *term = &work->survey->terms[index];
    QnKindCounts *kind = &counts->kinds[kind_of(term)];
    const QnPairsRule *rule = &work->survey->rule;
    const uint32_t last = qn_rule_slots(rule) - 1;
    double *weight = kind->weights;
    for (uint32_t row = 0; row < qn_counts_rows(counts); row++) {
        for (uint32_t cell = 0; cell < qn_counts_cells(counts); cell++) {
            const QnPairsCount count = slot_of_kind(work, index, row, cell + 1);
            const uint64_t pairs = as_galaxyz(work, term, cell, count.count);
            *weight++ = weight_of_pairs(work, term, pairs, count.sum);
            if (row > 0)
                continue;
            kind->pairs[cell] = pairs;
            if (counts->has_means)
                kind->separations[cell] =
                    from_products(work, term, count.separations) * rule->edges[rule->n_bins];
            if (counts->galaxyz && cell + 1 < last)
                counts->galaxyz_pairs[kind_of(term)] += count.count;
        }
    }
    kind->below = slot_of_kind(work, index, 0, 0).count;
    kind->above = slot_of_kind(work, index, 0, last).count;
    list_norms(work, term, kind->norms);
}

/* The root mean square of the weights over their mean: uneven ones make a count noisier. */
static double unevenness(const Work *work, QnPairsRole role)
{
    const Moments all = whole(work, role);
    if (!work->survey->members[role].catalogue.weighted)
        return 1;
    return sqrt(ldexp((double)all.squares, QN_WEIGHT_BITS) * (double)all.count) /
           fabs((double)all.sum);
}

static void list_variances(const Work *work)
{
    const QnPairsTerm *dd = &work->survey->terms[0];
    const double one = unevenness(work, dd->first) * unevenness(work, dd->second) /
                       (double)qn_term_pairs(work->survey, dd);
    /* With no sign to part them, a pair's two orders mostly share a cell. */
    const double orders = work->survey->rule.is_signed ? 1 : qn_term_orders(work->survey, dd);
    *work->counts->least_variance = orders * orders * one * one;
    for (uint32_t cell = 0; cell < qn_counts_cells(work->counts); cell++)
        work->counts->variances[cell] =
            orders * one * one * (double)slot_of_kind(work, 0, 0, cell + 1).count;
}

/* Counts of zero, with the survey's bins, patches and kinds of pair. */
static QnCounts *counts_for(const QnSurvey *survey, QnCrossPatch cross_patch, gboolean galaxyz)
{
    const QnPairsRule *rule = &survey->rule;
    QnCounts model = {
        .mode = rule->mode,
        .n_bins = rule->n_bins + (galaxyz ? 1 : 0),
        .n_sight = rule->n_sight,
        .n_patches = survey->labels->len,
        .has_means = rule->means,
        .both_orders = qn_term_orders(survey, survey->terms) == 2,
        .has_centres = survey->centres != NULL,
        .patches_apart = survey->patches_apart,
        .cross_patch = cross_patch,
        .galaxyz = galaxyz,
    };
    for (const QnPairsTerm *term = survey->terms; term < survey->terms + survey->n_terms; term++) {
        model.weighted |= qn_term_is_weighted(survey, term);
        model.kinds[kind_of(term)] = (QnKindCounts){.present = TRUE,
                                                    .is_auto = term->first == term->second &&
                                                               qn_term_orders(survey, term) == 1};
    }
    qn_box_add_kinds(survey, &model);
    QnCounts *counts = qn_counts_new(&model);
    memcpy(counts->edges, rule->edges, (rule->n_bins + 1) * sizeof *rule->edges);
    if (galaxyz)
        counts->edges[counts->n_bins] = 180 / qn_angle_to_degrees(1, rule->unit);
    for (uint32_t edge = 0; edge <= rule->n_sight; edge++)
        counts->sight_edges[edge] = qn_rule_sight_edge(rule, edge);
    for (size_t patch = 0; patch < counts->n_patches; patch++) {
        const int32_t label = g_array_index(survey->labels, int32_t, patch);
        counts->labels[patch] = label;
        if (survey->centres)
            memcpy(counts->centres + 3 * patch, g_array_index(survey->centres, QnPoint, label).at,
                   3 * sizeof(double));
    }
    return counts;
}

QnCounts *qn_counts_from_tally(const QnTally *tally, QnCrossPatch cross_patch, gboolean galaxyz)
{
    const QnSurvey *survey = tally->survey;
    Work work = {tally, survey, counts_for(survey, cross_patch, galaxyz), {NULL}, {0}};
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        measure(&work, role);
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        if (survey->terms[term].span != QN_ACROSS_FILES)
            list_cells(&work, term);
    }
    if (survey->factors.bit_words && survey->factors.pip == QN_PIP_TOTAL)
        qn_fibres_total_norms(survey, work.counts);
    list_variances(&work);
    qn_box_fill_kinds(survey, work.counts);
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        g_free(work.moments[role]);
    return work.counts;
}

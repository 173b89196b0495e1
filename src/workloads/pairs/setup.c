#include "workloads/pairs/setup.h"

#include "workloads/pairs/guess.h"

/* As in pair_data.cl. */
typedef struct {
    double exact_box[3];
    double exact_theta, exact_rp;
    double separation_scale, arc_terms[QN_ARC_TERMS];
    uint32_t n_bins, n_sides, los_index;
    float box[3];
    float limit, depth;
    float theta_threshold, rp_threshold;
    float sight_scale;
    float scale, offset, terms[QN_GUESS_MAX_DEGREE], margin, spread;
    uint32_t tally_words;
    uint32_t thresholds_at, bits_at, angles_at[2], floats_at;
    uint32_t n_nodes[2];
} Setup;

gboolean qn_count_needs_directions(const QnSurvey *survey)
{
    return survey->rule.theta_threshold > 0 || survey->factors.by_angle[0].n_nodes > 0;
}

/* Both leave room for an infinite edge after the last. */
static uint32_t first_axis_places(const QnPairsRule *rule, const QnPairsGuess *guess)
{
    const uint32_t least = guess->kind == QN_GUESS_NONE ? 16 : 32;
    return MAX(least, 1U << g_bit_storage(rule->n_bins + 1));
}

static uint32_t side_places(const QnPairsRule *rule)
{
    return rule->sight_edges ? MAX(16, 1U << g_bit_storage(qn_rule_side_bins(rule) + 1)) : 0;
}

uint32_t qn_count_edge_places(const QnSurvey *survey)
{
    return first_axis_places(&survey->rule, &survey->guess) + side_places(&survey->rule);
}

char *qn_count_survey_options(const QnSurvey *survey)
{
    const QnPairsRule *rule = &survey->rule;
    const QnPairsGuess guess = survey->guess;
    const int los = rule->los >= QN_LOS_X ? 2 : rule->los != QN_LOS_MIDPOINT;
    return g_strdup_printf(
        "-DSIGHT=%d -DON_SKY=%d -DPERIODIC=%d -DLOS=%d -DSIGNED=%d -DTHETA_CUT=%d -DRP_CUT=%d "
        "-DWEIGHTED=%d -DMEANS=%d -DDIRECTIONS=%d -DBIT_WORDS=%u -DANGULAR=%d -DGUESS=%d "
        "-DDEGREE=%d -DMAX_EDGES=%u -DMAX_SIDE_EDGES=%u",
        qn_rule_has_sight(rule) ? (int)rule->mode - QN_PAIRS_R : 0,
        rule->mode == QN_PAIRS_THETA && rule->means, qn_rule_is_periodic(rule), los,
        rule->is_signed, rule->theta_threshold > 0, rule->rp_threshold > 0, survey->weighted,
        rule->means, qn_count_needs_directions(survey), survey->factors.bit_words,
        survey->factors.by_angle[0].n_nodes > 0, guess.kind, guess.degree,
        first_axis_places(rule, &guess), side_places(rule));
}

static void describe_rule(const QnSurvey *survey, Setup *setup)
{
    const QnPairsRule *rule = &survey->rule;
    for (int axis = 0; axis < 3; axis++) {
        setup->exact_box[axis] = rule->box[axis];
        setup->box[axis] = (float)rule->box[axis];
    }
    setup->exact_theta = rule->theta_threshold;
    setup->exact_rp = rule->rp_threshold;
    setup->separation_scale = rule->separation_scale;
    memcpy(setup->arc_terms, qn_arc_terms, sizeof qn_arc_terms);
    setup->n_bins = rule->n_bins;
    setup->n_sides = qn_rule_side_bins(rule);
    setup->los_index = rule->los >= QN_LOS_X ? rule->los - QN_LOS_X : rule->los == QN_LOS_ENDPOINT;
    setup->limit = (float)rule->limit;
    setup->depth = rule->mode == QN_PAIRS_RPPI ? (float)(rule->sight_max * rule->sight_max) : 0;
    setup->theta_threshold = (float)rule->theta_threshold;
    setup->rp_threshold = (float)rule->rp_threshold;
    setup->sight_scale = (float)(setup->n_sides / rule->sight_max);

    const QnPairsGuess guess = survey->guess;
    setup->scale = guess.scale;
    setup->offset = guess.offset;
    for (int i = 0; i < guess.degree; i++)
        setup->terms[i] = guess.terms[i] * 0x1p-22F; /* See ROUNDER in pair_slots.cl. */
    setup->margin = guess.margin;
    setup->spread = guess.spread;
}

/* Returns where the table starts. */
static uint32_t append_table(GByteArray *bytes, const void *table, size_t size)
{
    const uint32_t start = bytes->len;
    g_byte_array_append(bytes, table, (guint)size);
    return start;
}

GBytes *qn_count_setup(const QnSurvey *survey)
{
    const QnPairsRule *rule = &survey->rule;
    const QnPairFactors *factors = &survey->factors;
    Setup setup;
    memset(&setup, 0, sizeof setup); /* Its padding too is sent, and summed. */
    describe_rule(survey, &setup);
    setup.tally_words = (uint32_t)(qn_tally_bytes(survey) / sizeof(uint32_t));

    GByteArray *bytes = g_byte_array_set_size(g_byte_array_new(), sizeof setup);
    setup.thresholds_at =
        append_table(bytes, rule->thresholds, sizeof(double) * qn_rule_thresholds(rule));
    const size_t runs = factors->bit_words ? qn_factors_runs(factors) : 0;
    setup.bits_at = append_table(bytes, factors->by_bits, sizeof(double) * (runs + 1) * runs);
    for (size_t kind = 0; kind < G_N_ELEMENTS(factors->by_angle); kind++) {
        const QnAngularWeights *weights = &factors->by_angle[kind];
        setup.n_nodes[kind] = weights->n_nodes;
        setup.angles_at[kind] =
            append_table(bytes, weights->table, sizeof(double) * 3 * weights->n_nodes);
    }
    g_autofree float *edges = qn_guess_edges(rule);
    setup.floats_at = append_table(bytes, edges, sizeof(float) * (rule->n_bins + 1));
    for (uint32_t k = 0; k <= setup.n_sides && rule->sight_edges; k++)
        append_table(bytes, &(float){(float)rule->sight_edges[k]}, sizeof(float));
    memcpy(bytes->data, &setup, sizeof setup);
    return g_byte_array_free_to_bytes(bytes);
}

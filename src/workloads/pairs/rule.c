#include "workloads/pairs/rule.h"

#include <math.h>

#include "astro/barycentre.h"

/* Catalogues rounded to decimals have pairs exactly on an edge, which rounding would scatter over
 * both bins. Edges are lowered by this much, in degrees or else as a fraction, to put those pairs
 * in the upper bin. */
static const double TIE = 1e-12;

static const double CLOSED = 1e30; /* A top edge that nothing reaches. */

const char *const qn_pairs_modes[] = {"theta", "r", "smu", "rppi", NULL};

gboolean qn_rule_has_sight(const QnPairsRule *rule)
{
    return rule->mode == QN_PAIRS_SMU || rule->mode == QN_PAIRS_RPPI;
}

gboolean qn_rule_is_periodic(const QnPairsRule *rule)
{
    return rule->box[0] > 0;
}

uint32_t qn_rule_slots(const QnPairsRule *rule)
{
    return rule->n_bins * rule->n_sight + 2;
}

double qn_rule_sight_edge(const QnPairsRule *rule, uint32_t index)
{
    return rule->sight_max * index / rule->n_sight;
}

static double length_threshold(double length)
{
    const double lowered = length * (1 - TIE);
    return lowered * lowered;
}

static double angle_threshold(double degrees)
{
    if (degrees <= TIE || degrees >= 180 - TIE)
        return degrees <= TIE ? 0 : CLOSED;
    double sine = 0;
    double cosine = 0;
    qn_sincos_degrees((degrees - TIE) / 2, &sine, &cosine);
    return 4 * sine * sine;
}

void qn_rule_prepare(QnPairsRule *rule)
{
    rule->thresholds = g_new(double, rule->n_bins + rule->n_sight + 2);
    for (uint32_t k = 0; k <= rule->n_bins; k++)
        rule->thresholds[k] = rule->mode == QN_PAIRS_THETA
                                  ? angle_threshold(qn_angle_to_degrees(rule->edges[k], rule->unit))
                                  : length_threshold(rule->edges[k]);
    double *sight = rule->thresholds + rule->n_bins + 1;
    for (uint32_t k = 0; k <= rule->n_sight; k++)
        sight[k] = length_threshold(qn_rule_sight_edge(rule, k));
    rule->limit = qn_rule_limit(rule, rule->n_bins);
}

double qn_rule_limit(const QnPairsRule *rule, uint32_t bins)
{
    const double *sight = rule->thresholds + rule->n_bins + 1;
    const double depth = rule->mode == QN_PAIRS_RPPI ? sight[rule->n_sight] : 0;
    return sqrt(rule->thresholds[bins] + depth) * (1 + 1e-6);
}

void qn_rule_clear(QnPairsRule *rule)
{
    g_clear_pointer(&rule->edges, g_free);
    g_clear_pointer(&rule->thresholds, g_free);
}

/* How many of the thresholds, each times `scale`, are at most `value`. */
static uint32_t rank(const double *thresholds, uint32_t count, double scale, double value)
{
    uint32_t first = 0;
    for (; count > 1; count -= count / 2)
        first += thresholds[first + count / 2 - 1] * scale <= value ? count / 2 : 0;
    return count == 1 && thresholds[first] * scale <= value ? first + 1 : first;
}

/* The line of sight l is the z axis of a box, and else points to the pair's middle. Then
 * pi^2 = (s.l)^2 / l.l, and both sides of each comparison are multiplied by the divisor. */
static uint32_t slot_with_sight(const QnPairsRule *rule, const double a[3], const double b[3],
                                const double s[3], double q)
{
    const double l[3] = {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
    const gboolean periodic = qn_rule_is_periodic(rule);
    const double projection = periodic ? s[2] : qn_dot(s, l);
    const double along = projection * projection;
    const double scale = periodic || qn_dot(l, l) == 0 ? 1 : qn_dot(l, l);
    const double *sight = rule->thresholds + rule->n_bins + 2;
    uint32_t bin = 0;
    uint32_t column = 0;
    if (rule->mode == QN_PAIRS_SMU) {
        bin = rank(rule->thresholds, rule->n_bins + 1, 1, q);
        column = q == 0 ? 0 : rank(sight, rule->n_sight - 1, q * scale, along);
    } else {
        bin = rank(rule->thresholds, rule->n_bins + 1, scale, fmax(q * scale - along, 0));
        column = rank(sight, rule->n_sight, scale, along);
    }
    if (bin > rule->n_bins || column == rule->n_sight)
        return qn_rule_slots(rule) - 1;
    return bin == 0 ? 0 : 1 + (bin - 1) * rule->n_sight + column;
}

uint32_t qn_rule_slot(const QnPairsRule *rule, const double a[3], const double b[3])
{
    double s[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
    for (int axis = 0; axis < 3 && qn_rule_is_periodic(rule); axis++)
        s[axis] = MIN(fabs(s[axis]), rule->box[axis] - fabs(s[axis]));
    const double q = qn_dot(s, s);
    if (qn_rule_has_sight(rule))
        return slot_with_sight(rule, a, b, s, q);
    if (q >= rule->thresholds[rule->n_bins])
        return rule->n_bins + 1;
    return rank(rule->thresholds, rule->n_bins, 1, q);
}

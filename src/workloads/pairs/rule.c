#include "workloads/pairs/rule.h"

#include <math.h>

#include "astro/barycentre.h"

/* Catalogues rounded to decimals have pairs exactly on an edge, which rounding would scatter over
 * both bins. Edges are lowered by this much, in degrees or else as a fraction, to put those pairs
 * in the upper bin. */
static const double TIE = 1e-12;

static const double CLOSED = 1e30; /* A top edge that nothing reaches. */

const char *const qn_pairs_modes[] = {"theta", "r", "smu", "rppi", NULL};
const char *const qn_pairs_lines_of_sight[] = {"midpoint", "firstpoint", "endpoint", "x",
                                               "y",        "z",          NULL};

const double qn_arc_terms[QN_ARC_TERMS] = {
    1,
    1.0 / 24,
    3.0 / 640,
    5.0 / 7168,
    35.0 / 294912,
    63.0 / 2883584,
    231.0 / 54525952,
    143.0 / 167772160,
};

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

static gboolean looks_from_one_point(const QnPairsRule *rule)
{
    return rule->los == QN_LOS_FIRSTPOINT || rule->los == QN_LOS_ENDPOINT;
}

gboolean qn_rule_is_ordered(const QnPairsRule *rule)
{
    return rule->is_signed || looks_from_one_point(rule);
}

gboolean qn_rule_is_mirrored(const QnPairsRule *rule)
{
    return rule->is_signed && !looks_from_one_point(rule);
}

uint32_t qn_rule_side_bins(const QnPairsRule *rule)
{
    return rule->is_signed ? rule->n_sight / 2 : rule->n_sight;
}

uint32_t qn_rule_thresholds(const QnPairsRule *rule)
{
    return rule->n_bins + qn_rule_side_bins(rule) + 2;
}

static double side_edge(const QnPairsRule *rule, uint32_t index)
{
    return rule->sight_edges ? rule->sight_edges[index]
                             : rule->sight_max * index / qn_rule_side_bins(rule);
}

double qn_rule_sight_edge(const QnPairsRule *rule, uint32_t index)
{
    const uint32_t below = rule->n_sight - qn_rule_side_bins(rule);
    return index < below ? -side_edge(rule, below - index) : side_edge(rule, index - below);
}

static double length_threshold(double length)
{
    const double lowered = length * (1 - TIE);
    return lowered * lowered;
}

double qn_chord2_of_angle(double degrees)
{
    double sine = 0;
    double cosine = 0;
    qn_sincos_degrees(degrees / 2, &sine, &cosine);
    return 4 * sine * sine;
}

static double angle_threshold(double degrees)
{
    if (degrees <= TIE || degrees >= 180 - TIE)
        return degrees <= TIE ? 0 : CLOSED;
    return qn_chord2_of_angle(degrees - TIE);
}

void qn_rule_prepare(QnPairsRule *rule)
{
    const uint32_t side_bins = qn_rule_side_bins(rule);
    if (qn_rule_is_periodic(rule) && rule->los < QN_LOS_X)
        rule->los = QN_LOS_Z;
    rule->thresholds = g_new(double, qn_rule_thresholds(rule));
    for (uint32_t k = 0; k <= rule->n_bins; k++)
        rule->thresholds[k] = rule->mode == QN_PAIRS_THETA
                                  ? angle_threshold(qn_angle_to_degrees(rule->edges[k], rule->unit))
                                  : length_threshold(rule->edges[k]);
    double *sight = rule->thresholds + rule->n_bins + 1;
    for (uint32_t k = 0; k <= side_bins; k++)
        sight[k] = length_threshold(side_edge(rule, k));
    rule->theta_threshold = angle_threshold(rule->min_theta);
    rule->rp_threshold = length_threshold(rule->min_rp);
    const double top = rule->edges[rule->n_bins];
    rule->separation_scale =
        rule->mode == QN_PAIRS_THETA ? 180 / G_PI / qn_angle_to_degrees(top, rule->unit) : 1 / top;
    rule->limit = qn_rule_limit(rule, rule->n_bins);
}

double qn_rule_limit(const QnPairsRule *rule, uint32_t bins)
{
    const double *sight = rule->thresholds + rule->n_bins + 1;
    const double depth = rule->mode == QN_PAIRS_RPPI ? sight[qn_rule_side_bins(rule)] : 0;
    return sqrt(rule->thresholds[bins] + depth) * (1 + 1e-6);
}

void qn_rule_clear(QnPairsRule *rule)
{
    g_clear_pointer(&rule->edges, g_free);
    g_clear_pointer(&rule->sight_edges, g_free);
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

void qn_direction_of(const double at[3], double direction[3])
{
    const double length = sqrt(qn_dot(at, at));
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = length > 0 ? at[axis] / length : 0;
}

double qn_chord2_between(const double a[3], const double b[3])
{
    double from[3];
    double to[3];
    qn_direction_of(a, from);
    qn_direction_of(b, to);
    const double s[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
    return qn_dot(s, s);
}

/* Sets s to the vector from `a` to the nearest image of `b`, and returns its square. */
static inline double vector_between(const QnPairsRule *rule, const double a[3], const double b[3],
                                    double s[3])
{
    for (int axis = 0; axis < 3; axis++) {
        s[axis] = b[axis] - a[axis];
        if (qn_rule_is_periodic(rule) && rule->box[axis] - fabs(s[axis]) < fabs(s[axis]))
            s[axis] -= copysign(rule->box[axis], s[axis]);
    }
    return qn_dot(s, s);
}

/* With the line of sight l, pi^2 is (s.l)^2 / l.l. Both sides of each comparison are multiplied by
 * the divisor. */
typedef struct {
    double projection;           /* s.l */
    double scale;                /* l.l, or 1 if that is 0. */
    double whole, along, across; /* s^2, pi^2 and rp^2, each times `scale`. */
} Sight;

static inline Sight sight_of(const QnPairsRule *rule, const double a[3], const double b[3],
                             const double s[3], double q)
{
    double l[3];
    for (int axis = 0; axis < 3; axis++)
        l[axis] = rule->los == QN_LOS_MIDPOINT     ? a[axis] + b[axis]
                  : rule->los == QN_LOS_FIRSTPOINT ? a[axis]
                  : rule->los == QN_LOS_ENDPOINT   ? b[axis]
                                                   : (int)rule->los == QN_LOS_X + axis;
    Sight sight = {.projection = qn_dot(s, l), .scale = qn_dot(l, l) == 0 ? 1 : qn_dot(l, l)};
    sight.whole = q * sight.scale;
    sight.along = sight.projection * sight.projection;
    sight.across = sight.whole > sight.along ? sight.whole - sight.along : 0;
    return sight;
}

static uint32_t slot_with_sight(const QnPairsRule *rule, const Sight *sight, double q)
{
    const uint32_t side_bins = qn_rule_side_bins(rule);
    const double *sides = rule->thresholds + rule->n_bins + 1;
    uint32_t bin = 0;
    uint32_t side_rank = 0;
    if (rule->mode == QN_PAIRS_SMU) {
        bin = rank(rule->thresholds, rule->n_bins + 1, 1, q);
        side_rank = q == 0 ? 1 : rank(sides, side_bins, sight->whole, sight->along);
    } else {
        bin = rank(rule->thresholds, rule->n_bins + 1, sight->scale, sight->across);
        side_rank = rank(sides, side_bins + 1, sight->scale, sight->along);
    }
    if (bin > rule->n_bins || side_rank == 0 || side_rank > side_bins ||
        sight->across < rule->rp_threshold * sight->scale)
        return qn_rule_slots(rule) - 1;
    const uint32_t below = rule->n_sight - side_bins;
    const uint32_t column =
        rule->is_signed && sight->projection < 0 ? below - side_rank : below + side_rank - 1;
    return bin == 0 ? 0 : 1 + (bin - 1) * rule->n_sight + column;
}

uint32_t qn_rule_slot(const QnPairsRule *rule, const double a[3], const double b[3])
{
    double s[3];
    const double q = vector_between(rule, a, b, s);
    if (q > rule->limit * rule->limit ||
        (rule->theta_threshold > 0 && qn_chord2_between(a, b) < rule->theta_threshold))
        return qn_rule_slots(rule) - 1;
    if (!qn_rule_has_sight(rule))
        return rank(rule->thresholds, rule->n_bins + 1, 1, q);
    const Sight sight = sight_of(rule, a, b, s, q);
    return slot_with_sight(rule, &sight, q);
}

uint32_t qn_rule_mirror_slot(const QnPairsRule *rule, uint32_t slot)
{
    if (slot == 0 || slot == qn_rule_slots(rule) - 1)
        return slot;
    return slot + rule->n_sight - 1 - 2 * ((slot - 1) % rule->n_sight);
}

uint32_t qn_rule_slot_in_order(const QnPairsRule *rule, const double a[3], const double b[3],
                               uint32_t order)
{
    const uint32_t slot = qn_rule_slot(rule, order ? b : a, order ? a : b);
    const uint32_t image = qn_rule_is_mirrored(rule) ? qn_rule_mirror_slot(rule, slot) : slot;
    return order ? MIN(slot, image) : MAX(slot, image);
}

/* The angle, in radians, of a chord whose square is q. The angle is halved until it is so small
 * that the series ends within the last place. */
static double arc_of(double q)
{
    double factor = 1;
    for (; q > 0x1p-4; factor *= 2)
        q = 2 - sqrt(q < 4 ? 4 - q : 0);
    double sum = 0;
    for (int k = QN_ARC_TERMS - 1; k >= 0; k--)
        sum = sum * q + qn_arc_terms[k];
    return sqrt(q) * sum * factor;
}

double qn_rule_separation(const QnPairsRule *rule, const double a[3], const double b[3])
{
    double s[3];
    const double q = vector_between(rule, a, b, s);
    if (rule->mode != QN_PAIRS_RPPI)
        return (rule->mode == QN_PAIRS_THETA ? arc_of(q) : sqrt(q)) * rule->separation_scale;
    const Sight sight = sight_of(rule, a, b, s, q);
    return sqrt(sight.across / sight.scale) * rule->separation_scale;
}

/* rule.h: which slot of the histogram a pair belongs in, and its separation. This plain C is the
 * definition; every kernel must agree with it on every pair. It uses only the operations that
 * IEEE 754 rounds correctly, so it gives the same answer on any machine. */
#pragma once

#include <stdint.h>

#include "astro/angles.h"

typedef enum {
    QN_PAIRS_THETA,
    QN_PAIRS_R,
    QN_PAIRS_SMU,
    QN_PAIRS_RPPI,
} QnPairsMode;

extern const char *const qn_pairs_modes[]; /* The modes' names, and then NULL. */

/* The line of sight of a pair. */
typedef enum {
    QN_LOS_MIDPOINT,
    QN_LOS_FIRSTPOINT,
    QN_LOS_ENDPOINT,
    QN_LOS_X,
    QN_LOS_Y,
    QN_LOS_Z,
} QnPairsLos;

extern const char *const qn_pairs_lines_of_sight[]; /* The names, and then NULL. */

/* Slot 0 is for pairs below the first edge, and the last for all others that are in no bin or are
 * cut. Between them lie n_bins runs of n_sight. */
typedef struct {
    QnPairsMode mode;
    uint32_t n_bins;
    double *edges;    /* n_bins + 1, as the user gave them. */
    QnAngleUnit unit; /* The unit of the edges, for theta. */
    uint32_t n_sight; /* All the bins of mu or pi, of both signs; 1 for the other modes. */
    double sight_max; /* The top edge of mu or pi. */
    /* The qn_rule_side_bins + 1 edges of |pi|, or NULL for equal bins from 0. */
    double *sight_edges;
    gboolean is_signed; /* The first half of the n_sight bins mirrors the second half, below 0. */
    QnPairsLos los;     /* In a box, it is an axis. */
    double box[3];      /* The periods, or zeros. */
    double min_theta;   /* Pairs at a smaller angle, in degrees, are cut. */
    double min_rp;      /* Pairs at a smaller rp are cut. */
    gboolean means;     /* The separations are summed too. */

    /* Set by qn_rule_prepare. */
    double *thresholds; /* Squared: the n_bins + 1 edges, then the edges of |mu| or |pi|. */
    double theta_threshold, rp_threshold; /* The squares of the least chord and of the least rp. */
    double separation_scale;              /* One over the top edge, as a length or in radians. */
    double limit;                         /* Points further apart belong in the last slot. */
} QnPairsRule;

void qn_rule_prepare(QnPairsRule *rule);
void qn_rule_clear(QnPairsRule *rule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPairsRule, qn_rule_clear)

gboolean qn_rule_has_sight(const QnPairsRule *rule);
gboolean qn_rule_is_periodic(const QnPairsRule *rule);

/* Whether a pair's slot depends on which of its points is the first. If so, a pair within one
 * catalogue counts in both orders, and RD differs from DR. */
gboolean qn_rule_is_ordered(const QnPairsRule *rule);

/* Whether the other order of a pair only changes the sign of its mu or pi. */
gboolean qn_rule_is_mirrored(const QnPairsRule *rule);

/* Points that are further apart lie beyond the first `bins` bins. */
double qn_rule_limit(const QnPairsRule *rule, uint32_t bins);
uint32_t qn_rule_slots(const QnPairsRule *rule);
uint32_t qn_rule_side_bins(const QnPairsRule *rule); /* The bins of |mu| or |pi|. */
uint32_t qn_rule_thresholds(const QnPairsRule *rule);

/* `index` is from 0 to n_sight. The edge has its sign. */
double qn_rule_sight_edge(const QnPairsRule *rule, uint32_t index);

/* The slot with the other sign of mu or pi. The rule must be signed. */
uint32_t qn_rule_mirror_slot(const QnPairsRule *rule, uint32_t slot);

/* The slot of the pair from `a` to `b`. */
uint32_t qn_rule_slot(const QnPairsRule *rule, const double a[3], const double b[3]);

/* The slot of a pair within one catalogue, in its `order` 0 or 1 of an ordered rule. A mirrored
 * rule counts the pair once on each side of 0, even if its pi is 0, and the order 0 is the upper
 * side. */
uint32_t qn_rule_slot_in_order(const QnPairsRule *rule, const double a[3], const double b[3],
                               uint32_t order);

/* The theta, r, s or rp of the pair from `a` to `b`, as a share of the top edge. */
double qn_rule_separation(const QnPairsRule *rule, const double a[3], const double b[3]);

/* The unit vector toward a point, or zeros at the origin. */
void qn_direction_of(const double at[3], double direction[3]);

/* The squared distance between the directions of two points, which is 2 - 2 cos theta. */
double qn_chord2_between(const double a[3], const double b[3]);
double qn_chord2_of_angle(double degrees);

enum {
    QN_ARC_TERMS = 8,
};

/* A short arc is its chord c times the sum of qn_arc_terms[k] * c^(2k). */
extern const double qn_arc_terms[QN_ARC_TERMS];

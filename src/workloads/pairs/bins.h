/* bins.h: the rule that the options of `quern pairs` ask for. */
#pragma once

#include "task/workload.h"
#include "workloads/pairs/rule.h"

enum {
    QN_MAX_BINS = 4000,           /* On the first axis: the edges are held in local memory. */
    QN_MAX_JACKKNIFE_BINS = 1000, /* The covariance has the square of this count. */
    QN_MAX_SIGHT_BINS = 1000,
};

#define QN_LARGEST_EDGE 1e12

/* `bins` is lin:LO:HI:N, log:LO:HI:N, a list of edges with commas, or a file. The other options
 * come from `args`. Prepares the rule. Clear the rule also after a failure. */
gboolean qn_rule_parse(const char *bins, const QnArgs *args, QnPairsRule *rule, GError **error);

/* Appends the edges that `text` gives, as doubles. It has one of the forms of `bins` above, and
 * `what` names its option. */
gboolean qn_edges_parse(const char *what, const char *text, GArray *edges, GError **error);

/* L or LX,LY,LZ. */
gboolean qn_box_parse(const char *text, double box[3], GError **error);

/* `what` names the option. */
gboolean qn_unit_parse(const char *what, const char *text, QnAngleUnit *unit, GError **error);

/* All of the rule that counts depend on. */
json_t *qn_rule_to_json(const QnPairsRule *rule);

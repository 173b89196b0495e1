#include "workloads/pairs/factors.h"

#include <math.h>

#include "base/error.h"
#include "table/input.h"
#include "workloads/pairs/rule.h"

enum {
    MAX_NODES = 4000,
    MAX_BIT_WORDS = 16, /* The binomial coefficients of 1024 bits still fit in a double. */
    SPARE_BITS = 62 - QN_WEIGHT_BITS, /* A product of weights has room for a factor of 2^6. */
};

static const double LEAST_NODE = 1e-9; /* In degrees. */
static const double MAX_ANGULAR_WEIGHT = 1000;

const char *const qn_pip_rules[] = {"counter", "total", NULL};

void qn_factors_clear(QnPairFactors *factors)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(factors->by_angle); kind++)
        g_clear_pointer(&factors->by_angle[kind].table, g_free);
    g_clear_pointer(&factors->by_bits, g_free);
    g_clear_pointer(&factors->expected, g_free);
}

/* Angular weights */

static const char *const NODE_COLUMNS[] = {"theta_dd", "a_dd", "theta_dr", "a_dr"};

static gboolean check_node(QnAngularNode node, size_t kind, GError **error)
{
    if (!(node.theta == 0 || (node.theta >= LEAST_NODE && node.theta <= 180)))
        return qn_fail(error, QN_ERROR_INPUT, "%s is %g; give 0, or %g to 180 degrees",
                       NODE_COLUMNS[2 * kind], node.theta, LEAST_NODE);
    return (node.weight >= 0 && node.weight <= MAX_ANGULAR_WEIGHT) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s is %g at %g degrees, and not from 0 to %g; use wider bins there",
                   NODE_COLUMNS[2 * kind + 1], node.weight, node.theta, MAX_ANGULAR_WEIGHT);
}

static gboolean join_nodes(const QnAngularNode (*rows)[2], size_t count, size_t kind,
                           QnAngularWeights *weights, GError **error)
{
    weights->n_nodes = (uint32_t)count;
    double *chords = weights->table = g_new0(double, 3 * count);
    double *values = chords + count;
    double *slopes = values + count;
    for (size_t k = 0; k < count; k++) {
        const QnAngularNode node = rows[k][kind];
        if (!check_node(node, kind, error))
            return FALSE;
        chords[k] = qn_chord2_of_angle(node.theta);
        values[k] = node.weight < 0x1p-100 ? 0 : node.weight; /* No product may be subnormal. */
        if (k > 0 && chords[k] <= chords[k - 1])
            return qn_fail(error, QN_ERROR_INPUT, "%s must rise, and %g follows %g",
                           NODE_COLUMNS[2 * kind], node.theta, rows[k - 1][kind].theta);
        if (k > 0)
            slopes[k - 1] = (values[k] - values[k - 1]) / (chords[k] - chords[k - 1]);
    }
    return TRUE;
}

gboolean qn_factors_set_angular(QnPairFactors *factors, const QnAngularNode (*rows)[2],
                                size_t count, GError **error)
{
    if (count < 2)
        return qn_fail(error, QN_ERROR_INPUT, "weights are needed at two angles or more");
    return join_nodes(rows, count, 0, &factors->by_angle[0], error) &&
           join_nodes(rows, count, 1, &factors->by_angle[1], error);
}

static gboolean take_nodes(const void *user, const double *values, void *record, GError **error)
{
    (void)user, (void)error;
    memcpy(record, values, sizeof(QnAngularNode[2]));
    return TRUE;
}

gboolean qn_factors_read_angular(GHashTable *inputs, const char *path, QnPairFactors *factors,
                                 GError **error)
{
    g_autoptr(QnTable) table = qn_input_open_table(inputs, path, NULL, error);
    QnRowReader reader = {.n_columns = G_N_ELEMENTS(NODE_COLUMNS),
                          .record_bytes = sizeof(QnAngularNode[2]),
                          .most_rows = MAX_NODES,
                          .convert = take_nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(NODE_COLUMNS); i++) {
        if (!table || !qn_table_find(table, NODE_COLUMNS[i], &reader.columns[i], error))
            return FALSE;
    }
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, &(QnRuntime){0}, &reader, &records, error);
    g_autofree void *rows = records.data;
    if (ok && !qn_factors_set_angular(factors, rows, records.count, error)) {
        g_prefix_error(error, "%s: ", path);
        return FALSE;
    }
    return ok;
}

static double angular_weight(const QnAngularWeights *weights, double chord2)
{
    const uint32_t count = weights->n_nodes;
    const double *node = weights->table;
    if (chord2 < node[0] || chord2 >= node[count - 1])
        return 1;
    for (uint32_t left = count - 1; left > 1; left -= left / 2)
        node += node[left / 2] <= chord2 ? left / 2 : 0;
    return node[count] + node[2 * count] * (chord2 - node[0]);
}

/* Bits */

uint32_t qn_factors_runs(const QnPairFactors *factors)
{
    return 64 * factors->bit_words + 1;
}

static uint32_t bits_shared(const uint64_t *a, const uint64_t *b, uint32_t words)
{
    uint32_t count = 0;
    for (uint32_t word = 0; word < words; word++)
        count += (uint32_t)__builtin_popcountll(a[word] & b[word]);
    return count;
}

uint32_t qn_bits_set(const QnCatalogue *catalogue, const QnPoint *point)
{
    const uint64_t *bits = qn_point_bits(catalogue, point);
    return bits_shared(bits, bits, catalogue->bit_words);
}

/* Pascal's triangle, in rows of `runs`. */
static double *binomials(uint32_t runs)
{
    double *choose = g_new0(double, (size_t)runs *runs);
    for (uint32_t n = 0; n < runs; n++) {
        choose[n * runs] = 1;
        for (uint32_t k = 1; k <= n; k++)
            choose[n * runs + k] = choose[(n - 1) * runs + k - 1] + choose[(n - 1) * runs + k];
    }
    return choose;
}

/* The number of bits that two independent points share is hypergeometric. `a` is at most `b`. */
static double mean_inverse_probability(const double *choose, uint32_t runs, uint32_t a, uint32_t b)
{
    const uint32_t bits = runs - 1;
    double sum = 0;
    for (uint32_t k = a + b > bits ? a + b - bits : 0; k <= a; k++)
        sum += choose[a * runs + k] * choose[(bits - a) * runs + b - k] / choose[bits * runs + b] *
               runs / (1 + k);
    return sum;
}

/* The points' weights hold their own inverse probabilities, which the rule `total` takes out again.
 * Returns the largest factor that a pair can have. */
static double tabulate_bits(QnPairFactors *factors)
{
    const uint32_t runs = qn_factors_runs(factors);
    g_autofree double *choose = binomials(runs);
    double *by_shared = factors->by_bits = g_new(double, (size_t)(runs + 1) * runs);
    double *by_counts = by_shared + runs;
    factors->expected = g_new(double, (size_t)runs *runs);
    for (uint32_t shared = 0; shared < runs; shared++)
        by_shared[shared] = (double)runs / (1 + shared);
    double largest = 1;
    for (uint32_t b = 0; b < runs; b++) {
        for (uint32_t a = 0; a <= b; a++) {
            const double mean = mean_inverse_probability(choose, runs, a, b);
            const double divisor =
                factors->pip == QN_PIP_TOTAL ? by_shared[a] * by_shared[b] : mean;
            by_counts[a * runs + b] = by_counts[b * runs + a] = 1 / divisor;
            factors->expected[a * runs + b] = factors->expected[b * runs + a] = mean / divisor;
            largest = MAX(largest, by_shared[a + b < runs ? 0 : a + b - runs + 1] / divisor);
        }
    }
    return largest;
}

double qn_factors_expected(const QnPairFactors *factors, uint32_t first, uint32_t second)
{
    return factors->expected[first * qn_factors_runs(factors) + second];
}

static void weigh_points(QnCatalogue *catalogue)
{
    const double runs = 64 * catalogue->bit_words + 1;
    for (size_t i = 0; i < catalogue->count && catalogue->bit_words; i++)
        catalogue->points[i].weight *= runs / (1 + qn_bits_set(catalogue, &catalogue->points[i]));
    catalogue->weighted |= catalogue->bit_words > 0;
}

gboolean qn_factors_prepare(QnPairFactors *factors, QnCatalogue *first, QnCatalogue *second,
                            GError **error)
{
    if (MAX(first->bit_words, second->bit_words) > MAX_BIT_WORDS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--bits: %u bits a point are more than %d; name fewer columns",
                       64 * MAX(first->bit_words, second->bit_words), 64 * MAX_BIT_WORDS);
    if (first->bit_words && second->bit_words && first->bit_words != second->bit_words)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the two data have %u and %u bits a point; their bits must be of the same "
                       "runs of the fibre assignment",
                       64 * first->bit_words, 64 * second->bit_words);
    factors->bit_words = MIN(first->bit_words, second->bit_words);
    double by_angle = 1;
    for (size_t kind = 0; kind < G_N_ELEMENTS(factors->by_angle); kind++) {
        const QnAngularWeights *weights = &factors->by_angle[kind];
        for (uint32_t k = 0; k < weights->n_nodes; k++)
            by_angle = MAX(by_angle, weights->table[weights->n_nodes + k]);
    }
    int exponent = 0;
    frexp(by_angle * (factors->bit_words ? tabulate_bits(factors) : 1), &exponent);
    first->headroom_bits = second->headroom_bits = MAX(exponent - SPARE_BITS, 0);
    first->weighted |= factors->by_angle[0].n_nodes > 0;
    second->weighted |= factors->by_angle[0].n_nodes > 0;
    weigh_points(first);
    if (second != first)
        weigh_points(second);
    return TRUE;
}

double qn_factors_of(const QnPairFactors *factors, uint32_t kinds, const QnCatalogue *first,
                     const QnPoint *a, const QnCatalogue *second, const QnPoint *b)
{
    double factor = 1;
    if (kinds & QN_BY_BITS) {
        const uint32_t shared =
            bits_shared(qn_point_bits(first, a), qn_point_bits(second, b), factors->bit_words);
        const uint32_t row = 1 + qn_bits_set(first, a);
        factor = factors->by_bits[shared] *
                 factors->by_bits[row * qn_factors_runs(factors) + qn_bits_set(second, b)];
    }
    if (kinds & (QN_BY_ANGLE_DD | QN_BY_ANGLE_DR))
        factor *= angular_weight(&factors->by_angle[kinds & QN_BY_ANGLE_DR ? 1 : 0],
                                 qn_chord2_between(a->at, b->at));
    return factor;
}

json_t *qn_factors_to_json(const QnPairFactors *factors)
{
    const uint32_t n_nodes = factors->by_angle[0].n_nodes;
    json_t *json = factors->bit_words || n_nodes ? json_object() : NULL;
    if (factors->bit_words)
        json_object_update_new(json, qn_json_pack("{si ss}", "bits", 64 * factors->bit_words, "pip",
                                                  qn_pip_rules[factors->pip]));
    if (n_nodes == 0)
        return json;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t kind = 0; kind < G_N_ELEMENTS(factors->by_angle); kind++)
        g_checksum_update(hash, (const guchar *)factors->by_angle[kind].table,
                          (gssize)sizeof(double) * 2 * n_nodes);
    json_object_update_new(json, qn_json_pack("{si ss}", "angular_nodes", n_nodes, "angular_hash",
                                              g_checksum_get_string(hash)));
    return json;
}

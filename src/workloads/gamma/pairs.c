#include "workloads/gamma/pairs.h"

#include <math.h>

static double raised(double weight, int power)
{
    double product = weight;
    while (--power > 0)
        product *= weight;
    return product;
}

double *qn_running_weights(const QnPhotons *photons, int power)
{
    double *before = g_new0(double, photons->count + 1);
    for (size_t i = 0; i < photons->count; i++)
        before[i + 1] = before[i] + raised(photons->list[i].weight, power);
    return before;
}

/* The sum over the photons' pairs of their weights' product, to a power. */
static double weight_sum(const QnPhotonPairs *pairs, int power)
{
    g_autofree double *before = qn_running_weights(pairs->photons, power);
    double sum = 0;
    for (size_t i = 0; i < pairs->photons->count; i++)
        sum += raised(pairs->photons->list[i].weight, power) *
               (before[pairs->partners[i].end] - before[pairs->partners[i].first]);
    return sum;
}

static size_t segment_of(const QnPhotonPairs *pairs, size_t point)
{
    const QnPhoton *at = qn_pairs_point(pairs, point);
    return point < pairs->photons->count
               ? qn_segment_of(pairs->photons, pairs->segments, at->time_s)
               : at->row;
}

static void pair_photons(QnPhotonPairs *pairs, double window_s)
{
    const QnPhoton *list = pairs->photons->list;
    const size_t count = pairs->photons->count;
    QnPartners partners = {0};
    for (size_t i = 0; i < count; i++) {
        while (partners.first < count && list[partners.first].time_s <= list[i].time_s)
            partners.first++;
        partners.end = MAX(partners.end, partners.first);
        const size_t segment = pairs->in_segments ? segment_of(pairs, i) : 0;
        while (partners.end < count &&
               (pairs->in_segments
                    ? segment_of(pairs, partners.end) == segment
                    : pairs->times_s[partners.end] - pairs->times_s[i] <= window_s / 2))
            partners.end++;
        pairs->partners[i] = partners;
        pairs->count += partners.end - partners.first;
    }
}

/* Gives the points from `first` to `end` the edges of their segments. */
static void pair_with_edges(QnPhotonPairs *pairs, size_t first, size_t end)
{
    const size_t points = qn_pairs_points(pairs);
    QnPartners edges = {(uint32_t)pairs->photons->count, (uint32_t)pairs->photons->count};
    for (size_t i = first; i < end; i++) {
        const size_t segment = segment_of(pairs, i);
        while (edges.first < points && segment_of(pairs, edges.first) < segment)
            edges.first++;
        edges.end = MAX(edges.end, edges.first);
        while (edges.end < points && segment_of(pairs, edges.end) == segment)
            edges.end++;
        pairs->edge_partners[i] = edges;
        pairs->edge_count += edges.end - edges.first;
    }
}

static double greatest_leak(const QnPhotonPairs *pairs)
{
    double sum = 0;
    for (size_t i = pairs->photons->count; i < qn_pairs_points(pairs);) {
        double rates = 0;
        for (const size_t end = pairs->edge_partners[i].end; i < end; i++)
            rates += fabs(qn_pairs_point(pairs, i)->weight);
        sum += rates * rates;
    }
    return pairs->scale * sum / (8 * G_PI * G_PI);
}

QnPhotonPairs *qn_photon_pairs_new(const QnExposure *exposure, const QnModel *model,
                                   double window_s, gboolean in_segments)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    const QnPhotons *photons = exposure->photons;
    const size_t count = photons->count;
    QnPhotonPairs *pairs = g_new0(QnPhotonPairs, 1);
    pairs->photons = photons;
    pairs->in_segments = in_segments;
    pairs->segments = (size_t)fmax(ceil(2 * qn_photons_span_s(photons) / window_s), 1);
    if (in_segments)
        pairs->edges = qn_exposure_edges(exposure, pairs->segments);
    const size_t points = qn_pairs_points(pairs);
    pairs->times_s = g_new0(double, points);
    for (size_t i = 0; i < points; i++)
        pairs->times_s[i] = qn_pairs_point(pairs, i)->time_s +
                            (i < count ? qn_model_delay(model, &frame, photons, i)
                                       : qn_model_delay(model, &frame, &pairs->edges, i - count));
    pairs->partners = g_new(QnPartners, count);
    pair_photons(pairs, window_s);
    const double squares = weight_sum(pairs, 2);
    pairs->scale = squares > 0 ? sqrt(2 / squares) : 0;
    pairs->greatest = pairs->scale * weight_sum(pairs, 1);
    if (points > count) {
        pairs->edge_partners = g_new0(QnPartners, points);
        pair_with_edges(pairs, 0, count);
        pair_with_edges(pairs, count, points);
        pairs->leak = greatest_leak(pairs);
    }
    return pairs;
}

void qn_photon_pairs_free(QnPhotonPairs *pairs)
{
    if (!pairs)
        return;
    g_free(pairs->edges.list);
    g_free(pairs->times_s);
    g_free(pairs->partners);
    g_free(pairs->edge_partners);
    g_free(pairs);
}

QnPairsOfKind qn_pairs_of_kind(const QnPhotonPairs *pairs, int kind)
{
    const size_t count = pairs->photons->count;
    if (kind == 0)
        return (QnPairsOfKind){0, count, pairs->partners};
    if (!pairs->edge_partners)
        return (QnPairsOfKind){0};
    return kind == 1 ? (QnPairsOfKind){0, count, pairs->edge_partners}
                     : (QnPairsOfKind){count, qn_pairs_points(pairs), pairs->edge_partners};
}

double qn_pairs_middle_s(const QnPhotonPairs *pairs)
{
    return (pairs->times_s[0] + pairs->times_s[pairs->photons->count - 1]) / 2;
}

static void set_values(const QnModel *model, const QnPhotons *points, double complex *values)
{
    qn_photon_phasors(model, points, values);
    for (size_t i = 0; i < points->count; i++)
        values[i] *= points->list[i].weight;
}

/* Each point's weight times its phasor. */
static double complex *values_of(const QnPhotonPairs *pairs, const QnModel *model)
{
    double complex *values = g_new(double complex, qn_pairs_points(pairs));
    double complex *edges = values + pairs->photons->count;
    set_values(model, pairs->photons, values);
    if (pairs->edges.count > 0)
        set_values(model, &pairs->edges, edges);
    const double freq = fmax(model->of[QN_FREQ] + model->of[QN_F1DOT] * qn_pairs_middle_s(pairs),
                             QN_GAMMA_LOWEST_HZ / 2);
    for (size_t i = 0; i < pairs->edges.count; i++)
        edges[i] *= I / (2 * G_PI * freq);
    return values;
}

/* The derivative of the real part of value * conj(other) by the value's phase. */
static double pull_of(double complex value, double complex other)
{
    return 2 * G_PI * (creal(value) * cimag(other) - cimag(value) * creal(other));
}

/* A point's partners are summed from running sums. The points whose partner it is are the running
 * sum of `steps`. */
double qn_semicoherent(const QnPhotonPairs *pairs, const QnModel *model, double *pulls)
{
    const size_t points = qn_pairs_points(pairs);
    g_autofree double complex *values = values_of(pairs, model);
    g_autofree double complex *before = g_new(double complex, points + 1);
    g_autofree double complex *steps = pulls ? g_new0(double complex, points + 1) : NULL;
    before[0] = 0;
    for (size_t i = 0; i < points; i++)
        before[i + 1] = before[i] + values[i];
    if (pulls)
        memset(pulls, 0, points * sizeof *pulls);
    double sum = 0;
    for (int kind = 0; kind < QN_PHOTON_PAIR_KINDS; kind++) {
        const QnPairsOfKind some = qn_pairs_of_kind(pairs, kind);
        const double scale = kind == 2 ? pairs->scale / 2 : pairs->scale;
        for (size_t i = some.first; i < some.end; i++) {
            const QnPartners partners = some.partners[i];
            const double complex value = scale * values[i];
            const double complex others = before[partners.end] - before[partners.first];
            sum += creal(value) * creal(others) + cimag(value) * cimag(others);
            if (pulls) {
                pulls[i] += pull_of(value, others);
                steps[partners.first] += value;
                steps[partners.end] -= value;
            }
        }
    }
    double complex others = 0;
    for (size_t i = 0; pulls && i < points; i++) {
        others += steps[i];
        pulls[i] += pull_of(values[i], others);
    }
    return sum;
}

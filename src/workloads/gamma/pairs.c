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
    double *before = g_new(double, photons->count + 1);
    double sum = before[0] = 0;
    for (size_t i = 0; i < photons->count; i++)
        before[i + 1] = sum += raised(qn_photon_weight(photons, i), power);
    return before;
}

/* The sum over the photons' pairs of their weights' product, to a power. */
static double weight_sum(const QnPhotonPairs *pairs, int power)
{
    g_autofree double *before = qn_running_weights(pairs->photons, power);
    double sum = 0;
    for (size_t i = 0; i < pairs->photons->count; i++)
        sum += raised(qn_photon_weight(pairs->photons, i), power) *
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

/* The first photon beyond the segment of photon number `own`. */
static uint32_t end_of_segment(const QnPhotonPairs *pairs, size_t own)
{
    const size_t segment = segment_of(pairs, own);
    size_t end = pairs->photons->count;
    while (own + 1 < end) {
        const size_t middle = (own + end) / 2;
        *(segment_of(pairs, middle) == segment ? &own : &end) = middle;
    }
    return (uint32_t)end;
}

static void pair_photons(QnPhotonPairs *pairs, double window_s)
{
    const QnPhoton *list = pairs->photons->list;
    const double *times_s = pairs->times_s;
    const size_t count = pairs->photons->count;
    QnPartners partners = {0};
    for (size_t i = 0; i < count; i++) {
        while (partners.first < count && list[partners.first].time_s <= list[i].time_s)
            partners.first++;
        if (pairs->in_segments && i == partners.end)
            partners.end = end_of_segment(pairs, i);
        partners.end = MAX(partners.end, partners.first);
        while (!pairs->in_segments && partners.end < count &&
               times_s[partners.end] - times_s[i] <= window_s / 2)
            partners.end++;
        pairs->partners[i] = partners;
        pairs->count += partners.end - partners.first;
    }
}

/* Gives the points from `first` to `end` the edges of their segments. */
static void pair_with_edges(QnPhotonPairs *pairs, size_t first, size_t end)
{
    const size_t count = pairs->photons->count;
    const size_t points = qn_pairs_points(pairs);
    QnPartners edges = {(uint32_t)count, (uint32_t)count};
    for (size_t i = first; i < end;) {
        const size_t segment = segment_of(pairs, i);
        while (edges.first < points && segment_of(pairs, edges.first) < segment)
            edges.first++;
        edges.end = MAX(edges.end, edges.first);
        while (edges.end < points && segment_of(pairs, edges.end) == segment)
            edges.end++;
        const size_t next = i < count ? pairs->partners[i].end : edges.end;
        pairs->edge_count += (next - i) * (edges.end - edges.first);
        for (; i < next; i++)
            pairs->edge_partners[i] = edges;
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
        pairs->times_s[i] = i < count ? qn_model_passage_s(model, &frame, photons, i)
                                      : qn_model_passage_s(model, &frame, &pairs->edges, i - count);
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

/* Sets before[i + 1] to before[i] plus the weight of point i times its phasor. An edge's weight is
 * also multiplied by i / (2 pi `edge_hz`); for photons, `edge_hz` is 0. */
static void sum_up(const QnModel *model, const QnPhotons *points, double edge_hz,
                   double complex *before)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    double complex sum = before[0];
    for (size_t first = 0; first < points->count; first += QN_BLOCK) {
        QnPhotonBlock block;
        qn_photon_block(model, &frame, points, first / QN_BLOCK, &block);
        for (size_t i = 0; i < MIN(points->count - first, QN_BLOCK); i++) {
            const double real = block.weights[i] * block.phasors.real[i];
            const double imag = block.weights[i] * block.phasors.imag[i];
            sum += edge_hz == 0 ? qn_complex(real, imag)
                                : qn_complex(-imag, real) / (2 * G_PI * edge_hz);
            before[first + i + 1] = sum;
        }
    }
}

/* The running sums of the points' values, from 0 before the first. */
static double complex *running_values(const QnPhotonPairs *pairs, const QnModel *model)
{
    double complex *before = g_new(double complex, qn_pairs_points(pairs) + 1);
    before[0] = 0;
    sum_up(model, pairs->photons, 0, before);
    const double freq = model->of[QN_FREQ] + model->of[QN_F1DOT] * qn_pairs_middle_s(pairs);
    sum_up(model, &pairs->edges, fmax(freq, QN_GAMMA_LOWEST_HZ / 2),
           before + pairs->photons->count);
    return before;
}

static double complex sum_of(const double complex *before, size_t first, size_t end)
{
    return before[end] - before[first];
}

/* The derivative of the real part of value * conj(other) by the value's phase in radians. */
static double pull_of(double complex value, double complex other)
{
    return creal(value) * cimag(other) - cimag(value) * creal(other);
}

/* Adds each point's pull from the points whose partner it is. Both ends of the partners rise from
 * one point to the next, so those points are a range too. */
static void pull_partners(QnPairsOfKind some, const double complex *before, double factor,
                          double *pulls)
{
    const size_t lowest = some.partners[some.first].first;
    const size_t highest = some.partners[some.end - 1].end;
    g_autofree QnPartners *marks = g_new0(QnPartners, highest - lowest + 1);
    for (size_t i = some.first; i < some.end; i++) {
        marks[some.partners[i].first - lowest].end = (uint32_t)i + 1;
        marks[some.partners[i].end - lowest].first = (uint32_t)i + 1;
    }
    QnPartners range = {(uint32_t)some.first, (uint32_t)some.first};
    for (size_t i = lowest; i < highest; i++) {
        range.first = MAX(range.first, marks[i - lowest].first);
        range.end = MAX(range.end, marks[i - lowest].end);
        pulls[i] +=
            factor * pull_of(sum_of(before, i, i + 1), sum_of(before, range.first, range.end));
    }
}

double qn_semicoherent(const QnPhotonPairs *pairs, const QnModel *model, double *pulls)
{
    g_autofree double complex *before = running_values(pairs, model);
    if (pulls)
        memset(pulls, 0, qn_pairs_points(pairs) * sizeof *pulls);
    double s = 0;
    for (int kind = 0; kind < QN_PHOTON_PAIR_KINDS; kind++) {
        const QnPairsOfKind some = qn_pairs_of_kind(pairs, kind);
        const double scale = kind == 2 ? pairs->scale / 2 : pairs->scale;
        double sum = 0;
        for (size_t i = some.first; i < some.end; i++) {
            const double complex value = sum_of(before, i, i + 1);
            const double complex others =
                sum_of(before, some.partners[i].first, some.partners[i].end);
            sum += creal(value) * creal(others) + cimag(value) * cimag(others);
            if (pulls)
                pulls[i] += 2 * G_PI * scale * pull_of(value, others);
        }
        s += scale * sum;
        if (pulls && some.first < some.end)
            pull_partners(some, before, 2 * G_PI * scale, pulls);
    }
    return s;
}

#include "workloads/gamma/statistics.h"

#include "astro/turns.h"
#include "base/parallel.h"

enum {
    TERMS = 2 * QN_HARMONICS, /* A cosine and a sine of each harmonic. */
    SAMPLED_PARTNERS = 8,
    BLOCK = 1 << 14, /* The photons that one thread takes at a time. */
};

QnPulsation qn_pulsation_of(const QnModel *model, const QnPhotons *photons)
{
    g_autofree double *phases = qn_model_phases(model, photons);
    double complex sums[QN_HARMONICS] = {0};
    double squares = 0;
    for (size_t i = 0; i < photons->count; i++) {
        const double complex once = qn_phasor(phases[i]);
        double complex term = photons->list[i].weight;
        squares += qn_power(term);
        for (int k = 0; k < QN_HARMONICS; k++) {
            term *= once;
            sums[k] += term;
        }
    }
    QnPulsation pulsation = {.h = -1};
    double z2 = 0;
    for (int k = 0; k < QN_HARMONICS; k++) {
        pulsation.powers[k] = 2 * qn_power(sums[k]) / squares;
        pulsation.z2[k] = z2 += pulsation.powers[k];
        if (z2 - 4 * k > pulsation.h) {
            pulsation.h = z2 - 4 * k;
            pulsation.harmonics = k + 1;
        }
    }
    return pulsation;
}

/* Makes the sums independent and of deviation 1, each given the earlier sums, by Cholesky's method.
 * It takes and spoils the lower half of their covariance, to whose diagonal it adds `ridge`. */
static void whiten(double *sums, double covariance[][TERMS], int count, double ridge)
{
    for (int i = 0; i < count; i++) {
        const double deviation = sqrt(covariance[i][i] + ridge);
        sums[i] /= deviation;
        for (int j = i + 1; j < count; j++) {
            covariance[j][i] /= deviation;
            sums[j] -= covariance[j][i] * sums[i];
            for (int k = i + 1; k <= j; k++)
                covariance[j][k] -= covariance[j][i] * covariance[k][i];
        }
    }
}

/* A sharp pulse that has more photons in odd turns by chance shows the excess in every odd harmonic
 * of half its frequency. So the powers may be added only after whitening. */
double qn_h_between(const QnModel *model, const QnPhotons *photons, int divisor)
{
    const QnModel slower = qn_model_scaled(*model, 1.0 / divisor);
    g_autofree double *phases = qn_model_phases(&slower, photons);
    double sums[TERMS] = {0};
    double covariance[TERMS][TERMS] = {0};
    int count = 0;
    for (size_t i = 0; i < photons->count; i++) {
        const double complex once = qn_phasor(phases[i]);
        double complex term = photons->list[i].weight;
        while (i + 1 < photons->count && photons->list[i + 1].time_s == photons->list[i].time_s)
            term += photons->list[++i].weight; /* Copies of an event are not independent. */
        double terms[TERMS];
        count = 0;
        for (int k = 1; k <= QN_HARMONICS; k++) {
            term *= once;
            if (k % divisor) {
                terms[count++] = creal(term);
                terms[count++] = cimag(term);
            }
        }
        for (int a = 0; a < count; a++) {
            sums[a] += terms[a];
            for (int b = 0; b <= a; b++)
                covariance[a][b] += terms[a] * terms[b];
        }
    }
    whiten(sums, covariance, count, 1e-6 * (covariance[0][0] + covariance[1][1]));
    double sum = 4;
    double best = 0;
    for (int i = 0; i < count; i += 2) {
        sum += sums[i] * sums[i] + sums[i + 1] * sums[i + 1] - 4;
        best = fmax(best, sum);
    }
    return best;
}

/* The sum over the pairs of their weights' product, to the power 1 or 2. */
static double weight_sum(const QnPhotonPairs *pairs, int power)
{
    const QnPhoton *list = pairs->photons->list;
    const size_t count = pairs->photons->count;
    g_autofree double *before = g_new0(double, count + 1);
    for (size_t i = 0; i < count; i++)
        before[i + 1] = before[i] + pow(list[i].weight, power);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += pow(list[i].weight, power) *
               (before[pairs->partners[i].end] - before[pairs->partners[i].first]);
    return sum;
}

QnPhotonPairs *qn_photon_pairs_new(const QnPhotons *photons, const QnModel *model, double window_s)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    const size_t count = photons->count;
    QnPhotonPairs *pairs = g_new0(QnPhotonPairs, 1);
    pairs->photons = photons;
    pairs->partners = g_new(QnPartners, count);
    double *times_s = pairs->times_s = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        times_s[i] = photons->list[i].time_s + qn_model_delay(model, &frame, photons, i);
    QnPartners partners = {0};
    for (size_t i = 0; i < count; i++) {
        while (partners.first < count &&
               photons->list[partners.first].time_s <= photons->list[i].time_s)
            partners.first++;
        partners.end = MAX(partners.end, partners.first);
        while (partners.end < count && times_s[partners.end] - times_s[i] <= window_s / 2)
            partners.end++;
        pairs->partners[i] = partners;
        pairs->count += partners.end - partners.first;
    }
    const double squares = weight_sum(pairs, 2);
    pairs->scale = squares > 0 ? sqrt(2 / squares) : 0;
    pairs->greatest = pairs->scale * weight_sum(pairs, 1);
    return pairs;
}

void qn_photon_pairs_free(QnPhotonPairs *pairs)
{
    if (!pairs)
        return;
    g_free(pairs->times_s);
    g_free(pairs->partners);
    g_free(pairs);
}

/* The sum over the pairs of conj(earlier) * later, from running sums of the photons' phasors. */
double qn_semicoherent(const QnPhotonPairs *pairs, const QnModel *model)
{
    const size_t count = pairs->photons->count;
    g_autofree double *phases = qn_model_phases(model, pairs->photons);
    g_autofree double complex *values = g_new(double complex, count);
    g_autofree double complex *before = g_new(double complex, count + 1);
    before[0] = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = pairs->photons->list[i].weight * qn_phasor(phases[i]);
        before[i + 1] = before[i] + values[i];
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double complex later =
            before[pairs->partners[i].end] - before[pairs->partners[i].first];
        sum += creal(values[i]) * creal(later) + cimag(values[i]) * cimag(later);
    }
    return pairs->scale * sum;
}

/* The metric */

typedef struct {
    double weight;
    double products[QN_PARAMETERS][QN_PARAMETERS]; /* The upper half. */
} Sums;

typedef struct {
    const QnPhotonPairs *pairs;
    void (*slopes_of)(const void *user, size_t photon, double *slopes);
    const void *user;
    int size;
    Sums *blocks;
} Summing;

static void add_pair(Sums *sums, double weight, const double *earlier, const double *later,
                     int size)
{
    sums->weight += weight;
    for (int a = 0; a < size; a++) {
        const double weighted = weight * (later[a] - earlier[a]);
        for (int b = a; b < size; b++)
            sums->products[a][b] += weighted * (later[b] - earlier[b]);
    }
}

/* Sums the pairs whose earlier photon is in the block. */
static void sum_block(void *data, size_t block)
{
    const Summing *summing = data;
    const QnPartners *partners = summing->pairs->partners;
    const QnPhotons *photons = summing->pairs->photons;
    Sums sums = {0};
    for (size_t j = block * BLOCK; j < MIN((block + 1) * BLOCK, photons->count); j++) {
        const size_t count = partners[j].end - partners[j].first;
        const size_t taken = MIN(count, SAMPLED_PARTNERS);
        double earlier[QN_PARAMETERS];
        double later[QN_PARAMETERS];
        summing->slopes_of(summing->user, j, earlier);
        for (size_t i = 0; i < taken; i++) {
            const size_t k = partners[j].first + (2 * i + 1) * count / (2 * taken);
            const double weight = photons->list[j].weight * photons->list[k].weight;
            summing->slopes_of(summing->user, k, later);
            add_pair(&sums, weight * (double)count / (double)taken, earlier, later, summing->size);
        }
    }
    summing->blocks[block] = sums;
}

void qn_pairs_metric(const QnPhotonPairs *pairs,
                     void (*slopes_of)(const void *user, size_t photon, double *slopes),
                     const void *user, int size, double *metric)
{
    g_assert(size <= QN_PARAMETERS);
    const size_t n_blocks = (pairs->photons->count + BLOCK - 1) / BLOCK;
    g_autofree Sums *blocks = g_new(Sums, n_blocks);
    qn_parallel_for(n_blocks, sum_block, &(Summing){pairs, slopes_of, user, size, blocks});
    double weight = 0;
    for (size_t block = 0; block < n_blocks; block++)
        weight += blocks[block].weight;
    for (int a = 0; a < size; a++) {
        for (int b = a; b < size; b++) {
            double sum = 0;
            for (size_t block = 0; block < n_blocks; block++)
                sum += blocks[block].products[a][b];
            metric[a * size + b] = metric[b * size + a] =
                weight > 0 ? sum * (2 * G_PI * G_PI / weight) : 0;
        }
    }
}

typedef struct {
    const QnModel *model;
    QnFrame frame;
    const QnPhotons *photons;
} Timing;

static void model_slopes(const void *user, size_t photon, double *slopes)
{
    const Timing *timing = user;
    qn_model_slopes(timing->model, &timing->frame, timing->photons, photon, slopes);
}

void qn_model_metric(const QnModel *model, const QnPhotonPairs *pairs,
                     double metric[QN_PARAMETERS * QN_PARAMETERS])
{
    const Timing timing = {model, qn_frame_at(model->of[QN_RA], model->of[QN_DEC]), pairs->photons};
    qn_pairs_metric(pairs, model_slopes, &timing, QN_PARAMETERS, metric);
}

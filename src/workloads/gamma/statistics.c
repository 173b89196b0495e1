#include "workloads/gamma/statistics.h"

enum {
    TERMS = 2 * QN_HARMONICS, /* A cosine and a sine of each harmonic. */
};

void qn_photon_block(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                     size_t number, QnPhotonBlock *block)
{
    double cycles[QN_BLOCK];
    qn_model_cycles(model, frame, photons, number, cycles);
    qn_phasors(cycles, &block->phasors);
    const size_t first = number * QN_BLOCK;
    if (photons->columns.weights) {
        memcpy(block->weights, photons->columns.weights + first, sizeof block->weights);
        return;
    }
    for (size_t i = 0; i < QN_BLOCK; i++)
        block->weights[i] = first + i < photons->count ? photons->list[first + i].weight : 0;
}

/* Photons or edges. Each adds weight * phasor^k to harmonic k, and an edge multiplies that by
 * i / k. */
typedef struct {
    QnPhotonBlock *blocks;
    size_t count;
} Terms;

static void terms_clear(Terms *terms)
{
    g_free(terms->blocks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Terms, terms_clear)

static double *weight_at(const Terms *terms, size_t index)
{
    return &terms->blocks[index / QN_BLOCK].weights[index % QN_BLOCK];
}

static Terms photon_terms(const QnModel *model, const QnPhotons *photons)
{
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    const Terms terms = {g_new(QnPhotonBlock, qn_photon_blocks(photons)), photons->count};
    for (size_t i = 0; i < qn_photon_blocks(photons); i++)
        qn_photon_block(model, &frame, photons, i, &terms.blocks[i]);
    return terms;
}

/* The edges that matter at the model's frequency: all or none. */
static Terms edge_terms(const QnModel *model, const QnExposure *exposure)
{
    if (!(fabs(model->of[QN_FREQ]) < exposure->leak_hz))
        return (Terms){0};
    const Terms terms = photon_terms(model, &exposure->edges);
    for (size_t i = 0; i < terms.count; i++) {
        const double freq = qn_frequency_at(model, exposure->edges.list[i].time_s);
        *weight_at(&terms, i) *= freq != 0 ? 1 / (2 * G_PI * freq) : 0;
    }
    return terms;
}

/* Sets sums[k - 1] to the sum of weight * phasor^k. Each power comes from the two before it, by
 * Chebyshev's recurrence. `highest` is even. */
QN_WIDE static void sum_powers(const Terms *terms, int highest, double complex *sums)
{
    double real_sums[TERMS][QN_LANES] = {0};
    double imag_sums[TERMS][QN_LANES] = {0};
    for (size_t first = 0; first < terms->count; first += QN_LANES) {
        const QnPhotonBlock *block = &terms->blocks[first / QN_BLOCK];
        const size_t at = first % QN_BLOCK;
        double twice[QN_LANES];
        double real[2][QN_LANES]; /* Of the last even power, and of the next odd one. */
        double imag[2][QN_LANES];
        for (size_t i = 0; i < QN_LANES; i++) {
            twice[i] = 2 * block->phasors.real[at + i];
            real[0][i] = block->weights[at + i];
            imag[0][i] = 0;
            real[1][i] = real[0][i] * block->phasors.real[at + i];
            imag[1][i] = real[0][i] * block->phasors.imag[at + i];
        }
        for (int k = 0; k < highest; k += 2) {
            for (int i = 0; i < QN_LANES; i++) {
                real_sums[k][i] += real[1][i];
                imag_sums[k][i] += imag[1][i];
                real_sums[k + 1][i] += real[0][i] = twice[i] * real[1][i] - real[0][i];
                imag_sums[k + 1][i] += imag[0][i] = twice[i] * imag[1][i] - imag[0][i];
                real[1][i] = twice[i] * real[0][i] - real[1][i];
                imag[1][i] = twice[i] * imag[0][i] - imag[1][i];
            }
        }
    }
    for (int k = 0; k < highest; k++)
        sums[k] = qn_sum_of_lanes(real_sums[k]) + I * qn_sum_of_lanes(imag_sums[k]);
}

/* The sum of each harmonic over the photons, less what a steady source would give. */
static void sum_harmonics(const Terms *photons, const Terms *edges,
                          double complex sums[QN_HARMONICS])
{
    double complex of_edges[QN_HARMONICS];
    sum_powers(edges, QN_HARMONICS, of_edges);
    sum_powers(photons, QN_HARMONICS, sums);
    for (int k = 0; k < QN_HARMONICS; k++)
        sums[k] += I * of_edges[k] / (k + 1);
}

QN_WIDE static double sum_squared_weights(const Terms *terms)
{
    double sums[QN_LANES] = {0};
    for (size_t first = 0; first < terms->count; first += QN_LANES) {
        const double *weights = weight_at(terms, first);
        for (int i = 0; i < QN_LANES; i++)
            sums[i] += weights[i] * weights[i];
    }
    return qn_sum_of_lanes(sums);
}

/* Sets each pull to the real part of the sum over k of factors[k - 1] * weight * phasor^k. */
QN_WIDE static void set_pulls(const Terms *terms, const double complex *factors, int highest,
                              double *pulls)
{
    for (size_t first = 0; first < terms->count; first += QN_BLOCK) {
        const QnPhotonBlock *block = &terms->blocks[first / QN_BLOCK];
        const QnPhasors *once = &block->phasors;
        QnPhasors sums = {0};
        for (int k = highest; k-- > 0;) {
            const double factor[] = {creal(factors[k]), cimag(factors[k])};
            for (int i = 0; i < QN_BLOCK; i++) {
                const double real = sums.real[i] + factor[0];
                const double imag = sums.imag[i] + factor[1];
                sums.real[i] = real * once->real[i] - imag * once->imag[i];
                sums.imag[i] = real * once->imag[i] + imag * once->real[i];
            }
        }
        for (int i = 0; i < QN_BLOCK; i++)
            sums.real[i] *= block->weights[i];
        memcpy(pulls + first, sums.real, MIN(terms->count - first, QN_BLOCK) * sizeof *pulls);
    }
}

QnPulsation qn_pulsation_of(const QnModel *model, const QnExposure *exposure, double *pulls)
{
    g_auto(Terms) photons = photon_terms(model, exposure->photons);
    g_auto(Terms) edges = edge_terms(model, exposure);
    double complex sums[QN_HARMONICS];
    sum_harmonics(&photons, &edges, sums);
    const double squares = sum_squared_weights(&photons);
    QnPulsation pulsation = {.h = -1};
    double z2 = 0;
    double curvature = 0;
    for (int k = 0; k < QN_HARMONICS; k++) {
        pulsation.powers[k] = 2 * qn_power(sums[k]) / squares;
        pulsation.z2[k] = z2 += pulsation.powers[k];
        curvature += (k + 1) * (k + 1) * pulsation.powers[k];
        if (z2 - 4 * k > pulsation.h) {
            pulsation.h = z2 - 4 * k;
            pulsation.harmonics = k + 1;
            pulsation.curvature = curvature;
        }
    }
    pulsation.strongest = 1;
    for (int k = 2; k <= pulsation.harmonics; k++) {
        if (pulsation.powers[k - 1] > pulsation.powers[pulsation.strongest - 1])
            pulsation.strongest = k;
    }
    if (!pulls)
        return pulsation;
    double complex factors[QN_HARMONICS];
    for (int k = 0; k < QN_HARMONICS; k++)
        factors[k] = -8 * G_PI * conj(sums[k]) / squares;
    memset(pulls + photons.count, 0, exposure->edges.count * sizeof *pulls);
    set_pulls(&edges, factors, pulsation.harmonics, pulls + photons.count);
    for (int k = 0; k < QN_HARMONICS; k++)
        factors[k] *= -I * (k + 1.0);
    set_pulls(&photons, factors, pulsation.harmonics, pulls);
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

/* Sets moments[k] to the sum of weight^2 phasor^k. It spoils the terms. */
static void sum_moments(const QnPhotons *photons, const Terms *terms,
                        double complex moments[TERMS + 1])
{
    double squares = 0;
    for (size_t i = 0; i < photons->count; i++) {
        double *weight = weight_at(terms, i);
        if (i + 1 < photons->count && photons->list[i + 1].time_s == photons->list[i].time_s) {
            *weight_at(terms, i + 1) += *weight; /* Copies of an event are not independent. */
            *weight = 0;
        }
        squares += *weight *= *weight;
    }
    moments[0] = squares;
    sum_powers(terms, TERMS, moments + 1);
}

/* A sharp pulse that has more photons in odd turns by chance shows the excess in every odd harmonic
 * of half its frequency. So the powers may be added only after whitening. The covariance is that
 * of the faster pulsar, which has no moments but the divisor's multiples. With the photons' own
 * covariance, a part of the turn that is empty by chance would count far too much. */
double qn_h_between(const QnModel *model, const QnExposure *exposure, int divisor)
{
    g_auto(Terms) photons = photon_terms(model, exposure->photons);
    g_auto(Terms) edges = edge_terms(model, exposure);
    double complex harmonics[QN_HARMONICS];
    double complex moments[TERMS + 1];
    sum_harmonics(&photons, &edges, harmonics);
    sum_moments(exposure->photons, &photons, moments);
    for (int k = 1; k <= TERMS; k++)
        moments[k] = k % divisor ? 0 : moments[k];
    double sums[TERMS];
    double covariance[TERMS][TERMS] = {0};
    int count = 0;
    for (int k = 1; k <= QN_HARMONICS; k++) {
        if (k % divisor == 0)
            continue;
        sums[count] = creal(harmonics[k - 1]);
        sums[count + 1] = cimag(harmonics[k - 1]);
        for (int lower = 1, at = 0; lower <= k; lower++) {
            if (lower % divisor == 0)
                continue;
            const double complex by_cosine = (moments[k + lower] + moments[k - lower]) / 2;
            const double complex by_sine = (moments[k + lower] - moments[k - lower]) / 2;
            covariance[count][at] = creal(by_cosine);
            covariance[count + 1][at++] = cimag(by_cosine);
            covariance[count][at] = cimag(by_sine);
            covariance[count + 1][at++] = -creal(by_sine);
        }
        count += 2;
    }
    /* The edges also add to the parts of a turn that have no photons, and so no variance. */
    whiten(sums, covariance, count, (edges.count > 0 ? 0.05 : 1e-6) * creal(moments[0]));
    double sum = 4;
    double best = 0;
    for (int i = 0; i < count; i += 2) {
        sum += sums[i] * sums[i] + sums[i + 1] * sums[i + 1] - 4;
        best = fmax(best, sum);
    }
    return best;
}

#include "workloads/gamma/statistics.h"

#include "astro/turns.h"

enum {
    TERMS = 2 * QN_HARMONICS, /* A cosine and a sine of each harmonic. */
};

/* A photon or an edge. It adds weight * once^k to harmonic k, and an edge divides that by k. */
typedef struct {
    double complex weight, once;
} Term;

static Term *photon_terms(const QnModel *model, const QnPhotons *photons)
{
    g_autofree double *phases = qn_model_phases(model, photons);
    Term *terms = g_new(Term, photons->count);
    for (size_t i = 0; i < photons->count; i++)
        terms[i] = (Term){photons->list[i].weight, qn_phasor(phases[i])};
    return terms;
}

/* The edges that matter at the model's frequency: all or none. */
static size_t count_edges(const QnModel *model, const QnExposure *exposure)
{
    return fabs(model->of[QN_FREQ]) < exposure->leak_hz ? exposure->edges.count : 0;
}

static Term *edge_terms(const QnModel *model, const QnExposure *exposure)
{
    const size_t count = count_edges(model, exposure);
    Term *terms = count > 0 ? photon_terms(model, &exposure->edges) : NULL;
    for (size_t i = 0; i < count; i++) {
        const double freq = qn_frequency_at(model, exposure->edges.list[i].time_s);
        terms[i].weight *= freq != 0 ? I / (2 * G_PI * freq) : 0;
    }
    return terms;
}

/* Adds weight * once^k of each term to sums[k - 1]. Several terms go side by side, since each
 * product must wait for the one before. */
static void add_powers(const Term *terms, size_t count, int highest, double complex *sums)
{
    enum {
        LANES = 4
    };
    for (size_t first = 0; first < count; first += LANES) {
        double real[LANES] = {0};
        double imag[LANES] = {0};
        double cosine[LANES] = {0};
        double sine[LANES] = {0};
        for (size_t i = 0; i < MIN(LANES, count - first); i++) {
            real[i] = creal(terms[first + i].weight);
            imag[i] = cimag(terms[first + i].weight);
            cosine[i] = creal(terms[first + i].once);
            sine[i] = cimag(terms[first + i].once);
        }
        for (int k = 0; k < highest; k++) {
            for (int i = 0; i < LANES; i++) {
                const double turned = real[i] * cosine[i] - imag[i] * sine[i];
                imag[i] = real[i] * sine[i] + imag[i] * cosine[i];
                real[i] = turned;
            }
            sums[k] += CMPLX((real[0] + real[1]) + (real[2] + real[3]),
                             (imag[0] + imag[1]) + (imag[2] + imag[3]));
        }
    }
}

/* The sum of each harmonic over the photons, less what a steady source would give. */
static void sum_harmonics(const Term *photons, size_t n_photons, const Term *edges, size_t n_edges,
                          double complex sums[QN_HARMONICS])
{
    memset(sums, 0, QN_HARMONICS * sizeof *sums);
    add_powers(edges, n_edges, QN_HARMONICS, sums);
    for (int k = 0; k < QN_HARMONICS; k++)
        sums[k] /= k + 1;
    add_powers(photons, n_photons, QN_HARMONICS, sums);
}

/* Sets each pull to the real part of the sum over k of factors[k - 1] * weight * once^k. */
static void set_pulls(const Term *terms, size_t count, const double complex *factors, int highest,
                      double *pulls)
{
    for (size_t i = 0; i < count; i++) {
        double complex sum = 0;
        for (int k = highest; k-- > 0;)
            sum = (sum + factors[k]) * terms[i].once;
        pulls[i] = creal(sum * terms[i].weight);
    }
}

QnPulsation qn_pulsation_of(const QnModel *model, const QnExposure *exposure, double *pulls)
{
    const size_t count = exposure->photons->count;
    const size_t n_edges = count_edges(model, exposure);
    g_autofree Term *photons = photon_terms(model, exposure->photons);
    g_autofree Term *edges = edge_terms(model, exposure);
    double complex sums[QN_HARMONICS];
    sum_harmonics(photons, count, edges, n_edges, sums);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += qn_power(photons[i].weight);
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
    if (!pulls)
        return pulsation;
    double complex factors[QN_HARMONICS];
    for (int k = 0; k < QN_HARMONICS; k++)
        factors[k] = 8 * G_PI * I * conj(sums[k]) / squares;
    memset(pulls + count, 0, exposure->edges.count * sizeof *pulls);
    set_pulls(edges, n_edges, factors, pulsation.harmonics, pulls + count);
    for (int k = 0; k < QN_HARMONICS; k++)
        factors[k] *= k + 1;
    set_pulls(photons, count, factors, pulsation.harmonics, pulls);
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

/* Sets moments[k] to the sum of weight^2 once^k. It spoils the terms. */
static void sum_moments(const QnPhotons *photons, Term *terms, double complex moments[TERMS + 1])
{
    memset(moments, 0, (TERMS + 1) * sizeof *moments);
    size_t kept = 0;
    for (size_t i = 0; i < photons->count; i++) {
        double weight = photons->list[i].weight;
        while (i + 1 < photons->count && photons->list[i + 1].time_s == photons->list[i].time_s)
            weight += photons->list[++i].weight; /* Copies of an event are not independent. */
        terms[kept++] = (Term){weight * weight, terms[i].once};
        moments[0] += weight * weight;
    }
    add_powers(terms, kept, TERMS, moments + 1);
}

/* A sharp pulse that has more photons in odd turns by chance shows the excess in every odd harmonic
 * of half its frequency. So the powers may be added only after whitening. */
double qn_h_between(const QnModel *model, const QnExposure *exposure, int divisor)
{
    g_autofree Term *photons = photon_terms(model, exposure->photons);
    g_autofree Term *edges = edge_terms(model, exposure);
    double complex harmonics[QN_HARMONICS];
    double complex moments[TERMS + 1];
    sum_harmonics(photons, exposure->photons->count, edges, count_edges(model, exposure),
                  harmonics);
    sum_moments(exposure->photons, photons, moments);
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
    whiten(sums, covariance, count, 1e-6 * creal(moments[0]));
    double sum = 4;
    double best = 0;
    for (int i = 0; i < count; i += 2) {
        sum += sums[i] * sums[i] + sums[i + 1] * sums[i + 1] - 4;
        best = fmax(best, sum);
    }
    return best;
}

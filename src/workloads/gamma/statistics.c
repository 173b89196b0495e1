#include "workloads/gamma/statistics.h"

#include "astro/turns.h"

enum {
    TERMS = 2 * QN_HARMONICS, /* A cosine and a sine of each harmonic. */
};

/* A photon or an edge. It adds weight * once^k to harmonic k, and an edge divides that by k. */
typedef struct {
    double complex weight, once;
} Term;

/* Taylor's series at a quarter of the angle from half a turn, which is then doubled twice. With no
 * branch, this takes a third of the library's time. */
void qn_photon_phasors(const QnModel *model, const QnPhotons *photons, double complex *phasors)
{
    g_autofree double *phases = qn_model_phases(model, photons);
    for (size_t i = 0; i < photons->count; i++) {
        const double angle = (phases[i] - 0.5) * (G_PI / 2);
        const double x = angle * angle;
        const double xx = x * x;
        const double sine =
            angle *
            (1 - x * (1.0 / 6) +
             xx * (1.0 / 120 - x * (1.0 / 5040) + xx * (1.0 / 362880 - x * (1.0 / 39916800))));
        const double cosine =
            1 - x * 0.5 +
            xx * (1.0 / 24 - x * (1.0 / 720) +
                  xx * (1.0 / 40320 - x * (1.0 / 3628800) + xx * (1.0 / 479001600)));
        const double real = cosine * cosine - sine * sine;
        const double imag = 2 * cosine * sine;
        phasors[i] = imag * imag - real * real - 2 * real * imag * I;
    }
}

static Term *photon_terms(const QnModel *model, const QnPhotons *photons)
{
    g_autofree double complex *phasors = g_new(double complex, photons->count);
    qn_photon_phasors(model, photons, phasors);
    Term *terms = g_new(Term, photons->count);
    for (size_t i = 0; i < photons->count; i++)
        terms[i] = (Term){photons->list[i].weight, phasors[i]};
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

/* Adds weight * once^k of each term to sums[k - 1]. The terms go side by side in batches, since
 * each of a term's products must wait for the one before. */
static void add_powers(const Term *terms, size_t count, int highest, double complex *sums)
{
    enum {
        LANES = 16
    };
    double real_sums[TERMS][LANES] = {0};
    double imag_sums[TERMS][LANES] = {0};
    for (size_t first = 0; first < count; first += LANES) {
        double real[LANES];
        double imag[LANES];
        double cosine[LANES];
        double sine[LANES];
        for (size_t i = 0; i < LANES; i++) {
            const Term term = first + i < count ? terms[first + i] : (Term){0};
            real[i] = creal(term.weight);
            imag[i] = cimag(term.weight);
            cosine[i] = creal(term.once);
            sine[i] = cimag(term.once);
        }
        for (int k = 0; k < highest; k++) {
            for (int i = 0; i < LANES; i++) {
                const double turned = real[i] * cosine[i] - imag[i] * sine[i];
                imag_sums[k][i] += imag[i] = real[i] * sine[i] + imag[i] * cosine[i];
                real_sums[k][i] += real[i] = turned;
            }
        }
    }
    for (int i = 0; i < highest * LANES; i++)
        sums[i / LANES] += real_sums[i / LANES][i % LANES] + I * imag_sums[i / LANES][i % LANES];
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
    pulsation.strongest = 1;
    for (int k = 2; k <= pulsation.harmonics; k++) {
        if (pulsation.powers[k - 1] > pulsation.powers[pulsation.strongest - 1])
            pulsation.strongest = k;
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
 * of half its frequency. So the powers may be added only after whitening. The covariance is that
 * of the faster pulsar, which has no moments but the divisor's multiples. With the photons' own
 * covariance, a part of the turn that is empty by chance would count far too much. */
double qn_h_between(const QnModel *model, const QnExposure *exposure, int divisor)
{
    g_autofree Term *photons = photon_terms(model, exposure->photons);
    g_autofree Term *edges = edge_terms(model, exposure);
    double complex harmonics[QN_HARMONICS];
    double complex moments[TERMS + 1];
    sum_harmonics(photons, exposure->photons->count, edges, count_edges(model, exposure),
                  harmonics);
    sum_moments(exposure->photons, photons, moments);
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
    whiten(sums, covariance, count, (edges ? 0.05 : 1e-6) * creal(moments[0]));
    double sum = 4;
    double best = 0;
    for (int i = 0; i < count; i += 2) {
        sum += sums[i] * sums[i] + sums[i + 1] * sums[i + 1] - 4;
        best = fmax(best, sum);
    }
    return best;
}

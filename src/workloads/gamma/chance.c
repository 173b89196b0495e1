#include "workloads/gamma/chance.h"

#include <math.h>

#include "search/tails.h"
#include "workloads/gamma/fit.h"

/* S is far from normal when few windows hold most photons: in one window it is exponential. So each
 * part of the span adds a gamma variable that has the second and third cumulants of its pairs. */
typedef struct {
    double shape, scale;
} Gamma;

struct QnNoiseOfS {
    double normal; /* The variance that no gamma variable holds. */
    double widest; /* The largest scale. */
    size_t count;
    Gamma parts[];
};

/* A window that slides has a mode whose scale is this many times the one that the cumulants give,
 * and the widest mode decides the tail. */
static const double WIDEST_MODE = 4.0 / 3;
/* Such a mode takes up about this many half windows. */
static const size_t MODE_SEGMENTS = 3;

/* A mode has the shape 1, and the saddle point would be misled by less. */
static void add_part(QnNoiseOfS *noise, double variance, double third, double widening)
{
    noise->normal += variance;
    if (!(third > 1e-6 * variance && variance > 0))
        return;
    const double scale = fmin(widening * third / (2 * variance), cbrt(third / 2));
    const double shape = third / (2 * scale * scale * scale);
    noise->normal -= shape * scale * scale;
    noise->widest = fmax(noise->widest, scale);
    noise->parts[noise->count++] = (Gamma){shape, scale};
}

/* The third cumulant comes from the triangles of pairs. Any two partners of a photon are a pair. */
QnNoiseOfS *qn_noise_of_s_new(const QnPhotonPairs *pairs)
{
    const QnPhotons *photons = pairs->photons;
    g_autofree double *squares = qn_running_weights(photons, 2);
    g_autofree double *fourths = qn_running_weights(photons, 4);
    QnNoiseOfS *noise =
        g_malloc0(sizeof *noise + MIN(pairs->segments, photons->count) * sizeof(Gamma));
    const gboolean slides = !pairs->in_segments && pairs->segments > 1;
    const size_t parts = slides ? (pairs->segments - 1) / MODE_SEGMENTS + 1 : pairs->segments;
    for (size_t i = 0; i < photons->count;) {
        const size_t segment = qn_segment_of(photons, parts, photons->list[i].time_s);
        double doubles = 0;
        double triangles = 0;
        for (; i < photons->count &&
               qn_segment_of(photons, parts, photons->list[i].time_s) == segment;
             i++) {
            const QnPartners partners = pairs->partners[i];
            const double own = photons->list[i].weight * photons->list[i].weight;
            const double sum = squares[partners.end] - squares[partners.first];
            doubles += own * sum;
            triangles += own * (sum * sum - (fourths[partners.end] - fourths[partners.first])) / 2;
        }
        add_part(noise, pow(pairs->scale, 2) * doubles / 2, 1.5 * pow(pairs->scale, 3) * triangles,
                 slides ? WIDEST_MODE : 1);
    }
    noise->normal = fmax(noise->normal, 0);
    return noise;
}

typedef struct {
    double value, slope, curvature;
} Cumulants;

/* The cumulants' generating function. Without `in_full`, only its slope. */
static Cumulants cumulants_at(const QnNoiseOfS *noise, double t, gboolean in_full)
{
    Cumulants at = {noise->normal * t * t / 2, noise->normal * t, noise->normal};
    for (const Gamma *part = noise->parts; part < noise->parts + noise->count; part++) {
        const double widened = part->scale / (1 - part->scale * t);
        at.slope += part->shape * (widened - part->scale);
        if (in_full) {
            at.value -= part->shape * (log1p(-part->scale * t) + part->scale * t);
            at.curvature += part->shape * widened * widened;
        }
    }
    return at;
}

/* By the saddle point, as Barndorff-Nielsen's r*. */
double qn_s_log_chance(const QnNoiseOfS *noise, double s)
{
    if (!(s > 0.1))
        return 0;
    double low = 0;
    double high = noise->widest > 0 ? fmin(s, 1 / noise->widest) : s;
    while (high - low > 1e-12 * high) {
        const double t = (low + high) / 2;
        *(cumulants_at(noise, t, FALSE).slope < s ? &low : &high) = t;
    }
    const Cumulants at = cumulants_at(noise, low, TRUE);
    const double root = sqrt(2 * (low * s - at.value));
    const double sigmas = root + log(low * sqrt(at.curvature) / root) / root;
    return qn_log_normal_tail(sigmas);
}

/* Along one parameter, a smooth field of noise crosses a high level about
 * width * sqrt(metric * curvature / 2 pi) times as often as one trial exceeds it. */
double qn_h_log_trials(const QnPhotonPairs *all, const QnGammaBox *box, const QnModel *model,
                       double harmonic, const QnPulsation *pulsation)
{
    QnRange ranges[QN_FITTED];
    qn_gamma_box_ranges(box, all->photons->epoch_mjd, ranges);
    double metric[QN_FITTED * QN_FITTED];
    qn_quick_metric(all, model, metric);
    QnModel found = qn_model_scaled(*model, harmonic);
    found.of[QN_RA] = box->centre.ra;
    double log_trials = 0;
    for (int i = 0; i < QN_FITTED; i++) {
        const double value = *qn_fitted(&found, i);
        const double beyond = fmax(fmax(ranges[i].low - value, value - ranges[i].high), 0);
        const double width = ranges[i].high - ranges[i].low + 2 * beyond;
        if (qn_is_fitted(box, *model, harmonic, i))
            log_trials += log1p(width * sqrt(metric[(size_t)i * (QN_FITTED + 1)] *
                                             pulsation->curvature / (2 * G_PI)));
    }
    return log_trials;
}

#include "workloads/gamma/fit.h"

#include <math.h>

enum {
    SAMPLED_PHOTONS = 4096,
};

static const int ORDER[QN_FITTED] = {QN_FREQ, QN_F1DOT,    QN_F2DOT, QN_A1,
                                     QN_TASC, QN_ORBIT_HZ, QN_RA,    QN_DEC};

void qn_quick_metric(const QnPhotonPairs *pairs, const QnModel *model,
                     double metric[QN_FITTED * QN_FITTED])
{
    /* With few pairs, a sample of the photons might have none. */
    const size_t stride = MIN(pairs->photons->count, pairs->count) / SAMPLED_PHOTONS;
    qn_model_metric(model, pairs, MAX(stride, 1), metric);
}

static double product(const double *metric, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < QN_FITTED * QN_FITTED; i++)
        sum += a[i / QN_FITTED] * metric[i] * b[i % QN_FITTED];
    return sum;
}

/* By Gram and Schmidt's method. */
QnAxes qn_axes_of(const QnPhotonPairs *pairs, const QnModel *model, const double reaches[QN_FITTED])
{
    double metric[QN_FITTED * QN_FITTED];
    qn_quick_metric(pairs, model, metric);
    QnAxes axes = {0};
    for (int at = 0; at < QN_FITTED; at++) {
        const int parameter = ORDER[at];
        if (reaches[parameter] == 0)
            continue;
        double *own = &metric[(size_t)parameter * (QN_FITTED + 1)];
        *own += 1e-12 * *own + 1e-100 + 1 / (reaches[parameter] * reaches[parameter]);
        double *axis = axes.of[axes.count];
        axis[parameter] = 1;
        for (int other = 0; other < axes.count; other++) {
            const double overlap = product(metric, axis, axes.of[other]);
            for (int i = 0; i < QN_FITTED; i++)
                axis[i] -= overlap * axes.of[other][i];
        }
        const double length = sqrt(fmax(product(metric, axis, axis), 1e-12 * *own));
        for (int i = 0; i < QN_FITTED; i++)
            axis[i] /= length;
        axes.count++;
    }
    return axes;
}

QnModel qn_axes_move(const QnAxes *axes, QnModel model, const double *steps)
{
    for (int parameter = 0; parameter < QN_FITTED; parameter++) {
        double change = 0;
        for (int axis = 0; axis < axes->count; axis++)
            change += steps[axis] * axes->of[axis][parameter];
        *qn_fitted(&model, parameter) += change;
    }
    return model;
}

double qn_axes_covariance(const QnAxes *axes, int count, int parameter, int other)
{
    double sum = 0;
    for (int axis = 0; axis < count; axis++)
        sum += axes->of[axis][parameter] * axes->of[axis][other];
    return sum;
}

gboolean qn_is_fitted(const QnGammaBox *box, QnModel model, double harmonic, int parameter)
{
    if (parameter == QN_RA || parameter == QN_DEC)
        return box->radius > 0;
    if (parameter != QN_F1DOT && parameter != QN_F2DOT)
        return parameter == QN_FREQ || model.of[QN_A1] != 0;
    const QnRange range = parameter == QN_F1DOT ? box->f1dot : box->f2dot;
    return range.high > range.low || *qn_fitted(&model, parameter) != range.low / harmonic;
}

void qn_fit_errors(const QnPhotonPairs *pairs, const QnModel *model,
                   const gboolean is_free[QN_FITTED], double sharpness, double errors[QN_FITTED])
{
    double reaches[QN_FITTED];
    for (int i = 0; i < QN_FITTED; i++)
        reaches[i] = is_free[i] ? INFINITY : 0;
    const QnAxes axes = qn_axes_of(pairs, model, reaches);
    for (int i = 0; i < QN_FITTED; i++)
        errors[i] =
            is_free[i] ? sqrt(qn_axes_covariance(&axes, axes.count, i, i) / sharpness) : NAN;
}

/* The peak is moved by the noise of the slope over the curvature. The slope's noise comes from the
 * photons' own pulls, since a strong pulse has most photons where they pull hardest. A harmonic of
 * noise that H has taken in has a power of about 4, and bends H without telling where the peak is.
 * The strongest harmonic alone gives a least sharpness. */
double qn_h_sharpness(const QnModel *model, const QnExposure *exposure)
{
    g_autofree double *pulls = g_new(double, exposure->photons->count + exposure->edges.count);
    const QnPulsation pulsation = qn_pulsation_of(model, exposure, pulls);
    double curvature = pulsation.curvature;
    for (int k = 1; k <= pulsation.harmonics; k++)
        curvature -= 4 * k * k;
    double squares = 1e-100;
    for (size_t i = 0; i < exposure->photons->count; i++)
        squares += pulls[i] * pulls[i];
    const int strongest = pulsation.strongest;
    return fmax(pow(4 * G_PI * fmax(curvature, 1), 2) / squares,
                strongest * strongest * (pulsation.powers[strongest - 1] - 4) / 1.5);
}

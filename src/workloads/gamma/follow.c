/* follow.c: qn_follow_up climbs S in windows that double until they hold all pairs, and then H. The
 * metric makes the axes of each climb independent and of one scale, so simple steps will do. */
#include <math.h>

#include "workloads/gamma/gamma.h"

enum {
    MOST_SWEEPS = 60,
};

static const double FIRST_STEP = 0.4; /* Its square is the share of S that it would lose. */
/* A sweep keeps its step if it gains this much of that share. */
static const double LEAST_GAIN = 0.05;
static const double LAST_STEP_OF_S = 0.1;
static const double LAST_STEP_OF_H = 0.003;
/* Noise exceeds this H once in 20,000 tries. */
static const double SIGNIFICANT_H = 25;
/* The length of a unit step on the sky where the photons barely bound it, if the radius is less. */
static const double LEAST_SKY_REACH = 3e-4;

typedef struct {
    const QnPhotons *photons;
    const QnGammaBox *box;
    QnRuntime *rt;
    double axes[QN_PARAMETERS][QN_PARAMETERS];
    int n_axes;
} Climb;

/* How far a unit step may move the parameter; 0 for one that stays fixed. */
static double reach_of(const Climb *climb, const QnModel *model, QnParameter parameter)
{
    const double sky =
        climb->photons->are_barycentred ? 0 : fmax(climb->box->radius, LEAST_SKY_REACH);
    const gboolean orbits = model->of[QN_A1] != 0;
    const double reaches[QN_PARAMETERS] = {
        [QN_FREQ] = model->of[QN_FREQ] / 100,
        [QN_F1DOT] = 1e-9,
        [QN_RA] = sky / fmax(cos(model->of[QN_DEC]), 1e-3),
        [QN_DEC] = sky,
        [QN_A1] = fmax(model->of[QN_A1] / 20, climb->box->a1.high - climb->box->a1.low),
        [QN_TASC] = orbits ? 0.05 / model->of[QN_ORBIT_HZ] : 0,
        [QN_ORBIT_HZ] = orbits ? model->of[QN_ORBIT_HZ] / 100 : 0,
    };
    return reaches[parameter];
}

static double product(const double *metric, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < QN_PARAMETERS * QN_PARAMETERS; i++)
        sum += a[i / QN_PARAMETERS] * metric[i] * b[i % QN_PARAMETERS];
    return sum;
}

/* Makes the axes orthonormal in the metric, by Gram and Schmidt's method. */
static void choose_axes(Climb *climb, const QnPhotonPairs *pairs, const QnModel *model)
{
    double metric[QN_PARAMETERS * QN_PARAMETERS];
    qn_model_metric(model, pairs, metric);
    climb->n_axes = 0;
    for (QnParameter parameter = 0; parameter < QN_PARAMETERS; parameter++) {
        const double reach = reach_of(climb, model, parameter);
        if (reach == 0)
            continue;
        double *own = &metric[parameter * (QN_PARAMETERS + 1)];
        *own += 1e-12 * *own + 1 / (reach * reach);
        double *axis = memset(climb->axes[climb->n_axes], 0, sizeof *climb->axes);
        axis[parameter] = 1;
        for (int other = 0; other < climb->n_axes; other++) {
            const double overlap = product(metric, axis, climb->axes[other]);
            for (int i = 0; i < QN_PARAMETERS; i++)
                axis[i] -= overlap * climb->axes[other][i];
        }
        const double length = sqrt(product(metric, axis, axis));
        for (int i = 0; i < QN_PARAMETERS; i++)
            axis[i] /= length;
        if (length > 0)
            climb->n_axes++;
    }
}

/* Returns S, or H if `pairs` is NULL. */
static double height(const Climb *climb, const QnPhotonPairs *pairs, const QnModel *model)
{
    climb->rt->signs_of_life++;
    if (!qn_may_go_on(climb->rt, NULL) || !(model->of[QN_FREQ] > 0) || model->of[QN_A1] < 0 ||
        fabs(model->of[QN_DEC]) > G_PI / 2)
        return -INFINITY;
    return pairs ? qn_semicoherent(pairs, model) : qn_pulsation_of(model, climb->photons).h;
}

static void ascend(const Climb *climb, const QnPhotonPairs *pairs, double step, double last_step,
                   QnModel *model)
{
    double best = height(climb, pairs, model);
    for (int sweep = 0; sweep < MOST_SWEEPS && step >= last_step; sweep++) {
        const double before = best;
        for (int move = 0; move < 2 * climb->n_axes; move++) {
            QnModel tried = *model;
            for (int i = 0; i < QN_PARAMETERS; i++)
                tried.of[i] += (move % 2 ? -step : step) * climb->axes[move / 2][i];
            const double there = height(climb, pairs, &tried);
            if (there > best) {
                best = there;
                *model = tried;
                move |= 1; /* The way back is known to be worse. */
            }
        }
        /* An axis that hardly matters may gain a little for ever. */
        step /= best - before > LEAST_GAIN * step * step * fabs(before) ? 1 : 2;
    }
}

/* Which harmonic of a pulsar the model is. */
static int harmonic_number(const QnPhotons *photons, const QnModel *model)
{
    static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    const double highest = fmin(QN_HARMONICS, model->of[QN_FREQ] / QN_GAMMA_LOWEST_HZ);
    int number = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(primes); i++) {
        while (number * primes[i] <= highest) {
            const QnModel so_far = qn_model_scaled(*model, 1.0 / number);
            if (qn_h_between(&so_far, photons, primes[i]) < SIGNIFICANT_H)
                break;
            number *= primes[i];
        }
    }
    return number;
}

QnPulsar qn_follow_up(const QnGammaGrid *grid, const QnGammaBox *box, QnModel model, QnRuntime *rt)
{
    const QnPhotons *photons = grid->pairs->photons;
    const double span_s = qn_photons_span_s(photons);
    QnPulsar pulsar = {.s = qn_semicoherent(grid->pairs, &model)};
    Climb climb = {.photons = photons, .box = box, .rt = rt};
    for (int rung = 0; rung == 0 || ldexp(box->window_s, rung) < 4 * span_s; rung++) {
        g_autoptr(QnPhotonPairs) pairs =
            qn_photon_pairs_new(photons, &model, ldexp(box->window_s, rung));
        choose_axes(&climb, pairs, &model);
        ascend(&climb, pairs, FIRST_STEP, LAST_STEP_OF_S, &model);
    }
    pulsar.harmonic = harmonic_number(photons, &model);
    model = qn_model_scaled(model, 1 / pulsar.harmonic);
    g_autoptr(QnPhotonPairs) all = qn_photon_pairs_new(photons, &model, INFINITY);
    choose_axes(&climb, all, &model);
    ascend(&climb, NULL, LAST_STEP_OF_S / pulsar.harmonic, LAST_STEP_OF_H, &model);
    model.of[QN_RA] -= 2 * G_PI * floor(model.of[QN_RA] / (2 * G_PI));
    pulsar.model = model;
    pulsar.h = qn_pulsation_of(&model, photons).h;
    return pulsar;
}

/* follow.c: qn_follow_up climbs S in windows that double until they hold all pairs, and then H. The
 * metric is the shape of a signal's peak, so the slope at one model tells where the peak is. */
#include <complex.h>
#include <math.h>

#include "workloads/gamma/aliases.h"
#include "workloads/gamma/fit.h"
#include "workloads/gamma/gamma.h"

enum {
    MOST_STEPS = 60,
    MOST_HOPS = 4,
};

/* The square of a step is the share of S that it would lose. */
static const double LONGEST_STEP_OF_S = 0.4;
static const double LONGEST_STEP_OF_H = 0.1;
static const double LAST_STEP_OF_S = 0.03;
static const double LAST_GAIN_OF_H = 0.01;
/* Noise exceeds this H once in 20,000 tries. */
static const double SIGNIFICANT_H = 25;
/* A derivative leaves the one value that it was given only by this many standard errors. */
static const double SIGNIFICANT_ERRORS = 4;
/* Timing noise gives young pulsars braking indices of up to about this. */
static const double LARGEST_BRAKING_INDEX = 1e4;

typedef struct {
    const QnExposure *exposure;
    const QnGammaBox *box;
    QnRuntime *rt;
    gboolean is_free[QN_FITTED];
    /* Of each photon's phase, by each parameter that is free. They hardly change during a climb. */
    double *slopes[QN_FITTED];

    const QnPhotonPairs *pairs;
    gboolean is_of_h; /* The climb is of H, and not of the pairs' S. */
    QnAxes axes;
} Climb;

/* A model, and the statistic around it. */
typedef struct {
    QnModel model;
    double height, curvature;
    double slopes[QN_FITTED]; /* Along the axes. */
} Spot;

static void measure_slopes(Climb *climb, const QnModel *model)
{
    const QnPhotons *photons = climb->exposure->photons;
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    for (size_t i = 0; i < photons->count; i++) {
        double slopes[QN_FITTED];
        qn_fitted_slopes(model, &frame, photons, i, slopes);
        for (int k = 0; k < QN_FITTED; k++) {
            if (climb->is_free[k])
                climb->slopes[k][i] = slopes[k];
        }
    }
}

/* In a short window, a step of a parameter that the photons barely bound must not lose the signal
 * for the longer windows. */
static void choose_axes(Climb *climb, const QnModel *model)
{
    const QnGammaBox *box = climb->box;
    const double *of = model->of;
    const double likely_f2dot = LARGEST_BRAKING_INDEX * of[QN_F1DOT] * of[QN_F1DOT] / of[QN_FREQ];
    double reaches[QN_FITTED] = {
        [QN_FREQ] = of[QN_FREQ] / 100,
        [QN_F1DOT] = climb->is_of_h ? QN_GAMMA_MOST_F1DOT : QN_GAMMA_MOST_F1DOT / 10,
        [QN_F2DOT] = climb->is_of_h ? QN_GAMMA_MOST_F2DOT
                                    : fmax(fmin(likely_f2dot, QN_GAMMA_MOST_F2DOT),
                                           fmax(box->f2dot.high - box->f2dot.low, 1e-40)),
        [QN_RA] = box->radius / fmax(cos(of[QN_DEC]), 1e-3),
        [QN_DEC] = box->radius,
        [QN_A1] = fmax(of[QN_A1] / 20, box->a1.high - box->a1.low),
        [QN_TASC] = of[QN_ORBIT_HZ] > 0 ? 0.05 / of[QN_ORBIT_HZ] : 0,
        [QN_ORBIT_HZ] = of[QN_ORBIT_HZ] / 100,
    };
    for (int i = 0; i < QN_FITTED; i++)
        reaches[i] = climb->is_free[i] ? fmax(reaches[i], 1e-40) : 0;
    climb->axes = qn_axes_of(climb->pairs, model, reaches);
}

/* The circle on the sky */

/* The model's place from the circle's centre: east in the real part, and north in the other. */
static double complex sky_offset(const QnGammaBox *box, const QnModel *model)
{
    const QnFrame centre = qn_frame_at(box->centre.ra, box->centre.dec);
    const QnFrame frame = qn_frame_at(model->of[QN_RA], model->of[QN_DEC]);
    return -qn_dot(centre.out, frame.east) - I * qn_dot(centre.out, frame.north);
}

gboolean qn_keeps_to_position(const QnGammaBox *box, const QnModel *model)
{
    return cabs(sky_offset(box, model)) <= 1.01 * box->radius + 1e-12;
}

static double along(double complex a, double complex b)
{
    return creal(a * conj(b));
}

/* Changes the steps as little as will end them within the circle. A spring draws the end to the
 * centre, and its strength is found by bisection. */
static void keep_within_circle(const Climb *climb, const QnModel *model, double *steps)
{
    if (!climb->is_free[QN_RA])
        return;
    double *own = steps + climb->axes.count - 2;
    double complex moves[2]; /* In radii, for a unit step along each axis. */
    for (int i = 0; i < 2; i++) {
        const double *axis = climb->axes.of[climb->axes.count - 2 + i];
        moves[i] = (axis[QN_RA] * cos(model->of[QN_DEC]) + I * axis[QN_DEC]) / climb->box->radius;
    }
    const double complex start = sky_offset(climb->box, model) / climb->box->radius;
    const double wanted[] = {own[0], own[1]};
    if (cabs(start + own[0] * moves[0] + own[1] * moves[1]) <= 1)
        return;
    for (double weak = -20, strong = 40; strong - weak > 1e-6;) {
        const double middle = (weak + strong) / 2;
        const double spring = exp(middle);
        const double a = 1 + spring * along(moves[0], moves[0]);
        const double b = spring * along(moves[0], moves[1]);
        const double c = 1 + spring * along(moves[1], moves[1]);
        const double x = wanted[0] - spring * along(moves[0], start);
        const double y = wanted[1] - spring * along(moves[1], start);
        const double tried[] = {(c * x - b * y) / (a * c - b * b),
                                (a * y - b * x) / (a * c - b * b)};
        if (cabs(start + tried[0] * moves[0] + tried[1] * moves[1]) > 1) {
            weak = middle;
        } else {
            strong = middle;
            memcpy(own, tried, sizeof tried);
        }
    }
}

/* A template at the rim may lie just outside the circle. */
static void enter_circle(const Climb *climb, QnModel *model)
{
    double steps[QN_FITTED] = {0};
    keep_within_circle(climb, model, steps);
    *model = qn_axes_move(&climb->axes, *model, steps);
    if (!qn_keeps_to_position(climb->box, model) || !climb->is_free[QN_RA]) {
        model->of[QN_RA] = climb->box->centre.ra;
        model->of[QN_DEC] = climb->box->centre.dec;
    }
}

/* The climb */

static void add_scaled(double factor, const double *slopes, double *sums)
{
    for (int i = 0; i < QN_FITTED; i++)
        sums[i] += factor * slopes[i];
}

QN_WIDE static double sum_products(const double *a, const double *b, size_t count)
{
    double sums[QN_LANES] = {0};
    size_t first = 0;
    for (; first + QN_LANES <= count; first += QN_LANES) {
        for (int i = 0; i < QN_LANES; i++)
            sums[i] += a[first + i] * b[first + i];
    }
    double sum = qn_sum_of_lanes(sums);
    for (; first < count; first++)
        sum += a[first] * b[first];
    return sum;
}

static Spot spot_at(const Climb *climb, QnModel model)
{
    Spot spot = {.model = model, .height = -INFINITY, .curvature = 1};
    climb->rt->signs_of_life++;
    if (!qn_may_go_on(climb->rt, NULL) || !(model.of[QN_FREQ] > 0) || model.of[QN_A1] < 0 ||
        fabs(model.of[QN_DEC]) > G_PI / 2 || !qn_keeps_to_position(climb->box, &model))
        return spot;
    const size_t count = climb->exposure->photons->count;
    const QnPhotons *edges = climb->is_of_h ? &climb->exposure->edges : &climb->pairs->edges;
    g_autofree double *pulls = g_new(double, count + edges->count);
    if (climb->is_of_h) {
        const QnPulsation pulsation = qn_pulsation_of(&model, climb->exposure, pulls);
        spot.height = pulsation.h;
        spot.curvature = fmax(pulsation.curvature, 1);
    } else {
        spot.height = qn_semicoherent(climb->pairs, &model, pulls);
        spot.curvature = fmax(spot.height, 1);
    }
    double by_parameter[QN_FITTED];
    for (int i = 0; i < QN_FITTED; i++)
        by_parameter[i] = climb->is_free[i] ? sum_products(pulls, climb->slopes[i], count) : 0;
    const QnFrame frame = qn_frame_at(model.of[QN_RA], model.of[QN_DEC]);
    for (size_t i = 0; i < edges->count; i++) {
        double slopes[QN_FITTED] = {0};
        if (pulls[count + i] != 0)
            qn_fitted_slopes(&model, &frame, edges, i, slopes);
        add_scaled(pulls[count + i], slopes, by_parameter);
    }
    for (int axis = 0; axis < climb->axes.count; axis++) {
        for (int i = 0; i < QN_FITTED; i++)
            spot.slopes[axis] += climb->axes.of[axis][i] * by_parameter[i];
    }
    return spot;
}

static double length_of(const double steps[QN_FITTED])
{
    double squares = 0;
    for (int i = 0; i < QN_FITTED; i++)
        squares += steps[i] * steps[i];
    return sqrt(squares);
}

/* Returns the height that it reaches. */
static double ascend(Climb *climb, QnModel *model)
{
    choose_axes(climb, model);
    enter_circle(climb, model);
    Spot best = spot_at(climb, *model);
    double longest = climb->is_of_h ? LONGEST_STEP_OF_H : LONGEST_STEP_OF_S;
    for (int i = 0; i < MOST_STEPS; i++) {
        double steps[QN_FITTED] = {0};
        add_scaled(1 / fmax(2 * best.curvature, length_of(best.slopes) / longest), best.slopes,
                   steps);
        keep_within_circle(climb, &best.model, steps);
        const double length = length_of(steps);
        if (!(length > (climb->is_of_h ? sqrt(LAST_GAIN_OF_H / best.curvature) : LAST_STEP_OF_S)))
            break;
        const Spot tried = spot_at(climb, qn_axes_move(&climb->axes, best.model, steps));
        if (tried.height > best.height)
            best = tried;
        else
            longest = fmin(length, longest) / 2;
    }
    *model = best.model;
    return best.height;
}

/* The scan and S tell the aliases apart by one harmonic, and H by all. */
static void ascend_among_aliases(Climb *climb, const GArray *aliases, QnModel *model)
{
    double h = ascend(climb, model);
    for (int hop = 0; hop < MOST_HOPS && aliases->len > 0 && h > SIGNIFICANT_H; hop++) {
        QnModel alias = qn_best_alias(aliases, climb->exposure, model);
        const double there = ascend(climb, &alias);
        if (!(there > h))
            break;
        h = there;
        *model = alias;
    }
}

static const int PRIMES[] = {2, 3, 5, 7, 11, 13, 17, 19};

/* A fraction of a peak of noise may happen to be a fraction of a pulsar's frequency too. Then the
 * multiples of one prime hold most of the power, and the other harmonics no more than `luck`. */
static gboolean borrows_its_power(const QnExposure *exposure, const QnModel *model, int divisor,
                                  double luck)
{
    const QnPulsation pulsation = qn_pulsation_of(model, exposure, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(PRIMES); i++) {
        double rest = 0;
        for (int k = 1; k <= pulsation.harmonics; k++)
            rest += k % PRIMES[i] ? pulsation.powers[k - 1] - 2 : 0;
        if (PRIMES[i] != divisor && rest < fmin(luck, pulsation.h / 2))
            return TRUE;
    }
    return FALSE;
}

/* Which harmonic of a pulsar the model is. */
static int harmonic_number(const QnGammaParams *params, const QnModel *model)
{
    const double highest = fmin(QN_HARMONICS, model->of[QN_FREQ] / QN_GAMMA_LOWEST_HZ);
    const double luck = SIGNIFICANT_H + 2 * log(params->scan.templates);
    int number = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(PRIMES); i++) {
        /* Pulsars are seldom found at a high harmonic, so noise must pass for one more seldom. */
        const double least_h = SIGNIFICANT_H + 5 * log(PRIMES[i] / 2.0);
        while (number * PRIMES[i] <= highest) {
            const QnModel slower = qn_model_scaled(*model, 1.0 / (number * PRIMES[i]));
            if (qn_h_between(&slower, &params->exposure, PRIMES[i]) < least_h ||
                borrows_its_power(&params->exposure, &slower, PRIMES[i], luck))
                break;
            number *= PRIMES[i];
        }
    }
    return number;
}

/* Puts a derivative back to the one value that it was given, unless the photons ask for another. A
 * needless derivative would spoil the frequency at the epoch. */
static void hold_if_needless(Climb *climb, int parameter, QnRange given, QnPulsar *pulsar)
{
    QnModel *model = &pulsar->model;
    if (given.high > given.low)
        return;
    double errors[QN_FITTED];
    qn_fit_errors(climb->pairs, model, climb->is_free, qn_h_sharpness(model, climb->exposure),
                  errors);
    const double change = given.low / pulsar->harmonic - *qn_fitted(model, parameter);
    if (fabs(change) > SIGNIFICANT_ERRORS * errors[parameter])
        return;
    const int off_sky = climb->axes.count - (climb->is_free[QN_RA] ? 2 : 0);
    const double variance = qn_axes_covariance(&climb->axes, off_sky, parameter, parameter);
    double steps[QN_FITTED] = {0};
    for (int axis = 0; axis < off_sky; axis++)
        steps[axis] = change * climb->axes.of[axis][parameter] / variance;
    *model = qn_axes_move(&climb->axes, *model, steps);
    *qn_fitted(model, parameter) = given.low / pulsar->harmonic;
    climb->is_free[parameter] = FALSE;
    ascend(climb, model);
}

QnPulsar qn_follow_up(const QnGammaParams *params, QnModel model, QnRuntime *rt)
{
    const QnExposure *exposure = &params->exposure;
    const QnGammaBox *box = &params->box;
    const QnPhotonPairs *scanned = params->grid.pairs;
    const double span_s = qn_photons_span_s(&params->photons);
    QnPulsar pulsar = {.s = qn_semicoherent(scanned, &model, NULL)};
    g_autofree double *slopes = g_new(double, params->photons.count *QN_FITTED);
    Climb climb = {.exposure = exposure, .box = box, .rt = rt};
    for (int i = 0; i < QN_FITTED; i++) {
        climb.is_free[i] = i == QN_F1DOT || i == QN_F2DOT || qn_is_fitted(box, model, 1, i);
        climb.slopes[i] = slopes + i * params->photons.count;
    }
    measure_slopes(&climb, &model);
    for (int rung = 0; rung == 0 || ldexp(box->window_s, rung) < 4 * span_s; rung++) {
        g_autoptr(QnPhotonPairs) pairs =
            qn_photon_pairs_new(exposure, &model, ldexp(box->window_s, rung), scanned->in_segments);
        climb.pairs = pairs;
        ascend(&climb, &model);
    }
    pulsar.harmonic = harmonic_number(params, &model);
    pulsar.model = qn_model_scaled(model, 1 / pulsar.harmonic);
    g_autoptr(QnPhotonPairs) all = qn_photon_pairs_new(exposure, &model, INFINITY, FALSE);
    climb.pairs = all;
    climb.is_of_h = TRUE;
    measure_slopes(&climb, &pulsar.model);
    ascend_among_aliases(&climb, params->aliases, &pulsar.model);
    hold_if_needless(&climb, QN_F2DOT, box->f2dot, &pulsar);
    if (!climb.is_free[QN_F2DOT])
        hold_if_needless(&climb, QN_F1DOT, box->f1dot, &pulsar);
    if (!climb.is_free[QN_F1DOT])
        ascend_among_aliases(&climb, params->aliases, &pulsar.model);
    pulsar.model.of[QN_RA] -= 2 * G_PI * floor(pulsar.model.of[QN_RA] / (2 * G_PI));
    pulsar.h = qn_pulsation_of(&pulsar.model, exposure, NULL).h;
    return pulsar;
}

#include "workloads/gamma/doubt.h"

#include <math.h>

#include "base/parallel.h"
#include "workloads/gamma/fit.h"

/* Of the S of photons that all have one phase. */
static const double IN_STEP = 0.9;
/* Steady noise passes this mean of S over the controls once in a few thousand searches. */
static const double RAISED = 0.75;
/* A search of raised noise reaches this many times its level. */
static const double LUCK = 25;
/* The controls are this share of the frequency apart, and at least one over a pair's longest lag.
 * The nearest is this many such steps away. */
static const double STEP_SHARE = 0.00314;
static const double NEAREST = 4.5;

enum {
    CONTROLS = 32,
};

typedef struct {
    const QnPhotonPairs *pairs;
    QnModel found;
    double step_hz;
    double s[CONTROLS];
    double shares[CONTROLS]; /* Of a pulsar's S, which gaps and the window give to each control. */
} Controls;

/* They lie on both sides of the candidate, as far as there is room below it. */
static void score_control(void *data, size_t index)
{
    Controls *controls = data;
    QnModel model = controls->found;
    const double offset_hz = (NEAREST + (double)index) * controls->step_hz;
    const gboolean is_below = index % 2 && model.of[QN_FREQ] - offset_hz > QN_GAMMA_LOWEST_HZ;
    model.of[QN_FREQ] += is_below ? -offset_hz : offset_hz;
    controls->s[index] = qn_semicoherent(controls->pairs, &model, NULL);
    QnPhotonPairs of_photons = *controls->pairs;
    of_photons.edge_partners = NULL;
    const QnModel apart = {
        .of = {[QN_FREQ] = offset_hz, [QN_RA] = model.of[QN_RA], [QN_DEC] = model.of[QN_DEC]}};
    controls->shares[index] = qn_semicoherent(&of_photons, &apart, NULL) / of_photons.greatest;
}

char *qn_gamma_doubt(const QnGammaParams *params, const QnPulsar *pulsar)
{
    const QnPhotonPairs *pairs = params->grid.pairs;
    Controls controls = {.pairs = pairs, .found = qn_model_scaled(pulsar->model, pulsar->harmonic)};
    if (qn_semicoherent(pairs, &controls.found, NULL) > IN_STEP * pairs->greatest)
        return g_strdup("nearly all photons have one phase, as at the rate of a detector's frames "
                        "or clock");
    const double lag_s = fmin(params->box.window_s / 2, qn_photons_span_s(&params->photons));
    controls.step_hz = fmax(STEP_SHARE * controls.found.of[QN_FREQ], 1 / fmax(lag_s, 1));
    qn_parallel_for(CONTROLS, score_control, &controls);
    double mean = 0;
    double level = 0; /* What the candidate does not explain. */
    for (int i = 0; i < CONTROLS; i++) {
        mean += controls.s[i] / CONTROLS;
        level += (controls.s[i] - pulsar->s * controls.shares[i]) / CONTROLS;
    }
    if (level > RAISED && pulsar->s < LUCK * (1 + level))
        return g_strdup_printf("S averages %.1f at other frequencies nearby, as from a burst, "
                               "flicker or afterpulses, which the chance does not allow for",
                               mean);
    return NULL;
}

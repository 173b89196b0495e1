/* rank.c: the pulsars of the follow-up get their chances and errors, and are put in order. */
#include <math.h>

#include "base/order.h"
#include "base/parallel.h"
#include "workloads/gamma/aliases.h"
#include "workloads/gamma/chance.h"
#include "workloads/gamma/fit.h"
#include "workloads/gamma/gamma.h"

/* Noise raises the S of a candidate that the scan has chosen by up to about this much. */
static const double S_OF_LUCK = 3;
/* Noise adds up to about this much to the root of a sidelobe's power. */
static const double ROOT_OF_LUCK = 4;

typedef struct {
    const QnGammaParams *params;
    const QnPhotonPairs *all;
    const QnNoiseOfS *noise;
    QnGammaCandidate *list;
} Ranking;

/* S tells how strong the pulses are, and so what power they would have if the model held their
 * phase throughout. */
static gboolean holds_phase(const Ranking *ranking, const QnGammaCandidate *candidate)
{
    const QnPulsar *pulsar = &candidate->pulsar;
    const double share =
        fmax(pulsar->s - S_OF_LUCK, pulsar->s / 2) / ranking->params->grid.pairs->greatest;
    return candidate->pulsation.powers[(int)pulsar->harmonic - 1] >= share * ranking->all->greatest;
}

/* A model that loses the phase is known only as well as the scan's window tells it. */
static void estimate_errors(const Ranking *ranking, QnGammaCandidate *candidate)
{
    const QnGammaParams *params = ranking->params;
    const QnPulsar *pulsar = &candidate->pulsar;
    gboolean is_free[QN_FITTED];
    for (int i = 0; i < QN_FITTED; i++)
        is_free[i] = qn_is_fitted(&params->box, pulsar->model, pulsar->harmonic, i);
    if (candidate->is_coherent)
        qn_fit_errors(ranking->all, &pulsar->model, is_free,
                      qn_h_sharpness(&pulsar->model, &params->exposure), candidate->errors);
    else
        qn_fit_errors(params->grid.pairs, &pulsar->model, is_free,
                      fmax(pulsar->s, 1) * pulsar->harmonic * pulsar->harmonic, candidate->errors);
    candidate->errors[QN_FREQ] = hypot(candidate->errors[QN_FREQ],
                                       qn_alias_spread_hz(params->aliases, &params->exposure,
                                                          &pulsar->model, candidate->pulsation.h));
}

/* The follow-up of release 0.1 did not keep to the position, and a checkpoint may hold its work. */
static void follow_again_if_astray(const QnGammaParams *params, QnPulsar *pulsar)
{
    if (qn_keeps_to_position(&params->box, &pulsar->model))
        return;
    const double s = pulsar->s;
    QnRuntime rt = {0};
    *pulsar = qn_follow_up(params, qn_model_scaled(pulsar->model, pulsar->harmonic), &rt);
    pulsar->s = s;
}

/* A pulsar with timing noise stands out in S, and a faint one with sharp pulses in H. Taking the
 * better of the two makes two trials. */
static void judge(void *data, size_t index)
{
    const Ranking *ranking = data;
    const QnGammaParams *params = ranking->params;
    QnGammaCandidate *candidate = &ranking->list[index];
    QnPulsar *pulsar = &candidate->pulsar;
    pulsar->harmonic = fmin(fmax(pulsar->harmonic, 1), QN_HARMONICS);
    follow_again_if_astray(params, pulsar);
    candidate->pulsation = qn_pulsation_of(&pulsar->model, &params->exposure, NULL);
    const double by_s = log(params->scan.templates) + qn_s_log_chance(ranking->noise, pulsar->s);
    const double by_h = qn_h_log_trials(ranking->all, &params->box, &pulsar->model,
                                        pulsar->harmonic, &candidate->pulsation) +
                        qn_h_log_chance(candidate->pulsation.h);
    candidate->log_false_alarms = G_LN2 + fmin(by_s, by_h);
    candidate->is_coherent = holds_phase(ranking, candidate);
    estimate_errors(ranking, candidate);
}

static int compare_candidates(const void *left, const void *right)
{
    return QN_ORDER(((const QnGammaCandidate *)left)->log_false_alarms,
                    ((const QnGammaCandidate *)right)->log_false_alarms);
}

/* Whether the candidate's strongest harmonic is an alias or a sidelobe of a harmonic of `better`.
 */
static gboolean leaks_from(const QnGammaParams *params, const QnGammaCandidate *better,
                           const QnGammaCandidate *candidate)
{
    const int strongest = candidate->pulsation.strongest;
    const double middle_s = qn_pairs_middle_s(params->grid.pairs);
    const double freq = strongest * qn_frequency_at(&candidate->pulsar.model, middle_s);
    const double other = qn_frequency_at(&better->pulsar.model, middle_s);
    const double nearest = fmin(fmax(round(freq / other), 1), QN_HARMONICS);
    const double root = sqrt(better->pulsation.powers[(int)nearest - 1] *
                             qn_alias_share(&params->exposure, freq - nearest * other));
    return root > ROOT_OF_LUCK / 2 &&
           sqrt(candidate->pulsation.powers[strongest - 1]) < root + ROOT_OF_LUCK;
}

/* Several harmonics of one pulsar may have been followed, and some are beyond the harmonics that H
 * sums. */
static gboolean repeats_a_better(const QnGammaParams *params, const QnGammaCandidate *list,
                                 guint betters, const QnGammaCandidate *candidate)
{
    const double span_s = qn_photons_span_s(&params->photons);
    const double freq = candidate->pulsar.model.of[QN_FREQ];
    for (guint i = 0; i < betters; i++) {
        const double better = list[i].pulsar.model.of[QN_FREQ];
        if (fabs(freq - better) < params->grid.freq.step ||
            fabs(remainder(freq, better)) * span_s < 1 || leaks_from(params, &list[i], candidate))
            return TRUE;
    }
    return FALSE;
}

GArray *qn_gamma_rank(const QnGammaParams *params, const GArray *pulsars)
{
    GArray *candidates = g_array_new(FALSE, TRUE, sizeof(QnGammaCandidate));
    g_array_set_size(candidates, pulsars->len);
    QnGammaCandidate *list = (QnGammaCandidate *)candidates->data;
    for (guint i = 0; i < pulsars->len; i++)
        list[i].pulsar = g_array_index(pulsars, QnPulsar, i);
    g_autoptr(QnPhotonPairs) all =
        qn_photon_pairs_new(&params->exposure, &params->grid.centre, INFINITY, FALSE);
    g_autoptr(QnNoiseOfS) noise = qn_noise_of_s_new(params->grid.pairs);
    qn_parallel_for(pulsars->len, judge, &(Ranking){params, all, noise, list});
    g_array_sort(candidates, compare_candidates);
    guint kept = 0;
    for (guint i = 0; i < pulsars->len && kept < params->followed; i++) {
        if (!repeats_a_better(params, list, kept, &list[i]))
            list[kept++] = list[i];
    }
    return g_array_set_size(candidates, kept);
}

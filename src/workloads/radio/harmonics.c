/* Folded at u / v of its frequency, a pulsar keeps at most 1 / sqrt(u v) of its S/N. A weaker
 * candidate is flagged if it lies at a fraction u / v, at about the same DM, and is not much
 * brighter than this bound. The margin grows with the S/N, as real pulses vary. */
#include "workloads/radio/harmonics.h"

#include <math.h>

static const double HARMONIC_MARGIN = 3;
static const double MOST_DRIFT = 6;     /* In pulse widths, over the series. */
static const double SIDELOBE_TURNS = 3; /* The drift in turns that sidelobes have. */
static const double BRIGHT_MARGIN = 1.25;

enum {
    MOST_DENOMINATOR = 100,
    MOST_MULTIPLE = 16,
    FUNDAMENTALS = 200, /* This many of the best candidates are tried as fundamentals. */
};

double qn_harmonic_most_snr(double snr, double u, double v)
{
    return HARMONIC_MARGIN + BRIGHT_MARGIN * snr / sqrt(u * v);
}

static double duty_of(const QnCandidate *candidate)
{
    return (double)candidate->width / candidate->bins;
}

static gboolean shares_dm(const QnObservation *observation, const QnCandidate *strong,
                          const QnCandidate *weak)
{
    const double apart = fabs(qn_trial_dm(observation, strong->best.trial) -
                              qn_trial_dm(observation, weak->best.trial));
    return apart * qn_sweep(observation) * observation->head->sample_s <=
           3 * fmax(qn_candidate_width_s(strong), qn_candidate_width_s(weak));
}

/* A refined frequency is good to about 1 / (S/N) turns of its top harmonic. */
double qn_harmonic_error(const QnCandidate *candidate, double multiple)
{
    return SIDELOBE_TURNS * multiple / candidate->best.snr / candidate->harmonics;
}

/* A sum of powers has only so many harmonics of a narrow pulse, and the later ones make sums that
 * may be nearly as bright. They are sought up to twice the `highest` that has been seen. */
static gboolean flag_summed(double duration_s, const QnCandidate *strong, uint32_t *highest,
                            QnCandidate *weak)
{
    for (uint32_t v = 1; v <= weak->harmonics && qn_candidate_may_be_fraction(weak, v); v++) {
        const double u = round(v * strong->period_s / weak->period_s);
        const double error = qn_harmonic_error(strong, u) + qn_harmonic_error(weak, v);
        if (u > fmax(v > 1 ? 0 : MOST_MULTIPLE * strong->harmonics, 2.0 * *highest) ||
            fabs(v * duration_s / weak->period_s - u * duration_s / strong->period_s) >
                fmin(error + duty_of(weak), 1))
            continue;
        weak->numerator = (uint32_t)u;
        weak->denominator = v;
        *highest = MAX(*highest, v > 1 ? 0 : weak->numerator);
        return TRUE;
    }
    return FALSE;
}

static gboolean flag(const QnObservation *observation, double duration_s, const QnCandidate *strong,
                     uint32_t *highest, QnCandidate *weak)
{
    const gboolean is_faster = weak->period_s < strong->period_s;
    const QnCandidate *fast = is_faster ? weak : strong;
    const QnCandidate *slow = is_faster ? strong : weak;
    const double fast_turns = duration_s / fast->period_s;
    const double slow_turns = duration_s / slow->period_s;
    if (strong->harmonics && is_faster && shares_dm(observation, strong, weak) &&
        flag_summed(duration_s, strong, highest, weak))
        return TRUE;
    for (uint32_t v = 1; v <= MOST_DENOMINATOR && shares_dm(observation, strong, weak); v++) {
        const double u = round(v * fast_turns / slow_turns);
        if (weak->best.snr > qn_harmonic_most_snr(strong->best.snr, u, v))
            break;
        if (!qn_candidate_may_be_fraction(weak, is_faster ? v : u))
            continue;
        /* Pulses that drift by some of their widths are still found, but weaker and wider. */
        const double drift = fabs(slow_turns * u / v - fast_turns) / duty_of(fast);
        const gboolean is_wider = qn_candidate_width_s(weak) > qn_candidate_width_s(strong);
        if (drift <= 1 ||
            (is_wider && drift <= fmax(SIDELOBE_TURNS / (u * v * duty_of(fast)), MOST_DRIFT) &&
             weak->best.snr <= BRIGHT_MARGIN * strong->best.snr / sqrt(u * v * drift))) {
            weak->numerator = is_faster ? (uint32_t)u : v;
            weak->denominator = is_faster ? v : (uint32_t)u;
            return TRUE;
        }
    }
    return FALSE;
}

void qn_harmonics_flag(const QnObservation *observation, double duration_s, GArray *list,
                       guint first)
{
    QnCandidate *candidates = (QnCandidate *)list->data;
    for (guint strong = first, tried = 0; strong < list->len && tried < FUNDAMENTALS; strong++) {
        if (candidates[strong].numerator)
            continue;
        tried++;
        uint32_t highest = 0;
        for (guint weak = strong + 1; weak < list->len; weak++) {
            if (!candidates[weak].numerator &&
                flag(observation, duration_s, &candidates[strong], &highest, &candidates[weak]))
                candidates[weak].fundamental = strong;
        }
    }
}

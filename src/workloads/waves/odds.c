#include "workloads/waves/odds.h"

#include <math.h>

#include "search/tails.h"

static const double COHERENT_F_STAR = 15; /* Segments get the F that is as rare in noise. */
/* Templates closer than this, in units of the metric, are not separate trials. */
static const double CLOSEST = 0.25;
/* A line is where the other detectors add less than this share of what a signal would. */
static const double CONFIRMED = 0.3;
static const double CONFIRMED_OF_LEAST = 0.6; /* And this, for the polarisation they see worst. */

static uint32_t sighted_of(const QnWavesData *data)
{
    return data->segments->len - data->blind_segments;
}

/* The logarithm of the chance that noise exceeds F in so many segments. Each has two powers. */
static double log_tail(uint32_t segments, double f)
{
    return qn_log_power_tail(2 * segments, f);
}

static double f_with_tail(uint32_t segments, double log_chance)
{
    return qn_power_with_tail(2 * segments, log_chance);
}

static double trials_along(const QnAxis *axis, double loss)
{
    return 1 + (double)(axis->count - 1) * fmin(axis->step * sqrt(loss) / CLOSEST, 1);
}

/* Over hours, one detector may see a polarisation to which the others are nearly blind. The least
 * ratio is the smaller root of det(others - ratio * own). */
static double least_of_others(const QnWavesData *data, uint32_t detector)
{
    QnAntenna own = {0};
    QnAntenna others = {0};
    for (const QnSft *sft = data->sfts; sft < data->sfts + data->count; sft++)
        qn_antenna_add(sft->detector == detector ? &own : &others, sft);
    const double of_own = own.aa * own.bb - own.ab * own.ab;
    const double of_others = others.aa * others.bb - others.ab * others.ab;
    const double mixed = own.aa * others.bb + own.bb * others.aa - 2 * own.ab * others.ab;
    const double root = sqrt(fmax(mixed * mixed - 4 * of_own * of_others, 0));
    return mixed > 0 ? 2 * fmax(of_others, 0) / (mixed + root) : 0;
}

QnOdds qn_odds_of(const QnWavesGrid *grid)
{
    const QnWavesData *data = grid->data;
    QnOdds odds = {data, .trials = 1};
    double total = 0;
    for (const QnSft *sft = data->sfts; sft < data->sfts + data->count; sft++) {
        odds.shares[sft->detector] += sft->a * sft->a + sft->b * sft->b;
        total += sft->a * sft->a + sft->b * sft->b;
    }
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        odds.shares[detector] /= total;
        odds.least_of_others[detector] = least_of_others(data, detector);
        odds.detectors += data->has_detector[detector] ? 1 : 0;
    }
    for (int k = 0; k < QN_SPINS; k++)
        odds.trials *= trials_along(&grid->axes[k], grid->loss[k]);
    for (int k = 0; k < QN_AIMS; k++)
        odds.trials *= trials_along(&grid->aims.axes[k], grid->aims.loss[k]);
    odds.threshold = 2 * f_with_tail(sighted_of(data), log(QN_FALSE_ALARMS / odds.trials)) +
                     QN_BLIND_TWO_F * data->blind_segments;
    odds.f_star = f_with_tail(data->segments->len, log_tail(1, COHERENT_F_STAR));
    return odds;
}

double qn_log10_false_alarms(const QnOdds *odds, double two_f)
{
    const double f = (two_f - QN_BLIND_TWO_F * odds->data->blind_segments) / 2;
    return (log(odds->trials) + log_tail(sighted_of(odds->data), f)) / G_LN10;
}

/* A line is as likely as none, and as likely in each detector. */
double qn_log_bsgl(const QnOdds *odds, const QnTwoF *two_f)
{
    if (odds->detectors < 2)
        return NAN;
    double largest = odds->f_star;
    for (int detector = 0; detector < QN_DETECTORS; detector++)
        largest = fmax(largest,
                       odds->data->has_detector[detector] ? two_f->of_detector[detector] / 2 : 0);
    double others = exp(odds->f_star - largest);
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        if (odds->data->has_detector[detector])
            others += exp(two_f->of_detector[detector] / 2 - largest) / odds->detectors;
    }
    return (two_f->joint / 2 - largest - log(others / 2)) / G_LN10;
}

int qn_line_in(const QnOdds *odds, const QnTwoF *two_f)
{
    const double segments = odds->data->segments->len;
    int line = -1;
    for (int detector = 0; odds->detectors > 1 && detector < QN_DETECTORS; detector++) {
        const double alone = two_f->of_detector[detector];
        if (!odds->data->has_detector[detector] || fmax(alone, two_f->joint) < odds->threshold)
            continue;
        const double ratio = fmin(1 / odds->shares[detector] - 1,
                                  odds->least_of_others[detector] * CONFIRMED_OF_LEAST / CONFIRMED);
        const double expected = (alone - 4 * segments) * ratio;
        if (two_f->joint - alone <
                CONFIRMED * fmin(expected, two_f->joint - 4 * segments) - 4 * sqrt(segments) &&
            (line < 0 || alone > two_f->of_detector[line]))
            line = detector;
    }
    return line;
}

gboolean qn_can_tell_line(const QnOdds *odds, const QnTwoF *two_f)
{
    const double segments = odds->data->segments->len;
    double added = INFINITY;
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        const double expected = (two_f->joint - 4 * segments) * (1 - odds->shares[detector]);
        if (odds->data->has_detector[detector])
            added = fmin(added, fmin(expected, two_f->joint - two_f->of_detector[detector]));
    }
    return added > 4 * sqrt(segments);
}

double qn_median_two_f(const QnWavesData *data)
{
    return 2 * f_with_tail(sighted_of(data), -G_LN2) + QN_BLIND_TWO_F * data->blind_segments;
}

/* Sankaran's (1963) normal approximation to the non-central chi-squared. */
double qn_chance_of_reaching(const QnWavesData *data, double power, double two_f)
{
    const double degrees = 4.0 * sighted_of(data);
    const double mean = degrees + power;
    const double spread = degrees + 2 * power;
    const double h = 1 - 2 * mean * (degrees + 3 * power) / (3 * spread * spread);
    const double p = spread / (mean * mean);
    const double m = (h - 1) * (1 - 3 * h);
    const double value = fmax(two_f - QN_BLIND_TWO_F * data->blind_segments, 0);
    const double deviate = (pow(value / mean, h) - 1 - h * p * (h - 1 - (2 - h) * m * p / 2)) /
                           (h * sqrt(2 * p) * (1 + m * p / 2));
    return erfc(deviate / G_SQRT2) / 2;
}

/* A line of frequency F shows at u / v of F with about 1 / sqrt(u v) of its S/N: a comb of teeth.
 * Every period lies near some fraction, and the mains wander, so nearness alone tells nothing. Each
 * of the best candidates is therefore tried as a tooth, which fixes F. The line is real if more of
 * the other candidates are teeth of that F than chance allows. A candidate then belongs to the line
 * if the line could give it its period, its width and, at its DM, its S/N. */
#include "workloads/radio/mains.h"

#include <math.h>

#include "base/order.h"
#include "workloads/radio/harmonics.h"
#include "workloads/radio/samples.h"

static const QnSpan MAINS[] = {{49.5, 50.5}, {59.4, 60.6}};
static const double STEADY = 0.4;        /* The mains seldom leave this share of their spans. */
static const double WIDEST_ZAP = 0.02;   /* Of its frequency; a wider span is no line. */
static const double WANDER = 0.002;      /* Of its frequency, during one observation. */
static const double DRIFT = 0.5;         /* In turns of the line, over the series. */
static const double WIDEST_PULSE = 0.75; /* Of a turn of the line. */
static const double ALIKE = 0.6; /* The S/N that teeth imply for the line agree to this share. */
static const double LUCK = 1e-3; /* A comb must be less likely than this by chance. */
static const double LONE_LUCK = 0.02; /* The same for a lone tooth of a zapped line. */

enum {
    ANCHORS = 32,    /* So many of the witnesses are tried as the first tooth. */
    WITNESSES = 200, /* The best candidates that are no harmonic of another. */
    LEADING = 4, /* So many teeth must show that the comb is not of a multiple of their spacing. */
    MOST_GUESSES = 16,
    MOST_TERM = 16, /* The smaller term of a flagged fraction. */
    SIMPLE = 4,     /* The most that u v is for a lone tooth of a zapped line. */
    ZAPPED = -1,    /* It stands in `mains_hz` until the candidate is removed. */
};

typedef struct {
    double u, v;
} Fraction;

typedef struct {
    double hz, wander_hz;
    double chance; /* That so many candidates are teeth by luck. */
    guint n_teeth;
    const QnCandidate *teeth[WITNESSES];
} Comb;

typedef struct {
    const QnObservation *observation;
    double duration_s;
    GArray *list;
    const QnCandidate *witnesses[WITNESSES];
    guint n_witnesses;
} Sifter;

static double common_divisor(double a, double b)
{
    while (b > 0) {
        const double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return a;
}

/* The nearest fraction whose smaller term divides `term`, in its lowest terms. */
static Fraction fraction_of(const QnCandidate *candidate, double hz, double term)
{
    const double turns = hz * candidate->period_s;
    const double other = round(term * fmax(turns, 1 / turns));
    const double divisor = common_divisor(other, term);
    return turns > 1 ? (Fraction){term / divisor, other / divisor}
                     : (Fraction){other / divisor, term / divisor};
}

static double line_hz(const QnCandidate *candidate, Fraction fraction)
{
    return fraction.v / fraction.u / candidate->period_s;
}

static double line_snr(const QnCandidate *candidate, Fraction fraction)
{
    return candidate->best.snr * sqrt(fraction.u * fraction.v);
}

/* Teeth are sought at the fractions of F and of 2 F, since rectified mains have only the latter. */
static Fraction tooth_of(const QnCandidate *candidate, double hz)
{
    return fraction_of(candidate, hz, 2);
}

/* How many lines within `span_hz` about `hz` have a tooth at a period like the candidate's. */
static double lines_within(const QnCandidate *candidate, double hz, double span_hz)
{
    const double turns = hz * candidate->period_s;
    return 2 * span_hz / hz * fmax(turns, 1 / turns);
}

static gboolean is_narrow(const QnCandidate *candidate, double hz)
{
    return candidate->width <= 2 || qn_candidate_width_s(candidate) * hz <= WIDEST_PULSE;
}

/* The lag across the band at the candidate's DM, in turns of the line. */
static double lag_of(const Sifter *sifter, const QnCandidate *candidate, double hz)
{
    const QnObservation *observation = sifter->observation;
    return qn_trial_dm(observation, candidate->best.trial) * qn_sweep(observation) *
           observation->head->sample_s * hz;
}

/* How far from the comb's line a candidate at the fraction may put the line. */
static double tolerance_hz(const Sifter *sifter, const Comb *comb, Fraction fraction)
{
    return comb->wander_hz + DRIFT / sifter->duration_s / fraction.u;
}

/* A harmonic of wandering mains is brightest where they drifted for a while, off their mean. */
static double drift_hz(const Sifter *sifter, const Comb *comb, const QnCandidate *candidate,
                       Fraction fraction)
{
    const double drift = fabs(candidate->fdot) * sifter->duration_s / 2 / fraction.u;
    return fraction.v == 1 && drift <= WANDER * comb->hz ? drift : 0;
}

static gboolean lies_at(const Sifter *sifter, const Comb *comb, const QnCandidate *candidate,
                        Fraction fraction)
{
    return qn_candidate_may_be_fraction(candidate, fraction.v) &&
           fabs(line_hz(candidate, fraction) - comb->hz) <=
               tolerance_hz(sifter, comb, fraction) + drift_hz(sifter, comb, candidate, fraction);
}

/* Finding a comb */

/* The S/N that a tooth implies for the line, over what the first tooth implies. Harmonics have
 * strengths of their own, and so count as alike. */
static double strength_of(const Comb *comb, const QnCandidate *tooth)
{
    const Fraction fraction = tooth_of(tooth, comb->hz);
    const Fraction first = tooth_of(comb->teeth[0], comb->hz);
    return fraction.v == 1 ? 1 : line_snr(tooth, fraction) / line_snr(comb->teeth[0], first);
}

static gboolean is_new_tooth(const Sifter *sifter, const Comb *comb, const QnCandidate *candidate)
{
    const Fraction fraction = tooth_of(candidate, comb->hz);
    if (!lies_at(sifter, comb, candidate, fraction))
        return FALSE;
    for (guint i = 0; i < comb->n_teeth; i++) {
        const Fraction known = tooth_of(comb->teeth[i], comb->hz);
        if (known.u == fraction.u && known.v == fraction.v)
            return FALSE;
    }
    return strength_of(comb, candidate) >= ALIKE && strength_of(comb, candidate) <= 1 / ALIKE;
}

/* Whether the first tooth is only a weak fraction of a pulsar that lies on the comb. */
static gboolean is_outshone(const Sifter *sifter, const Comb *comb)
{
    guint brighter = 0;
    for (guint i = 0; i < MIN(sifter->list->len, WITNESSES); i++) {
        const QnCandidate *other = &g_array_index(sifter->list, QnCandidate, i);
        brighter += lies_at(sifter, comb, other, tooth_of(other, comb->hz)) &&
                    strength_of(comb, other) > 1 / ALIKE;
    }
    return brighter > 1;
}

/* Teeth whose fractions share a factor are the comb of another frequency, such as a pulsar's. The
 * chance is bounded by the first term of Poisson's, times the places where the list could end. */
static Comb comb_through(const Sifter *sifter, const QnCandidate *anchor, double hz,
                         double wander_hz)
{
    Comb comb = {hz, wander_hz, INFINITY, 1, {anchor}};
    Fraction common = tooth_of(anchor, hz);
    double expected = 0;
    for (guint i = 0; i < sifter->n_witnesses; i++) {
        const QnCandidate *witness = sifter->witnesses[i];
        const Fraction fraction = tooth_of(witness, hz);
        const double chance = lines_within(witness, hz, 2 * tolerance_hz(sifter, &comb, fraction));
        if (witness == anchor || chance > 0.5 || !is_narrow(witness, hz))
            continue;
        expected += chance;
        if (!is_new_tooth(sifter, &comb, witness))
            continue;
        if (comb.n_teeth < LEADING)
            common = (Fraction){common_divisor(common.u, fraction.u),
                                common_divisor(common.v, fraction.v)};
        double luck = i + 1;
        for (guint k = 1; k <= comb.n_teeth; k++)
            luck *= expected / k;
        comb.teeth[comb.n_teeth++] = witness;
        comb.chance = common.u <= 2 && common.v == 1 ? fmin(comb.chance, luck) : comb.chance;
    }
    return comb;
}

/* Returns the least likely comb, of a line that is steady or wanders. Its frequency is the median
 * of its teeth's. */
static Comb best_comb(const Sifter *sifter, const QnCandidate *anchor, double hz)
{
    Comb best = comb_through(sifter, anchor, hz, 0);
    for (int i = 0; ldexp(DRIFT, i) / sifter->duration_s <= WANDER * hz; i++) {
        const Comb comb = comb_through(sifter, anchor, hz, ldexp(DRIFT, i) / sifter->duration_s);
        best = comb.chance < best.chance ? comb : best;
    }
    best.chance = is_outshone(sifter, &best) ? INFINITY : best.chance;
    double lines[WITNESSES];
    for (guint i = 0; i < best.n_teeth; i++)
        lines[i] = line_hz(best.teeth[i], tooth_of(best.teeth[i], hz));
    best.hz = qn_median(lines, best.n_teeth);
    return best;
}

/* Flagging a comb */

typedef struct {
    double snr;
    double lag; /* NaN if the teeth agree on no DM, as those of a narrow band do not. */
} Line;

/* The line's S/N is from the second highest tooth, in case one is a pulsar. */
static Line line_of(const Sifter *sifter, const Comb *comb)
{
    double snrs[WITNESSES];
    double lags[WITNESSES];
    for (guint i = 0; i < comb->n_teeth; i++) {
        snrs[i] = -line_snr(comb->teeth[i], tooth_of(comb->teeth[i], comb->hz));
        lags[i] = lag_of(sifter, comb->teeth[i], comb->hz);
    }
    qsort(snrs, comb->n_teeth, sizeof *snrs, qn_compare_doubles);
    qsort(lags, comb->n_teeth, sizeof *lags, qn_compare_doubles);
    const double lag = lags[(comb->n_teeth - 1) / 2];
    guint near = 0;
    for (guint i = 0; i < comb->n_teeth; i++)
        near += fabs(lags[i] - lag) <= 1;
    return (Line){-snrs[comb->n_teeth > 2], 2 * near >= comb->n_teeth ? lag : NAN};
}

/* Smeared over more than half a turn, a line fades with the inverse of the smear. However wide a
 * boxcar is, it gains no more flux than one pulse has. */
static gboolean is_of_line(const Sifter *sifter, const Comb *comb, Line line,
                           const QnCandidate *candidate)
{
    const double smear = isnan(line.lag) ? 0 : fabs(lag_of(sifter, candidate, comb->hz) - line.lag);
    const double dilution =
        is_narrow(candidate, comb->hz) ? 1 : 2 * qn_candidate_width_s(candidate) * comb->hz;
    const double snr = line.snr / fmax(2 * smear, 1) / sqrt(dilution);
    for (int term = 1; term <= MOST_TERM; term++) {
        const Fraction fraction = fraction_of(candidate, comb->hz, term);
        if (lies_at(sifter, comb, candidate, fraction) &&
            ((fraction.v == 1 && smear <= 1) ||
             candidate->best.snr <= qn_harmonic_most_snr(snr, fraction.u, fraction.v)))
            return TRUE;
    }
    return FALSE;
}

/* The sidelobes of teeth lie off the comb, but have been flagged as the teeth's harmonics. */
static void flag_comb(const Sifter *sifter, const Comb *comb, double flag)
{
    QnCandidate *all = (QnCandidate *)sifter->list->data;
    const Line line = line_of(sifter, comb);
    for (QnCandidate *candidate = all; candidate < all + sifter->list->len; candidate++) {
        const gboolean is_sidelobe = candidate->numerator && is_narrow(candidate, comb->hz) &&
                                     all[candidate->fundamental].mains_hz == flag;
        if (candidate->mains_hz == 0 && (is_sidelobe || is_of_line(sifter, comb, line, candidate)))
            candidate->mains_hz = flag;
    }
}

/* The search for lines */

/* A candidate needs no comb if it is the mains' own frequency or twice that, with no sign of being
 * dispersed; or if it is a simple fraction of a zapped line. */
static gboolean is_enough_alone(const Sifter *sifter, const QnCandidate *anchor, double hz,
                                QnSpan span, double chance, gboolean is_mains)
{
    const Fraction fraction = tooth_of(anchor, hz);
    if (!is_mains)
        return fraction.u * fraction.v <= SIMPLE && chance < LONE_LUCK;
    return fraction.v == 1 && fraction.u <= 2 &&
           fabs(2 * hz - span.low - span.high) <= STEADY * (span.high - span.low) &&
           (anchor->best.trial == 0 || anchor->ignores_dm || lag_of(sifter, anchor, hz) <= 0.5);
}

/* `spans` is the number of spans that are tried, as each is a further chance. */
static void try_anchor(const Sifter *sifter, guint rank, QnSpan span, guint spans,
                       gboolean is_mains)
{
    const QnCandidate *anchor = sifter->witnesses[rank];
    const double chance = spans * lines_within(anchor, span.low, span.high - span.low);
    const double low = span.low * anchor->period_s; /* In turns of the line. */
    const double high = span.high * anchor->period_s;
    const double first = ceil(high > 1 ? 2 * low : 2 / high);
    const double last = floor(high > 1 ? 2 * high : 2 / low);
    for (int i = 0; i <= last - first && last - first < MOST_GUESSES && anchor->mains_hz == 0;
         i++) {
        const double hz = (high > 1 ? (first + i) / 2 : 2 / (first + i)) / anchor->period_s;
        if (!is_narrow(anchor, hz))
            continue;
        Comb comb = best_comb(sifter, anchor, hz);
        if (comb.n_teeth <= (is_mains ? 2 : 1) || comb.chance * chance * (rank + 1) >= LUCK) {
            if (!is_enough_alone(sifter, anchor, hz, span, chance, is_mains))
                continue;
            comb = (Comb){hz, 0, 0, 1, {anchor}};
        }
        flag_comb(sifter, &comb, is_mains ? comb.hz : ZAPPED);
    }
}

static void try_spans(const Sifter *sifter, const QnSpan *spans, guint count, gboolean is_mains)
{
    for (guint rank = 0; rank < MIN(sifter->n_witnesses, ANCHORS); rank++) {
        for (const QnSpan *span = spans; span < spans + count; span++) {
            if (span->low > 0 && (is_mains || span->high - span->low <= WIDEST_ZAP * span->low))
                try_anchor(sifter, rank, *span, count, is_mains);
        }
    }
}

/* Appends the candidates of the mains, or else those of no line, and flags their harmonics anew. */
static void append_part(const Sifter *sifter, gboolean of_mains, GArray *to)
{
    const guint first = to->len;
    for (guint i = 0; i < sifter->list->len; i++) {
        QnCandidate candidate = g_array_index(sifter->list, QnCandidate, i);
        candidate.numerator = candidate.denominator = candidate.fundamental = 0;
        if (of_mains ? candidate.mains_hz > 0 : candidate.mains_hz == 0)
            g_array_append_val(to, candidate);
    }
    qn_harmonics_flag(sifter->observation, sifter->duration_s, to, first);
}

void qn_mains_sift(const QnObservation *observation, double duration_s, const GArray *zapped,
                   GArray *list)
{
    Sifter sifter = {observation, duration_s, .list = list};
    qn_harmonics_flag(observation, duration_s, list, 0);
    for (guint i = 0; i < list->len && sifter.n_witnesses < WITNESSES; i++) {
        if (!g_array_index(list, QnCandidate, i).numerator)
            sifter.witnesses[sifter.n_witnesses++] = &g_array_index(list, QnCandidate, i);
    }
    if (zapped)
        try_spans(&sifter, (const QnSpan *)zapped->data, zapped->len, FALSE);
    for (guint i = 0; i < list->len; i++) {
        QnCandidate *candidate = &g_array_index(list, QnCandidate, i);
        candidate->mains_hz =
            qn_is_zapped(observation, zapped, candidate->period_s) ? ZAPPED : candidate->mains_hz;
    }
    try_spans(&sifter, MAINS, G_N_ELEMENTS(MAINS), TRUE);
    g_autoptr(GArray) sifted = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    append_part(&sifter, FALSE, sifted);
    append_part(&sifter, TRUE, sifted);
    g_array_append_vals(g_array_set_size(list, 0), sifted->data, sifted->len);
}

gboolean qn_mains_are_near(double hz)
{
    for (const QnSpan *span = MAINS; span < MAINS + G_N_ELEMENTS(MAINS); span++) {
        if ((hz >= span->low && hz <= span->high) || (hz >= 2 * span->low && hz <= 2 * span->high))
            return TRUE;
    }
    return FALSE;
}

gboolean qn_is_zapped(const QnObservation *observation, const GArray *zapped, double period_s)
{
    const double hz = 1 / period_s / qn_motion_doppler(observation->motion);
    return qn_spans_meet(zapped, hz, hz);
}

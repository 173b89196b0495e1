/* Each candidate, from the best down, lays its harmonics down as lines. A weaker signal loses from
 * each of its own harmonics what those lines could leak into it, and stays if the rest is still
 * significant. A narrow pulse's sums at many multiples of its frequency are about equal, so a
 * fundamental goes ahead of its better multiples, and takes them in. */
#include "workloads/radio/fourier/sift.h"

#include <math.h>

#include "search/tails.h"
#include "workloads/radio/fourier/measure.h"
#include "workloads/radio/harmonics.h"

static const double LEAK_MARGIN = 1.3; /* In amplitude. */
static const double FAINTEST_LINE = 6;
static const double SLIGHT_LEAK = 0.25; /* Less than this is part of the noise. */
/* Without the multiples of any one harmonic, a fundamental keeps this share of the power of the
 * signal that it stands for, and has at most this chance. */
static const double OWN_SHARE = 0.1;
static const double OWN_CHANCE = 1e-3;
/* A sum of others' lines has a rest that is likelier than this. It is considered after them, as if
 * it had this share of its score. */
static const double BORROWED_CHANCE = 1e-9;
static const float BORROWED_SHARE = 0.25F;

enum {
    BUCKET = 256, /* In bins. */
    SIDELOBES = 64,
    MOST_MULTIPLE = 256,
    MOST_ALIASED = 8, /* Times the harmonics in a sum. */
    Z_OVER_R = 8,     /* In their errors. */
    FEWEST_TO_TRIM = 4,
    NOWHERE = G_MAXINT,
};

typedef struct {
    QnOffset at;
    double power;
    guint owner; /* In the list of candidates. */
} Line;

typedef struct {
    const QnFourierPlan *plan;
    const QnMeasurement *measured;
    GArray *list;
    GHashTable *buckets; /* From r / BUCKET to an array of Line. */
    double sampling_r;   /* The telescope's rate of samples, in bins of the frame. */
} Sifter;

QnCandidate qn_fourier_candidate(const QnFourierPlan *plan, const QnDetection *detection,
                                 QnOffset at, double power)
{
    const QnFourierPoint point = qn_fourier_point(detection);
    QnCandidate candidate = {.best = *detection,
                             .width = 1,
                             .members = 1,
                             .period_s = 1 / qn_fourier_hz(plan, at),
                             .bins = 2 * point.harmonics,
                             .harmonics = point.harmonics,
                             .fdot = qn_fourier_fdot(plan, at),
                             .power = power};
    candidate.best.score = (float)qn_fourier_score(plan, point.stage, power);
    candidate.best.snr = (float)qn_fourier_snr(point.harmonics, power);
    return candidate;
}

/* The most of a line's power that a template gets, which is `apart` from it. */
static double leak_of(QnOffset apart)
{
    const double spread = fmin(1, 2.5 / fabs(apart.z));
    const double beyond = fabs(apart.r) - fabs(apart.z) / 2;
    return beyond > 0 ? fmin(spread, 1 / pow(G_PI * beyond, 2)) : spread;
}

/* The power that all lines leak to `at`. *chief becomes any line that leaks more than it says. */
static double leak_to(const Sifter *sifter, QnOffset at, Line *chief)
{
    const double reach = 2.0 * sifter->plan->rows + SIDELOBES;
    double sum = 0;
    for (int i = (int)(fmax(at.r - reach, 0) / BUCKET); i <= (int)((at.r + reach) / BUCKET); i++) {
        const GArray *lines = g_hash_table_lookup(sifter->buckets, GINT_TO_POINTER(i));
        for (guint k = 0; lines && k < lines->len; k++) {
            Line line = g_array_index(lines, Line, k);
            line.power *= leak_of((QnOffset){line.at.r - at.r, line.at.z - at.z});
            sum += line.power > SLIGHT_LEAK ? line.power : 0;
            *chief = line.power > chief->power ? line : *chief;
        }
    }
    return sum;
}

static void lay_line(Sifter *sifter, Line line)
{
    void *key = GINT_TO_POINTER((int)(line.at.r / BUCKET));
    if (line.power < FAINTEST_LINE)
        return;
    if (!g_hash_table_contains(sifter->buckets, key))
        g_hash_table_insert(sifter->buckets, key, g_array_new(FALSE, FALSE, sizeof(Line)));
    g_array_append_val(g_hash_table_lookup(sifter->buckets, key), line);
}

/* The least power above the noise that a signal keeps without the multiples of a harmonic; or 0, if
 * that is not significant. The brightest of the rest is left out, as it may be another's line. */
static double surest_power(const float *powers, uint32_t harmonics)
{
    double least = harmonics > 1 ? INFINITY : 0;
    for (uint32_t every = 2; every <= harmonics; every++) {
        uint32_t terms = 0;
        double sum = 0;
        double brightest = 0;
        for (uint32_t h = 1; h <= harmonics; h++) {
            const double power = h % every ? powers[h - 1] : 0;
            terms += h % every != 0;
            sum += power;
            brightest = fmax(brightest, power);
        }
        if (terms >= FEWEST_TO_TRIM) {
            sum -= brightest;
            terms--;
        }
        const gboolean is_sure = sum > terms && qn_log_power_tail(terms, sum) < log(OWN_CHANCE);
        least = fmin(least, is_sure ? sum - terms : 0);
    }
    return least;
}

/* Whether a sum is only of two lines that happen to lie on it, neither being its first harmonic. */
static gboolean is_borrowed(const float *powers, uint32_t harmonics)
{
    if (harmonics < FEWEST_TO_TRIM)
        return FALSE;
    double sum = 0;
    double brightest = 0;
    double second = 0;
    for (uint32_t i = 0; i < harmonics; i++) {
        sum += powers[i];
        second = fmax(second, fmin(brightest, powers[i]));
        brightest = fmax(brightest, powers[i]);
    }
    const double rest = fmax(sum - brightest - second, harmonics - 2);
    return powers[0] < second && rest < OWN_SHARE * sum &&
           qn_log_power_tail(harmonics - 2, rest) > log(BORROWED_CHANCE);
}

/* Whether the strong one's harmonics all lie on the weak one's. */
static gboolean is_multiple(const Sifter *sifter, const QnCandidate *strong,
                            const QnCandidate *weak)
{
    const QnMeasurement *high = &sifter->measured[strong->target];
    const QnMeasurement *low = &sifter->measured[weak->target];
    const double multiple = round(high->r / low->r);
    const double error = qn_harmonic_error(strong, 1) + qn_harmonic_error(weak, multiple);
    return multiple > 1 && multiple <= MOST_MULTIPLE && fabs(high->r - multiple * low->r) < error &&
           fabs(high->z - multiple * low->z) < Z_OVER_R * error;
}

/* For each of `all`, the index of the slowest later one that is its fundamental; or its own. */
static guint *fundamentals_of(const Sifter *sifter, const GArray *all)
{
    const QnCandidate *candidates = (const QnCandidate *)all->data;
    guint *fundamentals = g_new(guint, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        const QnCandidate *weak = &candidates[i];
        const double power = surest_power(sifter->measured[weak->target].powers, weak->harmonics);
        fundamentals[i] = i;
        for (guint k = 0; power > 0 && k < i; k++) {
            if (power > OWN_SHARE * candidates[k].power &&
                weak->period_s > candidates[fundamentals[k]].period_s &&
                is_multiple(sifter, &candidates[k], weak))
                fundamentals[k] = i;
        }
    }
    return fundamentals;
}

/* A sum that the Nyquist frequency has ended goes on beyond it, and sampling mirrors those
 * harmonics back. A sample is a mean over its time, which dims them by at least their number. */
static void lay_aliases(Sifter *sifter, const Line *lines, uint32_t harmonics)
{
    const QnOffset first = lines[0].at;
    if (harmonics < 2 || 4 * harmonics * first.r < sifter->sampling_r)
        return;
    double power = 0;
    for (uint32_t h = harmonics / 2 + 1; h <= harmonics; h++)
        power = fmax(power, lines[h - 1].power * h * h);
    for (uint32_t h = (uint32_t)ceil(sifter->sampling_r / 2 / first.r);
         h <= MOST_ALIASED * harmonics; h++) {
        const double r = remainder(h * first.r, sifter->sampling_r);
        lay_line(
            sifter,
            (Line){{fabs(r), r < 0 ? h * -first.z : h * first.z}, power / h / h, lines[0].owner});
    }
}

/* Lists the candidate, or adds it to the one at `owner` if that is not NOWHERE. Returns the place
 * in the list that has its lines; or NOWHERE, if others explain it. */
static guint consider(Sifter *sifter, QnCandidate candidate, guint owner)
{
    const QnMeasurement *measurement = &sifter->measured[candidate.target];
    const uint32_t stage = qn_fourier_point(&candidate.best).stage;
    QnCandidate *listed = (QnCandidate *)sifter->list->data;
    const guint place = MIN(owner, sifter->list->len);
    Line lines[QN_FOURIER_MOST_HARMONICS];
    float owns[QN_FOURIER_MOST_HARMONICS];
    Line chief = {.power = SLIGHT_LEAK, .owner = NOWHERE};
    double own = 0;
    for (uint32_t i = 0; i < candidate.harmonics; i++) {
        const QnOffset at = {(i + 1) * measurement->r, (i + 1) * measurement->z};
        const double power = measurement->powers[i];
        const double rest = sqrt(power) - LEAK_MARGIN * sqrt(leak_to(sifter, at, &chief));
        lines[i] = (Line){at, fmin(fmax(pow(fmax(rest, 0), 2), 1), power), place};
        owns[i] = (float)lines[i].power;
        own += lines[i].power;
    }
    own = fmin(own, candidate.power);
    if (owner != NOWHERE) {
        listed[owner].members += candidate.members;
    } else if (own > sifter->plan->stages[stage].threshold) {
        candidate.best.score = (float)qn_fourier_score(sifter->plan, stage, own);
        candidate.best.snr = (float)qn_fourier_snr(candidate.harmonics, own);
        candidate.is_whole = surest_power(owns, candidate.harmonics) > OWN_SHARE * own;
        g_array_append_val(sifter->list, candidate);
    } else {
        if (chief.owner != NOWHERE)
            listed[chief.owner].members += candidate.members;
        return NOWHERE;
    }
    for (uint32_t i = 0; i < candidate.harmonics; i++)
        lay_line(sifter, lines[i]);
    lay_aliases(sifter, lines, candidate.harmonics);
    return place;
}

static void consider_all(Sifter *sifter, const GArray *all)
{
    const QnCandidate *candidates = (const QnCandidate *)all->data;
    g_autofree guint *fundamentals = fundamentals_of(sifter, all);
    g_autofree gboolean *is_done = g_new0(gboolean, all->len + 1);
    g_autofree guint *places = g_new0(guint, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        guint root = i;
        while (fundamentals[root] != root)
            root = fundamentals[root];
        if (!is_done[root])
            places[root] = consider(sifter, candidates[root], NOWHERE);
        is_done[root] = TRUE;
        if (root != i)
            consider(sifter, candidates[i], places[root]);
    }
}

GArray *qn_fourier_sift(const QnDetections *detections, const QnTargets *targets)
{
    g_assert(detections->measured->len == targets->list->len);
    g_autoptr(GHashTable) buckets =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Sifter sifter = {detections->search->fourier, (const QnMeasurement *)detections->measured->data,
                     g_array_new(FALSE, FALSE, sizeof(QnCandidate)), buckets,
                     detections->search->fourier->length *
                         qn_motion_doppler(detections->search->observation->motion)};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    for (guint i = 0; i < targets->signals->len; i++) {
        const QnSignal *signal = &g_array_index(targets->signals, QnSignal, i);
        const QnMeasurement *best = &sifter.measured[signal->best];
        QnCandidate candidate = qn_fourier_candidate(
            sifter.plan, &g_array_index(targets->list, QnDetection, signal->best),
            (QnOffset){best->r, best->z}, best->power);
        candidate.members = signal->members;
        candidate.target = signal->best;
        candidate.ignores_dm = signal->lowest != signal->best &&
                               sifter.measured[signal->lowest].power > best->power / 2;
        if (is_borrowed(best->powers, candidate.harmonics))
            candidate.best.score *= BORROWED_SHARE;
        g_array_append_val(all, candidate);
    }
    g_array_sort(all, qn_detection_compare); /* A candidate starts with its detection. */
    consider_all(&sifter, all);
    g_array_sort(sifter.list, qn_detection_compare);
    return sifter.list;
}

/* Each candidate, from the best down, lays its harmonics down as lines. A weaker signal loses from
 * each of its own harmonics what those lines could leak into it, and stays if the rest is still
 * significant. */
#include "workloads/radio/fourier/sift.h"

#include <math.h>

#include "search/tails.h"
#include "workloads/radio/fourier/measure.h"

static const double LEAK_MARGIN = 1.3; /* In amplitude. */
static const double FAINTEST_LINE = 6;
static const double SLIGHT_LEAK = 0.25; /* Less than this is part of the noise. */
/* A signal is the fundamental of a better one if its other harmonics have this share of its power,
 * and this chance. */
static const double OWN_SHARE = 0.2;
static const double OWN_CHANCE = 1e-6;

enum {
    BUCKET = 256, /* In bins. */
    SIDELOBES = 64,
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

/* A sum of high harmonics can beat the whole, if red noise hides the low ones. */
static gboolean is_fundamental_of(const Sifter *sifter, const QnCandidate *weak, double own_power,
                                  const QnCandidate *strong)
{
    const double r = sifter->measured[weak->target].r;
    const double multiple = round(sifter->measured[strong->target].r / r);
    return multiple > 1 && multiple <= weak->harmonics &&
           fabs(sifter->measured[strong->target].r - multiple * r) < 0.5 &&
           own_power - weak->harmonics > OWN_SHARE * (weak->power - weak->harmonics) &&
           qn_log_power_tail(weak->harmonics, own_power) < log(OWN_CHANCE);
}

static void consider(Sifter *sifter, QnCandidate candidate)
{
    const QnMeasurement *measurement = &sifter->measured[candidate.target];
    Line lines[QN_FOURIER_MOST_HARMONICS];
    Line chief = {.power = SLIGHT_LEAK, .owner = G_MAXUINT};
    double own = 0;
    for (uint32_t i = 0; i < candidate.harmonics; i++) {
        const QnOffset at = {(i + 1) * measurement->r, (i + 1) * measurement->z};
        const double power = measurement->powers[i];
        const double rest = sqrt(power) - LEAK_MARGIN * sqrt(leak_to(sifter, at, &chief));
        lines[i] = (Line){at, fmin(fmax(pow(fmax(rest, 0), 2), 1), power), sifter->list->len};
        own += lines[i].power;
    }
    own = fmin(own, candidate.power);
    QnCandidate *parent =
        chief.owner == G_MAXUINT ? NULL : &g_array_index(sifter->list, QnCandidate, chief.owner);
    const uint32_t stage = qn_fourier_point(&candidate.best).stage;
    const gboolean replaces = parent && is_fundamental_of(sifter, &candidate, own, parent);
    if (replaces) {
        candidate.members += parent->members;
        *parent = candidate;
    } else if (own > sifter->plan->stages[stage].threshold) {
        candidate.best.score = (float)qn_fourier_score(sifter->plan, stage, own);
        candidate.best.snr = (float)qn_fourier_snr(candidate.harmonics, own);
        g_array_append_val(sifter->list, candidate);
    } else {
        if (parent)
            parent->members += candidate.members;
        return;
    }
    for (uint32_t i = 0; i < candidate.harmonics; i++) {
        lines[i].owner = replaces ? chief.owner : lines[i].owner;
        lay_line(sifter, lines[i]);
    }
}

GArray *qn_fourier_sift(const QnDetections *detections, const QnTargets *targets)
{
    g_assert(detections->measured->len == targets->list->len);
    g_autoptr(GHashTable) buckets =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Sifter sifter = {detections->search->fourier, (const QnMeasurement *)detections->measured->data,
                     g_array_new(FALSE, FALSE, sizeof(QnCandidate)), buckets};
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
        g_array_append_val(all, candidate);
    }
    g_array_sort(all, qn_detection_compare); /* A candidate starts with its detection. */
    for (guint i = 0; i < all->len; i++)
        consider(&sifter, g_array_index(all, QnCandidate, i));
    g_array_sort(sifter.list, qn_detection_compare);
    return sifter.list;
}

/* Each detection, from the best down, joins a better one that it touches at a neighbouring DM.
 * Failing that, it joins a candidate that would look like it at its DM. Unlike chains that go both
 * ways, this cannot lose a signal in stronger interference at another DM. */
#include "workloads/radio/candidates.h"

#include <math.h>

#include "base/order.h"
#include "workloads/radio/ffa/ffa.h"

static const double CLUSTER_RADIUS = 0.2; /* In units of 1 / duration. */
static const double NOISE_MARGIN = 6;
static const double HARMONIC_MARGIN = 3;
static const double MOST_DRIFT = 6;     /* In pulse widths, over the series. */
static const double SIDELOBE_TURNS = 3; /* The drift in turns that sidelobes have. */
static const double BRIGHT_MARGIN = 1.25;

enum {
    NEIGHBOURS = 3,    /* Trial DMs. */
    EXPLAINING = 1000, /* Only this many of the best candidates explain others. */
    MOST_DENOMINATOR = 100,
    FUNDAMENTALS = 200, /* This many of the best candidates are tried as fundamentals. */
};

/* A detection on the axis of samples, or of turns in the whole series. */
typedef struct {
    QnCandidate own;
    double low, high;
    double samples; /* The width of its pulse. */
    guint candidate;
} Item;

typedef struct {
    const QnSearch *search;
    QnSort sort;
    Item *items; /* The best item comes first. */
    guint count;
    guint *by_place;
    double reach;    /* No two items that touch start further apart. */
    GArray *leaders; /* Each candidate's item. */
} Merger;

static Item item_of(const QnSearch *search, QnSort sort, const QnDetection *detection)
{
    if (sort == QN_BURSTS) {
        const uint32_t width = search->boxcars.widths[detection->detail];
        const QnCandidate own = {.best = *detection,
                                 .width = width,
                                 .members = 1,
                                 .first = detection->place,
                                 .last = detection->place + width - 1};
        return (Item){own, (double)detection->place - 1, (double)(detection->place + width + 1),
                      width, 0};
    }
    const QnFfaTrial trial = qn_ffa_trial(search->ffa, detection->place);
    const QnCandidate own = {.best = *detection,
                             .width = trial.range->widths[detection->detail % QN_PEAK_DETAIL],
                             .members = detection->detail / QN_PEAK_DETAIL,
                             .period_s = trial.period_s,
                             .bins = trial.fold->bins};
    const double turns = qn_ffa_duration_s(search->ffa) / trial.period_s;
    return (Item){own, turns - CLUSTER_RADIUS / 2, turns + CLUSTER_RADIUS / 2,
                  trial.period_s * own.width / own.bins / search->observation->head->sample_s, 0};
}

/* By how many samples the stronger one's pulse comes earlier at the weaker one's DM, at most. */
static double smear_between(const Merger *merger, const Item *strong, const Item *weak)
{
    const QnObservation *observation = merger->search->observation;
    return (qn_trial_dm(observation, weak->own.best.trial) -
            qn_trial_dm(observation, strong->own.best.trial)) *
           qn_sweep(observation);
}

static gboolean overlaps(const Merger *merger, const Item *strong, const Item *weak)
{
    const double smear = merger->sort == QN_BURSTS ? smear_between(merger, strong, weak) : 0;
    return weak->high >= strong->low - fmax(smear, 0) && weak->low <= strong->high - fmin(smear, 0);
}

/* Whether the stronger one's pulse, smeared, could give the weaker one's boxcar its S/N. */
static gboolean is_bright_enough(const Merger *merger, const Item *strong, const Item *weak)
{
    const double smeared = strong->samples + fabs(smear_between(merger, strong, weak));
    const double expected =
        strong->own.best.snr * sqrt(strong->samples * fmin(weak->samples, smeared)) / smeared;
    return weak->own.best.score <= NOISE_MARGIN + 2 * expected;
}

static gboolean touches(const Merger *merger, const Item *strong, const Item *weak)
{
    const int64_t apart = llabs((int64_t)strong->own.best.trial - weak->own.best.trial);
    if (merger->sort == QN_PERIODS)
        return apart <= (int64_t)NEIGHBOURS * merger->search->every &&
               overlaps(merger, strong, weak);
    return apart <= NEIGHBOURS && overlaps(merger, strong, weak) &&
           is_bright_enough(merger, strong, weak);
}

static gboolean explains(const Merger *merger, const Item *strong, const Item *weak)
{
    const gboolean is_near =
        merger->sort == QN_BURSTS
            ? overlaps(merger, strong, weak)
            : strong->own.best.trial != weak->own.best.trial &&
                  fabs(strong->low - weak->low) <=
                      CLUSTER_RADIUS + (double)weak->own.width / weak->own.bins;
    return is_near && is_bright_enough(merger, strong, weak);
}

static int by_low(const void *left, const void *right, void *items)
{
    const double a = ((const Item *)items)[*(const guint *)left].low;
    const double b = ((const Item *)items)[*(const guint *)right].low;
    return QN_ORDER(a, b);
}

/* Returns the index of the item that this item joins, or else `index`. */
static guint find_better(const Merger *merger, guint index)
{
    const Item *item = &merger->items[index];
    guint first = 0;
    for (guint count = merger->count; count > 1; count -= count / 2)
        first += merger->items[merger->by_place[first + count / 2]].low < item->low - merger->reach
                     ? count / 2
                     : 0;
    guint better = index;
    for (guint i = first;
         i < merger->count && merger->items[merger->by_place[i]].low <= item->low + merger->reach;
         i++) {
        if (merger->by_place[i] < better &&
            touches(merger, &merger->items[merger->by_place[i]], item))
            better = merger->by_place[i];
    }
    for (guint i = 0; better == index && i < MIN(merger->leaders->len, EXPLAINING); i++) {
        if (explains(merger, &merger->items[g_array_index(merger->leaders, guint, i)], item))
            better = g_array_index(merger->leaders, guint, i);
    }
    return better;
}

static double reach_of(const QnSearch *search, QnSort sort)
{
    const QnObservation *observation = search->observation;
    double step = 0;
    for (guint trial = 1; trial < observation->dms->len; trial++)
        step = fmax(step, qn_trial_dm(observation, trial) - qn_trial_dm(observation, trial - 1));
    return sort == QN_PERIODS
               ? CLUSTER_RADIUS
               : search->boxcars.widest + 2 + NEIGHBOURS * step * qn_sweep(observation);
}

/* Harmonics. Folded at u / v of its frequency, a pulsar keeps at most 1 / sqrt(u v) of its S/N. A
 * weaker candidate is flagged if it lies at a fraction u / v, at about the same DM, and is not much
 * brighter than this bound. The margin grows with the S/N, as real pulses vary. */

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
           3 * fmax(duty_of(strong) * strong->period_s, duty_of(weak) * weak->period_s);
}

static gboolean flag(const QnSearch *search, const QnCandidate *strong, QnCandidate *weak)
{
    const gboolean is_faster = weak->period_s < strong->period_s;
    const QnCandidate *fast = is_faster ? weak : strong;
    const QnCandidate *slow = is_faster ? strong : weak;
    const double fast_turns = qn_ffa_duration_s(search->ffa) / fast->period_s;
    const double slow_turns = qn_ffa_duration_s(search->ffa) / slow->period_s;
    for (uint32_t v = 1; v <= MOST_DENOMINATOR && shares_dm(search->observation, strong, weak);
         v++) {
        const double u = round(v * fast_turns / slow_turns);
        if (weak->best.snr > HARMONIC_MARGIN + BRIGHT_MARGIN * strong->best.snr / sqrt(u * v))
            break;
        /* Pulses that drift by some of their widths are still found, but weaker and wider. */
        const double drift = fabs(slow_turns * u / v - fast_turns) / duty_of(fast);
        const gboolean is_wider =
            duty_of(weak) * weak->period_s > duty_of(strong) * strong->period_s;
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

static void flag_harmonics(const QnSearch *search, GArray *list)
{
    QnCandidate *candidates = (QnCandidate *)list->data;
    for (guint strong = 0, tried = 0; strong < list->len && tried < FUNDAMENTALS; strong++) {
        if (candidates[strong].numerator)
            continue;
        tried++;
        for (guint weak = strong + 1; weak < list->len; weak++) {
            if (!candidates[weak].numerator && flag(search, &candidates[strong], &candidates[weak]))
                candidates[weak].fundamental = strong;
        }
    }
}

/* The candidates */

QnCandidates qn_candidates_of(const QnDetections *detections, QnSort sort)
{
    g_autoptr(GArray) sorted = qn_top_list(detections->all[sort]);
    g_autofree Item *items = g_new(Item, sorted->len);
    g_autofree guint *by_place = g_new(guint, sorted->len);
    g_autoptr(GArray) leaders = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < sorted->len; i++) {
        items[i] = item_of(detections->search, sort, &g_array_index(sorted, QnDetection, i));
        by_place[i] = i;
    }
    g_qsort_with_data(by_place, (gint)sorted->len, sizeof *by_place, by_low, items);
    const Merger merger = {detections->search,
                           sort,
                           items,
                           sorted->len,
                           by_place,
                           reach_of(detections->search, sort),
                           leaders};
    const QnCandidates candidates = {g_array_new(FALSE, FALSE, sizeof(QnCandidate)),
                                     g_array_new(FALSE, FALSE, sizeof(QnDetection)),
                                     qn_top_dropped(detections->all[sort])};
    for (guint i = 0; i < sorted->len; i++) {
        const guint better = find_better(&merger, i);
        items[i].candidate = better == i ? leaders->len : items[better].candidate;
        if (items[i].candidate == 0)
            g_array_append_val(candidates.of_top, items[i].own.best);
        if (better == i) {
            g_array_append_val(leaders, i);
            g_array_append_val(candidates.list, items[i].own);
            continue;
        }
        QnCandidate *candidate = &g_array_index(candidates.list, QnCandidate, items[i].candidate);
        candidate->members += items[i].own.members;
        candidate->first = MIN(candidate->first, items[i].own.first);
        candidate->last = MAX(candidate->last, items[i].own.last);
    }
    if (sort == QN_PERIODS)
        flag_harmonics(detections->search, candidates.list);
    return candidates;
}

void qn_candidates_clear(QnCandidates *candidates)
{
    g_clear_pointer(&candidates->list, g_array_unref);
    g_clear_pointer(&candidates->of_top, g_array_unref);
}

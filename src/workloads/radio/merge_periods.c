/* merge_periods.c: each peak, from the best down, joins a better one that it touches at a
 * neighbouring DM. Failing that, it joins a candidate that would look like it at its DM. */
#include <math.h>

#include "base/order.h"
#include "workloads/radio/merge.h"

static const double CLUSTER_RADIUS = 0.2; /* In turns over the whole series. */
static const double NOISE_MARGIN = 6;

enum {
    NEIGHBOURS = 3,    /* Trial DMs that were folded. */
    EXPLAINING = 1000, /* Only this many of the best candidates explain others. */
};

typedef struct {
    double turns; /* In the whole series. */
    guint index;
} Place;

typedef struct {
    const QnSearch *search;
    const QnCandidate *own;
    guint count;
    Place *places; /* By rising turns. */
    guint explaining[EXPLAINING], n_explaining;
} Merger;

static double turns_of(const Merger *merger, const QnCandidate *peak)
{
    return qn_ffa_duration_s(merger->search->ffa) / peak->period_s;
}

/* Whether the stronger one's pulse, smeared, could give the weaker one's boxcar its S/N. */
static gboolean is_bright_enough(const QnObservation *observation, const QnCandidate *strong,
                                 const QnCandidate *weak)
{
    const double apart = fabs(qn_trial_dm(observation, weak->best.trial) -
                              qn_trial_dm(observation, strong->best.trial));
    const double smeared_s =
        qn_candidate_width_s(strong) + apart * qn_sweep(observation) * observation->head->sample_s;
    const double expected =
        strong->best.snr *
        sqrt(qn_candidate_width_s(strong) * fmin(qn_candidate_width_s(weak), smeared_s)) /
        smeared_s;
    return weak->best.score <= NOISE_MARGIN + 2 * expected;
}

static gboolean explains(const Merger *merger, const QnCandidate *strong, const QnCandidate *weak)
{
    return strong->best.trial != weak->best.trial &&
           fabs(turns_of(merger, strong) - turns_of(merger, weak)) <=
               CLUSTER_RADIUS + (double)weak->width / weak->bins &&
           is_bright_enough(merger->search->observation, strong, weak);
}

/* Returns the index of the peak that this peak joins, or else `index`. */
static guint find_better(const Merger *merger, guint index)
{
    const QnCandidate *peak = &merger->own[index];
    const double turns = turns_of(merger, peak);
    const Place *place = merger->places;
    for (guint count = merger->count; count > 1; count -= count / 2)
        place += place[count / 2].turns < turns - CLUSTER_RADIUS ? count / 2 : 0;
    guint better = index;
    for (; place < merger->places + merger->count && place->turns <= turns + CLUSTER_RADIUS;
         place++) {
        if (place->index < better && place->turns >= turns - CLUSTER_RADIUS &&
            llabs((int64_t)merger->own[place->index].best.trial - peak->best.trial) <=
                (int64_t)NEIGHBOURS * merger->search->every)
            better = place->index;
    }
    for (guint i = 0; better == index && i < merger->n_explaining; i++) {
        if (explains(merger, &merger->own[merger->explaining[i]], peak))
            better = merger->explaining[i];
    }
    return better;
}

void qn_merge_periods(const QnSearch *search, const QnCandidate *own, guint count, guint *leaders)
{
    if (count == 0)
        return;
    g_autofree Place *places = g_new(Place, count);
    Merger merger = {search, own, count, .places = places};
    for (guint i = 0; i < count; i++)
        places[i] = (Place){turns_of(&merger, &own[i]), i};
    qsort(places, count, sizeof *places, qn_compare_doubles);
    for (guint i = 0; i < count; i++) {
        const guint better = find_better(&merger, i);
        leaders[i] = better == i ? i : leaders[better];
        if (better == i && merger.n_explaining < EXPLAINING)
            merger.explaining[merger.n_explaining++] = i;
    }
}

#include "workloads/radio/candidates.h"

#include "search/tails.h"
#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/fourier/sift.h"
#include "workloads/radio/mains.h"
#include "workloads/radio/merge.h"

static const double LIGHT_M_S = 299792458;

QnCandidate qn_candidate_of(const QnSearch *search, QnSort sort, const QnDetection *detection)
{
    if (sort == QN_BURSTS) {
        const uint32_t width = search->boxcars.widths[detection->detail];
        const int64_t start = qn_in_file(search->observation, detection->place);
        return (QnCandidate){.best = *detection,
                             .width = width,
                             .members = 1,
                             .start = start,
                             .first = start,
                             .last = start + width - 1};
    }
    if (search->fourier) {
        const QnFourierPoint point = qn_fourier_point(detection);
        return qn_fourier_candidate(search->fourier, detection, qn_fourier_fundamental(point),
                                    detection->snr * detection->snr / 2.0 + point.harmonics);
    }
    const QnFfaTrial trial = qn_ffa_trial(search->ffa, detection->place);
    return (QnCandidate){.best = *detection,
                         .width = trial.range->widths[detection->detail % QN_PEAK_DETAIL],
                         .members = detection->detail / QN_PEAK_DETAIL,
                         .period_s = trial.period_s,
                         .bins = trial.fold->bins};
}

double qn_candidate_sigma(const QnCandidate *candidate)
{
    return qn_sigma_with_tail(-candidate->best.score);
}

double qn_candidate_acceleration(const QnCandidate *candidate)
{
    return LIGHT_M_S * candidate->fdot * candidate->period_s;
}

/* Adds each member to its leader in `own`, and returns the leaders. */
static GArray *gather(QnCandidate *own, const guint *leaders, guint count)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    for (guint i = 0; i < count; i++) {
        QnCandidate *leader = &own[leaders[i]];
        leader->members += leaders[i] == i ? 0 : own[i].members;
        leader->first = MIN(leader->first, own[i].first);
        leader->last = MAX(leader->last, own[i].last);
    }
    for (guint i = 0; i < count; i++) {
        if (leaders[i] == i)
            g_array_append_val(list, own[i]);
    }
    return list;
}

static GArray *merge(const QnDetections *detections, QnSort sort)
{
    const QnSearch *search = detections->search;
    g_autoptr(GArray) sorted = qn_top_list(detections->all[sort]);
    const guint count = sorted->len;
    g_autofree QnCandidate *own = g_new(QnCandidate, count);
    g_autofree guint *leaders = g_new0(guint, count);
    for (guint i = 0; i < count; i++)
        own[i] = qn_candidate_of(search, sort, &g_array_index(sorted, QnDetection, i));
    if (sort == QN_BURSTS)
        qn_merge_bursts(search, detections->all[sort], own, count, leaders);
    else
        qn_merge_periods(search, own, count, leaders);
    return gather(own, leaders, count);
}

QnCandidates qn_candidates_of(const QnDetections *detections, QnSort sort)
{
    const QnSearch *search = detections->search;
    QnCandidates candidates = {NULL, qn_top_dropped(detections->all[sort])};
    if (search->fourier) {
        g_auto(QnTargets) targets = qn_targets_of(detections);
        candidates.list = qn_fourier_sift(detections, &targets);
        candidates.dropped += targets.dropped;
    } else {
        candidates.list = merge(detections, sort);
    }
    if (sort == QN_PERIODS)
        qn_mains_sift(search->observation, qn_search_duration_s(search), search->zapped,
                      candidates.list);
    return candidates;
}

GArray *qn_candidates_best(const GArray *list, size_t most)
{
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint rank = 0; rank < list->len && ranks->len < most; rank++) {
        if (!qn_candidate_is_flagged(&g_array_index(list, QnCandidate, rank)))
            g_array_append_val(ranks, rank);
    }
    return ranks;
}

void qn_candidates_clear(QnCandidates *candidates)
{
    g_clear_pointer(&candidates->list, g_array_unref);
}

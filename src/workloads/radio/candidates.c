#include "workloads/radio/candidates.h"

#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/mains.h"
#include "workloads/radio/merge.h"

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
    const QnFfaTrial trial = qn_ffa_trial(search->ffa, detection->place);
    return (QnCandidate){.best = *detection,
                         .width = trial.range->widths[detection->detail % QN_PEAK_DETAIL],
                         .members = detection->detail / QN_PEAK_DETAIL,
                         .period_s = trial.period_s,
                         .bins = trial.fold->bins};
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

QnCandidates qn_candidates_of(const QnDetections *detections, QnSort sort)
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
    const QnCandidates candidates = {gather(own, leaders, count),
                                     qn_top_dropped(detections->all[sort])};
    if (sort == QN_PERIODS)
        qn_mains_sift(search->observation, qn_ffa_duration_s(search->ffa), search->zapped,
                      candidates.list);
    return candidates;
}

void qn_candidates_clear(QnCandidates *candidates)
{
    g_clear_pointer(&candidates->list, g_array_unref);
}

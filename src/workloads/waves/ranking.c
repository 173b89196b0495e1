/* ranking.c: a template joins a better candidate if what it takes of that signal explains it. */
#include "workloads/waves/ranking.h"

#include <math.h>

#include "base/order.h"
#include "base/parallel.h"
#include "workloads/waves/overlap.h"
#include "workloads/waves/strength.h"

static const double EXPLAINED = 0.2; /* Noise may well supply the rest of a side peak's power. */

enum {
    EXPLAINING = 1000, /* Only this many of the best candidates explain others. */
    MOST_CLIMBED = 10,
    CLIMBED_SFTS = 1 << 18, /* Candidates times SFTs; a stop must wait for the climbs. */
};

typedef struct {
    const QnVerdict *verdict;
    QnTrack track;
    double power; /* Above the noise's. */
} Peak;

typedef struct {
    const QnWavesGrid *grid;
    const QnOdds *odds;
    QnProbes probes;
    Peak *peaks; /* Of the best candidates. */
    QnVerdict *list;
} Ranker;

GArray *qn_verdicts_new(const QnWavesGrid *grid, const QnOdds *odds, const GArray *candidates)
{
    GArray *verdicts = g_array_new(FALSE, FALSE, sizeof(QnVerdict));
    for (guint i = 0; i < candidates->len; i++) {
        const QnWavesCandidate *found = &g_array_index(candidates, QnWavesCandidate, i);
        const double two_f = found->two_f.joint;
        QnVerdict verdict = {{found->spin, {0}},
                             found->two_f,
                             found->scanned,
                             two_f,
                             qn_log_bsgl(odds, &found->two_f),
                             NAN,
                             qn_line_in(odds, &found->two_f),
                             FALSE};
        verdict.stands_out = verdict.line < 0 && two_f >= odds->threshold;
        qn_aim_grid_place(&grid->aims, found->aim, verdict.at.place);
        g_array_append_val(verdicts, verdict);
    }
    return verdicts;
}

/* A signal that one detector sees far better than the others has little BSGL. */
static int best_first(const void *left, const void *right)
{
    const QnVerdict *a = left;
    const QnVerdict *b = right;
    if (a->stands_out != b->stands_out)
        return b->stands_out - a->stands_out;
    return isnan(a->log_bsgl) ? QN_ORDER(b->two_f.joint, a->two_f.joint)
                              : QN_ORDER(b->log_bsgl, a->log_bsgl);
}

/* A signal is best placed where its 2F is highest. */
static int head_first(const void *left, const void *right)
{
    const QnVerdict *a = left;
    const QnVerdict *b = right;
    return a->stands_out && b->stands_out ? QN_ORDER(b->on_grid, a->on_grid)
                                          : best_first(left, right);
}

static Peak peak_of(const Ranker *ranker, const QnVerdict *verdict)
{
    return (Peak){verdict, qn_track_of(&ranker->probes, &verdict->at),
                  fmax(verdict->on_grid - 4.0 * ranker->grid->data->segments->len, 0)};
}

/* Only the aliases of the few best signals could pass for finds of their own. */
static gboolean is_explained(const Ranker *ranker, const Peak *peak, guint by)
{
    const gboolean is_loud = peak->verdict->stands_out || peak->verdict->line >= 0;
    for (guint i = 0; i < MIN(by, EXPLAINING); i++) {
        const Peak *better = &ranker->peaks[i];
        const double share = peak->power > 0 ? EXPLAINED * peak->power / better->power : 0;
        if (qn_takes_share(&ranker->probes, &better->track, &peak->track, share,
                           is_loud && better->verdict->stands_out && i < MOST_CLIMBED))
            return TRUE;
    }
    return FALSE;
}

static GArray *cluster(const Ranker *ranker, const GArray *sorted, uint32_t most)
{
    GArray *heads = g_array_new(FALSE, FALSE, sizeof(QnVerdict));
    for (guint i = 0; i < sorted->len && heads->len < most; i++) {
        const QnVerdict *verdict = &g_array_index(sorted, QnVerdict, i);
        const Peak peak = peak_of(ranker, verdict);
        if (is_explained(ranker, &peak, heads->len))
            continue;
        if (heads->len < EXPLAINING)
            ranker->peaks[heads->len] = peak;
        g_array_append_vals(heads, verdict, 1);
    }
    return heads;
}

/* A signal's side peak may well be far louder in one detector. */
static void clear_side_peaks(const Ranker *ranker, const GArray *heads, GArray *verdicts)
{
    guint signals = 0;
    while (signals < heads->len && g_array_index(heads, QnVerdict, signals).stands_out)
        signals++;
    for (guint i = 0; signals > 0 && i < verdicts->len; i++) {
        QnVerdict *verdict = &g_array_index(verdicts, QnVerdict, i);
        if (verdict->line < 0)
            continue;
        const Peak peak = peak_of(ranker, verdict);
        verdict->line = is_explained(ranker, &peak, signals) ? -1 : verdict->line;
    }
}

static void climb(void *data, size_t index)
{
    const Ranker *ranker = data;
    QnVerdict *verdict = &ranker->list[index];
    if (verdict->line >= 0)
        return;
    verdict->at = qn_climb(ranker->grid, verdict->at);
    g_autofree QnEmission *emissions = qn_template_emissions(ranker->grid, &verdict->at);
    verdict->two_f = qn_two_f(ranker->grid->data, emissions, &verdict->at.spin);
    verdict->log_bsgl = qn_log_bsgl(ranker->odds, &verdict->two_f);
    verdict->h0 = qn_estimate_h0(ranker->grid->data, emissions, &verdict->at.spin);
}

GArray *qn_rank(const QnWavesGrid *grid, const QnOdds *odds, GArray *verdicts, uint32_t most)
{
    g_autofree Peak *peaks = g_new0(Peak, EXPLAINING);
    Ranker ranker = {grid, odds, qn_probes_of(grid), peaks, NULL};
    g_autoptr(GArray) sorted = g_array_copy(verdicts);
    g_array_sort(sorted, head_first);
    GArray *heads = cluster(&ranker, sorted, MAX(most, MOST_CLIMBED));
    clear_side_peaks(&ranker, heads, verdicts);
    ranker.list = (QnVerdict *)heads->data;
    const size_t climbed = CLAMP(CLIMBED_SFTS / grid->data->count, 1, MOST_CLIMBED);
    qn_parallel_for(MIN(heads->len, climbed), climb, &ranker);
    g_array_sort(heads, best_first);
    return g_array_set_size(heads, MIN(heads->len, most));
}

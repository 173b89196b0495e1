/* ranking.c: a template takes power from a signal while the two have nearly the same frequency at
 * the detectors. So it joins a better candidate if their tracks stay together for long enough to
 * explain it. */
#include "workloads/waves/ranking.h"

#include <math.h>

#include "base/order.h"
#include "base/parallel.h"
#include "workloads/waves/strength.h"

/* The antenna patterns spread a signal over this many Hz, and a segment over this many bins. */
static const double DAILY_HZ = 6 / 86164.0;
static const double NEAR_BINS = 3;
static const double EXPLAINED = 0.2; /* Noise may well supply the rest of a side peak's power. */

enum {
    PROBES = 48,       /* The times at which tracks are compared. */
    EXPLAINING = 1000, /* Only this many of the best candidates explain others. */
    MOST_CLIMBED = 10,
    CLIMBED_SFTS = 1 << 18, /* Candidates times SFTs; a stop must wait for the climbs. */
};

typedef struct {
    double hz[PROBES];
    double power; /* Above the noise's. */
} Track;

typedef struct {
    const QnWavesGrid *grid;
    const QnOdds *odds;
    const QnSft *probes[PROBES];
    double segment_s;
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
        verdict.is_significant = verdict.line < 0 && two_f >= odds->threshold;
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
    if (a->is_significant != b->is_significant)
        return b->is_significant - a->is_significant;
    return isnan(a->log_bsgl) ? QN_ORDER(b->two_f.joint, a->two_f.joint)
                              : QN_ORDER(b->log_bsgl, a->log_bsgl);
}

static int earliest_first(const void *left, const void *right)
{
    return QN_ORDER((*(const QnSft *const *)left)->gps_s, (*(const QnSft *const *)right)->gps_s);
}

static void choose_probes(Ranker *ranker)
{
    const QnWavesData *data = ranker->grid->data;
    g_autoptr(GPtrArray) sfts = g_ptr_array_new();
    for (size_t i = 0; i < data->count; i++)
        g_ptr_array_add(sfts, &data->sfts[i]);
    g_ptr_array_sort(sfts, earliest_first);
    for (size_t i = 0; i < PROBES; i++)
        ranker->probes[i] = sfts->pdata[i * (data->count - 1) / (PROBES - 1)];
}

static Track track_of(const Ranker *ranker, const QnVerdict *verdict)
{
    const QnWavesGrid *grid = ranker->grid;
    const QnAim aim = qn_aim_at_place(grid->aims.sky_angle, verdict->at.place);
    Track track = {.power = fmax(verdict->on_grid - 4.0 * grid->data->segments->len, 0)};
    for (int i = 0; i < PROBES; i++) {
        const QnEmission emission = qn_emission(grid->box, &aim, ranker->probes[i]);
        track.hz[i] = qn_spin_freq(&verdict->at.spin, emission.time_s) * emission.rate;
    }
    return track;
}

/* Generously, the share of a signal on one track that a template on the other takes. */
static double overlap(const Ranker *ranker, const Track *one, const Track *other)
{
    const double near = DAILY_HZ + NEAR_BINS / ranker->segment_s;
    double sum = 0;
    for (int i = 1; i < PROBES; i++) {
        const double ends[] = {one->hz[i - 1] - other->hz[i - 1], one->hz[i] - other->hz[i]};
        const double low = MIN(ends[0], ends[1]);
        const double high = MAX(ends[0], ends[1]) + 1e-6 * near;
        const double within = MIN(high, near) - MAX(low, -near);
        const double bins = (near - within) * ranker->segment_s;
        sum += within > 0 ? within / (high - low) : 1 / (bins * bins);
    }
    return sum / (PROBES - 1);
}

static GArray *cluster(const Ranker *ranker, const GArray *sorted, uint32_t most)
{
    GArray *heads = g_array_new(FALSE, FALSE, sizeof(QnVerdict));
    g_autofree Track *tracks = g_new0(Track, EXPLAINING);
    for (guint i = 0; i < sorted->len && heads->len < most; i++) {
        const QnVerdict *verdict = &g_array_index(sorted, QnVerdict, i);
        const Track track = track_of(ranker, verdict);
        gboolean is_explained = FALSE;
        for (guint k = 0; k < MIN(heads->len, EXPLAINING) && !is_explained; k++)
            is_explained =
                overlap(ranker, &tracks[k], &track) * tracks[k].power >= EXPLAINED * track.power;
        if (!is_explained && heads->len < EXPLAINING)
            tracks[heads->len] = track;
        if (!is_explained)
            g_array_append_vals(heads, verdict, 1);
    }
    return heads;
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

GArray *qn_rank(const QnWavesGrid *grid, const QnOdds *odds, const GArray *verdicts, uint32_t most)
{
    Ranker ranker = {grid, odds, .segment_s = qn_longest_segment_s(grid->data)};
    choose_probes(&ranker);
    g_autoptr(GArray) sorted = g_array_copy((GArray *)verdicts);
    g_array_sort(sorted, best_first);
    GArray *heads = cluster(&ranker, sorted, MAX(most, MOST_CLIMBED));
    ranker.list = (QnVerdict *)heads->data;
    const size_t climbed = CLAMP(CLIMBED_SFTS / grid->data->count, 1, MOST_CLIMBED);
    qn_parallel_for(MIN(heads->len, climbed), climb, &ranker);
    g_array_sort(heads, best_first);
    return g_array_set_size(heads, MIN(heads->len, most));
}

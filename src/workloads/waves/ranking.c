/* ranking.c: a template takes power from a signal while the two have nearly the same frequency at
 * the detectors. So it joins a better candidate if their tracks stay together for long enough to
 * explain it. */
#include "workloads/waves/ranking.h"

#include <math.h>

#include "astro/turns.h"
#include "base/order.h"
#include "base/parallel.h"
#include "workloads/waves/strength.h"

/* The antenna patterns spread a signal over this many Hz, and a segment over this many bins. */
static const double DAILY_HZ = 6 / 86164.0;
static const double NEAR_BINS = 3;
/* As demodulation cuts its sum short, templates a few whole bins of an SFT away get this share. */
static const double ALIASED = 1e-3;
static const double EXPLAINED = 0.2; /* Noise may well supply the rest of a side peak's power. */

enum {
    PROBES = 48,       /* The times at which tracks are compared. */
    EXPLAINING = 1000, /* Only this many of the best candidates explain others. */
    LEAKING_BINS = 32, /* Beyond so many bins of an SFT, a template takes under a millionth. */
    MOST_CLIMBED = 10,
    CLIMBED_SFTS = 1 << 18, /* Candidates times SFTs; a stop must wait for the climbs. */
};

typedef struct {
    const QnVerdict *verdict;
    double hz[PROBES];
    double power; /* Above the noise's. */
} Track;

typedef struct {
    const QnWavesGrid *grid;
    const QnOdds *odds;
    const QnSft *probes[PROBES];
    double segment_s;
    Track *tracks; /* Of the best candidates. */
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
    Track track = {verdict, .power = fmax(verdict->on_grid - 4.0 * grid->data->segments->len, 0)};
    for (int i = 0; i < PROBES; i++) {
        const QnEmission emission = qn_emission(grid->box, &aim, ranker->probes[i]);
        track.hz[i] = qn_received_hz(&verdict->at.spin, emission);
    }
    return track;
}

/* Generously, the share of a signal on one track that a template on the other takes. Gaps
 * scatter some of it as far as an SFT's own bins do. */
static double overlap(const Ranker *ranker, const Track *one, const Track *other)
{
    const double near = DAILY_HZ + NEAR_BINS / ranker->segment_s;
    const QnWavesData *data = ranker->grid->data;
    const double scattered = data->segments->len / (double)data->count;
    double sum = 0;
    for (int i = 1; i < PROBES; i++) {
        const double ends[] = {one->hz[i - 1] - other->hz[i - 1], one->hz[i] - other->hz[i]};
        const double low = MIN(ends[0], ends[1]);
        const double high = MAX(ends[0], ends[1]) + 1e-6 * near;
        const double within = MIN(high, near) - MAX(low, -near);
        const double apart = near - MIN(within, 0);
        sum += within > 0 ? within / (high - low) : 1 / pow(apart * ranker->segment_s, 2);
        sum += scattered / (1 + pow(G_PI * (apart - near) * data->duration_s, 2));
        const double bins = fabs(low + high) / 2 * data->duration_s;
        if (bins < QN_SINC_TERMS + 1 &&
            fabs(bins - round(bins)) < (near + (high - low) / 2) * data->duration_s)
            sum += ALIASED;
    }
    return sum / (PROBES - 1);
}

static gboolean comes_near(const Ranker *ranker, const Track *one, const Track *other)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < PROBES; i++) {
        low = MIN(low, one->hz[i] - other->hz[i]);
        high = MAX(high, one->hz[i] - other->hz[i]);
    }
    return fmax(low, -high) * ranker->grid->data->duration_s < LEAKING_BINS;
}

/* The amplitude that a template's bins take of a signal in one SFT. Both places are in bins. As the
 * sum is cut short, it is not the sinc of their distance. */
static double taken_in_sft(double signal, double own)
{
    const double below = floor(own);
    const double places[] = {floor(signal) - below + CLAMP(signal - floor(signal), 1e-9, 1 - 1e-9),
                             CLAMP(own - below, 1e-9, 1 - 1e-9)};
    double sum = 0;
    for (int k = 1 - QN_SINC_TERMS; k <= QN_SINC_TERMS; k++)
        sum += 1 / ((places[0] - k) * (places[1] - k));
    return sum * sin(G_PI * places[0]) * sin(G_PI * places[1]) / (G_PI * G_PI);
}

/* The most of a signal at one template that the other takes, from all SFTs. Gaps at even intervals
 * give aliases that no track shows. */
static double exact_overlap(const QnWavesGrid *grid, const QnTemplate *one, const QnTemplate *other)
{
    const QnWavesData *data = grid->data;
    g_autofree QnEmission *ones = qn_template_emissions(grid, one);
    g_autofree QnEmission *others = qn_template_emissions(grid, other);
    double total = 0;
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        double complex sums[4] = {0};
        for (size_t i = segment->first; i < segment->end; i++) {
            const double taken =
                taken_in_sft(qn_received_hz(&one->spin, ones[i]) * data->duration_s,
                             qn_received_hz(&other->spin, others[i]) * data->duration_s);
            const double complex term =
                taken * qn_phasor(qn_spin_phase(&one->spin, ones[i].time_s) -
                                  qn_spin_phase(&other->spin, others[i].time_s));
            for (int k = 0; k < 4; k++)
                sums[k] += data->sfts[i].filters[k / 2] * data->sfts[i].filters[k % 2] * term;
        }
        for (int k = 0; k < 4; k++)
            total += qn_power(sums[k]) / 4;
    }
    return total / (data->segments->len - data->blind_segments);
}

static gboolean is_explained(const Ranker *ranker, const Track *track, guint by)
{
    for (const Track *better = ranker->tracks; better < ranker->tracks + MIN(by, EXPLAINING);
         better++) {
        if (overlap(ranker, better, track) * better->power >= EXPLAINED * track->power)
            return TRUE;
    }
    const gboolean is_loud = track->verdict->stands_out || track->verdict->line >= 0;
    for (const Track *better = ranker->tracks;
         is_loud && better < ranker->tracks + MIN(by, MOST_CLIMBED); better++) {
        if (better->verdict->stands_out && comes_near(ranker, better, track) &&
            exact_overlap(ranker->grid, &better->verdict->at, &track->verdict->at) *
                    better->power >=
                EXPLAINED * track->power)
            return TRUE;
    }
    return FALSE;
}

static GArray *cluster(const Ranker *ranker, const GArray *sorted, uint32_t most)
{
    GArray *heads = g_array_new(FALSE, FALSE, sizeof(QnVerdict));
    for (guint i = 0; i < sorted->len && heads->len < most; i++) {
        const QnVerdict *verdict = &g_array_index(sorted, QnVerdict, i);
        const Track track = track_of(ranker, verdict);
        if (is_explained(ranker, &track, heads->len))
            continue;
        if (heads->len < EXPLAINING)
            ranker->tracks[heads->len] = track;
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
        const Track track = track_of(ranker, verdict);
        verdict->line = is_explained(ranker, &track, signals) ? -1 : verdict->line;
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
    g_autofree Track *tracks = g_new0(Track, EXPLAINING);
    Ranker ranker = {grid, odds, .segment_s = qn_longest_segment_s(grid->data), .tracks = tracks};
    choose_probes(&ranker);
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

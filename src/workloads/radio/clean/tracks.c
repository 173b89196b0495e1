#include "workloads/radio/clean/tracks.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"

/* By how much the square of a dispersed track's S/N must exceed an undispersed one's. Noise does
 * that to one spike in 400. Real interference is not quite the same in all bands, hence a share. */
static const double CLEARLY = 12;
static const double CLEAR_SHARE = 0.01;
static const double LIT = 2; /* A band with less S/N says nothing of when the event came. */

enum {
    SURVEYED = 96, /* The sums of each width and band whose noise is measured. */
    WIDTHS = 32,
};

struct QnTracks {
    const QnCleanPlan *plan;
    int64_t length;
    /* For each power of two, how many times noisier than white noise each band's sums are. Only
     * the first `surveyed` are known. */
    double noise[WIDTHS][QN_MOST_BANDS];
    size_t surveyed;
    double sums[]; /* [band][time + 1]: running sums, in deviations. */
};

QnTracks *qn_tracks_new(const QnSurroundings *around, double sigma)
{
    const QnCleanPlan *plan = around->plan;
    QnTracks *tracks =
        g_malloc(sizeof *tracks + sizeof *tracks->sums * plan->bands * (around->length + 1));
    *tracks = (QnTracks){.plan = plan, .length = (int64_t)around->length};
    g_autofree float *counts = g_new(float, 2 * around->length);
    float *excess = counts + around->length;
    double *out = tracks->sums;
    const double scale = 1 / sigma;
    for (uint32_t band = 0; band < plan->bands; band++) {
        qn_surroundings_band(around, band, 0, around->length, counts, excess);
        double total = *out++ = 0;
        for (size_t t = 0; t < around->length; t++)
            *out++ = total += scale * excess[t];
    }
    return tracks;
}

void qn_tracks_free(QnTracks *tracks)
{
    g_free(tracks);
}

static int64_t delay_in(const QnTracks *tracks, uint32_t band, int64_t sweep)
{
    return (int64_t)(tracks->plan->lags[band] * (double)sweep + 0.5);
}

/* Replaces *best if the track from `first` to `end` is better. */
static gboolean try_track(const QnTracks *tracks, int64_t first, int64_t end, int sign,
                          QnTrack *best)
{
    if (first < 0 || end <= first || end + best->sweep > tracks->length ||
        end - first > tracks->plan->stretch)
        return FALSE;
    double sum = 0;
    for (uint32_t band = 0; band < tracks->plan->bands; band++) {
        const double *sums =
            tracks->sums + band * (tracks->length + 1) + delay_in(tracks, band, best->sweep);
        sum += sums[end] - sums[first];
    }
    const double snr = sign * sum / sqrt((double)(end - first));
    if (!(snr > best->snr))
        return FALSE;
    *best = (QnTrack){first, end, best->sweep, snr};
    return TRUE;
}

QnTrack qn_track_refine(const QnTracks *tracks, QnTrack track, int sign)
{
    static const int moves[][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, -1}, {1, 1}};
    track.snr = 0;
    try_track(tracks, track.first, track.end, sign, &track);
    for (int64_t step = MAX((track.end - track.first) / 2, 1); step > 0;) {
        const QnTrack from = track;
        for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
            try_track(tracks, from.first + moves[i][0] * step, from.end + moves[i][1] * step, sign,
                      &track);
        step = track.snr > from.snr ? step : step / 2;
    }
    return track;
}

/* A band is smeared by an eighth of the sweep or so, so narrower boxcars gain nothing. */
static QnTrack best_of_sweep(const QnTracks *tracks, QnTrack event, int64_t sweep)
{
    const int64_t span = event.end - event.first;
    QnTrack best = {.sweep = sweep};
    for (int64_t width = MAX(MAX(sweep, span) / 8, 1); width <= MAX(2 * span, sweep / 4);
         width *= 2) {
        for (int64_t first = event.first - sweep - width / 2; first < event.end;
             first += MAX(width / 2, 1))
            try_track(tracks, first, first + width, 1, &best);
    }
    return best.snr > 0 ? qn_track_refine(tracks, best, 1) : best;
}

static void survey_width(QnTracks *tracks, size_t level)
{
    const int64_t width = INT64_C(1) << level;
    for (uint32_t band = 0; band < tracks->plan->bands; band++) {
        const double *sums = tracks->sums + band * (tracks->length + 1);
        float taken[SURVEYED];
        size_t count = 0;
        for (int64_t t = 0; t + width <= tracks->length;
             t += MAX(width, tracks->length / SURVEYED + 1)) {
            if (sums[t + width] != sums[t])
                taken[count++] = (float)(sums[t + width] - sums[t]);
        }
        const double ratio = qn_excess_noise(taken, count, (double)width / tracks->plan->bands);
        tracks->noise[level][band] = fmax(ratio, level ? tracks->noise[level - 1][band] : 1);
    }
}

/* The sum of the squared S/N of the bands that are lit. Unlike a track's own S/N, it gains nothing
 * from the noise of dark bands, and little from a band that drifts on its own. */
static double lit_squares(const QnTracks *tracks, QnTrack track, const double *noise)
{
    const double unit = sqrt((double)(track.end - track.first) / tracks->plan->bands);
    double squares = 0;
    for (uint32_t band = 0; band < tracks->plan->bands; band++) {
        const double *sums =
            tracks->sums + band * (tracks->length + 1) + delay_in(tracks, band, track.sweep);
        const double snr = (sums[track.end] - sums[track.first]) / unit / noise[band];
        squares += snr > LIT ? snr * snr - LIT * LIT : 0;
    }
    return squares;
}

static gboolean is_clearly_above(double squared, double rival)
{
    return squared > CLEARLY + (1 + CLEAR_SHARE) * rival;
}

/* If all bands have the same profile, a track's sum is a mean of the undispersed sums at its bands'
 * times, and so cannot beat the best of them. */
static gboolean beats_undispersed(QnTracks *tracks, QnTrack track)
{
    const size_t level = g_bit_storage((gulong)(track.end - track.first)) - 1;
    for (; tracks->surveyed <= level; tracks->surveyed++)
        survey_width(tracks, tracks->surveyed);
    QnTrack best = {track.first, track.end, 0, 0};
    double squares = 0;
    for (uint32_t band = 0; band < tracks->plan->bands; band++) {
        const int64_t delay = delay_in(tracks, band, track.sweep);
        const QnTrack moved = {track.first + delay, track.end + delay, 0, 0};
        try_track(tracks, moved.first, moved.end, 1, &best);
        squares = fmax(squares, lit_squares(tracks, moved, tracks->noise[level]));
    }
    const QnTrack rivals[] = {
        qn_track_refine(tracks, best, 1),
        qn_track_refine(tracks, (QnTrack){track.first, track.end + track.sweep, 0, 0}, 1)};
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++)
        squares = fmax(squares, lit_squares(tracks, rivals[i], tracks->noise[level]));
    return is_clearly_above(pow(track.snr, 2), pow(fmax(rivals[0].snr, rivals[1].snr), 2)) &&
           is_clearly_above(lit_squares(tracks, track, tracks->noise[level]), squares);
}

static double noise_of(QnTrack track, const double *noise)
{
    return noise[g_bit_storage((gulong)(track.end - track.first)) - 1];
}

/* A sweep much longer than the event would be in only a few bands during it. */
static int64_t longest_sweep(const QnTracks *tracks, QnTrack event)
{
    const uint32_t bands = tracks->plan->bands;
    const double mean = event.snr * sqrt((double)(event.end - event.first)) / bands;
    uint32_t lit = 0;
    for (uint32_t band = 0; band < bands; band++) {
        const double *sums = tracks->sums + band * (tracks->length + 1);
        lit += sums[event.end] - sums[event.first] > mean / 3 ? 1 : 0;
    }
    return MIN(lit == bands ? 3 * (event.end - event.first) : INT64_MAX, tracks->plan->stretch);
}

QnTrack qn_track_through(QnTracks *tracks, QnTrack event, const double *noise)
{
    QnTrack best = {0};
    const int64_t longest = longest_sweep(tracks, event);
    for (int64_t sweep = 1; sweep <= longest; sweep += MAX(sweep / 2, 1)) {
        const QnTrack track = best_of_sweep(tracks, event, sweep);
        if (track.snr > best.snr && track.first < event.end && track.end + sweep > event.first &&
            is_clearly_above(pow(track.snr / noise_of(track, noise), 2),
                             pow(event.snr / noise_of(event, noise), 2)) &&
            beats_undispersed(tracks, track))
            best = track;
    }
    return best;
}

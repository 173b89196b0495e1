/* undispersed.c: finds the events in the sum over all channels, and removes those that are not
 * dispersed. Subtracting every spectrum's mean would be simpler, but takes most of a burst or a
 * pulsar whose sweep is not much longer than its pulse. */
#include <math.h>

#include "base/order.h"
#include "workloads/radio/clean/recurrence.h"
#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/tracks.h"

/* An event of this S/N that is short or strong is masked. What a subtraction leaves of it could
 * still pass for a burst at another DM. */
static const double MASKED_SNR = 30;
static const double NOISY = 1.6; /* In units of white noise. */
static const double STRONG = 4 * QN_CLEAN_SIGMA;
/* So is an event of this S/N, in the bands that have a share of its highest, if some band has none:
 * the edges of its spectrum lie within bands. */
static const double UNEVEN_SNR = 15;
static const double LIT_SHARE = 0.15;
/* A search for periods spares so many times the S/N with which an event recurs. */
static const double VARYING = 6;

enum {
    SHORT_SHARE = 128, /* A short event has at most this share of a stretch, */
    WIDE_SHARE = 4,    /* and the widest boxcar this share. */
    SURVEYED = 256,    /* The sums of each width whose noise is measured. */
    MOST_TESTS = 128,  /* Weaker events of a stretch are taken as undispersed. */
    WIDTHS = 32,
};

/* What a time belongs to. */
enum {
    FREE,
    UNDISPERSED,
    DISPERSED,
    TAKEN, /* By an event, so that a weaker one must leave it. */
};

typedef struct {
    QnTrack core;
    size_t first, end;
    double share; /* How much of it is taken; NaN to mask it. */
    gboolean is_strong;
} Event;

typedef struct {
    QnSurroundings *around;
    double sigma;
    float *rest;          /* The excess above the baseline, in deviations; 0 in an event. */
    uint8_t *kinds;       /* What each time belongs to. */
    double noise[WIDTHS]; /* As qn_track_through takes it. */
    QnTracks *tracks;
    QnRecurrence *recurrence;
    GArray *events;
    unsigned tests;
} Finder;

double qn_white_sigma(const QnSurroundings *around)
{
    float steps[4 * SURVEYED];
    size_t count = 0;
    size_t present = 0;
    for (size_t t = 1; t < around->length; t++)
        present += around->counts[t] > 0 ? 1 : 0;
    const size_t stride = present / G_N_ELEMENTS(steps) | 1;
    for (size_t t = 1; t < around->length && count < G_N_ELEMENTS(steps); t += stride) {
        if (around->counts[t] > 0 && around->counts[t - 1] > 0)
            steps[count++] = around->excess[t] - around->excess[t - 1];
    }
    return fmax(qn_robust_sigma(steps, count, 0) / G_SQRT2, QN_CLEAN_SIGMA / 2.0);
}

static double excess_noise(const float *sums, size_t count, size_t width)
{
    float taken[SURVEYED];
    size_t found = 0;
    const size_t stride = (count + SURVEYED - 1) / SURVEYED;
    for (size_t i = 0; i < count; i += stride) {
        if (sums[i] != 0)
            taken[found++] = sums[i];
    }
    return qn_excess_noise(taken, found, (double)width);
}

static void list_above(const Finder *finder, const float *sums, size_t count, size_t width,
                       double noise, GArray *list)
{
    const QnCleanPlan *plan = finder->around->plan;
    const double unit = noise * sqrt((double)width);
    const float low = (float)(-plan->threshold * unit);
    const float high = (float)(fmax(plan->threshold, plan->spared) * unit);
    const size_t step = MAX(width / 2, 1);
    for (size_t i = 0; i < count; i++) {
        if (sums[i] > high || sums[i] < low)
            g_array_append_vals(
                list,
                &(QnTrack){(int64_t)(i * step), (int64_t)(i * step + width), 0, sums[i] / unit}, 1);
    }
}

static int strongest_first(const void *left, const void *right)
{
    return QN_ORDER(fabs(((const QnTrack *)right)->snr), fabs(((const QnTrack *)left)->snr));
}

/* Boxcars of each power of two, in steps of half their width, that pass the threshold. */
static GArray *list_boxcars(Finder *finder)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(QnTrack));
    size_t count = finder->around->length;
    g_autofree float *sums = g_memdup2(finder->rest, count * sizeof *sums);
    finder->noise[0] = excess_noise(sums, count, 1);
    list_above(finder, sums, count, 1, finder->noise[0], list);
    for (size_t level = 1; level < WIDTHS; level++) {
        const size_t width = (size_t)1 << level;
        finder->noise[level] = finder->noise[level - 1];
        if (width > finder->around->plan->stretch / WIDE_SHARE)
            continue;
        for (size_t i = 0; i + 1 < count; i++)
            sums[i] += sums[i + 1];
        finder->noise[level] = excess_noise(sums, count - 1, width);
        list_above(finder, sums, count - 1, width, finder->noise[level], list);
        count /= 2;
        for (size_t i = 0; i < count; i++)
            sums[i] = sums[2 * i];
    }
    g_array_sort(list, strongest_first);
    return list;
}

/* Gives the free times of the span, with a margin for its tails, to an event. */
static Event claim(Finder *finder, int64_t first, int64_t end, int64_t margin, uint8_t kind)
{
    const Event event = {.first = (size_t)MAX(first - margin, 0),
                         .end = MIN((size_t)(end + margin), finder->around->length)};
    for (size_t t = event.first; t < event.end; t++) {
        finder->kinds[t] = finder->kinds[t] == FREE ? kind : finder->kinds[t];
        finder->rest[t] = 0;
    }
    return event;
}

/* The S/N that is left of an event. */
static double spared_of(Finder *finder, QnTrack core, double noise)
{
    const QnCleanPlan *plan = finder->around->plan;
    if (plan->spared == 0 || isinf(plan->spared))
        return plan->spared;
    if (!finder->recurrence)
        finder->recurrence = qn_recurrence_new(finder->around, finder->sigma);
    const double least = fmax(plan->threshold * noise, core.snr / (2 * VARYING));
    return fmax(plan->spared,
                VARYING * qn_recurring_snr(finder->recurrence, core.first, core.end, least));
}

static void choose_share(Finder *finder, Event *event, int sign, double noise)
{
    const QnCleanPlan *plan = finder->around->plan;
    const double snr = event->core.snr;
    const double width = (double)(event->core.end - event->core.first);
    const double height = snr * finder->sigma / sqrt(width) / plan->rows;
    const double spared = sign > 0 ? spared_of(finder, event->core, noise) : 0;
    const gboolean recurs = spared > plan->spared;
    event->is_strong = !recurs && snr > UNEVEN_SNR * noise;
    event->share = !recurs && snr > MASKED_SNR * noise &&
                           (width * SHORT_SHARE <= plan->stretch || height > STRONG)
                       ? NAN
                       : fmax(1 - spared / fmax(snr, plan->threshold + spared / 1e3), 0);
}

static void examine(Finder *finder, QnTrack boxcar)
{
    const QnCleanPlan *plan = finder->around->plan;
    const int sign = boxcar.snr > 0 ? 1 : -1;
    const int64_t width = boxcar.end - boxcar.first;
    double sum = 0;
    for (int64_t t = boxcar.first; t < boxcar.end; t++)
        sum += finder->rest[t];
    const double noise = finder->noise[g_bit_storage((gulong)width) - 1];
    if (sign * sum <
        fmax(plan->threshold, sign > 0 ? plan->spared : 0) * noise * sqrt((double)width))
        return;
    if (!finder->tracks)
        finder->tracks = qn_tracks_new(finder->around, finder->sigma);
    const QnTrack core = qn_track_refine(finder->tracks, boxcar, sign);
    const int64_t first = MIN(core.first, boxcar.first);
    const int64_t end = MAX(core.end, boxcar.end);
    const int64_t margin = (core.end - core.first) / 2 + 1;
    const gboolean matters = end + margin > plan->stretch && first - margin < 2 * plan->stretch;
    const QnTrack track = sign > 0 && matters && finder->tests++ < MOST_TESTS
                              ? qn_track_through(finder->tracks, core, finder->noise)
                              : (QnTrack){0};
    if (track.snr > 0) {
        claim(finder, MIN(track.first, first), MAX(track.end + track.sweep, end),
              (track.end - track.first) / 2 + 1, DISPERSED);
        return;
    }
    Event event = claim(finder, first, end, margin, UNDISPERSED);
    event.core = core;
    if (matters) {
        choose_share(finder, &event, sign, noise);
        g_array_append_val(finder->events, event);
    }
}

/* The excess of one sample of each band during the event, over that of all bands. */
static void find_spectrum(const QnSurroundings *around, QnTrack core, double *spectrum)
{
    const size_t count = (size_t)(core.end - core.first);
    g_autofree float *counts = g_new(float, 2 * count);
    double present[QN_MOST_BANDS] = {0};
    for (uint32_t band = 0; band < around->plan->bands; band++) {
        qn_surroundings_band(around, band, (size_t)core.first, count, counts, counts + count);
        spectrum[band] = 0;
        for (size_t t = 0; t < count; t++) {
            spectrum[band] += counts[count + t];
            present[band] += counts[t];
        }
    }
    qn_spectrum_scale(around->plan, present, spectrum);
}

static void mask_lit_bands(const QnCleanPlan *plan, double *spectrum)
{
    double lowest = INFINITY;
    double highest = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        lowest = fmin(lowest, spectrum[band]);
        highest = fmax(highest, spectrum[band]);
    }
    for (uint32_t band = 0; lowest < LIT_SHARE * highest && band < plan->bands; band++)
        spectrum[band] = spectrum[band] < LIT_SHARE * highest ? spectrum[band] : NAN;
}

/* The event is taken as one profile times one spectrum. */
static void take_event(Finder *finder, const Event *event, float *common)
{
    const QnSurroundings *around = finder->around;
    const size_t stretch = around->plan->stretch;
    double spectrum[QN_MOST_BANDS];
    find_spectrum(around, event->core, spectrum);
    if (event->is_strong)
        mask_lit_bands(around->plan, spectrum);
    for (size_t t = MAX(event->first, stretch); t < MIN(event->end, 2 * stretch); t++) {
        if (finder->kinds[t] != UNDISPERSED)
            continue;
        for (uint32_t band = 0; band < around->plan->bands; band++)
            common[band * stretch + t - stretch] +=
                (float)(event->share * spectrum[band] * qn_height_at(around, t));
        finder->kinds[t] = TAKEN;
    }
}

/* Finds the events that the present baseline leaves outside the earlier ones. */
static void find_events(Finder *finder)
{
    const QnSurroundings *around = finder->around;
    const float scale = (float)(1 / finder->sigma);
    for (size_t t = 0; t < around->length; t++) {
        const float rest = (around->excess[t] - around->baseline[t] * around->counts[t]) * scale;
        finder->rest[t] = finder->kinds[t] == FREE ? rest : 0;
    }
    g_autoptr(GArray) boxcars = list_boxcars(finder);
    for (guint i = 0; i < boxcars->len; i++)
        examine(finder, g_array_index(boxcars, QnTrack, i));
    g_clear_pointer(&finder->tracks, qn_tracks_free);
}

static gboolean is_noisy(const Finder *finder)
{
    gboolean has_excess = FALSE;
    for (size_t level = 0; level < WIDTHS; level++)
        has_excess = has_excess || finder->noise[level] > NOISY;
    return has_excess;
}

/* A bright pulsar or a recent step leaves the sum away from 0 for the whole time. The level is
 * taken off if it is more than chance, as a search for bursts has no use for it. */
static void level_baseline(QnSurroundings *around, double sigma)
{
    const size_t run = around->length / SURVEYED;
    float means[SURVEYED];
    size_t count = 0;
    double present = 0;
    for (size_t first = 0; count < SURVEYED && first + run <= around->length; first += run) {
        double sum = 0;
        const double samples = qn_surroundings_add_up(around, first, run, NULL, &sum);
        present += samples;
        if (samples > 0)
            means[count++] = (float)(sum / samples);
    }
    const float level = qn_middle_value(means, count);
    if (fabsf(level) * present <= around->plan->threshold * sigma * sqrt((double)(count * run)))
        return;
    for (size_t t = 0; t < around->length; t++)
        around->baseline[t] = level;
}

/* The sum over all channels cannot show the sweep of a burst in a few of them. */
static void claim_sweeps(Finder *finder)
{
    const QnSurroundings *around = finder->around;
    const size_t run = around->plan->block / QN_PARTS;
    for (size_t part = 0; part < around->length / run; part++) {
        const QnBlock *block = around->blocks[part / QN_PARTS];
        if (block && block->swept >> part % QN_PARTS & 1)
            memset(finder->kinds + part * run, DISPERSED, run);
    }
}

void qn_undispersed_find(QnSurroundings *around, double sigma, double red_time, float *common)
{
    const QnCleanPlan *plan = around->plan;
    g_autofree float *rest = g_new(float, around->length);
    g_autofree uint8_t *kinds = g_new0(uint8_t, around->length);
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
    Finder finder = {around, sigma, rest, kinds, .events = events};
    memset(around->baseline, 0, around->length * sizeof *around->baseline);
    claim_sweeps(&finder);
    if (red_time > 0)
        qn_red_noise_guess(around, red_time);
    else if (plan->spared == 0)
        level_baseline(around, sigma);
    find_events(&finder);
    if (red_time > 0) {
        /* The rough baseline's errors hide weak events, and the fitted one may leave some edges. */
        qn_red_noise_fit(around, red_time, kinds);
        find_events(&finder);
    } else if (plan->spared == 0 && is_noisy(&finder)) {
        find_events(&finder); /* The noise may have been that of a bright pulsar's pulses. */
    }
    qn_recurrence_free(finder.recurrence);
    for (size_t t = 0; t < plan->stretch; t++) {
        const size_t time = plan->stretch + t;
        const gboolean is_taken = plan->zero_dm && kinds[time] != UNDISPERSED;
        common[t] = around->baseline[time] + (is_taken ? (float)qn_height_at(around, time) : 0);
    }
    for (size_t band = 1; band < plan->bands; band++)
        memcpy(common + band * plan->stretch, common, plan->stretch * sizeof *common);
    qn_red_noise_fit_bands(around, kinds, common);
    if (!plan->zero_dm && plan->spared == 0)
        qn_buzz_take(around, sigma, kinds, events->len, common);
    for (guint i = 0; i < events->len; i++)
        take_event(&finder, &g_array_index(events, Event, i), common);
}

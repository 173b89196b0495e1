/* undispersed.c: finds the events in the sum over all channels, and removes those that are not
 * dispersed. Subtracting every spectrum's mean would be simpler, but takes most of a burst or a
 * pulsar whose sweep is not much longer than its pulse. */
#include <math.h>

#include "base/order.h"
#include "workloads/radio/clean/robust.h"
#include "workloads/radio/clean/tracks.h"

/* An event of this S/N that is short or strong is masked. What a subtraction leaves of it could
 * still pass for a burst at another DM. */
static const double MASKED_SNR = 30;
/* If sums of some width are this much noisier than white noise, events cannot be told from the
 * rest, as with strong mains. A search for bursts then takes each spectrum's whole mean. */
static const double BUZZING = 2.5;
static const double STRONG = 4 * QN_CLEAN_SIGMA;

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
};

typedef struct {
    QnTrack core;
    size_t first, end;
    double share; /* How much of it is taken; NaN to mask it. */
} Event;

typedef struct {
    QnSurroundings *around;
    double sigma;
    float *rest;          /* The excess above the baseline, in deviations; 0 in an event. */
    uint8_t *kinds;       /* FREE, UNDISPERSED or DISPERSED. */
    double noise[WIDTHS]; /* As qn_track_through takes it. */
    QnTracks *tracks;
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

static double share_to_take(const Finder *finder, QnTrack core, int sign, double noise)
{
    const QnCleanPlan *plan = finder->around->plan;
    const double width = (double)(core.end - core.first);
    const double height = core.snr * finder->sigma / sqrt(width) / plan->rows;
    const double spared = sign > 0 ? plan->spared : 0;
    if (core.snr > MASKED_SNR * noise && (width * SHORT_SHARE <= plan->stretch || height > STRONG))
        return NAN;
    return 1 - spared / fmax(core.snr, plan->threshold + spared / 1e3);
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
    event.share = share_to_take(finder, core, sign, noise);
    if (matters)
        g_array_append_val(finder->events, event);
}

/* The excess of one sample of each band during the event, over that of all bands. */
static void find_spectrum(const QnSurroundings *around, QnTrack core, double *spectrum)
{
    const QnCleanPlan *plan = around->plan;
    double all_excess = 0;
    double all_present = 0;
    for (uint32_t band = 0; band < plan->bands; band++) {
        double excess = 0;
        double present = 0;
        for (size_t t = (size_t)core.first; t < (size_t)core.end; t++) {
            const uint32_t sum = qn_band_sum(around, band, t / plan->block, t % plan->block);
            const double offset = around->offsets[t / plan->block * plan->bands + band];
            excess += qn_sum_excess(sum) + (offset - around->baseline[t]) * qn_sum_count(sum);
            present += qn_sum_count(sum);
        }
        spectrum[band] = excess / fmax(present, 1);
        all_excess += excess;
        all_present += present;
    }
    for (uint32_t band = 0; band < plan->bands; band++) {
        const double ratio = all_excess != 0 ? spectrum[band] * all_present / all_excess : 1;
        spectrum[band] = CLAMP(ratio, -1, plan->bands);
    }
}

/* The event is taken as one profile times one spectrum. */
static void take_event(Finder *finder, const Event *event, float *common)
{
    const QnSurroundings *around = finder->around;
    const size_t stretch = around->plan->stretch;
    double spectrum[QN_MOST_BANDS];
    find_spectrum(around, event->core, spectrum);
    for (size_t t = MAX(event->first, stretch); t < MIN(event->end, 2 * stretch); t++) {
        if (finder->kinds[t] != UNDISPERSED || around->counts[t] == 0)
            continue;
        const double height = around->excess[t] / around->counts[t] - around->baseline[t];
        for (uint32_t band = 0; band < around->plan->bands; band++)
            common[band * stretch + t - stretch] =
                (float)(around->baseline[t] + event->share * spectrum[band] * height);
        finder->kinds[t] = FREE; /* A weaker event must not take this time again. */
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

static gboolean is_buzzing(const Finder *finder)
{
    gboolean is_noisy = FALSE;
    for (size_t level = 0; level < WIDTHS; level++)
        is_noisy = is_noisy || finder->noise[level] > BUZZING;
    return is_noisy && finder->around->plan->spared == 0;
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

void qn_undispersed_find(QnSurroundings *around, double sigma, double red_time, float *common)
{
    const QnCleanPlan *plan = around->plan;
    g_autofree float *rest = g_new(float, around->length);
    g_autofree uint8_t *kinds = g_new0(uint8_t, around->length);
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
    Finder finder = {around, sigma, rest, kinds, .events = events};
    memset(around->baseline, 0, around->length * sizeof *around->baseline);
    if (red_time > 0)
        qn_red_noise_guess(around, red_time);
    else if (plan->spared == 0)
        level_baseline(around, sigma);
    find_events(&finder);
    if (red_time > 0) {
        /* The rough baseline's errors hide weak events, and the fitted one may leave some edges. */
        qn_red_noise_fit(around, red_time, kinds);
        find_events(&finder);
    } else if (is_buzzing(&finder)) {
        find_events(&finder); /* The noise may have been that of a bright pulsar's pulses. */
    }
    const gboolean takes_all = plan->zero_dm || is_buzzing(&finder);
    for (size_t t = plan->stretch; t < 2 * (size_t)plan->stretch; t++) {
        const gboolean is_taken = takes_all && (plan->zero_dm || kinds[t] != DISPERSED);
        common[t - plan->stretch] =
            is_taken ? around->excess[t] / fmaxf(around->counts[t], 1) : around->baseline[t];
    }
    for (size_t band = 1; band < plan->bands; band++)
        memcpy(common + band * plan->stretch, common, plan->stretch * sizeof *common);
    for (guint i = 0; i < events->len; i++)
        take_event(&finder, &g_array_index(events, Event, i), common);
}

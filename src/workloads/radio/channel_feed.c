#include "workloads/radio/channel_feed.h"

#include <math.h>

#include "workloads/radio/delays.h"
#include "workloads/radio/samples.h"

extern const QnSource qn_cl_radio_channels;

/* The additions in a launch: 50 ms on a weak card, or on a CPU. */
static const double GPU_SUMS = 1e10;
static const double CPU_SUMS = 1e8;
static const uint64_t TABLE_WORDS = 8 << 20;  /* A sweep keeps all its tables if they fit. */
static const double LEAST_BAND_SHARE = 0.125; /* As even_out_ends has it. */

enum {
    MOST_CHOICES = 1024,
};

enum {
    RAW_ROWS,
    TABLE, /* For each choice the delays, then the places of the subbands, then the sweeps. */
    SUBBANDS,
    SHARES,
    BUFFERS,
};

enum {
    SUM_FLOATS,
    SUM_BYTES,
    SUM_SUBBANDS,
    JOIN_SUBBANDS,
    EVEN_OUT_ENDS,
    KERNELS,
};

/* Trials that are dedispersed together. Their table has a row of delays for each of them, or for
 * each phase of their groups. */
typedef struct {
    uint32_t first_trial, count, summed;
    uint32_t phases;                               /* 0 if they share nothing. */
    uint32_t most_shift;                           /* In samples of the file. */
    uint32_t delays_at, places_at, sweeps_at, end; /* In words of the buffer. */
} Choice;

struct QnChannelFeed {
    const QnTools *tools;
    QnObservation *observation;
    const QnDelays *delays;
    QnFeedSizes sizes;
    double most_sums;
    QnBuffer *series;
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnRows *rows;
    uint64_t loaded; /* The origin of the raw rows, or UINT64_MAX. */
    GArray *choices; /* The Choices whose tables are on the device, in order. */
    Choice chosen;
};

/* Sizes */

static uint32_t bundles_of(uint32_t count)
{
    return (count + QN_FEED_BUNDLE - 1) / QN_FEED_BUNDLE;
}

static size_t value_bytes(const QnObservation *observation)
{
    return qn_is_cleaned(observation) || qn_spectra_are_bytes(observation) ? 1 : sizeof(float);
}

/* How far beyond a series' samples the kernels read. A work-item reads a word beyond its own. */
static uint64_t reach_of(const QnObservation *observation)
{
    const double dm = qn_trial_dm(observation, observation->dms->len - 1);
    return qn_shortfall(observation, dm) + sizeof(uint32_t) +
           (observation->delays->phases_a_trial > 0 ? QN_MOST_SHIFT + QN_MOST_SUMMED : 0);
}

static uint64_t window_of(const QnObservation *observation, const QnFeedSizes *sizes)
{
    const uint64_t whole =
        qn_round_up(qn_searched_samples(observation),
                    (uint64_t)QN_FEED_ALIGNMENT * observation->delays->most_summed);
    return qn_round_up((sizes->resident ? whole : MIN(sizes->span, whole)) + reach_of(observation),
                       QN_FEED_ALIGNMENT);
}

static uint32_t most_phases(const QnObservation *observation, const QnFeedSizes *sizes)
{
    const double each = observation->delays->phases_a_trial;
    return each > 0 ? QN_FEED_BUNDLE * bundles_of((uint32_t)(1.5 * each * sizes->batch) + 1) : 0;
}

static uint32_t subband_pitch(const QnFeedSizes *sizes, uint32_t summed)
{
    return (sizes->tile + QN_MOST_SHIFT) / summed;
}

static void size_up(const QnObservation *observation, const QnFeedSizes *sizes, uint64_t *bytes)
{
    const QnDelays *delays = observation->delays;
    const uint64_t trials = qn_round_up(sizes->batch, QN_FEED_BUNDLE);
    const uint64_t phases = most_phases(observation, sizes);
    bytes[RAW_ROWS] = qn_is_cleaned(observation)
                          ? 0
                          : window_of(observation, sizes) * delays->rows * value_bytes(observation);
    const uint64_t one =
        MAX(trials * delays->rows, phases * delays->rows + trials * delays->subbands) + trials;
    /* Bundles are not all full, hence the margin. */
    const uint64_t all = delays->table_words + delays->table_words / 2 + one;
    bytes[TABLE] = sizeof(uint32_t) * (sizes->keeps_tables && all <= TABLE_WORDS + one ? all : one);
    bytes[SHARES] = sizeof(uint32_t) * delays->rows;
    bytes[SUBBANDS] = sizeof(uint16_t) * phases * delays->subbands * subband_pitch(sizes, 1);
}

void qn_channel_feed_need(const QnObservation *observation, const QnFeedSizes *sizes, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_up(observation, sizes, bytes);
    qn_need_add(need, bytes, BUFFERS);
    if (qn_is_cleaned(observation))
        qn_rows_need(observation, &(QnRowSizes){window_of(observation, sizes), sizes->load}, need);
}

/* The row's share of a sweep, in units of 2^-32. */
static uint32_t share_of(const QnDelays *delays, uint32_t row)
{
    return (uint32_t)fmin(ldexp(delays->lags[row] / qn_sweep(delays->observation), 32), UINT32_MAX);
}

static gboolean send_shares(QnChannelFeed *feed, GError **error)
{
    g_autofree uint32_t *shares = g_new(uint32_t, feed->delays->rows);
    for (uint32_t row = 0; row < feed->delays->rows; row++)
        shares[row] = share_of(feed->delays, row);
    return qn_buffer_write(feed->buffers[SHARES], 0, shares, sizeof *shares * feed->delays->rows,
                           error);
}

QnChannelFeed *qn_channel_feed_new(const QnTools *tools, QnObservation *observation,
                                   const QnFeedSizes *sizes, QnBuffer *series, GError **error)
{
    static const char *const names[] = {"sum_floats",    "sum_bytes",     "sum_subbands",
                                        "join_subbands", "even_out_ends", NULL};
    const gboolean is_gpu = qn_device_info(qn_stream_device(tools->stream))->type == QN_DEVICE_GPU;
    QnChannelFeed *feed = g_new(QnChannelFeed, 1);
    *feed = (QnChannelFeed){.tools = tools,
                            .observation = observation,
                            .delays = observation->delays,
                            .sizes = *sizes,
                            .most_sums = is_gpu ? GPU_SUMS : CPU_SUMS,
                            .series = series,
                            .loaded = UINT64_MAX,
                            .choices = g_array_new(FALSE, FALSE, sizeof(Choice))};
    uint64_t bytes[BUFFERS];
    size_up(observation, sizes, bytes);
    const QnRowSizes of_rows = {window_of(observation, sizes), sizes->load};
    if (!qn_kernels_new(tools->stream, &qn_cl_radio_group, &qn_cl_radio_channels, "", names,
                        feed->kernels, error) ||
        !qn_buffers_new(tools->stream, bytes, BUFFERS, feed->buffers, error) ||
        !send_shares(feed, error) ||
        (qn_is_cleaned(observation) &&
         !(feed->rows = qn_rows_new(tools, observation, &of_rows, error))))
        g_clear_pointer(&feed, qn_channel_feed_free);
    return feed;
}

void qn_channel_feed_free(QnChannelFeed *feed)
{
    if (!feed)
        return;
    qn_rows_free(feed->rows);
    g_array_unref(feed->choices);
    qn_buffers_free(feed->buffers, BUFFERS);
    qn_kernels_free(feed->kernels, KERNELS);
    g_free(feed);
}

QnRows *qn_channel_feed_rows(const QnChannelFeed *feed)
{
    return feed->rows;
}

uint64_t qn_channel_feed_end(const QnChannelFeed *feed)
{
    return feed->observation->prelude + qn_rows_samples(feed->rows);
}

/* Choosing trials */

uint32_t qn_channel_feed_fit(const QnChannelFeed *feed, uint32_t first_trial, uint32_t most)
{
    const QnDmGroup *first = qn_group_of(feed->delays, first_trial);
    const uint32_t room = most_phases(feed->observation, &feed->sizes);
    const QnDmGroup *last = first;
    for (uint32_t phases = first->phases;
         first->phases && last->first + last->count < first_trial + most; last++) {
        phases += last[1].phases;
        if (!last[1].phases || last[1].summed != first->summed || phases > room ||
            last[1].first + last[1].count > first_trial + most)
            break;
    }
    return MIN(most, last->first + last->count - first_trial);
}

/* A kernel reads the entries of a bundle's 8 together. */
static uint32_t *column_of(uint32_t *table, size_t length, uint32_t index)
{
    return table + index / QN_FEED_BUNDLE * length * QN_FEED_BUNDLE + index % QN_FEED_BUNDLE;
}

/* A bundle's spare columns repeat the last one, so that their reads come from the cache. */
static void fill_bundle(uint32_t *table, size_t length, uint32_t count)
{
    for (uint32_t index = count; index % QN_FEED_BUNDLE; index++) {
        for (size_t i = 0; i < length * QN_FEED_BUNDLE; i += QN_FEED_BUNDLE)
            column_of(table, length, index)[i] = column_of(table, length, count - 1)[i];
    }
}

static void tabulate_groups(QnChannelFeed *feed, uint32_t *table)
{
    const QnDelays *delays = feed->delays;
    const uint32_t pitch = subband_pitch(&feed->sizes, feed->chosen.summed);
    const uint32_t end = feed->chosen.first_trial + feed->chosen.count;
    uint32_t *places = table + feed->chosen.places_at - feed->chosen.delays_at;
    uint32_t phases = 0;
    for (uint32_t trial = feed->chosen.first_trial; trial < end;) {
        const QnDmGroup *group = qn_group_of(delays, trial);
        g_assert(group->phases > 0);
        for (uint32_t phase = 0; phase < group->phases; phase++)
            qn_phase_delays(delays, group, phase, column_of(table, delays->rows, phases + phase),
                            QN_FEED_BUNDLE);
        for (; trial < MIN(end, group->first + group->count); trial++) {
            uint32_t *column =
                column_of(places, delays->subbands, trial - feed->chosen.first_trial);
            for (uint32_t subband = 0; subband < delays->subbands; subband++) {
                const uint32_t step = qn_subband_step(delays, group, trial, subband);
                const uint32_t row = (phases + step % group->phases) * delays->subbands + subband;
                column[(size_t)subband * QN_FEED_BUNDLE] = row * pitch + step / group->phases;
                feed->chosen.most_shift =
                    MAX(feed->chosen.most_shift, step / group->phases * feed->chosen.summed);
            }
        }
        phases += group->phases;
    }
    g_assert(feed->chosen.most_shift <= QN_MOST_SHIFT);
    fill_bundle(table, delays->rows, phases);
    fill_bundle(places, delays->subbands, feed->chosen.count);
}

static gboolean send_table(QnChannelFeed *feed, GError **error)
{
    const QnDelays *delays = feed->delays;
    const Choice *chosen = &feed->chosen;
    const size_t words = chosen->end - chosen->delays_at;
    g_autofree uint32_t *table = g_new0(uint32_t, words);
    for (uint32_t i = 0; i < chosen->count; i++) {
        const double dm = qn_trial_dm(feed->observation, chosen->first_trial + i);
        table[chosen->sweeps_at - chosen->delays_at + i] = qn_shortfall(feed->observation, dm);
        if (!chosen->phases)
            qn_trial_delays(delays, chosen->first_trial + i, column_of(table, delays->rows, i),
                            QN_FEED_BUNDLE);
    }
    if (chosen->phases)
        tabulate_groups(feed, table);
    else
        fill_bundle(table, delays->rows, chosen->count);
    return qn_buffer_write(feed->buffers[TABLE], sizeof *table * chosen->delays_at, table,
                           sizeof *table * words, error);
}

static Choice choice_at(const QnDelays *delays, uint32_t first_trial, uint32_t count,
                        uint32_t start)
{
    const QnDmGroup *group = qn_group_of(delays, first_trial);
    Choice choice = {first_trial, count, group->summed, .delays_at = start};
    for (const QnDmGroup *last = qn_group_of(delays, first_trial + count - 1); group <= last;
         group++)
        choice.phases += group->phases;
    const uint32_t trials = QN_FEED_BUNDLE * bundles_of(count);
    choice.places_at =
        start +
        (choice.phases ? QN_FEED_BUNDLE * bundles_of(choice.phases) : trials) * delays->rows;
    choice.sweeps_at = choice.places_at + (choice.phases ? trials * delays->subbands : 0);
    choice.end = choice.sweeps_at + trials;
    return choice;
}

gboolean qn_channel_feed_choose(QnChannelFeed *feed, uint32_t first_trial, uint32_t count,
                                GError **error)
{
    Choice *chosen = &feed->chosen;
    for (guint i = 0; i < feed->choices->len; i++) {
        *chosen = g_array_index(feed->choices, Choice, i);
        if (chosen->first_trial == first_trial && chosen->count == count)
            return TRUE;
    }
    *chosen = choice_at(feed->delays, first_trial, count, feed->choices->len ? chosen->end : 0);
    if (sizeof(uint32_t) * chosen->end > qn_buffer_bytes(feed->buffers[TABLE]) ||
        feed->choices->len == MOST_CHOICES) {
        g_array_set_size(feed->choices, 0);
        *chosen = choice_at(feed->delays, first_trial, count, 0);
    }
    if (!send_table(feed, error))
        return FALSE;
    g_array_append_val(feed->choices, *chosen);
    return TRUE;
}

/* Filling */

static gboolean load_raw(QnChannelFeed *feed, uint64_t origin, GError **error)
{
    QnObservation *observation = feed->observation;
    const size_t size = value_bytes(observation);
    const uint64_t window = window_of(observation, &feed->sizes);
    const uint64_t total = MIN(window, observation->samples - origin);
    const size_t piece = MIN(qn_spectra_piece(observation, size == 1), total);
    g_autofree void *rows = g_malloc(piece * size * observation->live->len);
    feed->loaded = UINT64_MAX;
    for (uint64_t done = 0; done < total; done += piece) {
        const size_t count = MIN(piece, total - done);
        if (!qn_spectra_read(observation, observation->head, origin + done, count, size == 1, rows,
                             error) ||
            !qn_buffer_write_rows(feed->buffers[RAW_ROWS], done * size, window * size, rows,
                                  count * size, observation->live->len, error))
            return FALSE;
    }
    feed->loaded = origin;
    return TRUE;
}

gboolean qn_channel_feed_cover(QnChannelFeed *feed, uint64_t first, uint64_t end, GError **error)
{
    first = feed->sizes.resident ? 0 : first;
    if (!feed->rows)
        return feed->loaded == first || load_raw(feed, first, error);
    const QnObservation *observation = feed->observation;
    const uint64_t whole = qn_round_up(qn_channel_feed_end(feed),
                                       (uint64_t)QN_FEED_ALIGNMENT * feed->delays->most_summed);
    return qn_rows_cover(feed->rows, qn_in_file(observation, first),
                         qn_in_file(observation, MIN(end, whole) + reach_of(observation)), error);
}

#define CHANNELS_ARGS(feed, window, out, first, bundle, bundles, out_pitch)                        \
    QN_BUFFER((window).buffer), QN_BUFFER(out), QN_NUMBER((window).pitch),                         \
        QN_NUMBER((uint32_t)(qn_in_file((feed)->observation, first) - (window).origin)),           \
        QN_NUMBER((feed)->delays->rows), QN_BUFFER((feed)->buffers[TABLE]),                        \
        QN_NUMBER((feed)->chosen.delays_at / QN_FEED_BUNDLE), QN_NUMBER(bundle),                   \
        QN_NUMBER(bundles), QN_NUMBER(out_pitch)

static gboolean sum_each(QnChannelFeed *feed, QnRowWindow window, uint64_t origin, uint32_t length,
                         GError **error)
{
    const size_t size = value_bytes(feed->observation);
    const uint32_t bundles = bundles_of(feed->chosen.count);
    const double sums = (double)QN_FEED_BUNDLE * length * feed->delays->rows;
    const uint32_t most = (uint32_t)CLAMP(feed->most_sums / sums, 1, bundles);
    const uint32_t tiles = qn_groups_for(length * size / sizeof(uint32_t));
    for (uint32_t first = 0; first < bundles; first += most) {
        const uint32_t count = MIN(most, bundles - first);
        const QnArg args[] = {
            CHANNELS_ARGS(feed, window, feed->series, origin, first, count, feed->sizes.pitch),
            QN_NUMBER(feed->chosen.summed), QN_NUMBER(feed->rows ? QN_CLEAN_ZERO : 0)};
        if (!qn_stream_launch(
                feed->tools->stream, feed->kernels[size == 1 ? SUM_BYTES : SUM_FLOATS],
                (size_t)count * tiles, args, G_N_ELEMENTS(args) - (size == 1 ? 0 : 2), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean sum_by_subbands(QnChannelFeed *feed, QnRowWindow window, uint64_t origin,
                                uint32_t length, GError **error)
{
    const QnDelays *delays = feed->delays;
    QnStream *stream = feed->tools->stream;
    const uint32_t bundles = bundles_of(feed->chosen.phases);
    const uint32_t least = QN_FEED_ALIGNMENT * QN_MOST_SUMMED;
    const double fitting = feed->most_sums / QN_FEED_BUNDLE / bundles / delays->rows;
    const uint32_t tile = (uint32_t)CLAMP(fitting, least, feed->sizes.tile) / least * least;
    for (uint32_t done = 0; done < length; done += tile) {
        const uint32_t count = MIN(tile, length - done);
        const uint32_t tiles =
            qn_groups_for((count + feed->chosen.most_shift + 3) / sizeof(uint32_t));
        if (!QN_LAUNCH(stream, feed->kernels[SUM_SUBBANDS],
                       (size_t)bundles * tiles * delays->subbands, error,
                       CHANNELS_ARGS(feed, window, feed->buffers[SUBBANDS], origin + done, 0,
                                     bundles, subband_pitch(&feed->sizes, feed->chosen.summed)),
                       QN_NUMBER(feed->chosen.summed), QN_NUMBER(delays->subband),
                       QN_NUMBER(tiles)) ||
            !QN_LAUNCH(stream, feed->kernels[JOIN_SUBBANDS],
                       (size_t)bundles_of(feed->chosen.count) *
                           (count / feed->chosen.summed / QN_FEED_ALIGNMENT),
                       error, QN_BUFFER(feed->buffers[SUBBANDS]), QN_BUFFER(feed->series),
                       QN_BUFFER(feed->buffers[TABLE]),
                       QN_NUMBER(feed->chosen.places_at / QN_FEED_BUNDLE),
                       QN_NUMBER(delays->subbands), QN_NUMBER(bundles_of(feed->chosen.count)),
                       QN_NUMBER(done / feed->chosen.summed), QN_NUMBER(feed->sizes.pitch),
                       QN_NUMBER(QN_CLEAN_ZERO * delays->rows * feed->chosen.summed)))
            return FALSE;
    }
    return TRUE;
}

static gboolean even_out_ends(QnChannelFeed *feed, uint64_t origin, uint32_t length, GError **error)
{
    const uint32_t early = (uint32_t)MAX(-qn_in_file(feed->observation, origin), 0);
    const uint64_t left = qn_channel_feed_end(feed) - origin;
    const uint32_t sums = length / feed->chosen.summed;
    return (early == 0 && left > length + reach_of(feed->observation)) ||
           QN_LAUNCH(feed->tools->stream, feed->kernels[EVEN_OUT_ENDS],
                     qn_groups_for((uint64_t)feed->chosen.count * sums), error,
                     QN_BUFFER(feed->series), QN_NUMBER(feed->sizes.pitch), QN_NUMBER(sums),
                     QN_NUMBER(feed->chosen.summed), QN_NUMBER(early),
                     QN_NUMBER((uint32_t)MIN(left, UINT32_MAX)), QN_BUFFER(feed->buffers[TABLE]),
                     QN_NUMBER(feed->chosen.sweeps_at), QN_BUFFER(feed->buffers[SHARES]),
                     QN_NUMBER(feed->delays->rows));
}

gboolean qn_channel_feed_fill(QnChannelFeed *feed, uint64_t origin, uint32_t length, GError **error)
{
    if (!qn_channel_feed_cover(feed, origin, origin + length, error))
        return FALSE;
    if (!feed->rows) {
        const uint32_t pitch = (uint32_t)window_of(feed->observation, &feed->sizes);
        return sum_each(feed, (QnRowWindow){feed->buffers[RAW_ROWS], pitch, (int64_t)feed->loaded},
                        origin, length, error);
    }
    return (feed->chosen.phases ? sum_by_subbands : sum_each)(feed, qn_rows_window(feed->rows),
                                                              origin, length, error) &&
           even_out_ends(feed, origin, length, error);
}

/* The share of the rows that a sweep from `time` crosses within the file. */
static double share_in_file(const QnChannelFeed *feed, double dm, uint64_t time)
{
    const uint64_t sweep = qn_shortfall(feed->observation, dm);
    const uint64_t end = qn_channel_feed_end(feed);
    const uint32_t prelude = feed->observation->prelude;
    if (time >= prelude && time + sweep < end)
        return 1;
    uint32_t inside = 0;
    for (uint32_t row = 0; row < feed->delays->rows; row++) {
        const uint64_t arrival = time + (share_of(feed->delays, row) * sweep >> 32);
        inside += arrival >= prelude && arrival < end ? 1 : 0;
    }
    return (double)inside / feed->delays->rows;
}

float *qn_channel_feed_reference(QnChannelFeed *feed, uint32_t trial, uint64_t first, size_t count,
                                 GError **error)
{
    const uint32_t rows = feed->delays->rows;
    const uint32_t summed = qn_group_of(feed->delays, trial)->summed;
    const size_t spectra = count * summed;
    g_autofree uint32_t *delays = g_new(uint32_t, rows);
    g_autofree uint8_t *bytes = g_malloc(spectra * rows);
    qn_trial_delays(feed->delays, trial, delays, 1);
    if (!qn_rows_gather(feed->rows, qn_in_file(feed->observation, first * summed), delays,
                        (uint32_t)spectra, bytes, error))
        return NULL;
    int32_t sums[QN_MOST_GATHERED] = {0};
    for (size_t row = 0; row < rows; row++) {
        for (size_t t = 0; t < spectra; t++)
            sums[t] += bytes[row * spectra + t] - QN_CLEAN_ZERO;
    }
    float *series = g_new(float, count);
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t k = 0; k < summed; k++)
            sum += sums[i * summed + k];
        const double share =
            share_in_file(feed, qn_trial_dm(feed->observation, trial), (first + i) * summed);
        series[i] = (float)(sum / sqrt(fmax(share, LEAST_BAND_SHARE)));
    }
    return series;
}

#include "workloads/pairs/counter.h"

#include <inttypes.h>

#include "base/error.h"
#include "device/launch.h"
#include "workloads/pairs/pool.h"
#include "workloads/pairs/recount.h"
#include "workloads/pairs/setup.h"

/* A recount holds up the next launch, so it waits for a launch that lasts this long. */
static const double RECOUNT_AFTER_S = 0.03;

enum {
    LEAST_WINDOW = 256,
    MOST_WINDOW = 1 << 18,
    GROUPS_PER_UNIT = 6,   /* The groups that a compute unit is likely to run at once. */
    SHORT_UNITS = 1 << 20, /* Such a job reaches its first check in a moment. */
};

enum {
    SETUP,
    TALLIES,
    REPORT, /* A QnCountReport. */
    BLOCK_PAIRS,
    SCRATCH,
    BUFFERS,
};

struct QnCounter {
    QnStream *stream;
    const QnPairsSchedule *schedule;
    const QnSurvey *survey;
    QnCountShape shape;
    gboolean twice;
    QnKernel *count_pairs, *add_words;
    QnPairsPool *pool;
    QnBuffer *buffers[BUFFERS];
    QnPairsBudget budget;
    size_t setup_bytes;
    uint32_t setup_sum, block_pairs_sum; /* The sums of the words that were sent. */

    QnPairsCursor cursor; /* After the window. */
    GArray *window;       /* Of QnBlockPair. */
    uint64_t window_first, window_end;
    guint next_block_pair;
    uint64_t unit, end;

    uint64_t *row_pairs; /* What each row of the tally must add up to. */
    gboolean unaudited;
    gboolean owes_test; /* The next launch is one block pair, whose recount tests the kernel. */
    QnSampler sampler;
};

/* The budget */

typedef struct {
    uint64_t bytes; /* The size of one item. */
    uint64_t least, useful;
} Need;

/* Each need gets the same fraction of what it could use beyond its least. */
static uint32_t share_of(const Need *need, const QnPairsBudget *budget, uint64_t room)
{
    const uint64_t least = budget->least_bytes;
    const uint64_t spare = CLAMP(room, least, budget->useful_bytes) - least;
    return (uint32_t)(need->least +
                      (need->useful - need->least) * spare / MAX(budget->useful_bytes - least, 1));
}

QnPairsBudget qn_budget_for(const QnPairsSchedule *schedule, const QnDeviceInfo *device,
                            const QnCountShape *shape, uint64_t room)
{
    const QnSurvey *survey = schedule->survey;
    const uint64_t block = qn_pool_block_bytes(survey);
    const uint64_t blocks = MIN(survey->blocks->len, MAX(device->max_buffer_bytes / block, 2));
    const uint64_t histogram = qn_count_histogram_bytes(survey, shape);
    const uint64_t groups = MIN((uint64_t)device->compute_units * GROUPS_PER_UNIT,
                                device->max_buffer_bytes / histogram);
    const Need needs[] = {
        {block, MIN(blocks, 2), blocks},
        {sizeof(QnDeviceBlockPair), MIN(schedule->block_pairs, LEAST_WINDOW),
         MIN(schedule->block_pairs, MOST_WINDOW)},
        shape->in_local ? (Need){sizeof(uint32_t), 1, 1} : (Need){histogram, 1, groups},
    };
    g_autoptr(GBytes) setup = qn_count_setup(survey);
    const uint64_t fixed =
        g_bytes_get_size(setup) + 2 * qn_tally_bytes(survey) + sizeof(QnCountReport);
    QnPairsBudget budget = {.least_bytes = fixed, .useful_bytes = fixed};
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        budget.least_bytes += needs[i].bytes * needs[i].least;
        budget.useful_bytes += needs[i].bytes * needs[i].useful;
    }
    budget.places = share_of(&needs[0], &budget, room);
    budget.block_pairs = share_of(&needs[1], &budget, room);
    budget.scratch_bytes = needs[2].bytes * share_of(&needs[2], &budget, room);
    budget.groups = shape->in_local ? UINT32_MAX : share_of(&needs[2], &budget, room);
    return budget;
}

static gboolean allocate(QnCounter *counter, GError **error)
{
    QnStream *stream = counter->stream;
    const QnSurvey *survey = counter->survey;
    const QnPairsBudget budget =
        qn_budget_for(counter->schedule, qn_device_info(qn_stream_device(stream)), &counter->shape,
                      qn_stream_room_bytes(stream));
    counter->budget = budget;
    g_autoptr(GBytes) setup = qn_count_setup(survey);
    counter->setup_bytes = g_bytes_get_size(setup);
    counter->setup_sum = qn_sum_words(g_bytes_get_data(setup, NULL), counter->setup_bytes);
    const uint64_t sizes[BUFFERS] = {
        counter->setup_bytes, 2 * qn_tally_bytes(survey), sizeof(QnCountReport),
        budget.block_pairs * sizeof(QnDeviceBlockPair), budget.scratch_bytes};
    return qn_buffers_new(stream, sizes, BUFFERS, counter->buffers, error) &&
           qn_buffer_write(counter->buffers[SETUP], 0, g_bytes_get_data(setup, NULL), sizes[SETUP],
                           error) &&
           (counter->pool = qn_pool_new(stream, survey, budget.places, error)) &&
           qn_buffer_fill(counter->buffers[TALLIES], 0, error) &&
           qn_buffer_fill(counter->buffers[REPORT], 0, error);
}

/* The audit of a window */

static gboolean add_words(QnCounter *counter, QnBuffer *buffer, uint32_t count, size_t run_bytes,
                          GError **error)
{
    return QN_LAUNCH(counter->stream, counter->add_words, CLAMP(count, 1, 1024), error,
                     QN_BUFFER(buffer), QN_NUMBER(count),
                     QN_NUMBER((uint32_t)(run_bytes / sizeof(uint32_t))),
                     QN_BUFFER(counter->buffers[REPORT]));
}

/* Compares the samples with the host's counts, and what the device holds with what it was sent. */
static gboolean audit(QnCounter *counter, GError **error)
{
    if (!counter->unaudited)
        return TRUE;
    uint32_t sum = counter->setup_sum + counter->block_pairs_sum;
    const uint32_t tiles = qn_pool_used(counter->pool, &sum) * QN_BLOCK_TILES;
    QnCountReport report;
    if (!add_words(counter, qn_pool_buffer(counter->pool), tiles,
                   qn_pool_block_bytes(counter->survey) / QN_BLOCK_TILES, error) ||
        !add_words(counter, counter->buffers[SETUP], 1, counter->setup_bytes, error) ||
        !add_words(counter, counter->buffers[BLOCK_PAIRS], counter->window->len,
                   sizeof(QnDeviceBlockPair), error) ||
        !qn_buffer_read(counter->buffers[REPORT], 0, &report, sizeof report, error))
        return FALSE;
    if (report.sum != sum)
        return qn_fail(error, QN_ERROR_CHECK,
                       "the points or tables changed in the device's memory");
    counter->unaudited = FALSE;
    return qn_sampler_verify(&counter->sampler, report.digests, error) &&
           qn_buffer_fill(counter->buffers[REPORT], 0, error);
}

/* Windows */

static gboolean send_window(QnCounter *counter, GError **error)
{
    const guint count = counter->window->len;
    g_autofree QnDeviceBlockPair *block_pairs = g_new(QnDeviceBlockPair, count);
    for (guint i = 0; i < count; i++) {
        const QnBlockPair *block_pair = &g_array_index(counter->window, QnBlockPair, i);
        const QnPairsTerm *term = &counter->survey->terms[block_pair->term];
        block_pairs[i] = (QnDeviceBlockPair){qn_pool_place(counter->pool, block_pair->a),
                                             qn_pool_place(counter->pool, block_pair->b),
                                             qn_term_orders(counter->survey, term),
                                             qn_term_factors(counter->survey, term),
                                             qn_block_pair_rows(counter->survey, block_pair)};
    }
    counter->block_pairs_sum = qn_sum_words(block_pairs, count * sizeof *block_pairs);
    return count == 0 || qn_buffer_write(counter->buffers[BLOCK_PAIRS], 0, block_pairs,
                                         count * sizeof *block_pairs, error);
}

/* The next window is listed while the device still works on the last one. */
static gboolean next_window(QnCounter *counter, GError **error)
{
    g_autoptr(GArray) window = g_array_new(FALSE, FALSE, sizeof(QnBlockPair));
    qn_pool_begin(counter->pool);
    QnPairsCursor ahead = counter->cursor;
    QnBlockPair block_pair;
    while (window->len < counter->budget.block_pairs && ahead.unit < counter->end &&
           qn_cursor_next(&ahead, &block_pair) &&
           qn_pool_admit(counter->pool, block_pair.a, block_pair.b)) {
        g_array_append_val(window, block_pair);
        counter->cursor = ahead;
    }
    if (!audit(counter, error))
        return FALSE;
    g_array_unref(counter->window);
    counter->window = g_steal_pointer(&window);
    counter->window_first = counter->unit;
    counter->window_end = counter->cursor.unit;
    counter->next_block_pair = 0;
    return qn_pool_fill(counter->pool, error) && send_window(counter, error);
}

gboolean qn_counter_seek(QnCounter *counter, uint64_t first, uint64_t end, GError **error)
{
    counter->unit = first;
    counter->end = end;
    counter->next_block_pair = 0;
    if (first == counter->window_first && end <= counter->window_end)
        return TRUE;
    counter->cursor = qn_schedule_seek(counter->schedule, first);
    return next_window(counter, error);
}

/* Launches */

static gboolean launch_sides(QnCounter *counter, uint32_t count, uint32_t sides, QnPairsWatch watch,
                             GError **error)
{
    QnBuffer *const *buffers = counter->buffers;
    const uint32_t pieces = count * qn_count_pieces(counter->survey, &counter->shape);
    return QN_LAUNCH(counter->stream, counter->count_pairs, MIN(pieces, counter->budget.groups),
                     error, QN_BUFFER(qn_pool_buffer(counter->pool)), QN_BUFFER(buffers[SETUP]),
                     QN_BUFFER(buffers[BLOCK_PAIRS]), QN_NUMBER(counter->next_block_pair),
                     QN_NUMBER(count), QN_NUMBER(pieces), QN_BUFFER(buffers[TALLIES]),
                     QN_NUMBER(sides), QN_BUFFER(buffers[SCRATCH]), QN_BUFFER(buffers[REPORT]),
                     QN_NUMBER(watch.work), QN_NUMBER(1 + watch.index));
}

static gboolean launch(QnCounter *counter, uint32_t count, GError **error)
{
    const QnSurvey *survey = counter->survey;
    const QnBlockPair *block_pairs =
        &g_array_index(counter->window, QnBlockPair, counter->next_block_pair);
    const double start_s = qn_now_s();
    const QnPairsWatch watch = qn_sampler_pick(&counter->sampler, block_pairs, count);
    counter->unaudited = TRUE;
    if (!launch_sides(counter, count, counter->twice ? 1 : 3, watch, error) ||
        (counter->twice && !launch_sides(counter, count, 2, QN_WATCH_NONE, error)))
        return FALSE;
    counter->next_block_pair += count;
    for (const QnBlockPair *block_pair = block_pairs; block_pair < block_pairs + count;
         block_pair++) {
        const QnPairsRows rows = qn_block_pair_rows(survey, block_pair);
        const uint32_t orders = qn_term_orders(survey, &survey->terms[block_pair->term]);
        for (uint32_t k = 0; k < rows.count; k++)
            counter->row_pairs[rows.rows[k]] +=
                orders * qn_block_pairs(qn_survey_block(survey, block_pair->a),
                                        qn_survey_block(survey, block_pair->b));
    }
    const gboolean is_last =
        counter->next_block_pair == counter->window->len && counter->window_end >= counter->end;
    const gboolean was_test = counter->owes_test;
    counter->owes_test = FALSE;
    if (was_test)
        counter->sampler.due_s = 0; /* The test does not stand in for a sample. */
    if (was_test && !is_last)       /* It goes in one batch with the next launch. */
        return TRUE;
    if (!qn_stream_end_batch(counter->stream, error))
        return FALSE;
    const double lasting_s = MIN(RECOUNT_AFTER_S, qn_stream_slice_s(counter->stream) / 2);
    if (qn_now_s() - start_s > lasting_s || is_last)
        qn_sampler_recount(&counter->sampler);
    return TRUE;
}

gboolean qn_counter_count(QnCounter *counter, uint64_t units, GError **error)
{
    const uint64_t until = counter->unit + units;
    g_assert(until <= counter->end);
    while (counter->unit < until) {
        if (counter->unit >= counter->window_end && !next_window(counter, error))
            return FALSE;
        guint last = counter->next_block_pair;
        while (last < counter->window->len &&
               g_array_index(counter->window, QnBlockPair, last).unit < until)
            last++;
        while (last > counter->next_block_pair) {
            if (!launch(counter, counter->owes_test ? 1 : last - counter->next_block_pair, error))
                return FALSE;
        }
        counter->unit = MIN(until, counter->window_end);
    }
    return TRUE;
}

/* The check */

static gboolean check_totals(const QnCounter *counter, const QnTally *counted, GError **error)
{
    const QnSurvey *survey = counter->survey;
    for (uint32_t row = 0; row < qn_tally_rows(survey); row++) {
        const uint64_t pairs = qn_tally_row_pairs(counted, row);
        if (pairs != counter->row_pairs[row])
            return qn_fail(error, QN_ERROR_CHECK,
                           "%s has %" PRIu64 " pairs and should have %" PRIu64,
                           survey->terms[qn_tally_term_of_row(survey, row)].name, pairs,
                           counter->row_pairs[row]);
    }
    return TRUE;
}

gboolean qn_counter_collect(QnCounter *counter, QnTally *tally, GError **error)
{
    const size_t bytes = qn_tally_bytes(counter->survey);
    g_autoptr(QnTally) first = qn_tally_new(counter->survey);
    g_autofree char *both = g_malloc(2 * bytes);
    if (!audit(counter, error) ||
        !qn_buffer_read(counter->buffers[TALLIES], 0, both, 2 * bytes, error))
        return FALSE;
    memcpy(first->words, both, bytes);
    if (memcmp(both, both + bytes, bytes) != 0)
        return qn_fail(error, QN_ERROR_CHECK, "the two %s differ",
                       counter->twice ? "counts of the same tiles" : "copies of the counts");
    if (!check_totals(counter, first, error) ||
        !qn_buffer_fill(counter->buffers[TALLIES], 0, error))
        return FALSE;
    qn_tally_merge(tally, first);
    memset(counter->row_pairs, 0, qn_tally_rows(counter->survey) * sizeof(uint64_t));
    counter->sampler.due_s = 0; /* No check is without a sample. */
    return TRUE;
}

uint64_t qn_counter_recounted(const QnCounter *counter)
{
    return counter->sampler.all_recounted;
}

/* Adds 1 and does not flip a bit, since a second flip would undo the first. */
static gboolean add_one(QnBuffer *buffer, size_t offset, GError **error)
{
    uint32_t word = 0;
    if (!qn_buffer_read(buffer, offset, &word, sizeof word, error))
        return FALSE;
    word++;
    return qn_buffer_write(buffer, offset, &word, sizeof word, error);
}

gboolean qn_counter_damage(QnCounter *counter, uint64_t choice, GError **error)
{
    counter->unaudited = TRUE;
    if (choice % 3 == 2 && qn_pool_used(counter->pool, &(uint32_t){0}) > 0)
        return add_one(qn_pool_buffer(counter->pool), 100, error);
    return add_one(counter->buffers[TALLIES], 0, error) &&
           (choice % 3 == 0 ||
            add_one(counter->buffers[TALLIES], qn_tally_bytes(counter->survey), error));
}

/* Making and freeing */

static gboolean self_test(QnCounter *counter, GError **error)
{
    g_autoptr(QnTally) discarded = qn_tally_new(counter->survey);
    if (qn_counter_seek(counter, 0, 1, error) && qn_counter_count(counter, 1, error) &&
        qn_counter_collect(counter, discarded, error))
        return TRUE;
    g_prefix_error(error, "testing the kernel: ");
    return FALSE;
}

QnCounter *qn_counter_new(QnStream *stream, const QnPairsSchedule *schedule,
                          const QnCountShape *shape, gboolean twice, GError **error)
{
    const QnSurvey *survey = schedule->survey;
    g_autoptr(QnCounter) counter = g_new(QnCounter, 1);
    *counter = (QnCounter){
        .stream = stream,
        .schedule = schedule,
        .survey = survey,
        .shape = *shape,
        .twice = twice,
        .owes_test = schedule->units < SHORT_UNITS,
        .window = g_array_new(FALSE, FALSE, sizeof(QnBlockPair)),
        .row_pairs = g_new0(uint64_t, qn_tally_rows(survey)),
        .sampler.survey = survey,
    };
    QnDevice *device = qn_stream_device(stream);
    if (!(counter->count_pairs =
              qn_count_kernel_new(device, survey, shape, "count_pairs", error)) ||
        !(counter->add_words = qn_count_kernel_new(device, survey, shape, "add_words", error)) ||
        !allocate(counter, error) || (!counter->owes_test && !self_test(counter, error)))
        return NULL;
    return g_steal_pointer(&counter);
}

void qn_counter_free(QnCounter *counter)
{
    if (!counter)
        return;
    qn_pool_free(counter->pool);
    qn_buffers_free(counter->buffers, BUFFERS);
    qn_kernel_free(counter->count_pairs);
    qn_kernel_free(counter->add_words);
    g_array_unref(counter->window);
    g_free(counter->row_pairs);
    g_free(counter);
}

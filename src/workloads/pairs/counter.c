#include "workloads/pairs/counter.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "workloads/pairs/pool.h"
#include "workloads/pairs/recount.h"

enum {
    LEAST_WINDOW = 256, /* Tasks. */
    MOST_WINDOW = 1 << 18,
    MAX_SAMPLES = 255,   /* Between two audits. */
    GROUPS_PER_UNIT = 6, /* That a compute unit is likely to run at once. */
};

/* The share of one core that goes on recounting tiles. */
static const double RECOUNT_SHARE = 0.04;
/* A recount holds up the next launch, so it waits for one that lasts. */
static const double RECOUNT_AFTER_S = 0.03;

/* As Task in pair_data.cl. */
typedef struct {
    uint32_t a, b;
    QnRows rows;
} DeviceTask;

typedef struct {
    QnTask task;
    uint32_t tile;
    gboolean recounted;
    uint32_t digest;
} Sample;

struct QnCounter {
    QnQueue *queue;
    const QnSchedule *schedule;
    const QnSurvey *survey;
    QnCountShape shape;
    gboolean twice;
    QnKernel *count_pairs, *add_words;
    QnPool *pool;
    QnBuffer *setup, *tasks, *tallies, *scratch;
    QnBuffer *report; /* The sum of all that the device was sent, and then each sample's digest. */
    uint32_t max_window, max_groups;
    uint32_t setup_words, sent_sum; /* The latter is of the setup and the tasks. */
    uint32_t setup_sum;

    QnCursor cursor; /* After the window. */
    GArray *window;  /* Of QnTask. */
    uint64_t window_first, window_end;
    guint next_task;
    uint64_t unit, end;

    uint64_t *row_pairs; /* What each row of the tally must add up to. */
    gboolean unaudited;
    GArray *samples;
    GRand *random;
    double next_sample_s;
    uint64_t recounted;
};

/* Memory */

static uint64_t fixed_bytes(const QnSurvey *survey)
{
    g_autoptr(GBytes) setup = qn_count_setup(survey);
    return g_bytes_get_size(setup) + 2 * qn_tally_bytes(survey) +
           (MAX_SAMPLES + 1) * sizeof(uint32_t);
}

typedef struct {
    uint64_t each, least, useful;
} Need;

enum {
    PLACES,
    WINDOW,
    GROUPS,
    NEEDS
};

static void list_needs(const QnSchedule *schedule, const QnDeviceInfo *device,
                       const QnCountShape *shape, Need needs[NEEDS])
{
    const QnSurvey *survey = schedule->survey;
    const uint64_t block = qn_pool_block_bytes(survey);
    const uint64_t blocks = MIN(survey->blocks->len, MAX(device->max_buffer_bytes / block, 2));
    const uint64_t tasks = MIN(schedule->tasks, MOST_WINDOW);
    needs[PLACES] = (Need){block, MIN(blocks, 2), blocks};
    needs[WINDOW] = (Need){sizeof(DeviceTask), MIN(tasks, LEAST_WINDOW), tasks};
    const uint64_t histogram = qn_count_histogram_bytes(survey, shape);
    const uint64_t groups = MIN((uint64_t)device->compute_units * GROUPS_PER_UNIT,
                                device->max_buffer_bytes / histogram);
    needs[GROUPS] = shape->in_local ? (Need){sizeof(uint32_t), 1, 1} : (Need){histogram, 1, groups};
}

void qn_counter_memory(const QnSchedule *schedule, const QnDeviceInfo *device,
                       const QnCountShape *shape, uint64_t *least, uint64_t *useful)
{
    Need needs[NEEDS];
    list_needs(schedule, device, shape, needs);
    *least = *useful = fixed_bytes(schedule->survey);
    for (int i = 0; i < NEEDS; i++) {
        *least += needs[i].each * needs[i].least;
        *useful += needs[i].each * needs[i].useful;
    }
}

/* Each need gets the same fraction of what it could use beyond its least. */
static gboolean allocate(QnCounter *counter, GError **error)
{
    QnQueue *queue = counter->queue;
    const QnDeviceInfo *device = qn_device_info(qn_queue_device(queue));
    uint64_t least = 0;
    uint64_t useful = 0;
    qn_counter_memory(counter->schedule, device, &counter->shape, &least, &useful);
    const uint64_t spare = CLAMP(qn_queue_room_bytes(queue), least, useful) - least;
    Need needs[NEEDS];
    list_needs(counter->schedule, device, &counter->shape, needs);
    uint32_t counts[NEEDS];
    for (int i = 0; i < NEEDS; i++)
        counts[i] = (uint32_t)(needs[i].least +
                               (needs[i].useful - needs[i].least) * spare / MAX(useful - least, 1));
    counter->max_window = counts[WINDOW];
    counter->max_groups = counter->shape.in_local ? UINT32_MAX : counts[GROUPS];
    g_autoptr(GBytes) setup = qn_count_setup(counter->survey);
    counter->setup_words = (uint32_t)(g_bytes_get_size(setup) / sizeof(uint32_t));
    counter->setup_sum = qn_sum_words(g_bytes_get_data(setup, NULL), g_bytes_get_size(setup));
    return (counter->setup = qn_buffer_new_from(queue, setup, error)) &&
           (counter->tallies = qn_buffer_new(queue, 2 * qn_tally_bytes(counter->survey), error)) &&
           (counter->report = qn_buffer_new(queue, (MAX_SAMPLES + 1) * sizeof(uint32_t), error)) &&
           (counter->tasks = qn_buffer_new(queue, counts[WINDOW] * needs[WINDOW].each, error)) &&
           (counter->scratch = qn_buffer_new(queue, counts[GROUPS] * needs[GROUPS].each, error)) &&
           (counter->pool = qn_pool_new(queue, counter->survey, counts[PLACES], error)) &&
           qn_buffer_fill(counter->tallies, 0, error) && qn_buffer_fill(counter->report, 0, error);
}

/* The audit of a window */

static gboolean add_words(QnCounter *counter, QnBuffer *buffer, uint32_t count, size_t run_bytes,
                          GError **error)
{
    const QnArg args[] = {QN_BUFFER(buffer), QN_NUMBER(count),
                          QN_NUMBER((uint32_t)(run_bytes / sizeof(uint32_t))),
                          QN_BUFFER(counter->report)};
    return qn_queue_launch(counter->queue, counter->add_words, CLAMP(count, 1, 1024), args,
                           G_N_ELEMENTS(args), error);
}

static void recount(QnCounter *counter, Sample *sample)
{
    if (sample->recounted)
        return;
    const double start_s = qn_now_s();
    sample->digest = qn_recount_digest(counter->survey, &sample->task, sample->tile);
    sample->recounted = TRUE;
    counter->recounted++;
    counter->next_sample_s = start_s + (qn_now_s() - start_s) / RECOUNT_SHARE;
}

/* Compares the samples with the host's counts, and what the device holds with what it was sent. */
static gboolean audit(QnCounter *counter, GError **error)
{
    if (!counter->unaudited)
        return TRUE;
    uint32_t sum = counter->sent_sum;
    const uint32_t tiles = qn_pool_used(counter->pool, &sum) * QN_BLOCK_TILES;
    uint32_t report[MAX_SAMPLES + 1];
    if (!add_words(counter, qn_pool_buffer(counter->pool), tiles,
                   qn_pool_block_bytes(counter->survey) / QN_BLOCK_TILES, error) ||
        !add_words(counter, counter->setup, 1, counter->setup_words * sizeof(uint32_t), error) ||
        !add_words(counter, counter->tasks, counter->window->len, sizeof(DeviceTask), error) ||
        !qn_buffer_read(counter->report, 0, report, sizeof report, error))
        return FALSE;
    if (report[0] != sum)
        return qn_fail(error, QN_ERROR_CHECK,
                       "the points or tables changed in the device's memory");
    for (guint i = 0; i < counter->samples->len; i++) {
        Sample *sample = &g_array_index(counter->samples, Sample, i);
        recount(counter, sample);
        if (report[1 + i] != sample->digest)
            return qn_fail(error, QN_ERROR_CHECK,
                           "a tile of %s in unit %" PRIu64 " differs from the host's recount",
                           counter->survey->terms[sample->task.term].name, sample->task.unit + 1);
    }
    g_array_set_size(counter->samples, 0);
    counter->unaudited = FALSE;
    return qn_buffer_fill(counter->report, 0, error);
}

/* Windows */

static gboolean send_window(QnCounter *counter, GError **error)
{
    const guint count = counter->window->len;
    g_autofree DeviceTask *tasks = g_new(DeviceTask, count);
    for (guint i = 0; i < count; i++) {
        const QnTask *task = &g_array_index(counter->window, QnTask, i);
        tasks[i] = (DeviceTask){qn_pool_place(counter->pool, task->a),
                                qn_pool_place(counter->pool, task->b),
                                qn_task_rows(counter->survey, task)};
    }
    counter->sent_sum = counter->setup_sum + qn_sum_words(tasks, count * sizeof *tasks);
    return count == 0 || qn_buffer_write(counter->tasks, 0, tasks, count * sizeof *tasks, error);
}

/* The next is listed while the device still works on the last. */
static gboolean next_window(QnCounter *counter, GError **error)
{
    g_autoptr(GArray) window = g_array_new(FALSE, FALSE, sizeof(QnTask));
    qn_pool_begin(counter->pool);
    QnCursor ahead = counter->cursor;
    QnTask task;
    while (window->len < counter->max_window && ahead.unit < counter->end &&
           qn_cursor_next(&ahead, &task) && qn_pool_admit(counter->pool, task.a, task.b)) {
        g_array_append_val(window, task);
        counter->cursor = ahead;
    }
    if (!audit(counter, error))
        return FALSE;
    g_array_unref(counter->window);
    counter->window = g_steal_pointer(&window);
    counter->window_first = counter->unit;
    counter->window_end = counter->cursor.unit;
    counter->next_task = 0;
    return qn_pool_fill(counter->pool, error) && send_window(counter, error);
}

gboolean qn_counter_seek(QnCounter *counter, uint64_t first, uint64_t end, GError **error)
{
    counter->unit = first;
    counter->end = end;
    counter->next_task = 0;
    if (first == counter->window_first && end <= counter->window_end)
        return TRUE;
    counter->cursor = qn_schedule_seek(counter->schedule, first);
    return next_window(counter, error);
}

/* Launches */

/* Picks a tile of these tasks, preferring one with pairs in range. Returns its piece of work. */
static uint32_t take_sample(QnCounter *counter, const QnTask *tasks, uint32_t count)
{
    Sample sample = {0};
    uint32_t index = 0;
    for (int tries = 0; tries < 16; tries++) {
        index = g_rand_int(counter->random) % count;
        sample.task = tasks[index];
        sample.tile = g_rand_int(counter->random) %
                      qn_block_tiles(qn_survey_block(counter->survey, sample.task.a));
        if (qn_tile_reaches(counter->survey, &sample.task, sample.tile))
            break;
    }
    g_array_append_val(counter->samples, sample);
    return index * QN_BLOCK_TILES + sample.tile;
}

static gboolean launch_sides(QnCounter *counter, uint32_t count, uint32_t sides, uint32_t watched,
                             GError **error)
{
    const QnArg args[] = {
        QN_BUFFER(qn_pool_buffer(counter->pool)),
        QN_BUFFER(counter->setup),
        QN_BUFFER(counter->tasks),
        QN_NUMBER(counter->next_task),
        QN_NUMBER(count),
        QN_BUFFER(counter->tallies),
        QN_NUMBER(sides),
        QN_BUFFER(counter->scratch),
        QN_BUFFER(counter->report),
        QN_NUMBER(watched),
        QN_NUMBER(counter->samples->len),
    };
    return qn_queue_launch(counter->queue, counter->count_pairs,
                           MIN(count * QN_BLOCK_TILES, counter->max_groups), args,
                           G_N_ELEMENTS(args), error);
}

static gboolean launch(QnCounter *counter, uint32_t count, GError **error)
{
    const QnSurvey *survey = counter->survey;
    const QnTask *tasks = &g_array_index(counter->window, QnTask, counter->next_task);
    const double start_s = qn_now_s();
    const gboolean sampled =
        start_s >= counter->next_sample_s && counter->samples->len < MAX_SAMPLES;
    const uint32_t watched = sampled ? take_sample(counter, tasks, count) : UINT32_MAX;
    counter->next_sample_s = sampled ? INFINITY : counter->next_sample_s; /* Until its recount. */
    counter->unaudited = TRUE;
    if (!launch_sides(counter, count, counter->twice ? 1 : 3, watched, error) ||
        (counter->twice && !launch_sides(counter, count, 2, UINT32_MAX, error)))
        return FALSE;
    counter->next_task += count;
    for (const QnTask *task = tasks; task < tasks + count; task++) {
        const QnRows rows = qn_task_rows(survey, task);
        for (uint32_t k = 0; k < rows.count; k++)
            counter->row_pairs[rows.rows[k]] +=
                qn_block_pairs(qn_survey_block(survey, task->a), qn_survey_block(survey, task->b));
    }
    if (!qn_queue_end_batch(counter->queue, error))
        return FALSE;
    const double lasting_s = MIN(RECOUNT_AFTER_S, qn_queue_slice_s(counter->queue) / 2);
    if (counter->samples->len > 0 && qn_now_s() - start_s > lasting_s)
        recount(counter, &g_array_index(counter->samples, Sample, counter->samples->len - 1));
    return TRUE;
}

gboolean qn_counter_count(QnCounter *counter, uint64_t units, GError **error)
{
    const uint64_t until = counter->unit + units;
    g_assert(until <= counter->end);
    while (counter->unit < until) {
        if (counter->unit >= counter->window_end && !next_window(counter, error))
            return FALSE;
        guint last = counter->next_task;
        while (last < counter->window->len &&
               g_array_index(counter->window, QnTask, last).unit < until)
            last++;
        if (last > counter->next_task && !launch(counter, last - counter->next_task, error))
            return FALSE;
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
                           survey->terms[row / qn_tally_total_row(survey, 1)].name, pairs,
                           counter->row_pairs[row]);
    }
    return TRUE;
}

gboolean qn_counter_collect(QnCounter *counter, QnTally *tally, GError **error)
{
    const size_t bytes = qn_tally_bytes(counter->survey);
    g_autoptr(QnTally) first = qn_tally_new(counter->survey);
    g_autoptr(QnTally) second = qn_tally_new(counter->survey);
    if (!audit(counter, error) ||
        !qn_buffer_read(counter->tallies, 0, first->words, bytes, error) ||
        !qn_buffer_read(counter->tallies, bytes, second->words, bytes, error))
        return FALSE;
    if (memcmp(first->words, second->words, bytes) != 0)
        return qn_fail(error, QN_ERROR_CHECK, "the two %s differ",
                       counter->twice ? "counts of the same tiles" : "copies of the counts");
    if (!check_totals(counter, first, error) || !qn_buffer_fill(counter->tallies, 0, error))
        return FALSE;
    qn_tally_merge(tally, first);
    memset(counter->row_pairs, 0, qn_tally_rows(counter->survey) * sizeof(uint64_t));
    counter->next_sample_s = 0; /* No check is without a sample. */
    return TRUE;
}

uint64_t qn_counter_recounted(const QnCounter *counter)
{
    return counter->recounted;
}

static gboolean flip_bit(QnBuffer *buffer, size_t offset, GError **error)
{
    uint8_t byte = 0;
    if (!qn_buffer_read(buffer, offset, &byte, 1, error))
        return FALSE;
    byte ^= 1;
    return qn_buffer_write(buffer, offset, &byte, 1, error);
}

gboolean qn_counter_damage(QnCounter *counter, uint64_t choice, GError **error)
{
    counter->unaudited = TRUE;
    if (choice % 3 == 2)
        return flip_bit(qn_pool_buffer(counter->pool), 100, error);
    return flip_bit(counter->tallies, 0, error) &&
           (choice % 3 == 0 || flip_bit(counter->tallies, qn_tally_bytes(counter->survey), error));
}

/* Life */

static gboolean self_test(QnCounter *counter, GError **error)
{
    g_autoptr(QnTally) discarded = qn_tally_new(counter->survey);
    if (qn_counter_seek(counter, 0, 1, error) && qn_counter_count(counter, 1, error) &&
        qn_counter_collect(counter, discarded, error))
        return TRUE;
    g_prefix_error(error, "testing the kernel: ");
    return FALSE;
}

QnCounter *qn_counter_new(QnQueue *queue, const QnSchedule *schedule, const QnCountShape *shape,
                          gboolean twice, GError **error)
{
    const QnSurvey *survey = schedule->survey;
    g_autoptr(QnCounter) counter = g_new(QnCounter, 1);
    *counter = (QnCounter){
        .queue = queue,
        .schedule = schedule,
        .survey = survey,
        .shape = *shape,
        .twice = twice,
        .window = g_array_new(FALSE, FALSE, sizeof(QnTask)),
        .row_pairs = g_new0(uint64_t, qn_tally_rows(survey)),
        .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
        .random = g_rand_new(),
    };
    QnDevice *device = qn_queue_device(queue);
    if (!(counter->count_pairs =
              qn_count_kernel_new(device, survey, shape, "count_pairs", error)) ||
        !(counter->add_words = qn_count_kernel_new(device, survey, shape, "add_words", error)) ||
        !allocate(counter, error) || !self_test(counter, error))
        return NULL;
    return g_steal_pointer(&counter);
}

void qn_counter_free(QnCounter *counter)
{
    if (!counter)
        return;
    qn_pool_free(counter->pool);
    QnBuffer *buffers[] = {counter->setup, counter->tasks, counter->tallies, counter->scratch,
                           counter->report};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        qn_buffer_free(buffers[i]);
    qn_kernel_free(counter->count_pairs);
    qn_kernel_free(counter->add_words);
    g_array_unref(counter->window);
    g_array_unref(counter->samples);
    g_rand_free(counter->random);
    g_free(counter->row_pairs);
    g_free(counter);
}

#include "workloads/pairs/counter.h"

#include <inttypes.h>

#include "base/error.h"
#include "workloads/pairs/pool.h"
#include "workloads/pairs/sampler.h"

/* A recount holds up the next launch, so it waits for one that lasts. */
static const double RECOUNT_AFTER_S = 0.03;

struct QnCounter {
    QnQueue *queue;
    const QnSchedule *schedule;
    const QnSurvey *survey;
    QnCountShape shape;
    gboolean twice;
    QnKernel *count_pairs, *add_words;
    QnPool *pool;
    QnBuffer *setup, *tasks, *tallies, *scratch;
    QnBuffer *report; /* A QnCountReport. */
    QnBudget budget;
    size_t setup_bytes;
    uint32_t setup_sum, tasks_sum; /* Of the words sent. */

    QnCursor cursor; /* After the window. */
    GArray *window;  /* Of QnTask. */
    uint64_t window_first, window_end;
    guint next_task;
    uint64_t unit, end;

    uint64_t *row_pairs; /* What each row of the tally must add up to. */
    gboolean unaudited;
    QnSampler *sampler;
};

static gboolean allocate(QnCounter *counter, GError **error)
{
    QnQueue *queue = counter->queue;
    const QnSurvey *survey = counter->survey;
    const QnBudget budget = qn_budget_for(counter->schedule, qn_device_info(qn_queue_device(queue)),
                                          &counter->shape, qn_queue_room_bytes(queue));
    counter->budget = budget;
    g_autoptr(GBytes) setup = qn_count_setup(survey);
    counter->setup_bytes = g_bytes_get_size(setup);
    counter->setup_sum = qn_sum_words(g_bytes_get_data(setup, NULL), counter->setup_bytes);
    return (counter->setup = qn_buffer_new_from(queue, setup, error)) &&
           (counter->tallies = qn_buffer_new(queue, 2 * qn_tally_bytes(survey), error)) &&
           (counter->report = qn_buffer_new(queue, sizeof(QnCountReport), error)) &&
           (counter->tasks = qn_buffer_new(queue, budget.tasks * sizeof(QnDeviceTask), error)) &&
           (counter->scratch = qn_buffer_new(queue, budget.scratch_bytes, error)) &&
           (counter->pool = qn_pool_new(queue, survey, budget.places, error)) &&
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

/* Compares the samples with the host's counts, and what the device holds with what it was sent. */
static gboolean audit(QnCounter *counter, GError **error)
{
    if (!counter->unaudited)
        return TRUE;
    uint32_t sum = counter->setup_sum + counter->tasks_sum;
    const uint32_t tiles = qn_pool_used(counter->pool, &sum) * QN_BLOCK_TILES;
    QnCountReport report;
    if (!add_words(counter, qn_pool_buffer(counter->pool), tiles,
                   qn_pool_block_bytes(counter->survey) / QN_BLOCK_TILES, error) ||
        !add_words(counter, counter->setup, 1, counter->setup_bytes, error) ||
        !add_words(counter, counter->tasks, counter->window->len, sizeof(QnDeviceTask), error) ||
        !qn_buffer_read(counter->report, 0, &report, sizeof report, error))
        return FALSE;
    if (report.sum != sum)
        return qn_fail(error, QN_ERROR_CHECK,
                       "the points or tables changed in the device's memory");
    counter->unaudited = FALSE;
    return qn_sampler_verify(counter->sampler, report.digests, error) &&
           qn_buffer_fill(counter->report, 0, error);
}

/* Windows */

static gboolean send_window(QnCounter *counter, GError **error)
{
    const guint count = counter->window->len;
    g_autofree QnDeviceTask *tasks = g_new(QnDeviceTask, count);
    for (guint i = 0; i < count; i++) {
        const QnTask *task = &g_array_index(counter->window, QnTask, i);
        tasks[i] = (QnDeviceTask){qn_pool_place(counter->pool, task->a),
                                  qn_pool_place(counter->pool, task->b),
                                  qn_task_rows(counter->survey, task)};
    }
    counter->tasks_sum = qn_sum_words(tasks, count * sizeof *tasks);
    return count == 0 || qn_buffer_write(counter->tasks, 0, tasks, count * sizeof *tasks, error);
}

/* The next is listed while the device still works on the last. */
static gboolean next_window(QnCounter *counter, GError **error)
{
    g_autoptr(GArray) window = g_array_new(FALSE, FALSE, sizeof(QnTask));
    qn_pool_begin(counter->pool);
    QnCursor ahead = counter->cursor;
    QnTask task;
    while (window->len < counter->budget.tasks && ahead.unit < counter->end &&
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

static gboolean launch_sides(QnCounter *counter, uint32_t count, uint32_t sides, QnWatch watch,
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
        QN_NUMBER(watch.work),
        QN_NUMBER(1 + watch.index),
    };
    return qn_queue_launch(counter->queue, counter->count_pairs,
                           MIN(count * QN_BLOCK_TILES, counter->budget.groups), args,
                           G_N_ELEMENTS(args), error);
}

static gboolean launch(QnCounter *counter, uint32_t count, GError **error)
{
    const QnSurvey *survey = counter->survey;
    const QnTask *tasks = &g_array_index(counter->window, QnTask, counter->next_task);
    const double start_s = qn_now_s();
    const QnWatch watch = qn_sampler_pick(counter->sampler, tasks, count);
    counter->unaudited = TRUE;
    if (!launch_sides(counter, count, counter->twice ? 1 : 3, watch, error) ||
        (counter->twice && !launch_sides(counter, count, 2, QN_WATCH_NONE, error)))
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
    if (qn_now_s() - start_s > lasting_s)
        qn_sampler_recount(counter->sampler);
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
    qn_sampler_insist(counter->sampler); /* No check is without a sample. */
    return TRUE;
}

uint64_t qn_counter_recounted(const QnCounter *counter)
{
    return qn_sampler_recounted(counter->sampler);
}

/* Not a flip, which a second one would undo. */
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
    if (choice % 3 == 2)
        return add_one(qn_pool_buffer(counter->pool), 100, error);
    return add_one(counter->tallies, 0, error) &&
           (choice % 3 == 0 || add_one(counter->tallies, qn_tally_bytes(counter->survey), error));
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
        .sampler = qn_sampler_new(survey),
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
    qn_sampler_free(counter->sampler);
    g_free(counter->row_pairs);
    g_free(counter);
}

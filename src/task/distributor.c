#include "task/distributor.h"

#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/part_worker.h"

/* A part is long enough to hide its check, and short enough that a stop loses little. */
static const double PART_S = 2;
static const double LAST_PARTS_S = 0.1;
static const double GROWTH = 16;
/* One slow worker must not hold up the checkpoint, which cannot pass its part. */
static const double OVERDUE_S = 10;
/* How many stall timeouts a worker may be silent. Its own watchdog allows five for compiling. */
static const double SILENCE = 6;

typedef struct {
    uint64_t first, end;
    GBytes *state;
} Part;

typedef struct {
    const QnLink *link;
    gboolean gone;
    Part part;     /* Empty while the worker is free. */
    gboolean late; /* The part has gone to another worker, so this answer will be dropped. */
    double busy_s, silent_s;
    uint64_t last_units;
    double rate;  /* Units a second, in the worker's last part. */
    char *device; /* NULL until the worker has answered. */
    uint64_t units;
} Worker;

struct QnDistributor {
    QnStepper *stepper;
    Worker *workers;
    guint n_workers, n_left;
    uint64_t end;
    GArray *unassigned; /* The Parts that no worker has, in order. */
    GArray *done;       /* Finished Parts, in order and merged. The first starts at 0. */
    uint64_t units_done;
    int retakes; /* Late parts taken back since the last answer. Each doubles the patience. */
};

static void part_clear(void *part)
{
    g_bytes_unref(((Part *)part)->state);
}

static Part *part_at(const GArray *parts, guint index)
{
    return &g_array_index(parts, Part, index);
}

static gboolean is_busy(const Worker *worker)
{
    return worker->part.end > worker->part.first;
}

QnDistributor *qn_distributor_new(QnStepper *stepper)
{
    const GArray *part_workers = stepper->run_options->part_workers;
    QnDistributor *distributor = g_new(QnDistributor, 1);
    *distributor = (QnDistributor){
        .stepper = stepper,
        .workers = g_new0(Worker, part_workers->len),
        .n_workers = part_workers->len,
        .n_left = part_workers->len,
        .unassigned = g_array_new(FALSE, FALSE, sizeof(Part)),
        .done = g_array_new(FALSE, FALSE, sizeof(Part)),
    };
    g_array_set_clear_func(distributor->done, part_clear);
    for (guint i = 0; i < part_workers->len; i++)
        distributor->workers[i].link = &g_array_index(part_workers, QnLink, i);
    return distributor;
}

void qn_distributor_free(QnDistributor *distributor)
{
    if (!distributor)
        return;
    for (guint i = 0; i < distributor->n_workers; i++)
        g_free(distributor->workers[i].device);
    g_free(distributor->workers);
    g_array_unref(distributor->unassigned);
    g_array_unref(distributor->done);
    g_free(distributor);
}

void qn_distributor_begin(QnDistributor *distributor, GBytes *saved, uint64_t end)
{
    const uint64_t done = distributor->stepper->done;
    distributor->end = end;
    distributor->units_done = done;
    g_array_set_size(distributor->done, 0);
    g_array_append_vals(distributor->done, &(Part){0, done, saved ? g_bytes_ref(saved) : NULL}, 1);
    g_array_append_vals(distributor->unassigned, &(Part){done, end, NULL}, 1);
    for (guint i = 0; i < distributor->n_workers; i++) {
        distributor->workers[i].last_units = 0;
        distributor->workers[i].rate = 0;
    }
}

GBytes *qn_distributor_state(const QnDistributor *distributor)
{
    return part_at(distributor->done, 0)->state;
}

json_t *qn_distributor_usage(const QnDistributor *distributor)
{
    json_t *list = json_array();
    for (const Worker *worker = distributor->workers;
         worker < distributor->workers + distributor->n_workers; worker++)
        json_array_append_new(list,
                              qn_json_pack("{ss ss? sI}", "name", worker->link->name, "device",
                                           worker->device, "units", (json_int_t)worker->units));
    return list;
}

static double total_rate(const QnDistributor *distributor)
{
    double rate = 0;
    for (guint i = 0; i < distributor->n_workers; i++)
        rate += distributor->workers[i].gone ? 0 : distributor->workers[i].rate;
    return rate;
}

/* Parts shrink toward the end, so that all workers finish together. */
static uint64_t part_units(const QnDistributor *distributor, const Worker *worker)
{
    if (worker->rate == 0)
        return 1;
    const double left_s = (double)(distributor->end - part_at(distributor->unassigned, 0)->first) /
                          total_rate(distributor);
    const double seconds = fmin(CLAMP(left_s / 2, LAST_PARTS_S, PART_S),
                                distributor->stepper->run_options->checkpoint_s);
    /* A short part's rate is mostly its overhead, so by the rate alone parts might never grow. */
    const double last = (double)worker->last_units;
    const double least = last / worker->rate < PART_S / 4 && left_s > PART_S ? 2 * last : 1;
    return (uint64_t)CLAMP(worker->rate * seconds, least, GROWTH * last);
}

static void assign_part(QnDistributor *distributor, Worker *worker)
{
    const QnPhaseContext *ctx = &distributor->stepper->ctx;
    Part *next = part_at(distributor->unassigned, 0);
    worker->part =
        (Part){next->first, MIN(next->first + part_units(distributor, worker), next->end), NULL};
    worker->busy_s = worker->silent_s = 0;
    next->first = worker->part.end;
    if (next->first == next->end)
        g_array_remove_index(distributor->unassigned, 0);
    qn_message_send(worker->link,
                    qn_json_pack("{ss sO ss sI sI}", "job", ctx->job->id, "inputs",
                                 ctx->job->inputs, "phase", distributor->stepper->phase->name,
                                 "first", (json_int_t)worker->part.first, "end",
                                 (json_int_t)worker->part.end),
                    ctx->input);
}

/* Returns the part's index. */
static guint insert_in_order(GArray *parts, Part part)
{
    guint index = 0;
    while (index < parts->len && part_at(parts, index)->first <= part.first)
        index++;
    g_array_insert_val(parts, index, part);
    return index;
}

static gboolean join_if_adjacent(QnDistributor *distributor, guint index, GError **error)
{
    Part *part = part_at(distributor->done, index);
    if (index + 1 == distributor->done->len || part->end != part[1].first)
        return TRUE;
    QnStepper *stepper = distributor->stepper;
    GBytes *both = part->state
                       ? stepper->phase->merge(&stepper->ctx, part->state, part[1].state, error)
                       : g_bytes_ref(part[1].state);
    if (!both)
        return FALSE;
    g_bytes_unref(part->state);
    *part = (Part){part->first, part[1].end, both};
    g_array_remove_index(distributor->done, index + 1);
    return TRUE;
}

/* Takes *why. A stop ends the task, and so does the loss of the last worker. */
static gboolean lose(QnDistributor *distributor, Worker *worker, GError **why, GError **error)
{
    const QnPhaseContext *ctx = &distributor->stepper->ctx;
    if (qn_error_is(*why, QN_ERROR_STOPPED) || --distributor->n_left == 0)
        return qn_fail_with(error, why);
    worker->gone = TRUE;
    if (is_busy(worker) && !worker->late)
        insert_in_order(distributor->unassigned, worker->part);
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: going on without %s: %s", ctx->job->id, worker->link->name,
           (*why)->message);
    return TRUE;
}

static gboolean read_answer(QnDistributor *distributor, Worker *worker, json_t *header,
                            GError **error)
{
    const char *text = NULL;
    int code = 0;
    if (json_unpack(header, "{ss si}", "error", &text, "code", &code) == 0 && code >= 0 &&
        code <= QN_LAST_ERROR_CODE)
        return qn_fail(error, (QnErrorCode)code, "%s", text);
    double seconds = 0;
    json_int_t counts[3] = {0};
    if (json_unpack(header, "{ss sF sI sI sI}", "device", &text, "seconds", &seconds, "rollbacks",
                    &counts[0], "failed_checks", &counts[1], "peak_vram", &counts[2]) != 0 ||
        !is_busy(worker))
        return qn_fail(error, QN_ERROR_DAMAGED, "its message makes no sense");
    QnStepper *stepper = distributor->stepper;
    stepper->rollbacks += (uint64_t)counts[0];
    stepper->ctx.failed_checks += (uint64_t)counts[1];
    stepper->peak_vram = MAX(stepper->peak_vram, (uint64_t)counts[2]);
    g_free(worker->device);
    worker->device = g_strdup(text);
    worker->last_units = worker->part.end - worker->part.first;
    worker->rate = (double)worker->last_units / fmax(seconds, 1e-6);
    return TRUE;
}

static gboolean take_part(QnDistributor *distributor, Worker *worker, GBytes *state, GError **error)
{
    const Part part = {worker->part.first, worker->part.end, state};
    const gboolean late = worker->late;
    worker->part = (Part){0};
    worker->late = FALSE;
    if (late)
        return TRUE;
    worker->units += part.end - part.first;
    distributor->units_done += part.end - part.first;
    distributor->retakes = 0;
    g_bytes_ref(state);
    const guint index = insert_in_order(distributor->done, part);
    return join_if_adjacent(distributor, index, error) &&
           join_if_adjacent(distributor, index - 1, error);
}

static void retake_if_overdue(QnDistributor *distributor, Worker *worker, gboolean waiting)
{
    const QnStepper *stepper = distributor->stepper;
    const double patience_s =
        ldexp(fmin(OVERDUE_S, 2 * stepper->run_options->stall_timeout_s), distributor->retakes);
    if (!is_busy(worker) || worker->late || (!waiting && worker->busy_s <= patience_s))
        return;
    for (const Worker *other = distributor->workers;
         other < distributor->workers + distributor->n_workers; other++)
        worker->late |=
            other != worker && !other->gone && !other->late && (other->device || !is_busy(other));
    if (!worker->late)
        return;
    distributor->retakes++;
    insert_in_order(distributor->unassigned, worker->part);
    qn_log(stepper->ctx.rt, QN_LOG_INFO, "%s: %s is late, so its part goes to another",
           stepper->ctx.job->id, worker->link->name);
}

static gboolean poll_worker(QnDistributor *distributor, Worker *worker, double passed_s,
                            GError **error)
{
    g_autoptr(GError) why = NULL;
    g_auto(QnSealed) message = {0};
    const double patience_s = SILENCE * distributor->stepper->run_options->stall_timeout_s;
    if (!qn_message_receive(worker->link, &message, &why))
        return lose(distributor, worker, &why, error);
    worker->busy_s += passed_s;
    worker->silent_s = is_busy(worker) && !message.header ? worker->silent_s + passed_s : 0;
    const gboolean waiting = json_object_get(message.header, "waiting") != NULL;
    if (message.header && !waiting) {
        if (!read_answer(distributor, worker, message.header, &why))
            return lose(distributor, worker, &why, error);
        if (!take_part(distributor, worker, message.body, error))
            return FALSE;
    }
    if (worker->silent_s > patience_s) {
        qn_error_set(&why, QN_ERROR_HUNG, "%s has not answered for %s", worker->link->name,
                     qn_format_duration(patience_s).text);
        return lose(distributor, worker, &why, error);
    }
    retake_if_overdue(distributor, worker, waiting);
    if (!is_busy(worker) && distributor->unassigned->len > 0)
        assign_part(distributor, worker);
    return TRUE;
}

static void show_progress(const QnDistributor *distributor)
{
    const QnStepper *stepper = distributor->stepper;
    const double rate = total_rate(distributor);
    QnProgress progress = qn_stepper_progress(stepper, distributor->end);
    progress.done = distributor->units_done;
    progress.unit_s = rate > 0 ? 1 / rate : 0;
    if (stepper->run_options->progress)
        stepper->run_options->progress(stepper->run_options->user, &progress);
}

gboolean qn_distributor_run(QnDistributor *distributor, double seconds, GError **error)
{
    QnStepper *stepper = distributor->stepper;
    const double start_s = qn_now_s();
    gboolean ok = TRUE;
    for (double last_s = start_s;
         ok && stepper->done < distributor->end && last_s - start_s < seconds;) {
        qn_sleep(QN_LINK_POLL_S);
        /* The time is bounded, so that a suspended process does not take its workers for hung. */
        const double passed_s = fmin(qn_now_s() - last_s, 1);
        last_s = qn_now_s();
        ok = qn_not_stopped(stepper->ctx.rt, error);
        for (guint i = 0; ok && i < distributor->n_workers; i++)
            ok = distributor->workers[i].gone ||
                 poll_worker(distributor, &distributor->workers[i], passed_s, error);
        stepper->done = part_at(distributor->done, 0)->end;
        show_progress(distributor);
    }
    return ok;
}

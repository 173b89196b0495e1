#include "task/distributor.h"

#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/messages.h"

/* Long enough to hide a part's check, and short enough to lose little at a stop. */
static const double PART_S = 2;
static const double LAST_PARTS_S = 0.1;
static const double GROWTH = 16;
/* One slow worker must not hold up the checkpoint, which cannot pass its part. */
static const double OVERDUE_S = 10;
/* In stall timeouts. A worker's own watchdog allows five while it compiles. */
static const double SILENCE = 6;

typedef struct {
    uint64_t first, end;
    GBytes *state;
} Part;

typedef struct {
    const QnLink *link;
    gboolean gone;
    Part part;     /* Empty while it is free. */
    gboolean late; /* Its part has been dealt again, and its answer will be dropped. */
    double busy_s, silent_s;
    uint64_t last_units;
    double rate;  /* Units a second, in its last part. */
    char *device; /* NULL until it has answered. */
    uint64_t units;
} Worker;

struct QnDealer {
    QnStepper *stepper;
    Worker *workers;
    guint n_workers, n_left;
    uint64_t end;
    GArray *undealt; /* Of Part, in order. */
    GArray *done;    /* Of Part, in order, and no two adjacent. The first starts at 0. */
    uint64_t units_done;
    int retakes; /* Of late parts, since the last answer. Each doubles the patience. */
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

QnDealer *qn_dealer_new(QnStepper *stepper)
{
    const GArray *crew = stepper->host->crew;
    QnDealer *dealer = g_new(QnDealer, 1);
    *dealer = (QnDealer){
        .stepper = stepper,
        .workers = g_new0(Worker, crew->len),
        .n_workers = crew->len,
        .n_left = crew->len,
        .undealt = g_array_new(FALSE, FALSE, sizeof(Part)),
        .done = g_array_new(FALSE, FALSE, sizeof(Part)),
    };
    g_array_set_clear_func(dealer->done, part_clear);
    for (guint i = 0; i < crew->len; i++)
        dealer->workers[i].link = &g_array_index(crew, QnLink, i);
    return dealer;
}

void qn_dealer_free(QnDealer *dealer)
{
    if (!dealer)
        return;
    for (guint i = 0; i < dealer->n_workers; i++)
        g_free(dealer->workers[i].device);
    g_free(dealer->workers);
    g_array_unref(dealer->undealt);
    g_array_unref(dealer->done);
    g_free(dealer);
}

void qn_dealer_begin(QnDealer *dealer, GBytes *saved, uint64_t end)
{
    const uint64_t done = dealer->stepper->done;
    dealer->end = end;
    dealer->units_done = done;
    g_array_set_size(dealer->done, 0);
    g_array_append_vals(dealer->done, &(Part){0, done, saved ? g_bytes_ref(saved) : NULL}, 1);
    g_array_append_vals(dealer->undealt, &(Part){done, end, NULL}, 1);
    for (guint i = 0; i < dealer->n_workers; i++) {
        dealer->workers[i].last_units = 0;
        dealer->workers[i].rate = 0;
    }
}

GBytes *qn_dealer_state(const QnDealer *dealer)
{
    return part_at(dealer->done, 0)->state;
}

json_t *qn_dealer_usage(const QnDealer *dealer)
{
    json_t *list = json_array();
    for (const Worker *worker = dealer->workers; worker < dealer->workers + dealer->n_workers;
         worker++)
        json_array_append_new(list,
                              qn_json_pack("{ss ss? sI}", "name", worker->link->name, "device",
                                           worker->device, "units", (json_int_t)worker->units));
    return list;
}

static double crew_rate(const QnDealer *dealer)
{
    double rate = 0;
    for (guint i = 0; i < dealer->n_workers; i++)
        rate += dealer->workers[i].gone ? 0 : dealer->workers[i].rate;
    return rate;
}

/* Parts shrink toward the end, so that all workers finish together. */
static uint64_t part_units(const QnDealer *dealer, const Worker *worker)
{
    if (worker->rate == 0)
        return 1;
    const double left_s =
        (double)(dealer->end - part_at(dealer->undealt, 0)->first) / crew_rate(dealer);
    const double seconds =
        fmin(CLAMP(left_s / 2, LAST_PARTS_S, PART_S), dealer->stepper->host->checkpoint_s);
    /* A short part's rate is mostly its overhead, so going by that alone might never grow it. */
    const double last = (double)worker->last_units;
    const double least = last / worker->rate < PART_S / 4 && left_s > PART_S ? 2 * last : 1;
    return (uint64_t)CLAMP(worker->rate * seconds, least, GROWTH * last);
}

static void deal(QnDealer *dealer, Worker *worker)
{
    const QnPhaseContext *ctx = &dealer->stepper->ctx;
    Part *next = part_at(dealer->undealt, 0);
    worker->part =
        (Part){next->first, MIN(next->first + part_units(dealer, worker), next->end), NULL};
    worker->busy_s = worker->silent_s = 0;
    next->first = worker->part.end;
    if (next->first == next->end)
        g_array_remove_index(dealer->undealt, 0);
    qn_message_send(worker->link,
                    qn_json_pack("{ss sO ss sI sI}", "job", ctx->job->id, "inputs",
                                 ctx->job->inputs, "phase", dealer->stepper->phase->name, "first",
                                 (json_int_t)worker->part.first, "end",
                                 (json_int_t)worker->part.end),
                    ctx->input);
}

/* Returns where it went. */
static guint insert_in_order(GArray *parts, Part part)
{
    guint index = 0;
    while (index < parts->len && part_at(parts, index)->first <= part.first)
        index++;
    g_array_insert_val(parts, index, part);
    return index;
}

static gboolean join_if_adjacent(QnDealer *dealer, guint index, GError **error)
{
    Part *part = part_at(dealer->done, index);
    if (index + 1 == dealer->done->len || part->end != part[1].first)
        return TRUE;
    QnStepper *stepper = dealer->stepper;
    GBytes *both = part->state
                       ? stepper->phase->merge(&stepper->ctx, part->state, part[1].state, error)
                       : g_bytes_ref(part[1].state);
    if (!both)
        return FALSE;
    g_bytes_unref(part->state);
    *part = (Part){part->first, part[1].end, both};
    g_array_remove_index(dealer->done, index + 1);
    return TRUE;
}

/* Takes *why. A stop ends the task, and so does the loss of the last worker. */
static gboolean lose(QnDealer *dealer, Worker *worker, GError **why, GError **error)
{
    const QnPhaseContext *ctx = &dealer->stepper->ctx;
    if (qn_error_is(*why, QN_ERROR_STOPPED) || --dealer->n_left == 0)
        return qn_fail_with(error, why);
    worker->gone = TRUE;
    if (is_busy(worker) && !worker->late)
        insert_in_order(dealer->undealt, worker->part);
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: going on without %s: %s", ctx->job->id, worker->link->name,
           (*why)->message);
    return TRUE;
}

static gboolean read_answer(QnDealer *dealer, Worker *worker, json_t *header, GError **error)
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
    QnStepper *stepper = dealer->stepper;
    stepper->rollbacks += (uint64_t)counts[0];
    stepper->ctx.failed_checks += (uint64_t)counts[1];
    stepper->peak_vram = MAX(stepper->peak_vram, (uint64_t)counts[2]);
    g_free(worker->device);
    worker->device = g_strdup(text);
    worker->last_units = worker->part.end - worker->part.first;
    worker->rate = (double)worker->last_units / fmax(seconds, 1e-6);
    return TRUE;
}

static gboolean take_part(QnDealer *dealer, Worker *worker, GBytes *state, GError **error)
{
    const Part part = {worker->part.first, worker->part.end, state};
    const gboolean late = worker->late;
    worker->part = (Part){0};
    worker->late = FALSE;
    if (late)
        return TRUE;
    worker->units += part.end - part.first;
    dealer->units_done += part.end - part.first;
    dealer->retakes = 0;
    g_bytes_ref(state);
    const guint index = insert_in_order(dealer->done, part);
    return join_if_adjacent(dealer, index, error) && join_if_adjacent(dealer, index - 1, error);
}

static void retake_if_overdue(QnDealer *dealer, Worker *worker, gboolean waiting)
{
    const QnStepper *stepper = dealer->stepper;
    const double patience_s =
        ldexp(fmin(OVERDUE_S, 2 * stepper->host->stall_timeout_s), dealer->retakes);
    if (!is_busy(worker) || worker->late || (!waiting && worker->busy_s <= patience_s))
        return;
    for (const Worker *other = dealer->workers; other < dealer->workers + dealer->n_workers;
         other++)
        worker->late |=
            other != worker && !other->gone && !other->late && (other->device || !is_busy(other));
    if (!worker->late)
        return;
    dealer->retakes++;
    insert_in_order(dealer->undealt, worker->part);
    qn_log(stepper->ctx.rt, QN_LOG_INFO, "%s: %s is late, so its part goes to another",
           stepper->ctx.job->id, worker->link->name);
}

static gboolean tend(QnDealer *dealer, Worker *worker, double passed_s, GError **error)
{
    g_autoptr(GError) why = NULL;
    g_auto(QnSealed) message = {0};
    const double patience_s = SILENCE * dealer->stepper->host->stall_timeout_s;
    if (!qn_message_receive(worker->link, &message, &why))
        return lose(dealer, worker, &why, error);
    worker->busy_s += passed_s;
    worker->silent_s = is_busy(worker) && !message.header ? worker->silent_s + passed_s : 0;
    const gboolean waiting = json_object_get(message.header, "waiting") != NULL;
    if (message.header && !waiting) {
        if (!read_answer(dealer, worker, message.header, &why))
            return lose(dealer, worker, &why, error);
        if (!take_part(dealer, worker, message.body, error))
            return FALSE;
    }
    if (worker->silent_s > patience_s) {
        qn_error_set(&why, QN_ERROR_HUNG, "%s has not answered for %s", worker->link->name,
                     qn_format_duration(patience_s).text);
        return lose(dealer, worker, &why, error);
    }
    retake_if_overdue(dealer, worker, waiting);
    if (!is_busy(worker) && dealer->undealt->len > 0)
        deal(dealer, worker);
    return TRUE;
}

static void show_progress(const QnDealer *dealer)
{
    const QnStepper *stepper = dealer->stepper;
    const double rate = crew_rate(dealer);
    QnProgress progress = qn_stepper_progress(stepper, dealer->end);
    progress.done = dealer->units_done;
    progress.unit_s = rate > 0 ? 1 / rate : 0;
    if (stepper->host->progress)
        stepper->host->progress(stepper->host->user, &progress);
}

gboolean qn_dealer_run(QnDealer *dealer, double seconds, GError **error)
{
    QnStepper *stepper = dealer->stepper;
    const double start_s = qn_now_s();
    gboolean ok = TRUE;
    for (double last_s = start_s;
         ok && stepper->done < dealer->end && last_s - start_s < seconds;) {
        qn_message_wait();
        /* Bounded, so that a suspended process does not take its workers for hung. */
        const double passed_s = fmin(qn_now_s() - last_s, 1);
        last_s = qn_now_s();
        ok = qn_not_stopped(stepper->ctx.rt, error);
        for (guint i = 0; ok && i < dealer->n_workers; i++)
            ok = dealer->workers[i].gone || tend(dealer, &dealer->workers[i], passed_s, error);
        stepper->done = part_at(dealer->done, 0)->end;
        show_progress(dealer);
    }
    return ok;
}

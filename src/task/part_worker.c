#include "task/part_worker.h"

#include "base/error.h"
#include "task/stepper.h"

enum {
    POLLS_A_MESSAGE = 16, /* A worker that waits for memory says so about once a second. */
};

typedef struct {
    const QnPhase *phase;
    uint64_t first, end;
} Order;

static const QnSealFormat FORMAT = {"message", 1};

void qn_message_send(const QnLink *link, json_t *header, GBytes *body)
{
    g_autoptr(GBytes) message = qn_seal(&FORMAT, header, &body, 1);
    json_decref(header);
    link->send(link->end, message);
}

gboolean qn_message_receive(const QnLink *link, QnSealed *message, GError **error)
{
    g_autoptr(GBytes) bytes = link->receive(link->end);
    if (!bytes || qn_unseal(&FORMAT, bytes, message, error))
        return TRUE;
    g_prefix_error(error, "a message from %s cannot be used: ", link->name);
    return FALSE;
}

void qn_part_worker_dismiss(const QnLink *link)
{
    qn_message_send(link, json_object(), NULL);
}

/* FALSE, with no error, on a dismissal. */
static gboolean await_order(const QnLink *link, QnSealed *message, GError **error)
{
    while (qn_message_receive(link, message, error) && !message->header)
        qn_sleep(QN_LINK_POLL_S);
    return json_object_size(message->header) > 0;
}

void qn_part_worker_decline(const QnLink *link, const GError *why)
{
    qn_message_send(link,
                    qn_json_pack("{so si}", "error", qn_json_text(why->message), "code", why->code),
                    NULL);
    for (gboolean ordered = TRUE; ordered;) {
        g_auto(QnSealed) message = {0};
        ordered = await_order(link, &message, NULL);
    }
}

static gboolean read_order(const QnJob *job, json_t *header, Order *order, GError **error)
{
    const char *id = NULL;
    const char *phase = NULL;
    json_t *inputs = NULL;
    json_int_t first = 0;
    json_int_t end = 0;
    if (json_unpack(header, "{ss so ss sI sI}", "job", &id, "inputs", &inputs, "phase", &phase,
                    "first", &first, "end", &end) != 0 ||
        !g_str_equal(id, job->id) || !json_equal(inputs, job->inputs) ||
        !qn_phase_named(job->workload, phase))
        return qn_fail(error, QN_ERROR_INPUT,
                       "its input files, options or version of quern are not those of its leader");
    *order = (Order){qn_phase_named(job->workload, phase), (uint64_t)first, (uint64_t)end};
    return TRUE;
}

/* *seconds leaves out the opening, so that it shows the device's rate. */
static gboolean try_part(QnStepper *stepper, const Order *order, double *seconds, GError **error)
{
    if (!stepper->state && (!qn_stepper_plan(stepper, error) || !qn_stepper_open(stepper, error)))
        return FALSE;
    if (order->first >= order->end || order->end > stepper->plan.units)
        return qn_fail(error, QN_ERROR_DAMAGED, "its order is for work that the job does not have");
    const double start_s = qn_now_s();
    stepper->done = order->first;
    if (!(order->phase->split ? order->phase->split(stepper->state, order->first, order->end, error)
                              : order->phase->load(stepper->state, NULL, order->first, error)))
        return FALSE;
    while (stepper->done < order->end) {
        if (!qn_stepper_advance(stepper, order->end, &(QnChecked){0}, seconds, error))
            return FALSE;
    }
    *seconds = qn_now_s() - start_s;
    return TRUE;
}

static gboolean do_part(const QnLink *link, QnStepper *stepper, const Order *order, GError **error)
{
    double seconds = 0;
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (try_part(stepper, order, &seconds, &failure))
            break;
        qn_stepper_close(stepper);
        stepper->done = order->first;
        if (!qn_stepper_count_failure(stepper, failure))
            return qn_fail_with(error, &failure);
        if (!qn_stepper_may_retry(stepper, failure, error))
            return FALSE;
    }
    QnPhaseContext *ctx = &stepper->ctx;
    g_autoptr(GBytes) saved = order->phase->save(stepper->state);
    qn_message_send(link,
                    qn_json_pack("{ss sf sI sI sI}", "device", ctx->device->name, "seconds",
                                 seconds, "rollbacks", (json_int_t)stepper->rollbacks,
                                 "failed_checks", (json_int_t)ctx->failed_checks, "peak_vram",
                                 (json_int_t)(ctx->stream ? qn_stream_peak_bytes(ctx->stream) : 0)),
                    saved);
    stepper->rollbacks = ctx->failed_checks = 0;
    if (stepper->must_move)
        qn_stepper_close(stepper);
    return TRUE;
}

/* Returns TRUE on a dismissal. */
static gboolean do_orders(const QnLink *link, const QnJob *job, QnDevice *device,
                          const QnRunOptions *run_options, GError **error)
{
    g_autoptr(GBytes) input = NULL;
    g_auto(QnStepper) stepper = qn_stepper_new(job, device, run_options, NULL);
    for (;;) {
        g_auto(QnSealed) message = {0};
        Order order;
        if (!await_order(link, &message, error))
            return *error == NULL;
        if (!read_order(job, message.header, &order, error))
            return FALSE;
        if (order.phase != stepper.phase) {
            qn_stepper_begin(&stepper, order.phase);
            g_clear_pointer(&input, g_bytes_unref);
            stepper.ctx.input = input =
                g_bytes_get_size(message.body) ? g_bytes_ref(message.body) : NULL;
        }
        if (!do_part(link, &stepper, &order, error))
            return FALSE;
    }
}

typedef struct {
    const QnLink *link;
    gboolean dismissed;
    unsigned polls;
} Waiting;

/* A worker with a part gets no other order, so any message is its dismissal. */
static gboolean may_wait(void *data, const QnWait *wait)
{
    (void)wait;
    Waiting *waiting = data;
    g_autoptr(GBytes) message = waiting->link->receive(waiting->link->end);
    waiting->dismissed = message != NULL;
    waiting->polls++;
    if (!message && waiting->polls % POLLS_A_MESSAGE == 0)
        qn_message_send(waiting->link, qn_json_pack("{sb}", "waiting", TRUE), NULL);
    return !waiting->dismissed;
}

void qn_part_worker_serve(const QnLink *link, const QnJob *job, QnDevice *device,
                          const QnRunOptions *run_options)
{
    Waiting waiting = {.link = link};
    QnRunOptions alone = *run_options;
    alone.progress = NULL;
    alone.may_wait = may_wait;
    alone.user = &waiting;
    alone.part_workers = NULL;
    g_autoptr(GError) error = NULL;
    if (!do_orders(link, job, device, &alone, &error) && !waiting.dismissed)
        qn_part_worker_decline(link, error);
}

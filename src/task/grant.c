#include "task/grant.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/units.h"

static const double POLL_S = 0.05;
static const double REVIEW_S = 0.5;
static const double PATIENCE_S = 0.3; /* A shorter wait is not worth a word, or the context. */
static const double RECALL_S = 5;     /* A loan is mostly back by then. */
static const double REMINDER_S = 600;

struct QnGrant {
    QnDevice *device;
    const QnHost *host;
    QnSeat *seat;
    double review_s; /* When the next is due. */
};

QnGrant *qn_grant_new(QnDevice *device, const QnHost *host, const char *job)
{
    QnGrant *grant = g_new(QnGrant, 1);
    *grant = (QnGrant){device, host, qn_device_seat_new(device, job), 0};
    if (host->ticket)
        qn_seat_set_ticket(grant->seat, host->ticket);
    return grant;
}

void qn_grant_free(QnGrant *grant)
{
    if (!grant)
        return;
    qn_seat_free(grant->seat);
    g_free(grant);
}

static gboolean could_ever_fit(const QnGrant *grant, const QnPlan *plan, GError **error)
{
    const uint64_t limit = grant->host->max_vram;
    if (limit && plan->least_vram > limit)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s of device memory, and --vram allows %s; raise that limit",
                       qn_format_size(plan->least_vram).text, qn_format_size(limit).text);
    return qn_seat_could_hold(grant->seat, plan->least_vram, qn_device_context_bytes(grant->device),
                              error);
}

/* The context is asked for with the buffers, so that tasks cannot fill the card with contexts
 * alone. */
static QnAnswer ask(QnGrant *grant, uint64_t least, uint64_t useful)
{
    QnDevice *device = grant->device;
    const uint64_t context =
        qn_device_has_context_claim(device) ? 0 : qn_device_context_bytes(device);
    const QnAnswer answer = qn_seat_ask(grant->seat, least + context, useful + context);
    if (answer.state == QN_SHARE_READY) {
        qn_device_claim_context(device);
        qn_seat_hold(grant->seat, least, useful, qn_seat_claim(grant->seat)->granted - context);
    }
    return answer;
}

QnVigil qn_vigil_begin(QnRuntime *rt, const char *job)
{
    return (QnVigil){.rt = rt, .job = job, .start_s = qn_now_s(), .told = QN_SHARE_READY};
}

gboolean qn_vigil_pause(QnVigil *vigil, QnShareState state, const char *reason, GError **error)
{
    if (qn_now_s() - vigil->start_s > PATIENCE_S &&
        (state != vigil->told || qn_now_s() - vigil->told_s > REMINDER_S)) {
        qn_log(vigil->rt, state == QN_SHARE_LOANS ? QN_LOG_INFO : QN_LOG_WARNING, "%s: %s",
               vigil->job, reason);
        vigil->told = state;
        vigil->told_s = qn_now_s();
    }
    /* At uneven times, so that two that keep colliding part. */
    return qn_pause(vigil->rt, POLL_S * g_random_double_range(0.5, 1.5), error);
}

gboolean qn_grant_take(QnGrant *grant, const QnPlan *plan, GError **error)
{
    const QnHost *host = grant->host;
    QnRuntime *rt = qn_device_runtime(grant->device);
    const char *job = qn_seat_claim(grant->seat)->name;
    const uint64_t useful = MIN(plan->useful_vram, host->max_vram ? host->max_vram : UINT64_MAX);
    /* A task that already holds its least goes on, even if its context has grown since. */
    if (qn_seat_claim(grant->seat)->granted < plan->least_vram &&
        !could_ever_fit(grant, &(QnPlan){.least_vram = MAX(plan->least_vram, plan->later_vram)},
                        error))
        return FALSE;
    QnVigil vigil = qn_vigil_begin(rt, job);
    for (;;) {
        const QnAnswer answer = ask(grant, plan->least_vram, MAX(useful, plan->least_vram));
        g_autofree char *reason = answer.reason;
        if (answer.state == QN_SHARE_READY)
            break;
        g_autofree char *words = qn_seat_describe_wait(
            grant->seat, plan->least_vram, qn_device_context_bytes(grant->device), reason);
        const QnWait wait = {answer.state, plan->least_vram, words};
        if (host->may_wait && !host->may_wait(host->user, &wait))
            return qn_fail(error, QN_ERROR_STOPPED, "stopped");
        if (qn_now_s() - vigil.start_s > (answer.state == QN_SHARE_LOANS ? RECALL_S : PATIENCE_S))
            qn_device_withdraw(grant->device);
        if (!qn_vigil_pause(&vigil, answer.state, words, error))
            return FALSE;
    }
    if (vigil.told != QN_SHARE_READY)
        qn_log(rt, QN_LOG_INFO, "%s: got %s after %s", job,
               qn_format_size(qn_seat_claim(grant->seat)->granted).text,
               qn_format_duration(qn_now_s() - vigil.start_s).text);
    return TRUE;
}

QnQueue *qn_grant_queue(QnGrant *grant, const QnPlan *plan, gboolean profile, GError **error)
{
    if (!qn_grant_take(grant, plan, error))
        return NULL;
    const QnQueueOptions options = {qn_seat_claim(grant->seat)->granted, grant->host->slice_s,
                                    grant->host->stall_timeout_s, profile, grant->seat};
    return qn_queue_new(grant->device, &options, error);
}

gboolean qn_grant_review(QnGrant *grant)
{
    if (qn_now_s() < grant->review_s)
        return FALSE;
    grant->review_s = qn_now_s() + REVIEW_S;
    qn_device_measure_context(grant->device);
    qn_seat_set_used(grant->seat, qn_seat_claim(grant->seat)->used); /* It mends the ledger. */
    return qn_seat_should_move(grant->seat);
}

const QnSeat *qn_grant_seat(const QnGrant *grant)
{
    return grant->seat;
}

gboolean qn_grant_host_memory(const QnPlan *plan, GError **error)
{
    const uint64_t installed = qn_host_memory_bytes();
    if (plan->host_bytes > installed)
        return qn_fail(error, QN_ERROR_NO_FIT, "the job needs %s of host memory, and there is %s",
                       qn_format_size(plan->host_bytes).text, qn_format_size(installed).text);
    return TRUE;
}

#include "task/grant.h"

#include "base/error.h"
#include "base/units.h"

static const double POLL_S = 0.05;
static const double REVIEW_S = 0.5;
static const double PATIENCE_S = 0.3; /* A shorter wait logs nothing, and keeps the context. */
static const double RECALL_S = 5;     /* Most loans are back within this time. */
static const double REMINDER_S = 600;

struct QnGrant {
    QnDevice *device;
    const QnRunOptions *run_options;
    QnReservation *reservation;
    double review_s; /* When the next review is due. */
};

QnGrant *qn_grant_new(QnDevice *device, const QnRunOptions *run_options, const char *job)
{
    QnGrant *grant = g_new(QnGrant, 1);
    *grant = (QnGrant){device, run_options, qn_device_reservation_new(device, job), 0};
    if (run_options->ticket)
        qn_reservation_set_ticket(grant->reservation, run_options->ticket);
    return grant;
}

void qn_grant_free(QnGrant *grant)
{
    if (!grant)
        return;
    qn_reservation_free(grant->reservation);
    g_free(grant);
}

static gboolean could_ever_fit(const QnGrant *grant, uint64_t least, GError **error)
{
    const uint64_t limit = grant->run_options->max_vram;
    if (limit && least > limit)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s of device memory, and --vram allows %s; raise that limit",
                       qn_format_size(least).text, qn_format_size(limit).text);
    return qn_reservation_could_hold(grant->reservation, least,
                                     qn_device_context_bytes(grant->device), error);
}

/* The context is asked for with the buffers, so that tasks cannot fill the card with contexts
 * alone. */
static QnAnswer ask(QnGrant *grant, uint64_t least, uint64_t useful)
{
    QnDevice *device = grant->device;
    const uint64_t context =
        qn_device_has_context_claim(device) ? 0 : qn_device_context_bytes(device);
    const QnAnswer answer =
        qn_reservation_ask(grant->reservation, least + context, useful + context);
    if (answer.state == QN_SHARE_READY) {
        qn_device_claim_context(device);
        qn_reservation_hold(grant->reservation, least, useful,
                            qn_reservation_claim(grant->reservation)->granted - context);
    }
    return answer;
}

QnMemoryWait qn_memory_wait_begin(QnRuntime *rt, const char *job)
{
    return (QnMemoryWait){.rt = rt, .job = job, .start_s = qn_now_s(), .told = QN_SHARE_READY};
}

gboolean qn_memory_wait_pause(QnMemoryWait *memory_wait, QnShareState state, const char *reason,
                              GError **error)
{
    if (qn_now_s() - memory_wait->start_s > PATIENCE_S &&
        (state != memory_wait->told || qn_now_s() - memory_wait->told_s > REMINDER_S)) {
        qn_log(memory_wait->rt, state == QN_SHARE_LOANS ? QN_LOG_INFO : QN_LOG_WARNING, "%s: %s",
               memory_wait->job, reason);
        memory_wait->told = state;
        memory_wait->told_s = qn_now_s();
    }
    /* The pause is random, so that two tasks do not keep asking at the same moment. */
    return qn_pause(memory_wait->rt, POLL_S * g_random_double_range(0.5, 1.5), error);
}

gboolean qn_grant_take(QnGrant *grant, const QnPlan *plan, GError **error)
{
    const QnRunOptions *run_options = grant->run_options;
    QnRuntime *rt = qn_device_runtime(grant->device);
    const char *job = qn_reservation_claim(grant->reservation)->name;
    const uint64_t useful =
        MIN(plan->useful_vram, run_options->max_vram ? run_options->max_vram : UINT64_MAX);
    /* A task that already holds its least goes on, even if its context has grown since. */
    if (qn_reservation_claim(grant->reservation)->granted < plan->least_vram &&
        !could_ever_fit(grant, MAX(plan->least_vram, plan->later_vram), error))
        return FALSE;
    QnMemoryWait memory_wait = qn_memory_wait_begin(rt, job);
    for (;;) {
        const QnAnswer answer = ask(grant, plan->least_vram, MAX(useful, plan->least_vram));
        g_autofree char *reason = answer.reason;
        if (answer.state == QN_SHARE_READY)
            break;
        g_autofree char *words = qn_reservation_describe_wait(
            grant->reservation, plan->least_vram, qn_device_context_bytes(grant->device), reason);
        const QnWait wait = {answer.state, plan->least_vram, words};
        if (run_options->may_wait && !run_options->may_wait(run_options->user, &wait))
            return qn_fail(error, QN_ERROR_STOPPED, "stopped");
        if (qn_now_s() - memory_wait.start_s >
            (answer.state == QN_SHARE_LOANS ? RECALL_S : PATIENCE_S))
            qn_device_withdraw(grant->device);
        if (!qn_memory_wait_pause(&memory_wait, answer.state, words, error))
            return FALSE;
    }
    if (memory_wait.told != QN_SHARE_READY)
        qn_log(rt, QN_LOG_INFO, "%s: got %s after %s", job,
               qn_format_size(qn_reservation_claim(grant->reservation)->granted).text,
               qn_format_duration(qn_now_s() - memory_wait.start_s).text);
    return TRUE;
}

QnStream *qn_grant_stream(QnGrant *grant, const QnPlan *plan, gboolean profile, GError **error)
{
    if (!qn_grant_take(grant, plan, error))
        return NULL;
    const QnStreamOptions options = {
        qn_reservation_claim(grant->reservation)->granted, grant->run_options->slice_s,
        grant->run_options->stall_timeout_s, profile, grant->reservation};
    return qn_stream_new(grant->device, &options, error);
}

gboolean qn_grant_review(QnGrant *grant)
{
    if (qn_now_s() < grant->review_s)
        return FALSE;
    grant->review_s = qn_now_s() + REVIEW_S;
    qn_device_measure_context(grant->device);
    /* Writing the claim again mends a damaged ledger. */
    qn_reservation_set_used(grant->reservation, qn_reservation_claim(grant->reservation)->used);
    return qn_reservation_should_move(grant->reservation);
}

QnReservation *qn_grant_reservation(const QnGrant *grant)
{
    return grant->reservation;
}

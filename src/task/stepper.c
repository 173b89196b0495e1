#include "task/stepper.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"

enum {
    MAX_FAILURES = 3,
    PATIENCE_IN_STALLS = 5, /* Ten minutes by default. */
};

/* The pause before the last retry of a failed device call, in which a driver can reset a card. */
static const double RECOVERY_S = 5;

QnStepper qn_stepper_new(const QnJob *job, QnDevice *device, const QnRunOptions *run_options,
                         char *side_prefix)
{
    QnStepper stepper = {.run_options = run_options, .device = device};
    stepper.ctx = (QnPhaseContext){
        .rt = qn_device_runtime(device),
        .job = job,
        .device = qn_device_info(device),
        .notes = json_object(),
        .side_files = json_object(),
        .patience_s = PATIENCE_IN_STALLS * run_options->stall_timeout_s,
    };
    stepper.ctx.side_prefix = side_prefix;
    return stepper;
}

static void drop_phase_cache(QnPhaseContext *ctx)
{
    if (ctx->phase_cache)
        ctx->free_phase_cache(g_steal_pointer(&ctx->phase_cache));
}

void qn_stepper_clear(QnStepper *stepper)
{
    qn_stepper_close(stepper);
    drop_phase_cache(&stepper->ctx);
    qn_grant_free(stepper->grant);
    json_decref(stepper->ctx.notes);
    json_decref(stepper->ctx.side_files);
    g_free(stepper->ctx.side_prefix);
}

void qn_stepper_begin(QnStepper *stepper, const QnPhase *phase)
{
    qn_stepper_close(stepper);
    g_clear_pointer(&stepper->grant, qn_grant_free);
    stepper->must_move = FALSE;
    stepper->phase = phase;
    stepper->pace = qn_pace_new(stepper->run_options->slice_s, stepper->run_options->checkpoint_s);
    stepper->ctx.portable = FALSE;
    json_object_clear(stepper->ctx.notes);
    drop_phase_cache(&stepper->ctx);
}

gboolean qn_stepper_plan(QnStepper *stepper, GError **error)
{
    stepper->plan = (QnPlan){0};
    return stepper->phase->plan(&stepper->ctx, &stepper->plan, error);
}

static gboolean open_stream(QnStepper *stepper, GError **error)
{
    QnPhaseContext *ctx = &stepper->ctx;
    if (!stepper->grant)
        stepper->grant = qn_grant_new(stepper->device, stepper->run_options, ctx->job->id);
    ctx->stream = qn_grant_stream(stepper->grant, &stepper->plan, FALSE, error);
    if (ctx->stream && stepper->must_move)
        qn_log(ctx->rt, QN_LOG_INFO,
               "%s: going on with %s of device memory, as its share has changed", ctx->job->id,
               qn_format_size(qn_stream_room_bytes(ctx->stream)).text);
    stepper->must_move = FALSE;
    return ctx->stream != NULL;
}

gboolean qn_stepper_open(QnStepper *stepper, GError **error)
{
    const uint64_t host_bytes =
        stepper->plan.host_bytes +
        (stepper->ctx.device->shares_host_memory ? stepper->plan.least_vram : 0);
    if (host_bytes > qn_host_memory_bytes())
        return qn_fail(error, QN_ERROR_NO_FIT, "the job needs %s of host memory, and there is %s",
                       qn_format_size(host_bytes).text,
                       qn_format_size(qn_host_memory_bytes()).text);
    if (stepper->plan.least_vram && !open_stream(stepper, error))
        return FALSE;
    stepper->rate = (QnRate){.patience_s = stepper->run_options->stall_timeout_s};
    stepper->owes_check = FALSE;
    if (stepper->pace.units == 0)
        stepper->pace.step_units =
            (uint64_t)MAX(1, stepper->plan.sure_rate * stepper->pace.slice_s);
    stepper->state = stepper->phase->open(&stepper->ctx, error);
    return stepper->state != NULL;
}

void qn_stepper_close(QnStepper *stepper)
{
    if (stepper->state)
        stepper->phase->close(g_steal_pointer(&stepper->state));
    if (stepper->ctx.stream)
        stepper->peak_vram = MAX(stepper->peak_vram, qn_stream_peak_bytes(stepper->ctx.stream));
    g_clear_pointer(&stepper->ctx.stream, qn_stream_free);
}

static gboolean inject_faults(QnStepper *stepper, GError **error)
{
    const QnPhase *phase = stepper->phase;
    QnRuntime *rt = stepper->ctx.rt;
    const uint64_t unit = stepper->plan.first_unit + stepper->done;
    if (stepper->ctx.stream && qn_faults_reached(&rt->faults, QN_FAULT_STALL, unit)) {
        qn_log(rt, QN_LOG_WARNING, "injected fault: the device stalls after %s %" PRIu64,
               phase->unit, stepper->done);
        qn_stream_feign_stall(stepper->ctx.stream);
    }
    if (!qn_faults_reached(&rt->faults, QN_FAULT_CORRUPT, unit))
        return TRUE;
    if (!rt->faults.always[QN_FAULT_CORRUPT])
        qn_log(rt, QN_LOG_WARNING, "injected fault: damaging the state after %s %" PRIu64,
               phase->unit, stepper->done);
    return phase->damage(stepper->state, error);
}

QnProgress qn_stepper_progress(const QnStepper *stepper, uint64_t end)
{
    return (QnProgress){
        .job = stepper->ctx.job->id,
        .phase = stepper->phase->name,
        .unit = stepper->phase->unit,
        .done = stepper->done,
        .total = end,
        .first_unit = stepper->plan.first_unit,
        .unit_s = qn_pace_unit_s(&stepper->pace),
        .slowdown = stepper->rate.slowdown,
        .rollbacks = stepper->rollbacks,
        .least_vram = stepper->plan.least_vram,
        .granted_vram = stepper->grant
                            ? qn_reservation_claim(qn_grant_reservation(stepper->grant))->granted
                            : 0,
        .host_bytes = stepper->plan.host_bytes,
    };
}

static void show_progress(const QnStepper *stepper, uint64_t end, gboolean checking)
{
    stepper->ctx.rt->signs_of_life++;
    QnProgress progress = qn_stepper_progress(stepper, end);
    progress.checking = checking;
    if (stepper->run_options->progress)
        stepper->run_options->progress(stepper->run_options->user, &progress);
}

static void watch_rate(QnStepper *stepper, uint64_t units, double seconds)
{
    QnRate *rate = &stepper->rate;
    if (!stepper->ctx.stream || !qn_rate_add(rate, units, seconds))
        return;
    const QnCardUsage card_usage = qn_reservation_card_usage(qn_grant_reservation(stepper->grant));
    if (qn_rate_judge(rate, &card_usage, qn_host_is_overloaded()))
        qn_log(stepper->ctx.rt, QN_LOG_WARNING,
               "%s: it has slowed down %.0f times, from %s to %s per %s. %s", stepper->ctx.job->id,
               rate->slowdown, qn_format_duration(qn_rate_usual_unit_s(rate)).text,
               qn_format_duration(qn_rate_usual_unit_s(rate) * rate->slowdown).text,
               stepper->phase->unit,
               card_usage.nearly_full
                   ? "The card's memory is full, and the driver may be using the "
                     "host's; end another program"
                   : "Check the card's clocks and temperature, and dmesg");
}

/* The time for which another task had the card to itself, which must not count as the steps'. */
static double paused_s(const QnStepper *stepper)
{
    return stepper->ctx.stream ? qn_stream_paused_s(stepper->ctx.stream) : 0;
}

static gboolean step(QnStepper *stepper, uint64_t until, uint64_t end, GError **error)
{
    /* A step ends at the unit of an injected fault. */
    for (QnFaultKind kind = QN_FAULT_CORRUPT; kind <= QN_FAULT_STALL; kind++) {
        const uint64_t fault_at = qn_faults_pending(&stepper->ctx.rt->faults, kind);
        const uint64_t first = stepper->plan.first_unit;
        until = fault_at > first + stepper->done ? MIN(until, fault_at - first) : until;
    }
    const QnPhase *phase = stepper->phase;
    const QnStep request = {
        .units = MIN(stepper->pace.step_units, until - stepper->done),
        .units_left = end - stepper->done,
        .check_after_s = stepper->pace.check_after_s,
        .unit_s = qn_pace_unit_s(&stepper->pace),
    };
    const double paused_before_s = paused_s(stepper);
    if (!phase->step(stepper->state, &request, error))
        return FALSE;
    stepper->done += request.units;
    const double now_s = qn_now_s();
    stepper->pace.last_step_s += paused_s(stepper) - paused_before_s;
    watch_rate(stepper, request.units, now_s - stepper->pace.last_step_s);
    qn_pace_stepped(&stepper->pace, request.units, now_s);
    show_progress(stepper, end, FALSE);
    return inject_faults(stepper, error) && qn_may_go_on(stepper->ctx.rt, error);
}

/* Steps until a check is due and cheap, and waits for the device. */
static gboolean step_to_check(QnStepper *stepper, uint64_t end, GError **error)
{
    const QnPhase *phase = stepper->phase;
    qn_pace_resume(&stepper->pace, qn_now_s());
    /* The queue must hear at once that the card has become free. */
    if (!stepper->ctx.stream && stepper->plan.first_unit > 0)
        show_progress(stepper, end, FALSE);
    uint64_t until = end;
    while (stepper->done < until) {
        if (!step(stepper, until, end, error))
            return FALSE;
        const gboolean moved =
            stepper->ctx.stream && qn_grant_review(stepper->grant) && !stepper->must_move;
        stepper->must_move |= moved;
        const gboolean has_verdict = phase->check_is_over && phase->check_is_over(stepper->state);
        if (moved || has_verdict || qn_stop_wanted(stepper->ctx.rt) ||
            qn_pace_check_is_due(&stepper->pace, qn_now_s()))
            until = MIN(until, stepper->done + (phase->slack ? phase->slack(stepper->state) : 0));
    }
    show_progress(stepper, end, TRUE);
    if (stepper->ctx.stream && !qn_stream_finish(stepper->ctx.stream, error))
        return FALSE;
    qn_pace_stepped(&stepper->pace, 0, qn_now_s());
    return TRUE;
}

gboolean qn_stepper_advance(QnStepper *stepper, uint64_t end, QnChecked *checked,
                            double *stepping_s, GError **error)
{
    const double start_s = qn_now_s();
    if ((!stepper->owes_check && !qn_not_stopped(stepper->ctx.rt, error)) ||
        !step_to_check(stepper, end, error))
        return FALSE;
    *stepping_s = qn_now_s() - start_s;
    checked->is_last = stepper->done == end || stepper->must_move;
    const gboolean is_stopping = qn_stop_wanted(stepper->ctx.rt);
    if (!stepper->phase->check(stepper->state, checked, error)) {
        if (qn_error_is(*error, QN_ERROR_CHECK))
            stepper->ctx.failed_checks++;
        return FALSE;
    }
    stepper->owes_check = !is_stopping && (checked->is_pending || checked->behind > 0);
    if (checked->is_pending)
        return TRUE;
    stepper->failures = 0;
    qn_pace_passed(&stepper->pace);
    return TRUE;
}

gboolean qn_stepper_count_failure(QnStepper *stepper, const GError *failure)
{
    const gboolean call_failed = qn_error_is(failure, QN_ERROR_DEVICE);
    if (!call_failed && !qn_error_is(failure, QN_ERROR_CHECK))
        return FALSE;
    if (call_failed)
        qn_device_reset(stepper->device);
    stepper->rollbacks++;
    stepper->failures++;
    stepper->ctx.portable |= stepper->failures == MAX_FAILURES - 1;
    return TRUE;
}

gboolean qn_stepper_may_retry(QnStepper *stepper, const GError *failure, GError **error)
{
    const QnPhaseContext *ctx = &stepper->ctx;
    if (stepper->failures == MAX_FAILURES)
        return qn_fail(error, (QnErrorCode)failure->code,
                       "%s failed %d times in a row; the last time, %s. %s", ctx->device->name,
                       MAX_FAILURES, failure->message,
                       qn_error_is(failure, QN_ERROR_REFUSED)
                           ? "Its driver refuses the work, which `quern doctor` looks into"
                           : "Check its temperature, clocks and driver");
    qn_pace_failed(&stepper->pace);
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: %s; going back to %s %" PRIu64, ctx->job->id,
           failure->message, stepper->phase->unit, stepper->done);
    const gboolean last_try = stepper->failures == MAX_FAILURES - 1;
    return qn_pause(ctx->rt, qn_error_is(failure, QN_ERROR_DEVICE) && last_try ? RECOVERY_S : 0,
                    error);
}

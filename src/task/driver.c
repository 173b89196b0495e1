#include "task/driver.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/checkpoint.h"
#include "task/grant.h"
#include "task/pace.h"

enum {
    MAX_FAILURES = 3,
};

/* Before the last try after failed device calls: a driver takes seconds to reset a card. */
static const double RECOVERY_S = 5;

typedef struct {
    const QnFolder *folder;
    const QnJob *job;
    const QnHost *host;
    QnDevice *device;
    QnRuntime *rt;

    GBytes *sealed;       /* The last checked state. Its checksum guards it in memory too. */
    QnCheckpoint checked; /* The same, decoded. */
    gboolean unsaved;     /* It is newer than the file. */
    gboolean detached;    /* The files hold later work than this run is to reach; leave them. */

    QnPhaseContext ctx;
    QnPlan plan;
    QnPace pace;
    void *state; /* Of the open phase. */
    uint64_t done;

    uint64_t rollbacks;
    uint64_t peak_vram;
    double start_s;
    double earlier_s; /* Spent in earlier runs. */
} Task;

void qn_report_clear(QnReport *report)
{
    json_decref(report->result);
    json_decref(report->usage);
    g_free(report->summary);
    *report = (QnReport){0};
}

GArray *qn_reports_new(void)
{
    GArray *reports = g_array_new(FALSE, FALSE, sizeof(QnReport));
    g_array_set_clear_func(reports, (GDestroyNotify)qn_report_clear);
    return reports;
}

static void outcome_clear(QnOutcome *outcome)
{
    g_bytes_unref(outcome->output);
    json_decref(outcome->result);
    g_free(outcome->summary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnOutcome, outcome_clear)

static void task_clear(Task *task)
{
    g_bytes_unref(task->sealed);
    qn_checkpoint_clear(&task->checked);
    json_decref(task->ctx.notes);
    json_decref(task->ctx.side_files);
    g_free(task->ctx.side_prefix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_clear)

static uint64_t last_unit(const Task *task)
{
    return task->plan.pause_at ? task->plan.pause_at : task->plan.units;
}

static double seconds_spent(const Task *task)
{
    return task->earlier_s + qn_now_s() - task->start_s;
}

/* Checked state */

/* Goes back to the sealed state. */
static gboolean rewind_task(Task *task, GError **error)
{
    qn_checkpoint_clear(&task->checked);
    task->ctx.input = NULL;
    if (!qn_checkpoint_decode(task->job, task->sealed, &task->checked, NULL))
        return qn_fail(error, QN_ERROR_CHECK,
                       "the checked state has changed in the host's memory; test that memory");
    task->ctx.input = task->checked.input;
    task->done = task->checked.done;
    return TRUE;
}

/* Makes this the state to go back to. */
static gboolean seal(Task *task, const QnPhase *phase, GBytes *input, GBytes *state, uint64_t done,
                     GError **error)
{
    const QnCheckpoint checkpoint = {
        .phase = phase,
        .done = done,
        .input = input,
        .state = state,
        .side_files = task->ctx.side_files,
        .rollbacks = task->rollbacks,
        .failed_checks = task->ctx.failed_checks,
        .seconds = seconds_spent(task),
    };
    GBytes *sealed = qn_checkpoint_encode(task->job, &checkpoint);
    g_bytes_unref(task->sealed);
    task->sealed = sealed;
    task->unsaved = !task->detached;
    return rewind_task(task, error);
}

static gboolean store(Task *task, GError **error)
{
    if (task->unsaved && !qn_checkpoint_store(task->folder, task->job, task->sealed, error))
        return FALSE;
    task->unsaved = FALSE;
    return TRUE;
}

/* A full disk is no reason to idle the device: there may be room by the next check. */
static void store_or_warn(Task *task)
{
    g_autoptr(GError) error = NULL;
    if (!store(task, &error))
        qn_log(task->rt, QN_LOG_WARNING, "%s: going on without a new checkpoint: %s", task->job->id,
               error->message);
}

/* The open phase */

static gboolean inject_faults(Task *task, GError **error)
{
    const QnPhase *phase = task->checked.phase;
    if (task->ctx.queue && qn_faults_reached(&task->rt->faults, QN_FAULT_STALL, task->done)) {
        qn_log(task->rt, QN_LOG_WARNING, "injected fault: the device stalls after %s %" PRIu64,
               phase->unit, task->done);
        qn_queue_feign_stall(task->ctx.queue);
    }
    if (!qn_faults_reached(&task->rt->faults, QN_FAULT_CORRUPT, task->done))
        return TRUE;
    if (!task->rt->faults.always[QN_FAULT_CORRUPT])
        qn_log(task->rt, QN_LOG_WARNING, "injected fault: damaging the state after %s %" PRIu64,
               phase->unit, task->done);
    return phase->damage(task->state, error);
}

static gboolean step(Task *task, uint64_t until, GError **error)
{
    for (QnFaultKind kind = QN_FAULT_CORRUPT; kind <= QN_FAULT_STALL; kind++) {
        const uint64_t fault_at = qn_faults_pending(&task->rt->faults, kind);
        until = fault_at > task->done ? MIN(until, fault_at) : until;
    }
    const QnPhase *phase = task->checked.phase;
    const QnStep request = {
        .units = MIN(task->pace.step_units, until - task->done),
        .units_left = last_unit(task) - task->done,
        .check_after_s = task->pace.check_after_s,
        .unit_s = qn_pace_unit_s(&task->pace),
    };
    if (!phase->step(task->state, &request, error))
        return FALSE;
    task->done += request.units;
    qn_pace_stepped(&task->pace, request.units, qn_now_s());
    if (task->host->progress) {
        const QnProgress progress = {task->job->id, phase->name,     phase->unit,
                                     task->done,    last_unit(task), qn_pace_unit_s(&task->pace)};
        task->host->progress(task->host->user, &progress);
    }
    return inject_faults(task, error) && qn_may_go_on(task->rt, error);
}

/* Steps until a check is due and cheap, and waits for the device. */
static gboolean advance(Task *task, GError **error)
{
    const QnPhase *phase = task->checked.phase;
    qn_pace_resume(&task->pace, qn_now_s());
    uint64_t until = last_unit(task);
    while (task->done < until) {
        if (!step(task, until, error))
            return FALSE;
        if (qn_stop_wanted(task->rt) || qn_pace_check_is_due(&task->pace, qn_now_s()))
            until = MIN(until, task->done + (phase->slack ? phase->slack(task->state) : 0));
    }
    if (task->ctx.queue && !qn_queue_finish(task->ctx.queue, error))
        return FALSE;
    qn_pace_stepped(&task->pace, 0, qn_now_s());
    return TRUE;
}

/* From one checked state to the next. */
static gboolean run_stretch(Task *task, gboolean *reopen, GError **error)
{
    const QnPhase *phase = task->checked.phase;
    const uint64_t first = task->done;
    const double start_s = qn_now_s();
    if (!advance(task, error))
        return FALSE;
    const double check_s = qn_now_s();
    QnChecked checked = {0};
    if (!phase->check(task->state, &checked, error)) {
        task->ctx.failed_checks += qn_error_is(*error, QN_ERROR_CHECK);
        return FALSE;
    }
    g_autoptr(GBytes) saved = phase->save(task->state);
    if (!seal(task, phase, task->checked.input, saved, task->done, error))
        return FALSE;
    store_or_warn(task);
    task->ctx.failures = 0;
    qn_pace_passed(&task->pace);
    *reopen = checked.reopen;
    qn_log(task->rt, QN_LOG_INFO, "%s: %s %" PRIu64 " checked: %s%s%s each, %s to check and save",
           task->job->id, phase->unit, task->done, checked.remark, *checked.remark ? ", " : "",
           qn_format_duration((check_s - start_s) / (double)(task->done - first)).text,
           qn_format_duration(qn_now_s() - check_s).text);
    return TRUE;
}

static gboolean open_and_run(Task *task, GError **error)
{
    const QnPhase *phase = task->checked.phase;
    if (!qn_grant_host_memory(&task->plan, error))
        return FALSE;
    if (task->plan.least_vram) {
        task->ctx.queue = qn_grant_queue(task->device, task->host, &task->plan, error);
        if (!task->ctx.queue)
            return FALSE;
    }
    task->state = phase->open(&task->ctx, error);
    if (!task->state || !phase->load(task->state, task->checked.state, task->done, error))
        return FALSE;
    gboolean reopen = FALSE;
    while (task->done < last_unit(task) && !reopen) {
        if (!qn_pause(task->rt, 0, error) || !run_stretch(task, &reopen, error))
            return FALSE;
    }
    return TRUE;
}

static void close_phase(Task *task, const QnPhase *phase)
{
    if (task->state)
        phase->close(g_steal_pointer(&task->state));
    if (task->ctx.queue)
        task->peak_vram = MAX(task->peak_vram, qn_queue_peak_bytes(task->ctx.queue));
    g_clear_pointer(&task->ctx.queue, qn_queue_free);
}

/* Failures */

/* Takes *failure. TRUE if the phase is to be tried again. */
static gboolean roll_back(Task *task, GError **failure, GError **error)
{
    const gboolean call_failed = qn_error_is(*failure, QN_ERROR_DEVICE);
    if ((!call_failed && !qn_error_is(*failure, QN_ERROR_CHECK)) || !task->checked.phase)
        return qn_fail_with(error, failure);
    if (call_failed)
        qn_device_reset(task->device);
    task->rollbacks++;
    /* The counts are saved at once: a result must own to its errors even if this run ends here. */
    const QnCheckpoint *checked = &task->checked;
    if (!rewind_task(task, error) ||
        !seal(task, checked->phase, checked->input, checked->state, checked->done, error))
        return FALSE;
    store_or_warn(task);
    if (++task->ctx.failures == MAX_FAILURES)
        return qn_fail(error, (QnErrorCode)(*failure)->code,
                       "%s failed %d times in a row; the last time, %s. Check its temperature, "
                       "clocks and driver",
                       task->ctx.device->name, MAX_FAILURES, (*failure)->message);
    qn_pace_failed(&task->pace);
    qn_log(task->rt, QN_LOG_WARNING, "%s: %s; going back to %s %" PRIu64, task->job->id,
           (*failure)->message, task->checked.phase->unit, task->checked.done);
    const gboolean last_try = task->ctx.failures == MAX_FAILURES - 1;
    return qn_pause(task->rt, call_failed && last_try ? RECOVERY_S : 0, error);
}

/* Saves what is checked, and adds to the message where the job stands. */
static gboolean give_up(Task *task, GError **failure, GError **error)
{
    if (!task->checked.phase)
        return qn_fail_with(error, failure);
    const gboolean stopped = qn_error_is(*failure, QN_ERROR_STOPPED);
    if (!store(task, stopped ? error : NULL) && stopped)
        return FALSE;
    if (task->checked.done == 0 || task->detached || task->unsaved)
        return qn_fail_with(error, failure);
    return qn_fail(error, (QnErrorCode)(*failure)->code,
                   "%s; the same command goes on from the checkpoint at %s %" PRIu64,
                   (*failure)->message, task->checked.phase->unit, task->checked.done);
}

/* Phases */

static gboolean plan_phase(Task *task, GError **error)
{
    task->plan = (QnPlan){0};
    return task->checked.phase->plan(&task->ctx, &task->plan, error);
}

static gboolean run_phase(Task *task, GError **error)
{
    const QnPhase *phase = task->checked.phase;
    task->pace = qn_pace_new(task->host->slice_s, task->host->checkpoint_s);
    json_object_clear(task->ctx.notes);
    for (;;) {
        if (!plan_phase(task, error))
            return FALSE;
        if (task->done > last_unit(task))
            return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lies beyond the job's end");
        if (task->done == last_unit(task))
            return TRUE;
        g_autoptr(GError) failure = NULL;
        const gboolean ok = open_and_run(task, &failure);
        close_phase(task, phase);
        if (!ok && !roll_back(task, &failure, error))
            return FALSE;
    }
}

static void fill_report(const Task *task, QnOutcome *outcome, QnReport *report)
{
    report->result = g_steal_pointer(&outcome->result);
    report->summary = g_steal_pointer(&outcome->summary);
    report->usage =
        json_pack("{ss sf sI sI}", "device", task->ctx.device->name, "seconds",
                  round(seconds_spent(task) * 1e3) / 1e3, "peak_vram_bytes",
                  (json_int_t)task->peak_vram, "rollbacks", (json_int_t)task->rollbacks);
}

static gboolean run_phases(Task *task, QnReport *report, GError **error)
{
    for (;;) {
        g_auto(QnOutcome) outcome = {0};
        if (!run_phase(task, error) || !task->checked.phase->finish(&task->ctx, task->checked.state,
                                                                    task->done, &outcome, error))
            return FALSE;
        if (!outcome.next) {
            if (task->plan.pause_at && !store(task, error))
                return FALSE;
            fill_report(task, &outcome, report);
            return TRUE;
        }
        if (!seal(task, outcome.next, outcome.output, NULL, 0, error))
            return FALSE;
        store_or_warn(task);
    }
}

static gboolean resume(Task *task, GError **error)
{
    task->sealed = qn_checkpoint_load(task->folder, task->job, error);
    if (!task->sealed || !rewind_task(task, error))
        return FALSE;
    json_object_update(task->ctx.side_files, task->checked.side_files);
    if (!plan_phase(task, error))
        return FALSE;
    const QnPhase *phase = task->checked.phase;
    if (task->plan.pause_at && task->done > task->plan.pause_at) {
        qn_log(task->rt, QN_LOG_INFO,
               "%s: the checkpoint is already at %s %" PRIu64 "; starting afresh and leaving it be",
               task->job->id, phase->unit, task->done);
        task->detached = TRUE;
        return seal(task, task->job->workload->phases[0], NULL, NULL, 0, error);
    }
    task->rollbacks = task->checked.rollbacks;
    task->ctx.failed_checks = task->checked.failed_checks;
    task->earlier_s = task->checked.seconds;
    if (task->done > 0 || phase != task->job->workload->phases[0])
        qn_log(task->rt, QN_LOG_INFO, "%s: resuming from %s %" PRIu64 " of %" PRIu64, task->job->id,
               phase->unit, task->done, task->plan.units);
    return TRUE;
}

gboolean qn_task_run(const QnFolder *folder, const QnJob *job, QnDevice *device, const QnHost *host,
                     QnReport *report, GError **error)
{
    g_auto(Task) task = {
        .folder = folder,
        .job = job,
        .host = host,
        .device = device,
        .rt = folder->rt,
        .start_s = qn_now_s(),
    };
    task.ctx = (QnPhaseContext){
        .rt = folder->rt,
        .job = job,
        .device = qn_device_info(device),
        .notes = json_object(),
        .side_prefix = qn_checkpoint_side_prefix(folder, job->id),
        .side_files = json_object(),
    };
    g_autoptr(GError) failure = NULL;
    if (resume(&task, &failure) && run_phases(&task, report, &failure))
        return TRUE;
    give_up(&task, &failure, error);
    g_prefix_error(error, "%s: ", job->id);
    return FALSE;
}

#include "task/driver.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/checkpoint.h"
#include "task/dealer.h"

enum {
    MAX_REPEATS = 2,
};

typedef struct {
    const QnFolder *folder;
    const QnJob *job;
    QnRuntime *rt;

    GBytes *sealed;       /* The last checked state. Its checksum guards it in memory too. */
    QnCheckpoint checked; /* The same, decoded. */
    gboolean unsaved;     /* It is newer than the file. */

    QnStepper stepper;
    QnDealer *dealer; /* If the host has a crew. */

    unsigned repeats; /* Of its first phase, in this run. */
    double start_s;
    double earlier_s; /* Spent in earlier runs. */
} Task;

void qn_report_clear(QnReport *report)
{
    json_decref(report->result);
    json_decref(report->usage);
    g_free(report->summary);
    g_free(report->record);
    g_clear_pointer(&report->products, g_array_unref);
    *report = (QnReport){0};
}

json_t *qn_report_object(const QnReport *report)
{
    json_t *object = json_object();
    json_object_update(object, report->result);
    json_object_update(object, report->usage);
    return object;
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
    g_free(outcome->record);
    g_clear_pointer(&outcome->products, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnOutcome, outcome_clear)

static void task_clear(Task *task)
{
    g_bytes_unref(task->sealed);
    qn_checkpoint_clear(&task->checked);
    qn_dealer_free(task->dealer);
    qn_stepper_clear(&task->stepper);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_clear)

static uint64_t last_unit(const Task *task)
{
    return task->stepper.plan.pause_at ? task->stepper.plan.pause_at : task->stepper.plan.units;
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
    task->stepper.ctx.input = NULL;
    if (!qn_checkpoint_decode(task->job, task->sealed, &task->checked, NULL))
        return qn_fail(error, QN_ERROR_CHECK,
                       "the checked state has changed in the host's memory; test that memory");
    task->stepper.ctx.input = task->checked.input;
    task->stepper.done = task->checked.done;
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
        .side_files = task->stepper.ctx.side_files,
        .rollbacks = task->stepper.rollbacks,
        .failed_checks = task->stepper.ctx.failed_checks,
        .seconds = seconds_spent(task),
    };
    GBytes *sealed = qn_checkpoint_encode(task->job, &checkpoint);
    g_bytes_unref(task->sealed);
    task->sealed = sealed;
    task->unsaved = !task->stepper.ctx.detached;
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

/* Working through a phase */

/* From one checked state to the next. */
static gboolean run_stretch(Task *task, gboolean *reopen, GError **error)
{
    QnStepper *stepper = &task->stepper;
    const QnPhase *phase = stepper->phase;
    const uint64_t first = stepper->done;
    const double start_s = qn_now_s();
    double stepping_s = 0;
    QnChecked checked = {0};
    if (!qn_stepper_stretch(stepper, last_unit(task), &checked, &stepping_s, error))
        return FALSE;
    if (checked.is_pending)
        return TRUE;
    const uint64_t stepped = stepper->done - first;
    const uint64_t reached = checked.is_enough ? last_unit(task) : stepper->done;
    g_autoptr(GBytes) saved = phase->save(stepper->state);
    if (!seal(task, phase, task->checked.input, saved, reached - checked.behind, error))
        return FALSE;
    stepper->done = reached;
    store_or_warn(task);
    if (task->job->is_discreet)
        *checked.remark = '\0';
    *reopen = checked.reopen || stepper->must_move;
    qn_log(task->rt, QN_LOG_INFO, "%s: %s %" PRIu64 " checked: %s%s%s each, %s to check and save",
           task->job->id, phase->unit, first + stepped - checked.behind, checked.remark,
           *checked.remark ? ", " : "", qn_format_duration(stepping_s / (double)stepped).text,
           qn_format_duration(qn_now_s() - start_s - stepping_s).text);
    return TRUE;
}

static gboolean adopt(Task *task, GError **error)
{
    QnStepper *stepper = &task->stepper;
    const QnPhase *phase = stepper->phase;
    g_autoptr(GBytes) saved = NULL;
    uint64_t done = stepper->done;
    if (!phase->adopt || stepper->ctx.detached)
        return TRUE;
    if (!phase->adopt(stepper->state, last_unit(task), &done, &saved, error) ||
        (saved && !seal(task, phase, task->checked.input, saved, done, error)))
        return FALSE;
    if (saved)
        store_or_warn(task);
    return TRUE;
}

static gboolean open_and_run(Task *task, GError **error)
{
    QnStepper *stepper = &task->stepper;
    if (!qn_stepper_open(stepper, error) || !adopt(task, error) ||
        !stepper->phase->load(stepper->state, task->checked.state, stepper->done, error))
        return FALSE;
    gboolean reopen = FALSE;
    while (stepper->done < last_unit(task) && !reopen) {
        if (!run_stretch(task, &reopen, error))
            return FALSE;
    }
    if (task->checked.done == stepper->done)
        return TRUE;
    g_assert(qn_stop_wanted(task->rt)); /* Nothing else keeps the last check from being awaited. */
    return qn_not_stopped(task->rt, error);
}

/* The workers check and roll back their own parts. */
static gboolean deal_out(Task *task, GError **error)
{
    QnStepper *stepper = &task->stepper;
    const QnPhase *phase = stepper->phase;
    qn_dealer_begin(task->dealer, task->checked.state, last_unit(task));
    while (stepper->done < last_unit(task)) {
        g_autoptr(GError) failure = NULL;
        const gboolean ok = qn_dealer_run(task->dealer, stepper->pace.check_after_s, &failure);
        const gboolean further = stepper->done > task->checked.done;
        if (further && !seal(task, phase, task->checked.input, qn_dealer_state(task->dealer),
                             stepper->done, error))
            return FALSE;
        if (!ok)
            return qn_fail_with(error, &failure);
        if (!further)
            continue;
        store_or_warn(task);
        qn_pace_passed(&stepper->pace);
        qn_log(task->rt, QN_LOG_INFO, "%s: %s %" PRIu64 " checked by the workers", task->job->id,
               phase->unit, stepper->done);
    }
    return TRUE;
}

/* Failures */

/* Takes *failure. TRUE if the phase is to be tried again. */
static gboolean roll_back(Task *task, GError **failure, GError **error)
{
    if (!task->checked.phase || !qn_stepper_count_failure(&task->stepper, *failure))
        return qn_fail_with(error, failure);
    /* The counts are saved at once: a result must own to its errors even if this run ends here. */
    const QnCheckpoint *checked = &task->checked;
    if (!rewind_task(task, error) ||
        !seal(task, checked->phase, checked->input, checked->state, checked->done, error))
        return FALSE;
    store_or_warn(task);
    return qn_stepper_may_retry(&task->stepper, *failure, error);
}

/* Saves what is checked, and adds to the message where the job stands. */
static gboolean give_up(Task *task, GError **failure, GError **error)
{
    if (!task->checked.phase)
        return qn_fail_with(error, failure);
    const gboolean stopped = qn_error_is(*failure, QN_ERROR_STOPPED);
    if (!store(task, stopped ? error : NULL) && stopped)
        return FALSE;
    if (task->checked.done == 0 || task->stepper.ctx.detached || task->unsaved)
        return qn_fail_with(error, failure);
    return qn_fail(error, (QnErrorCode)(*failure)->code,
                   "%s; the same command goes on from the checkpoint at %s %" PRIu64,
                   (*failure)->message, task->checked.phase->unit, task->checked.done);
}

/* Phases */

static gboolean run_phase(Task *task, GError **error)
{
    qn_stepper_begin(&task->stepper, task->checked.phase);
    for (;;) {
        if (!qn_stepper_plan(&task->stepper, error))
            return FALSE;
        if (task->stepper.done > last_unit(task))
            return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint lies beyond the job's end");
        if (task->stepper.done == last_unit(task))
            return TRUE;
        if (task->dealer)
            return deal_out(task, error);
        g_autoptr(GError) failure = NULL;
        const gboolean ok = open_and_run(task, &failure);
        qn_stepper_close(&task->stepper);
        if (!ok && !roll_back(task, &failure, error))
            return FALSE;
    }
}

static void fill_report(const Task *task, QnOutcome *outcome, QnReport *report)
{
    report->result = g_steal_pointer(&outcome->result);
    report->summary = g_steal_pointer(&outcome->summary);
    report->record = g_steal_pointer(&outcome->record);
    report->products = g_steal_pointer(&outcome->products);
    report->rejects = outcome->rejects;
    report->line_goes_on = outcome->line_goes_on;
    report->usage = qn_json_pack("{ss sf sI sI}", "device", task->stepper.ctx.device->name,
                                 "seconds", round(seconds_spent(task) * 1e3) / 1e3,
                                 "peak_vram_bytes", (json_int_t)task->stepper.peak_vram,
                                 "rollbacks", (json_int_t)task->stepper.rollbacks);
    if (task->dealer)
        json_object_set_new(report->usage, "workers", qn_dealer_usage(task->dealer));
}

static gboolean run_phases(Task *task, QnReport *report, GError **error)
{
    for (;;) {
        g_auto(QnOutcome) outcome = {0};
        if (!run_phase(task, error))
            return FALSE;
        task->stepper.ctx.seconds = seconds_spent(task);
        if (!task->checked.phase->finish(&task->stepper.ctx, task->checked.state,
                                         task->stepper.done, &outcome, error))
            return FALSE;
        if (!outcome.next) {
            if (task->stepper.plan.pause_at && !store(task, error))
                return FALSE;
            fill_report(task, &outcome, report);
            return TRUE;
        }
        task->stepper.rollbacks += outcome.goes_back;
        if (!seal(task, outcome.next, outcome.output, NULL, 0, error))
            return FALSE;
        store_or_warn(task);
        task->repeats += outcome.goes_back && outcome.next == task->job->workload->phases[0];
        if (task->repeats > MAX_REPEATS)
            return qn_fail(
                error, QN_ERROR_CHECK,
                "its work has been redone %d times, and still does not hold up. Test the "
                "device with `quern stress`, and check the disk",
                MAX_REPEATS);
    }
}

/* Leaves the job's files as they are. */
static gboolean start_detached(Task *task, GError **error)
{
    task->stepper.ctx.detached = TRUE;
    return seal(task, task->job->workload->phases[0], NULL, NULL, 0, error);
}

static gboolean resume(Task *task, GError **error)
{
    if (task->job->has_no_folder)
        return start_detached(task, error);
    task->sealed = qn_checkpoint_load(task->folder, task->job, error);
    if (!task->sealed || !rewind_task(task, error))
        return FALSE;
    json_object_update(task->stepper.ctx.side_files, task->checked.side_files);
    const QnPhase *phase = task->checked.phase;
    qn_stepper_begin(&task->stepper, phase);
    if (!qn_stepper_plan(&task->stepper, error))
        return FALSE;
    const QnPlan *plan = &task->stepper.plan;
    if (task->job->pauses && (plan->first_unit > 0 || task->stepper.done > plan->pause_at)) {
        qn_log(task->rt, QN_LOG_INFO,
               "%s: the checkpoint is already at %s %" PRIu64 "; starting afresh and leaving it be",
               task->job->id, phase->unit, task->stepper.done);
        return start_detached(task, error);
    }
    task->stepper.rollbacks = task->checked.rollbacks;
    task->stepper.ctx.failed_checks = task->checked.failed_checks;
    task->earlier_s = task->checked.seconds;
    if (task->stepper.done > 0 || phase != task->job->workload->phases[0])
        qn_log(task->rt, QN_LOG_INFO, "%s: resuming from %s %" PRIu64 " of %" PRIu64, task->job->id,
               phase->unit, task->stepper.done, task->stepper.plan.units);
    return TRUE;
}

gboolean qn_task_run(const QnFolder *folder, const QnJob *job, QnDevice *device, const QnHost *host,
                     QnReport *report, GError **error)
{
    g_auto(Task) task = {
        .folder = folder,
        .job = job,
        .rt = folder->rt,
        .stepper = qn_stepper_new(job, device, host, qn_checkpoint_side_prefix(folder, job->id)),
        .start_s = qn_now_s(),
    };
    task.stepper.ctx.folder = folder;
    g_assert(!host->crew || qn_workload_divides(job->workload));
    task.dealer = host->crew ? qn_dealer_new(&task.stepper) : NULL;
    g_autoptr(GError) failure = NULL;
    if (resume(&task, &failure) && run_phases(&task, report, &failure))
        return TRUE;
    give_up(&task, &failure, error);
    g_prefix_error(error, "%s: ", job->id);
    return FALSE;
}

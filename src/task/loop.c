#include "task/loop.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "task/checkpoint.h"
#include "task/distributor.h"

enum {
    /* How often one task may: */
    MAX_REPEATS = 2,  /* Go back to the job's first phase. */
    MAX_RETURNS = 8,  /* Go back to any phase. */
    MAX_DISCARDS = 4, /* Discard a checked state. */
};

typedef struct {
    const QnFolder *folder;
    const QnJob *job;
    QnRuntime *rt;

    GBytes *sealed;       /* The last checked state. Its checksum guards it in memory too. */
    QnCheckpoint checked; /* `sealed`, decoded. */
    char *path;           /* The file that has this state; NULL while no file has it. */
    gboolean unsaved;     /* The state or its counts are newer than the file. */
    gboolean is_proven;   /* The witness has confirmed the state since it was sealed or read. */

    QnStepper stepper;
    QnDistributor *distributor; /* NULL unless the job has part workers. */
    gboolean is_distributing;

    unsigned repeats, returns;
    double start_s;
    double earlier_s; /* The time spent in earlier runs. */
} Task;

void qn_report_clear(QnReport *report)
{
    json_decref(report->result);
    json_decref(report->usage);
    g_free(report->summary);
    g_free(report->record);
    g_clear_pointer(&report->products, g_array_unref);
    g_clear_pointer(&report->arrays, g_array_unref);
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
    g_bytes_unref(outcome->state);
    json_decref(outcome->result);
    g_free(outcome->summary);
    g_free(outcome->record);
    g_clear_pointer(&outcome->products, g_array_unref);
    g_clear_pointer(&outcome->arrays, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnOutcome, outcome_clear)

static void task_clear(Task *task)
{
    g_bytes_unref(task->sealed);
    qn_checkpoint_clear(&task->checked);
    g_free(task->path);
    qn_distributor_free(task->distributor);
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

static gboolean has_begun(const Task *task)
{
    return task->checked.done > 0 || task->checked.phase != task->job->first_phase;
}

/* Checked state */

/* Goes back to the sealed state. */
static gboolean rewind_task(Task *task, GError **error)
{
    qn_checkpoint_clear(&task->checked);
    task->stepper.ctx.input = NULL;
    task->is_proven = FALSE;
    if (!qn_checkpoint_decode(task->job, task->sealed, &task->checked, NULL))
        return qn_fail(error, QN_ERROR_CHECK,
                       "the checked state has changed in the host's memory; test that memory");
    task->stepper.ctx.input = task->checked.input;
    task->stepper.done = task->checked.done;
    return TRUE;
}

/* Seals the phase, units and bytes of `checkpoint` with the job's present counts. It checks the
 * input files last, so that it never seals a state or a checksum from a file that has changed. */
static gboolean seal_counts(Task *task, QnCheckpoint checkpoint, GError **error)
{
    g_autoptr(json_t) sources = qn_sources_record(task->job->sources);
    if (!qn_sources_are_unchanged(task->job->sources, error))
        return FALSE;
    checkpoint.sources = sources;
    checkpoint.side_files = task->stepper.ctx.side_files;
    checkpoint.rollbacks = task->stepper.rollbacks;
    checkpoint.failed_checks = task->stepper.ctx.failed_checks;
    checkpoint.seconds = seconds_spent(task);
    GBytes *sealed = qn_checkpoint_encode(task->job, &checkpoint);
    g_bytes_unref(task->sealed);
    task->sealed = sealed;
    task->unsaved = !task->stepper.ctx.detached;
    return rewind_task(task, error);
}

/* Makes `checkpoint` the state to go back to. */
static gboolean seal(Task *task, QnCheckpoint checkpoint, GError **error)
{
    g_clear_pointer(&task->path, g_free);
    return seal_counts(task, checkpoint, error);
}

/* Seals a later state of the open phase. */
static gboolean seal_state(Task *task, GBytes *state, GBytes *witness, uint64_t done,
                           GError **error)
{
    if (done < last_unit(task) && !task->stepper.ctx.detached)
        qn_sources_start_summing(task->job->sources, seconds_spent(task));
    return seal(task,
                (QnCheckpoint){.phase = task->stepper.phase,
                               .done = done,
                               .input = task->checked.input,
                               .state = state,
                               .witness = witness},
                error);
}

/* A state never takes the place of both checkpoints, or one flaw in it would cost all the work. */
static gboolean store(Task *task, GError **error)
{
    if (!task->unsaved)
        return TRUE;
    char *path =
        qn_checkpoint_store(task->folder, task->job, task->sealed, task->path != NULL, error);
    if (!path)
        return FALSE;
    g_free(task->path);
    task->path = path;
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

/* Works from one checked state to the next. */
static gboolean run_to_check(Task *task, gboolean *reopen, GError **error)
{
    QnStepper *stepper = &task->stepper;
    const QnPhase *phase = stepper->phase;
    const uint64_t first = stepper->done;
    const double start_s = qn_now_s();
    double stepping_s = 0;
    QnChecked checked = {0};
    if (!qn_stepper_advance(stepper, last_unit(task), &checked, &stepping_s, error))
        return FALSE;
    if (checked.is_pending)
        return TRUE;
    const uint64_t stepped = stepper->done - first;
    const uint64_t reached = checked.is_enough ? last_unit(task) : stepper->done;
    g_autoptr(GBytes) saved = phase->save(stepper->state);
    g_autoptr(GBytes) witness =
        phase->witness ? phase->witness(stepper->state, reached - checked.behind) : NULL;
    if (!seal_state(task, saved, witness, reached - checked.behind, error))
        return FALSE;
    stepper->done = reached;
    store_or_warn(task);
    if (task->job->is_discreet)
        *checked.remark = '\0';
    *reopen = checked.reopen || stepper->must_move;
    qn_log(task->rt, QN_LOG_INFO, "%s: %s %" PRIu64 " checked: %s%s%s each, %s to check and save",
           task->job->id, phase->unit, first + stepped - checked.behind, checked.remark,
           *checked.remark ? ", " : "",
           qn_format_duration(stepping_s / (double)MAX(stepped, 1)).text,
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
        (saved && !seal_state(task, saved, NULL, done, error)))
        return FALSE;
    stepper->done = done;
    if (saved)
        store_or_warn(task);
    return TRUE;
}

static gboolean needs_proving(const Task *task)
{
    return task->checked.witness && task->checked.phase->prove && !task->is_proven;
}

static gboolean prove(Task *task, GError **error)
{
    const QnCheckpoint *checked = &task->checked;
    if (!needs_proving(task))
        return TRUE;
    task->is_proven = checked->phase->prove(task->stepper.state, checked->state, checked->witness,
                                            checked->done, error);
    return task->is_proven;
}

/* A state is proven before any work starts from it, and before a result does. The states in between
 * need no proof: the device goes on from its own copy, which the next check covers. */
static gboolean open_and_run(Task *task, GError **error)
{
    QnStepper *stepper = &task->stepper;
    if (!qn_stepper_open(stepper, error) || !adopt(task, error) ||
        !stepper->phase->load(stepper->state, task->checked.state, stepper->done, error) ||
        !prove(task, error))
        return FALSE;
    gboolean reopen = FALSE;
    while (task->checked.done < last_unit(task) && !reopen) {
        if (!run_to_check(task, &reopen, error))
            return FALSE;
    }
    g_assert(task->checked.done == stepper->done); /* The last check is always awaited. */
    return task->checked.done < last_unit(task) || prove(task, error);
}

/* The workers check and roll back their own parts. */
static gboolean distribute(Task *task, GError **error)
{
    QnStepper *stepper = &task->stepper;
    const QnPhase *phase = stepper->phase;
    task->is_distributing = TRUE;
    qn_distributor_begin(task->distributor, task->checked.state, last_unit(task));
    while (stepper->done < last_unit(task)) {
        g_autoptr(GError) failure = NULL;
        const gboolean ok =
            qn_distributor_run(task->distributor, stepper->pace.check_after_s, &failure);
        const gboolean further = stepper->done > task->checked.done;
        if (further &&
            !seal_state(task, qn_distributor_state(task->distributor), NULL, stepper->done, error))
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
    task->is_distributing = FALSE;
    return TRUE;
}

/* Failures */

/* Takes *failure. TRUE if the phase is to be tried again. */
static gboolean roll_back(Task *task, GError **failure, GError **error)
{
    qn_sources_blame(task->job->sources, failure);
    if (!task->checked.phase || !qn_stepper_count_failure(&task->stepper, *failure))
        return qn_fail_with(error, failure);
    /* The counts are saved at once: a result must report its errors even if this run ends here. */
    if (!rewind_task(task, error) || !seal_counts(task, task->checked, error))
        return FALSE;
    store_or_warn(task);
    return qn_stepper_may_retry(&task->stepper, *failure, error);
}

/* Saves what is checked, and adds to the message where the job stands. */
static gboolean give_up(Task *task, GError **failure, GError **error)
{
    qn_sources_blame(task->job->sources, failure);
    if (!task->checked.phase || qn_error_is(*failure, QN_ERROR_CHANGED))
        return qn_fail_with(error, failure);
    const gboolean stopped = qn_error_is(*failure, QN_ERROR_STOPPED);
    if (!store(task, stopped ? error : NULL) && stopped)
        return FALSE;
    if (!has_begun(task) || task->stepper.ctx.detached || task->unsaved)
        return qn_fail_with(error, failure);
    return qn_fail(error, (QnErrorCode)(*failure)->code, "%s" QN_RESUME_ADVICE " at %s %" PRIu64,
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
        if (task->stepper.done == last_unit(task) && !needs_proving(task))
            return TRUE;
        if (task->distributor)
            return distribute(task, error);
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
    report->arrays = g_steal_pointer(&outcome->arrays);
    report->is_saved = task->path && has_begun(task);
    report->rejects = outcome->rejects;
    report->line_goes_on = outcome->line_goes_on;
    report->usage = qn_json_pack("{ss sf sI sI}", "device", task->stepper.ctx.device->name,
                                 "seconds", round(seconds_spent(task) * 1e3) / 1e3,
                                 "peak_vram_bytes", (json_int_t)task->stepper.peak_vram,
                                 "rollbacks", (json_int_t)task->stepper.rollbacks);
    if (task->distributor)
        json_object_set_new(report->usage, "workers", qn_distributor_usage(task->distributor));
}

/* Hands over to the phase that the outcome names. */
static gboolean go_on(Task *task, const QnOutcome *outcome, GError **error)
{
    task->stepper.rollbacks += outcome->goes_back ? 1 : 0;
    if (!seal(task,
              (QnCheckpoint){.phase = outcome->next,
                             .input = outcome->output,
                             .state = outcome->state,
                             .done = outcome->done},
              error))
        return FALSE;
    store_or_warn(task);
    if (!outcome->goes_back)
        return TRUE;
    const gboolean repeats = outcome->next == task->job->first_phase;
    if (++task->returns > MAX_RETURNS || (repeats && ++task->repeats > MAX_REPEATS))
        return qn_fail(error, QN_ERROR_CHECK,
                       "its work has been redone %u times, and still does not hold up. Test the "
                       "device with `quern stress`, and check the host's memory and the disk",
                       task->returns - 1);
    return TRUE;
}

static gboolean run_phases(Task *task, QnReport *report, GError **error)
{
    for (;;) {
        g_auto(QnOutcome) outcome = {0};
        if (!run_phase(task, error))
            return FALSE;
        task->stepper.ctx.seconds = seconds_spent(task);
        if (!task->checked.phase->finish(&task->stepper.ctx, task->checked.state,
                                         task->stepper.done, &outcome, error) ||
            !qn_sources_are_unchanged(task->job->sources, error) ||
            !rewind_task(task, error)) /* Notices a state that changed during `finish`. */
            return FALSE;
        if (!outcome.next) {
            if (task->stepper.plan.pause_at && !store(task, error))
                return FALSE;
            fill_report(task, &outcome, report);
            return TRUE;
        }
        if (!go_on(task, &outcome, error))
            return FALSE;
    }
}

/* Leaves the job's files as they are. */
static gboolean start_detached(Task *task, GError **error)
{
    task->stepper.ctx.detached = TRUE;
    return seal(task, (QnCheckpoint){.phase = task->job->first_phase}, error);
}

static gboolean resume(Task *task, GError **error)
{
    if (!task->folder || task->job->reads_a_pipe)
        return start_detached(task, error);
    task->sealed = qn_checkpoint_load(task->folder, task->job, &task->path, error);
    if (!task->sealed || !rewind_task(task, error) ||
        (task->checked.sources &&
         !qn_sources_match(task->job->sources, task->rt, task->checked.sources, error)))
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
    task->stepper.rollbacks = MAX(task->stepper.rollbacks, task->checked.rollbacks);
    task->stepper.ctx.failed_checks =
        MAX(task->stepper.ctx.failed_checks, task->checked.failed_checks);
    task->earlier_s = task->checked.seconds;
    task->start_s = qn_now_s();
    if (has_begun(task))
        qn_log(task->rt, QN_LOG_INFO, "%s: resuming from %s %" PRIu64 " of %" PRIu64, task->job->id,
               phase->unit, task->stepper.done, task->stepper.plan.units);
    return TRUE;
}

/* The checked state has proved unsound. The next `resume` then finds the previous checkpoint. */
static gboolean discard(Task *task, const GError *flaw, GError **error)
{
    g_autofree char *path = g_steal_pointer(&task->path);
    g_clear_pointer(&task->sealed, g_bytes_unref);
    qn_checkpoint_clear(&task->checked);
    task->stepper.ctx.input = NULL;
    task->unsaved = FALSE;
    if (path)
        return qn_set_aside(task->folder, path, flaw->message, error);
    qn_log(task->rt, QN_LOG_WARNING, "%s: not using its last checked state: %s", task->job->id,
           flaw->message);
    return TRUE;
}

/* With part workers, QN_ERROR_DAMAGED is about a message, and not about the checkpoint. */
static gboolean run_from_a_sound_state(Task *task, QnReport *report, GError **error)
{
    for (unsigned discards = 0;; discards++) {
        g_autoptr(GError) failure = NULL;
        if (resume(task, &failure) && run_phases(task, report, &failure))
            return TRUE;
        if (!qn_error_is(failure, QN_ERROR_DAMAGED) || task->is_distributing)
            return qn_fail_with(error, &failure);
        if (!discard(task, failure, error))
            return FALSE;
        if (discards == MAX_DISCARDS)
            return qn_fail(error, QN_ERROR_CHECK,
                           "%d checked states in a row have proved unsound; test the host's memory",
                           MAX_DISCARDS + 1);
    }
}

gboolean qn_task_run(const QnFolder *folder, const QnJob *job, QnDevice *device,
                     const QnRunOptions *run_options, QnReport *report, GError **error)
{
    g_auto(Task) task = {
        .folder = folder,
        .job = job,
        .rt = qn_device_runtime(device),
        .stepper = qn_stepper_new(job, device, run_options,
                                  folder ? qn_checkpoint_side_prefix(folder, job->id) : NULL),
        .start_s = qn_now_s(),
    };
    task.stepper.ctx.folder = folder;
    g_assert(!run_options->part_workers || qn_workload_divides(job->workload));
    task.distributor = run_options->part_workers ? qn_distributor_new(&task.stepper) : NULL;
    g_autoptr(GError) failure = NULL;
    if (run_from_a_sound_state(&task, report, &failure))
        return TRUE;
    give_up(&task, &failure, error);
    g_prefix_error(error, "%s: ", job->id);
    return FALSE;
}

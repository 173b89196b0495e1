#include "task/run_options.h"

const QnOption qn_task_options[] = {
    {"checkpoint-every", "S", "check and save the work every S seconds", QN_REAL(0.01, 600),
     .preset = "300"},
    {"stall-timeout", "S", "a job that gets nowhere for S seconds has stalled", QN_STALL_SECONDS,
     .preset = QN_USUAL_STALL_S},
    {0},
};

const QnOption qn_slice_options[] = {
    {"gentle", NULL, "queue less work at a time, to keep a desktop smooth", QN_FLAG},
    {"slice", "S", "queue S seconds of work at a time (default: 0.05, or 0.015 if gentle)",
     QN_REAL(0.0001, 2)},
    {0},
};

/* Commands without these options also run tasks and watch the driver, with the defaults. */
static double task_option(const QnArgs *args, const char *name)
{
    return qn_args_or(args, name, qn_option_default(qn_task_options, name));
}

void qn_run_options_read(QnRunOptions *options, const QnArgs *args)
{
    options->checkpoint_s = task_option(args, "checkpoint-every");
    options->stall_timeout_s = task_option(args, "stall-timeout");
    options->slice_s = qn_args_or(args, "slice", qn_args_has(args, "gentle") ? 0.015 : 0.05);
    if (qn_args_has(args, "vram"))
        options->max_vram = qn_args_size(args, "vram");
}

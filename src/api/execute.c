/* execute.c: takes a request along the path of run/job.h. */
#include "api/private.h"
#include "base/error.h"
#include "base/files.h"
#include "run/environment.h"
#include "run/line_index.h"
#include "run/workfile.h"

typedef struct {
    QuernContext *context;
    QnLineIndex *lines;
    QnFolder *folder;
    char *scratch; /* The path of a temporary work folder, or NULL. */
    GPtrArray *devices;
    GBytes *text;
} Execution;

/* A workload that cannot do without a folder gets a temporary one. */
static gboolean choose_folder(QnRun *run, const QnJob *job, GError **error)
{
    Execution *execution = run->user;
    const char *dir = qn_args_get(run->args, "dir");
    if (run->folder || (!dir && (!job->workload->needs_folder || job->only_judges)))
        return TRUE;
    g_autoptr(GError) failure = NULL;
    if (!dir && !(execution->scratch = g_dir_make_tmp("quern-XXXXXX", &failure)))
        return qn_fail(error, QN_ERROR_WRITE, "%s; give --dir, or set TMPDIR", failure->message);
    execution->lines = qn_line_index_new();
    run->folder = execution->folder =
        qn_folder_new(run->rt, dir ? dir : execution->scratch, execution->lines, error);
    if (run->folder)
        qn_workfile_shield_all(run->folder);
    return run->folder != NULL;
}

static gboolean open_devices(QnRun *run, GError **error)
{
    Execution *execution = run->user;
    if (!execution->devices)
        execution->devices =
            qn_context_open_devices(execution->context, run->rt, qn_args_get(run->args, "device"),
                                    qn_workload_divides(run->workload), error);
    if (!execution->devices)
        return FALSE;
    run->devices = (QnDevice *const *)execution->devices->pdata;
    run->n_devices = execution->devices->len;
    return TRUE;
}

static gboolean keep_text(QnRun *run, GBytes *content, GError **error)
{
    (void)error;
    Execution *execution = run->user;
    g_bytes_unref(execution->text);
    execution->text = g_bytes_ref(content);
    return TRUE;
}

static void execution_clear(Execution *execution)
{
    if (execution->devices)
        qn_context_close_devices(execution->context, execution->devices);
    qn_folder_free(execution->folder);
    g_clear_pointer(&execution->lines, qn_line_index_free);
    if (execution->scratch)
        qn_folder_remove_tree(execution->scratch);
    g_free(execution->scratch);
    g_bytes_unref(execution->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Execution, execution_clear)

/* A temporary folder's checkpoint is gone, so the advice to resume from it is cut off. */
static gboolean fail(const Execution *execution, GError **error)
{
    char *advice = execution->scratch ? strstr((*error)->message, QN_RESUME_ADVICE) : NULL;
    if (advice)
        *advice = '\0';
    return FALSE;
}

gboolean qn_request_run(const QnRequest *request, QuernContext *context, QnRuntime *rt,
                        QnRunOptions options, QnReport *report, GError **error)
{
    rt->inputs = request->args.inputs;
    rt->cache_dir = qn_context_cache_dir(context);
    rt->has_many_jobs = TRUE;
    qn_run_options_read(&options, &request->args);
    if (!qn_environment_read(rt, &options, error))
        return FALSE;
    g_auto(Execution) execution = {.context = context};
    QnRun run = {
        .rt = rt,
        .workload = request->workload,
        .args = &request->args,
        .options = options,
        .wants_arrays = TRUE,
        .has_started_driver = qn_context_has_devices(context),
        .hooks = {.choose_folder = choose_folder, .open_devices = open_devices, .print = keep_text},
        .user = &execution,
    };
    if (!qn_run(&run, report, error))
        return fail(&execution, error);
    if (execution.text)
        qn_arrays_add_bytes(&report->arrays, "text", g_steal_pointer(&execution.text));
    return TRUE;
}

/* bench.c: `quern bench` checks every kernel variant of a job against plain C, and times it. */
#include "cli/session.h"
#include "task/grant.h"
#include "workloads/workloads.h"

static const QnOption OPTIONS[] = {
    {"seconds", "S", "time each variant for about S seconds", QN_REAL(0, 3600), .preset = "1"},
    {"profile", NULL, "also time each kernel on its own", QN_FLAG},
    {0},
};

typedef struct {
    Session *session;
    double seconds;
    json_t *rows;
    unsigned failed;
    QnPlan plan; /* The present job's plan. */
} Bench;

/* Adds the microseconds of each kernel to `kernels`, unless `kernels` is NULL. */
static gboolean trial(const Bench *bench, const QnVariants *variants, const char *name,
                      double *unit_s, json_t *kernels, GError **error)
{
    if (!qn_not_stopped(&bench->session->rt, error))
        return FALSE;
    g_autoptr(QnGrant) grant =
        qn_grant_new(bench->session->device, &bench->session->run_options, "bench");
    g_autoptr(QnStream) stream = qn_grant_stream(grant, &bench->plan, kernels != NULL, error);
    if (!stream ||
        !qn_variant_trial(stream, variants, name, !kernels, bench->seconds, unit_s, error))
        return FALSE;
    g_autoptr(GArray) profile = qn_stream_take_profile(stream);
    for (guint i = 0; i < profile->len; i++) {
        const QnKernelTime *time = &g_array_index(profile, QnKernelTime, i);
        if (time->launches > 1) /* A kernel with one launch only sets the trial up. */
            json_object_set_new(kernels, time->kernel,
                                json_real(1e6 * time->seconds / (double)time->launches));
    }
    return TRUE;
}

static void print_row(Console *console, json_t *row, const char *unit)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%-14s %-34s", qn_json_get_text(row, "job"),
                    qn_json_get_text(row, "variant"));
    if (qn_json_get_text(row, "error"))
        g_string_append_printf(line, " FAILED: %s", qn_json_get_text(row, "error"));
    else
        g_string_append_printf(line, " correct %9.1f us/%s",
                               json_real_value(json_object_get(row, "microseconds")), unit);
    const char *kernel = NULL;
    json_t *microseconds = NULL;
    json_object_foreach(json_object_get(row, "kernels"), kernel, microseconds)
        g_string_append_printf(line, "\n%15s%-42s %9.1f us", "", kernel,
                               json_real_value(microseconds));
    console_print_text(console, line->str);
}

static gboolean bench_variant(Bench *bench, const QnJob *job, const QnVariants *variants,
                              const char *name, GError **error)
{
    Session *session = bench->session;
    g_autoptr(json_t) kernels = qn_args_get(session->args, "profile") ? json_object() : NULL;
    g_autoptr(GError) failure = NULL;
    double unit_s = 0;
    double profiled_s = 0;
    const gboolean ok = trial(bench, variants, name, &unit_s, NULL, &failure) &&
                        (!kernels || trial(bench, variants, name, &profiled_s, kernels, &failure));
    if (qn_error_is(failure, QN_ERROR_NO_DEVICE) && variants->names->len > 1)
        return TRUE;
    if (!ok && !qn_error_is(failure, QN_ERROR_CHECK) && !qn_error_is(failure, QN_ERROR_DEVICE))
        return qn_fail_with(error, &failure);
    json_t *row = qn_json_pack("{ss ss sb}", "job", job->id, "variant", name, "ok", ok);
    if (ok)
        json_object_update_new(
            row, qn_json_pack("{sf sO*}", "microseconds", 1e6 * unit_s, "kernels", kernels));
    else
        json_object_set_new(row, "error", qn_json_text(failure->message));
    if (!ok)
        bench->failed++;
    json_array_append_new(bench->rows, row);
    if (!session->json)
        print_row(&session->console, row,
                  job->workload->bench.unit ? job->workload->bench.unit
                                            : job->workload->phases[0]->unit);
    return TRUE;
}

static gboolean bench_job(Bench *bench, const QnWorkload *workload, const char *const *operands,
                          GError **error)
{
    g_autoptr(QnJob) job = qn_workload_bench_job(workload, operands, bench->session->args, error);
    const QnDevice *device = job ? session_device(bench->session, error) : NULL;
    g_auto(QnVariants) variants = {0};
    if (!device || !workload->bench.variants(job, qn_device_info(device), &variants, error))
        return FALSE;
    /* A trial cannot give back a loan, so its least is all the memory that it may have. */
    g_autoptr(json_t) notes = json_object();
    QnPhaseContext ctx = {
        .rt = &bench->session->rt, .job = job, .device = qn_device_info(device), .notes = notes};
    bench->plan = (QnPlan){0};
    if (!workload->phases[0]->plan(&ctx, &bench->plan, error))
        return FALSE;
    const uint64_t limit = bench->session->run_options.max_vram;
    bench->plan.least_vram =
        CLAMP(limit ? limit : UINT64_MAX, bench->plan.least_vram, bench->plan.useful_vram);
    bench->plan.useful_vram = bench->plan.least_vram;
    json_object_set_new(bench->session->output, "device",
                        qn_json_text(qn_device_info(device)->name));
    for (guint i = 0; i < variants.names->len; i++) {
        if (!bench_variant(bench, job, &variants, variants.names->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean bench_defaults(Bench *bench, const QnWorkload *workload, GError **error)
{
    const QnDevice *device = session_device(bench->session, error);
    if (!device)
        return FALSE;
    const gboolean gpu = qn_device_info(device)->type == QN_DEVICE_GPU;
    for (const char *const *operand = gpu ? workload->bench.on_gpu : workload->bench.on_cpu;
         *operand; operand++) {
        if (!bench_job(bench, workload, (const char *const[]){*operand, NULL}, error))
            return FALSE;
    }
    return TRUE;
}

static const QnWorkload *workload_named(const char *name, GError **error)
{
    const QnWorkload *workload = qn_workload_named(name);
    if (workload && workload->bench.variants)
        return workload;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const QnWorkload *const *each = qn_workloads; *each; each++) {
        if ((*each)->bench.variants)
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*each)->name);
    }
    qn_error_set(error, QN_ERROR_INPUT,
                 "'%s' is not a workload with kernels of its own; name one of %s first, as in: %s",
                 name, known->str, bench_command.example);
    return NULL;
}

static gboolean check(const QnArgs *args, GError **error)
{
    const char *const *operands = args->operands;
    const QnWorkload *workload = operands[0] ? workload_named(operands[0], error) : NULL;
    if (workload && operands[1])
        qn_job_free(qn_workload_bench_job(workload, operands + 1, args, error));
    return !*error;
}

static gboolean run_bench(Session *session, GError **error)
{
    Bench bench = {.session = session, .seconds = qn_args_number(session->args, "seconds")};
    bench.rows = json_array();
    json_object_set_new(session->output, "variants", bench.rows);
    const char *const *operands = session->args->operands;
    const QnWorkload *named = operands[0] ? workload_named(operands[0], error) : NULL;
    if (operands[0] && !named)
        return FALSE;
    for (const QnWorkload *const *each = qn_workloads; *each; each++) {
        if (!(*each)->bench.variants || (named && named != *each))
            continue;
        if (!(named && operands[1] ? bench_job(&bench, named, operands + 1, error)
                                   : bench_defaults(&bench, *each, error)))
            return FALSE;
    }
    if (bench.failed == 0)
        return TRUE;
    session->status = QN_STATUS_FAILED;
    return qn_fail(error, QN_ERROR_CHECK, "%u of %zu variants failed", bench.failed,
                   json_array_size(bench.rows));
}

const Command bench_command = {
    .name = "bench",
    .operands = "[WORKLOAD [JOB]]",
    .summary = "Check every kernel variant against the host's arithmetic, and time it",
    .example = "quern bench prp 136279841",
    .queued = QUEUED_ON_DEVICE,
    .check = check,
    .options = OPTIONS,
    .shares = SHARES_KERNEL_OPTIONS,
    .run = run_bench,
};

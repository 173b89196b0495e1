#include "task/workload.h"

QnJob *qn_job_new(const QnWorkload *workload, const char *id, json_t *inputs, void *params)
{
    QnJob *job = g_new(QnJob, 1);
    *job = (QnJob){.workload = workload,
                   .id = g_strdup(id),
                   .inputs = inputs,
                   .labels = json_object(),
                   .params = params};
    return job;
}

void qn_job_free(QnJob *job)
{
    if (!job)
        return;
    job->workload->free_params(job->params);
    json_decref(job->inputs);
    json_decref(job->labels);
    g_free(job->id);
    g_free(job);
}

char *qn_side_file(QnPhaseContext *ctx, const char *name)
{
    json_object_set_new(ctx->side_files, name, json_true());
    return g_strconcat(ctx->side_prefix, name, NULL);
}

const char *qn_args_get(const QnArgs *args, const char *name)
{
    return args->options ? g_hash_table_lookup(args->options, name) : NULL;
}

GPtrArray *qn_args_get_all(const QnArgs *args, const char *name)
{
    GPtrArray *values = g_ptr_array_new();
    for (guint i = 0; args->history && i < args->history->len; i += 2) {
        if (g_str_equal(args->history->pdata[i], name))
            g_ptr_array_add(values, args->history->pdata[i + 1]);
    }
    return values;
}

const QnPhase *qn_phase_named(const QnWorkload *workload, const char *name)
{
    const QnPhase *const *phase = workload->phases;
    while (*phase && !g_str_equal((*phase)->name, name))
        phase++;
    return *phase;
}

gboolean qn_workload_divides(const QnWorkload *workload)
{
    const QnPhase *const *phase = workload->phases;
    while (phase && *phase && (*phase)->split)
        phase++;
    return phase && *phase == NULL;
}

static void product_clear(void *data)
{
    QnProduct *product = data;
    g_free(product->path);
    g_bytes_unref(product->content);
}

void qn_outcome_leave_no_record(QnOutcome *outcome)
{
    outcome->products = g_array_new(FALSE, FALSE, sizeof(QnProduct));
    g_array_set_clear_func(outcome->products, product_clear);
}

void qn_outcome_add(QnOutcome *outcome, const char *path, GBytes *content)
{
    if (!outcome->products)
        qn_outcome_leave_no_record(outcome);
    g_array_append_vals(outcome->products, &(QnProduct){g_strdup(path), content}, 1);
}

QnJob *qn_workload_bench_job(const QnWorkload *workload, const char *const *operands,
                             const QnArgs *given, GError **error)
{
    const QnArgs args = {.operands = operands, .options = given->options};
    return (workload->parse_bench ? workload->parse_bench : workload->parse)(&args, error);
}

#include "task/workload.h"

#include "base/number.h"
#include "base/output.h"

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

void qn_job_name_by_hash(QnJob *job, int version, GChecksum *hash)
{
    const char *digits = g_checksum_get_string(hash);
    json_object_update_new(job->inputs, json_pack("{si ss}", "version", version, "hash", digits));
    g_free(job->id);
    job->id = g_strdup_printf("%s-%.12s", job->workload->name, digits);
}

gboolean qn_job_check_outputs(const QnJob *job, char *const *paths, size_t count, GError **error)
{
    for (size_t i = 0; i < count && !job->is_copy; i++) {
        if (paths[i] && !qn_output_check(paths[i], error))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_args_number(const QnArgs *args, const char *option, double min, double max,
                        double *value, GError **error)
{
    const char *text = qn_args_get(args, option + 2);
    return !text || qn_parse_number(option, text, min, max, value, error);
}

gboolean qn_args_count(const QnArgs *args, const char *option, uint32_t min, uint32_t max,
                       uint32_t *count, GError **error)
{
    const char *text = qn_args_get(args, option + 2);
    uint64_t value = *count;
    const gboolean ok = !text || qn_parse_uint(option, text, min, max, &value, error);
    *count = (uint32_t)value;
    return ok;
}

gboolean qn_args_output(const QnArgs *args, const char *name, GPtrArray *taken, char **path,
                        GError **error)
{
    const char *given = qn_args_get(args, name);
    if (!given || (g_str_has_suffix(name, "output") && qn_output_is_stdout(given)))
        return TRUE;
    *path = g_strdup(given);
    return qn_output_claim(name, given, taken, error);
}

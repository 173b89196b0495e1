#include "task/workload.h"

QnJob *qn_job_new(const QnWorkload *workload, const char *id, json_t *inputs, void *params)
{
    QnJob *job = g_new(QnJob, 1);
    *job = (QnJob){workload, g_strdup(id), inputs, json_object(), params, FALSE};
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

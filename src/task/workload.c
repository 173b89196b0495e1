#include "task/workload.h"

QnJob *qn_job_new(const QnWorkload *workload, const char *id, json_t *inputs, void *params)
{
    QnJob *job = g_new(QnJob, 1);
    *job = (QnJob){.workload = workload,
                   .first_phase = workload->phases[0],
                   .id = g_strdup(id),
                   .inputs = inputs,
                   .labels = json_object(),
                   .sources = qn_sources_new(),
                   .outputs = g_ptr_array_new_with_free_func(g_free),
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
    qn_sources_free(job->sources);
    g_ptr_array_unref(job->outputs);
    g_free(job->id);
    g_free(job);
}

gboolean qn_job_prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    const gboolean ok = !job->workload->prepare || job->workload->prepare(job, rt, error);
    qn_sources_blame(job->sources, error);
    qn_sources_keep_streamed(job->sources);
    return ok && !*error;
}

char *qn_side_path(const QnPhaseContext *ctx, const char *name)
{
    return g_strconcat(ctx->side_prefix, name, NULL);
}

char *qn_side_file(QnPhaseContext *ctx, const char *name)
{
    json_object_set_new(ctx->side_files, name, json_true());
    return qn_side_path(ctx, name);
}

const QnPhase *qn_phase_named(const QnWorkload *workload, const char *name)
{
    const QnPhase *const *phase = workload->phases;
    while (*phase && !g_str_equal((*phase)->name, name))
        phase++;
    return *phase;
}

GBytes *qn_merge_by_joining(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    (void)ctx, (void)error;
    GByteArray *both = g_bytes_unref_to_array(g_bytes_ref(earlier));
    g_byte_array_append(both, g_bytes_get_data(later, NULL), (guint)g_bytes_get_size(later));
    return g_byte_array_free_to_bytes(both);
}

gboolean qn_workload_divides(const QnWorkload *workload)
{
    const QnPhase *const *phase = workload->phases;
    while (phase && *phase && (*phase)->merge)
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

void qn_outcome_judge_proof(QnOutcome *outcome, const char *path, gboolean valid)
{
    g_autofree char *finding = outcome->summary;
    outcome->summary = valid ? g_strdup_printf("the proof is valid: %s", finding)
                             : g_strdup_printf("the proof in %s is not valid", path);
    outcome->rejects = !valid;
    qn_outcome_leave_no_record(outcome);
}

void qn_outcome_add(QnOutcome *outcome, const char *path, GBytes *content)
{
    if (!outcome->products)
        qn_outcome_leave_no_record(outcome);
    g_array_append_vals(outcome->products, &(QnProduct){g_strdup(path), content}, 1);
}

static void array_clear(void *data)
{
    QnResultArray *array = data;
    g_free(array->name);
    g_bytes_unref(array->content);
}

static void add_array(GArray **arrays, QnResultArray array)
{
    if (!*arrays) {
        *arrays = g_array_new(FALSE, FALSE, sizeof(QnResultArray));
        g_array_set_clear_func(*arrays, array_clear);
    }
    g_array_append_val(*arrays, array);
}

void qn_outcome_add_array(QnOutcome *outcome, const char *name, const char *type, const void *data,
                          const size_t shape[3])
{
    QnResultArray array = {g_strdup(name), type, 1, {shape[0], shape[1], shape[2]}, NULL};
    size_t bytes = shape[0] * (size_t)g_ascii_digit_value(type[2]);
    for (; array.rank < 3 && shape[array.rank] > 0; array.rank++)
        bytes *= shape[array.rank];
    array.content = g_bytes_new(data, bytes);
    add_array(&outcome->arrays, array);
}

void qn_arrays_add_bytes(GArray **arrays, const char *name, GBytes *content)
{
    add_array(arrays,
              (QnResultArray){g_strdup(name), "|u1", 1, {g_bytes_get_size(content)}, content});
}

QnJob *qn_workload_bench_job(const QnWorkload *workload, const char *const *operands,
                             const QnArgs *given, GError **error)
{
    const QnArgs args = {.operands = operands, .values = given->values};
    QnJobParser *parse = workload->bench.parse ? workload->bench.parse : workload->parse;
    return parse(workload, &args, error);
}

void qn_job_name_by_hash(QnJob *job, int version, GChecksum *hash)
{
    const char *digits = g_checksum_get_string(hash);
    json_object_update_new(job->inputs,
                           qn_json_pack("{si ss}", "version", version, "hash", digits));
    g_free(job->id);
    job->id = g_strdup_printf("%s-%.12s", job->workload->name, digits);
}

void qn_job_name_after_file(QnJob *job, const char *name, GBytes *file)
{
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file);
    char *id = g_strdup_printf("%s-%.12s", name, hash); /* `name` may be the old id. */
    g_free(job->id);
    job->id = id;
    json_object_set_new(job->inputs, "sha256", qn_json_text(hash));
}

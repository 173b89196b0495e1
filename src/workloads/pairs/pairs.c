/* pairs.c: the workload's table, and its jobs. */
#include "workloads/pairs/pairs.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "task/outputs.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/fibres.h"
#include "workloads/pairs/randoms.h"
#include "workloads/pairs/rr_file.h"
#include "workloads/pairs/slips.h"
#include "workloads/pairs/sorted.h"

enum {
    ID_DIGITS = 12,
    HOST_BYTES_A_POINT = 64,
    HOST_TALLIES = 8, /* Held at a time by a check and its checkpoint. */
};

static void free_params(void *data)
{
    QnPairsParams *params = data;
    for (QnPairsOrigin *origin = params->origins; origin < params->origins + QN_ROLES; origin++) {
        g_free(origin->path);
        g_free(origin->columns);
        g_free(origin->weights);
        g_free(origin->where);
        g_free(origin->patch);
        g_free(origin->bits);
    }
    qn_outputs_clear(params->outputs, QN_FILES);
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        g_strfreev(params->more_paths[role]);
    g_bytes_unref(params->labels);
    g_free(params->simple_id);
    g_free(params->rr_path);
    g_free(params->loaded);
    qn_schedule_free(params->schedule);
    qn_survey_free(params->survey);
    g_free(params);
}

QnJob *qn_pairs_job_new(const char *id)
{
    const QnPairsParams params = {.survey = qn_survey_new()};
    return qn_job_new(&qn_pairs_workload, id, json_object(), g_memdup2(&params, sizeof params));
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = qn_pairs_job_new(workload->name);
    return qn_pairs_parse_options(args, job->params, error) ? g_steal_pointer(&job) : NULL;
}

typedef struct {
    QnPairsParams *params;
    const QnRuntime *rt;
    GMutex lock; /* For the survey's labels and the errors. */
    GError *errors[QN_ROLES];
} Reading;

typedef struct {
    Reading *reading;
    size_t role;
} Reader;

/* The failure that is reported is the lowest role's, so the roles above it give up. */
static gboolean review(void *user, const void *records, size_t first, size_t end, GError **error)
{
    const Reader *reader = user;
    Reading *reading = reader->reading;
    QnSurvey *survey = reading->params->survey;
    QN_HOLD(&reading->lock);
    for (size_t role = 0; role < reader->role; role++) {
        if (reading->errors[role])
            return qn_fail(error, QN_ERROR_STOPPED, "it is not needed");
    }
    return !survey->by_patch ||
           qn_survey_add_labels(survey, (const QnPoint *)records + first, end - first, error);
}

static void read_member(void *data, size_t role)
{
    Reading *reading = data;
    QnPairsParams *params = reading->params;
    QnPairsMember *member = &params->survey->members[role];
    GError *error = NULL;
    if (member->present && qn_sorted_recall(reading->rt, params, (QnPairsRole)role))
        review(&(Reader){reading, (QnPairsRole)role}, member->catalogue.points, 0,
               member->catalogue.count, &error);
    else if (member->present)
        qn_member_read(reading->rt, &params->origins[role], params->more_paths[role],
                       &params->geometry, (QnReview){review, &(Reader){reading, role}}, member,
                       &error);
    QN_HOLD(&reading->lock);
    reading->errors[role] = error;
}

/* Reads the catalogues side by side, since unzipping a file keeps only one core busy. */
static gboolean read_members(QnPairsParams *params, const QnRuntime *rt, GError **error)
{
    Reading reading = {.params = params, .rt = rt};
    g_mutex_init(&reading.lock);
    qn_parallel_for(QN_ROLES, read_member, &reading);
    g_mutex_clear(&reading.lock);
    gboolean ok = TRUE;
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        g_autoptr(GError) failure = reading.errors[role];
        ok = ok && (!failure || qn_fail_with(error, &failure));
    }
    return ok;
}

static char *id_of(const json_t *inputs)
{
    g_autofree char *line = qn_json_line(inputs);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line, -1);
    return g_strdup_printf("pairs-%.*s", ID_DIGITS, hash);
}

/* Names the job by content, so that a checkpoint outlives a renamed file but not a changed one. */
static void name_job(QnJob *job)
{
    QnPairsParams *params = job->params;
    const QnSurvey *survey = params->survey;
    json_object_update_new(job->inputs,
                           qn_json_pack("{si so sb sb sb sb}", "schedule", QN_SCHEDULE_VERSION,
                                        "rule", qn_rule_to_json(&survey->rule), "weighted",
                                        survey->weighted, "by_patch", survey->by_patch, "rr_given",
                                        params->loaded != NULL, "twice", params->twice));
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        if (survey->members[role].present)
            json_object_set_new(job->inputs, qn_role_name(role),
                                qn_json_text(survey->members[role].fingerprint));
        if (survey->members[role].n_files > 0) {
            g_autofree char *key = g_strconcat(qn_role_name(role), "_files", NULL);
            json_object_set_new(job->inputs, key, qn_member_files_to_json(&survey->members[role]));
            json_object_set_new(job->inputs, "joined_bins", json_integer(survey->joined_bins));
        }
    }
    json_t *factors = qn_factors_to_json(&survey->factors);
    if (factors)
        json_object_set_new(job->inputs, "factors", factors);
    if (survey->factors.bit_words)
        json_object_set_new(job->inputs, "bit_layout", json_integer(qn_fibres_layout(survey)));
    if (params->has_twins)
        json_object_set_new(job->inputs, "twins", json_true());
    if (survey->patches_apart) {
        /* A file of RR that was of no use may well serve the simple rule. */
        g_autoptr(json_t) simple = json_copy(job->inputs);
        json_object_set_new(simple, "rr_given", json_boolean(params->rr_path != NULL));
        params->simple_id = id_of(simple);
        json_object_set_new(job->inputs, "patches_apart", json_true());
    }
    g_free(job->id);
    job->id = id_of(job->inputs);
}

static gboolean prepare(QnJob *job, QnRuntime *rt, GError **error)
{
    QnPairsParams *params = job->params;
    QnSurvey *survey = params->survey;
    const double start_s = qn_now_s();
    survey->by_patch = params->origins[QN_DATA].patch != NULL;
    for (QnPairsRole role = 0; role < QN_ROLES; role++) {
        qn_table_add_source(job->sources, params->origins[role].path);
        for (char **path = params->more_paths[role]; path && *path; path++)
            qn_table_add_source(job->sources, *path);
    }
    if (!qn_outputs_check(job, rt, params->outputs, QN_FILES, error) ||
        !read_members(params, rt, error))
        return FALSE;
    const double read_s = qn_now_s();
    if (params->made_patches)
        qn_survey_make_patches(survey, params->made_patches);
    if (params->outputs[QN_FILE_LABELS] && !job->is_copy)
        params->labels = qn_pairs_labels_to_text(&survey->members[QN_DATA].catalogue);
    if (!qn_not_stopped(rt, error) || !qn_survey_arrange(survey, error) ||
        !qn_pairs_check_slips(rt, params, error))
        return FALSE;
    if (params->rr_path && !qn_rr_load(rt, params->rr_path, survey, &params->loaded, error))
        return FALSE;
    qn_sorted_keep(rt, params);
    params->schedule = qn_schedule_new(survey);
    name_job(job);
    size_t points = 0;
    for (QnPairsRole role = 0; role < QN_ROLES; role++)
        points += survey->members[role].catalogue.count;
    job->forecast =
        (QnForecast){(double)params->schedule->units, points,
                     HOST_BYTES_A_POINT * points + HOST_TALLIES * qn_tally_bytes(survey)};
    qn_log(rt, QN_LOG_INFO,
           "%s: %zu points, read in %s and sorted in %s, make %" PRIu64 " units of work", job->id,
           points, qn_format_duration(read_s - start_s).text,
           qn_format_duration(qn_now_s() - read_s).text, params->schedule->units);
    return TRUE;
}

static gboolean bench_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                               GError **error)
{
    (void)error;
    const QnPairsParams *params = job->params;
    *variants = qn_count_variants(params, device, params->schedule->units);
    return TRUE;
}

const QnWorkload qn_pairs_workload = {
    .name = "pairs",
    .operands = "DATA [RANDOM...]",
    .summary = "Count pairs of galaxies by separation, exactly, and give their correlation",
    .example = "quern pairs galaxies.csv randoms.csv --bins log:0.01:10:20 --jackknife 64 -o w.txt",
    .options = qn_pairs_options,
    .kernel_options = qn_pair_kernel_options,
    .parse = parse,
    .prepare = prepare,
    .free_params = free_params,
    .phases = (const QnPhase *const[]){&qn_count_phase, NULL},
    .bench.parse = qn_pairs_parse_bench,
    .bench.unit = "count",
    .bench.variants = bench_variants,
    .bench.on_gpu = (const char *const[]){"W1", "W2", "W2-jackknife", NULL},
    .bench.on_cpu = (const char *const[]){"small", NULL},
};

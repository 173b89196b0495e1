/* bench.c: the benchmark jobs, made in memory from the points that `quern mock` would write, and
 * the kernel's variants. */
#include "base/error.h"
#include "task/pace.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/counter.h"
#include "workloads/pairs/mock.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/recount.h"

typedef struct {
    const char *name;
    size_t points;
    const char *bins;
    uint32_t patches; /* A job with patches also has weights. */
} Benchmark;

static const Benchmark BENCHMARKS[] = {
    {"W1", 430932, "lin:0:64:256", 0},
    {"W2", 4309320, "log:0.01:1:20", 0},
    {"W2-jackknife", 4309320, "log:0.01:1:20", 64},
    {"W3", 4309320, "lin:0:64:256", 0},
    {"small", 3000, "lin:0:64:256", 0},
};

static QnPairsMember make_member(const Benchmark *benchmark, uint64_t seed)
{
    const QnCatalogue catalogue = {.points = g_new(QnPoint, benchmark->points),
                                   .count = benchmark->points,
                                   .weighted = benchmark->patches > 0};
    QnMock places = qn_mock_octant(seed);
    QnMock weights = qn_mock_octant(~seed);
    for (QnPoint *point = catalogue.points; point < catalogue.points + catalogue.count; point++) {
        double ra = 0;
        double dec = 0;
        qn_mock_draw(&places, &ra, &dec);
        *point = (QnPoint){.weight = catalogue.weighted ? 0.5 + qn_mock_uniform(&weights) : 1};
        qn_unit_vector(ra, dec, point->at);
        qn_point_flush(point);
    }
    return (QnPairsMember){.present = TRUE, .catalogue = catalogue};
}

QnJob *qn_pairs_parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    const Benchmark *benchmark = BENCHMARKS;
    while (g_ascii_strcasecmp(benchmark->name, args->operands[0]) != 0 || args->operands[1]) {
        if (++benchmark == BENCHMARKS + G_N_ELEMENTS(BENCHMARKS)) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "the benchmarks of pairs are W1, W2, W2-jackknife, W3 and small");
            return NULL;
        }
    }
    g_autofree char *id = g_strconcat(workload->name, "-", benchmark->name, NULL);
    g_autoptr(QnJob) job = qn_pairs_job_new(id);
    QnPairsParams *params = job->params;
    QnSurvey *survey = params->survey;
    qn_pairs_read_kernel(args, params);
    if (!qn_rule_parse(benchmark->bins, &(QnArgs){0}, &survey->rule, error))
        return NULL;
    survey->members[QN_DATA] = make_member(benchmark, 1);
    survey->members[QN_RANDOM] = make_member(benchmark, 2);
    if (benchmark->patches)
        qn_survey_make_patches(survey, benchmark->patches);
    if (!qn_survey_arrange(survey, error))
        return NULL;
    params->schedule = qn_schedule_new(survey);
    return g_steal_pointer(&job);
}

/* The shapes of the counting kernel, for the harness that checks and times them */

enum {
    VERIFIED_UNITS = 1 << 13,
};

typedef struct {
    const QnPairsSchedule *schedule;
    uint64_t units;
} Problem;

typedef struct {
    const Problem *problem;
    QnCounter *counter;
    QnPace pace;
} Instance;

static void close_instance(void *data)
{
    Instance *instance = data;
    qn_counter_free(instance->counter);
    g_free(instance);
}

static void *open_instance(void *data, QnStream *stream, const char *variant, GError **error)
{
    const Problem *problem = data;
    QnCountShape shape;
    if (!qn_count_shape_parse(variant, &shape))
        g_assert_not_reached();
    Instance *instance = g_new(Instance, 1);
    *instance = (Instance){problem, qn_counter_new(stream, problem->schedule, &shape, FALSE, error),
                           qn_pace_new(qn_stream_slice_s(stream), 0)};
    if (!instance->counter || !qn_counter_seek(instance->counter, 0, problem->units, error))
        g_clear_pointer(&instance, close_instance);
    return instance;
}

/* Counts in launches that are sized as the loop sizes them. */
static gboolean count_units(Instance *instance, uint64_t units, GError **error)
{
    if (!qn_counter_seek(instance->counter, 0, units, error))
        return FALSE;
    qn_pace_resume(&instance->pace, qn_now_s());
    for (uint64_t done = 0; done < units;) {
        const uint64_t step = MIN(instance->pace.step_units, units - done);
        if (!qn_counter_count(instance->counter, step, error))
            return FALSE;
        done += step;
        qn_pace_stepped(&instance->pace, step, qn_now_s());
    }
    return TRUE;
}

static gboolean run(void *data, uint64_t times, GError **error)
{
    Instance *instance = data;
    for (uint64_t i = 0; i < times; i++) {
        if (!count_units(instance, instance->problem->units, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean verify(void *problem, void *data, GError **error)
{
    Instance *instance = data;
    const QnPairsSchedule *schedule = ((const Problem *)problem)->schedule;
    const uint64_t units = MIN(instance->problem->units, VERIFIED_UNITS);
    g_autoptr(QnTally) got = qn_tally_new(schedule->survey);
    g_autoptr(QnTally) want = qn_tally_new(schedule->survey);
    if (!count_units(instance, units, error) || !qn_counter_collect(instance->counter, got, error))
        return FALSE;
    qn_recount_units(schedule, 0, units, want);
    return memcmp(got->words, want->words, qn_tally_bytes(schedule->survey)) == 0 ||
           qn_fail(error, QN_ERROR_CHECK, "its counts differ from the host's");
}

static const QnFamily FAMILY = {open_instance, verify, run, close_instance, g_free, NULL, NULL};

QnVariants qn_count_variants(const QnPairsParams *params, const QnDeviceInfo *device,
                             uint64_t units)
{
    const QnVariants variants = {
        .family = &FAMILY,
        .problem = g_memdup2(&(Problem){params->schedule, units}, sizeof(Problem)),
        .names = g_ptr_array_new_with_free_func(g_free),
        .fingerprint = qn_count_fingerprint(params->survey),
    };
    g_autoptr(GArray) shapes = qn_count_shapes(params->survey, device, FALSE);
    for (guint i = 0; i < (params->has_shape ? 1 : shapes->len); i++)
        g_ptr_array_add(variants.names,
                        qn_count_shape_name(params->has_shape
                                                ? &params->shape
                                                : &g_array_index(shapes, QnCountShape, i)));
    return variants;
}

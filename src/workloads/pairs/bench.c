/* bench.c: the benchmark jobs, made in memory from the points that `quern mock` would write. */
#include "base/error.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/mock.h"
#include "workloads/pairs/pairs.h"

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
    const QnCatalogue catalogue = {g_new(QnPoint, benchmark->points), benchmark->points,
                                   benchmark->patches > 0};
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

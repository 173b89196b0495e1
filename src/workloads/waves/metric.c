#include "workloads/waves/metric.h"

#include <math.h>

static const double NUDGE_S = 1e-3; /* A derivative is taken over about this change of the times, */
static const double NUDGE = 1e-4;   /* or over this angle in the orbit. */

QnMetric qn_metric_new(const QnWavesData *data, const QnWavesBox *box)
{
    const QnMetric metric = {data, box, g_new(double, data->count)};
    double total = 0;
    for (size_t i = 0; i < data->count; i++)
        total += metric.weights[i] = pow(data->sfts[i].a, 2) + pow(data->sfts[i].b, 2);
    for (size_t i = 0; i < data->count; i++)
        metric.weights[i] /= total;
    return metric;
}

void qn_metric_clear(QnMetric *metric)
{
    g_free(metric->weights);
}

static double *take_means(const QnMetric *metric, double *cycles)
{
    for (guint s = 0; s < metric->data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(metric->data->segments, QnSegment, s);
        double sum = 0;
        double weight = DBL_MIN;
        for (size_t i = segment->first; i < segment->end; i++) {
            sum += metric->weights[i] * cycles[i];
            weight += metric->weights[i];
        }
        for (size_t i = segment->first; i < segment->end; i++)
            cycles[i] -= sum / weight;
    }
    return cycles;
}

double *qn_cycles_of_spin(const QnMetric *metric, int order)
{
    QnSpin unit = {0};
    unit.of[order] = 1;
    double *cycles = g_new0(double, metric->data->count);
    for (size_t i = 0; i < metric->data->count; i++)
        cycles[i] = qn_spin_phase(&unit, metric->data->sfts[i].time_s);
    return take_means(metric, cycles);
}

static double nudge_of(const QnWavesData *data, const double *place, int axis)
{
    const double since_s = fmax(fabs(data->sfts[0].gps_s - place[QN_TP]),
                                fabs(data->sfts[data->count - 1].gps_s - place[QN_TP]));
    const double radian_s = place[QN_PERIOD] / (2 * G_PI);
    const double nudges[QN_AIMS] = {
        [QN_EAST] = NUDGE_S / 500,
        [QN_NORTH] = NUDGE_S / 500,
        [QN_ASINI] = NUDGE_S,
        [QN_PERIOD] = NUDGE * place[QN_PERIOD] / (1 + since_s / radian_s),
        [QN_TP] = NUDGE * radian_s,
        [QN_ECC] = NUDGE,
        [QN_ARGP] = NUDGE};
    return nudges[axis];
}

double *qn_cycles_of_aim(const QnMetric *metric, double sky_angle, const double place[QN_AIMS],
                         int axis)
{
    double moved[QN_AIMS];
    memcpy(moved, place, sizeof moved);
    moved[axis] += nudge_of(metric->data, place, axis);
    const QnAim aims[] = {qn_aim_at_place(sky_angle, place), qn_aim_at_place(sky_angle, moved)};
    const double scale = metric->box->spins[0].high / (moved[axis] - place[axis]);
    double *cycles = g_new0(double, metric->data->count);
    for (size_t i = 0; i < metric->data->count; i++) {
        const QnSft *sft = &metric->data->sfts[i];
        cycles[i] = scale * (qn_emission(metric->box, &aims[1], sft).time_s -
                             qn_emission(metric->box, &aims[0], sft).time_s);
    }
    return take_means(metric, cycles);
}

double qn_metric_product(const QnMetric *metric, const double *left, const double *right)
{
    double sum = 0;
    for (size_t i = 0; i < metric->data->count; i++)
        sum += metric->weights[i] * left[i] * right[i];
    return 4 * G_PI * G_PI * sum;
}

void qn_metric_take(const QnMetric *metric, double *cycles, double factor, const double *other)
{
    for (size_t i = 0; i < metric->data->count; i++)
        cycles[i] -= factor * other[i];
}

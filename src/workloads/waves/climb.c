/* climb.c: along axes that are orthonormal in the metric, 2F is nearly a parabola in each, so a few
 * sweeps of ever smaller steps reach the peak. */
#include "workloads/waves/climb.h"

#include <math.h>

#include "workloads/waves/metric.h"

static const double STEPS[] = {0.3, 0.2, 0.1, 0.03};

enum {
    PARAMETERS = QN_SPINS + QN_AIMS,
};

typedef struct {
    const QnWavesGrid *grid;
    double axes[PARAMETERS][PARAMETERS];
    int count;
} Climb;

static QnRange range_of(const QnWavesBox *box, int parameter)
{
    return parameter < QN_SPINS ? box->spins[parameter] : box->aims[parameter - QN_SPINS];
}

QnEmission *qn_template_emissions(const QnWavesGrid *grid, const QnTemplate *at)
{
    const QnAim aim = qn_aim_at_place(grid->aims.sky_angle, at->place);
    return qn_emissions_new(grid->data, grid->box, &aim);
}

/* A step across a whole range counts as a unit too, which bounds an axis that the data hardly tell.
 */
static double product(const Climb *climb, const QnMetric *metric, double *const *cycles, int left,
                      int right)
{
    double sum = qn_metric_product(metric, cycles[left], cycles[right]);
    for (int k = 0; k < PARAMETERS; k++) {
        const QnRange range = range_of(metric->box, k);
        if (range.high > range.low)
            sum += climb->axes[left][k] * climb->axes[right][k] / pow(range.high - range.low, 2);
    }
    return sum;
}

/* By Gram and Schmidt's method. The axes keep their lengths until all are orthogonal. */
static void choose_axes(Climb *climb, const QnTemplate *start)
{
    const QnWavesGrid *grid = climb->grid;
    g_auto(QnMetric) metric = qn_metric_new(grid->data, grid->box);
    double *cycles[PARAMETERS];
    double squares[PARAMETERS];
    for (int k = 0; k < PARAMETERS; k++) {
        if (range_of(grid->box, k).high == range_of(grid->box, k).low)
            continue;
        const int own = climb->count++;
        climb->axes[own][k] = 1;
        cycles[own] = k < QN_SPINS ? qn_cycles_of_spin(&metric, k)
                                   : qn_cycles_of_aim(&metric, grid->aims.sky_angle, start->place,
                                                      k - QN_SPINS);
        for (int other = 0; other < own; other++) {
            const double factor = product(climb, &metric, cycles, own, other) / squares[other];
            qn_metric_take(&metric, cycles[own], factor, cycles[other]);
            for (int i = 0; i < k; i++)
                climb->axes[own][i] -= factor * climb->axes[other][i];
        }
        squares[own] = product(climb, &metric, cycles, own, own);
    }
    for (int axis = 0; axis < climb->count; axis++) {
        for (int k = 0; k < PARAMETERS; k++)
            climb->axes[axis][k] /= sqrt(squares[axis]);
        g_free(cycles[axis]);
    }
}

typedef struct {
    QnTemplate at;
    double two_f;
} Point;

/* Scores the point that lies `step` along the axis from `from`, and keeps it if it is the best. */
static double try_step(const Climb *climb, QnTemplate from, int axis, double step, Point *best)
{
    for (int k = 0; k < PARAMETERS; k++) {
        const QnRange range = range_of(climb->grid->box, k);
        double *value = k < QN_SPINS ? &from.spin.of[k] : &from.place[k - QN_SPINS];
        *value = fmin(fmax(*value + step * climb->axes[axis][k], range.low), range.high);
    }
    g_autofree QnEmission *emissions = qn_template_emissions(climb->grid, &from);
    const double two_f = qn_two_f(climb->grid->data, emissions, &from.spin).joint;
    if (two_f > best->two_f)
        *best = (Point){from, two_f};
    return two_f;
}

QnTemplate qn_climb(const QnWavesGrid *grid, QnTemplate start)
{
    Climb climb = {.grid = grid};
    choose_axes(&climb, &start);
    Point best = {start, -INFINITY};
    try_step(&climb, start, 0, 0, &best);
    for (size_t sweep = 0; sweep < G_N_ELEMENTS(STEPS); sweep++) {
        for (int axis = 0; axis < climb.count; axis++) {
            const Point middle = best;
            const double step = STEPS[sweep];
            const double before = try_step(&climb, middle.at, axis, -step, &best);
            const double after = try_step(&climb, middle.at, axis, step, &best);
            const double bend = 2 * middle.two_f - before - after;
            const double peak = (after - before) / (2 * fmax(bend, DBL_MIN));
            try_step(&climb, middle.at, axis, step * CLAMP(peak, -3, 3), &best);
        }
    }
    return best.at;
}

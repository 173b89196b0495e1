/* aim_grid.c: the steps come from the metric. What the frequency and f1dot can make up for, within
 * their room, is no loss. */
#include "workloads/waves/aim_grid.h"

#include <math.h>

#include "base/error.h"
#include "workloads/waves/metric.h"

enum {
    CORNERS = 4,
    SCATTERED = 16,
};

typedef struct {
    QnMetric metric;
    const double *room;
    double *spins[2];   /* The cycles of a frequency and of an f1dot, orthogonal to one another. */
    double f1dot_lever; /* The frequency that was taken from a unit of f1dot to make them so. */
} Spacer;

static double loss_of(const Spacer *spacer, const double *cycles)
{
    return qn_metric_product(&spacer->metric, cycles, cycles) + DBL_MIN;
}

/* Takes from the cycles the multiple of a spin's that fits best, and returns the factor. */
static double take_fit(const Spacer *spacer, double *cycles, int order)
{
    const double *spin = spacer->spins[order];
    const double factor = qn_metric_product(&spacer->metric, cycles, spin) / loss_of(spacer, spin);
    qn_metric_take(&spacer->metric, cycles, factor, spin);
    return factor;
}

static double least_loss(const Spacer *spacer, double *cycles)
{
    double loss = loss_of(spacer, cycles);
    double offsets[2] = {0};
    for (int k = 0; k < 2 && spacer->room[k] > 0; k++) {
        offsets[k] = take_fit(spacer, cycles, k);
        offsets[0] -= k ? spacer->f1dot_lever * offsets[1] : 0;
        double own = loss_of(spacer, cycles);
        for (int lower = 0; lower <= k; lower++)
            own = fmax(own,
                       spacer->metric.box->mismatch * pow(offsets[lower] / spacer->room[lower], 2));
        loss = fmin(loss, own);
    }
    return loss;
}

/* Data that cover a part of an orbit lose most at some phase of it, which no corner need have. So
 * these orbits are spread evenly over the box, and every other one has its periapsis in the data if
 * the box allows that. */
static void scatter(const QnMetric *metric, int probe, double place[QN_AIMS])
{
    static const double strides[QN_AIMS] = {
        [QN_PERIOD] = 0.7320508, [QN_TP] = 0.618034, [QN_ARGP] = 0.4142136};
    const QnRange *ranges = metric->box->aims;
    for (int axis = QN_ASINI; axis < QN_AIMS; axis++)
        place[axis] = ranges[axis].high -
                      (ranges[axis].high - ranges[axis].low) * fmod(probe * strides[axis], 1);
    if (probe % 2)
        return;
    const double gps_s = metric->data->sfts[metric->data->count * probe / (SCATTERED + 1)].gps_s;
    const double tp = place[QN_TP] + remainder(gps_s - place[QN_TP], place[QN_PERIOD]);
    place[QN_TP] = CLAMP(tp, ranges[QN_TP].low, ranges[QN_TP].high);
}

/* Probe 0 is the middle of the box. The corners follow, and then the scattered orbits. */
static double *cycles_at(const Spacer *spacer, double sky_angle, int probe, int along)
{
    double place[QN_AIMS];
    for (int axis = 0; axis < QN_AIMS; axis++) {
        const QnRange range = spacer->metric.box->aims[axis];
        const gboolean is_high = axis == QN_ASINI || probe >> axis % 2 & 1;
        place[axis] = probe == 0 ? (range.low + range.high) / 2 : is_high ? range.high : range.low;
    }
    if (probe > CORNERS)
        scatter(&spacer->metric, probe - CORNERS, place);
    return qn_cycles_of_aim(&spacer->metric, sky_angle, place, along);
}

static double find_sky_angle(const Spacer *spacer)
{
    g_autofree double *east = cycles_at(spacer, 0, 0, QN_EAST);
    g_autofree double *north = cycles_at(spacer, 0, 0, QN_NORTH);
    for (int k = 0; k < 2 && spacer->room[k] > 0; k++) {
        take_fit(spacer, east, k);
        take_fit(spacer, north, k);
    }
    return atan2(2 * qn_metric_product(&spacer->metric, east, north),
                 loss_of(spacer, east) - loss_of(spacer, north)) /
           2;
}

gboolean qn_aim_grid_init(QnAimGrid *grid, const QnWavesData *data, const QnWavesBox *box,
                          const double room[2], GError **error)
{
    g_auto(QnMetric) metric = qn_metric_new(data, box);
    g_autofree double *of_freq = qn_cycles_of_spin(&metric, 0);
    g_autofree double *of_f1dot = qn_cycles_of_spin(&metric, 1);
    Spacer spacer = {metric, room, {of_freq, of_f1dot}, 0};
    spacer.f1dot_lever = take_fit(&spacer, of_f1dot, 0);
    *grid = (QnAimGrid){.sky_angle = box->radius > 0 ? find_sky_angle(&spacer) : 0};
    const int probes = 1 + CORNERS + (qn_has_orbit(box) ? SCATTERED : 0);
    double count = 1;
    for (int axis = 0; axis < QN_AIMS; axis++) {
        for (int probe = 0; box->aims[axis].high > box->aims[axis].low && probe < probes; probe++) {
            g_autofree double *cycles = cycles_at(&spacer, grid->sky_angle, probe, axis);
            grid->loss[axis] = fmax(grid->loss[axis], least_loss(&spacer, cycles));
        }
        grid->axes[axis] =
            qn_axis_over(box->aims[axis], 2 * sqrt(box->mismatch / grid->loss[axis]));
        count *= (double)grid->axes[axis].count;
    }
    grid->count = (uint64_t)fmin(count, UINT32_MAX);
    return count < UINT32_MAX ||
           qn_fail(error, QN_ERROR_INPUT,
                   "the sky and the orbit need %.3g points, and the limit for one job is 2^32; "
                   "narrow their ranges, or give shorter segments",
                   count);
}

void qn_aim_grid_place(const QnAimGrid *grid, uint64_t index, double place[QN_AIMS])
{
    for (int axis = 0; axis < QN_AIMS; axis++)
        place[axis] = qn_axis_at(&grid->axes[axis], qn_axis_take(&grid->axes[axis], &index));
}

QnAim qn_aim_at(const QnAimGrid *grid, uint64_t index)
{
    double place[QN_AIMS];
    qn_aim_grid_place(grid, index, place);
    return qn_aim_at_place(grid->sky_angle, place);
}

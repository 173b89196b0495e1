#include "workloads/gamma/aliases.h"

#include "astro/turns.h"
#include "base/order.h"
#include "base/parallel.h"

enum {
    MOST_ALIASES = 8,     /* On either side. */
    STEPS_A_BIN = 16,     /* A bin is one over the span. */
    MOST_TERMS = 1 << 22, /* The search for aliases sums no more terms of edges. */
};

static const double LEAST_SHARE = 0.6;

double qn_alias_share(const QnExposure *exposure, double offset_hz)
{
    const QnPhotons *edges = &exposure->edges;
    double complex sum = 0;
    double weight = 0;
    for (const QnPhoton *edge = edges->list; edge && edge < edges->list + edges->count; edge++) {
        sum += edge->weight * qn_phasor(offset_hz * (edge->time_s - edges->list[0].time_s));
        weight += edge->weight * (edge->time_s - edges->list[0].time_s);
    }
    if (!(weight > 0))
        return 0;
    return offset_hz != 0 ? fmin(qn_power(sum / (2 * G_PI * offset_hz * weight)), 1) : 1;
}

typedef struct {
    const QnExposure *exposure;
    double step_hz;
    double *shares;
} Sweep;

static void measure_share(void *data, size_t step)
{
    const Sweep *sweep = data;
    sweep->shares[step] = qn_alias_share(sweep->exposure, (double)step * sweep->step_hz);
}

typedef struct {
    double loss, offset_hz;
} Peak;

/* No alias is strong beyond one over the mean length of an interval. */
GArray *qn_aliases_of(const QnExposure *exposure)
{
    GArray *aliases = g_array_new(FALSE, FALSE, sizeof(double));
    const QnPhotons *edges = &exposure->edges;
    const double span_s = qn_photons_span_s(exposure->photons);
    if (edges->count <= 2 || span_s == 0)
        return aliases;
    double good_s = 0;
    for (size_t i = 0; i < edges->count; i += 2)
        good_s += edges->list[i + 1].time_s - edges->list[i].time_s;
    const size_t steps = (size_t)fmin(STEPS_A_BIN * span_s * (double)edges->count / (2 * good_s),
                                      MOST_TERMS / (double)edges->count);
    g_autofree double *shares = g_new(double, steps + 1);
    Sweep sweep = {exposure, 1 / (STEPS_A_BIN * span_s), shares};
    qn_parallel_for(steps + 1, measure_share, &sweep);
    g_autoptr(GArray) peaks = g_array_new(FALSE, FALSE, sizeof(Peak));
    for (size_t i = 1; i < steps; i++) {
        const double rise = shares[i] - shares[i - 1];
        const double fall = shares[i] - shares[i + 1];
        if (shares[i] < LEAST_SHARE || rise <= 0 || fall < 0)
            continue;
        const double at = (double)i + (rise - fall) / (2 * (rise + fall));
        const Peak peak = {1 - qn_alias_share(exposure, at * sweep.step_hz), at * sweep.step_hz};
        g_array_append_val(peaks, peak);
    }
    g_array_sort(peaks, qn_compare_doubles);
    for (guint i = 0; i < MIN(peaks->len, MOST_ALIASES); i++) {
        const double offset_hz = g_array_index(peaks, Peak, i).offset_hz;
        g_array_append_vals(aliases, ((double[]){-offset_hz, offset_hz}), 2);
    }
    return aliases;
}

static QnModel moved(QnModel model, double offset_hz)
{
    model.of[QN_FREQ] += offset_hz;
    return model;
}

static double h_at(const QnExposure *exposure, const QnModel *model, double offset_hz)
{
    const QnModel alias = moved(*model, offset_hz);
    return alias.of[QN_FREQ] > 0 ? qn_pulsation_of(&alias, exposure, NULL).h : -INFINITY;
}

QnModel qn_best_alias(const GArray *aliases, const QnExposure *exposure, const QnModel *model)
{
    double best_h = -INFINITY;
    double best_hz = 0;
    for (guint i = 0; i < aliases->len; i++) {
        const double h = h_at(exposure, model, g_array_index(aliases, double, i));
        if (h > best_h) {
            best_h = h;
            best_hz = g_array_index(aliases, double, i);
        }
    }
    return moved(*model, best_hz);
}

double qn_alias_spread_hz(const GArray *aliases, const QnExposure *exposure, const QnModel *model,
                          double h)
{
    double odds = 1;
    double squares = 0;
    for (guint i = 0; i < aliases->len; i++) {
        const double offset_hz = g_array_index(aliases, double, i);
        const double own = exp(fmin(h_at(exposure, model, offset_hz) - h, 0) / 2);
        odds += own;
        squares += own * offset_hz * offset_hz;
    }
    return sqrt(squares / odds);
}

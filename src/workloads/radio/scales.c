#include "workloads/radio/scales.h"

#include <math.h>

#include "base/error.h"

static const double WIDEST_S = 1.1;

enum {
    RAW_WIDEST = 512, /* The usual widths reach at least so far. */
    RATIO = 16,       /* Between the samples of two scales. */
    SCALE_WIDEST = 192,
    DM_SHARE = 8, /* A step in DM smears by this share of a wide scale's narrowest width. */
    WIDE_BLOCK = 2048,
    WIDE_CELL = 8,
};

static void add_width(QnBoxcarPlan *plan, uint32_t width)
{
    if (width > plan->widest)
        plan->widest = plan->widths[plan->n_widths++] = width;
}

/* 1, 2, 3, 4, 6, 8 and so on. Narrow boxcars of voltages cost most, and have only powers of two. */
static void add_usual_widths(QnBoxcarPlan *plan, uint32_t shortest, uint32_t longest,
                             uint32_t least_between)
{
    for (uint32_t width = 1; width / 4 * 3 <= longest; width *= 2) {
        if (width / 4 * 3 >= MAX(shortest, least_between))
            add_width(plan, width / 4 * 3);
        if (width >= shortest && width <= longest)
            add_width(plan, width);
    }
}

static GArray *thinned_trials(const QnObservation *observation, double smear)
{
    const double step = observation->head->kind == QN_SERIES ? -1 : smear / qn_sweep(observation);
    const uint32_t count = observation->dms->len;
    GArray *trials = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t trial = 0, last = 0; trial < count; trial++) {
        if (trial == 0 || trial + 1 == count ||
            qn_trial_dm(observation, trial + 1) - qn_trial_dm(observation, last) > step) {
            g_array_append_val(trials, trial);
            last = trial;
        }
    }
    return trials;
}

static void add_wide(QnScales *scales, QnBoxcarPlan *all, uint32_t width)
{
    uint32_t summed = RATIO;
    while (width > SCALE_WIDEST * summed)
        summed *= RATIO;
    if (scales->n_wide == 0 || scales->wide[scales->n_wide - 1].summed != summed)
        scales->wide[scales->n_wide++] = (QnWideScale){
            .plan = {.block = WIDE_BLOCK, .cell = WIDE_CELL, .kept = 64, .is_wary = TRUE},
            .summed = summed};
    QnWideScale *scale = &scales->wide[scales->n_wide - 1];
    add_width(&scale->plan, (width + summed / 2) / summed);
    scale->longest = scale->plan.widest;
    add_width(all, scale->longest * summed);
}

gboolean qn_scales_settle(QnScales *scales, QnBoxcarPlan *all, const QnObservation *observation,
                          GError **error)
{
    const gboolean is_auto = observation->cleaning.is_auto;
    const gboolean is_power = observation->head->kind == QN_VOLTAGES;
    const gboolean is_usual = all->n_widths == 0;
    const double second = is_auto ? WIDEST_S / observation->head->sample_s : 0;
    if (is_usual)
        add_usual_widths(all, 1, (uint32_t)CLAMP(second, RAW_WIDEST, QN_WIDEST_BURST),
                         is_power ? RAW_WIDEST : 3);
    const QnBoxcarPlan asked = *all;
    if (!is_auto && asked.widths[asked.n_widths - 1] > QN_WIDEST_BOXCAR)
        return qn_fail(error, QN_ERROR_INPUT, "--widths: with --clean none the limit is %d, not %u",
                       QN_WIDEST_BOXCAR, asked.widths[asked.n_widths - 1]);
    const uint32_t fine = !is_auto ? QN_WIDEST_BOXCAR : is_power ? RAW_WIDEST : SCALE_WIDEST;
    *all = (QnBoxcarPlan){.least = asked.least};
    for (uint32_t i = 0; i < asked.n_widths && asked.widths[i] <= fine; i++)
        add_width(all, asked.widths[i]);
    qn_boxcar_plan_settle(all, observation);
    scales->fine = *all;
    for (uint32_t i = all->n_widths; i < asked.n_widths; i++)
        add_wide(scales, all, asked.widths[i]);
    for (QnWideScale *scale = scales->wide; scale < scales->wide + scales->n_wide; scale++) {
        scale->plan.least = asked.least;
        scale->plan.typical_power = observation->typical_power * scale->summed;
        scale->trials =
            thinned_trials(observation, (double)scale->plan.widths[0] * scale->summed / DM_SHARE);
        if (is_usual)
            add_usual_widths(&scale->plan, scale->longest, SCALE_WIDEST, 3);
    }
    return TRUE;
}

void qn_scales_clear(QnScales *scales)
{
    for (uint32_t i = 0; i < scales->n_wide; i++)
        g_array_unref(scales->wide[i].trials);
}

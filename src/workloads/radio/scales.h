/* scales.h: how the widths of burst are divided among series of several resolutions.
 *
 * The fine scale is the dedispersed series itself. Each wide scale sums 16, 256 or 4096 samples,
 * and has only the trials that its widths can tell apart. So widths up to a second cost little, and
 * each scale measures its own noise. Raw data have only the fine scale. */
#pragma once

#include "workloads/radio/boxcar_plan.h"

enum {
    QN_WIDE_SCALES = 3,
    QN_WIDEST_BURST = 192 << 12,
};

typedef struct {
    QnBoxcarPlan plan; /* Its widths count the scale's own samples. */
    uint32_t summed;
    uint32_t longest; /* The plan may have more widths, so that scales share their kernels. */
    GArray *trials;   /* Rising uint32_t. */
} QnWideScale;

typedef struct {
    QnBoxcarPlan fine; /* It has no widths if all are wide. */
    QnWideScale wide[QN_WIDE_SCALES];
    uint32_t n_wide;
} QnScales;

/* `all` has the widths that were asked for, or none. It gets those that are searched, in samples of
 * the file: a wide one is rounded to its scale. Fails with QN_ERROR_INPUT. */
gboolean qn_scales_settle(QnScales *scales, QnBoxcarPlan *all, const QnObservation *observation,
                          GError **error);
void qn_scales_clear(QnScales *scales);

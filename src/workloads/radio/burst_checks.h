/* burst_checks.h: the host's side of the checks of a search for bursts. Functions fail with
 * QN_ERROR_CHECK. */
#pragma once

#include "workloads/radio/boxcars.h"
#include "workloads/radio/search.h"

/* `values` is the window of the series in which the detection lies. */
gboolean qn_burst_agrees(const QnBoxcarPlan *plan, const QnDetection *detection, QnWindow window,
                         const float *values, const char *what, GError **error);

/* Scores detections of raw data again, from the file. */
gboolean qn_bursts_rescore(const QnSearch *search, const GArray *detections, GError **error);

/* Overwrites a grain of `row`, which starts its buffer, with noise and bursts, and searches it. */
gboolean qn_planted_burst_is_found(const QnTools *tools, QnBoxcars *boxcars,
                                   const QnBoxcarPlan *plan, QnRow row, GError **error);
/* Overwrites the row with bursts that are brighter than any real one. */
gboolean qn_plant_damage(const QnTools *tools, const QnBoxcarPlan *plan, QnRow row, uint32_t count,
                         GError **error);

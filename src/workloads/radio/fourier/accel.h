/* accel.h: the files that PRESTO's accelsearch writes, for its sifting and for prepfold. Each DM
 * that has a candidate gets NAME_DM12.34_ACCEL_ZMAX, the same with .cand, and NAME_DM12.34.inf. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/candidates.h"

/* Makes the folder, and adds every name that the search may write to the job's outputs. Refuses to
 * replace an input, one of the `others` that the job writes, or another program's file. It does
 * nothing if `folder` is NULL, or for a job that is a copy. */
gboolean qn_accel_prepare(const QnJob *job, const QnSearch *search, const char *folder,
                          char *const *others, size_t n_others, GError **error);

/* Also removes an earlier run's lists at the DMs that now have no candidate. */
gboolean qn_accel_add(const QnDetections *detections, const GArray *candidates, const char *folder,
                      QnOutcome *outcome, GError **error);

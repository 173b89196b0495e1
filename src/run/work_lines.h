/* work_lines.h: the jobs that the lines of a work file stand for. */
#pragma once

#include "task/loop.h"

/* Sets *is_due to whether the job of a work line is still to be done: its line is there, and its
 * assignment has no result yet. A line that has one is retired. Hold the job's lock. */
gboolean qn_work_line_is_due(const QnFolder *folder, const QnJob *job, const char *line,
                             gboolean *is_due, GError **error);

/* Records a job's result. A line of the work file for that job, `line` if it is still there, is
 * retired and lends the result its labels. `token` is a queued job's. Hold the job's lock. */
gboolean qn_work_line_commit(const QnFolder *folder, const QnJob *job, const QnArgs *args,
                             const char *line, const char *token, QnReport *report, GError **error);

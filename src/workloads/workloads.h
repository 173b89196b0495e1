/* workloads.h: every workload that quern has. */
#pragma once

#include "task/loop.h"

/* Ends with NULL. */
extern const QnWorkload *const qn_workloads[];

const QnWorkload *qn_workload_named(const char *name); /* Or NULL. */

/* Returns a work line's job, from the workload that knows it. Fails as a QnJobParser does. */
QnJob *qn_workloads_parse_line(const char *line, const QnArgs *args, GError **error);

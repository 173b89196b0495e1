/* workloads.h: every workload that quern has. */
#pragma once

#include "task/loop.h"

/* Ends with NULL. */
extern const QnWorkload *const qn_workloads[];

const QnWorkload *qn_workload_named(const char *name); /* Or NULL. */

/* The job of a work line, from whichever workload knows it. Fails as QnWorkload.parse does. */
QnJob *qn_workloads_parse_line(const char *line, const QnArgs *args, GError **error);

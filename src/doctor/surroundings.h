/* surroundings.h: what a process is given that a driver depends on: its user, variables, folders
 * and limits. These are what differ between a shell and a service. */
#pragma once

#include "base/runtime.h"
#include "doctor/findings.h"

/* NVIDIA's driver maps 13 GiB. A kernel's compiler needs the other two. */
#define QN_LEAST_ADDRESS_SPACE (UINT64_C(16) << 30)
#define QN_LEAST_MEMORY (UINT64_C(512) << 20)
#define QN_LEAST_TASKS 32

void qn_examine_identity(QnFindings *findings);
/* `makers` are those that are registered. */
void qn_examine_folders(QnFindings *findings, const QnRuntime *rt, unsigned makers);
void qn_examine_limits(QnFindings *findings);

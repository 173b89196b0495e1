/* doctor.h: finds out why OpenCL does not work, and changes nothing. See docs/doctor.md. */
#pragma once

#include "doctor/findings.h"
#include "doctor/probe.h"

/* Tests every step from the loader to each workload. Fails only with QN_ERROR_STOPPED. */
gboolean qn_examine_host(const QnExamination *how, QnFindings *findings, GError **error);

/* Reviews a systemd unit, given by its name or file. Sets *command to a shell command that examines
 * the host under the unit's settings. Fails with QN_ERROR_INPUT or QN_ERROR_MISSING. */
gboolean qn_examine_unit(const QnExamination *how, const char *name, QnFindings *findings,
                         char **command, GError **error);

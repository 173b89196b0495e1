/* drivers.h: the loader, the drivers that are registered with it, and those that are only
 * installed. */
#pragma once

#include "doctor/findings.h"
#include "doctor/probe.h"

typedef struct {
    char *origin; /* Its .icd file, or a variable. */
    char *library;
    unsigned maker;
    QnProbe probe; /* Of it alone. */
} QnDriver;

/* The QnDriver that the loader would try, not yet probed. A file that names none is a finding. Call
 * qn_opencl_load first. */
GPtrArray *qn_drivers_list(QnFindings *findings);

/* If a driver of one of those makers is installed, adds the finding that it is not registered. */
gboolean qn_drivers_find_unregistered(QnFindings *findings, unsigned makers);

/* Adds the finding that none is registered. */
void qn_drivers_find_none(QnFindings *findings);

/* Debian's package. */
const char *qn_driver_package(unsigned maker);

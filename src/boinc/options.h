/* options.h: a BOINC client as the command line of `quern explain` describes it. */
#pragma once

#include "boinc/client.h"
#include "task/workload.h"

extern const QnOption qn_client_options[];

/* The operand, if any, is an app_config.xml. The result is settled. */
QnClient *qn_client_from_args(const QnArgs *args, GError **error);

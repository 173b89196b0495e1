/* service.h: the notices that a service of Type=notify owes systemd. */
#pragma once

#include "base/runtime.h"

/* All zero before the first notice. */
typedef struct {
    char last[80]; /* The notice that was last sent. */
    double last_s;
    gboolean warned;
} QnService;

/* Call it at each turn of the loop that systemd is to watch. The first call says "ready". It does
 * nothing if no service manager listens. */
void qn_service_report(QnService *service, QnRuntime *rt, unsigned running, unsigned waiting);

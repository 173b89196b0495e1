/* service.h: the notices that a service of Type=notify owes systemd. */
#pragma once

#include "base/runtime.h"

typedef struct QnService QnService;

/* NULL if no service manager listens. Borrows `rt`. */
QnService *qn_service_new(const QnRuntime *rt);
void qn_service_free(QnService *service);

/* Call it at each turn of the loop that systemd is to watch. The first call says "ready". */
void qn_service_report(QnService *service, unsigned running, unsigned waiting, gboolean stopping);

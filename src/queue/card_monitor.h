/* card_monitor.h: a card's readings, taken once a second by a thread of their own. A driver's calls
 * may never return once its card has hung, and that is when a supervisor is needed most. */
#pragma once

#include "base/json.h"
#include "device/sharing/reservation.h"

typedef struct QnCardMonitor QnCardMonitor;

/* Borrows both arguments. */
QnCardMonitor *qn_card_monitor_new(QnRuntime *rt, const QnDeviceInfo *info);
/* A monitor whose thread is stuck is abandoned. */
void qn_card_monitor_free(QnCardMonitor *monitor);

typedef struct {
    QnMemory memory;
    QnSensors sensors;
    uint64_t capacity;
    /* The least of the last readings, since a job that has just ended looks like another program.
     */
    uint64_t foreign;
} QnReading;

QnReading qn_card_monitor_read(QnCardMonitor *monitor);

/* An array of the live QnClaim on the card. */
GArray *qn_card_monitor_claims(QnCardMonitor *monitor);

/* The card as `quern status --json` gives it. */
json_t *qn_card_monitor_describe(QnCardMonitor *monitor);

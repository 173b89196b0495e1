/* stress.h: rounds of checked work on all of a card that the ledger grants. See docs/stress.md. */
#pragma once

#include "base/json.h"
#include "device/device.h"
#include "task/run_options.h"

typedef struct {
    QnDevice *device;
    const QnRunOptions *run_options;
    double seconds;
    void (*round_done)(void *user, const json_t *report, const json_t *round);
    void *user;
} QnStress;

/* Fills `report` with the keys of `quern stress --json`, also when it fails with QN_ERROR_STOPPED.
 * What the device gets wrong once the tests have begun is in the report, and is no error. */
gboolean qn_stress_run(const QnStress *how, json_t *report, GError **error);

/* verdict.c: from the report's tests and rounds, sets `ok`, `verdict` and `advice`. */
void qn_stress_judge(json_t *report, gboolean complete);

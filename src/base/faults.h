/* faults.h: faults on demand (QUERN_INJECT). Counting is safe from several threads. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

typedef enum {
    QN_FAULT_CORRUPT,
    QN_FAULT_STALL,
    QN_FAULT_DEVICE,
    QN_FAULT_WRITE,
    QN_FAULT_KINDS,
} QnFaultKind;

/* All zero means no fault. */
typedef struct {
    uint64_t at[QN_FAULT_KINDS];           /* The N of KIND:N, or 0. */
    gboolean always[QN_FAULT_KINDS];       /* KIND:always. */
    _Atomic uint64_t seen[QN_FAULT_KINDS]; /* Events counted so far. */
} QnFaults;

/* Reads a comma-separated list of KIND:N and KIND:always into zeroed `faults`. */
gboolean qn_faults_parse(QnFaults *faults, const char *text, GError **error);

/* Counts one event, such as a file write, and says whether it is to fail. */
gboolean qn_faults_count(QnFaults *faults, QnFaultKind kind);

/* For faults tied to a unit of work: the unit at which one is still to come, else 0. */
uint64_t qn_faults_pending(const QnFaults *faults, QnFaultKind kind);

/* Whether the fault fires now that `done` units are done. KIND:N fires once. */
gboolean qn_faults_reached(QnFaults *faults, QnFaultKind kind, uint64_t done);

/* runtime.h: what every layer needs from the program around it, in place of globals. */
#pragma once

#include <stdatomic.h>

#include "os/os.h"

/* Faults on demand (QUERN_INJECT). Counting is safe from several threads. */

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

/* For faults tied to a unit of work: the unit at which a fault is still to come, else 0. */
uint64_t qn_faults_pending(const QnFaults *faults, QnFaultKind kind);

/* Whether the fault fires now that `done` units are done. KIND:N fires once. */
gboolean qn_faults_reached(QnFaults *faults, QnFaultKind kind, uint64_t done);

/* The runtime */

typedef enum {
    QN_LOG_DETAIL, /* For the log file only. */
    QN_LOG_INFO,
    QN_LOG_WARNING,
} QnLogLevel;

typedef struct {
    void (*log)(void *user, QnLogLevel level, const char *message); /* May be NULL. */
    void *user;
    /* Takes a path, and returns the one that it stands for. May be NULL. */
    char *(*resolve)(char *path);
    GHashTable *inputs;     /* The arrays that stand in for files (table/input.h); or NULL. */
    const char *cache_dir;  /* Built kernels and timings; NULL keeps none. */
    const char *ledger_dir; /* Where processes state their claims on cards; NULL for nowhere. */
    uint64_t vram_budget;   /* For all claims on a card together; 0 for no limit. */
    /* The program runs short jobs in quick succession. A short wait for the device then polls for
     * QN_ALERT_S before it sleeps, and the device's context keeps more between jobs. */
    gboolean has_many_jobs;
    _Atomic gboolean ledger_missed; /* The lack of a ledger has been warned of. */
    QnFaults faults;
    _Atomic int64_t stop_wanted_us; /* When a stop was asked for, by g_get_monotonic_time; or 0. */
    _Atomic uint64_t driver_calls_begun; /* These two show a watchdog a call that never returns. */
    _Atomic uint64_t driver_calls_ended;
    _Atomic unsigned builds_under_way; /* A call that compiles may rightly take long. */
    _Atomic unsigned device_waits;     /* Waits for the device that are under way. */
    _Atomic uint64_t signs_of_life;    /* Steps, answers of the device, and pauses. */
} QnRuntime;

/* Waking a thread takes as long as a short loop or kernel. */
#define QN_ALERT_S 0.002

void qn_log(const QnRuntime *rt, QnLogLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes `path`, and returns what `rt->resolve` makes of it. */
char *qn_path_resolve(const QnRuntime *rt, char *path);

/* Seconds on a clock that only goes forward. */
double qn_now_s(void);

/* What a compiler gets in the place of the stall timeout: it may take minutes on a slow host. */
double qn_build_timeout_s(double stall_timeout_s);

/* Asks all work under `rt` to check its state, save it and return. Safe from any thread. */
void qn_stop_request(QnRuntime *rt);
gboolean qn_stop_wanted(const QnRuntime *rt);

/* Fails with QN_ERROR_STOPPED if a stop is wanted. */
gboolean qn_not_stopped(const QnRuntime *rt, GError **error);

/* For waits with nothing to save: sleeps, but fails with QN_ERROR_STOPPED if a stop is wanted. */
gboolean qn_pause(QnRuntime *rt, double seconds, GError **error);

/* Fails with QN_ERROR_STOPPED once a stop has had all its time: waits must then give up. */
gboolean qn_may_go_on(const QnRuntime *rt, GError **error);

/* run_options.h: what a task's caller decides for it. A stop comes through the QnRuntime. */
#pragma once

#include "base/options.h"
#include "device/sharing/shares.h"

typedef struct {
    const char *job;
    const char *phase;
    const char *unit;
    uint64_t done;
    uint64_t total;
    uint64_t first_unit; /* Not 0 once the job's main work is over. */
    double unit_s;       /* 0 until it has been measured. */
    gboolean checking;   /* The steps have ended for now. */
    double slowdown;     /* As in QnRate (pace.h). */
    uint64_t rollbacks;
    uint64_t least_vram, granted_vram, host_bytes;
} QnProgress;

/* A task's wait for device memory. */
typedef struct {
    QnShareState state;
    uint64_t least_vram;
    const char *reason; /* For people. */
} QnWait;

/* One end of a connection between a task and a part worker. Messages arrive whole and in order, and
 * neither function waits. */
typedef struct {
    void (*send)(void *end, GBytes *message);
    GBytes *(*receive)(void *end); /* NULL if there is none yet. */
    void *end;
    char name[32]; /* The other end's name, such as "rank 2". */
} QnLink;

#define QN_LINK_POLL_S 0.001 /* The sleep between two looks at a link. */

typedef struct {
    /* Optional: called after each step, and before a check. */
    void (*progress)(void *user, const QnProgress *progress);
    void *user; /* For `progress` and `may_wait`. */
    /* Optional: called often while the task waits for memory. FALSE stops the task. */
    gboolean (*may_wait)(void *user, const QnWait *wait);
    uint64_t ticket; /* The place in line for memory, if not 0: the job has waited elsewhere. */
    double checkpoint_s;
    double slice_s;
    double stall_timeout_s;
    uint64_t max_vram; /* For the task's buffers; 0 for no limit but the device's. */
    /* If not NULL, a QnLink to each part worker. The job must then divide. */
    const GArray *part_workers;
} QnRunOptions;

extern const QnOption qn_task_options[];  /* For the commands that run tasks. */
extern const QnOption qn_slice_options[]; /* For the commands that launch kernels. */

/* clang-format off */
#define QN_DEVICE_OPTIONS                                                                          \
    {"device", "WHICH",                                                                            \
     "an index, gpu, cpu, part of a name, a PCI address or a UUID; or all, for work that divides", \
     QN_TEXT},                                                                                     \
    {"vram", "SIZE", "use at most this much device memory, such as 512M or 8G", QN_SIZE}
/* clang-format on */

#define QN_STALL_SECONDS QN_REAL(1, 86400)
#define QN_USUAL_STALL_S "120"

/* Sets what the two tables above and --vram decide. */
void qn_run_options_read(QnRunOptions *options, const QnArgs *args);

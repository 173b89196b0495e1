/* part_workers.h: the part workers of one job: a thread for each device of this process, and MPI
 * ranks, which are reached through other links. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct {
    GArray *links; /* For QnRunOptions.part_workers. The threads' links come first. */
    GPtrArray *threads;
} QnPartWorkers;

QnPartWorkers *qn_part_workers_new(void);
/* Dismisses the workers, and waits for the threads. */
void qn_part_workers_free(QnPartWorkers *part_workers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPartWorkers, qn_part_workers_free)

/* Borrows its arguments; only the thread may then use `device`. Fails with QN_ERROR_NO_DEVICE. */
gboolean qn_part_workers_add_thread(QnPartWorkers *part_workers, const char *name, const QnJob *job,
                                    QnDevice *device, const QnRunOptions *run_options,
                                    GError **error);

void qn_part_workers_add_link(QnPartWorkers *part_workers, QnLink link);

/* part_workers.h: the workers that share one job: a thread for each device of this process, and any
 * that are reached through other links. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct QnPartWorkers QnPartWorkers;

QnPartWorkers *qn_part_workers_new(void);
/* Dismisses the workers, and waits for those that are threads. */
void qn_part_workers_free(QnPartWorkers *part_workers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPartWorkers, qn_part_workers_free)

/* Borrows all, and `device` is then the thread's alone. Fails with QN_ERROR_NO_DEVICE. */
gboolean qn_part_workers_add_thread(QnPartWorkers *part_workers, const char *name, const QnJob *job,
                                    QnDevice *device, const QnRunOptions *run_options,
                                    GError **error);

void qn_part_workers_add_link(QnPartWorkers *part_workers, QnLink link);

/* For QnRunOptions.crew: those of the threads first. */
const GArray *qn_part_workers_links(const QnPartWorkers *part_workers);

/* part_workers.h: the workers that share one job: a thread for each device of this process, and any
 * that are reached through other links. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct QnCrew QnCrew;

QnCrew *qn_crew_new(void);
/* Dismisses the workers, and waits for those that are threads. */
void qn_crew_free(QnCrew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCrew, qn_crew_free)

/* Borrows all, and `device` is then the thread's alone. Fails with QN_ERROR_NO_DEVICE. */
gboolean qn_crew_add_thread(QnCrew *crew, const char *name, const QnJob *job, QnDevice *device,
                            const QnHost *host, GError **error);

void qn_crew_add_link(QnCrew *crew, QnLink link);

/* For QnHost.crew: those of the threads first. */
const GArray *qn_crew_links(const QnCrew *crew);

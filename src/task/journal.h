/* journal.h: ending a job so that a crash at any point leaves its result in the file exactly once.
 *
 * The result is first written to a journal. Then it is appended unless it is there, the work line
 * is retired, the checkpoints are deleted, and last the journal. Every step can be done again. */
#pragma once

#include "task/driver.h"
#include "task/workfile.h"

/* Adds `labels` to the report's result and ends the job. Hold the job's lock. */
gboolean qn_journal_commit(const QnFolder *folder, const char *id, QnReport *report, json_t *labels,
                           const QnWorkOrigin *origin, GError **error);

/* Ends the job if it has a journal, and then fills `report`. Hold the job's lock. */
gboolean qn_journal_replay(const QnFolder *folder, const char *id, QnReport *report,
                           GError **error);

/* Ends every job that has a journal and whose lock is free, and adds its QnReport to `reports`. */
gboolean qn_journal_replay_all(const QnFolder *folder, GArray *reports, GError **error);

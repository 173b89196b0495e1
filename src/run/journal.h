/* journal.h: ending a job so that a crash at any point leaves its result in the file exactly once.
 *
 * The result is first written to a journal. Then the result is appended unless it is there, the
 * work line is retired, and the checkpoints and the journal are deleted. Any step can be repeated.
 * The journal of a queued job is not deleted but becomes a receipt, which the queue collects. */
#pragma once

#include "run/workfile.h"
#include "task/loop.h"

/* Adds `labels` to the report's result and ends the job. No line is appended for a report with
 * products, which must have been written. Hold the job's lock. */
gboolean qn_journal_commit(const QnFolder *folder, const char *id, QnReport *report, json_t *labels,
                           const QnWorkOrigin *origin, GError **error);

/* Ends the job if it has a journal, and then fills `report` unless the job had products. Hold the
 * job's lock. */
gboolean qn_journal_replay(const QnFolder *folder, const char *id, QnReport *report,
                           GError **error);

/* Ends every job that has a journal and whose lock is free. Adds each job's QnReport to `reports`,
 * unless that array is NULL. */
gboolean qn_journal_replay_all(const QnFolder *folder, GArray *reports, GError **error);

gboolean qn_journal_exists(const QnFolder *folder, const char *id);

/* For a queued job that pauses, and so keeps its checkpoint and has no journal. */
gboolean qn_receipt_write(const QnFolder *folder, const char *token, const char *id,
                          const QnReport *report, GError **error);

/* FALSE if there is no sound receipt. */
gboolean qn_receipt_read(const QnFolder *folder, const char *token, QnReport *report);
gboolean qn_receipt_remove(const QnFolder *folder, const char *token, GError **error);

/* The tokens that have a receipt. */
GPtrArray *qn_receipts_list(const QnFolder *folder);

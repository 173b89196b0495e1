/* store.h: the queue, an SQLite file in the work folder. See docs/formats.md.
 *
 * Each change is durable when it returns. Functions fail with QN_ERROR_WRITE, with QN_ERROR_BUSY if
 * another program keeps the file locked, or with QN_ERROR_DAMAGED. One thread per object. */
#pragma once

#include "queue/entry.h"
#include "queue/tuner.h"

typedef struct QnStore QnStore;

typedef enum {
    QN_STORE_READ,   /* An earlier version is left as it is, and read as it stood at the opening. */
    QN_STORE_CHANGE, /* An earlier version is migrated. */
    QN_STORE_CREATE, /* The same, and a missing store is made. */
} QnStoreUse;

/* Borrows `folder`. Fails with QN_ERROR_UNSUPPORTED for a later version, and with QN_ERROR_MISSING
 * if there is no store. */
QnStore *qn_store_open(const QnFolder *folder, QnStoreUse use, GError **error);
void qn_store_free(QnStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnStore, qn_store_free)

/* How long a call waits for another program's lock. */
void qn_store_set_patience(QnStore *store, double seconds);

/* Fails with QN_ERROR_WRITE if the store's file has been moved, replaced or deleted. */
gboolean qn_store_is_in_place(QnStore *store, GError **error);

/* Whether another program has changed the store since the last call. */
gboolean qn_store_has_changed(QnStore *store);
/* A count that grows with each row that is changed through this object. */
int64_t qn_store_own_changes(QnStore *store);

/* The changes between these two calls are made together. If `ok` is FALSE, none is made. */
gboolean qn_store_begin(QnStore *store, GError **error);
gboolean qn_store_end(QnStore *store, gboolean ok, GError **error);

/* Gives the entry its id and token. */
gboolean qn_store_add(QnStore *store, QnEntry *entry, GError **error);
/* These two belong in a transaction. */
gboolean qn_store_add_prerequisite(QnStore *store, int64_t id, int64_t prerequisite,
                                   GError **error);
gboolean qn_store_remove(QnStore *store, int64_t id, GError **error);

/* Saves the job's priority, and whether it is paused. */
gboolean qn_store_steer(QnStore *store, const QnEntry *entry, GError **error);
/* These two are about the whole queue. */
gboolean qn_store_pause(QnStore *store, gboolean is_paused, GError **error);
gboolean qn_store_is_paused(QnStore *store, gboolean *is_paused, GError **error);

/* Saves how the job stands, if its stored state is still `from`, and says so in *saved. */
gboolean qn_store_update(QnStore *store, const QnEntry *entry, QnJobState from, gboolean *saved,
                         GError **error);
/* Saves a line's new text. */
gboolean qn_store_reword(QnStore *store, const QnEntry *entry, GError **error);
/* Saves that the job is done, whatever its state was. `result` may be NULL. */
gboolean qn_store_finish(QnStore *store, const QnEntry *entry, const json_t *result,
                         GError **error);

typedef enum {
    QN_LIST_ALL,
    QN_LIST_OPEN,  /* The jobs that are waiting or running. */
    QN_LIST_LINES, /* The lines that are not done. */
    QN_LIST_APPS,  /* One job of each app. */
} QnListing;

/* An array of QnEntry, oldest first. */
GPtrArray *qn_store_list(QnStore *store, QnListing which, GError **error);

/* The job with that id, or for an id of 0 with that token. Also fails with QN_ERROR_MISSING. */
QnEntry *qn_store_get(QnStore *store, int64_t id, const char *token, GError **error);

json_t *qn_store_result(QnStore *store, int64_t id); /* Or NULL. */

/* The files that jobs will write (task/outputs.h). These functions fail with QN_ERROR_INPUT if a
 * job that is waiting or running has the same file. `task` is the name of the job's checkpoints. */

/* For a job that has just been added, in the same transaction. */
gboolean qn_store_add_outputs(QnStore *store, int64_t id, const GPtrArray *outputs,
                              const char *task, GError **error);
/* For a job that is to be open again. */
gboolean qn_store_check_outputs_of(QnStore *store, int64_t id, GError **error);
/* For a command. A queued job of the same task would write the same content, and so is no obstacle.
 * `own_id` is 0 unless the queue has started this command. */
gboolean qn_store_check_outputs(QnStore *store, const GPtrArray *outputs, const char *task,
                                int64_t own_id, GError **error);

/* What has been measured of one app's jobs of one size on one device. */
typedef struct {
    char *app;
    int size_class;
    char *device_id, *driver;
    int64_t device;      /* The device's index at the time. */
    int64_t measured_at; /* When the first rate was measured, in seconds since 1970. */
    QnTuner tuner;
} QnThroughputRecord;

gboolean qn_store_save_throughput(QnStore *store, const QnThroughputRecord *record, GError **error);
GPtrArray *qn_store_throughput(QnStore *store, GError **error); /* Of QnThroughputRecord. */

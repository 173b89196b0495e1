/* kept.h: residues that a test keeps for its proof. Each is a sealed side file, whose header says
 * which residue it holds, and is written while the device goes on. */
#pragma once

#include "base/sealed.h"
#include "task/workload.h"

typedef struct {
    const QnSealFormat *format;
    char name[32]; /* The side file's name. */
    json_t *header;
} QnKeptLabel;

/* Writes one residue at a time, in a thread. A writer that is all zero is idle. */
typedef struct {
    const QnPhaseContext *ctx;
    GThread *thread;
    QnKeptLabel label;
    char *path;
    GBytes *residue;
    GError *failure;
} QnKeptWriter;

/* Starts an idle writer. Takes the label's header, which must share nothing with other threads. */
void qn_kept_start(QnKeptWriter *writer, QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue);
/* Waits until the writer is idle. A write that fails, as on a disk that another program has filled,
 * is tried again for `patience_s`. Fails with QN_ERROR_WRITE or QN_ERROR_STOPPED. */
gboolean qn_kept_wait(QnKeptWriter *writer, double patience_s, GError **error);

/* Writes a residue at once, and takes the label's header. */
gboolean qn_kept_write(QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue, GError **error);

/* Reads a residue of `size` bytes. Takes the label's header, and fails as qn_unseal_file does. */
GBytes *qn_kept_read(const QnPhaseContext *ctx, QnKeptLabel label, size_t size, GError **error);

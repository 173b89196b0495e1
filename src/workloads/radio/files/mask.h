/* mask.h: the .mask file of PRESTO's rfifind, which names bad channels for each interval of time.
 * Functions fail with QN_ERROR_INPUT. */
#pragma once

#include "workloads/radio/files/recording.h"

typedef struct QnMask QnMask;

/* Tells by the content. It never reads from a pipe. */
gboolean qn_is_mask_file(const char *path);

/* Refuses a mask that was made for another band, sample time or start. Also fails with
 * QN_ERROR_MISSING. */
QnMask *qn_mask_read(const QnRuntime *rt, const char *path, const QnRecording *recording,
                     GError **error);
void qn_mask_free(QnMask *mask); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnMask, qn_mask_free)

/* The spectra in an interval. The first interval starts with the recording. */
uint32_t qn_mask_spectra(const QnMask *mask);

/* Sets is_masked[c] to 1 for each channel that is masked in any of `count` spectra from `first` on,
 * and leaves the others as they are. Channels are in the recording's order. With a `count` of 0 it
 * marks the channels that are masked throughout. Safe from any thread. */
void qn_mask_mark(const QnMask *mask, uint64_t first, size_t count, uint8_t *is_masked);

void qn_mask_hash(const QnMask *mask, GChecksum *hash);

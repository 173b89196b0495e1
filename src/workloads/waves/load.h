/* load.h: from SFT files to a job's data. */
#pragma once

#include "workloads/waves/data.h"

/* A stretch of time that is summed coherently has the SFTs that start from `start_s` on and before
 * `end_s`, in GPS seconds. */
typedef struct {
    double start_s, end_s;
} QnStretch;

/* Returns an array of QnStretch in order of time, from lines of a start, an end and perhaps more
 * numbers. `name` is for messages. Fails with QN_ERROR_INPUT. */
GArray *qn_stretches_parse(GBytes *file, const char *name, GError **error);

/* `stretches` is an array of QnStretch, or NULL. One SFT's band may come from several files. Adds
 * what it reads to the hash. Fails with QN_ERROR_INPUT, and as the functions of data.h do. */
gboolean qn_waves_load(const QnRuntime *rt, char *const *paths, const QnWavesBox *box,
                       const GArray *stretches, QnWavesData *data, GChecksum *hash, GError **error);

/* load.h: from files of SFTs or of strain to a job's data. */
#pragma once

#include "workloads/waves/data.h"
#include "workloads/waves/stretches.h"

/* `stretches` is an array of QnStretch, or NULL. One SFT's band may come from several files. Adds
 * what it reads to the hash. Fails with QN_ERROR_INPUT, and as the functions of data.h do. */
gboolean qn_waves_load(const QnRuntime *rt, char *const *paths, const QnWavesBox *box,
                       const GArray *stretches, QnWavesData *data, GChecksum *hash, GError **error);

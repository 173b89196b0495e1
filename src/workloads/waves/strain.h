/* strain.h: strain in the HDF5 files of the Gravitational Wave Open Science Center, cut into SFTs.
 * Functions fail with QN_ERROR_INPUT, naming the file. */
#pragma once

#include "workloads/waves/data.h"
#include "workloads/waves/sft.h"

gboolean qn_is_strain(const char *path); /* By the file's first bytes. */

/* Appends a QnSftBlock for each SFT that fits into the good seconds of the files. The box gives
 * their length, or the sweep that it must allow for. Also fails with QN_ERROR_STOPPED. */
gboolean qn_strain_index(const QnRuntime *rt, const GPtrArray *paths, const QnWavesBox *box,
                         GArray *blocks, GError **error);

/* As qn_sft_read. It sets the block's `crc` to a hash of its samples. Threads may call it at once.
 */
gboolean qn_strain_read(QnSftBlock *block, uint32_t first_bin, uint32_t bins, float *values,
                        GError **error);

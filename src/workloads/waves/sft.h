/* sft.h: files of short Fourier transforms, versions 2 and 3, in either byte order. Functions fail
 * with QN_ERROR_INPUT, naming the file and the block. */
#pragma once

#include "base/runtime.h"

typedef struct {
    const char *path; /* Borrowed. */
    uint32_t number;  /* In its file, from 1. */
    char detector[3];
    double gps_s, duration_s;
    uint32_t first_bin, bins;
    uint64_t crc;
    uint64_t data_offset;
    gboolean is_big_endian;
    gboolean is_strain; /* It is yet to be made (strain.h), and its offset counts samples. */
} QnSftBlock;

/* Checks every block of the file, and appends its QnSftBlock. Also fails with QN_ERROR_MISSING and
 * QN_ERROR_STOPPED. */
gboolean qn_sft_index(const QnRuntime *rt, const char *path, GArray *blocks, GError **error);

/* Real and imaginary parts of some of the block's bins, which must be finite. `first_bin` counts
 * from 0 Hz. */
gboolean qn_sft_read(const QnSftBlock *block, uint32_t first_bin, uint32_t bins, float *values,
                     GError **error);

/* Puts "FILE: block 3: " before the error's message. */
void qn_sft_prefix_error(const QnSftBlock *block, GError **error);

/* fft.h: forward FFTs of complex floats, in place and unnormalised, by VkFFT. */
#pragma once

#include "device/stream.h"

typedef struct QnFft QnFft;

/* The memory that an FFT takes beside its data, which is `lines` lines of `length` points. */
uint64_t qn_fft_bytes(uint32_t length, uint32_t lines);

/* Borrows `data`. The length is a power of two. In a build without VkFFT, it fails with
 * QN_ERROR_UNSUPPORTED. */
QnFft *qn_fft_new(QnBuffer *data, uint32_t length, uint32_t lines, GError **error);
void qn_fft_free(QnFft *fft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFft, qn_fft_free)

/* Queues the FFT of every line. */
gboolean qn_fft_run(QnFft *fft, GError **error);

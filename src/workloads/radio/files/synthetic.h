/* synthetic.h: made-up recordings, for checks and benchmarks. Their noise is SplitMix64's.
 *
 * Sample i of a series is the sum of the bytes of word i less 1020, whose deviation is 209, plus
 * the level, and the amplitude more if i * step mod 2^32 < width. Other kinds have the words
 * themselves as data. */
#pragma once

#include "workloads/radio/files/recording.h"

QnRecording *qn_synthetic_series(uint64_t samples, double sample_s, QnRecipe recipe);
/* Of bytes, from 1582 down to 1182 MHz, every 64 us. */
QnRecording *qn_synthetic_filterbank(uint64_t samples, uint32_t channels);
/* Of one bit, 2.5 MHz wide at 1420 MHz. */
QnRecording *qn_synthetic_voltages(uint64_t samples);

void qn_synthetic_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out);

/* transform.h: makes a band of an SFT from a stretch of strain, as LALSuite's MakeSFTs does. */
#pragma once

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

/* Overwrites the samples. `first_bin` is above 0, and the band ends below half of `count`. */
void qn_strain_transform(double *samples, size_t count, double duration_s, uint32_t first_bin,
                         uint32_t bins, float complex *band);

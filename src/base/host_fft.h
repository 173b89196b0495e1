/* host_fft.h: a plain forward FFT in double precision, whose length is a power of two. */
#pragma once

#include <complex.h>
#include <stddef.h>

double complex *qn_host_fft_roots(size_t length); /* For g_free. */
void qn_host_fft(double complex *points, size_t length, const double complex *roots);

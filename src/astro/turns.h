/* turns.h: phases for kernels/turns.cl. They reach 10^11 cycles, which single precision cannot
 * hold, so a device has their fractions as 64-bit integers, whose sums and multiples wrap as phases
 * do. */
#pragma once

#include <complex.h>
#include <math.h>

#include "base/lanes.h"
#include "device/launch.h"

static inline uint64_t qn_turns(double cycles)
{
    const double fraction = cycles - round(cycles);
    return fabs(fraction) < 0.5 ? (uint64_t)llround(fraction * 0x1p64) : UINT64_C(1) << 63;
}

/* C's CMPLX, which glibc keeps from Clang. */
static inline double complex qn_complex(double real, double imag)
{
    return __builtin_complex(real, imag);
}

/* exp(2 pi i cycles). */
static inline double complex qn_phasor(double cycles)
{
    const double angle = 2 * G_PI * (cycles - rint(cycles));
    return cos(angle) + I * sin(angle);
}

typedef struct {
    double real[QN_BLOCK], imag[QN_BLOCK];
} QnPhasors;

static inline double complex qn_phasor_at(const QnPhasors *phasors, size_t index)
{
    return qn_complex(phasors->real[index], phasors->imag[index]);
}

/* qn_phasor of QN_BLOCK phases of under 2^51 cycles, to 10^-10, and many times as fast. Near 0, the
 * sine is as good in proportion. */
void qn_phasors(const double *restrict cycles, QnPhasors *restrict phasors);

static inline double qn_power(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

extern const QnSource qn_cl_turns;

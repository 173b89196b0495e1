/* tones.h: the harmonics of a periodic signal, each as a few complex amplitudes along a time or a
 * band. The Fourier search and the folds both refine a candidate by turning these into line.
 *
 * An offset (r, z) gives the fundamental r x + z x^2 / 2 more turns at the place x. */
#pragma once

#include <complex.h>
#include <stdint.h>

enum {
    QN_TONE_PARTS = 32,
    QN_MOST_TONES = 32,
};

typedef struct {
    uint32_t count, parts;
    double places[QN_TONE_PARTS];
    double complex values[QN_MOST_TONES][QN_TONE_PARTS]; /* The fundamental comes first. */
} QnTones;

typedef struct {
    double r, z;
} QnOffset;

static inline double qn_offset_turns(QnOffset offset, double place)
{
    return (offset.r + offset.z * place / 2) * place;
}

static inline double qn_power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

/* exp(2 pi i turns) */
double complex qn_turned(double turns);

/* The sum over the parts of one tone, times their places to the power `moment`. The offset is the
 * tone's own, and not the fundamental's. */
double complex qn_tone_sum(const QnTones *tones, uint32_t tone, QnOffset offset, int moment);

/* The summed power of all tones. */
double qn_tones_power(const QnTones *tones, QnOffset offset);

/* Climbs to the peak of that power, if it is within a few steps. A step of 0 holds its value. */
QnOffset qn_tones_climb(const QnTones *tones, QnOffset start, QnOffset step);

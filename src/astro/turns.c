#include "astro/turns.h"

/* Adding this and taking it away rounds a number to a whole one. */
static const double ROUNDER = 0x1.8p52;

/* Taylor's series at a quarter of the angle, which is then doubled twice. */
QN_WIDE void qn_phasors(const double *restrict cycles, QnPhasors *restrict phasors)
{
    for (int i = 0; i < QN_BLOCK; i++) {
        const double raised = cycles[i] + ROUNDER;
        const double angle = (cycles[i] - (raised - ROUNDER)) * (G_PI / 2);
        const double x = angle * angle;
        const double xx = x * x;
        const double sine =
            angle *
            (1 - x * (1.0 / 6) +
             xx * (1.0 / 120 - x * (1.0 / 5040) + xx * (1.0 / 362880 - x * (1.0 / 39916800))));
        const double cosine =
            1 - x * 0.5 +
            xx * (1.0 / 24 - x * (1.0 / 720) +
                  xx * (1.0 / 40320 - x * (1.0 / 3628800) + xx * (1.0 / 479001600)));
        const double real = cosine * cosine - sine * sine;
        const double imag = 2 * cosine * sine;
        phasors->real[i] = real * real - imag * imag;
        phasors->imag[i] = 2 * real * imag;
    }
}

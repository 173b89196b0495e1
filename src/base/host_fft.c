#include "base/host_fft.h"

#include <glib.h>

/* roots[h + k] is exp(-pi i k / h), for each power of two h. */
double complex *qn_host_fft_roots(size_t length)
{
    double complex *roots = g_new0(double complex, length);
    for (size_t i = length; i-- > 1;)
        roots[i] =
            2 * i < length ? roots[2 * i] : -cexp(-2 * G_PI * I * (double)i / (double)length);
    return roots;
}

void qn_host_fft(double complex *points, size_t length, const double complex *roots)
{
    for (size_t i = 1, j = 0; i < length; i++) {
        size_t bit = length / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        const double complex point = points[i];
        if (i < j) {
            points[i] = points[j];
            points[j] = point;
        }
    }
    for (size_t half = 1; half < length; half *= 2) {
        for (size_t start = 0; start < length; start += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                const double complex turned = points[start + half + k] * roots[half + k];
                points[start + half + k] = points[start + k] - turned;
                points[start + k] += turned;
            }
        }
    }
}

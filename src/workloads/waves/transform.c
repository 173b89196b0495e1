#include "workloads/waves/transform.h"

#include "astro/turns.h"
#include "base/host_fft.h"

/* Seismic noise would leak into the band. The filter's corner is at most at this frequency, and
 * this factor below the band, where it takes less than a thousandth. */
static const double CORNER_HZ = 20;
static const double BELOW_BAND = 1.5;
/* Tukey's window tapers this long in all, but at most this share. */
static const double TAPER_S = 4;
static const double TAPER_SHARE = 0.1;

enum {
    ORDER = 10,
};

/* Butterworth's filter, with each section of second order run forward and then backward. */
static void pass_high(double *samples, size_t count, double corner_cycles)
{
    const double w = tan(G_PI * corner_cycles);
    for (int pass = 0; pass < ORDER; pass++) {
        const double damping = 2 * w * sin(G_PI * (pass - pass % 2 + 1) / (2 * ORDER));
        const double gain = 1 / (1 + damping + w * w);
        const double back[] = {2 * (1 - w * w) * gain, -(1 - damping + w * w) * gain};
        double in[2] = {0};
        double out[2] = {0};
        for (size_t i = 0; i < count; i++) {
            double *sample = &samples[pass % 2 ? count - 1 - i : i];
            const double value =
                gain * (*sample - 2 * in[0] + in[1]) + back[1] * out[1] + back[0] * out[0];
            in[1] = in[0];
            in[0] = *sample;
            out[1] = out[0];
            out[0] = *sample = value;
        }
    }
}

/* Returns the window's root mean square. */
static double taper(double *samples, size_t count, double share)
{
    const size_t tapered = (size_t)lround(share * (double)count);
    double squares = (double)count;
    for (size_t i = 0; i < (tapered + 1) / 2; i++) {
        const double height = pow(sin(G_PI * (double)i / (double)tapered), 2);
        samples[i] *= height;
        samples[count - 1 - i] *= height;
        squares -= 2 * (1 - height * height);
    }
    return sqrt(squares / (double)count);
}

/* The samples are `combs` interleaved series. The band is the sum of their short FFTs, each turned
 * by its first sample's phase, which Horner's rule supplies. One FFT takes two real series. */
static void sum_band(const double *samples, size_t count, uint32_t first_bin, uint32_t bins,
                     double complex *sums)
{
    size_t length = 1;
    while (length < bins && count % (4 * length) == 0)
        length *= 2;
    const size_t combs = count / length;
    g_autofree double complex *roots = qn_host_fft_roots(length);
    g_autofree double complex *points = g_new(double complex, length);
    g_autofree double complex *turns = g_new(double complex, bins);
    for (uint32_t k = 0; k < bins; k++)
        turns[k] = qn_phasor(-(double)(first_bin + k) / (double)count);
    for (size_t comb = combs; comb > 0; comb -= 2) {
        for (size_t i = 0; i < length; i++)
            points[i] = samples[i * combs + comb - 2] + I * samples[i * combs + comb - 1];
        qn_host_fft(points, length, roots);
        for (uint32_t k = 0; k < bins; k++) {
            const double complex both = points[(first_bin + k) & (length - 1)];
            const double complex mirrored = conj(points[-(size_t)(first_bin + k) & (length - 1)]);
            sums[k] = (sums[k] * turns[k] + (both - mirrored) * (-0.5 * I)) * turns[k] +
                      (both + mirrored) / 2;
        }
    }
}

void qn_strain_transform(double *samples, size_t count, double duration_s, uint32_t first_bin,
                         uint32_t bins, float complex *band)
{
    const double sample_s = duration_s / (double)count;
    pass_high(samples, count, fmin(CORNER_HZ, first_bin / duration_s / BELOW_BAND) * sample_s);
    const double scale = sample_s / taper(samples, count, fmin(TAPER_S / duration_s, TAPER_SHARE));
    g_autofree double complex *sums = g_new0(double complex, bins);
    sum_band(samples, count, first_bin, bins, sums);
    for (uint32_t k = 0; k < bins; k++)
        band[k] = (float complex)(scale * sums[k]);
}

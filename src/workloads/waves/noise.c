#include "workloads/waves/noise.h"

#include "astro/turns.h"

enum {
    WINDOW = 2 * QN_MEDIAN_WING + 1,
};

/* Whitened values beyond this would overflow the kernels' sums of squares. */
static const double LOUDEST = 1e12;

/* Puts `new` in the place of `old`, which is there, and keeps the order. */
static void replace_in(double sorted[WINDOW], double old, double new)
{
    int at = 0;
    for (int end = WINDOW - 1; at < end;) {
        const int middle = (at + end) / 2;
        if (sorted[middle] < old)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at > 0 && sorted[at - 1] > new; at--)
        sorted[at] = sorted[at - 1];
    for (; at < WINDOW - 1 && sorted[at + 1] < new; at++)
        sorted[at] = sorted[at + 1];
    sorted[at] = new;
}

double qn_whiten(const float complex *raw, size_t count, double known_power, float complex *white)
{
    const gboolean measures = known_power == 0;
    double sorted[WINDOW];
    double median_over_mean = 0; /* Of so many exponential deviates. */
    for (int i = 0; i < WINDOW; i++) {
        sorted[i] = -1;
        median_over_mean += (i % 2 ? -1.0 : 1.0) / (i + 1);
    }
    for (int i = 0; measures && i < WINDOW - 1; i++)
        replace_in(sorted, -1, qn_power(raw[i]));
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (measures)
            replace_in(sorted, i ? qn_power(raw[i - 1]) : -1, qn_power(raw[i + WINDOW - 1]));
        const double power = measures ? sorted[QN_MEDIAN_WING] / median_over_mean : known_power;
        const double complex value = raw[i + (measures ? QN_MEDIAN_WING : 0)];
        if (!(qn_power(value) < LOUDEST * LOUDEST * power))
            return 0;
        white[i] = (float complex)(value / sqrt(power));
        sum += power;
    }
    return sum / (double)count;
}

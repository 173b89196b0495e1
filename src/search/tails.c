#include "search/tails.h"

#include <glib.h>
#include <math.h>

/* The chance is a sum of Poisson terms. */
double qn_log_power_tail(uint32_t terms, double sum)
{
    if (sum < fmax(terms - 6 * sqrt(terms), 0.01 * terms))
        return 0;
    double log_last = -sum;
    double over_last = 1;
    for (uint32_t k = 1; k < terms; k++) {
        log_last += log(sum / k);
        over_last = 1 + over_last * k / sum;
    }
    return log_last + log(over_last);
}

double qn_power_with_tail(uint32_t terms, double log_chance)
{
    double low = 0;
    double high = 2.0 * terms - 4 * log_chance;
    for (int round = 0; round < 48; round++)
        *(qn_log_power_tail(terms, (low + high) / 2) > log_chance ? &low : &high) =
            (low + high) / 2;
    return high;
}

double qn_log_normal_tail(double sigma)
{
    return sigma < 30 ? log(erfc(sigma / G_SQRT2) / 2)
                      : -sigma * sigma / 2 - log(sigma * sqrt(2 * G_PI));
}

double qn_sigma_with_tail(double log_chance)
{
    double low = 0;
    double high = sqrt(fmax(-2 * log_chance, 0));
    for (int round = 0; round < 40; round++)
        *(qn_log_normal_tail((low + high) / 2) > log_chance ? &low : &high) = (low + high) / 2;
    return low;
}

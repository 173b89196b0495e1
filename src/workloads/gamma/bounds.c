#include "workloads/gamma/bounds.h"

#include <math.h>

#include "base/error.h"

enum {
    MOST_PAIRS = 1 << 28,
};

static const double FURTHEST_S = 1e9;         /* The kernels' times have 31 bits of seconds. */
static const double SATELLITE_ORBIT_S = 0.05; /* Its width. */

gboolean qn_gamma_choose_epoch(const QnPhotonSource *source, QnTime zero, double first_s,
                               double last_s, double *epoch_mjd, GError **error)
{
    const double first = zero.mjd + (zero.seconds + first_s) / QN_DAY_S;
    const double last = zero.mjd + (zero.seconds + last_s) / QN_DAY_S;
    const double epoch = source->epoch_mjd != 0 ? source->epoch_mjd : round((first + last) / 2);
    *epoch_mjd = epoch;
    return (first >= QN_FIRST_MJD && last <= QN_LAST_MJD &&
            fmax(epoch - first, last - epoch) * QN_DAY_S < FURTHEST_S) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s has events at MJD %.6g and %.6g; they must lie in the years 1900 to 2100, "
                   "and within 31 years of the epoch, MJD %.6g",
                   source->events, first, last, epoch);
}

uint64_t qn_gamma_least_pairs(const double *times_s, size_t count, double window_s)
{
    const double sure_s = window_s / 2 * (1 - QN_GAMMA_OBSERVER_SPEED) - SATELLITE_ORBIT_S;
    uint64_t pairs = 0;
    for (size_t i = 0, first = 0, end = 0; i < count && sure_s > 0; i++) {
        while (first < count && times_s[first] <= times_s[i])
            first++;
        while (end < count && times_s[end] - times_s[i] <= sure_s)
            end++;
        pairs += end - first;
    }
    return pairs;
}

gboolean qn_gamma_check_pairs(uint64_t pairs, size_t photons, double window_s, GError **error)
{
    return pairs <= MOST_PAIRS ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--window: %g s makes %.3g pairs of the first %zu photons, and the limit is "
                   "%.3g; shorten it, or leave out faint photons with --min-weight",
                   window_s, (double)pairs, photons, (double)MOST_PAIRS);
}

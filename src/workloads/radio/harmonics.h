/* harmonics.h: periodic candidates that are a stronger candidate at a fraction of its frequency.
 * Of a candidate, only its period, duty cycle, S/N and trial DM count, whatever search found it. */
#pragma once

#include "workloads/radio/candidates.h"

/* `list` has QnCandidate, best first, from series that last `duration_s`. The candidates before
 * `first` are left out. */
void qn_harmonics_flag(const QnObservation *observation, double duration_s, GArray *list,
                       guint first);

/* The highest S/N that a signal may show at u / v of its frequency. */
double qn_harmonic_most_snr(double snr, double u, double v);

/* How far, in turns over the series, a multiple of a Fourier candidate's frequency may be off. */
double qn_harmonic_error(const QnCandidate *candidate, double multiple);

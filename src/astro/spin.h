/* spin.h: how often a pulsar has turned, by its par file. Times are in the file's own units. */
#pragma once

#include "astro/par.h"

/* The turns from PEPOCH to the MJD of emission, with glitches and timing noise. */
long double qn_spin_turns(const QnPar *par, long double mjd);

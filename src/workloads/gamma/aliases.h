/* aliases.h: the other frequencies at which a pulsar shows, because its exposure has gaps and ends.
 * Between two snapshots, one turn more or less fits the photons nearly as well. */
#pragma once

#include "workloads/gamma/statistics.h"

/* The share of a signal's power that shows at an offset from its frequency. It is 0 for an exposure
 * with no edges. */
double qn_alias_share(const QnExposure *exposure, double offset_hz);

/* The offsets of the strongest aliases, as an array of doubles with either sign. */
GArray *qn_aliases_of(const QnExposure *exposure);

/* The model at the alias whose H is highest. `aliases` is not empty. */
QnModel qn_best_alias(const GArray *aliases, const QnExposure *exposure, const QnModel *model);

/* The root mean square of the frequency's offset, if each alias is as likely as its H says. */
double qn_alias_spread_hz(const GArray *aliases, const QnExposure *exposure, const QnModel *model,
                          double h);

/* host_voltages.h: coherent dedispersion in plain C, in double precision. */
#pragma once

#include "workloads/radio/host_series.h"

/* Adds the excerpt's power to out[band][time]. Fails as qn_voltages_read does. */
gboolean qn_host_voltages(QnObservation *observation, const QnExcerpt *excerpt, float *out,
                          GError **error);

/* channels.h: which channels of a filterbank count, after --mask and --ignore. */
#pragma once

#include "workloads/radio/observation.h"

/* Fills `live`. Fails with QN_ERROR_INPUT. */
gboolean qn_channels_choose(QnObservation *observation, GError **error);

/* figures.h: a burst or a pulsar, as SVG. */
#pragma once

#include "workloads/radio/candidates.h"
#include "workloads/radio/cube.h"

/* Draws the best burst's pulse, waterfall and S/N against DM, from the file. Fails as
 * qn_spectra_read does. */
GBytes *qn_burst_figure(const QnSearch *search, const QnCandidates *bursts, const char *title,
                        GError **error);

/* Draws the profile, sub-integrations and S/N against DM. The last comes from turning the bands, or
 * else from the detections `members`, which may be NULL. */
GBytes *qn_pulsar_figure(const QnCube *cube, const char *title, const GArray *members);

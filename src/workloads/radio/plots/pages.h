/* pages.h: the three kinds of page, as SVG. */
#pragma once

#include "workloads/radio/fold/cube.h"
#include "workloads/radio/plots/page.h"

/* A burst's pulse and waterfall, the plane of DM and time, and S/N against DM. Fails as
 * qn_cutout_new does. */
GBytes *qn_burst_page(const QnFindings *bursts, guint rank, GError **error);

/* A pulsar's profile, its phase against time and against frequency, and S/N against DM and in the
 * plane of the period and its derivative. `best` is the fit of a cube that is not itself one, or
 * NULL. `periods` is NULL for a pulsar that no search has found. */
GBytes *qn_pulsar_page(const QnCube *cube, const QnCube *best, const QnFindings *periods,
                       guint rank);

/* All candidates. `paged` has the ranks of those that have pages, in the order of the pages. */
GBytes *qn_overview_page(const QnFindings *findings, const guint *paged, size_t pages);

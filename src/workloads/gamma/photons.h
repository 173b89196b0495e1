/* photons.h: the events of an FT1 file, ready for barycentring. */
#pragma once

#include "astro/barycentre.h"
#include "base/options.h"
#include "io/sources.h"

/* A bound on the observer's mean speed over a long lag, as a fraction of the speed of light. */
#define QN_GAMMA_OBSERVER_SPEED 1.1e-4

typedef struct {
    double time_s; /* From the epoch: TT, or TDB if the photons are barycentred. */
    double weight;
    size_t row; /* In the file, from 0. */
    QnObserver observer;
} QnPhoton;

typedef struct {
    QnPhoton *list; /* In order of time. */
    size_t count;
    double epoch_mjd;
    gboolean are_barycentred; /* Barycentred photons have no observers. */
    double zero_s;            /* A value of the column TIME, plus this, is a `time_s`. */
} QnPhotons;

static inline double qn_photons_span_s(const QnPhotons *photons)
{
    return photons->list[photons->count - 1].time_s - photons->list[0].time_s;
}

typedef struct {
    char *events;
    char *spacecraft; /* `spacecraft` and `weights` may be NULL. */
    char *weights;
    double least_weight;
    double epoch_mjd; /* 0 for the whole day nearest to the photons' middle. */
} QnPhotonSource;

// clang-format off
#define QN_PHOTON_OPTIONS \
    {"weights", "COLUMN", \
     "the column with each photon's chance of being the source's (default: 1 for all)", QN_TEXT}, \
    {"min-weight", "W", "leave out photons with a weight below W", QN_REAL(0, 1), \
     .needs = "weights"}, \
    {"ft2", "FILE", "the spacecraft's positions, needed if the photons' times are its own", \
     QN_TEXT}
// clang-format on

/* The paths of the source's files other than the events, with commas between. Some are NULL. */
#define QN_PHOTON_SIDE_FILES(source) (source).spacecraft

/* Takes the first operand and QN_PHOTON_OPTIONS. */
gboolean qn_photon_source_parse(const QnArgs *args, QnPhotonSource *source, GError **error);
/* Adds the source's files to a job's sources. */
void qn_photon_source_list(const QnPhotonSource *source, QnSources *sources);
void qn_photon_source_clear(QnPhotonSource *source);

/* Adds what it reads to the hash. Fails with QN_ERROR_INPUT, and as qn_table_read does. */
gboolean qn_photons_read(QnRuntime *rt, const QnPhotonSource *source, QnPhotons *photons,
                         GChecksum *hash, GError **error);

/* Gives the photons their observers. Call it once, after qn_photons_read. Fails with
 * QN_ERROR_STOPPED. */
gboolean qn_photons_observe(QnRuntime *rt, QnPhotons *photons, GError **error);

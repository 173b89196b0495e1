/* photons.h: the events of a mission's FITS file, ready for barycentring. */
#pragma once

#include "astro/spk.h"
#include "astro/timing.h"
#include "base/lanes.h"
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

/* What a search reads of each photon again and again. Both arrays are filled up with zeros to whole
 * blocks. */
typedef struct {
    double ra, dec;
    double *times_s; /* At the barycentre, for that position. */
    double *weights;
} QnPhotonColumns;

typedef struct {
    QnPhoton *list; /* In order of time. */
    size_t count;
    double epoch_mjd;
    gboolean are_barycentred; /* Barycentred photons have no observers. */
    double zero_s;            /* A value of the column TIME, plus this, is a `time_s`. */
    size_t rows;              /* In the file, with those that were left out. */
    const QnSpk *spk;         /* The source's kernel, or NULL for ERFA. */
    int series; /* The JPL ephemeris that barycentres the photons, or has done so; 0 if none is
                   known. */
    QnPhotonColumns columns; /* The arrays are NULL unless qn_photons_aim has made them. */
} QnPhotons;

void qn_photons_clear(QnPhotons *photons);

static inline double qn_photon_weight(const QnPhotons *photons, size_t index)
{
    return photons->columns.weights ? photons->columns.weights[index] : photons->list[index].weight;
}

/* When a photon from `direction` passed the barycentre. */
static inline double qn_photon_passage_s(const QnPhotons *photons, size_t index,
                                         const double direction[3])
{
    const QnPhoton *photon = &photons->list[index];
    return photon->time_s +
           (photons->are_barycentred ? 0 : qn_barycentre_delay(&photon->observer, direction));
}

static inline size_t qn_photon_blocks(const QnPhotons *photons)
{
    return (photons->count + QN_BLOCK - 1) / QN_BLOCK;
}

static inline double qn_photons_span_s(const QnPhotons *photons)
{
    return photons->list[photons->count - 1].time_s - photons->list[0].time_s;
}

static inline double qn_photon_mjd(const QnPhotons *photons, size_t index)
{
    return photons->epoch_mjd + photons->list[index].time_s / QN_DAY_S;
}

static inline QnArrival qn_photon_arrival(const QnPhotons *photons, size_t index)
{
    const QnPhoton *photon = &photons->list[index];
    return (QnArrival){{photons->epoch_mjd, photon->time_s},
                       photons->are_barycentred ? NULL : &photon->observer,
                       0};
}

typedef struct {
    char *events;
    char *spacecraft; /* `spacecraft` and `weights` may be NULL. */
    char *weights;
    double least_weight;
    double epoch_mjd; /* 0 for the whole day nearest to the photons' middle. */
    char *ephemeris;  /* The path of a JPL kernel, or NULL. */
    QnSpk *spk;       /* That kernel, once the photons have been read. */
} QnPhotonSource;

// clang-format off
#define QN_PHOTON_OPTIONS \
    {"weights", "COLUMN", \
     "the column with each photon's chance of being the source's (default: 1 for all)", QN_TEXT}, \
    {"min-weight", "W", "leave out photons with a weight below W", QN_REAL(0, 1), \
     .needs = "weights"}, \
    {"orbit", "FILE", "the spacecraft's positions, needed if the photons' times are its own", \
     QN_TEXT}, \
    {"ft2", "FILE", "the same as --orbit, by Fermi's name for the file", QN_TEXT}, \
    {"ephem", "FILE", "barycentre with this JPL kernel, such as de421.bsp (default: ERFA, to 30 us)", \
     QN_TEXT}
// clang-format on

/* The paths of the source's files other than the events, with commas between. Some are NULL. */
#define QN_PHOTON_SIDE_FILES(source) (source).spacecraft, (source).ephemeris

/* Takes the first operand and QN_PHOTON_OPTIONS. */
gboolean qn_photon_source_parse(const QnArgs *args, QnPhotonSource *source, GError **error);
/* Adds the source's files to a job's sources. */
void qn_photon_source_list(const QnPhotonSource *source, QnSources *sources);
void qn_photon_source_clear(QnPhotonSource *source);

/* Adds what it reads to the hash. Fails with QN_ERROR_INPUT, and as qn_table_read does. */
gboolean qn_photons_read(QnRuntime *rt, QnPhotonSource *source, QnPhotons *photons, GChecksum *hash,
                         GError **error);

/* Gives the photons their observers. Call it once, after qn_photons_read. Fails with
 * QN_ERROR_STOPPED, and as qn_spk_ephemeris does. */
gboolean qn_photons_observe(QnRuntime *rt, QnPhotons *photons, GError **error);

/* Makes the columns, which save time for models at that position and change no result. The photons
 * have their observers. */
void qn_photons_aim(QnPhotons *photons, double ra, double dec);

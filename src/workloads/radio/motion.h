/* motion.h: the telescope's motion along the line of sight, by which an observation's times are
 * moved to the barycentre. Seconds count from the first sample. A NULL motion is none. */
#pragma once

#include "astro/barycentre.h"
#include "workloads/radio/files/recording.h"
#include "workloads/radio/resampling.h"

typedef enum {
    QN_TOPOCENTRIC,
    QN_BARYCENTRIC,
    QN_BARYCENTRIC_IF_KNOWN,
} QnFrameChoice;

typedef struct {
    QnFrameChoice choice;
    char *site; /* A name or X,Y,Z; NULL for the header's. */
    gboolean has_position;
    double ra, dec; /* In radians. */
} QnFrameRequest;

typedef struct {
    double site_m[3], direction[3];
    QnTime start_tt;
    /* When a wavefront that comes with the first sample passes the barycentre, in TDB, less that
     * sample's UTC. Dispersion is not in it. */
    double start_delay_s;
    double v_over_c; /* The mean over the observation; positive away from the source. */
    size_t n_gains;
    double gains_s[]; /* How much the delay has grown, at even steps. */
} QnMotion;

/* Gives the request's site and position to the QnRecording of `recordings`. Sets *motion, which is
 * for g_free, unless their times are to stay as they are. Fails with QN_ERROR_INPUT. */
gboolean qn_motion_settle(const QnRuntime *rt, const QnFrameRequest *request, GPtrArray *recordings,
                          QnMotion **motion, GError **error);
void qn_motion_hash(const QnMotion *motion, GChecksum *hash);

/* The time that passes at the barycentre in the telescope's first `seconds`. */
double qn_motion_elapsed_s(const QnMotion *motion, double seconds);
/* A frequency of light as the barycentre sees it, over the frequency at the telescope. */
double qn_motion_doppler(const QnMotion *motion);

/* For a series of `samples` samples. NULL if there is no motion. */
QnResampling *qn_motion_resampling(const QnMotion *motion, double sample_s, uint64_t samples);

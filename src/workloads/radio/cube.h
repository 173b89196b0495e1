/* cube.h: a pulsar folded on the host, by sub-integration, band and phase. */
#pragma once

#include "workloads/radio/observation.h"

typedef struct {
    QnObservation *observation;
    uint32_t trial;
    double period_s;
    uint32_t parts, bands, bins;
    size_t size;    /* The length of `values`, which is the cube's whole state. */
    double *values; /* The sum of squares, then the counts by part and bin, then the sums. */
} QnCube;

QnCube *qn_cube_new(QnObservation *observation, uint32_t trial, double period_s, uint32_t bins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCube, g_free)

/* The series is folded in pieces, each of which loses its own mean. */
uint64_t qn_cube_pieces(const QnCube *cube);
gboolean qn_cube_add_piece(QnCube *cube, uint64_t piece, GError **error);
/* Whether the counts and sums are right for the first `pieces` pieces. */
gboolean qn_cube_adds_up(const QnCube *cube, uint64_t pieces);

/* The profile, in deviations of a bin, of the parts [first, end), as if the DM were `more_dm`
 * higher. */
void qn_cube_profile(const QnCube *cube, uint32_t first, uint32_t end, double more_dm,
                     double *profile);
/* The S/N and width of the best boxcar on the whole profile. */
double qn_cube_snr(const QnCube *cube, double more_dm, uint32_t *width);

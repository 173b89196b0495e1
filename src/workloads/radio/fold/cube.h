/* cube.h: a folded pulsar, by sub-integration, band and phase, and folding on the host. */
#pragma once

#include "workloads/radio/fold/rotation.h"

enum {
    QN_CUBE_MOST_PARTS = 32,
    QN_CUBE_MOST_BANDS = 32,
};

typedef struct {
    QnObservation *observation;
    uint32_t trial;
    double dm; /* The trial's, unless the cube has been fitted. */
    QnRotation rotation;
    uint64_t samples;
    uint32_t parts, bands, bins;
    size_t size;    /* The length of `values`, which is the cube's whole state. */
    double *values; /* The sum of squares, then the counts by part and bin, then the sums. */
} QnCube;

/* The usual members for all of a trial's series. A part has at least a turn. */
QnCube qn_cube_shape(QnObservation *observation, uint32_t trial, QnRotation rotation,
                     uint32_t bins);
/* An empty cube like `shape`, whose size and values it does not look at. */
QnCube *qn_cube_new(QnCube shape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCube, g_free)

double *qn_cube_counts(const QnCube *cube, size_t part);
double *qn_cube_sums(const QnCube *cube, size_t part, size_t band);
double qn_cube_length_s(const QnCube *cube); /* In the observation's frame. */
double qn_cube_variance(const QnCube *cube); /* Of a sample of the whole band. */

/* The series is folded in pieces, each of which loses its own mean. */
uint64_t qn_cube_pieces(const QnCube *cube);
/* Adds a piece to `count` cubes of one trial, from one reading. */
gboolean qn_cubes_add_piece(QnCube *const *cubes, size_t count, uint64_t piece, GError **error);
/* Takes off each band's mean, for a cube that was not folded in pieces. */
void qn_cube_centre(QnCube *cube);
/* For a cube of one band. Takes off each part's mean, and lowers the variance to the parts' scatter
 * about their common profile, so that noise which is slower than a turn does not count. */
void qn_cube_level_parts(QnCube *cube);
/* Fails with QN_ERROR_CHECK unless the counts and sums are right for the first `pieces` pieces. */
gboolean qn_cube_check(const QnCube *cube, uint64_t pieces, GError **error);
/* Whether all values are finite, and none is negative that cannot be. */
gboolean qn_cube_is_sound(const QnCube *cube);

/* A cube of one part that has the same profiles, and gives them much sooner. */
QnCube *qn_cube_join_parts(const QnCube *cube);

/* The profile, in deviations of a bin, as if the DM were `more_dm` higher. */
void qn_cube_profile(const QnCube *cube, double more_dm, double *profile);
/* The S/N and width of the best boxcar on the profile. */
double qn_cube_snr(const QnCube *cube, double more_dm, uint32_t *width);

/* Each range leaves out its end. Bands count from the top down. */
typedef struct {
    uint32_t first_part, end_part, first_band, end_band;
} QnCubeBox;

/* Which of a turn's `columns` holds the middle of a bin. */
size_t qn_cube_column(const QnCube *cube, size_t bin, size_t columns);
/* The mean sample of the box in each of a turn's `columns`; NaN for a column that has none. */
void qn_cube_means(const QnCube *cube, QnCubeBox box, size_t columns, double *means);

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
/* Adds a piece to `count` cubes of one trial, from one reading. */
gboolean qn_cubes_add_piece(QnCube *const *cubes, size_t count, uint64_t piece, GError **error);
/* Whether the counts and sums are right for the first `pieces` pieces. */
gboolean qn_cube_adds_up(const QnCube *cube, uint64_t pieces);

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

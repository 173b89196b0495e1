/* points.h: the residues, or points, that a test keeps for its proof, each in its own side file.
 *
 * No trouble with the points ever ends the test. A lack of room that outlasts the phase's patience
 * lowers the proof's power instead, to the highest for which the disk has room. */
#pragma once

#include "workloads/mersenne/job.h"

typedef struct QnPoints QnPoints;

/* For a test at iteration `done`. Logs how much of the disk the proof will take. */
QnPoints *qn_points_new(QnPhaseContext *ctx, uint64_t done);
void qn_points_free(QnPoints *points);

/* The first iteration after `done` that is to be kept, or UINT64_MAX. */
uint64_t qn_points_next(const QnPoints *points, uint64_t done);

/* Writes `residue` in another thread. This and qn_points_flush fail only with QN_ERROR_STOPPED. */
gboolean qn_points_keep(QnPoints *points, uint32_t iteration, GBytes *residue, GError **error);
/* Waits until all the points so far are on the disk. */
gboolean qn_points_flush(QnPoints *points, GError **error);

/* The highest power, up to the job's, for which the files up to iteration `done` exist. */
unsigned qn_points_power(const QnPhaseContext *ctx, uint64_t done);

void qn_points_delete_level(const QnPhaseContext *ctx, unsigned level);

GBytes *qn_point_read(const QnPhaseContext *ctx, uint32_t iteration, GError **error);
/* Overwrites a point that has proved wrong. */
gboolean qn_point_replace(QnPhaseContext *ctx, uint32_t iteration, GBytes *residue, GError **error);

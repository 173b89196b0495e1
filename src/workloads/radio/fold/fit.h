/* fit.h: the period, its derivative and the DM at which a folded pulsar is brightest. */
#pragma once

#include "workloads/radio/fold/cube.h"
#include "workloads/radio/tones.h"

/* The cube's harmonics along the time, from -1/2 to 1/2, with as many as stand out from the noise.
 * An offset's r and z count turns in the cube's length. Noise gives each a power of 1. */
void qn_cube_tones(const QnCube *cube, QnTones *tones);

/* Returns the cube with its profiles turned, to the nearest bin, into line at the best values,
 * which become its own. The search spans up to two turns in the period and across the band. */
QnCube *qn_cube_fit(const QnCube *cube);

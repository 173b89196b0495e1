/* period_plane.h: how a folded pulsar's S/N changes with its period and the period's derivative. */
#pragma once

#include "workloads/radio/fold/cube.h"
#include "workloads/radio/plots/page.h"

/* Draws the plane about the cube's own values, and above it the cut through them. */
void qn_draw_period_plane(QnPicture *picture, const QnPageColumn *column, const QnCube *cube);

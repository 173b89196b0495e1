/* aim_grid.h: the points of the sky and the orbits that a search tries. */
#pragma once

#include "workloads/waves/aim.h"

/* The first two axes lie in the sky, along the directions that the data tell best and worst. */
typedef struct {
    QnAxis axes[QN_AIMS];
    double loss[QN_AIMS]; /* An offset d along an axis loses the share loss d^2 of 2F. */
    double sky_angle;     /* From east to the first axis. */
    uint64_t count;
} QnAimGrid;

/* `room` is how far the frequency and f1dot may move to make up for an offset; 0 for not at all.
 * Fails with QN_ERROR_INPUT. */
gboolean qn_aim_grid_init(QnAimGrid *grid, const QnWavesData *data, const QnWavesBox *box,
                          const double room[2], GError **error);

/* The values of the axes at a point of the grid. */
void qn_aim_grid_place(const QnAimGrid *grid, uint64_t index, double place[QN_AIMS]);
QnAim qn_aim_at(const QnAimGrid *grid, uint64_t index);

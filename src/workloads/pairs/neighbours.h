/* neighbours.h: samples of an arranged survey's catalogues, and searches for nearby points. Both
 * use the tiles, and so take little time however large a catalogue is. */
#pragma once

#include "workloads/pairs/survey.h"

/* About `wanted` points of non-zero weight, or all if there are fewer, as pointers to QnPoint.
 * Neither the choice nor its order depends on the order of the rows, and any start of the array is
 * a fair sample too. */
GPtrArray *qn_survey_sample(const QnSurvey *survey, QnPairsRole role, size_t wanted);

enum {
    QN_MAX_NEIGHBOURS = 16,
};

typedef struct {
    double distance2;     /* Infinite if there is no such neighbour. */
    const QnPoint *point; /* If several are at that distance, the least by qn_point_compare. */
} QnNeighbour;

/* The nearest point to `from` for a `rank` of 1, the next for 2, and so on. `from` itself is not
 * its own neighbour, and a copy of it is one only if `with_copies`. */
QnNeighbour qn_survey_neighbour(const QnSurvey *survey, QnPairsRole role, const QnPoint *from,
                                size_t rank, gboolean with_copies);

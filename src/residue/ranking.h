/* ranking.h: the shapes of each field for a request, by a model of their cost. Private to the
 * planner. Costs are picoseconds a squaring on an H100. */
#pragma once

#include "residue/planner.h"

enum {
    QN_RANKED_SHAPES = 3, /* This many shapes of a field are worth a trial. */
};

typedef struct {
    QnShape shape; /* In its `split` variant. */
    double cost;
} QnCandidate;

/* Each gives QnCandidate, likeliest to be fastest first; there may be none. */
GArray *qn_rank_real(const QnDeviceInfo *device, const QnShapeRequest *request);
GArray *qn_rank_fitted(const QnDeviceInfo *device, const QnShapeRequest *request);
GArray *qn_rank_fermat(const QnDeviceInfo *device, const QnShapeRequest *request);

int qn_cheapest_first(const void *left, const void *right);

/* Whether the shape takes the request's number, and may run on the device in the request's way. */
gboolean qn_shape_suits(const QnDeviceInfo *device, const QnShapeRequest *request,
                        const QnShape *shape);
/* The cost, and more if the shape's launches would keep the host busy. */
double qn_cost_with_launches(const QnDeviceInfo *device, const QnShapeRequest *request,
                             const QnShape *shape, double cost);

/* boxcars.h: the search for single pulses on the device. A detection's place is its first sample,
 * its trial its row, and its detail the number of its width. */
#pragma once

#include "workloads/radio/boxcar_plan.h"
#include "workloads/radio/tools.h"

typedef struct QnBoxcars QnBoxcars;

/* A segment's start and length are multiples of the grain. */
uint32_t qn_boxcars_grain(const QnBoxcarPlan *plan);

void qn_boxcars_need(const QnBoxcarPlan *plan, uint32_t batch, uint32_t segment, QnNeed *need);

/* Borrows its arguments. */
QnBoxcars *qn_boxcars_new(const QnTools *tools, const QnBoxcarPlan *plan, uint32_t batch,
                          uint32_t segment, GError **error);
void qn_boxcars_free(QnBoxcars *boxcars);

/* Chooses the first `count` rows. `samples` has the lengths of their series. */
gboolean qn_boxcars_choose(QnBoxcars *boxcars, const uint64_t *samples, uint32_t count,
                           GError **error);

typedef struct {
    QnBuffer *series;
    uint32_t pitch;
    uint64_t origin; /* The sample that the rows begin with: a window before the start, or 0. */
    uint64_t start, end;
    uint32_t longest;                         /* No wider boxcar is tried. */
    double least, typical_power, known_sigma; /* These four are as in the plan. */
    uint32_t prelude;
} QnSeriesSegment;

gboolean qn_boxcars_search(QnBoxcars *boxcars, const QnSeriesSegment *segment, QnSink *sink,
                           GError **error);

/* metric.h: what an offset from a signal costs, from the cycles that it adds to each SFT. Each
 * segment has a phase of its own, so the cycles count from their segment's mean. */
#pragma once

#include "workloads/waves/aim.h"

typedef struct {
    const QnWavesData *data;
    const QnWavesBox *box;
    double *weights; /* They add up to 1. */
} QnMetric;

QnMetric qn_metric_new(const QnWavesData *data, const QnWavesBox *box); /* Borrows both. */
void qn_metric_clear(QnMetric *metric);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnMetric, qn_metric_clear)

/* The cycles of a unit of the frequency, or of a derivative. */
double *qn_cycles_of_spin(const QnMetric *metric, int order);
/* The cycles of a unit along an axis of the aims. The first axis lies `sky_angle` north of east. */
double *qn_cycles_of_aim(const QnMetric *metric, double sky_angle, const double place[QN_AIMS],
                         int axis);

/* For the same cycles twice, this is the share of 2F that they lose. */
double qn_metric_product(const QnMetric *metric, const double *left, const double *right);
/* Takes `factor` times `other` from the cycles. */
void qn_metric_take(const QnMetric *metric, double *cycles, double factor, const double *other);

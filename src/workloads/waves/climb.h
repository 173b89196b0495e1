/* climb.h: finds the peak of 2F near a template, between the points of the grid. */
#pragma once

#include "workloads/waves/fstat.h"

typedef struct {
    QnSpin spin;
    double place[QN_AIMS]; /* On the axes of the grid's aims. */
} QnTemplate;

/* It stays within the box. */
QnTemplate qn_climb(const QnWavesGrid *grid, QnTemplate start);

QnEmission *qn_template_emissions(const QnWavesGrid *grid, const QnTemplate *at);

/* detectors.h: the interferometers, and how each sees a point of the sky. */
#pragma once

#include "astro/barycentre.h"

/* In the order of their names. */
typedef enum {
    QN_G1,
    QN_H1,
    QN_H2,
    QN_K1,
    QN_L1,
    QN_V1,
    QN_DETECTORS,
} QnDetector;

#define QN_DETECTOR_NAMES "G1, H1, H2, K1, L1 and V1"

int qn_detector_named(const char *name); /* Returns -1 for an unknown name. */
const char *qn_detector_name(int detector);

typedef struct {
    double delay_s; /* The barycentre's time, on the scale of GPS, less the detector's. */
    double rate;    /* The derivative of the barycentre's time by the detector's. */
    double a, b;    /* The antenna patterns. */
    /* From the barycentre, in light-seconds and as a share of the speed of light. */
    double place[3], velocity[3];
} QnView;

QnView qn_detector_view(int detector, double gps_s, double ra, double dec);

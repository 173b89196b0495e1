/* detectors.h: the interferometers, and how each sees a point of the sky. */
#pragma once

#include "astro/barycentre.h"

enum {
    QN_DETECTORS = 3,
};

/* Detectors are numbered in the order of their names. Returns -1 for an unknown name. */
int qn_detector_named(const char *name);
const char *qn_detector_name(int detector);

typedef struct {
    double delay_s; /* The barycentre's time, on the scale of GPS, less the detector's. */
    double rate;    /* The derivative of the barycentre's time by the detector's. */
    double a, b;    /* The antenna patterns. */
} QnView;

QnView qn_detector_view(int detector, double gps_s, double ra, double dec);

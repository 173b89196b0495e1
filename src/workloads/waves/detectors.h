/* detectors.h: the interferometers, and how each sees a point of the sky. */
#pragma once

#include "astro/barycentre.h"

enum {
    QN_DETECTORS = 3,
};

/* They are numbered in the order of their names. -1 for an unknown one. */
int qn_detector_named(const char *name);
const char *qn_detector_name(int detector);

typedef struct {
    double delay_s; /* The barycentre's time, on the scale of GPS, less the detector's. */
    double rate;    /* Of the former by the latter. */
    double a, b;    /* The antenna patterns. */
} QnView;

QnView qn_detector_view(int detector, double gps_s, double ra, double dec);

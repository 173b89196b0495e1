/* bounds.h: the chance that P-1 finds a factor of 2^p - 1, and the bounds that pay best. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define QN_MIN_B1 3
#define QN_MAX_B1 UINT64_C(100000000)
#define QN_MAX_B2 UINT64_C(4000000000) /* Its square must fit 64 bits. */

typedef struct {
    uint64_t b1;
    uint64_t b2; /* There is a stage 2 if b2 exceeds b1. */
} QnPm1Bounds;

/* What is known of a number, and what a factor of it is worth. */
typedef struct {
    uint32_t p;
    double bits_factored; /* No unknown factor has fewer bits. */
    double tests_saved;
} QnProspect;

/* How far GIMPS usually takes trial factoring. */
double qn_usual_bits_factored(uint32_t p);

/* The chance that either stage finds a factor. */
double qn_pm1_chance(const QnProspect *prospect, QnPm1Bounds bounds);

/* Fills in the bounds that are 0, to maximise the squarings saved less the squarings spent. */
QnPm1Bounds qn_pm1_choose_bounds(const QnProspect *prospect, QnPm1Bounds given);

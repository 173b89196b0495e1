/* timing.h: the phase that a pulsar's timing model gives to an arrival. docs/timing.md describes
 * the model. Threads may share one. */
#pragma once

#include "astro/barycentre.h"
#include "astro/par.h"

typedef struct {
    const QnPar *par;
    gboolean has_position;
    QnFrame frame;    /* At POSEPOCH. East and north are those of the par file's coordinates. */
    double motion[2]; /* East and north, in radians a second. */
    long double zero; /* The turns at which the phase is 0. */
} QnTiming;

typedef struct {
    QnTime time;                /* TT at the observer, or TDB at the barycentre. */
    const QnObserver *observer; /* NULL at the barycentre; else the model needs a position. */
    double mhz;                 /* The frequency as the barycentre sees it; 0 for no dispersion. */
} QnArrival;

/* Borrows `par`. The phase counts from PEPOCH; reference.h moves its zero to TZRMJD. */
QnTiming qn_timing_of(const QnPar *par);

/* The unit vector to the pulsar. */
void qn_timing_direction(const QnTiming *timing, QnTime time, double direction[3]);

/* When the arrival passed the barycentre, in TDB, less its own time. Dispersion is not in it. */
double qn_timing_delay(const QnTiming *timing, const QnArrival *arrival);

/* The turns since the zero of phase. */
long double qn_timing_turns(const QnTiming *timing, const QnArrival *arrival);

/* The fraction of those turns, from 0 to 1. It is NaN if the model has no value at that time, or if
 * the turns are too many for a thousandth of one to be held. */
double qn_timing_phase(const QnTiming *timing, const QnArrival *arrival);

/* The frequency, or a derivative of it, by the keys F0, F1 and so on alone. */
double qn_timing_spin(const QnTiming *timing, double mjd, unsigned derivative);

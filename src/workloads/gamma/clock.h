/* clock.h: what the times in a mission's table mean, by its header. Functions fail with
 * QN_ERROR_INPUT. */
#pragma once

#include "astro/barycentre.h"
#include "table/table.h"

/* These numbers are hashed into a job's name. */
typedef enum {
    QN_AT_SPACECRAFT = 0,
    QN_AT_GEOCENTRE = 1,
    QN_AT_BARYCENTRE = 2,
} QnClockPlace;

typedef struct {
    QnTime reference; /* MJDREF. */
    double offset_s;  /* TIMEZERO. */
    /* The rest is only for events. */
    double to_middle_s; /* From an event's stamp to the middle of its tick. */
    QnClockPlace place;
    int series; /* The JPL ephemeris that PLEPHEM names, or 0. */
} QnClock;

gboolean qn_clock_of_events(const QnTable *table, QnClock *clock, GError **error);

/* Another table of the same observation. *shift_s takes a time of the events, as their file has it,
 * to the other table's scale. A table with no MJDREF has that of the events. */
gboolean qn_clock_shift_to(const QnClock *events, const QnTable *table, double *shift_s,
                           GError **error);

/* The time at which the table's own times are 0. */
static inline QnTime qn_clock_zero(const QnClock *clock)
{
    return (QnTime){clock->reference.mjd, clock->reference.seconds + clock->offset_s};
}

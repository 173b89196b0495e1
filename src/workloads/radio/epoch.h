/* epoch.h: what the times of every output refer to: the MJD of the first sample, the reference
 * frequency and the frame. */
#pragma once

#include "table/results.h"
#include "workloads/radio/observation.h"

/* The MJD of a moment `seconds` after the first sample; NaN if the file gives no start. */
double qn_epoch_mjd(const QnObservation *observation, double seconds);

/* The top of the band. It is NaN if the band is not known, and for a barycentred series, whose
 * maker may have moved it to an infinite frequency. */
double qn_epoch_mhz(const QnObservation *observation);

/* Adds `start_mjd`, `reference_mhz` and `frame` to a result. */
void qn_epoch_add(const QnObservation *observation, json_t *result);

/* Logs the same facts, for the sake of other programs' formats that have no place for them. */
void qn_epoch_log(const QnObservation *observation);

/* The three columns that end each table, of which the first has the name `mjd`, and their values in
 * a row that tells of the moment `seconds`. */
/* clang-format off */
#define QN_EPOCH_COLUMNS(mjd)                           \
    {.name = (mjd), QN_RESULT_REAL, "%.11f"},           \
    {.name = "reference_mhz", QN_RESULT_REAL, "%.12g"}, \
    {.name = "barycentric", QN_RESULT_INTEGER, "%.0f"}
/* clang-format on */
#define QN_EPOCH_VALUES(observation, seconds)                                                      \
    qn_epoch_mjd(observation, seconds), qn_epoch_mhz(observation), (observation)->head->barycentric

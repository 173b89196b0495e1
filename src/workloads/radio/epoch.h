/* epoch.h: what the times of every output refer to: the MJD of the first sample, the reference
 * frequency and the frame. */
#pragma once

#include "table/results.h"
#include "workloads/radio/observation.h"

/* The MJD in the frame, of a moment `seconds` after the first sample by the file's clock. It is NaN
 * if the file gives no start. */
double qn_epoch_mjd(const QnObservation *observation, double seconds);

/* The top of the band, as it is seen in the frame. It is NaN if the band is not known, and for a
 * barycentred series, whose maker may have moved it to an infinite frequency. */
double qn_epoch_mhz(const QnObservation *observation);

gboolean qn_epoch_is_barycentric(const QnObservation *observation);
const char *qn_epoch_frame(const QnObservation *observation);

/* A shallow copy of the trial's recording, for the header of a series that is made from it. If
 * quern barycentres, the start is that at an infinite frequency, as PRESTO has it. */
QnRecording qn_epoch_of_series(const QnObservation *observation, uint32_t trial);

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
    qn_epoch_mjd(observation, seconds), qn_epoch_mhz(observation),                                 \
        qn_epoch_is_barycentric(observation)

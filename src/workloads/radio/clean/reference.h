/* reference.h: kernels/radio_clean.cl in plain C, for checks, folds and plots. */
#pragma once

#include "workloads/radio/clean/cleaner.h"

/* `spectra` is [time][channel] as qn_packed_unpack gives it. `strips` gets one for each row. */
void qn_survey_strip(const QnObservation *observation, const float *spectra, QnStrip *strips);

/* A run of spectra within one block. Its bytes are [row][time]. */
typedef struct {
    uint64_t first; /* A multiple of 4, as `count` is. */
    size_t count;
    uint8_t *bytes;
} QnRun;

/* The first pass. Unless `sums` is NULL, it gets [band][time], with the rows a block apart. */
void qn_equalise_run(const QnObservation *observation, const float *spectra, const QnCell *cells,
                     const QnRun *run, uint32_t *sums);
/* The second pass, with the correction of the run's stretch. */
void qn_correct_run(const QnCleanPlan *plan, const QnCorrection *correction, const QnRun *run);

/* What the device has made of one strip, and of a run at the strip's start. */
typedef struct {
    QnRun run;
    const QnStrip *strips;
    const QnCell *cells;
    const uint32_t *sums;
} QnFirstPass;

/* These two fail with QN_ERROR_CHECK. The strip starts at spectrum `place` of `packed`. */
gboolean qn_first_pass_agrees(const QnObservation *observation, const QnPacked *packed,
                              size_t place, const QnFirstPass *made, GError **error);
gboolean qn_run_agrees(const QnCleanPlan *plan, const QnRun *want, const uint8_t *got,
                       const char *what, GError **error);

/* Reads a filterbank through both passes, as qn_spectra_read reads it raw: a row of `count` floats
 * for each live channel, with a mean of 0. One thread at a time. */
gboolean qn_clean_read(QnObservation *observation, uint64_t first, size_t count, float *rows,
                       GError **error);

/* delays.h: the delays with which a filterbank is dedispersed.
 *
 * Raw data get each trial's exact delays. A search of cleaned data may trade a little S/N for time,
 * in two ways. Where a channel smears a pulse over many samples, the series sums 2 or 4 of them.
 * And a group of neighbouring trials shares the sums of its subbands, which are made at one DM, in
 * a few phases of a sample; each trial then only shifts and adds those sums. Each of the three
 * errors adds at most a twentieth to the variance of the narrowest pulse that the data can hold. */
#pragma once

#include "workloads/radio/observation.h"

enum {
    QN_MOST_SUMMED = 4,
    QN_MOST_SHIFT = 2048, /* In samples, among the trials of a group. */
    QN_MOST_PHASES = 4,
};

typedef struct {
    uint32_t first, count;
    uint32_t summed;
    uint32_t phases; /* 0 if the trials share nothing. */
    double dm;
} QnDmGroup;

struct QnDelays {
    const QnObservation *observation;
    uint32_t rows, subband, subbands; /* A subband has `subband` rows; the last may have fewer. */
    double *lags, *subband_lags;      /* In samples, for a unit of DM. */
    /* The smearing in a channel, likewise. It is 0 if the user has chosen the DMs, as for data that
     * were dedispersed coherently within their channels. */
    double smear;
    GArray *groups; /* An array of QnDmGroup, by rising DM. */
    uint32_t most_summed;
    uint64_t table_words;  /* The delays and places of subbands that all trials need. */
    double phases_a_trial; /* Over the trials that share. */
};

/* Borrows the observation. */
QnDelays *qn_delays_new(const QnObservation *observation, const QnDmRequest *request);
void qn_delays_free(QnDelays *delays); /* Accepts NULL. */

const QnDmGroup *qn_group_of(const QnDelays *delays, uint32_t trial);

/* These two write each row's delay to out[row * stride]: in the subbands of one phase of a group,
 * and in all for a trial. */
void qn_phase_delays(const QnDelays *delays, const QnDmGroup *group, uint32_t phase, uint32_t *out,
                     size_t stride);
void qn_trial_delays(const QnDelays *delays, uint32_t trial, uint32_t *out, size_t stride);

/* The trial takes the subband in phase `step % phases`, and `step / phases` sums later. */
uint32_t qn_subband_step(const QnDelays *delays, const QnDmGroup *group, uint32_t trial,
                         uint32_t subband);

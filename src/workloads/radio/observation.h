/* observation.h: what a radio job works on: its recordings, how they are cleaned, and the trial
 * DMs. A trial's series has the times of the top of the band, and ends when the bottom does. */
#pragma once

#include "io/sources.h"
#include "workloads/radio/clean/plan.h"
#include "workloads/radio/files/mask.h"
#include "workloads/radio/motion.h"
#include "workloads/radio/spans.h"

#define QN_DISPERSION (1 / 2.41e-4) /* s MHz^2 for a unit of DM, as PRESTO has it. */
#define QN_NARROWEST_PULSE_S 40e-6  /* A filterbank's plans are made for no narrower pulse. */

typedef struct {
    gboolean is_auto;
    GArray *masked, *ignored; /* QnSpan of channel numbers, and of MHz; or NULL. */
    gboolean masks_itself;
    char *mask_path; /* A mask of rfifind's, and what has been read from it; or NULL. */
    QnMask *mask;
    QnIfs ifs;
    gboolean zero_dm;
    double clip; /* In deviations; or 0. */
} QnCleaning;

typedef struct {
    gboolean is_given;
    gboolean is_suggested; /* A par file has given it, and a series keeps its own. */
    double low, high;
    double step;      /* 0 to follow the smearing. */
    double tolerance; /* By how much the steps may widen a pulse. */
    double blur_s;    /* What the search cannot resolve anyway. */
    /* For a cleaned filterbank: what the search allows of delays.h, and needs of the cleaning. */
    gboolean may_share, may_sum, has_bursts;
    double slowest_s;
    const GArray *listed; /* The DMs themselves, rising; or NULL. */
} QnDmRequest;

typedef struct QnLevels QnLevels;
typedef struct QnDelays QnDelays;
typedef struct QnCleaner QnCleaner;

typedef struct {
    QnRuntime *rt;
    GPtrArray *recordings;   /* Only time series may be several; they are sorted by DM. */
    const QnRecording *head; /* The first recording. */
    uint64_t samples;        /* The length of the longest recording. */
    /* A search for bursts in a cleaned filterbank starts its series so many samples before the
     * file, for the sweeps that have entered the band by then. */
    uint32_t prelude;
    QnCleaning cleaning;
    QnFrameRequest frame;
    QnMotion *motion; /* NULL unless quern moves the times to the barycentre. */
    GArray *live;     /* The uint32_t numbers of the channels that count, from the top down. */
    GArray *dms;      /* Rising. */
    /* Voltages are transformed in blocks, which keep `fft_kept` points after `fft_margin`. */
    uint32_t fft_length, fft_kept, fft_margin;
    double typical_power;    /* The power of voltages, where they are not zero. */
    uint32_t power_order;    /* The order of its gamma distribution. */
    float *gains;            /* What the voltages of each live channel are multiplied by. */
    QnLevels *levels;        /* See absent.h. */
    QnDelays *delays;        /* For a filterbank (delays.h). */
    QnCleanPlan clean_plan;  /* This member and the next are for a cleaned one. */
    QnCleaner *host_cleaner; /* What the host has learnt so far, or NULL. */
    _Atomic gboolean has_told_of_repairs, has_told_of_filling;
} QnObservation;

QnObservation *qn_observation_new(void);
void qn_observation_free(QnObservation *observation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnObservation, qn_observation_free)

/* inputs.c: opens, joins and adds the files, reads the mask, finds the motion, and notes the files
 * in `sources`. Call it once the cleaning and the frame are set. Fails as qn_recording_open does.
 */
gboolean qn_observation_open(QnObservation *observation, QnRuntime *rt, char *const *paths,
                             QnSources *sources, GError **error);
/* Takes `recording`, which must be a series unless it is the first. This function and the next fail
 * with QN_ERROR_INPUT. */
gboolean qn_observation_add(QnObservation *observation, QnRecording *recording, GError **error);
/* Call it once all recordings are added and the cleaning is set. */
gboolean qn_observation_settle(QnObservation *observation, QnRuntime *rt,
                               const QnDmRequest *request, GError **error);

/* The length of the longest series that a search makes, and where a sample of it is in the file. */
static inline uint64_t qn_searched_samples(const QnObservation *observation)
{
    return observation->prelude + observation->samples;
}

static inline int64_t qn_in_file(const QnObservation *observation, uint64_t sample)
{
    return (int64_t)sample - observation->prelude;
}

/* Whether it is a filterbank under `--clean auto`. */
gboolean qn_is_cleaned(const QnObservation *observation);
double qn_row_mhz(const QnObservation *observation, uint32_t row); /* A row is a live channel. */

/* How many samples of the file a sample of the trial's series sums on the device. */
uint32_t qn_trial_summed(const QnObservation *observation, uint32_t trial);
double qn_trial_dm(const QnObservation *observation, uint32_t trial);
const QnRecording *qn_trial_recording(const QnObservation *observation, uint32_t trial);
uint64_t qn_trial_samples(const QnObservation *observation, uint32_t trial);

uint64_t qn_shortest_samples(const QnObservation *observation); /* Among the trials. */
/* The fewest decimals that tell all DMs apart, and at least two. */
int qn_dm_decimals(const QnObservation *observation);

/* The delay of a unit of DM in s MHz^2, at the frequencies that the telescope sees. */
double qn_dispersion(const QnObservation *observation);
/* How much later a pulse comes at `mhz` than at the top of the band, in samples. */
double qn_lag(const QnObservation *observation, double dm, double mhz);
uint32_t qn_delay(const QnObservation *observation, double dm, double mhz); /* Rounded. */
/* The lag across the band for each unit of DM; 0 if the band is not known. */
double qn_sweep(const QnObservation *observation);
/* The samples that dedispersion costs a series. */
uint32_t qn_shortfall(const QnObservation *observation, double dm);

/* The step that a plan would take from `dm`. */
double qn_dm_step(const QnObservation *observation, const QnDmRequest *request, double dm);

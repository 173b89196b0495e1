/* rotation.h: the phase that a fold gives to each sample, from a frequency and its derivative or
 * from a timing model. */
#pragma once

#include "astro/reference.h"
#include "workloads/radio/observation.h"

/* A par file, and what ties it to an observation. */
typedef struct {
    char *path, *ephemeris_path, *skipped_keys; /* The last two may be NULL. */
    QnPar *par;
    QnTiming timing;
    QnSpk *spk;
    QnEphemeris *ephemeris;
} QnPulsarModel;

typedef struct {
    /* At the first sample, in the observation's frame. With a model, the mean frequency and 0. */
    double freq, fdot;
    const QnPulsarModel *model; /* Or NULL. */
} QnRotation;

/* Reads the files and adds them to `hash`. It sets the frame, and any position that the request
 * lacks. This function and the next fail with QN_ERROR_INPUT. */
gboolean qn_pulsar_model_read(QnPulsarModel *model, QnSources *sources, QnFrameRequest *frame,
                              GChecksum *hash, GError **error);
/* Call it once the observation is settled. */
gboolean qn_pulsar_model_apply(QnPulsarModel *model, const QnObservation *observation,
                               QnRotation *rotation, GError **error);
void qn_pulsar_model_clear(QnPulsarModel *model);

/* The phase of the middle of a span's sample i is start + step i + bend i^2, in units of 2^-64
 * turns. The device has the same struct. */
typedef struct {
    uint64_t start, step, bend;
} QnTurns;

QnTurns qn_rotation_span(const QnRotation *rotation, const QnObservation *observation,
                         uint64_t first, uint64_t count);

static inline uint32_t qn_turns_bin(const QnTurns *turns, uint64_t sample, uint32_t bins)
{
    const uint64_t phase = turns->start + (turns->step + turns->bend * sample) * sample;
    return (uint32_t)((phase >> 32) * bins >> 32);
}

static inline double qn_rotation_pdot(const QnRotation *rotation)
{
    return rotation->fdot == 0 ? 0 : -rotation->fdot / (rotation->freq * rotation->freq);
}

/* Fuzzes radio files, as far as the series that is made from one. */
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/radio.h"

static void read_recording(const char *path)
{
    QnRuntime rt = {0};
    g_autoptr(GError) error = NULL;
    g_autoptr(QnObservation) observation = qn_observation_new();
    QnRecording *recording = qn_recording_open(&rt, path, &error);
    if (!answered(recording != NULL, &error) || !qn_observation_add(observation, recording, NULL))
        return;
    observation->cleaning.clip = recording->kind == QN_VOLTAGES ? 0 : 3;
    observation->cleaning.masks_itself = recording->kind == QN_FILTERBANK && recording->samples % 2;
    if (!qn_observation_settle(observation, &rt, &(QnDmRequest){.step = 400}, NULL))
        return;
    const uint32_t trial = observation->dms->len - 1;
    const QnExcerpt excerpt =
        qn_excerpt_of(observation, trial, 0, qn_trial_samples(observation, trial));
    g_assert(excerpt.count > 0 &&
             excerpt.count - MIN(recording->lost, excerpt.count) <= 8 * recording->file_bytes);
    g_free(qn_host_series(observation, &excerpt, NULL));
}

static void read_mask(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnRecording) recording = qn_synthetic_filterbank(1000, 4);
    g_autoptr(QnMask) mask = qn_mask_read(&(QnRuntime){0}, path, recording, &error);
    if (answered(mask != NULL, &error))
        qn_mask_mark(mask, 0, recording->samples, (uint8_t[4]){0});
}

/* A file of SIGPROC or PSRDADA, PRESTO's .inf or mask, or a list of channels. */
void fuzz_radio(GBytes *input)
{
    put_file("a.inf", g_bytes_ref(input));
    put_file("a.dat", g_bytes_ref(input));
    read_recording("a.dat");
    read_mask("a.inf");
    g_autoptr(GArray) spans = NULL;
    g_autoptr(GError) error = NULL;
    answered(qn_spans_parse("--mask", "a.inf", 0, &spans, &error), &error);
}

/* As as_fits takes it. */
void fuzz_psrfits(GBytes *input)
{
    put_file("a.fits", as_fits(input));
    read_recording("a.fits");
}

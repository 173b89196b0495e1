/* synthetic.c: made-up recordings, for checks and benchmarks. */
#include "base/random.h"
#include "workloads/radio/files/recording.h"

static QnRecording *complete(QnRecording recording)
{
    recording.polarisations = recording.summed = 1;
    recording.mhz = g_new0(double, recording.channels);
    g_strlcpy(recording.source, "noise", sizeof recording.source);
    return g_memdup2(&recording, sizeof recording);
}

QnRecording *qn_synthetic_series(uint64_t samples, double sample_s, QnRecipe recipe)
{
    return complete((QnRecording){.kind = QN_SERIES,
                                  .samples = samples,
                                  .sample_s = sample_s,
                                  .channels = 1,
                                  .bits = 32,
                                  .recipe = recipe});
}

QnRecording *qn_synthetic_filterbank(uint64_t samples, uint32_t channels)
{
    const double width = 400.0 / channels;
    QnRecording *recording = complete((QnRecording){.kind = QN_FILTERBANK,
                                                    .samples = samples,
                                                    .sample_s = 64e-6,
                                                    .channels = channels,
                                                    .low_mhz = 1182 + width,
                                                    .high_mhz = 1582,
                                                    .channel_mhz = width,
                                                    .bits = 8});
    for (uint32_t c = 0; c < channels; c++)
        recording->mhz[c] = 1582 - width * c;
    return recording;
}

QnRecording *qn_synthetic_voltages(uint64_t samples)
{
    return complete((QnRecording){.kind = QN_VOLTAGES,
                                  .samples = samples,
                                  .sample_s = 0.4e-6,
                                  .channels = 1,
                                  .low_mhz = 1418.75,
                                  .high_mhz = 1421.25,
                                  .channel_mhz = 2.5,
                                  .bits = 1});
}

static float sample_at(const QnRecipe *recipe, uint64_t index)
{
    int sum = -1020;
    for (uint64_t word = qn_splitmix(recipe->seed, index); word; word >>= 8)
        sum += (int)(word & 0xFF);
    return (float)sum + recipe->level +
           ((uint32_t)index * recipe->step < recipe->width ? recipe->amplitude : 0);
}

void qn_synthetic_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out)
{
    const size_t unit = recording->kind == QN_SERIES ? sizeof(float) : sizeof(uint64_t);
    for (uint64_t at = offset; at < offset + size; at += unit - at % unit) {
        union {
            uint64_t word;
            float sample;
            char bytes[8];
        } value;
        if (recording->kind == QN_SERIES)
            value.sample = sample_at(&recording->recipe, at / unit);
        else
            value.word = qn_splitmix(recording->recipe.seed, at / unit);
        memcpy((char *)out + (at - offset), value.bytes + at % unit,
               MIN(unit - at % unit, offset + size - at));
    }
}

/* stretches.c: which of a recording's samples were observed, and where they are stored. */
#include "workloads/radio/files/formats.h"

static const uint32_t ABSENT_BITS = 0x7FC0AB5E; /* A quiet NaN that no arithmetic makes. */

float qn_absent_value(void)
{
    float value = 0;
    memcpy(&value, &ABSENT_BITS, sizeof value);
    return value;
}

gboolean qn_is_absent(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits == ABSENT_BITS;
}

void qn_stretch_add(QnRecording *recording, QnStretchKind kind, uint64_t count,
                    const QnRecording *file, uint64_t stored)
{
    if (count == 0)
        return;
    if (!recording->stretches) {
        recording->stretches = g_array_new(FALSE, FALSE, sizeof(QnStretch));
        recording->samples = 0;
    }
    const QnStretch stretch = {kind, recording->samples, count, file, stored};
    g_array_append_val(recording->stretches, stretch);
    recording->samples += count;
    recording->lost += kind == QN_LOST ? count : 0;
}

QnStretch qn_stretch_around(const QnRecording *recording, uint64_t sample)
{
    g_assert(sample < recording->samples);
    if (!recording->stretches)
        return (QnStretch){QN_OBSERVED, 0, recording->samples, recording, 0};
    const QnStretch *last = (const QnStretch *)recording->stretches->data;
    for (guint count = recording->stretches->len; count > 1; count -= count / 2)
        last += last[count / 2].first <= sample ? count / 2 : 0;
    return *last;
}

QnStretch qn_stretch_from(const QnRecording *recording, uint64_t sample, uint64_t end)
{
    const QnStretch whole = qn_stretch_around(recording, sample);
    return (QnStretch){whole.kind, sample, MIN(whole.first + whole.count, end) - sample, whole.file,
                       whole.stored + sample - whole.first};
}

#include "workloads/radio/fourier/spectrum.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "device/fft.h"
#include "workloads/radio/fourier/reference.h"

extern const QnSource qn_cl_fourier_spectrum;

enum {
    SHARES,
    POINTS,
    BINS,
    EDGES,
    LEVELS,
    FIRSTS,
    GATHERED,
    BUFFERS,
};

enum {
    SURVEY,
    CENTRE,
    UNTANGLE,
    MEASURE_LEVELS,
    WHITEN,
    GATHER,
    KERNELS,
};

enum {
    PIECE = 128, /* As gather_bins has it. */
    MOST_PIECES = 2048,
    NEIGHBOURS = 4, /* The stretches whose levels a bin's level may depend on. */
};

struct QnSpectrum {
    QnStream *stream;
    const QnFourierPlan *plan;
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnFft *fft;
};

static void size_up(const QnFourierPlan *plan, uint64_t *bytes)
{
    bytes[SHARES] = sizeof(float complex) * QN_RADIO_ITEMS;
    bytes[POINTS] = bytes[BINS] = sizeof(float) * plan->length;
    bytes[EDGES] = bytes[LEVELS] = sizeof(uint32_t) * plan->edges->len;
    bytes[FIRSTS] = sizeof(uint32_t) * MOST_PIECES;
    bytes[GATHERED] = sizeof(float complex) * PIECE * MOST_PIECES;
}

void qn_spectrum_need(const QnFourierPlan *plan, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_up(plan, bytes);
    qn_need_add(need, bytes, BUFFERS);
    need->total += qn_fft_bytes(plan->length / 2, 1);
}

QnSpectrum *qn_spectrum_new(QnStream *stream, const QnFourierPlan *plan, GError **error)
{
    static const char *const names[] = {
        "survey_series", "centre_series", "untangle", "measure_levels",
        "whiten",        "gather_bins",   NULL};
    QnSpectrum *spectrum = g_new(QnSpectrum, 1);
    *spectrum = (QnSpectrum){.stream = stream, .plan = plan};
    uint64_t bytes[BUFFERS];
    size_up(plan, bytes);
    if (!qn_kernels_new(stream, &qn_cl_radio_group, &qn_cl_fourier_spectrum, "", names,
                        spectrum->kernels, error) ||
        !qn_buffers_new(stream, bytes, BUFFERS, spectrum->buffers, error) ||
        !qn_buffer_write(spectrum->buffers[EDGES], 0, plan->edges->data, bytes[EDGES], error) ||
        !(spectrum->fft = qn_fft_new(spectrum->buffers[POINTS], plan->length / 2, 1, error)))
        g_clear_pointer(&spectrum, qn_spectrum_free);
    return spectrum;
}

void qn_spectrum_free(QnSpectrum *spectrum)
{
    if (!spectrum)
        return;
    qn_fft_free(spectrum->fft);
    qn_buffers_free(spectrum->buffers, BUFFERS);
    qn_kernels_free(spectrum->kernels, KERNELS);
    g_free(spectrum);
}

gboolean qn_spectrum_make(QnSpectrum *spectrum, QnRow series, GError **error)
{
    const QnFourierPlan *plan = spectrum->plan;
    QnStream *stream = spectrum->stream;
    QnKernel *const *kernels = spectrum->kernels;
    QnBuffer *const *buffers = spectrum->buffers;
    const QnArg of_series[] = {QN_BUFFER(series.buffer),   QN_NUMBER(series.offset),
                               QN_NUMBER(plan->samples),   QN_BUFFER(buffers[SHARES]),
                               QN_BUFFER(buffers[POINTS]), QN_NUMBER(plan->length)};
    const QnArg of_levels[] = {QN_BUFFER(buffers[BINS]), QN_BUFFER(buffers[EDGES]),
                               QN_BUFFER(buffers[LEVELS])};
    const uint32_t stretches = plan->edges->len - 1;
    return qn_stream_launch(stream, kernels[SURVEY], QN_RADIO_ITEMS, of_series, 4, error) &&
           qn_stream_launch(stream, kernels[CENTRE], QN_RADIO_ITEMS, of_series, 6, error) &&
           qn_fft_run(spectrum->fft, error) &&
           QN_LAUNCH(stream, kernels[UNTANGLE], qn_groups_for(plan->length / 2), error,
                     QN_BUFFER(buffers[POINTS]), QN_BUFFER(buffers[BINS]),
                     QN_NUMBER(plan->length / 2)) &&
           qn_stream_launch(stream, kernels[MEASURE_LEVELS], stretches, of_levels, 3, error) &&
           qn_stream_launch(stream, kernels[WHITEN], stretches, of_levels, 3, error);
}

QnBuffer *qn_spectrum_buffer(const QnSpectrum *spectrum)
{
    return spectrum->buffers[BINS];
}

float complex *qn_spectrum_read(QnSpectrum *spectrum, const QnBins *runs, size_t count,
                                GError **error)
{
    QnBuffer *const *buffers = spectrum->buffers;
    g_autoptr(GArray) firsts = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (const QnBins *run = runs; run < runs + count; run++) {
        g_assert(run->count % PIECE == 0);
        for (int32_t first = run->first; first < run->first + (int32_t)run->count; first += PIECE)
            g_array_append_val(firsts, first);
    }
    g_autofree float complex *bins = g_new(float complex, (size_t)PIECE * firsts->len + 1);
    for (size_t done = 0; done < firsts->len; done += MOST_PIECES) {
        const size_t pieces = MIN(firsts->len - done, MOST_PIECES);
        if (!qn_buffer_write(buffers[FIRSTS], 0, &g_array_index(firsts, int32_t, done),
                             sizeof(int32_t) * pieces, error) ||
            !QN_LAUNCH(spectrum->stream, spectrum->kernels[GATHER], qn_groups_for(PIECE * pieces),
                       error, QN_BUFFER(buffers[BINS]), QN_NUMBER(spectrum->plan->length / 2),
                       QN_BUFFER(buffers[FIRSTS]), QN_NUMBER((uint32_t)pieces),
                       QN_BUFFER(buffers[GATHERED])) ||
            !qn_buffer_read(buffers[GATHERED], 0, bins + PIECE * done,
                            sizeof *bins * PIECE * pieces, error))
            return NULL;
    }
    return g_steal_pointer(&bins);
}

/* The check */

static float complex *read_bins(QnBuffer *buffer, uint32_t first, uint32_t end, GError **error)
{
    g_autofree float complex *bins = g_new(float complex, end - first);
    return qn_buffer_read(buffer, sizeof *bins * first, bins, sizeof *bins * (end - first), error)
               ? g_steal_pointer(&bins)
               : NULL;
}

/* The bins from `first` to `end` before whitening, from what the device's FFT has left.
 * *largest is the highest power among those points. */
static double complex *raw_bins(QnSpectrum *spectrum, uint32_t first, uint32_t end, double *largest,
                                GError **error)
{
    const uint32_t bins = spectrum->plan->length / 2;
    QnBuffer *points = spectrum->buffers[POINTS];
    g_autofree float complex *own = read_bins(points, first, end, error);
    g_autofree float complex *other =
        own ? read_bins(points, bins + 1 - end, bins + 1 - first, error) : NULL;
    double complex *raw = other ? g_new(double complex, end - first) : NULL;
    for (uint32_t bin = first; raw && bin < end; bin++) {
        raw[bin - first] =
            qn_untangled(spectrum->plan, bin, own[bin - first], other[end - 1 - bin]);
        *largest = fmax(*largest, qn_power_of(own[bin - first]));
    }
    return raw;
}

gboolean qn_spectrum_check(QnSpectrum *spectrum, const float *series, GError **error)
{
    const QnFourierPlan *plan = spectrum->plan;
    const uint32_t *edges = (const uint32_t *)plan->edges->data;
    const uint32_t stretches = plan->edges->len - 1;
    const uint32_t stretch = (uint32_t)qn_random_below(stretches);
    const uint32_t lowest = stretch - MIN(stretch, 1);
    const uint32_t first = edges[stretch];
    const uint32_t end = edges[stretch + 1];
    double largest = 0;
    g_autofree double complex *near = raw_bins(
        spectrum, edges[lowest], edges[MIN(lowest + NEIGHBOURS, stretches)], &largest, error);
    g_autofree float complex *got =
        near ? read_bins(spectrum->buffers[BINS], first, end, error) : NULL;
    if (!got)
        return FALSE;
    double complex *want = near + first - edges[lowest];
    const uint32_t summed = (uint32_t)qn_random_below(end - first);
    double rms = 0;
    if (!(cabs(want[summed] - qn_bin_by_sum(plan, series, first + summed, &rms)) <=
          1e-3 * (rms + cabs(want[summed]))))
        return qn_fail(error, QN_ERROR_CHECK, "bin %u of its FFT is not the host's",
                       first + summed);
    /* Where the noise is near the rounding of a bright line, the two sides need not agree. */
    if (qn_whiten_stretch(plan, stretch, want) <= 1e-8 * largest)
        return TRUE;
    /* A power that rounds to the other side of the clip moves the level of a narrow stretch. */
    const double tolerance = 0.01 + 4.0 / (end - first);
    for (uint32_t i = 0; i < end - first; i++) {
        if (!(cabs(got[i] - want[i]) <= 0.01 + tolerance * cabs(want[i])))
            return qn_fail(error, QN_ERROR_CHECK, "bin %u has the power %.4g, and %.4g on the host",
                           first + i, qn_power_of(got[i]), qn_power_of(want[i]));
    }
    return TRUE;
}

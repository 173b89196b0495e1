#include "workloads/radio/fourier/measure.h"

#include <math.h>

#include "base/error.h"
#include "base/host_fft.h"
#include "base/parallel.h"
#include "workloads/radio/fourier/reference.h"

const QnEncoding qn_measurement_encoding =
    QN_ENCODING(QnMeasurement, QN_MEMBER(QnMeasurement, r, 8), QN_MEMBER(QnMeasurement, z, 8),
                QN_MEMBER(QnMeasurement, power, 4), QN_MEMBER(QnMeasurement, powers, 64),
                QN_MEMBER(QnMeasurement, phases, 64), QN_MEMBER(QnMeasurement, centroids, 64),
                QN_MEMBER(QnMeasurement, purities, 64));

/* A run is shorter than the search's block, and so gives a slightly different S/N. */
static const double USUAL_MISS = 0.1;

enum {
    TAILS = 96, /* The bins that a harmonic's run has beyond its z. */
    LONGEST_RUN = 2048,
    TOGETHER = 256, /* This many detections are read at a time. */
};

typedef struct {
    const QnFourierPlan *plan;
    const QnDetection *detections;
    QnMeasurement *measurements;
    const double complex *roots;
    const float complex *bins;
    double misses[TOGETHER]; /* How far each flattened sum is from its detection's, in S/N. */
    size_t starts[TOGETHER]; /* Where each detection's runs start in `bins`. */
} Measuring;

static QnOffset times(QnOffset offset, double factor)
{
    return (QnOffset){offset.r * factor, offset.z * factor};
}

static QnBins run_around(QnOffset at)
{
    uint32_t count = 128;
    while (count < fabs(at.z) + TAILS)
        count *= 2;
    return (QnBins){(int32_t)lround(at.r) - (int32_t)count / 2, count};
}

/* Takes the signal at `at` out of the run's series, and sums what is left by parts. */
static void fill_tone(const Measuring *measuring, const float complex *bins, QnOffset at,
                      gboolean unflattens, double complex *parts)
{
    const QnBins run = run_around(at);
    double complex series[LONGEST_RUN];
    for (size_t i = 0; i < run.count; i++)
        series[i] = unflattens ? qn_unflattened(bins[i]) : bins[i];
    qn_band_series(series, run.count, measuring->roots);
    at.r -= run.first;
    const double tick = 1.0 / run.count;
    const double complex bend = qn_turned(-at.z * tick * tick);
    double complex turn = qn_turned(-qn_offset_turns(at, -0.5));
    double complex step = qn_turned(qn_offset_turns(at, -0.5) - qn_offset_turns(at, tick - 0.5));
    memset(parts, 0, QN_TONE_PARTS * sizeof *parts);
    for (size_t i = 0; i < run.count; i++, turn *= step, step *= bend)
        parts[i * QN_TONE_PARTS / run.count] += series[(i + run.count / 2) % run.count] * turn;
}

static void describe(const QnTones *tones, uint32_t i, QnOffset start, QnOffset offset,
                     QnMeasurement *measurement)
{
    const QnOffset own = times(offset, i + 1);
    const double complex sum = qn_tone_sum(tones, i, own, 0);
    const double complex mean = sum == 0 ? 0 : qn_tone_sum(tones, i, own, 1) / sum;
    const double complex square = sum == 0 ? 0 : qn_tone_sum(tones, i, own, 2) / sum;
    const double turns = qn_offset_turns(times(start, i + 1), -0.5) + qn_offset_turns(own, -0.5);
    measurement->powers[i] = (float)qn_power_of(sum);
    measurement->phases[i] = (float)(carg(-sum * qn_turned(turns)) + G_PI);
    measurement->centroids[i] = (float)(0.5 + creal(mean));
    measurement->purities[i] = (float)sqrt(12 * fabs(creal(square - mean * mean)));
}

static void measure_one(void *data, size_t index)
{
    Measuring *measuring = data;
    const QnDetection *detection = &measuring->detections[index];
    const QnFourierPoint point = qn_fourier_point(detection);
    const QnOffset start = qn_fourier_fundamental(point);
    const float complex *bins = measuring->bins + measuring->starts[index];
    QnTones tones = {.count = point.harmonics, .parts = QN_TONE_PARTS};
    for (uint32_t part = 0; part < tones.parts; part++)
        tones.places[part] = (part + 0.5) / tones.parts - 0.5;
    QnOffset to_grid[QN_FOURIER_MOST_HARMONICS];
    double flattened = 0;
    for (uint32_t i = 0; i < tones.count; i++) {
        const QnOffset at = times(start, i + 1);
        const QnOffset grid = qn_fourier_harmonic(point, i + 1);
        to_grid[i] = (QnOffset){grid.r - at.r, grid.z - at.z};
        fill_tone(measuring, bins, at, FALSE, tones.values[i]);
        const double power = qn_power_of(qn_tone_sum(&tones, i, to_grid[i], 0));
        flattened += power;
        /* A faint harmonic stays as the search saw it, lest it take on a bright line's sidelobe. */
        if (power > QN_FOURIER_KNEE)
            fill_tone(measuring, bins, at, TRUE, tones.values[i]);
        bins += run_around(at).count;
    }
    measuring->misses[index] =
        detection->score > 0 ? fabs(qn_fourier_snr(tones.count, flattened) / detection->snr - 1)
                             : 0;
    const QnOffset step = {0.25 / point.harmonics,
                           measuring->plan->rows > 1 ? 1.0 / point.harmonics : 0};
    const QnOffset offset = qn_tones_climb(&tones, (QnOffset){0}, step);
    QnMeasurement *measurement = &measuring->measurements[index];
    *measurement = (QnMeasurement){.r = start.r + offset.r, .z = start.z + offset.z};
    for (uint32_t i = 0; i < tones.count; i++) {
        measurement->power += (float)qn_power_of(qn_tone_sum(&tones, i, to_grid[i], 0));
        describe(&tones, i, start, offset, measurement);
    }
}

gboolean qn_measure(const QnFourier *fourier, const QnDetection *detections, size_t count,
                    QnMeasurement *measurements, GError **error)
{
    const QnFourierPlan *plan = fourier->plan;
    g_autofree double complex *roots = qn_host_fft_roots(LONGEST_RUN);
    for (size_t done = 0; done < count; done += TOGETHER) {
        Measuring measuring = {plan, detections + done, measurements + done, .roots = roots};
        g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(QnBins));
        const size_t together = MIN(count - done, TOGETHER);
        for (size_t i = 0, start = 0; i < together; i++) {
            const QnFourierPoint point = qn_fourier_point(&measuring.detections[i]);
            measuring.starts[i] = start;
            for (uint32_t h = 1; h <= point.harmonics; h++) {
                const QnBins run = run_around(times(qn_fourier_fundamental(point), h));
                g_array_append_val(runs, run);
                start += run.count;
            }
        }
        g_autofree float complex *bins =
            qn_spectrum_read(fourier->spectrum, (const QnBins *)runs->data, runs->len, error);
        if (!bins)
            return FALSE;
        measuring.bins = bins;
        qn_parallel_for(together, measure_one, &measuring);
        size_t worst = 0;
        for (size_t i = 1; i < together; i++)
            worst = measuring.misses[i] > measuring.misses[worst] ? i : worst;
        if (measuring.misses[worst] > USUAL_MISS &&
            !qn_fourier_rescore(fourier, &measuring.detections[worst], error))
            return FALSE;
    }
    for (size_t i = 0; i < count; i++) {
        if (!qn_measurement_is_sound(plan, &measurements[i]))
            return qn_fail(error, QN_ERROR_CHECK, "its spectrum makes no sense");
    }
    return TRUE;
}

gboolean qn_measurement_is_sound(const QnFourierPlan *plan, const QnMeasurement *measurement)
{
    for (size_t i = 0; i < QN_FOURIER_MOST_HARMONICS; i++) {
        if (!(measurement->powers[i] >= 0) ||
            !isfinite(measurement->powers[i] + measurement->phases[i]))
            return FALSE;
    }
    return measurement->r > 1 && measurement->r < plan->length &&
           fabs(measurement->z) < 2 * QN_FOURIER_MOST_Z && measurement->power >= 0 &&
           isfinite(measurement->power);
}

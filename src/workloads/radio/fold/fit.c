#include "workloads/radio/fold/fit.h"

#include <math.h>

#include "search/tails.h"
#include "workloads/radio/host_series.h"

/* The steps of a scan, times the highest harmonic. */
static const QnOffset STEP = {0.4, 2.4};

enum {
    STEPS = 10, /* To each side. */
    FEWEST_FOR_Z = 3,
};

typedef struct {
    const QnCube *cube;
    uint32_t most;
    double complex *values;     /* [part][band][tone] */
    double lags[QN_TONE_PARTS]; /* Each band's share of the sweep, from their mean. */
    double turns_a_dm;
    QnOffset spin, sweep; /* The sweep's r is minus the turns that the DM adds across the band. */
} Fitter;

static void transform(Fitter *fitter)
{
    const QnCube *cube = fitter->cube;
    const size_t bins = cube->bins;
    const double scale = sqrt(qn_cube_variance(cube) * (double)cube->samples);
    g_autofree double complex *roots = g_new(double complex, bins * fitter->most);
    for (size_t i = 0; i < bins * fitter->most; i++) {
        const size_t bin = i / fitter->most;
        const double turns = ((double)bin + 0.5) * (double)(i % fitter->most + 1) / (double)bins;
        roots[i] = scale > 0 ? qn_turned(-turns) / scale : 0;
    }
    fitter->values = g_new0(double complex, (size_t)cube->parts * cube->bands * fitter->most);
    for (size_t row = 0; row < (size_t)cube->parts * cube->bands; row++) {
        const double *sums = qn_cube_sums(cube, row / cube->bands, row % cube->bands);
        double complex *values = fitter->values + row * fitter->most;
        for (size_t bin = 0; bin < bins; bin++) {
            for (size_t tone = 0; tone < fitter->most; tone++)
                values[tone] += sums[bin] * roots[bin * fitter->most + tone];
        }
    }
}

static Fitter fitter_of(const QnCube *cube)
{
    const QnObservation *observation = cube->observation;
    const double sweep = qn_sweep(observation);
    Fitter fitter = {cube, .most = CLAMP((cube->bins - 1) / 2, 1, QN_MOST_TONES)};
    if (cube->bands > 1 && sweep > 0)
        fitter.turns_a_dm = sweep * observation->head->sample_s * cube->rotation.freq;
    double mean = 0;
    for (uint32_t band = 0; fitter.turns_a_dm > 0 && band < cube->bands; band++) {
        fitter.lags[band] =
            qn_lag(observation, 1, qn_band_mhz(observation, band, cube->bands)) / sweep;
        mean += fitter.lags[band] / cube->bands;
    }
    for (uint32_t band = 0; band < cube->bands; band++)
        fitter.lags[band] -= mean;
    transform(&fitter);
    return fitter;
}

static double time_of(const QnCube *cube, size_t part)
{
    return ((double)part + 0.5) / cube->parts - 0.5;
}

/* The tones along one axis, with the other summed at its best offset so far. */
static void project(const Fitter *fitter, gboolean by_time, QnTones *tones)
{
    const QnCube *cube = fitter->cube;
    *tones = (QnTones){.count = fitter->most, .parts = by_time ? cube->parts : cube->bands};
    for (size_t row = 0; row < (size_t)cube->parts * cube->bands; row++) {
        const size_t part = row / cube->bands;
        const size_t band = row % cube->bands;
        const double complex step =
            qn_turned(by_time ? -qn_offset_turns(fitter->sweep, fitter->lags[band])
                              : -qn_offset_turns(fitter->spin, time_of(cube, part)));
        double complex turn = step;
        tones->places[by_time ? part : band] = by_time ? time_of(cube, part) : fitter->lags[band];
        for (size_t tone = 0; tone < fitter->most; tone++, turn *= step)
            tones->values[tone][by_time ? part : band] +=
                fitter->values[row * fitter->most + tone] * turn;
    }
}

/* As in the H test, each further harmonic must bring twice the power of noise. */
static void keep_significant(QnTones *tones, QnOffset at)
{
    const uint32_t most = tones->count;
    double best = -INFINITY;
    double sum = 0;
    for (uint32_t i = 0; i < most; i++) {
        sum +=
            qn_power_of(qn_tone_sum(tones, i, (QnOffset){(i + 1) * at.r, (i + 1) * at.z}, 0)) - 2;
        tones->count = sum > best ? i + 1 : tones->count;
        best = fmax(best, sum);
    }
}

/* Few harmonics scan far from `start` and many scan near it. The least likely peak is climbed. */
static QnOffset find_peak(QnTones *tones, QnOffset start, gboolean has_z)
{
    const uint32_t most = tones->count;
    QnOffset best = start;
    double least_chance = 0;
    for (uint32_t count = 2; count / 2 < MAX(most, 2); count *= 2) {
        tones->count = MIN(count, most);
        QnOffset peak = start;
        double highest = 0;
        for (int i = -STEPS; i <= STEPS; i++) {
            for (int k = has_z ? -STEPS : 0; k <= (has_z ? STEPS : 0); k++) {
                const QnOffset at = {start.r + i * STEP.r / count, start.z + k * STEP.z / count};
                const double power = qn_tones_power(tones, at);
                peak = power > highest ? at : peak;
                highest = fmax(highest, power);
            }
        }
        const double chance = qn_log_power_tail(tones->count, highest);
        best = chance < least_chance ? peak : best;
        least_chance = fmin(least_chance, chance);
    }
    tones->count = most;
    keep_significant(tones, best);
    return qn_tones_climb(
        tones, best, (QnOffset){STEP.r / 2 / tones->count, has_z ? STEP.z / 2 / tones->count : 0});
}

void qn_cube_tones(const QnCube *cube, QnTones *tones)
{
    const Fitter fitter = fitter_of(cube);
    project(&fitter, TRUE, tones);
    keep_significant(tones, (QnOffset){0});
    g_free(fitter.values);
}

static size_t bins_in(const QnCube *cube, double turns)
{
    return (size_t)lround((turns - floor(turns)) * cube->bins);
}

static QnCube *turn_into_line(const Fitter *fitter)
{
    const QnCube *cube = fitter->cube;
    const double length_s = qn_cube_length_s(cube);
    QnCube *turned = qn_cube_new(*cube);
    turned->rotation.freq += (fitter->spin.r - fitter->spin.z / 2) / length_s;
    turned->rotation.fdot += fitter->spin.z / length_s / length_s;
    turned->dm = fitter->turns_a_dm > 0 ? fmax(cube->dm - fitter->sweep.r / fitter->turns_a_dm, 0)
                                        : cube->dm;
    turned->values[0] = cube->values[0];
    for (size_t part = 0; part < cube->parts; part++) {
        const double turns = qn_offset_turns(fitter->spin, time_of(cube, part));
        const size_t shift = bins_in(cube, turns);
        for (size_t bin = 0; bin < cube->bins; bin++)
            qn_cube_counts(turned, part)[(bin + shift) % cube->bins] =
                qn_cube_counts(cube, part)[bin];
        for (size_t band = 0; band < cube->bands; band++) {
            const size_t own =
                bins_in(cube, turns + qn_offset_turns(fitter->sweep, fitter->lags[band]));
            for (size_t bin = 0; bin < cube->bins; bin++)
                qn_cube_sums(turned, part, band)[(bin + own) % cube->bins] =
                    qn_cube_sums(cube, part, band)[bin];
        }
    }
    return turned;
}

QnCube *qn_cube_fit(const QnCube *cube)
{
    Fitter fitter = fitter_of(cube);
    g_autofree QnTones *tones = g_new(QnTones, 1);
    for (int round = 0; round < 2; round++) {
        project(&fitter, TRUE, tones);
        if (cube->parts > 1)
            fitter.spin = find_peak(tones, (QnOffset){0}, cube->parts >= FEWEST_FOR_Z);
        if (round > 0 || fitter.turns_a_dm == 0)
            break;
        project(&fitter, FALSE, tones);
        fitter.sweep.r =
            fmin(find_peak(tones, (QnOffset){0}, FALSE).r, cube->dm * fitter.turns_a_dm);
    }
    QnCube *turned = turn_into_line(&fitter);
    g_free(fitter.values);
    return turned;
}

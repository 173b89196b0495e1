#include "workloads/waves/fstat.h"

#include "astro/turns.h"
#include "base/parallel.h"

/* The sum over an SFT's samples takes the phase as linear within parts that keep the error to this
 * many cycles. */
static const double LINEAR_CYCLES = 3e-5;

/* For a block of SFTs. A signal puts `common` / (`from_first` - k) into bin number `first_bin` + k.
 */
typedef struct {
    int64_t first_bin[QN_BLOCK];
    double from_first[QN_BLOCK];
    QnPhasors common;
} Sincs;

/* `count` is at most QN_BLOCK. */
static void find_sincs(const QnWavesData *data, const QnEmission *emissions, size_t count,
                       const QnSpin *spin, Sincs *sincs)
{
    double cycles[QN_BLOCK] = {0};
    double halves[QN_BLOCK] = {0}; /* Of the way to the nearest bin. */
    for (size_t i = 0; i < count; i++) {
        const double place = qn_received_hz(spin, emissions[i]) * data->duration_s;
        const int64_t below = (int64_t)place; /* The band lies above 0 Hz. */
        const double beyond = CLAMP(place - (double)below, 1e-9, 1 - 1e-9);
        sincs->first_bin[i] = below - (QN_SINC_TERMS - 1);
        sincs->from_first[i] = beyond + (QN_SINC_TERMS - 1);
        cycles[i] = qn_spin_phase(spin, emissions[i].time_s);
        halves[i] = MIN(beyond, 1 - beyond) * (0.5 - (double)(below & 1));
    }
    QnPhasors sines;
    qn_phasors(halves, &sines);
    qn_phasors(cycles, &sincs->common);
    for (int i = 0; i < QN_BLOCK; i++) {
        sincs->common.real[i] *= sines.imag[i] * (1 / G_PI);
        sincs->common.imag[i] *= sines.imag[i] * (1 / G_PI);
    }
}

void qn_signal_bins(const QnWavesData *data, QnEmission emission, const QnSpin *spin,
                    int64_t *first_bin, double complex values[2 * QN_SINC_TERMS])
{
    Sincs sincs;
    find_sincs(data, &emission, 1, spin, &sincs);
    *first_bin = sincs.first_bin[0];
    for (int k = 0; k < 2 * QN_SINC_TERMS; k++)
        values[k] = qn_phasor_at(&sincs.common, 0) * (1 / (sincs.from_first[0] - k));
}

/* The bins of an SFT that a sum takes from `first_bin` on. They are put into `spare` if they must
 * be capped, or reach beyond the band. */
static const float complex *bins_to_sum(const QnWavesData *data, size_t sft, int64_t first_bin,
                                        float cap, float complex spare[2 * QN_SINC_TERMS])
{
    const int64_t first = first_bin - data->first_bin;
    const float complex *bins = data->bins + sft * data->width;
    if (data->loudest <= cap && first >= 0 && first + 2 * QN_SINC_TERMS <= data->width)
        return bins + first;
    for (int k = 0; k < 2 * QN_SINC_TERMS; k++)
        spare[k] = first + k >= 0 && first + k < data->width ? qn_capped(bins[first + k], cap) : 0;
    return spare;
}

/* Sets each sum to that of bins[k] / (`from_first` - k). The even lanes are real and the odd lanes
 * imaginary. Four bins share a division. */
QN_WIDE static void sum_bins(const float complex *const *bins, const double *from_first,
                             size_t count, double complex *sums)
{
    static const double NUMBERS[QN_LANES] = {0, 0, 1, 1, 2, 2, 3, 3};
    G_STATIC_ASSERT(2 * QN_SINC_TERMS == 4 * (QN_LANES / 2));
    for (size_t sft = 0; sft < count; sft++) {
        double parts[4 * QN_LANES];
        for (int i = 0; i < 4 * QN_LANES; i++)
            parts[i] = ((const float *)bins[sft])[i];
        double lanes[QN_LANES];
        for (int i = 0; i < QN_LANES; i++) {
            const double a = from_first[sft] - NUMBERS[i];
            const double b = a - 4;
            const double c = a - 8;
            const double d = a - 12;
            lanes[i] = ((parts[i] * b + parts[QN_LANES + i] * a) * (c * d) +
                        (parts[2 * QN_LANES + i] * d + parts[3 * QN_LANES + i] * c) * (a * b)) /
                       (a * b * (c * d));
        }
        sums[sft] = qn_complex((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]),
                               (lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    }
}

/* Sets a value for each SFT of a segment. Each SFT's bins lie far from the last's, so a block asks
 * for all of its bins before it needs any. */
static void demodulate(const QnWavesData *data, const QnEmission *emissions,
                       const QnSegment *segment, const QnSpin *spin, float cap,
                       double complex *values)
{
    for (size_t first = segment->first; first < segment->end; first += QN_BLOCK) {
        const size_t count = MIN(segment->end - first, QN_BLOCK);
        Sincs sincs;
        find_sincs(data, emissions + first, count, spin, &sincs);
        float complex spare[QN_BLOCK][2 * QN_SINC_TERMS];
        const float complex *bins[QN_BLOCK];
        for (size_t i = 0; i < count; i++) {
            bins[i] = bins_to_sum(data, first + i, sincs.first_bin[i], cap, spare[i]);
            __builtin_prefetch(bins[i]);
            __builtin_prefetch(bins[i] + QN_SINC_TERMS);
            __builtin_prefetch(bins[i] + 2 * QN_SINC_TERMS - 1);
        }
        sum_bins(bins, sincs.from_first, count, values + first);
        for (size_t i = 0; i < count; i++)
            values[first + i] *= conj(qn_phasor_at(&sincs.common, i));
    }
}

/* Of the SFTs from `first` to `end`. */
static QnFstatSums sums_of(const QnWavesData *data, const double complex *values, size_t first,
                           size_t end)
{
    QnFstatSums sums = {0};
    for (size_t i = first; i < end; i++) {
        qn_antenna_add(&sums.antenna, &data->sfts[i]);
        sums.fa += data->sfts[i].a * values[i];
        sums.fb += data->sfts[i].b * values[i];
    }
    return sums;
}

static void add_sums(QnFstatSums *sums, const QnFstatSums *more)
{
    sums->antenna.aa += more->antenna.aa;
    sums->antenna.bb += more->antenna.bb;
    sums->antenna.ab += more->antenna.ab;
    sums->fa += more->fa;
    sums->fb += more->fb;
}

static double two_f_of(const QnFstatSums *sums)
{
    const QnAntenna *m = &sums->antenna;
    if (qn_antenna_is_blind(m))
        return QN_BLIND_TWO_F;
    return 2 *
           (m->bb * qn_power(sums->fa) + m->aa * qn_power(sums->fb) -
            2 * m->ab * creal(sums->fa * conj(sums->fb))) /
           (m->aa * m->bb - m->ab * m->ab);
}

/* SFTs that cannot tell the polarisations apart still add to the joint 2F, so a line in them must
 * show in their detector's own. They measure one polarisation, and the other counts as its mean. */
static double own_two_f_of(const QnFstatSums *sums)
{
    const QnAntenna *m = &sums->antenna;
    if (!qn_antenna_is_blind(m) || m->aa + m->bb == 0)
        return two_f_of(sums);
    return QN_BLIND_TWO_F / 2.0 + 2 * (qn_power(sums->fa) + qn_power(sums->fb)) / (m->aa + m->bb);
}

QnFstatSums qn_segment_sums(const QnWavesData *data, const QnEmission *emissions,
                            const QnSpin *spin, const QnSegment *segment)
{
    g_autofree double complex *values = g_new(double complex, segment->end);
    demodulate(data, emissions, segment, spin, INFINITY, values);
    return sums_of(data, values, segment->first, segment->end);
}

QnTwoF qn_two_f(const QnWavesData *data, const QnEmission *emissions, const QnSpin *spin)
{
    g_autofree double complex *values = g_new(double complex, data->count);
    QnTwoF two_f = {0};
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        demodulate(data, emissions, segment, spin, INFINITY, values);
        QnFstatSums joint = {0};
        QnFstatSums own[QN_DETECTORS] = {0};
        for (size_t first = segment->first, end = first; first < segment->end; first = end) {
            const uint32_t detector = data->sfts[first].detector;
            while (end < segment->end && data->sfts[end].detector == detector)
                end++;
            own[detector] = sums_of(data, values, first, end);
            add_sums(&joint, &own[detector]);
        }
        two_f.joint += two_f_of(&joint);
        for (int detector = 0; detector < QN_DETECTORS; detector++) {
            if (data->has_detector[detector])
                two_f.of_detector[detector] += data->is_plain || segment->is_blind
                                                   ? two_f_of(&own[detector])
                                                   : own_two_f_of(&own[detector]);
        }
    }
    return two_f;
}

static uint32_t first_sample_from(const QnWavesGrid *grid, const QnSegment *segment,
                                  QnEmission emission, double side)
{
    const double time_s = emission.time_s + side * emission.rate * grid->data->duration_s / 2;
    return (uint32_t)fmax(0, ceil((time_s - segment->start_s) / grid->sample_s));
}

QnSamples qn_samples_in(const QnWavesGrid *grid, const QnEmission *emissions, size_t sft)
{
    const QnSft *own = &grid->data->sfts[sft];
    const QnSegment *segment = &g_array_index(grid->data->segments, QnSegment, own->segment);
    const double span_s = emissions[sft].rate * grid->data->duration_s;
    QnSamples samples = {.first = first_sample_from(grid, segment, emissions[sft], -1)};
    if (sft > segment->first && own[-1].detector == own->detector)
        samples.first = MAX(samples.first, first_sample_from(grid, segment, emissions[sft - 1], 1));
    samples.count = first_sample_from(grid, segment, emissions[sft], 1) - samples.first;
    samples.time_s = segment->start_s + samples.first * grid->sample_s;
    samples.share = 0.5 + (samples.time_s - emissions[sft].time_s) / span_s;
    samples.share_step = grid->sample_s / span_s;
    return samples;
}

/* The sum over some samples of a bin's wave, against the template's, is a geometric series. */
static double complex resample(const QnWavesGrid *grid, const QnEmission *emissions, uint64_t band,
                               size_t index, const QnSpin *spin)
{
    const QnWavesData *data = grid->data;
    const QnSamples samples = qn_samples_in(grid, emissions, index);
    const uint32_t start = qn_slice_start(grid, band, &data->sfts[index]);
    const float complex *bins = data->bins + index * data->width + (start - data->first_bin);
    const double bend =
        fabs(spin->of[1] + spin->of[2] * samples.time_s) * pow(data->duration_s, 2) / 12;
    const uint32_t parts = (uint32_t)fmin(1 + sqrt(bend / LINEAR_CYCLES), samples.count);
    double complex sum = 0;
    for (uint64_t part = 0; part < parts; part++) {
        const uint64_t first = part * samples.count / parts;
        const uint64_t end = (part + 1) * samples.count / parts;
        const double middle = (double)(first + end - 1) / 2;
        const double time_s = samples.time_s + middle * grid->sample_s;
        const double share = samples.share + middle * samples.share_step;
        const double phase = remainder(qn_spin_phase(spin, time_s), 1);
        const double step = qn_spin_freq(spin, time_s) * grid->sample_s;
        for (uint32_t done = 0; done < grid->slice; done += QN_BLOCK) {
            double cycles[3][QN_BLOCK];
            for (int k = 0; k < QN_BLOCK; k++) {
                const double bin = (double)start + done + k;
                cycles[0][k] = bin * share - phase;
                cycles[1][k] = (bin * samples.share_step - step) / 2 + 1e-16;
                cycles[2][k] = (double)(end - first) * cycles[1][k];
            }
            QnPhasors turns[3];
            for (int i = 0; i < 3; i++)
                qn_phasors(cycles[i], &turns[i]);
            for (uint32_t k = 0; k < MIN(grid->slice - done, QN_BLOCK); k++)
                sum += qn_capped(bins[done + k], grid->cap) * qn_phasor_at(&turns[0], k) *
                       (turns[2].imag[k] / turns[1].imag[k]);
        }
    }
    return sum * samples.share_step;
}

typedef struct {
    const QnWavesGrid *grid;
    const QnEmission *emissions;
    uint64_t row;
    uint32_t bin;
    double complex *values;
} Resampling;

static void resample_one(void *data, size_t index)
{
    const Resampling *own = data;
    const QnWavesGrid *grid = own->grid;
    const QnSpin spin = qn_scanned_spin(grid, own->row, own->bin, grid->data->sfts[index].segment);
    own->values[index] =
        resample(grid, own->emissions, own->row / grid->rows_in_band, index, &spin);
}

double qn_two_f_as_scanned(const QnWavesGrid *grid, uint64_t row, uint32_t bin,
                           QnWavesMethod method)
{
    const QnWavesData *data = grid->data;
    g_autofree QnEmission *emissions = qn_grid_emissions(grid, qn_aim_of_row(grid, row));
    g_autofree double complex *values = g_new0(double complex, data->count);
    if (method == QN_RESAMPLING)
        qn_parallel_for(data->count, resample_one,
                        &(Resampling){grid, emissions, row, bin, values});
    double two_f = 0;
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        const QnSpin spin = qn_scanned_spin(grid, row, bin, s);
        if (method != QN_RESAMPLING)
            demodulate(data, emissions, segment, &spin, grid->cap, values);
        const QnFstatSums sums = sums_of(data, values, segment->first, segment->end);
        two_f += two_f_of(&sums);
    }
    return two_f;
}

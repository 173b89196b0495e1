#include "workloads/waves/fstat.h"

#include "astro/turns.h"
#include "base/parallel.h"

/* The sum over an SFT's samples takes the phase as linear within parts that keep the error to this
 * many cycles. */
static const double LINEAR_CYCLES = 3e-5;

/* A signal puts `common` / (`from_first` - k) into bin number `first_bin` + k. */
typedef struct {
    int64_t first_bin;
    double from_first;
    double complex common;
} Sinc;

static Sinc sinc_of(const QnWavesData *data, QnEmission emission, const QnSpin *spin)
{
    const double place = qn_received_hz(spin, emission) * data->duration_s;
    const int64_t below = (int64_t)floor(place);
    const double beyond = CLAMP(place - (double)below, 1e-9, 1 - 1e-9);
    return (Sinc){below - (QN_SINC_TERMS - 1), beyond + (QN_SINC_TERMS - 1),
                  qn_phasor(qn_spin_phase(spin, emission.time_s)) *
                      ((below % 2 ? -1 : 1) * sin(G_PI * beyond) / G_PI)};
}

void qn_signal_bins(const QnWavesData *data, QnEmission emission, const QnSpin *spin,
                    int64_t *first_bin, double complex values[2 * QN_SINC_TERMS])
{
    const Sinc sinc = sinc_of(data, emission, spin);
    *first_bin = sinc.first_bin;
    for (int k = 0; k < 2 * QN_SINC_TERMS; k++)
        values[k] = sinc.common * (1 / (sinc.from_first - k));
}

static double complex demodulate(const QnWavesData *data, const QnEmission *emissions, size_t index,
                                 const QnSpin *spin, float cap)
{
    const Sinc sinc = sinc_of(data, emissions[index], spin);
    const int64_t first = sinc.first_bin - data->first_bin;
    const float complex *bins = data->bins + index * data->width;
    const gboolean caps = data->loudest > cap;
    double complex sum = 0;
    for (int64_t k = MAX(first, 0); k < MIN(first + 2 * QN_SINC_TERMS, data->width); k++)
        sum += (double complex)(caps ? qn_capped(bins[k], cap) : bins[k]) *
               (1 / (sinc.from_first - (double)(k - first)));
    return sum * conj(sinc.common);
}

static void add(QnFstatSums *sums, const QnSft *sft, double complex value)
{
    qn_antenna_add(&sums->antenna, sft);
    sums->fa += sft->a * value;
    sums->fb += sft->b * value;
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
    QnFstatSums sums = {0};
    for (size_t i = segment->first; i < segment->end; i++)
        add(&sums, &data->sfts[i], demodulate(data, emissions, i, spin, INFINITY));
    return sums;
}

QnTwoF qn_two_f(const QnWavesData *data, const QnEmission *emissions, const QnSpin *spin)
{
    QnTwoF two_f = {0};
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        QnFstatSums joint = {0};
        QnFstatSums own[QN_DETECTORS] = {0};
        for (size_t i = segment->first; i < segment->end; i++) {
            const double complex value = demodulate(data, emissions, i, spin, INFINITY);
            add(&joint, &data->sfts[i], value);
            add(&own[data->sfts[i].detector], &data->sfts[i], value);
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
        for (uint32_t k = 0; k < grid->slice; k++) {
            const double angle = G_PI * ((start + k) * samples.share_step - step) + 1e-15;
            sum += qn_capped(bins[k], grid->cap) * qn_phasor((start + k) * share - phase) *
                   (sin((double)(end - first) * angle) / sin(angle));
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
    g_autofree double complex *resampled =
        method == QN_RESAMPLING ? g_new0(double complex, data->count) : NULL;
    if (resampled)
        qn_parallel_for(data->count, resample_one,
                        &(Resampling){grid, emissions, row, bin, resampled});
    double two_f = 0;
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        const QnSpin spin = qn_scanned_spin(grid, row, bin, s);
        QnFstatSums sums = {0};
        for (size_t i = segment->first; i < segment->end; i++)
            add(&sums, &data->sfts[i],
                resampled ? resampled[i] : demodulate(data, emissions, i, &spin, grid->cap));
        two_f += two_f_of(&sums);
    }
    return two_f;
}

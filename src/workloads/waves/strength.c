#include "workloads/waves/strength.h"

#include <math.h>

#include "astro/turns.h"
#include "base/parallel.h"
#include "workloads/waves/odds.h"

static const double SINC_SHARE = 0.9875; /* Of a signal's amplitude, in the bins that are summed. */
/* Steps that lose more on average leave holes, which the metric does not describe. */
static const double COARSEST = 0.34;

enum {
    FREQUENCIES = 64,
    INCLINATIONS = 16,
    POLARISATIONS = 8,
    OFFSETS = 4,
};

/* The factor from a strain at that frequency to the amplitude that the sums of fstat.h fit. */
static double response_at(const QnWavesData *data, const QnSpin *spin)
{
    double sum = 0;
    for (size_t i = 0; i < data->count; i++) {
        const QnSft *sft = &data->sfts[i];
        const double bin = qn_spin_freq(spin, sft->time_s) * sft->rate * data->duration_s;
        const size_t within = (size_t)CLAMP(bin - data->first_bin, 0, data->width - 1);
        sum += sqrt(sft->weight) * data->gains[i * qn_gains_each(data) + within / QN_GAIN_BINS];
    }
    return SINC_SHARE * data->duration_s / 2 * sum / (double)data->count;
}

/* The wave is the sum of two circular ones, whose amplitudes are h0 (1 +- cos i)^2 / 2. */
double qn_estimate_h0(const QnWavesData *data, const QnEmission *emissions, const QnSpin *spin)
{
    double powers[2] = {0};
    double weights = 0;
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        if (segment->is_blind)
            continue;
        const QnFstatSums sums = qn_segment_sums(data, emissions, spin, segment);
        const QnAntenna *m = &sums.antenna;
        const double determinant = m->aa * m->bb - m->ab * m->ab;
        const double complex of_a = (m->bb * sums.fa - m->ab * sums.fb) / determinant;
        const double complex of_b = (m->aa * sums.fb - m->ab * sums.fa) / determinant;
        const double noise = (m->aa + m->bb) / determinant;
        for (int hand = 0; hand < 2; hand++)
            powers[hand] += (qn_power(of_a + (hand ? I : -I) * of_b) - noise) / (noise * noise);
        weights += 1 / (noise * noise);
    }
    const double roots =
        pow(fmax(powers[0], 0) / weights, 0.25) + pow(fmax(powers[1], 0) / weights, 0.25);
    return roots * roots / 2 / response_at(data, spin);
}

/* The mean share of 2F that a signal within the range loses to the axis's steps. */
static double mean_loss(QnRange range, const QnAxis *axis, double loss)
{
    return loss * pow(fmin(axis->step, range.high - range.low), 2) / 12;
}

/* Of all axes; NaN if one is too coarse. */
static double loss_to_steps(const QnWavesGrid *grid)
{
    double sum = 0;
    for (int k = 0; k < QN_SPINS + QN_AIMS; k++) {
        const int aim = k - QN_SPINS;
        const double loss =
            aim < 0 ? mean_loss(grid->box->spins[k], &grid->axes[k], grid->loss[k])
                    : mean_loss(grid->box->aims[aim], &grid->aims.axes[aim], grid->aims.loss[aim]);
        sum += loss > COARSEST ? NAN : loss;
    }
    return sum;
}

/* Demodulation takes a signal's frequency as steady within an SFT. */
static double loss_to_sweep(const QnWavesGrid *grid)
{
    const double sweep = qn_fastest_sweep(grid->box, qn_middle_s(grid->data));
    return pow(G_PI * sweep * pow(grid->data->duration_s, 2), 2) / 180;
}

/* What an h0 of 1 adds to 2F, for each of many equally likely signals. */
static GArray *population_of(const QnWavesGrid *grid, double loss)
{
    const QnWavesBox *box = grid->box;
    QnAntenna m = {0};
    for (const QnSft *sft = grid->data->sfts; sft < grid->data->sfts + grid->data->count; sft++) {
        if (!g_array_index(grid->data->segments, QnSegment, sft->segment).is_blind)
            qn_antenna_add(&m, sft);
    }
    GArray *powers = g_array_new(FALSE, FALSE, sizeof(double));
    for (int f = 0; f < FREQUENCIES; f++) {
        QnSpin spin;
        for (int k = 0; k < QN_SPINS; k++)
            spin.of[k] = box->spins[k].low + (box->spins[k].high - box->spins[k].low) *
                                                 (k ? 0.5 : (f + 0.5) / FREQUENCIES);
        const double offset = (f % OFFSETS + 0.5) / OFFSETS;
        const double gain = 2 * pow(response_at(grid->data, &spin), 2) *
                            exp(-3 * loss * offset * offset - loss_to_sweep(grid));
        for (int i = 0; i < INCLINATIONS * POLARISATIONS; i++) {
            const double cosine = (i % INCLINATIONS + 0.5) / INCLINATIONS;
            const double angle = 2 * G_PI * floor((double)i / INCLINATIONS) / POLARISATIONS;
            const double split = (m.aa - m.bb) / 2 * cos(angle) + m.ab * sin(angle);
            const double power =
                gain * (pow((1 + cosine * cosine) / 2, 2) * ((m.aa + m.bb) / 2 + split) +
                        cosine * cosine * ((m.aa + m.bb) / 2 - split));
            g_array_append_val(powers, power);
        }
    }
    return powers;
}

typedef struct {
    const QnWavesData *data;
    const double *powers;
    double h0, beaten;
    double *chances; /* That each signal reaches the 2F `beaten`. */
} Trial;

static void find_chances(void *user, size_t first, size_t end)
{
    const Trial *trial = user;
    for (size_t i = first; i < end; i++)
        trial->chances[i] = qn_chance_of_reaching(
            trial->data, trial->h0 * trial->h0 * trial->powers[i], trial->beaten);
}

double qn_upper_limit(const QnWavesGrid *grid, double loudest)
{
    const double loss = loss_to_steps(grid);
    if (isnan(loss))
        return NAN;
    g_autoptr(GArray) powers = population_of(grid, loss);
    /* Noise alone beats a low 2F, which would rule out signals that the search cannot see. */
    const double beaten = fmax(loudest, qn_median_two_f(grid->data));
    g_autofree double *chances = g_new(double, powers->len);
    double low = 1e-40;
    double high = 1e20;
    for (int round = 0; round < 20; round++) {
        const double h0 = sqrt(low * high);
        qn_parallel_runs(powers->len, find_chances,
                         &(Trial){grid->data, (double *)powers->data, h0, beaten, chances});
        double found = 0;
        for (guint i = 0; i < powers->len; i++)
            found += chances[i];
        *(found < QN_CONFIDENCE * powers->len ? &low : &high) = h0;
    }
    return high < 1e20 ? high : NAN;
}

#include "workloads/gamma/metric.h"

#include "base/parallel.h"

enum {
    SAMPLED_PARTNERS = 8,
    BLOCK = 1 << 14, /* The photons that one thread takes at a time. */
};

typedef struct {
    double weight;
    double products[QN_FITTED][QN_FITTED];
} Sums;

typedef struct {
    const QnPhotonPairs *pairs;
    void (*slopes_of)(const void *user, size_t photon, double *slopes);
    const void *user;
    size_t stride;
    Sums *blocks;
} Summing;

/* One photon's sampled pairs. */
typedef struct {
    double earlier[QN_FITTED];
    double later[SAMPLED_PARTNERS][QN_FITTED];
    double weights[SAMPLED_PARTNERS];
} Sample;

QN_WIDE static void add_pairs(Sums *restrict sums, Sample *restrict sample, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sums->weight += sample->weights[i];
        for (int a = 0; a < QN_FITTED; a++)
            sample->later[i][a] -= sample->earlier[a];
    }
    for (int a = 0; a < QN_FITTED; a++) {
        for (size_t i = 0; i < count; i++) {
            const double weighted = sample->weights[i] * sample->later[i][a];
            for (int b = 0; b < QN_FITTED; b++)
                sums->products[a][b] += weighted * sample->later[i][b];
        }
    }
}

/* Sums the pairs whose earlier photon is in the block. */
static void sum_block(void *data, size_t block)
{
    const Summing *summing = data;
    const QnPartners *partners = summing->pairs->partners;
    const QnPhotons *photons = summing->pairs->photons;
    Sums sums = {0};
    Sample sample = {0};
    const size_t length = BLOCK * summing->stride;
    const size_t end = MIN((block + 1) * length, photons->count);
    for (size_t j = block * length; j < end; j += summing->stride) {
        const size_t count = partners[j].end - partners[j].first;
        const size_t taken = MIN(count, SAMPLED_PARTNERS);
        summing->slopes_of(summing->user, j, sample.earlier);
        for (size_t i = 0; i < taken; i++) {
            const size_t k = partners[j].first + (2 * i + 1) * count / (2 * taken);
            const double weight = qn_photon_weight(photons, j) * qn_photon_weight(photons, k);
            summing->slopes_of(summing->user, k, sample.later[i]);
            sample.weights[i] = weight * (double)count / (double)taken;
        }
        add_pairs(&sums, &sample, taken);
    }
    summing->blocks[block] = sums;
}

void qn_pairs_metric(const QnPhotonPairs *pairs, size_t stride,
                     void (*slopes_of)(const void *user, size_t photon, double *slopes),
                     const void *user, int size, double *metric)
{
    g_assert(size <= QN_FITTED);
    const size_t n_blocks = (pairs->photons->count - 1) / (BLOCK * stride) + 1;
    g_autofree Sums *blocks = g_new(Sums, n_blocks);
    qn_parallel_for(n_blocks, sum_block, &(Summing){pairs, slopes_of, user, stride, blocks});
    double weight = 0;
    for (size_t block = 0; block < n_blocks; block++)
        weight += blocks[block].weight;
    for (int a = 0; a < size; a++) {
        for (int b = a; b < size; b++) {
            double sum = 0;
            for (size_t block = 0; block < n_blocks; block++)
                sum += blocks[block].products[a][b];
            metric[a * size + b] = metric[b * size + a] =
                weight > 0 ? sum * (2 * G_PI * G_PI / weight) : 0;
        }
    }
}

void qn_fitted_slopes(const QnModel *model, const QnFrame *frame, const QnPhotons *photons,
                      size_t index, double slopes[QN_FITTED])
{
    qn_model_slopes(model, frame, photons, index, slopes);
    slopes[QN_F2DOT] = slopes[QN_F1DOT] * slopes[QN_FREQ] / 3;
}

typedef struct {
    const QnModel *model;
    QnFrame frame;
    const QnPhotons *photons;
} Timing;

static void model_slopes(const void *user, size_t photon, double *slopes)
{
    const Timing *timing = user;
    qn_fitted_slopes(timing->model, &timing->frame, timing->photons, photon, slopes);
}

void qn_model_metric(const QnModel *model, const QnPhotonPairs *pairs, size_t stride,
                     double metric[QN_FITTED * QN_FITTED])
{
    const Timing timing = {model, qn_frame_at(model->of[QN_RA], model->of[QN_DEC]), pairs->photons};
    qn_pairs_metric(pairs, stride, model_slopes, &timing, QN_FITTED, metric);
}

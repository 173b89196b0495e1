#include "workloads/gamma/metric.h"

#include "base/parallel.h"

enum {
    SAMPLED_PARTNERS = 8,
    BLOCK = 1 << 14, /* The photons that one thread takes at a time. */
};

typedef struct {
    double weight;
    double products[QN_FITTED][QN_FITTED]; /* The upper half. */
} Sums;

typedef struct {
    const QnPhotonPairs *pairs;
    void (*slopes_of)(const void *user, size_t photon, double *slopes);
    const void *user;
    int size;
    size_t stride;
    Sums *blocks;
} Summing;

static void add_pair(Sums *sums, double weight, const double *earlier, const double *later,
                     int size)
{
    sums->weight += weight;
    for (int a = 0; a < size; a++) {
        const double weighted = weight * (later[a] - earlier[a]);
        for (int b = a; b < size; b++)
            sums->products[a][b] += weighted * (later[b] - earlier[b]);
    }
}

/* Sums the pairs whose earlier photon is in the block. */
static void sum_block(void *data, size_t block)
{
    const Summing *summing = data;
    const QnPartners *partners = summing->pairs->partners;
    const QnPhotons *photons = summing->pairs->photons;
    Sums sums = {0};
    const size_t length = BLOCK * summing->stride;
    const size_t end = MIN((block + 1) * length, photons->count);
    for (size_t j = block * length; j < end; j += summing->stride) {
        const size_t count = partners[j].end - partners[j].first;
        const size_t taken = MIN(count, SAMPLED_PARTNERS);
        double earlier[QN_FITTED];
        double later[QN_FITTED];
        summing->slopes_of(summing->user, j, earlier);
        for (size_t i = 0; i < taken; i++) {
            const size_t k = partners[j].first + (2 * i + 1) * count / (2 * taken);
            const double weight = photons->list[j].weight * photons->list[k].weight;
            summing->slopes_of(summing->user, k, later);
            add_pair(&sums, weight * (double)count / (double)taken, earlier, later, summing->size);
        }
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
    qn_parallel_for(n_blocks, sum_block, &(Summing){pairs, slopes_of, user, size, stride, blocks});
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

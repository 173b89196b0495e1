#include "workloads/waves/load.h"

#include <complex.h>

#include "astro/turns.h"
#include "base/error.h"
#include "base/order.h"
#include "base/parallel.h"
#include "workloads/waves/strain.h"

/* The blocks of one SFT, by rising frequency. */
typedef struct {
    QnSftBlock *first, *end;
    uint32_t segment;
} Parts;

typedef struct {
    const QnRuntime *rt;
    const QnWavesBox *box;
    QnWavesData *data;
    const Parts *parts; /* Each SFT's blocks. */
    double known_power[QN_DETECTORS];
    uint32_t first_bin, bins; /* The bins to read. */
    double *weights;
    _Atomic gboolean failed;
} Loader;

enum {
    MEDIAN_WING = 50, /* The bins of the running median on each side. */
    WINDOW = 2 * MEDIAN_WING + 1,
    WINDOW_PLACES = (WINDOW / QN_LANES + 1) * QN_LANES,
};

/* Whitened values beyond this would overflow the kernels' sums of squares. */
static const double LOUDEST = 1e12;

/* The window's values in rising order, from place 1 on. They have infinities on either side. */
typedef struct {
    double of[1 + WINDOW_PLACES + 1];
} Window;

/* Makes `next` of `last`, with `new` in the place of `old`. With no branch to guess, a pass over
 * all places is faster than a search. */
QN_WIDE static void replace_in(const Window *restrict last, double old, double new,
                               Window *restrict next)
{
    for (int i = 1; i <= WINDOW_PLACES; i++) {
        const double before = last->of[i - 1];
        const double own = last->of[i];
        const double after = last->of[i + 1];
        const double low = before < old ? before : own;
        const double high = own < old ? own : after;
        const double capped = high < new ? high : new;
        next->of[i] = low > capped ? low : capped;
    }
}

/* Divides `count` bins by the root of the noise's power, and returns that power's mean; or 0 if
 * there is no noise to divide by. If `known_power` is 0, the power comes from the running median,
 * and `raw` has its wings too. */
static double whiten(const float complex *raw, size_t count, double known_power,
                     float complex *white, float *gains)
{
    const gboolean measures = known_power == 0;
    double median_over_mean = 0; /* For WINDOW exponential deviates. */
    for (int i = 0; i < WINDOW; i++)
        median_over_mean += (i % 2 ? -1.0 : 1.0) / (i + 1);
    Window windows[2]; /* They take turns. */
    for (int i = 0; i < WINDOW_PLACES + 2; i++)
        windows[0].of[i] = windows[1].of[i] = i == 0 ? -INFINITY : i <= WINDOW ? -1 : INFINITY;
    for (int i = 0; measures && i < WINDOW - 1; i++)
        replace_in(&windows[i % 2], -1, qn_power(raw[i]), &windows[1 - i % 2]);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        Window *window = &windows[1 - i % 2];
        if (measures)
            replace_in(&windows[i % 2], i ? qn_power(raw[i - 1]) : -1,
                       qn_power(raw[i + WINDOW - 1]), window);
        const double power =
            measures ? window->of[1 + MEDIAN_WING] / median_over_mean : known_power;
        const double complex value = raw[i + (measures ? MEDIAN_WING : 0)];
        if (!(qn_power(value) < LOUDEST * LOUDEST * power))
            return 0;
        white[i] = (float complex)(value / sqrt(power));
        if (i % QN_GAIN_BINS == 0)
            gains[i / QN_GAIN_BINS] = (float)fmin(1 / sqrt(power), FLT_MAX);
        sum += power;
    }
    return sum / (double)count;
}

static int compare_blocks(const void *left, const void *right)
{
    const QnSftBlock *a = left;
    const QnSftBlock *b = right;
    const int by_detector = strcmp(a->detector, b->detector);
    if (by_detector)
        return by_detector;
    return a->gps_s != b->gps_s ? QN_ORDER(a->gps_s, b->gps_s)
                                : QN_ORDER(a->first_bin, b->first_bin);
}

/* `before` is the block that is sorted before `block`, or NULL. */
static gboolean fits_in(const QnSftBlock *block, const QnSftBlock *before, GError **error)
{
    if (qn_detector_named(block->detector) < 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the detector %s is not implemented; " QN_DETECTOR_NAMES " are",
                       block->detector);
    if (before && before->duration_s != block->duration_s)
        return qn_fail(error, QN_ERROR_INPUT, "it lasts %g s and those of %s %g s; all must agree",
                       block->duration_s, before->path, before->duration_s);
    if (!before || !g_str_equal(before->detector, block->detector))
        return TRUE;
    const gboolean is_same = before->gps_s == block->gps_s;
    if (is_same && before->first_bin == block->first_bin)
        return qn_fail(error, QN_ERROR_INPUT, "%s already has this SFT of %s at GPS %.15g",
                       before->path, block->detector, block->gps_s);
    return is_same || before->gps_s + before->duration_s < block->gps_s + 1e-3 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "it starts at GPS %.15g, before block %u of %s has ended; SFTs that overlap are "
                   "not implemented",
                   block->gps_s, before->number, before->path);
}

/* The segment of an SFT that starts at `gps_s`, or -1 for none. */
static int64_t segment_of(const QnWavesBox *box, const GArray *stretches, double gps_s,
                          double start_s)
{
    if (!stretches)
        return box->segment_s > 0 ? (int64_t)floor((gps_s - start_s) / box->segment_s) : 0;
    const QnStretch *first = (const QnStretch *)stretches->data;
    const QnStretch *stretch = first;
    for (guint count = stretches->len; count > 1; count -= count / 2)
        stretch += stretch[count / 2].start_s <= gps_s ? count / 2 : 0;
    return gps_s >= stretch->start_s && gps_s < stretch->end_s ? stretch - first : -1;
}

static int compare_segments(const void *left, const void *right)
{
    return QN_ORDER(((const Parts *)left)->segment, ((const Parts *)right)->segment);
}

/* Appends the Parts of each SFT that a segment has, in the order of QnWavesData. */
static gboolean gather(GArray *blocks, const QnWavesBox *box, const GArray *stretches, GArray *all,
                       GError **error)
{
    g_array_sort(blocks, compare_blocks);
    QnSftBlock *list = (QnSftBlock *)blocks->data;
    double start_s = INFINITY;
    for (guint i = 0; i < blocks->len; i++) {
        start_s = fmin(start_s, list[i].gps_s);
        if (!fits_in(&list[i], i ? &list[i - 1] : NULL, error)) {
            qn_sft_prefix_error(&list[i], error);
            return FALSE;
        }
    }
    for (guint first = 0, end = 0; first < blocks->len; first = end) {
        while (end < blocks->len && list[end].gps_s == list[first].gps_s &&
               g_str_equal(list[end].detector, list[first].detector))
            end++;
        const int64_t segment = segment_of(box, stretches, list[first].gps_s, start_s);
        if (segment >= 0)
            g_array_append_vals(all, &(Parts){list + first, list + end, (uint32_t)segment}, 1);
    }
    g_array_sort(all, compare_segments); /* GLib's sort is stable. */
    return all->len > 0 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--segments: no SFT starts in one; the first starts at GPS %.15g", start_s);
}

static gboolean covers_band(const Loader *loader, const Parts *parts, GError **error)
{
    const uint32_t end = loader->first_bin + loader->bins;
    const double duration_s = loader->data->duration_s;
    uint32_t reached = loader->first_bin;
    g_autoptr(GString) present = g_string_new(NULL);
    for (const QnSftBlock *block = parts->first; block < parts->end; block++) {
        if (block->first_bin <= reached)
            reached = MAX(reached, block->first_bin + block->bins);
    }
    if (reached >= end && loader->first_bin < end)
        return TRUE;
    for (const QnSftBlock *block = parts->first; block < parts->end && present->len < 200; block++)
        g_string_append_printf(present, "%s%.9g to %.9g", present->len ? " and " : "",
                               block->first_bin / duration_s,
                               (block->first_bin + block->bins - 1) / duration_s);
    return qn_fail(
        error, QN_ERROR_INPUT,
        "%s: the search needs %.9g to %.9g Hz, with the Doppler shift, the spin-down and "
        "%d bins on each side, and the SFT of %s at GPS %.15g has %s Hz; check --freq, --f1dot and "
        "--ref-time, or give wider SFTs",
        parts->first->path, (int32_t)loader->first_bin / duration_s, (end - 1) / duration_s,
        QN_SINC_TERMS + 1 + (loader->box->n_sqrt_sn ? 0 : MEDIAN_WING), parts->first->detector,
        parts->first->gps_s, present->str);
}

static gboolean load_sft(const Loader *loader, size_t index, GError **error)
{
    const Parts *parts = &loader->parts[index];
    QnWavesData *data = loader->data;
    g_autofree float complex *raw = g_new0(float complex, loader->bins);
    const uint32_t end = loader->first_bin + loader->bins;
    uint32_t reached = loader->first_bin;
    for (QnSftBlock *block = parts->first; block < parts->end; block++) {
        const uint32_t until = MIN(end, block->first_bin + block->bins);
        if (until <= reached)
            continue;
        float *values = (float *)(raw + (reached - loader->first_bin));
        if (!qn_not_stopped(loader->rt, error) ||
            !(block->is_strain ? qn_strain_read(block, reached, until - reached, values, error)
                               : qn_sft_read(block, reached, until - reached, values, error)))
            return FALSE;
        reached = until;
    }
    const double power =
        whiten(raw, data->width, loader->known_power[data->sfts[index].detector],
               data->bins + index * data->width, data->gains + index * qn_gains_each(data));
    loader->weights[index] = 1 / power;
    if (power > 0)
        return TRUE;
    qn_error_set(error, QN_ERROR_INPUT, "%s",
                 loader->box->n_sqrt_sn ? "it is over 10^12 times as loud as --sqrt-sn says"
                                        : "it has no noise to measure; give --sqrt-sn");
    qn_sft_prefix_error(parts->first, error);
    return FALSE;
}

static void load_one(void *user, size_t index)
{
    Loader *loader = user;
    if (!loader->failed && !load_sft(loader, index, NULL))
        loader->failed = TRUE;
}

static gboolean share_out_noise(Loader *loader, GError **error)
{
    const QnWavesBox *box = loader->box;
    g_autoptr(GString) names = g_string_new(NULL);
    uint32_t count = 0;
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        if (!loader->data->has_detector[detector])
            continue;
        g_string_append_printf(names, "%s%s", count ? "," : "", qn_detector_name(detector));
        const double root = box->sqrt_sn[box->n_sqrt_sn > 1 ? count : 0];
        loader->known_power[detector] = loader->data->duration_s * root * root / 2;
        count++;
    }
    return box->n_sqrt_sn <= 1 || box->n_sqrt_sn == count ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--sqrt-sn has %u values; give one, or one for each of %s", box->n_sqrt_sn,
                   names->str);
}

static gboolean load_bins(Loader *loader, GError **error)
{
    QnWavesData *data = loader->data;
    const uint32_t wing = loader->box->n_sqrt_sn ? 0 : MEDIAN_WING;
    loader->first_bin = data->first_bin - wing;
    loader->bins = data->width + 2 * wing;
    for (size_t i = 0; i < data->count; i++) {
        if (!covers_band(loader, &loader->parts[i], error))
            return FALSE;
    }
    g_autofree double *weights = loader->weights = g_new(double, data->count);
    if (!share_out_noise(loader, error) || !qn_waves_data_reserve(data, error))
        return FALSE;
    qn_parallel_for(data->count, load_one, loader);
    for (size_t i = 0; loader->failed && i < data->count; i++) {
        if (!load_sft(loader, i, error))
            return FALSE;
    }
    return qn_waves_data_weigh(data, weights, error);
}

static void warn_of_wrong_noise(const Loader *loader)
{
    const QnWavesData *data = loader->data;
    double sums[QN_DETECTORS][2] = {0}; /* The bins below the median of noise, and all bins. */
    for (size_t i = 0; i < data->count * data->width; i++) {
        double *sum = sums[data->sfts[i / data->width].detector];
        sum[0] += qn_power(data->bins[i]) < G_LN2 ? 1 : 0;
        sum[1]++;
    }
    for (int detector = 0; detector < QN_DETECTORS; detector++) {
        const double *sum = sums[detector];
        if (sum[1] > 0 && fabs(sum[0] / sum[1] - 0.5) > 0.1 + 2 / sqrt(sum[1]))
            qn_log(
                loader->rt, QN_LOG_WARNING,
                "the SFTs of %s are much %s than --sqrt-sn says, so 2F is not on its usual scale",
                qn_detector_name(detector), 2 * sum[0] < sum[1] ? "louder" : "quieter");
    }
}

gboolean qn_waves_load(const QnRuntime *rt, char *const *paths, const QnWavesBox *box,
                       const GArray *stretches, QnWavesData *data, GChecksum *hash, GError **error)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(QnSftBlock));
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Parts));
    g_autoptr(GPtrArray) of_strain = g_ptr_array_new();
    for (char *const *path = paths; *path; path++) {
        if (qn_is_strain(*path))
            g_ptr_array_add(of_strain, *path);
        else if (!qn_sft_index(rt, *path, blocks, error))
            return FALSE;
    }
    if (box->sft_s && of_strain->len == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--sft-length is for files of strain; these are SFTs already");
    if (!qn_strain_index(rt, of_strain, box, blocks, error) ||
        !gather(blocks, box, stretches, all, error))
        return FALSE;
    Loader loader = {.rt = rt, .box = box, .data = data, .parts = (const Parts *)all->data};
    data->count = all->len;
    data->duration_s = loader.parts->first->duration_s;
    data->sfts = g_new(QnSft, data->count);
    for (size_t i = 0; i < data->count; i++) {
        const Parts *parts = &loader.parts[i];
        data->sfts[i] = (QnSft){.gps_s = parts->first->gps_s,
                                .detector = (uint32_t)qn_detector_named(parts->first->detector),
                                .segment = parts->segment};
    }
    if (!qn_waves_data_lay_out(data, box, rt, error) || !load_bins(&loader, error))
        return FALSE;
    for (const Parts *parts = loader.parts; parts < loader.parts + data->count; parts++) {
        g_checksum_update(hash, (const guchar *)&parts->segment, sizeof parts->segment);
        for (const QnSftBlock *block = parts->first; block < parts->end; block++)
            g_checksum_update(hash, (const guchar *)&block->crc, sizeof block->crc);
    }
    if (box->n_sqrt_sn)
        warn_of_wrong_noise(&loader);
    return TRUE;
}

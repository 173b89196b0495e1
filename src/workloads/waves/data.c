#include "workloads/waves/data.h"

#include <math.h>

#include "astro/turns.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "workloads/waves/aim.h"

static const double WORST_CONDITION = 1e4; /* LALSuite's. */
/* The Earth's turning accelerates a detector by at most this share of c in a second. */
static const double LARGEST_ACCELERATION = 1.4e-10;

void qn_waves_data_clear(QnWavesData *data)
{
    g_free(data->sfts);
    g_free(data->bins);
    g_free(data->gains);
    g_clear_pointer(&data->segments, g_array_unref);
}

double qn_middle_s(const QnWavesData *data)
{
    const QnSegment *segments = (const QnSegment *)data->segments->data;
    return (segments[0].start_s + segments[data->segments->len - 1].end_s) / 2;
}

double qn_longest_segment_s(const QnWavesData *data)
{
    const QnSegment *segments = (const QnSegment *)data->segments->data;
    double longest_s = 0;
    for (guint i = 0; i < data->segments->len; i++)
        longest_s = fmax(longest_s, segments[i].end_s - segments[i].start_s);
    return longest_s;
}

static QnRange drift_at(const QnWavesBox *box, double time_s)
{
    const QnRange *spins = box->spins;
    const double half_square = time_s * time_s / 2;
    return (QnRange){
        fmin(spins[1].low * time_s, spins[1].high * time_s) + spins[2].low * half_square,
        fmax(spins[1].low * time_s, spins[1].high * time_s) + spins[2].high * half_square, 0};
}

QnRange qn_spin_drift(const QnWavesBox *box, double time_s)
{
    const double reach_s = qn_reach_of(box).time_s;
    const QnRange early = drift_at(box, time_s - reach_s);
    const QnRange late = drift_at(box, time_s + reach_s);
    return (QnRange){fmin(early.low, late.low), fmax(early.high, late.high), 0};
}

double qn_fastest_sweep(const QnWavesBox *box, double time_s)
{
    const QnRange *spins = box->spins;
    double fastest = 0;
    for (int corner = 0; corner < 4; corner++)
        fastest = fmax(fastest, fabs((corner & 1 ? spins[1].low : spins[1].high) +
                                     (corner & 2 ? spins[2].low : spins[2].high) * time_s));
    return fastest + (LARGEST_ACCELERATION + qn_reach_of(box).acceleration) *
                         (spins[0].high + qn_spin_drift(box, time_s).high);
}

typedef struct {
    QnWavesData *data;
    const QnWavesBox *box;
} Viewing;

static void view(void *user, size_t index)
{
    const Viewing *viewing = user;
    const QnWavesBox *box = viewing->box;
    QnSft *sft = &viewing->data->sfts[index];
    const double middle_s = sft->gps_s + viewing->data->duration_s / 2;
    const QnView seen = qn_detector_view((int)sft->detector, middle_s, box->ra, box->dec);
    sft->time_s = middle_s - box->reference_gps_s + seen.delay_s;
    sft->rate = seen.rate;
    sft->a = seen.a;
    sft->b = seen.b;
    memcpy(sft->place, seen.place, sizeof sft->place);
    memcpy(sft->velocity, seen.velocity, sizeof sft->velocity);
}

static void find_segments(QnWavesData *data, QnReach reach)
{
    const double margin_s = reach.time_s + reach.rate * data->duration_s;
    data->segments = g_array_new(FALSE, FALSE, sizeof(QnSegment));
    for (size_t first = 0, end = 0; first < data->count; first = end) {
        QnSegment segment = {.first = first, .start_s = INFINITY, .end_s = -INFINITY};
        const uint32_t label = data->sfts[first].segment;
        for (; end < data->count && data->sfts[end].segment == label; end++) {
            QnSft *sft = &data->sfts[end];
            sft->segment = data->segments->len;
            segment.start_s = fmin(segment.start_s, sft->time_s - sft->rate * data->duration_s / 2);
            segment.end_s = fmax(segment.end_s, sft->time_s + sft->rate * data->duration_s / 2);
            data->has_detector[sft->detector] = TRUE;
        }
        segment.end = end;
        segment.start_s -= margin_s;
        segment.end_s += margin_s;
        g_array_append_val(data->segments, segment);
    }
}

/* The band covers the signals' frequencies, any Doppler shift, and the sinc's terms. */
static gboolean find_band(QnWavesData *data, const QnWavesBox *box, GError **error)
{
    const QnRange *spins = box->spins;
    const double duration_s = data->duration_s;
    double low = INFINITY;
    double high = -INFINITY;
    double fastest = 0;
    for (size_t i = 0; i < 2 * data->count; i++) {
        const double time_s = data->sfts[i / 2].time_s + (i % 2 ? duration_s : -duration_s) / 2;
        const QnRange drift = qn_spin_drift(box, time_s);
        low = fmin(low, spins[0].low + drift.low);
        high = fmax(high, spins[0].high + drift.high);
        fastest = fmax(fastest, qn_fastest_sweep(box, time_s));
    }
    const double swept = fastest * duration_s * duration_s;
    if (swept > 1.5)
        return qn_fail(error, QN_ERROR_INPUT,
                       "a signal would move by up to %.3g bins within one SFT of %g s; use shorter "
                       "SFTs, or a smaller %s",
                       swept, duration_s, qn_has_orbit(box) ? "--asini" : "--f1dot or --f2dot");
    const double doppler = QN_LARGEST_DOPPLER + qn_reach_of(box).rate;
    const double first = floor(low * (1 - doppler) * duration_s) - (QN_SINC_TERMS + 1);
    const double last = ceil(high * (1 + doppler) * duration_s) + (QN_SINC_TERMS + 1);
    if (first < 0 || last > INT32_MAX)
        return qn_fail(error, QN_ERROR_INPUT,
                       "during these SFTs, the signals would run from %.9g to %.9g Hz; check "
                       "--freq, --f1dot and --ref-time",
                       low, high);
    data->first_bin = (uint32_t)first;
    data->width = (uint32_t)(last - first + 1);
    return TRUE;
}

gboolean qn_waves_data_lay_out(QnWavesData *data, const QnWavesBox *box, const QnRuntime *rt,
                               GError **error)
{
    if (!qn_parallel_until_stopped(rt, data->count, view, &(Viewing){data, box}, error))
        return FALSE;
    data->is_plain = box->is_plain;
    find_segments(data, qn_reach_of(box));
    return find_band(data, box, error);
}

gboolean qn_waves_data_reserve(QnWavesData *data, GError **error)
{
    const uint64_t bytes = sizeof *data->bins * data->count * data->width;
    data->bins = bytes < qn_host_memory_bytes() ? g_try_malloc(bytes) : NULL;
    if (data->bins)
        qn_parallel_touch(data->bins, bytes);
    data->gains = data->bins ? g_new0(float, data->count *qn_gains_each(data)) : NULL;
    return data->bins ||
           qn_fail(error, QN_ERROR_NO_FIT,
                   "that band of the SFTs takes %s, and the host has %s; cut --freq into parts",
                   qn_format_size(bytes).text, qn_format_size(qn_host_memory_bytes()).text);
}

gboolean qn_antenna_is_blind(const QnAntenna *antenna)
{
    const double sum = antenna->aa + antenna->bb;
    const double split = hypot(antenna->aa - antenna->bb, 2 * antenna->ab);
    return !(sum + split < WORST_CONDITION * (sum - split));
}

static void set_filters(QnWavesData *data, QnSegment *segment)
{
    QnAntenna sums = {0};
    for (size_t i = segment->first; i < segment->end; i++)
        qn_antenna_add(&sums, &data->sfts[i]);
    segment->is_blind = qn_antenna_is_blind(&sums);
    for (size_t i = segment->first; i < segment->end && !segment->is_blind; i++) {
        QnSft *sft = &data->sfts[i];
        const double overlap = sums.ab / sums.aa;
        sft->filters[0] = sft->a * sqrt(2 / sums.aa);
        sft->filters[1] = (sft->b - overlap * sft->a) * sqrt(2 / (sums.bb - overlap * sums.ab));
    }
}

typedef struct {
    const QnWavesData *data;
    double *powers; /* Of each SFT's loudest bin. */
} Loudness;

static void find_loudest(void *user, size_t sft)
{
    const Loudness *loudness = user;
    const size_t width = loudness->data->width;
    double power = 0;
    for (size_t i = sft * width; i < (sft + 1) * width; i++)
        power = MAX(power, qn_power(loudness->data->bins[i]));
    loudness->powers[sft] = power;
}

gboolean qn_waves_data_weigh(QnWavesData *data, const double *weights, GError **error)
{
    double mean = 0;
    for (size_t i = 0; i < data->count; i++)
        mean += weights[i] / (double)data->count;
    for (size_t i = 0; i < data->count; i++) {
        data->sfts[i].a *= sqrt(weights[i] / mean);
        data->sfts[i].b *= sqrt(weights[i] / mean);
        data->sfts[i].weight = weights[i] / mean;
    }
    g_autofree double *powers = g_new(double, data->count);
    qn_parallel_for(data->count, find_loudest, &(Loudness){data, powers});
    for (size_t i = 0; i < data->count; i++)
        data->loudest = fmax(data->loudest, sqrt(powers[i]));
    for (guint i = 0; i < data->segments->len; i++) {
        QnSegment *segment = &g_array_index(data->segments, QnSegment, i);
        set_filters(data, segment);
        data->blind_segments += segment->is_blind ? 1 : 0;
    }
    return data->blind_segments < data->segments->len ||
           qn_fail(
               error, QN_ERROR_INPUT,
               "no segment has enough SFTs to tell the two polarisations apart; give more SFTs, "
               "or longer segments");
}

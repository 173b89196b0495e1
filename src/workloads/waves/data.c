#include "workloads/waves/data.h"

#include <math.h>

#include "astro/turns.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"

static const double LARGEST_DOPPLER = 1.0595e-4;
static const double WORST_CONDITION = 1e4; /* LALSuite's. */
/* The Earth's turning accelerates a detector by at most this share of c in a second. */
static const double LARGEST_ACCELERATION = 1.4e-10;

/* The detectors */

/* In the Earth's frame, with the values that LALSuite uses. */
static const struct {
    const char *name;
    double vertex_m[3], arms[2][3];
} DETECTORS[QN_DETECTORS] = {
    {"H1",
     {-2161414.92636, -3834695.17889, 4600350.22664},
     {{-0.22389266154, 0.79983062746, 0.55690487831},
      {-0.91397818574, 0.02609403989, -0.40492342125}}},
    {"L1",
     {-74276.0447238, -5496283.71971, 3224257.01744},
     {{-0.95457412153, -0.14158077340, -0.26218911324},
      {0.29774156894, -0.48791033647, -0.82054461286}}},
    {"V1",
     {4546374.099, 842989.697626, 4378576.96241},
     {{-0.70045821479, 0.20848948619, 0.68256166277},
      {-0.05379255368, -0.96908180549, 0.24080451708}}},
};

static const double HALF_STEP_S = 16; /* Half the time over which the rate is measured. */

int qn_detector_named(const char *name)
{
    int detector = QN_DETECTORS - 1;
    while (detector >= 0 && !g_str_equal(name, DETECTORS[detector].name))
        detector--;
    return detector;
}

const char *qn_detector_name(int detector)
{
    return DETECTORS[detector].name;
}

QnView qn_detector_view(int detector, double gps_s, double ra, double dec)
{
    const QnFrame frame = qn_frame_at(ra, dec);
    double delays_s[2];
    for (int side = 0; side < 2; side++) {
        const QnObserver observer = qn_observer_on_earth(gps_s + (2 * side - 1) * HALF_STEP_S,
                                                         DETECTORS[detector].vertex_m);
        delays_s[side] = qn_barycentre_delay(&observer, frame.out);
    }
    QnView view = {.delay_s = (delays_s[0] + delays_s[1]) / 2,
                   .rate = 1 + (delays_s[1] - delays_s[0]) / (2 * HALF_STEP_S)};
    /* As in LALSuite, the arms turn by sidereal time alone. */
    const QnFrame turned = qn_frame_at(ra - qn_sidereal_angle(gps_s), dec);
    for (int arm = 0; arm < 2; arm++) {
        const double x = qn_dot(DETECTORS[detector].arms[arm], turned.east);
        const double y = -qn_dot(DETECTORS[detector].arms[arm], turned.north);
        view.a += (arm ? -1 : 1) * (x * x - y * y) / 2;
        view.b += (arm ? -1 : 1) * x * y;
    }
    return view;
}

/* The data */

void qn_waves_data_clear(QnWavesData *data)
{
    g_free(data->sfts);
    g_free(data->bins);
    g_clear_pointer(&data->segments, g_array_unref);
}

QnRange qn_spin_drift(const QnWavesBox *box, double time_s)
{
    const QnRange *spins = box->spins;
    const double half_square = time_s * time_s / 2;
    return (QnRange){
        fmin(spins[1].low * time_s, spins[1].high * time_s) + spins[2].low * half_square,
        fmax(spins[1].low * time_s, spins[1].high * time_s) + spins[2].high * half_square, 0};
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
}

static void find_segments(QnWavesData *data)
{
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
        for (int corner = 0; corner < 4; corner++)
            fastest = fmax(fastest, fabs((corner & 1 ? spins[1].low : spins[1].high) +
                                         (corner & 2 ? spins[2].low : spins[2].high) * time_s));
    }
    const double swept = (fastest + LARGEST_ACCELERATION * high) * duration_s * duration_s;
    if (swept > 1.5)
        return qn_fail(error, QN_ERROR_INPUT,
                       "a signal would move by up to %.3g bins within one SFT of %g s; use shorter "
                       "SFTs, or a smaller --f1dot or --f2dot",
                       swept, duration_s);
    const double first = floor(low * (1 - LARGEST_DOPPLER) * duration_s) - (QN_SINC_TERMS + 1);
    const double last = ceil(high * (1 + LARGEST_DOPPLER) * duration_s) + (QN_SINC_TERMS + 1);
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
    find_segments(data);
    return find_band(data, box, error);
}

gboolean qn_waves_data_reserve(QnWavesData *data, GError **error)
{
    const uint64_t bytes = sizeof *data->bins * data->count * data->width;
    data->bins = bytes < qn_host_memory_bytes() ? g_try_malloc(bytes) : NULL;
    return data->bins ||
           qn_fail(error, QN_ERROR_NO_FIT,
                   "that band of the SFTs takes %s, and the host has %s; cut --freq into parts",
                   qn_format_size(bytes).text, qn_format_size(qn_host_memory_bytes()).text);
}

void qn_antenna_add(QnAntenna *antenna, const QnSft *sft)
{
    antenna->aa += sft->a * sft->a;
    antenna->bb += sft->b * sft->b;
    antenna->ab += sft->a * sft->b;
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

gboolean qn_waves_data_weigh(QnWavesData *data, const double *weights, GError **error)
{
    double mean = 0;
    for (size_t i = 0; i < data->count; i++)
        mean += weights[i] / (double)data->count;
    for (size_t i = 0; i < data->count; i++) {
        data->sfts[i].a *= sqrt(weights[i] / mean);
        data->sfts[i].b *= sqrt(weights[i] / mean);
    }
    double power = 0;
    for (size_t i = 0; i < data->count * data->width; i++)
        power = MAX(power, qn_power(data->bins[i]));
    data->loudest = sqrt(power);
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

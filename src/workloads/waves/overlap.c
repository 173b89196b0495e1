#include "workloads/waves/overlap.h"

#include <math.h>

#include "astro/turns.h"
#include "base/order.h"

/* The antenna patterns spread a signal over this many Hz, and a segment over this many bins. */
static const double DAILY_HZ = 6 / 86164.0;
static const double NEAR_BINS = 3;
/* As demodulation cuts its sum short, templates a few whole bins of an SFT away get this share. */
static const double ALIASED = 1e-3;

enum {
    LEAKING_BINS = 32, /* Beyond so many bins of an SFT, a template takes under a millionth. */
};

static int earliest_first(const void *left, const void *right)
{
    return QN_ORDER((*(const QnSft *const *)left)->gps_s, (*(const QnSft *const *)right)->gps_s);
}

QnProbes qn_probes_of(const QnWavesGrid *grid)
{
    const QnWavesData *data = grid->data;
    QnProbes probes = {grid, .segment_s = qn_longest_segment_s(data)};
    g_autoptr(GPtrArray) sfts = g_ptr_array_new();
    for (size_t i = 0; i < data->count; i++)
        g_ptr_array_add(sfts, &data->sfts[i]);
    g_ptr_array_sort(sfts, earliest_first);
    for (size_t i = 0; i < QN_PROBES; i++)
        probes.sfts[i] = sfts->pdata[i * (data->count - 1) / (QN_PROBES - 1)];
    return probes;
}

QnTrack qn_track_of(const QnProbes *probes, const QnTemplate *at)
{
    const QnWavesGrid *grid = probes->grid;
    const QnAim aim = qn_aim_at_place(grid->aims.sky_angle, at->place);
    QnTrack track = {.at = *at};
    for (int i = 0; i < QN_PROBES; i++) {
        const QnEmission emission = qn_emission(grid->box, &aim, probes->sfts[i]);
        track.hz[i] = qn_received_hz(&at->spin, emission);
    }
    return track;
}

/* Generously, the share of a signal on one track that a template on the other takes. Gaps
 * scatter some of it as far as an SFT's own bins do. */
static double share_along_tracks(const QnProbes *probes, const QnTrack *one, const QnTrack *other)
{
    const double near = DAILY_HZ + NEAR_BINS / probes->segment_s;
    const QnWavesData *data = probes->grid->data;
    const double scattered = data->segments->len / (double)data->count;
    double sum = 0;
    for (int i = 1; i < QN_PROBES; i++) {
        const double ends[] = {one->hz[i - 1] - other->hz[i - 1], one->hz[i] - other->hz[i]};
        const double low = MIN(ends[0], ends[1]);
        const double high = MAX(ends[0], ends[1]) + 1e-6 * near;
        const double within = MIN(high, near) - MAX(low, -near);
        const double apart = near - MIN(within, 0);
        sum += within > 0 ? within / (high - low) : 1 / pow(apart * probes->segment_s, 2);
        sum += scattered / (1 + pow(G_PI * (apart - near) * data->duration_s, 2));
        const double bins = fabs(low + high) / 2 * data->duration_s;
        if (bins < QN_SINC_TERMS + 1 &&
            fabs(bins - round(bins)) < (near + (high - low) / 2) * data->duration_s)
            sum += ALIASED;
    }
    return sum / (QN_PROBES - 1);
}

static gboolean comes_near(const QnProbes *probes, const QnTrack *one, const QnTrack *other)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < QN_PROBES; i++) {
        low = MIN(low, one->hz[i] - other->hz[i]);
        high = MAX(high, one->hz[i] - other->hz[i]);
    }
    return fmax(low, -high) * probes->grid->data->duration_s < LEAKING_BINS;
}

/* The amplitude that a template's bins take of a signal in one SFT. Both places are in bins. As the
 * sum is cut short, it is not the sinc of their distance. */
static double taken_in_sft(double signal, double own)
{
    const double below = floor(own);
    const double places[] = {floor(signal) - below + CLAMP(signal - floor(signal), 1e-9, 1 - 1e-9),
                             CLAMP(own - below, 1e-9, 1 - 1e-9)};
    double sum = 0;
    for (int k = 1 - QN_SINC_TERMS; k <= QN_SINC_TERMS; k++)
        sum += 1 / ((places[0] - k) * (places[1] - k));
    return sum * sin(G_PI * places[0]) * sin(G_PI * places[1]) / (G_PI * G_PI);
}

/* The most of a signal at one template that the other takes, from all SFTs. Gaps at even intervals
 * give aliases that no track shows. */
static double share_in_all_sfts(const QnWavesGrid *grid, const QnTemplate *one,
                                const QnTemplate *other)
{
    const QnWavesData *data = grid->data;
    g_autofree QnEmission *ones = qn_template_emissions(grid, one);
    g_autofree QnEmission *others = qn_template_emissions(grid, other);
    double total = 0;
    for (guint s = 0; s < data->segments->len; s++) {
        const QnSegment *segment = &g_array_index(data->segments, QnSegment, s);
        double complex sums[4] = {0};
        for (size_t i = segment->first; i < segment->end; i++) {
            const double taken =
                taken_in_sft(qn_received_hz(&one->spin, ones[i]) * data->duration_s,
                             qn_received_hz(&other->spin, others[i]) * data->duration_s);
            const double complex term =
                taken * qn_phasor(qn_spin_phase(&one->spin, ones[i].time_s) -
                                  qn_spin_phase(&other->spin, others[i].time_s));
            for (int k = 0; k < 4; k++)
                sums[k] += data->sfts[i].filters[k / 2] * data->sfts[i].filters[k % 2] * term;
        }
        for (int k = 0; k < 4; k++)
            total += qn_power(sums[k]) / 4;
    }
    return total / (data->segments->len - data->blind_segments);
}

gboolean qn_takes_share(const QnProbes *probes, const QnTrack *signal, const QnTrack *other,
                        double share, gboolean seeks_aliases)
{
    return share_along_tracks(probes, signal, other) >= share ||
           (seeks_aliases && comes_near(probes, signal, other) &&
            share_in_all_sfts(probes->grid, &signal->at, &other->at) >= share);
}

#include "workloads/gamma/exposure.h"

#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "table/input.h"

enum {
    MOST_INTERVALS = 1 << 24,
    NEIGHBOURS = 9, /* The waits between photons that tell the rate beside a gap. */
};

/* A steady source leaves a wait of this many mean waits once in 5 x 10^8 photons. */
static const double GAP_WAITS = 20;
/* A rate is measured over this many turns of the slowest pulsar, so that pulses do not change it.
 */
static const double LEAST_TURNS = 3;
static const double MOST_SHARE_OUTSIDE = 0.01;
/* The edges are left out if they cannot add this much to a sum, in units of its noise. */
static const double LEAST_LEAK = 0.02;

/* The first photon at or after a time. */
static size_t photon_at(const QnPhotons *photons, double time_s)
{
    size_t low = 0;
    for (size_t high = photons->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (photons->list[middle].time_s < time_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t photon_after(const QnPhotons *photons, double time_s)
{
    return photon_at(photons, nextafter(time_s, INFINITY));
}

/* The file's table */

static gboolean convert(const void *user, const double *values, void *record, GError **error)
{
    const QnPhotons *photons = user;
    *(QnGoodTime *)record =
        (QnGoodTime){.start_s = values[0] + photons->zero_s, .stop_s = values[1] + photons->zero_s};
    return values[0] <= values[1] ||
           qn_fail(error, QN_ERROR_INPUT,
                   "a good time interval stops before it starts; mend the table GTI, or give "
                   "--good-time none");
}

/* Appends the table's rows in order, with those that overlap joined. A file may have no table. */
static gboolean read_table(QnRuntime *rt, const char *events, const QnPhotons *photons,
                           GArray *listed, GError **error)
{
    g_autofree char *file = qn_table_file(events);
    g_autoptr(QnTable) table = qn_input_open_table(rt->inputs, file, "GTI", error);
    if (!table)
        return FALSE;
    const int start = qn_table_guess(table, "START");
    const int stop = qn_table_guess(table, "STOP");
    if (start < 0 || stop < 0)
        return TRUE;
    const QnRowReader reader = {.columns = {(size_t)start, (size_t)stop},
                                .n_columns = 2,
                                .record_bytes = sizeof(QnGoodTime),
                                .most_rows = MOST_INTERVALS,
                                .convert = convert,
                                .user = photons};
    QnRecords records = {0};
    const gboolean ok = qn_table_read(table, rt, &reader, &records, error);
    g_autofree QnGoodTime *rows = records.data;
    if (!ok || records.count == 0)
        return ok;
    qsort(rows, records.count, sizeof *rows, qn_compare_doubles);
    for (size_t i = 0; i < records.count;) {
        QnGoodTime joined = rows[i];
        while (++i < records.count && rows[i].start_s <= joined.stop_s)
            joined.stop_s = fmax(joined.stop_s, rows[i].stop_s);
        g_array_append_val(listed, joined);
    }
    return TRUE;
}

static size_t count_outside(const QnPhotons *photons, const GArray *listed)
{
    size_t outside = photons->count;
    for (guint i = 0; i < listed->len; i++) {
        const QnGoodTime good = g_array_index(listed, QnGoodTime, i);
        outside -= photon_after(photons, good.stop_s) - photon_at(photons, good.start_s);
    }
    return outside;
}

/* Gaps that the table does not list */

/* The mean wait between photons just before or just after a photon. It comes from the median, since
 * another gap may be near. It is INFINITY unless it is below `limit_s`, which saves most sorts. */
static double usual_wait_s(const QnPhotons *photons, size_t photon, gboolean after, double limit_s)
{
    const size_t count = MIN(NEIGHBOURS, after ? photons->count - 1 - photon : photon);
    const QnPhoton *list = photons->list + (after ? photon : photon - count);
    double waits_s[NEIGHBOURS];
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        waits_s[i] = list[i + 1].time_s - list[i].time_s;
        below += waits_s[i] < limit_s * G_LN2 ? 1 : 0;
    }
    if (below <= count / 2)
        return count > 0 ? INFINITY : 0;
    qsort(waits_s, count, sizeof *waits_s, qn_compare_doubles);
    return waits_s[count / 2] / G_LN2;
}

static void add_interval(GArray *intervals, double start_s, double stop_s)
{
    if (stop_s > start_s)
        g_array_append_vals(intervals, &(QnGoodTime){.start_s = start_s, .stop_s = stop_s}, 1);
}

/* Appends the parts of `good` that lie between gaps. A pulsar leaves no wait above `period_s`. */
static void add_without_gaps(const QnPhotons *photons, QnGoodTime good, double period_s,
                             GArray *intervals)
{
    const size_t first = photon_at(photons, good.start_s);
    const size_t end = photon_after(photons, good.stop_s);
    double start_s = good.start_s;
    for (size_t next = first; next <= end; next++) {
        const double from_s = next > first ? photons->list[next - 1].time_s : good.start_s;
        const double to_s = next < end ? photons->list[next].time_s : good.stop_s;
        if (to_s - from_s <= period_s)
            continue;
        const double limit_s = (to_s - from_s) / GAP_WAITS;
        const double before_s = next > first ? usual_wait_s(photons, next - 1, FALSE, limit_s) : 0;
        const double after_s = next < end ? usual_wait_s(photons, next, TRUE, limit_s) : 0;
        if (fmax(before_s, after_s) < limit_s) {
            add_interval(intervals, start_s, from_s + before_s);
            start_s = to_s - after_s;
        }
    }
    add_interval(intervals, start_s, good.stop_s);
}

/* Neighbouring intervals share a rate until they have `least_s` of good time together. */
static void measure_rates(const QnPhotons *photons, double least_s, GArray *intervals)
{
    QnGoodTime *list = (QnGoodTime *)intervals->data;
    double left_s = 0;
    for (guint i = 0; i < intervals->len; i++)
        left_s += list[i].stop_s - list[i].start_s;
    for (guint first = 0, end = 0; first < intervals->len; first = end) {
        double weight = 0;
        double good_s = 0;
        for (; end < intervals->len && (good_s < least_s || left_s - good_s < least_s); end++) {
            good_s += list[end].stop_s - list[end].start_s;
            const size_t after = photon_after(photons, list[end].stop_s);
            for (size_t i = photon_at(photons, list[end].start_s); i < after; i++)
                weight += photons->list[i].weight;
        }
        left_s -= good_s;
        for (guint i = first; i < end; i++)
            list[i].rate = weight / good_s;
    }
}

static double leak_hz_of(const QnExposure *exposure)
{
    double rates = 0;
    double squares = 0;
    for (size_t i = 0; i < exposure->edges.count; i++)
        rates += fabs(exposure->edges.list[i].weight);
    for (size_t i = 0; i < exposure->photons->count; i++)
        squares += exposure->photons->list[i].weight * exposure->photons->list[i].weight;
    return rates / (2 * G_PI * LEAST_LEAK * sqrt(squares));
}

gboolean qn_exposure_read(QnRuntime *rt, const char *events, const QnPhotons *photons,
                          double slowest_hz, QnExposure *exposure, GError **error)
{
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(QnGoodTime));
    if (!read_table(rt, events, photons, listed, error))
        return FALSE;
    const size_t outside = count_outside(photons, listed);
    if ((double)outside > MOST_SHARE_OUTSIDE * (double)photons->count) {
        if (listed->len > 0)
            qn_log(rt, QN_LOG_WARNING,
                   "%s: %zu of the %zu photons are outside the table GTI, so the good time is "
                   "taken from the gaps between the photons",
                   events, outside, photons->count);
        g_array_set_size(listed, 0);
        add_interval(listed, -G_MAXFLOAT, G_MAXFLOAT);
    }
    *exposure = (QnExposure){.photons = photons,
                             .intervals = g_array_new(FALSE, FALSE, sizeof(QnGoodTime))};
    for (guint i = 0; i < listed->len; i++)
        add_without_gaps(photons, g_array_index(listed, QnGoodTime, i), 1 / slowest_hz,
                         exposure->intervals);
    measure_rates(photons, LEAST_TURNS / slowest_hz, exposure->intervals);
    exposure->edges = qn_exposure_edges(exposure, 1);
    exposure->leak_hz = leak_hz_of(exposure);
    return TRUE;
}

void qn_exposure_clear(QnExposure *exposure)
{
    g_clear_pointer(&exposure->intervals, g_array_unref);
    g_clear_pointer(&exposure->edges.list, g_free);
}

size_t qn_segment_of(const QnPhotons *photons, size_t segments, double time_s)
{
    const double share = (time_s - photons->list[0].time_s) / qn_photons_span_s(photons);
    return share > 0 ? (size_t)MIN(share * (double)segments, (double)segments - 1) : 0;
}

/* An edge borrows the nearest photon's observer. The observer moves by 10^-4 light-seconds in a
 * second, so the edge's term errs by about 10^-4 of one photon's. */
static void add_edge(const QnPhotons *photons, double time_s, double weight, size_t segment,
                     GArray *edges)
{
    size_t near = MIN(photon_at(photons, time_s), photons->count - 1);
    if (near > 0 && time_s - photons->list[near - 1].time_s < photons->list[near].time_s - time_s)
        near--;
    QnPhoton edge = photons->list[near];
    edge.time_s = time_s;
    edge.weight = weight;
    edge.row = segment;
    g_array_append_val(edges, edge);
}

QnPhotons qn_exposure_edges(const QnExposure *exposure, size_t segments)
{
    const QnPhotons *photons = exposure->photons;
    const double segment_s = qn_photons_span_s(photons) / (double)segments;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(QnPhoton));
    for (guint i = 0; exposure->intervals && i < exposure->intervals->len; i++) {
        const QnGoodTime good = g_array_index(exposure->intervals, QnGoodTime, i);
        const size_t last = qn_segment_of(photons, segments, good.stop_s);
        double start_s = good.start_s;
        for (size_t k = qn_segment_of(photons, segments, start_s); k <= last && good.rate > 0;
             k++) {
            const double stop_s =
                k < last ? photons->list[0].time_s + (double)(k + 1) * segment_s : good.stop_s;
            add_edge(photons, start_s, -good.rate, k, list);
            add_edge(photons, stop_s, good.rate, k, list);
            start_s = stop_s;
        }
    }
    QnPhotons edges = *photons;
    edges.columns = (QnPhotonColumns){0};
    edges.count = list->len;
    edges.list = (QnPhoton *)g_array_free(list, FALSE);
    return edges;
}

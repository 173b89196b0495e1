/* detections.c: what a search has found, in fixed memory. */
#include <math.h>

#include "base/error.h"
#include "workloads/radio/boxcars.h"
#include "workloads/radio/ffa/ffa.h"
#include "workloads/radio/fourier/measure.h"
#include "workloads/radio/fourier/targets.h"
#include "workloads/radio/mains.h"

static const uint32_t TIME_ZONES = 32;
static const uint32_t PERIOD_ZONES = 64;
static const uint32_t KEPT[QN_SORTS] = {32, 64}; /* The detections of each zone. */
static const uint32_t CLASSES[QN_SORTS] = {QN_BOXCAR_CLASSES, 1};

enum {
    DM_ZONES = 16,
    FRESH = 8,
    /* Under `--clean auto`, bursts have more zones in time, which take turns. So the length of a
     * pipe does not matter, and a bright burst shares its zones with few others. */
    TURNS = 256,
    TURN_SAMPLES = 1024,
    /* The bins of a Fourier search take turns likewise, so a line that shows at every DM fills only
     * its own zone. */
    BIN_ZONES = 1 << 15,
    KEPT_OF_A_BIN = 8,
};

static uint32_t dm_zones(const QnSearch *search)
{
    return MIN(search->observation->dms->len, DM_ZONES);
}

static gboolean takes_turns(const QnSearch *search, QnSort sort)
{
    return sort == QN_BURSTS && search->has_bursts && search->observation->cleaning.is_auto;
}

static uint32_t parts_of(const QnSearch *search, QnSort sort)
{
    if (sort == QN_PERIODS)
        return PERIOD_ZONES;
    return takes_turns(search, sort) ? TURNS : TIME_ZONES;
}

QnDetections qn_detections_new(const QnSearch *search)
{
    QnDetections detections = {.search = search};
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        const uint32_t zones = CLASSES[sort] * parts_of(search, sort);
        detections.all[sort] =
            sort == QN_PERIODS && search->fourier
                ? qn_top_new(BIN_ZONES, BIN_ZONES * KEPT_OF_A_BIN)
                : qn_top_new(dm_zones(search) * zones, DM_ZONES * zones * KEPT[sort]);
        detections.fresh[sort] = qn_top_new(1, FRESH);
    }
    return detections;
}

void qn_detections_clear(QnDetections *detections)
{
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        qn_top_free(detections->all[sort]);
        qn_top_free(detections->fresh[sort]);
    }
    g_clear_pointer(&detections->measured, g_array_unref);
}

void qn_detections_add(QnDetections *detections, QnSort sort, QnDetection detection)
{
    const QnSearch *search = detections->search;
    double share = (double)detection.place / (double)search->observation->samples;
    if (sort == QN_PERIODS && search->fourier) {
        qn_top_offer(detections->fresh[sort], &detection);
        detection.zone =
            (uint32_t)qn_fourier_fundamental(qn_fourier_point(&detection)).r % BIN_ZONES;
        qn_top_offer(detections->all[sort], &detection);
        return;
    }
    if (sort == QN_PERIODS) {
        const double period_s = qn_ffa_trial(search->ffa, detection.place).period_s;
        const QnSpan range = qn_search_periods_s(search);
        if (qn_is_zapped(search->observation, search->zapped, period_s))
            return;
        share = log(period_s / range.low) / log(range.high / range.low);
    }
    qn_top_offer(detections->fresh[sort], &detection);
    const uint32_t parts = parts_of(search, sort);
    const uint32_t part = takes_turns(search, sort) ? detection.place / TURN_SAMPLES % TURNS
                                                    : (uint32_t)CLAMP(share * parts, 0, parts - 1);
    detection.zone =
        (uint16_t)(detection.trial * dm_zones(search) / search->observation->dms->len * parts +
                   part);
    if (sort == QN_BURSTS && search->boxcars.widths[detection.detail] <= QN_NARROW_BOXCAR)
        detection.zone += (uint16_t)(dm_zones(search) * parts);
    qn_top_offer(detections->all[sort], &detection);
}

GArray *qn_detections_take_fresh(QnDetections *detections, QnSort sort)
{
    g_autoptr(QnTop) fresh = detections->fresh[sort];
    detections->fresh[sort] = qn_top_new(1, FRESH);
    return qn_top_list(fresh);
}

GBytes *qn_detections_save(const QnDetections *detections)
{
    GByteArray *out = g_byte_array_new();
    for (QnSort sort = 0; sort < QN_SORTS; sort++)
        qn_top_save(detections->all[sort], out);
    const uint64_t counts[] = {GUINT64_TO_LE(detections->values), GUINT64_TO_LE(detections->kept)};
    if (qn_is_cleaned(detections->search->observation))
        g_byte_array_append(out, (const guint8 *)counts, sizeof counts);
    if (detections->measured)
        qn_encode(&qn_measurement_encoding, detections->measured->data, detections->measured->len,
                  out);
    return g_byte_array_free_to_bytes(out);
}

static gboolean is_of_search(const QnSearch *search, QnSort sort, const QnDetection *detection)
{
    if (detection->trial >= search->observation->dms->len)
        return FALSE;
    if (sort == QN_BURSTS)
        return detection->detail < search->boxcars.n_widths &&
               detection->place < qn_searched_samples(search->observation);
    if (search->fourier)
        return qn_fourier_has(search->fourier, detection) && detection->score > 0;
    return search->ffa &&
           qn_ffa_has(search->ffa, detection->place, detection->detail % QN_PEAK_DETAIL);
}

static gboolean load_sort(QnDetections *detections, QnSort sort, GBytes *saved, size_t *offset)
{
    uint64_t dropped = 0;
    g_autoptr(GArray) list = qn_top_decode(saved, offset, &dropped);
    for (guint i = 0; list && i < list->len; i++) {
        if (!is_of_search(detections->search, sort, &g_array_index(list, QnDetection, i)))
            return FALSE;
    }
    return list && qn_top_take(detections->all[sort], list, dropped);
}

static gboolean load_counts(QnDetections *detections, GBytes *saved, size_t *offset)
{
    uint64_t counts[2];
    if (g_bytes_get_size(saved) < *offset + sizeof counts)
        return FALSE;
    memcpy(counts, (const char *)g_bytes_get_data(saved, NULL) + *offset, sizeof counts);
    *offset += sizeof counts;
    detections->values += GUINT64_FROM_LE(counts[0]);
    detections->kept += GUINT64_FROM_LE(counts[1]);
    return detections->kept <= detections->values;
}

static gboolean load_lists(QnDetections *detections, GBytes *saved, size_t *offset)
{
    return load_sort(detections, QN_BURSTS, saved, offset) &&
           load_sort(detections, QN_PERIODS, saved, offset) &&
           (!qn_is_cleaned(detections->search->observation) ||
            load_counts(detections, saved, offset));
}

static gboolean fail_to_load(GError **error)
{
    return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's candidates are not this search's");
}

gboolean qn_detections_load(QnDetections *detections, GBytes *saved, GError **error)
{
    size_t offset = 0;
    return !saved ||
           (load_lists(detections, saved, &offset) && offset == g_bytes_get_size(saved)) ||
           fail_to_load(error);
}

gboolean qn_detections_add_measured(QnDetections *detections, GBytes *saved, GError **error)
{
    g_auto(QnTargets) targets = qn_targets_of(detections);
    GArray *measured = detections->measured = qn_decode_array(&qn_measurement_encoding, saved);
    gboolean fits = measured && measured->len == targets.list->len;
    for (guint i = 0; fits && i < measured->len; i++)
        fits = qn_measurement_is_sound(detections->search->fourier,
                                       &g_array_index(measured, QnMeasurement, i));
    return fits || fail_to_load(error);
}

gboolean qn_detections_load_measured(QnDetections *detections, GBytes *saved, GError **error)
{
    size_t offset = 0;
    if (!detections->search->fourier)
        return qn_detections_load(detections, saved, error);
    if (!saved || !load_lists(detections, saved, &offset))
        return fail_to_load(error);
    g_autoptr(GBytes) rest =
        g_bytes_new_from_bytes(saved, offset, g_bytes_get_size(saved) - offset);
    return qn_detections_add_measured(detections, rest, error);
}

#include "search/top.h"

#include "base/order.h"

/* Each zone is a heap with its worst detection first. */
struct QnTop {
    uint32_t zones, room;
    uint32_t *counts;
    QnDetection *detections;
    uint64_t dropped;
};

const QnEncoding qn_detection_encoding =
    QN_ENCODING(QnDetection, QN_MEMBER(QnDetection, score, 4), QN_MEMBER(QnDetection, snr, 4),
                QN_MEMBER(QnDetection, place, 8), QN_MEMBER(QnDetection, trial, 4),
                QN_MEMBER(QnDetection, zone, 2), QN_MEMBER(QnDetection, detail, 2));

int qn_detection_compare(const void *left, const void *right)
{
    const QnDetection *a = left;
    const QnDetection *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->trial != b->trial)
        return a->trial < b->trial ? -1 : 1;
    return QN_ORDER(a->place, b->place);
}

QnTop *qn_top_new(uint32_t zones, uint32_t capacity)
{
    g_assert(zones > 0 && zones <= capacity);
    QnTop *top = g_new(QnTop, 1);
    *top =
        (QnTop){zones, capacity / zones, g_new0(uint32_t, zones), g_new(QnDetection, capacity), 0};
    return top;
}

void qn_top_free(QnTop *top)
{
    if (!top)
        return;
    g_free(top->counts);
    g_free(top->detections);
    g_free(top);
}

static void replace_worst(QnDetection *heap, uint32_t count, const QnDetection *detection)
{
    uint32_t at = 0;
    for (uint32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && qn_detection_compare(&heap[child + 1], &heap[child]) > 0)
            child++;
        if (qn_detection_compare(&heap[child], detection) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = *detection;
}

void qn_top_offer(QnTop *top, const QnDetection *detection)
{
    g_assert(detection->zone < top->zones);
    QnDetection *heap = top->detections + (size_t)detection->zone * top->room;
    if (top->counts[detection->zone] == top->room) {
        top->dropped++;
        if (qn_detection_compare(detection, heap) < 0)
            replace_worst(heap, top->room, detection);
        return;
    }
    uint32_t at = top->counts[detection->zone]++;
    for (; at > 0 && qn_detection_compare(detection, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *detection;
}

void qn_top_count_dropped(QnTop *top, uint64_t count)
{
    top->dropped += count;
}

const QnDetection *qn_top_bar(const QnTop *top, uint32_t zone)
{
    return top->counts[zone] == top->room ? top->detections + (size_t)zone * top->room : NULL;
}

uint64_t qn_top_dropped(const QnTop *top)
{
    return top->dropped;
}

GArray *qn_top_list(const QnTop *top)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(QnDetection));
    for (size_t zone = 0; zone < top->zones; zone++)
        g_array_append_vals(list, top->detections + zone * top->room, top->counts[zone]);
    g_array_sort(list, qn_detection_compare);
    return list;
}

void qn_top_save(const QnTop *top, GByteArray *out)
{
    g_autoptr(GArray) list = qn_top_list(top);
    const uint64_t counts[] = {top->dropped, list->len};
    g_byte_array_append(out, (const guint8 *)counts, sizeof counts);
    qn_encode(&qn_detection_encoding, list->data, list->len, out);
}

GArray *qn_top_decode(GBytes *saved, size_t *offset, uint64_t *dropped)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(saved, &size);
    const size_t each = qn_encoded_bytes(&qn_detection_encoding);
    uint64_t counts[2];
    if (size - *offset < sizeof counts)
        return NULL;
    memcpy(counts, data + *offset, sizeof counts);
    *offset += sizeof counts;
    if (counts[1] > (size - *offset) / each)
        return NULL;
    g_autoptr(GBytes) detections = g_bytes_new_from_bytes(saved, *offset, counts[1] * each);
    *offset += counts[1] * each;
    *dropped = counts[0];
    return qn_decode_array(&qn_detection_encoding, counts[1] ? detections : NULL);
}

gboolean qn_top_take(QnTop *top, const GArray *detections, uint64_t dropped)
{
    top->dropped += dropped;
    for (guint i = 0; i < detections->len; i++) {
        const QnDetection *detection = &g_array_index(detections, QnDetection, i);
        if (detection->zone >= top->zones)
            return FALSE;
        qn_top_offer(top, detection);
    }
    return TRUE;
}

gboolean qn_top_load(QnTop *top, GBytes *saved, size_t *offset)
{
    uint64_t dropped = 0;
    g_autoptr(GArray) detections = qn_top_decode(saved, offset, &dropped);
    return detections && qn_top_take(top, detections, dropped);
}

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

gboolean qn_top_load(QnTop *top, GBytes *saved, size_t *offset)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(saved, &size);
    uint64_t counts[2];
    if (size - *offset < sizeof counts)
        return FALSE;
    memcpy(counts, data + *offset, sizeof counts);
    *offset += sizeof counts;
    top->dropped += counts[0];
    const size_t detection_bytes = qn_encoded_bytes(&qn_detection_encoding);
    for (uint64_t i = 0; i < counts[1]; i++, *offset += detection_bytes) {
        QnDetection detection;
        if (size - *offset < detection_bytes)
            return FALSE;
        qn_decode(&qn_detection_encoding, data + *offset, &detection);
        if (detection.zone >= top->zones)
            return FALSE;
        qn_top_offer(top, &detection);
    }
    return TRUE;
}

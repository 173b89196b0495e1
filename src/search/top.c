#include "search/top.h"

/* Each zone is a heap with its worst find first. */
struct QnTop {
    uint32_t zones, room;
    uint32_t *counts;
    QnFind *finds;
    uint64_t dropped;
};

const QnEncoding qn_find_encoding = QN_ENCODING(
    QnFind, QN_MEMBER(QnFind, score, 4), QN_MEMBER(QnFind, snr, 4), QN_MEMBER(QnFind, place, 8),
    QN_MEMBER(QnFind, trial, 4), QN_MEMBER(QnFind, zone, 2), QN_MEMBER(QnFind, detail, 2));

int qn_find_compare(const void *left, const void *right)
{
    const QnFind *a = left;
    const QnFind *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->trial != b->trial)
        return a->trial < b->trial ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

QnTop *qn_top_new(uint32_t zones, uint32_t capacity)
{
    g_assert(zones > 0 && zones <= capacity);
    QnTop *top = g_new(QnTop, 1);
    *top = (QnTop){zones, capacity / zones, g_new0(uint32_t, zones), g_new(QnFind, capacity), 0};
    return top;
}

void qn_top_free(QnTop *top)
{
    if (!top)
        return;
    g_free(top->counts);
    g_free(top->finds);
    g_free(top);
}

static void replace_worst(QnFind *heap, uint32_t count, const QnFind *find)
{
    uint32_t at = 0;
    for (uint32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && qn_find_compare(&heap[child + 1], &heap[child]) > 0;
        if (qn_find_compare(&heap[child], find) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = *find;
}

void qn_top_offer(QnTop *top, const QnFind *find)
{
    g_assert(find->zone < top->zones);
    QnFind *heap = top->finds + (size_t)find->zone * top->room;
    if (top->counts[find->zone] == top->room) {
        top->dropped++;
        if (qn_find_compare(find, heap) < 0)
            replace_worst(heap, top->room, find);
        return;
    }
    uint32_t at = top->counts[find->zone]++;
    for (; at > 0 && qn_find_compare(find, &heap[(at - 1) / 2]) > 0; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *find;
}

void qn_top_count_dropped(QnTop *top, uint64_t count)
{
    top->dropped += count;
}

const QnFind *qn_top_bar(const QnTop *top, uint32_t zone)
{
    return top->counts[zone] == top->room ? top->finds + (size_t)zone * top->room : NULL;
}

uint64_t qn_top_dropped(const QnTop *top)
{
    return top->dropped;
}

GArray *qn_top_list(const QnTop *top)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(QnFind));
    for (size_t zone = 0; zone < top->zones; zone++)
        g_array_append_vals(list, top->finds + zone * top->room, top->counts[zone]);
    g_array_sort(list, qn_find_compare);
    return list;
}

void qn_top_save(const QnTop *top, GByteArray *out)
{
    g_autoptr(GArray) list = qn_top_list(top);
    const uint64_t counts[] = {top->dropped, list->len};
    g_byte_array_append(out, (const guint8 *)counts, sizeof counts);
    qn_encode(&qn_find_encoding, list->data, list->len, out);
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
    const size_t find_bytes = qn_encoded_bytes(&qn_find_encoding);
    for (uint64_t i = 0; i < counts[1]; i++, *offset += find_bytes) {
        QnFind find;
        if (size - *offset < find_bytes)
            return FALSE;
        qn_decode(&qn_find_encoding, data + *offset, &find);
        if (find.zone >= top->zones)
            return FALSE;
        qn_top_offer(top, &find);
    }
    return TRUE;
}

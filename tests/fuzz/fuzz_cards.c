/* Fuzzes what tells of others' use of a card: the ledger, and the kernel's accounts. */
#include <sys/stat.h>

#include "base/sealed.h"
#include "device/sharing/ledger.h"
#include "device/sharing/telemetry.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"

enum {
    RECORD_BYTES = 128,
    MOST_CLAIMS = 8,
};

/* Each whole record gets its place and a true checksum, unless the place's highest byte is set. */
static GBytes *as_records(GBytes *bytes)
{
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    for (uint32_t place = 0; place < MIN(size / RECORD_BYTES, MOST_CLAIMS); place++) {
        char *record = data + place * RECORD_BYTES;
        if (!record[offsetof(QnClaim, place) + sizeof place - 1])
            memcpy(record + offsetof(QnClaim, place), &place, sizeof place);
        const uint32_t crc = qn_crc32(record, RECORD_BYTES - sizeof crc);
        memcpy(record + RECORD_BYTES - sizeof crc, &crc, sizeof crc);
    }
    return g_bytes_new_take(data, size);
}

static void read_ledger(GBytes *records)
{
    const uint64_t room = 1000;
    g_autoptr(QnLedger) ledger = qn_ledger_new(".", "card");
    put_file(qn_ledger_path(ledger), records);
    g_assert_no_errno(chmod(qn_ledger_path(ledger), 0666));
    G_GNUC_UNUSED g_auto(QnFd) lock = hold_file(qn_ledger_path(ledger));
    g_autoptr(GArray) claims = qn_ledger_read(ledger, &(unsigned){0});
    for (guint i = 0; i < claims->len; i++) {
        const QnClaim *claim = &g_array_index(claims, QnClaim, i);
        g_assert(g_str_is_ascii(claim->name));
        g_assert(
            qn_share_of((const QnClaim *)claims->data, claims->len, i, room, room / 32).bytes <=
            claim->useful);
    }
}

/* The ledger, and then these files. */
void fuzz_cards(GBytes *input)
{
    static const char *const paths[] = {
        "proc/1/fdinfo/3",
        "proc/1/fdinfo/4",
        "sys/class/kfd/kfd/topology/nodes/1/properties",
        "sys/class/kfd/kfd/topology/nodes/1/gpu_id",
        "sys/class/kfd/kfd/proc/1/vram_7",
    };
    read_ledger(as_records(input_part(input, 0)));
    for (unsigned i = 0; i < G_N_ELEMENTS(paths); i++)
        put_file(paths[i], confined(input_part(input, i + 1)));
    qn_drm_process_memory(".", "0000:03:00.0", 1, &(uint64_t){0});
}

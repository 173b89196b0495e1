#include "device/sharing/ledger.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"

enum {
    VERSION = 1,
    PLACES = 512,
    EXCLUSIVE_PLACE = PLACES, /* Locked for exclusive timing, and never written. */
    NO_PLACE = -1,
    FOLLOWING_US = 2 * G_USEC_PER_SEC,
    LAPSE_US = 5 * G_USEC_PER_SEC,
};

static const uint64_t MAX_BYTES = UINT64_C(1) << 50; /* So that no sum of claims overflows. */

typedef struct {
    QnClaim claim;
    int64_t written_us;
    char unused[20];
    uint32_t crc;
} Record;

G_STATIC_ASSERT(sizeof(Record) == 128);

struct QnLedger {
    char *path;
    QnFd fd;
    int place;
    int64_t settled_us; /* When all other handles will have moved to a replaced file. */
};

QnLedger *qn_ledger_new(const char *folder, const char *card_id)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, card_id, -1);
    QnLedger *ledger = g_new(QnLedger, 1);
    *ledger = (QnLedger){g_strdup_printf("%s/quern-%.16s.ledger%d", folder, hash, VERSION), -1,
                         NO_PLACE, 0};
    return ledger;
}

void qn_ledger_free(QnLedger *ledger)
{
    if (!ledger)
        return;
    qn_fd_close(&ledger->fd);
    g_free(ledger->path);
    g_free(ledger);
}

const char *qn_ledger_path(const QnLedger *ledger)
{
    return ledger->path;
}

/* Leaves the cause of a failure in errno. */
static gboolean connect_file(QnLedger *ledger, gboolean may_create)
{
    if (qn_fd_is_at(ledger->fd, ledger->path))
        return TRUE;
    if (ledger->fd >= 0)
        ledger->settled_us = g_get_monotonic_time() + FOLLOWING_US;
    qn_fd_close(&ledger->fd);
    ledger->place = NO_PLACE;
    ledger->fd = qn_file_open_public(ledger->path, may_create);
    return ledger->fd >= 0;
}

static gboolean lock_place(const QnLedger *ledger, int place, QnLockMode mode)
{
    return qn_range_lock(ledger->fd, place * sizeof(Record), sizeof(Record), mode);
}

static gboolean is_held(const QnLedger *ledger, int place)
{
    return qn_range_is_taken(ledger->fd, place * sizeof(Record), sizeof(Record), QN_SHARED);
}

static gboolean is_any_held_from(const QnLedger *ledger, int place)
{
    return qn_range_is_taken(ledger->fd, place * sizeof(Record), (PLACES - place) * sizeof(Record),
                             QN_SHARED);
}

static gboolean take_place(QnLedger *ledger)
{
    for (int place = 0; place < PLACES && ledger->place == NO_PLACE; place++) {
        if (lock_place(ledger, place, QN_EXCLUSIVE))
            ledger->place = place;
        else if (errno != EAGAIN)
            return FALSE;
    }
    errno = EUSERS;
    return ledger->place != NO_PLACE;
}

gboolean qn_ledger_write(QnLedger *ledger, QnClaim *claim, GError **error)
{
    if (connect_file(ledger, TRUE) && take_place(ledger)) {
        claim->place = (uint32_t)ledger->place;
        Record record = {.claim = *claim, .written_us = g_get_monotonic_time()};
        record.crc = qn_crc32(&record, offsetof(Record, crc));
        if (qn_fd_write_at(ledger->fd, &record, sizeof record, ledger->place * sizeof record))
            return TRUE;
    }
    const int cause = errno;
    qn_fd_close(&ledger->fd);
    return qn_fail(error, QN_ERROR_WRITE, "cannot use %s: %s", ledger->path, g_strerror(cause));
}

static gboolean read_record(const QnLedger *ledger, int place, Record *record)
{
    if (qn_fd_read_at(ledger->fd, record, sizeof *record, place * sizeof *record) !=
            sizeof *record ||
        record->crc != qn_crc32(record, offsetof(Record, crc)))
        return FALSE;
    QnClaim *claim = &record->claim;
    claim->name[sizeof claim->name - 1] = '\0';
    for (char *at = claim->name; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : '?';
    return claim->place == (uint32_t)place && claim->useful <= MAX_BYTES &&
           claim->least <= claim->useful && claim->granted <= claim->useful &&
           claim->used <= claim->granted && (claim->granted == 0 || claim->granted >= claim->least);
}

GArray *qn_ledger_read(QnLedger *ledger, unsigned *unreadable)
{
    GArray *claims = g_array_new(FALSE, FALSE, sizeof(QnClaim));
    *unreadable = g_get_monotonic_time() < ledger->settled_us ? 1 : 0;
    if (ledger->fd < 0 && !connect_file(ledger, FALSE))
        return claims;
    for (int place = 0; place < PLACES && is_any_held_from(ledger, place); place++) {
        Record record;
        if (!is_held(ledger, place))
            continue;
        if (!read_record(ledger, place, &record))
            ++*unreadable;
        else if (record.claim.granted || record.written_us > g_get_monotonic_time() - LAPSE_US)
            g_array_append_val(claims, record.claim);
    }
    return claims;
}

gboolean qn_ledger_set_exclusive(QnLedger *ledger, gboolean take)
{
    return lock_place(ledger, EXCLUSIVE_PLACE, take ? QN_EXCLUSIVE : QN_UNLOCKED) ||
           errno != EAGAIN;
}

gboolean qn_ledger_is_exclusive(const QnLedger *ledger)
{
    return is_held(ledger, EXCLUSIVE_PLACE);
}

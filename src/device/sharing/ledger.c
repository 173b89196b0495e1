#include "device/sharing/ledger.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"

enum {
    VERSION = 1,
    PLACES = 512,
    EXCLUSIVE_PLACE = PLACES, /* Locked for exclusive timing, and never written. */
    NO_PLACE = -1,
    LAPSE_US = 5 * G_USEC_PER_SEC,
};

static const uint64_t MAX_BYTES = UINT64_C(1) << 50; /* So that no sum of claims overflows. */

/* Each card has this many bytes of the folder for its marks: one for each number of a file. */
static const uint64_t MARKS = UINT64_C(1) << 32;
static const uint64_t FIRST_MARK = UINT64_C(1) << 62;

typedef struct {
    QnClaim claim;
    int64_t written_us;
    char unused[20];
    uint32_t crc;
} Record;

G_STATIC_ASSERT(sizeof(Record) == 128);

struct QnLedger {
    char *folder, *path;
    QnFd fd;
    int place;
    uint64_t marks; /* The first of the card's marks. */
    QnFd marked;    /* The folder, with a lock on the mark of the file that has the claim. */
};

QnLedger *qn_ledger_new(const char *folder, const char *card_id)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, card_id, -1);
    g_autofree char *digits = g_strndup(hash, 7);
    QnLedger *ledger = g_new(QnLedger, 1);
    *ledger = (QnLedger){
        .folder = g_strdup(folder),
        .path = g_strdup_printf("%s/quern-%.16s.ledger%d", folder, hash, VERSION),
        .fd = -1,
        .place = NO_PLACE,
        .marks = FIRST_MARK + g_ascii_strtoull(digits, NULL, 16) * MARKS,
        .marked = -1,
    };
    return ledger;
}

void qn_ledger_free(QnLedger *ledger)
{
    if (!ledger)
        return;
    qn_fd_close(&ledger->marked);
    qn_fd_close(&ledger->fd);
    g_free(ledger->folder);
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
    qn_fd_close(&ledger->fd);
    ledger->place = NO_PLACE;
    if (may_create)
        qn_folder_create_public(ledger->folder);
    ledger->fd = qn_file_open_public(ledger->path, may_create);
    return ledger->fd >= 0;
}

/* Marks */

static uint64_t own_mark(const QnLedger *ledger)
{
    return ledger->marks + qn_fd_info(ledger->fd).number % MARKS;
}

/* Returns the former mark, which must stay until the claim is in the new file. */
static QnFd set_mark(QnLedger *ledger)
{
    const QnFd former = ledger->marked;
    ledger->marked = qn_file_open(ledger->folder, QN_OPEN_FOLDER);
    qn_range_lock(ledger->marked, own_mark(ledger), 1, QN_SHARED);
    return former;
}

static gboolean has_mark_within(QnFd folder, uint64_t first, uint64_t end)
{
    return first < end && qn_range_is_taken(folder, first, end - first, QN_EXCLUSIVE);
}

/* Whether some claim is still in a file that has been deleted, or has moved to a newer file. */
static gboolean has_claims_elsewhere(const QnLedger *ledger)
{
    g_auto(QnFd) opened = ledger->marked < 0 ? qn_file_open(ledger->folder, QN_OPEN_FOLDER) : -1;
    const QnFd folder = MAX(opened, ledger->marked);
    const uint64_t own = own_mark(ledger);
    return has_mark_within(folder, ledger->marks, own) ||
           has_mark_within(folder, own + 1, ledger->marks + MARKS);
}

/* Records */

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
    const gboolean is_open = connect_file(ledger, TRUE);
    G_GNUC_UNUSED g_auto(QnFd) former_mark =
        is_open && ledger->place == NO_PLACE ? set_mark(ledger) : -1;
    if (is_open && take_place(ledger)) {
        claim->place = (uint32_t)ledger->place;
        Record record = {.claim = *claim, .written_us = qn_host_clock_us()};
        record.crc = qn_crc32(&record, offsetof(Record, crc));
        if (qn_fd_write_at(ledger->fd, &record, sizeof record, ledger->place * sizeof record))
            return TRUE;
    }
    const int cause = errno;
    qn_fd_close(&ledger->marked);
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
    *unreadable = 0;
    if ((ledger->fd < 0 || ledger->place == NO_PLACE) && !connect_file(ledger, FALSE))
        return claims;
    *unreadable = has_claims_elsewhere(ledger) ? 1 : 0;
    for (int place = 0; place < PLACES && is_any_held_from(ledger, place); place++) {
        Record record;
        if (!is_held(ledger, place))
            continue;
        if (!read_record(ledger, place, &record))
            ++*unreadable;
        else if (record.claim.granted || record.written_us > qn_host_clock_us() - LAPSE_US)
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

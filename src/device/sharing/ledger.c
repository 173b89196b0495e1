#include "device/sharing/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"

enum {
    VERSION = 1,
    PLACES = 512,
    EXCLUSIVE_PLACE = PLACES, /* It is only ever locked. */
    NO_PLACE = -1,
    EVERYONE = 0666,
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
    int64_t settled_us; /* By when the others will have followed to a file that was replaced. */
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

/* By a link, so that it never exists with a mode that shuts other users out. O_CREAT would also be
 * refused on another user's file in a folder such as /run/lock. */
static void create(const char *path)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(QnFd) fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    const int cause = fchmod(fd, EVERYONE) == 0 && link(draft, path) == 0 ? 0 : errno;
    unlink(draft);
    errno = cause;
}

/* Leaves the cause of a failure in errno. Only a file that anyone may write is used: a link that
 * was put in its place must not lead to one of the user's own. */
static gboolean connect_file(QnLedger *ledger, gboolean may_create)
{
    struct stat named;
    struct stat held;
    if (ledger->fd >= 0 && lstat(ledger->path, &named) == 0 && fstat(ledger->fd, &held) == 0 &&
        named.st_ino == held.st_ino && named.st_dev == held.st_dev)
        return TRUE;
    if (ledger->fd >= 0)
        ledger->settled_us = g_get_monotonic_time() + FOLLOWING_US;
    qn_fd_close(&ledger->fd);
    ledger->place = NO_PLACE;
    if (may_create && lstat(ledger->path, &named) != 0) {
        create(ledger->path);
        if (errno != 0 && errno != EEXIST)
            return FALSE;
    }
    ledger->fd = open(ledger->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (ledger->fd < 0)
        return FALSE;
    if (fstat(ledger->fd, &held) == 0 && S_ISREG(held.st_mode) &&
        (held.st_mode & EVERYONE) == EVERYONE)
        return TRUE;
    qn_fd_close(&ledger->fd);
    errno = EPERM;
    return FALSE;
}

static struct flock lock_on(int place, short type)
{
    return (struct flock){.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = place * (off_t)sizeof(Record),
                          .l_len = sizeof(Record)};
}

static gboolean take_place(QnLedger *ledger)
{
    for (int place = 0; place < PLACES && ledger->place == NO_PLACE; place++) {
        struct flock lock = lock_on(place, F_WRLCK);
        if (fcntl(ledger->fd, F_OFD_SETLK, &lock) == 0)
            ledger->place = place;
        else if (errno != EAGAIN && errno != EACCES)
            return FALSE;
    }
    errno = EUSERS;
    return ledger->place != NO_PLACE;
}

static gboolean write_record(const QnLedger *ledger, const QnClaim *claim)
{
    Record record = {.claim = *claim, .written_us = g_get_monotonic_time()};
    record.crc = qn_crc32(&record, offsetof(Record, crc));
    errno = ENOSPC;
    return pwrite(ledger->fd, &record, sizeof record, ledger->place * (off_t)sizeof record) ==
           sizeof record;
}

gboolean qn_ledger_write(QnLedger *ledger, QnClaim *claim, GError **error)
{
    if (connect_file(ledger, TRUE) && take_place(ledger)) {
        claim->place = (uint32_t)ledger->place;
        if (write_record(ledger, claim))
            return TRUE;
    }
    const int cause = errno;
    qn_fd_close(&ledger->fd);
    return qn_fail(error, QN_ERROR_WRITE, "cannot use %s: %s", ledger->path, g_strerror(cause));
}

static gboolean read_record(const QnLedger *ledger, int place, Record *record)
{
    if (pread(ledger->fd, record, sizeof *record, place * (off_t)sizeof *record) !=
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
    *unreadable = g_get_monotonic_time() < ledger->settled_us;
    if (ledger->fd < 0 && !connect_file(ledger, FALSE))
        return claims;
    for (int place = 0; place < PLACES; place++) {
        struct flock lock = lock_on(place, F_RDLCK);
        Record record;
        if (fcntl(ledger->fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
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
    struct flock lock = lock_on(EXCLUSIVE_PLACE, take ? F_WRLCK : F_UNLCK);
    return fcntl(ledger->fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

gboolean qn_ledger_is_exclusive(const QnLedger *ledger)
{
    struct flock lock = lock_on(EXCLUSIVE_PLACE, F_RDLCK);
    return fcntl(ledger->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* locks.c: the locks of folder.h.
 *
 * Both kinds rest on the lock of a guard file, which the kernel releases when its holder dies.
 * AutoPrimeNet knows only the NAME.lck that it creates exclusively. quern makes its NAME.lck as a
 * hard link to the guard, so that the file carries quern's mark from the first instant. Whoever
 * holds the guard and finds a marked NAME.lck knows that the file's maker is dead. */
#include <glib/gstdio.h>

#include "base/error.h"
#include "base/files.h"
#include "task/folder.h"

static const char MARK[] = "quern lock\n";
static const double POLL_S = 0.02;
/* How long a stop waits, so that a result is not left in its journal because another job of the
 * folder has ended at the same moment. */
static const double GRACE_S = 1;
static const double SPEAK_UP_S = 2;

struct QnLock {
    QnFd guard;
    char *guard_path;
    char *lck_path; /* Set once this lock has made the .lck file. */
};

void qn_lock_free(QnLock *lock)
{
    if (!lock)
        return;
    if (lock->lck_path)
        g_unlink(lock->lck_path);
    g_unlink(lock->guard_path);
    qn_fd_close(&lock->guard);
    g_free(lock->lck_path);
    g_free(lock->guard_path);
    g_free(lock);
}

/* Locks the guard file. A shared file's lock also starts here, with the file's name as `id`. */
QnLock *qn_lock_job(const QnFolder *folder, const char *id, GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, id, "lock");
    for (;;) {
        g_auto(QnFd) fd = qn_file_injected(folder->rt, path)
                              ? -1
                              : qn_file_open(path, QN_OPEN_READ | QN_OPEN_WRITE | QN_OPEN_CREATE);
        const gboolean is_anothers =
            fd < 0 && errno == EACCES && qn_file_is_writable(folder->state_path);
        if (is_anothers)
            fd = qn_file_open(path, QN_OPEN_READ);
        if (fd < 0 && is_anothers && errno == ENOENT) /* The holder has just left. */
            continue;
        if (fd < 0 || !qn_fd_lock(fd)) {
            if (fd >= 0 && errno == EAGAIN)
                qn_error_set(error, QN_ERROR_BUSY, "another quern is running %s in this folder",
                             id);
            else if (fd >= 0 && (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP))
                qn_error_set(
                    error, QN_ERROR_WRITE,
                    "cannot lock %s, as its file system has no locks; give --dir a folder on "
                    "another, such as a local disk or your home, or have it mounted with flock",
                    path);
            else
                qn_file_fail("lock", path, error);
            return NULL;
        }
        /* A holder unlinks the guard as it leaves, so the locked file may have lost its name. */
        if (!qn_fd_is_at(fd, path))
            continue;
        if (!is_anothers) {
            QnLock *lock = g_new0(QnLock, 1);
            lock->guard = g_steal_fd(&fd);
            lock->guard_path = g_steal_pointer(&path);
            return lock;
        }
        /* Another user has left this guard, so quern cannot write its mark there. */
        if (g_unlink(path) != 0) {
            qn_file_fail("lock", path, error);
            return NULL;
        }
    }
}

void qn_lock_break(const QnFolder *folder, const char *id)
{
    g_autofree char *path = qn_folder_job_file(folder, id, "lock");
    g_unlink(path);
}

static gboolean write_mark(QnFd fd)
{
    return qn_fd_write_at(fd, MARK, strlen(MARK), 0);
}

static gboolean is_marked(const char *path)
{
    g_autoptr(GBytes) content = qn_file_read(path, strlen(MARK), NULL);
    g_autoptr(GBytes) mark = g_bytes_new_static(MARK, strlen(MARK));
    return content && g_bytes_equal(content, mark);
}

/* Sets errno on failure. The mark is synced first, so that it also outlives a power cut. */
static gboolean create_lck(const QnLock *lock, const char *path)
{
    if (!write_mark(lock->guard) || !qn_fd_sync(lock->guard))
        return FALSE;
    if (qn_file_link(lock->guard_path, path))
        return TRUE;
    if (errno == EEXIST)
        return FALSE;
    /* The file system has no hard links. */
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_NEW);
    if (fd < 0 || write_mark(fd))
        return fd >= 0;
    const int cause = errno;
    g_unlink(path);
    errno = cause;
    return FALSE;
}

static char *lck_path_of(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_file(folder, name);
    return g_strconcat(path, ".lck", NULL);
}

QnLock *qn_lock_shared_file_now(const QnFolder *folder, const char *name, GError **error)
{
    g_autofree char *lck_path = lck_path_of(folder, name);
    g_autoptr(QnLock) lock = qn_lock_job(folder, name, error);
    if (!lock)
        return NULL;
    if (is_marked(lck_path)) {
        qn_log(folder->rt, QN_LOG_INFO, "clearing %s, which a killed quern left", lck_path);
        if (!qn_file_remove(folder->rt, lck_path, error))
            return NULL;
    }
    if (qn_file_injected(folder->rt, lck_path) || !create_lck(lock, lck_path)) {
        if (errno == EEXIST)
            qn_error_set(error, QN_ERROR_BUSY, "%s exists", lck_path);
        else
            qn_file_fail("create", lck_path, error);
        return NULL;
    }
    lock->lck_path = g_strdup(lck_path);
    return g_steal_pointer(&lock);
}

void qn_lock_warn_of_wait(const QnFolder *folder, const char *name)
{
    g_autofree char *lck_path = lck_path_of(folder, name);
    qn_log(folder->rt, QN_LOG_WARNING,
           "waiting for %s, which another program holds; if AutoPrimeNet is not running, delete "
           "that file",
           lck_path);
}

QnLock *qn_lock_shared_file(const QnFolder *folder, const char *name, GError **error)
{
    const double start_s = qn_now_s();
    gboolean waited_long = FALSE;
    for (;;) {
        g_autoptr(GError) refusal = NULL;
        QnLock *lock = qn_lock_shared_file_now(folder, name, &refusal);
        if (lock)
            return lock;
        if (!qn_error_is(refusal, QN_ERROR_BUSY)) {
            qn_fail_with(error, &refusal);
            return NULL;
        }
        if (!waited_long && qn_now_s() - start_s > SPEAK_UP_S) {
            waited_long = TRUE;
            qn_lock_warn_of_wait(folder, name);
        }
        if (qn_now_s() - start_s < GRACE_S && qn_may_go_on(folder->rt, NULL))
            qn_sleep(POLL_S);
        else if (!qn_pause(folder->rt, waited_long ? 25 * POLL_S : POLL_S, error))
            return NULL;
    }
}
